import os

from qbench.orchestration.closing import print_summary, salvage, watch_for_interrupt
from qbench.orchestration.warm.server import start_server
from qbench.orchestration.wiring import Wiring
from qbench.study.plan.keys import PACKAGE

wiring = Wiring(config, workflow)
plan, needs = wiring.plan, wiring.needs

# Above any cell's priority, for the short jobs that others wait for.
AT_ONCE = 1_000_000

CPU_ENV = f"{workflow.basedir}/envs/cpu.yaml"
# The CUDA libraries take gigabytes, so they are installed only on request, as by ./run.
WANTS_CUDA = "cuda" in os.environ.get("QBENCH_EXTRAS", "").split()
GPU_ENV = f"{workflow.basedir}/envs/gpu.yaml" if WANTS_CUDA else CPU_ENV
# For envs/*.post-deploy.sh.
os.environ.update(QBENCH_IMPORT_PATH=str(PACKAGE.parent))


wildcard_constraints:
    data="|".join(dataset.data.folder.name for dataset in plan.datasets.values()),
    dataset="|".join(plan.datasets),
    repeat=r"\d+",


def in_study(pattern):
    return str(plan.folder / pattern)


def as_json(find_task):
    """Pass a job its task. A changed task is a changed param, and reruns that job."""
    return lambda wildcards: find_task(wildcards).model_dump_json()


def memory(need, find_task=lambda wildcards: plan):
    """Ask for more on each retry."""
    return lambda wildcards, attempt: need(find_task(wildcards)).mem_mb * attempt


def minutes(need, find_task=lambda wildcards: plan):
    return lambda wildcards, attempt: need(find_task(wildcards)).minutes * attempt
