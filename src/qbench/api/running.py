"""Run a study: settle it, check it, and hand it to Snakemake."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from snakemake.utils import available_cpu_count

from qbench.api import options, studies
from qbench.api.display import describe_reading, printable
from qbench.api.frames import StoredFrame, as_frame, with_target
from qbench.api.launch import refuse_if_running, run_workflow
from qbench.api.options import Arguments, Names
from qbench.api.results import Study
from qbench.api.sources import dataset_entry, source_of
from qbench.api.studies import STUDY_FILE, Content
from qbench.data.images.backbones.weights import check_installed
from qbench.data.images.own import open_new_images
from qbench.orchestration.durations import slowness
from qbench.orchestration.handlers import describe_cells
from qbench.orchestration.model_checks import check_code
from qbench.orchestration.needs import Needs, Size, read_size
from qbench.orchestration.preflight import records_to_rebuild
from qbench.orchestration.request import Request
from qbench.orchestration.schedule import make_schedule
from qbench.orchestration.time_left import Timing
from qbench.orchestration.users_files import protect_users_files
from qbench.orchestration.watch import watch
from qbench.study.config.home import HOME, bundled_profiles, bundled_studies
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.results.finished import PLAN_FILE
from qbench.study.results.records import Record
from qbench.study.start import plan_run
from qbench.study.steps.against import check_comparable
from qbench.study.steps.checks import check_dataset
from qbench.support import progress
from qbench.support.errors import QbenchError, explained, suggest
from qbench.support.files import bare_name, working_in

Data: TypeAlias = pd.DataFrame | NDArray | str | os.PathLike[str]
# Shows one line of text to the user.
Say = Callable[[str], None]
AGAINST_EXAMPLE = "qbench run suite-quick --models mine.py:Mine --against suite"


def run(
    frame_or_path: Data,
    target: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    models: Names | None = None,
    calibrators: Names | None = None,
    trials: int | None = None,
    time_limit: str | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    drop: Names | None = None,
    keep: Names | None = None,
    categorical: Names | None = None,
    group: str | int | None = None,
    no_group: bool | None = None,
    positive: Any = None,
    test: Data | None = None,
    time: str | int | None = None,
    baseline: str | int | None = None,
    map_baseline: bool | None = None,
    subgroups: Names | None = None,
    costs: Any = None,
    importance: bool | None = None,
    backbone: str | os.PathLike[str] | None = None,
    shift: bool | None = None,
    against: str | None = None,
    cores: int | str | None = None,
    profile: str | os.PathLike[str] | None = None,
    unlock: bool = False,
    verbose: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    missing: Names | None = None,
) -> Study:
    """Tune, train and judge models on your data, or run a study.

    The keywords are the options of `qbench run`. Calling it again does only what has changed or
    was left unfinished.

    Parameters
    ----------
    frame_or_path : DataFrame, ndarray or path
        A table, a file of data, a study's YAML file, or the name of a bundled study.
    target : column name, Series or array
        The classes.
    out : path, optional
        The output folder. By default it is named after the file, or after a frame's target and
        content. A frame is saved in it.
    models, calibrators : list of str, or text with commas
        Built-in names, import paths, or `file.py:Class`.
    trials, repeats, seed : int, optional
        The trials of each search, the repeats of all splits, and the seed of both.
    time_limit : str, optional
        Such as "10m". The study ends by then, with as much work as fits.
    drop, keep, categorical : list of column names, or text with commas
        Columns to leave out, columns that qbench would drop, and numbers that are codes.
    group : column name, optional
        Rows with one value stay in one fold. By default, those of an identifier that repeats do,
        and so do copies.
    no_group : bool, optional
        Split by row, whatever repeats.
    positive : label, optional
        Of two classes, the event.
    test : DataFrame or path, optional
        Test on these rows, and develop on all of the others.
    time : column name, optional
        Develop on earlier rows, and test on later ones.
    baseline : column name, optional
        An existing score, which is judged as a model.
    map_baseline : bool, optional
        The baseline is not a probability: map it to one on the training rows.
    subgroups : list of column names, or text with commas
        Score the rows of each value of these columns.
    costs : pair, text or matrix, optional
        Those of a false positive and a false negative, as `(1, 5)` or `"1:5"`. A matrix has a
        row for each true class and a column for each decision: as a frame, as nested dicts, or as
        an array in the sorted order of the classes.
    importance : bool, optional
        Measure each column's permutation importance. For a table, the default is True.
    backbone : str or path, optional
        For images: a pretrained network, whose features the models for tables then get. A name on
        the Hugging Face Hub, a folder with such a model, or a .keras file.
    shift : bool, optional
        Also score the models on test rows with noise and other changes.
    against : "suite", optional
        For a study of the suite's tables: set the models beside the stored scores of the built-in
        ones. The result is in `Study.against`.
    cores, profile, unlock, verbose
        For Snakemake. By default it uses all cores of this machine, and its output is hidden.
    separator, decimal, encoding, header, sheet, missing
        How to read an ambiguous file.

    Returns
    -------
    Study

    Raises
    ------
    QbenchError
        If the input is refused, or no model finishes. If only some fail, a warning names them.
    KeyboardInterrupt
        After an interrupt, once the jobs have stopped.
    """
    given = dict(locals())
    folder, plan, status = run_study(frame_or_path, given, lambda line: print(printable(line)))
    with chdir(folder):
        study, cells = Study(plan.folder), describe_cells(plan)
    if not study.verdicts:
        raise QbenchError(f"No model finished. Paths start at {folder.absolute()}.\n{cells}")
    if status:
        progress.announce(f"Warning: some jobs failed. {cells}")
    return study


@explained()
def run_study(data: Data, given: Arguments, say: Say) -> tuple[Path, Plan, int]:
    """`given` has the keywords of `run`. Return the output folder, the plan and the exit status."""
    given = given | {"out": given["out"] and Path(given["out"]).expanduser()}
    started, snakemake_options = datetime.now().timestamp(), _snakemake_options(given)
    # What this leaves on disk stays only if the study passes its checks.
    with ExitStack() as undo:
        file = _find(Path(data).expanduser()) if isinstance(data, str | os.PathLike) else None
        is_study = file is not None and file.suffix.lower() in (".yaml", ".yml")
        if file and is_study:
            study, shown, start = _from_study(file, given)
            undo.enter_context(_output_folder(shown))
        else:
            (study, shown), start = _from_data(file or data, given, undo), Path()
        folder = shown.resolve()
        studies.relocate(study, [start, Path()], folder)
        if file and not is_study and given["out"] is None:
            _refuse_other_data(study, shown)
        config = studies.with_defaults(study)
        with chdir(folder), explained():
            plan, sizes = _check(config, say)
            refuse_if_running(plan)
            protect_users_files(plan)
            request = Request(is_checked=True)
            if plan.config.time_limit:
                request.schedule = make_schedule(plan, sizes, started, _n_at_once(given, plan))

    with working_in(folder), explained():
        if not is_study and (kept := studies.write_study(study, Path(STUDY_FILE))):
            say(f"The earlier {STUDY_FILE} is kept as {shown / kept}.")
        if given["unlock"]:
            run_workflow(config, plan, ["--unlock"], Request(is_checked=True), None)
        say(f"Running {', '.join(plan.model_entries)} in {shown if shown.name else folder}")
        timing = Timing(
            Needs(plan, sizes=sizes), _n_at_once(given, plan), slowness(), request.schedule
        )
        show = None if given["verbose"] else partial(watch, plan, timing)
        return shown, plan, run_workflow(config, plan, snakemake_options, request, show)


def _find(file: Path) -> Path:
    if (file / STUDY_FILE).is_file():
        return file / STUDY_FILE
    if file.exists():
        return file
    bundled = bundled_studies()
    if str(file) not in bundled:
        raise QbenchError(f"There is no file {file}. Bundled studies: {', '.join(bundled)}.")
    return bundled[str(file)]


@contextmanager
def _output_folder(shown: Path) -> Iterator[None]:
    if shown.is_file():
        raise QbenchError(f"--out must name a folder, and {shown} is a file.")
    is_new = not shown.exists()
    shown.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        if is_new:
            # Only if it is still empty.
            with suppress(OSError):
                shown.rmdir()
        raise


def _from_data(data: Data, given: Arguments, undo: ExitStack) -> tuple[Content, Path]:
    """Return the study of a file or a frame, and its output folder."""
    frames = {}
    if given["against"]:
        raise QbenchError(f"--against applies to the suite's own tables, as in: {AGAINST_EXAMPLE}")
    if isinstance(test := given["test"], str | os.PathLike):
        given = given | {"test": Path(test).expanduser()}
    elif test is not None:
        frames["test"] = StoredFrame(as_frame(test, "test"), "the test frame")
    if isinstance(data, Path):
        title = data.resolve().name if data.is_dir() else bare_name(data)
        suffix, given = "", given | {"path": data}
    else:
        frame, target = with_target(as_frame(data, "The data"), given["target"])
        stored = frames["path"] = StoredFrame(frame, "the data frame")
        title, levels = stored.table.find(target), stored.ordered_levels()
        given = given | {"target": title, "classes": levels.pop(title, None), "levels": levels}
        # A frame has no name, and another one must not replace this one's results.
        suffix = "-" + make_key([each.key for each in frames.values()])[:6]

    name = studies.folder_name(title, "data")
    shown = given["out"] or Path(f"qbench-{name}{suffix}")
    if isinstance(data, Path) and data.is_dir() and shown.resolve().is_relative_to(data.resolve()):
        raise QbenchError(f"The results would land among the data. Name an --out outside {data}.")
    undo.enter_context(_output_folder(shown))
    given |= {key: undo.enter_context(each.saved_in(shown)) for key, each in frames.items()}
    entry = dataset_entry(given["path"], given)
    source = source_of(entry)
    kind = source.input
    if source.kind == "table" and given["importance"] is None:
        entry["importance"] = True
    study = studies.study_of({"name": name, "title": title, **entry}, kind)
    if given["models"] is None:
        study["models"] = studies.with_size_limits(study["models"])
    if source.backbone:
        study["models"] = studies.for_features(study["models"])
    return _apply_options(study, given, kind), shown


def _from_study(file: Path, given: Arguments) -> tuple[Content, Path, Path]:
    """Return the study, its output folder, and the folder that its paths start from."""
    for name in options.OF_DATASET:
        if options.is_set(given[name]):
            flag = name.replace("_", "-")
            raise QbenchError(f"--{flag} applies to a data file. Set it in {file}'s data set.")
    folder, start = Path(), file.parent
    if (file.parent / ".snakemake").is_dir() and file.parent != HOME:
        folder = file.parent
    elif file.with_name(PLAN_FILE).exists():
        # The copy among a study's results.
        folder = start = file.resolve().parents[2]
    study = studies.read_study(file)
    if (against := given["against"] or study.get("against")) is not None:
        if against != "suite":
            raise QbenchError(f"--against takes only suite, got {against!r}: {AGAINST_EXAMPLE}")
        is_bundled = file.resolve() in bundled_studies().values()
        if given["models"] is None and (is_bundled or "models" not in study):
            raise QbenchError(f"--against needs your models, as in: {AGAINST_EXAMPLE}")
        # So a user's study needs only its models.
        study = studies.with_defaults(study | {"against": against}, bundled_studies()["suite"])
    study = studies.with_defaults(study)
    return _apply_options(study, given, "table"), given["out"] or folder, start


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


def _apply_options(study: Content, given: Arguments, kind: str) -> Content:
    changes: Content = {}
    models = _code_names("models", given)
    if given["models"] is not None and not models:
        raise QbenchError("--models names no model. `qbench list` shows the built-in ones.")
    if models and isinstance(study["models"], list):
        changes["models"] = studies.choose_models(models, study, kind)
    if given["calibrators"] is not None:
        changes["calibrators"] = [
            studies.own_entry(name) if "." in name else name
            for name in _code_names("calibrators", given)
            if name != "none"
        ]
    # YAML cannot hold NumPy's integers.
    numbers = {name: np.asarray(given[name]).tolist() for name in ("seed", "trials", "repeats")}
    if given["seed"] is not None:
        changes["seed"] = numbers["seed"]
    if given["time_limit"] is not None:
        changes["time_limit"] = given["time_limit"]
    for block, name in (("search", "trials"), ("protocol", "repeats")):
        if given[name] is not None and isinstance(study[block], dict):
            changes[block] = study[block] | {name: numbers[name]}
    return study | changes


def _code_names(option: str, given: Arguments) -> list[str]:
    listed = given[option] if isinstance(given[option], list | tuple) else [given[option]]
    if objects := [each for each in listed if hasattr(each, "fit") or isinstance(each, dict)]:
        raise QbenchError(
            f"{option}: expected names, got {objects[0]!r}. Jobs run in other processes, so give "
            "an import path such as xgboost.XGBClassifier, or file.py:Class. Set its arguments "
            "in a study's file."
        )
    return options.as_names(given[option])


def _snakemake_options(given: Arguments) -> list[str]:
    cores = options.check_cores(given["cores"])
    if given["profile"] is None:
        return ["--cores", cores or "all"]
    # Where Snakemake looks for a profile by name. It starts elsewhere, so it gets a whole path.
    profile = str(given["profile"])
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    places = [Path(profile), own / "snakemake" / profile, Path("/etc/xdg/snakemake", profile)]
    bundled = bundled_profiles()
    found = next((place for place in places if place.exists()), bundled.get(profile))
    if found is None:
        raise QbenchError(f"--profile: there is no folder {profile}. {suggest(profile, bundled)}")
    return ["--profile", str(found.resolve()), *(["--cores", cores] if cores else [])]


def _n_at_once(given: Arguments, plan: Plan) -> int:
    """How many jobs run at once. A cluster is taken to start them all."""
    if (cores := options.check_cores(given["cores"])) and cores.isdecimal():
        return int(cores)
    return len(plan.tasks) if given["profile"] else available_cpu_count()


def _check(config: Content, say: Say) -> tuple[Plan, dict[str, Size]]:
    """Find every fault that can be known before training. Also return the data sets' sizes."""
    plan, sizes = plan_run(config)[0], {}
    if idle := [m for m in plan.model_entries if not any(m == task.model for task in plan.tasks)]:
        say(f"Not run, since no data set suits them: {', '.join(idle)}.")
    records_to_rebuild(plan)
    check_code(plan)
    if plan.config.against:
        check_comparable(plan)
    for name, dataset in plan.datasets.items():
        if (backbone := dataset.data.source.backbone) and not dataset.record.exists():
            check_installed(backbone)
        foreign = dataset.foreign and dataset.foreign.source.file
        if foreign and not Record.current(dataset.shift_record, dataset.shift_key):
            open_new_images(foreign)
        if dataset.data.source.path or (dataset.has_options and dataset.data.source.is_at_hand):
            record = check_dataset(dataset)
            sizes[name] = read_size(dataset.splits[0], drawn=record)
            for line in describe_reading(plan.dataset_entries[name].title, record.dataset):
                say(line)
    return plan, sizes
