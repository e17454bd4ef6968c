from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import CellTask
        from qbench.study.plan.time_limit import Slot
        from qbench.study.steps.timed import first_try

    task = CellTask.model_validate_json(snakemake.params.task)
    first_try(task, files, Slot.model_validate_json(snakemake.params.slot))
