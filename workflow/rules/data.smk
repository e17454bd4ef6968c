rule download:
    input:
        wiring.force_unsound_outputs,  # here, since every target depends on this rule
    output:
        record="cache/datasets/{data}/source.json",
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
        task=as_json(wiring.data),
    message:
        "Find the files of {wildcards.data}"
    script:
        "../scripts/download.py"


rule preprocess:
    input:
        source=rules.download.output.record,
    output:
        record="cache/datasets/{data}/dataset.json",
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


rule split:
    input:
        data=lambda wildcards: wiring.split(wildcards).data.record,
    output:
        record=in_study("splits/{dataset}/r{repeat}.json"),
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
        task=as_json(wiring.split),
    message:
        "Split {wildcards.dataset}, repeat {wildcards.repeat}"
    script:
        "../scripts/split.py"
