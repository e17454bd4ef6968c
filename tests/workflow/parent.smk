# A user's workflow, for test_snakemake_features.py.
rule all:
    input:
        "copy.csv",
        "bench/results/small/report.html",
        "bench/results/small/track.json",
        "bench/results/small/splits/heart.parquet",


module qbench:
    snakefile:
        config["qbench_snakefile"]
    config:
        config["qbench"]
    prefix:
        "bench"


use rule * from qbench as qbench_*


rule copy:
    input:
        "bench/results/small/metrics.csv",
    output:
        "copy.csv",
    shell:
        "cp {input} {output}"
