from qbench.jobs.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.config import Config
        from qbench.study.locate import is_offline, locate
        from qbench.study.tasks import DataTask

    # Not a param: going offline must not rerun what has been downloaded.
    offline = is_offline(Config.parse(snakemake.config).offline)
    locate(DataTask.model_validate_json(snakemake.params.task), offline)
