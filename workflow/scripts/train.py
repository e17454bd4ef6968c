from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import CellTask
        from qbench.study.plan.time_limit import Slot
        from qbench.study.steps.timed import train_in_time
        from qbench.study.steps.train import train

    task = CellTask.model_validate_json(snakemake.params.task)
    if slot := snakemake.params.slot:
        train_in_time(task, files, Slot.model_validate_json(slot))
    else:
        train(task, files)
