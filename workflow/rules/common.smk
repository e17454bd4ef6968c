import gc
import math
import os
from functools import cache
from operator import attrgetter

from qbench.orchestration import conda, handlers, request
from qbench.orchestration.budget.durations import closing_processes
from qbench.orchestration.budget.needs import Needs
from qbench.orchestration.scheduler import SchedulerNotes
from qbench.orchestration.steps import STEPS, tasks_of
from qbench.orchestration.wiring import Wiring
from qbench.report import contents
from qbench.study.config.home import PACKAGE
from qbench.study.plan.keys import make_key
from qbench.support.environment import is_offline

# By default, the garbage collector would walk all jobs again and again while they are made.
gc.set_threshold(100_000)

wiring = Wiring(config, workflow)
plan, needs = wiring.plan, Needs(wiring.plan, *dict.fromkeys([wiring.root, wiring.prefix]))
scheduler_notes = SchedulerNotes(wiring)
LOCAL_CORES = wiring.snakemake.local_cores()
CLOSING_PROCESSES = closing_processes(plan, LOCAL_CORES or 1)
SCHEDULE = wiring.request.schedule
FIGURE_FORMATS = [*plan.config.figure_formats, *wiring.request.figure_formats]
DATA_TASKS = {data.folder.name: data for data in tasks_of(plan, "data")}
EMBEDDED = [name for name, data in DATA_TASKS.items() if data.source.backbone]
# Nothing else can run before the features are there. A cluster's job asks for four cores.
EMBEDDING_THREADS = min(16, LOCAL_CORES // (len(EMBEDDED) or 1) or 1) if LOCAL_CORES else 4

# Above any cell's priority, for the short jobs that others wait for.
AT_ONCE = 1_000_000
# A pattern that matches no name.
NOTHING = "(?!)"

ENV = str(conda.BASE)
if wiring.snakemake.uses_conda():
    ENV = str(conda.environment_file(plan, in_s3=bool(wiring.request.remote)))
# For the scripts. An environment holds no qbench, so that several clones can share it.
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


def unrecorded(find_value):
    """Snakemake neither stores nor compares a param whose function takes `output`."""
    return lambda wildcards, output: find_value(wildcards)


def task_of(step, wildcards):
    by_scope = {"data": data_of, "split": split_of, "cell": cell_of, "dataset": dataset_of}
    scope = STEPS[step].scope
    return plan if scope == "study" else by_scope[scope](wildcards)


def given_to(step, find_task=None, **options):
    """A step's params. `options` give the further arguments of its function, from the wildcards."""
    scope, result, _ = STEPS[step]
    find_task = find_task or (lambda wildcards: task_of(step, wildcards))
    if scope != "study":
        options["task"] = lambda wildcards: find_task(wildcards).model_dump_json()
    if scope == "cell":
        options["n_threads"] = threads_of

    # One function for all, since Snakemake inspects each of them anew for each job.
    def call(wildcards):
        return {name: find(wildcards) for name, find in options.items()} | {"step": step}

    params = {"call": unrecorded(call)}
    # For the runs in which qbench cannot read the records. A data set's key is in its folder's name.
    if result and scope != "data":
        params["key"] = lambda wildcards: result(plan, task_of(step, wildcards))[1]
    return params


def asked_by(step):
    """A step's memory and time, which grow with each attempt."""

    def per_attempt(kind):
        def amount(wildcards, attempt, rulename):
            need = getattr(needs, step)(task_of(step, wildcards))
            return getattr(need, kind) * scheduler_notes.growth(rulename, wildcards, attempt)

        return amount

    asked = {"mem_mb": per_attempt("mem_mb"), "runtime": per_attempt("minutes")}
    return asked | ({"time_limit_seconds": time_limit_of} if step in ("search", "train") else {})


def threads_of(wildcards):
    return cell_of(wildcards).recipe.threads


def slot_of(wildcards):
    slot = SCHEDULE and SCHEDULE.slot(cell_of(wildcards).key)
    return slot and slot.model_dump()


def priority_in(step):
    """The longest cells go first. Under a time limit the cheapest do, each with both its jobs."""

    def priority(wildcards):
        task = cell_of(wildcards)
        if not SCHEDULE or task.key not in SCHEDULE.order:
            return needs.effort(task)
        return 2 * (len(SCHEDULE.order) - SCHEDULE.order.index(task.key)) + (step == "train")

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


def for_report(find_files, names, category):
    """The files of these figures or tables, marked for `snakemake --report`."""

    def marked(path):
        kind = path.relative_to(plan.folder).parts[0].capitalize()
        labels = {"name": path.stem, "format": path.suffix[1:]}
        return report(str(path), category=category, subcategory=kind, labels=labels)

    return [marked(path) for name in names for path in find_files(plan.folder, name)]


def figure_files(folder, name):
    return contents.figure_files(folder, name, FIGURE_FORMATS)


def of_dataset(names):
    return [f"{{dataset}}/{name}" for name in names]
