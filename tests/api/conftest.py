import pytest
from support import run_jobs

from qbench.saved.finalize import finalize
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.records import Record


@pytest.fixture(scope="module")
def in_process():
    """Run the jobs here, which is quicker than through Snakemake. Yield the plans that ran."""
    plans = []

    def run(config, plan, *_):
        plans.append(plan)
        if not Record.current(plan.record("aggregate"), plan.keys["aggregate"]):
            run_jobs(plan)
        return 0

    def save(plan, record):
        finalize(plan.datasets[record.parts[-3]], record.parts[-2], IN_PLACE)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qbench.api.running.run_workflow", run)
        patch.setattr("qbench.api.launch.save_model", save)
        yield plans
