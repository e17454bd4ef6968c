"""Run a study: settle it, check it, and hand it to Snakemake."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any

from snakemake.utils import available_cpu_count

from qbench.api import studies
from qbench.api.estimators import store_objects
from qbench.api.launch import prepare_run, run_workflow
from qbench.api.options import RunOptions, check_cores
from qbench.api.studies import STUDY_FILE, Content, describe_reading
from qbench.orchestration.model_checks import check_study
from qbench.study.config.home import HOME, bundled_profiles, bundled_studies
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import RESULTS
from qbench.study.results.code import copy_files
from qbench.study.results.finished import PLAN_FILE, read_plan
from qbench.study.results.records import SplitRecord
from qbench.study.start import plan_run
from qbench.suite.yardsticks import YARDSTICKS
from qbench.support.errors import QbenchError, explained, suggest
from qbench.support.files import bare_name, guarded, removed_on_failure, working_in
from qbench.support.keywords import as_config, fields
from qbench.support.objects.trust import SUFFIX, trust_files
from qbench.support.own_code import KEPT_CODE, stored_files
from qbench.support.storage.mirror import local_folder

# Shows one line of text to the user.
Say = Callable[[str], None]
AGAINST_EXAMPLE = "qbench run tabarena-quick --models mine.py:Mine --against tabarena"
# Threads take turns at this work, since libraries swap the process's warnings filters meanwhile.
# Their Snakemakes run side by side.
_in_this_process = threading.RLock()


@explained()
def run_study(
    data: Any,
    target: Any,
    options: RunOptions,
    say: Say,
    run_jobs: Callable[[Plan], int] | None = None,
) -> tuple[Path, Plan, int]:
    """Return the output folder, the plan and the exit status. `run_jobs` replaces Snakemake."""
    started, snakemake_options = time.time(), _snakemake_options(options)
    out = local_folder(Path(named).expanduser()) if (named := options.get("out")) else None
    # What this leaves on disk stays only if the study passes its checks.
    with _in_this_process, ExitStack() as undo:
        file = _find(Path(data).expanduser()) if isinstance(data, str | os.PathLike) else None
        is_study = file is not None and file.suffix.lower() in (".yaml", ".yml")
        if file and is_study:
            study, usual, start = _from_study(file, target, options)
            _make_output_folder(shown := out or usual, undo)
            _bring_code(file, shown)
        else:
            (study, shown), start = _from_data(file or data, target, options, out, undo), Path()
        folder = shown.resolve()
        store_objects(study.get("models"), folder, undo)
        studies.relocate(study, [start, Path()], folder)
        if file and not is_study and out is None:
            _refuse_other_data(study, shown)
        config = studies.with_defaults(study)
        with working_in(folder):
            plan, findings = plan_run(config)
            trust_files(stored_files(plan.import_paths) if options.get("trust") else ())
            if idle := _models_without_cells(plan):
                say(f"Not run, since no data set suits them: {', '.join(idle)}.")
            drawn, cores = _check(plan, say), _n_at_once(options, plan)
            request = prepare_run(plan, findings, drawn, started, cores)

    with working_in(folder):
        if run_jobs:
            with _in_this_process:
                return shown, plan, run_jobs(plan)
        if not is_study and (kept := studies.write_study(study, folder / STUDY_FILE)):
            say(f"The earlier {STUDY_FILE} is kept as {shown / kept.name}.")
        if options.get("unlock"):
            run_workflow(config, plan, ["--unlock"], request, None)
        models = ", ".join(model for model in plan.model_entries if model not in idle)
        say(f"Running {models} in {shown if shown.name else folder}")
        watched = None if options.get("verbose") else cores
        return shown, plan, run_workflow(config, plan, snakemake_options, request, watched)


def _find(file: Path) -> Path:
    if (file / STUDY_FILE).is_file():
        return file / STUDY_FILE
    if file.exists():
        return file
    bundled = bundled_studies()
    if str(file) not in bundled:
        raise QbenchError(f"There is no file {file}. Bundled studies: {', '.join(bundled)}.")
    return bundled[str(file)]


def _make_output_folder(shown: Path, undo: ExitStack) -> None:
    if shown.is_file():
        raise QbenchError(f"--out must name a folder, and {shown} is a file.")
    undo.enter_context(removed_on_failure(shown))
    shown.mkdir(parents=True, exist_ok=True)


def _from_data(
    data: Any, target: Any, options: RunOptions, out: Path | None, undo: ExitStack
) -> tuple[Content, Path]:
    """Return the study of a file or a frame, and its output folder."""
    if options.get("against"):
        raise QbenchError(f"--against applies to its own tables, as in: {AGAINST_EXAMPLE}")
    frames, test = {}, options.get("test")
    if not (isinstance(data, Path) and isinstance(test, str | os.PathLike | None)):
        # Not above: a run with nothing to do loads no pandas.
        from qbench.api.frames import StoredFrame, as_frame, with_target
    if not isinstance(test, str | os.PathLike | None):
        frames["test"] = StoredFrame(as_frame(test, "test"), "the test frame")
    if isinstance(data, Path):
        title = data.resolve().name if data.is_dir() else bare_name(data)
        suffix, known = "", {"path": data, "target": target}
    else:
        frame, target = with_target(as_frame(data, "The data"), target)
        stored = frames["path"] = StoredFrame(frame, "the data frame")
        title, levels = stored.table.find(target), stored.ordered_levels()
        known = {"target": title, "classes": levels.pop(title, None), "levels": levels or None}
        # A frame has no name, and another one must not replace this one's results.
        suffix = "-" + make_key([each.key for each in frames.values()])[:6]

    name = studies.folder_name(title, "data")
    shown = out or Path(f"qbench-{name}{suffix}")
    if isinstance(data, Path) and data.is_dir() and shown.resolve().is_relative_to(data.resolve()):
        raise QbenchError(f"The results would land among the data. Name an --out outside {data}.")
    _make_output_folder(shown, undo)
    known |= {key: undo.enter_context(each.saved_in(shown)) for key, each in frames.items()}
    entry, source = studies.dataset_entry(known, options)
    if source.kind == "table":
        entry.setdefault("importance", True)
    study = studies.study_of({"name": name, "title": title, **entry}, source.input)
    entries = list(studies.WITH_SIZE_LIMITS) if options.get("models") is None else []
    entries += [studies.QMC_ON_FEATURES] if source.backbone else []
    by_name = {entry["name"]: deepcopy(entry) for entry in entries}
    study["models"] = [by_name.get(model, model) for model in study["models"]]
    return studies.with_options(study, options, source.input), shown


def _from_study(file: Path, target: Any, options: RunOptions) -> tuple[Content, Path, Path]:
    """Return the study, its usual output folder, and the folder that its paths start from."""
    entry = as_config(RunOptions, options).get("datasets", {})
    flags = [f.flag for f in fields(RunOptions) if f.name in entry | entry.get("reading", {})]
    if flags or target is not None:
        flag = [*flags, "--target"][0]
        raise QbenchError(f"{flag} applies to a data file. Set it in {file}'s data set.")
    folder, start = Path(), file.parent
    if (file.parent / ".snakemake").is_dir() and file.parent != HOME:
        folder = file.parent
    elif file.with_name(PLAN_FILE).exists() and file.resolve().parent.parent.name == RESULTS.name:
        # The copy among a study's results, unless those have been passed on alone.
        folder = start = file.resolve().parents[2]
    study = studies.read_study(file)
    if (against := options.get("against") or study.get("against")) is not None:
        if against not in list(YARDSTICKS):
            raise QbenchError(f"--against takes {' or '.join(YARDSTICKS)}, got {against!r}.")
        is_bundled = file.resolve() in bundled_studies().values()
        if options.get("models") is None and (is_bundled or "models" not in study):
            raise QbenchError(f"--against needs your models, as in: {AGAINST_EXAMPLE}")
        # So a user's study needs only its models.
        study = studies.with_defaults(study | {"against": against}, bundled_studies()[against])
    return studies.with_options(studies.with_defaults(study), options, "table"), folder, start


def _bring_code(file: Path, folder: Path) -> None:
    """A study.yaml among results names the copies of the user's code that lie beside it."""
    if file.with_name(PLAN_FILE).exists():
        name, code = read_plan(file.with_name(PLAN_FILE)).config.name, file.with_name(KEPT_CODE)
        own = (p for p in code.rglob("*") if p.suffix in (".py", SUFFIX) and p.is_file())
        with guarded():
            copy_files({folder / RESULTS / name / p.relative_to(file.parent): p for p in own})


def _refuse_other_data(study: Content, folder: Path) -> None:
    """Files in different folders, and different targets, get the same default folder."""
    if not (folder / STUDY_FILE).is_file():
        return
    (new,), earlier = study["datasets"], studies.read_study(folder / STUDY_FILE).get("datasets")
    wanted = new["path"], str(new.get("target")).lower()
    entries = [entry for entry in earlier or () if isinstance(entry, dict)]
    held = [(entry.get("path"), str(entry.get("target")).lower()) for entry in entries]
    if wanted not in held:
        raise QbenchError(
            f"{folder} holds a study of another file or target. Name a new folder with --out, or "
            "this one to replace its results."
        )


def _snakemake_options(options: RunOptions) -> list[str]:
    cores = check_cores(options.get("cores"))
    if options.get("profile") is None:
        return ["--cores", cores or "all"]
    # Where Snakemake looks for a profile by name. It starts elsewhere, so it gets a whole path.
    profile = str(options["profile"])
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    places = [Path(profile), own / "snakemake" / profile, Path("/etc/xdg/snakemake", profile)]
    bundled = bundled_profiles()
    found = next((place for place in places if place.exists()), bundled.get(profile))
    if found is None:
        raise QbenchError(f"--profile: there is no folder {profile}. {suggest(profile, bundled)}")
    return ["--profile", str(found.resolve()), *(["--cores", cores] if cores else [])]


def _n_at_once(options: RunOptions, plan: Plan) -> int:
    """How many jobs run at once. A cluster is taken to start them all."""
    if (cores := check_cores(options.get("cores"))) and cores.isdecimal():
        return int(cores)
    return len(plan.tasks) if options.get("profile") else available_cpu_count()


def _models_without_cells(plan: Plan) -> list[str]:
    used = {task.model for task in plan.tasks}
    return [model for model in plan.model_entries if model not in used]


def _check(plan: Plan, say: Say) -> dict[str, SplitRecord]:
    drawn = check_study(plan, is_own_run=True)
    for name, record in drawn.items():
        for line in describe_reading(plan.dataset_entries[name].title, record.dataset):
            say(line)
    return drawn
