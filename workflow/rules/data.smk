rule download:
    output:
        record="cache/datasets/{data}/download.json",
    log:
        in_study("logs/download/{data}.log"),
    priority: AT_ONCE
    localrule: True  # compute nodes may have no internet
    conda:
        ENV
    resources:
        **asked_by("download"),
    params:
        **given_to("download", offline=lambda wildcards: is_offline(plan.config.offline)),
    message:
        "Find the files of {wildcards.data}"
    script:
        "../scripts/step.py"


rule preprocess:
    input:
        source=source_files,
    output:
        record="cache/datasets/{data}/dataset.json",
        arrays="cache/datasets/{data}/arrays.npz",
    log:
        in_study("logs/preprocess/{data}.log"),
    wildcard_constraints:
        data=any_of(name for name in DATA_TASKS if name not in EMBEDDED),
    priority: AT_ONCE
    conda:
        ENV
    resources:
        **asked_by("preprocess"),
    params:
        **given_to("preprocess"),
    message:
        "Read {wildcards.data}"
    script:
        "../scripts/step.py"


rule embed:
    input:
        source=source_files,
    output:
        record="cache/datasets/{data}/dataset.json",
        arrays="cache/datasets/{data}/arrays.npz",
    log:
        in_study("logs/embed/{data}.log"),
    wildcard_constraints:
        data=any_of(EMBEDDED),
    priority: AT_ONCE
    conda:
        ENV
    threads: EMBEDDING_THREADS
    resources:
        **asked_by("embed"),
        gpu=1,
    params:
        **given_to("embed", n_threads=lambda wildcards: EMBEDDING_THREADS),
    message:
        "Compute the features of {wildcards.data}"
    script:
        "../scripts/step.py"


rule subgroups:
    input:
        source=files_to_divide,
    output:
        record=in_study("subgroups/{dataset}.json"),
        table=in_study("subgroups/{dataset}.parquet"),
    log:
        in_study("logs/subgroups/{dataset}.log"),
    priority: AT_ONCE
    conda:
        ENV
    resources:
        **asked_by("subgroups"),
    params:
        **given_to("subgroups"),
    message:
        "Find the subgroups of {wildcards.dataset}"
    script:
        "../scripts/step.py"


# Other machines cannot see the user's files and the downloads.
if not wiring.snakemake.shares_files():

    localrules:
        preprocess,
        embed,
        subgroups,
        shift_gpu,


rule split:
    input:
        data=data_files,
    output:
        record=in_study("splits/{dataset}/r{repeat}.json"),
        table=in_study("splits/{dataset}/r{repeat}.parquet"),
    log:
        in_study("logs/split/{dataset}/r{repeat}.log"),
    priority: AT_ONCE
    localrule: True  # seconds of work: less than the wait in a queue
    conda:
        ENV
    resources:
        **asked_by("split"),
    params:
        **given_to("split"),
    message:
        "Split {wildcards.dataset}, repeat {wildcards.repeat}"
    script:
        "../scripts/step.py"


rule join_splits:
    input:
        tables=lambda wildcards: needed(task.table for task in dataset_of(wildcards).splits),
    output:
        record=in_study("splits/{dataset}.json"),
        table=in_study("splits/{dataset}.parquet"),
    log:
        in_study("logs/join_splits/{dataset}.log"),
    priority: AT_ONCE
    localrule: True
    conda:
        ENV
    resources:
        **asked_by("join_splits"),
    params:
        **given_to("join_splits"),
    message:
        "Join the splits of {wildcards.dataset}"
    script:
        "../scripts/step.py"
