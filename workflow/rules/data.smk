rule download:
    output:
        record="cache/datasets/{data}/download.json",
    log:
        in_study("logs/download/{data}.log"),
    priority: AT_ONCE
    localrule: True  # compute nodes may have no internet
    conda:
        CPU_ENV
    resources:
        mem_mb=200,
        runtime=30,
    params:
        task=as_json(wiring.data),  # its key is in the folder's name
        offline=unrecorded(lambda wildcards: wiring.offline),
    message:
        "Find the files of {wildcards.data}"
    script:
        "../scripts/download.py"


rule preprocess:
    input:
        source=wiring.source_files,
    output:
        record="cache/datasets/{data}/dataset.json",
        arrays="cache/datasets/{data}/arrays.npz",
    log:
        in_study("logs/preprocess/{data}.log"),
    priority: AT_ONCE
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.preprocess, wiring.data),
        runtime=minutes(needs.preprocess, wiring.data),
    params:
        task=as_json(wiring.data),
    message:
        "Read {wildcards.data}"
    script:
        "../scripts/preprocess.py"


# Other machines cannot see the user's files and the downloads.
if not wiring.snakemake.shares_files():

    localrules:
        preprocess,


rule split:
    input:
        data=wiring.data_files,
    output:
        record=in_study("splits/{dataset}/r{repeat}.json"),
        table=in_study("splits/{dataset}/r{repeat}.parquet"),
    log:
        in_study("logs/split/{dataset}/r{repeat}.log"),
    priority: AT_ONCE
    localrule: True  # seconds of work: less than the wait in a queue
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.split, wiring.split),
        runtime=minutes(needs.split, wiring.split),
    params:
        key=key_of(wiring.split),
        task=as_json(wiring.split),
    message:
        "Split {wildcards.dataset}, repeat {wildcards.repeat}"
    script:
        "../scripts/split.py"
