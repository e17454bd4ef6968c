rule search:
    input:
        unpack(wiring.cell_inputs),
    output:
        record=in_study("cells/{dataset}/{model}/r{repeat}/search.json"),
    log:
        in_study("logs/search/{dataset}/{model}/r{repeat}.log"),
    wildcard_constraints:
        model=wiring.model_pattern(gpu=False),
    priority: wiring.priority
    conda:
        CPU_ENV
    threads: wiring.threads
    resources:
        mem_mb=memory(needs.search, wiring.cell),
        runtime=minutes(needs.search, wiring.cell),
        time_limit_seconds=wiring.time_limit_seconds,
    params:
        task=as_json(wiring.cell),
        n_threads=wiring.threads,
    message:
        "Search {wildcards.dataset} × {wildcards.model}, repeat {wildcards.repeat}"
    script:
        "../scripts/search.py"


rule train:
    input:
        unpack(wiring.cell_inputs),
        search=in_study("cells/{dataset}/{model}/r{repeat}/search.json"),
    output:
        record=in_study("cells/{dataset}/{model}/r{repeat}/run.json"),
    log:
        in_study("logs/train/{dataset}/{model}/r{repeat}.log"),
    wildcard_constraints:
        model=wiring.model_pattern(gpu=False),
    priority: wiring.priority
    conda:
        CPU_ENV
    threads: wiring.threads
    resources:
        mem_mb=memory(needs.train, wiring.cell),
        runtime=minutes(needs.train, wiring.cell),
        time_limit_seconds=wiring.time_limit_seconds,
    params:
        task=as_json(wiring.cell),
        n_threads=wiring.threads,
    message:
        "Train {wildcards.dataset} × {wildcards.model}, repeat {wildcards.repeat}"
    script:
        "../scripts/train.py"


# Rules of their own, so that a cluster's profile can send them to another partition.
use rule search as search_gpu with:
    wildcard_constraints:
        model=wiring.model_pattern(gpu=True),
    conda:
        GPU_ENV
    resources:
        gpu=1,
        mem_mb=memory(needs.search, wiring.cell),
        runtime=minutes(needs.search, wiring.cell),
        time_limit_seconds=wiring.time_limit_seconds,


use rule train as train_gpu with:
    wildcard_constraints:
        model=wiring.model_pattern(gpu=True),
    conda:
        GPU_ENV
    resources:
        gpu=1,
        mem_mb=memory(needs.train, wiring.cell),
        runtime=minutes(needs.train, wiring.cell),
        time_limit_seconds=wiring.time_limit_seconds,
