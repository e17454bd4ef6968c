from qbench.orchestration.process import importing, job

with job(snakemake.log[0]):
    with importing():
        from qbench.study.config.entries import Config
        from qbench.study.plan.tasks import DataTask
        from qbench.study.steps.download import is_offline, locate

    # Not a param: going offline must not rerun what has been downloaded.
    offline = is_offline(Config.parse(snakemake.config).offline)
    locate(DataTask.model_validate_json(snakemake.params.task), offline)
