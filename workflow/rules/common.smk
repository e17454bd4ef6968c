from qbench.jobs.closing import print_summary, salvage
from qbench.jobs.wiring import Wiring, load_study

plan = load_study(config, workflow)
wiring = Wiring(plan)

STUDY = str(plan.folder)
CELL = "{dataset}/{model}/r{repeat}"
CPU_ENV = f"{workflow.basedir}/envs/cpu.yaml"
GPU_ENV = f"{workflow.basedir}/envs/gpu.yaml"


wildcard_constraints:
    data="|".join(dataset.data.folder.name for dataset in plan.datasets.values()),
    dataset="|".join(plan.datasets),
    repeat=r"\d+",


def as_json(find_task):
    """Pass a job its task. A changed task is a changed param, and reruns that job."""
    return lambda wildcards: find_task(wildcards).model_dump_json()


def growing(amount):
    """Ask for more on each retry."""
    return lambda wildcards, attempt: amount * attempt
