from qbench.orchestration.process import importing, job

with job(snakemake) as files:
    with importing():
        from qbench.study.plan.tasks import CellTask
        from qbench.study.plan.time_limit import Slot
        from qbench.study.steps.search import search
        from qbench.study.steps.timed import search_in_time

    task = CellTask.model_validate_json(snakemake.params.task)
    if slot := snakemake.params.slot:
        search_in_time(task, files, Slot.model_validate_json(slot))
    else:
        search(task, files)
