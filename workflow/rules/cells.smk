rule search:
    input:
        training=training_files,
    output:
        record=in_cell("search.json"),
        trials=in_cell("trials.csv"),
    log:
        in_study("logs/search/{dataset}/{model}/r{repeat}.log"),
    wildcard_constraints:
        model=trained_models(gpu=False),
    priority: priority_in("search")
    conda:
        ENV
    threads: threads_of
    resources:
        **asked_by("search"),
    params:
        **given_to("search", slot=slot_of),
    message:
        "Search {wildcards.dataset} × {wildcards.model}, repeat {wildcards.repeat}"
    script:
        "../scripts/step.py"


rule train:
    input:
        training=training_files,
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
        ENV
    threads: threads_of
    resources:
        **asked_by("train"),
    params:
        **given_to("train", slot=slot_of),
    message:
        "Train {wildcards.dataset} × {wildcards.model}, repeat {wildcards.repeat}"
    script:
        "../scripts/step.py"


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
use rule search as search_gpu with:
    wildcard_constraints:
        model=trained_models(gpu=True),
    resources:
        **asked_by("search"),
        gpu=1,


use rule train as train_gpu with:
    output:
        record=in_cell("run.json"),
        predictions=in_cell("predictions.parquet"),
        inner_fits=in_cell("inner_fits.parquet"),
        weights=touch(in_cell("weights.keras")),
    wildcard_constraints:
        model=trained_models(gpu=True),
    resources:
        **asked_by("train"),
        gpu=1,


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
        ENV
    resources:
        **asked_by("ensemble"),
    params:
        **given_to("ensemble", dataset_of, model=attrgetter("model"), repeat=attrgetter("repeat")),
    message:
        "Combine the models on {wildcards.dataset}, repeat {wildcards.repeat}"
    script:
        "../scripts/step.py"
