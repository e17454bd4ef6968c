import math
import os

from qbench.orchestration import handlers, request
from qbench.orchestration.durations import closing_processes
from qbench.orchestration.needs import Needs
from qbench.orchestration.scheduler import SchedulerNotes
from qbench.orchestration.wiring import Wiring
from qbench.report import contents
from qbench.study.config.home import PACKAGE
from qbench.study.plan.keys import make_key
from qbench.study.steps.download import is_offline

wiring = Wiring(config, workflow)
plan, needs = wiring.plan, Needs(wiring.plan, wiring.root)
scheduler_notes = SchedulerNotes(wiring.snakemake, wiring.root / plan.folder)
LOCAL_CORES = wiring.snakemake.local_cores()
CLOSING_PROCESSES = closing_processes(len(plan.datasets), LOCAL_CORES or 1)
SCHEDULE = wiring.request.schedule
DATA_TASKS = {
    data.folder.name: data
    for dataset in plan.datasets.values()
    for data in filter(None, (dataset.data, dataset.foreign))
}
EMBEDDED = [name for name, data in DATA_TASKS.items() if data.source.backbone]
# Nothing else can run before the features are there. A cluster's job asks for four cores.
EMBEDDING_THREADS = min(16, LOCAL_CORES // (len(EMBEDDED) or 1) or 1) if LOCAL_CORES else 4

# Above any cell's priority, for the short jobs that others wait for.
AT_ONCE = 1_000_000
# A pattern that matches no name.
NOTHING = "(?!)"

CPU_ENV = "../../envs/cpu.yaml"
# The CUDA libraries take gigabytes, so they are installed only on request, as by ./run.
EXTRAS = os.environ.get("QBENCH_EXTRAS", "").split()
GPU_ENV = "../../envs/gpu.yaml" if "cuda" in EXTRAS else CPU_ENV
DOWNLOAD_ENV = "../../envs/backbones.yaml" if "backbones" in EXTRAS else CPU_ENV
BACKBONE_ENV = DOWNLOAD_ENV if "backbones" in EXTRAS else GPU_ENV
# For envs/*.post-deploy.sh.
os.environ.update(QBENCH_IMPORT_PATH=str(PACKAGE.parent))


envvars:
    request.VARIABLE,


wildcard_constraints:
    data="|".join(DATA_TASKS),
    dataset="|".join(plan.datasets),
    repeat=r"\d+",


def in_study(pattern):
    return str(plan.folder / pattern)


def in_cell(name):
    return in_study(f"cells/{{dataset}}/{{model}}/r{{repeat}}/{name}")


def key_of(find_task):
    """The one param that Snakemake compares: a changed key reruns the job."""
    return lambda wildcards: find_task(wildcards).key


def unrecorded(find_value):
    """Snakemake neither stores nor compares a param whose function takes `output`."""
    return lambda wildcards, output: find_value(wildcards)


def as_json(find_task):
    return unrecorded(lambda wildcards: find_task(wildcards).model_dump_json())


def threads_of(wildcards):
    return cell_of(wildcards).recipe.threads


def is_scheduled(task):
    return SCHEDULE is not None and task.key in SCHEDULE.order


def slot_of(wildcards):
    task = cell_of(wildcards)
    return SCHEDULE.slot(task.key).model_dump_json() if is_scheduled(task) else ""


def priority_in(step):
    """The longest cells go first. Under a time limit, all first tries do, and then the cheapest."""

    def priority(wildcards):
        if not is_scheduled(task := cell_of(wildcards)):
            return needs.effort(task)
        n_later = len(SCHEDULE.order) - SCHEDULE.order.index(task.key)
        return {"first_try": AT_ONCE / 2, "search": 0, "train": AT_ONCE / 4}[step] + n_later

    return priority


def time_limit_of(wildcards):
    return math.ceil(60 * (needs.stated(cell_of(wildcards)).time_limit_minutes or 0))


def any_of(names):
    return "|".join(names) or NOTHING


def shifted_datasets(kind):
    return any_of(n for n, d in plan.datasets.items() if d.shift and d.data.source.kind == kind)


def model_pattern(**wanted):
    """Match the models whose entries have these values."""
    entries = plan.model_entries.items()
    names = [name for name, entry in entries if {k: getattr(entry, k) for k in wanted} == wanted]
    return any_of(names)


def trained_models(**wanted):
    return model_pattern(is_ensemble=False, **wanted)


def per_attempt(find_amount):
    def amount(wildcards, attempt, rulename):
        return find_amount(wildcards) * scheduler_notes.growth(rulename, wildcards, attempt)

    return amount


def memory(need, find_task=lambda wildcards: plan):
    return per_attempt(lambda wildcards: need(find_task(wildcards)).mem_mb)


def minutes(need, find_task=lambda wildcards: plan):
    return per_attempt(lambda wildcards: need(find_task(wildcards)).minutes)


def for_report(find_files, names, category):
    """The files of these figures or tables, marked for `snakemake --report`."""

    def marked(path):
        kind = path.relative_to(plan.folder).parts[0].capitalize()
        labels = {"name": path.stem, "format": path.suffix[1:]}
        return report(str(path), category=category, subcategory=kind, labels=labels)

    return [marked(path) for name in names for path in find_files(plan.folder, name)]


def of_dataset(names):
    return [f"{{dataset}}/{name}" for name in names]
