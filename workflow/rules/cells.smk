# Only under a time limit.
rule first_try:
    input:
        training=training_files,
    output:
        record=in_cell("first_try.json"),
    log:
        in_study("logs/first_try/{dataset}/{model}/r{repeat}.log"),
    wildcard_constraints:
        model=trained_models(gpu=False),
    priority: priority_in("first_try")
    conda:
        CPU_ENV
    threads: threads_of
    resources:
        mem_mb=memory(needs.train, cell_of),
        runtime=minutes(needs.train, cell_of),
    params:
        key=key_of(cell_of),
        task=as_json(cell_of),
        n_threads=unrecorded(threads_of),
        slot=unrecorded(slot_of),
    message:
        "Try {wildcards.dataset} × {wildcards.model}, repeat {wildcards.repeat}"
    script:
        "../scripts/first_try.py"


rule search:
    input:
        training=training_files,
        first_try=first_try_to_search,
    output:
        record=in_cell("search.json"),
        trials=in_cell("trials.csv"),
    log:
        in_study("logs/search/{dataset}/{model}/r{repeat}.log"),
    wildcard_constraints:
        model=trained_models(gpu=False),
    priority: priority_in("search")
    conda:
        CPU_ENV
    threads: threads_of
    resources:
        mem_mb=memory(needs.search, cell_of),
        runtime=minutes(needs.search, cell_of),
        time_limit_seconds=time_limit_of,
    params:
        key=key_of(cell_of),
        task=as_json(cell_of),
        n_threads=unrecorded(threads_of),
        slot=unrecorded(slot_of),
    message:
        "Search {wildcards.dataset} × {wildcards.model}, repeat {wildcards.repeat}"
    script:
        "../scripts/search.py"


rule train:
    input:
        training=training_files,
        first_try=first_try_of,
        search=in_cell("search.json"),
    output:
        record=in_cell("run.json"),
        predictions=in_cell("predictions.parquet"),
        inner_fits=in_cell("inner_fits.parquet"),
    log:
        in_study("logs/train/{dataset}/{model}/r{repeat}.log"),
    wildcard_constraints:
        model=trained_models(gpu=False, input="table"),
    priority: priority_in("train")
    conda:
        CPU_ENV
    threads: threads_of
    resources:
        mem_mb=memory(needs.train, cell_of),
        runtime=minutes(needs.train, cell_of),
        time_limit_seconds=time_limit_of,
    params:
        key=key_of(cell_of),
        task=as_json(cell_of),
        n_threads=unrecorded(threads_of),
        slot=unrecorded(slot_of),
    message:
        "Train {wildcards.dataset} × {wildcards.model}, repeat {wildcards.repeat}"
    script:
        "../scripts/train.py"


# A model for images may have weights to save. If it has none, the file stays empty.
use rule train as train_images with:
    output:
        record=in_cell("run.json"),
        predictions=in_cell("predictions.parquet"),
        inner_fits=in_cell("inner_fits.parquet"),
        weights=touch(in_cell("weights.keras")),
    wildcard_constraints:
        model=trained_models(gpu=False, input="images"),


# Rules of their own, so that a cluster's profile can send them to another partition.
use rule first_try as first_try_gpu with:
    wildcard_constraints:
        model=trained_models(gpu=True),
    conda:
        GPU_ENV
    resources:
        gpu=1,
        mem_mb=memory(needs.train, cell_of),
        runtime=minutes(needs.train, cell_of),


use rule search as search_gpu with:
    wildcard_constraints:
        model=trained_models(gpu=True),
    conda:
        GPU_ENV
    resources:
        gpu=1,
        mem_mb=memory(needs.search, cell_of),
        runtime=minutes(needs.search, cell_of),
        time_limit_seconds=time_limit_of,


use rule train as train_gpu with:
    output:
        record=in_cell("run.json"),
        predictions=in_cell("predictions.parquet"),
        inner_fits=in_cell("inner_fits.parquet"),
        weights=touch(in_cell("weights.keras")),
    wildcard_constraints:
        model=trained_models(gpu=True),
    conda:
        GPU_ENV
    resources:
        gpu=1,
        mem_mb=memory(needs.train, cell_of),
        runtime=minutes(needs.train, cell_of),
        time_limit_seconds=time_limit_of,


rule ensemble:
    input:
        members=files_to_combine,
    output:
        search=in_cell("search.json"),
        trials=in_cell("trials.csv"),
        record=in_cell("run.json"),
        predictions=in_cell("predictions.parquet"),
        inner_fits=in_cell("inner_fits.parquet"),
    log:
        in_study("logs/ensemble/{dataset}/{model}/r{repeat}.log"),
    wildcard_constraints:
        model=model_pattern(is_ensemble=True),
    priority: AT_ONCE
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.ensemble, dataset_of),
        runtime=minutes(needs.ensemble, dataset_of),
    params:
        key=key_of(cell_of),
        task=as_json(dataset_of),
    message:
        "Combine the models on {wildcards.dataset}, repeat {wildcards.repeat}"
    script:
        "../scripts/ensemble.py"
