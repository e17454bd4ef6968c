"""The steps of `qbench run`: settle the study, check it, run it, and say how it came out."""

import os
import shlex
from contextlib import chdir, suppress
from pathlib import Path

from qbench.api import studies
from qbench.api.launch import refuse_if_running, run_workflow
from qbench.api.studies import STUDY_FILE, Study
from qbench.cli import options
from qbench.cli.options import Arguments
from qbench.cli.output import print_reading, print_sentences, print_wrapped
from qbench.cli.sources import dataset_entry, source_of
from qbench.data.description import Description
from qbench.errors import QbenchError, suggest
from qbench.files import bare_name, read_json
from qbench.orchestration.handlers import describe_cells
from qbench.orchestration.model_checks import check_code
from qbench.orchestration.preflight import records_to_rebuild
from qbench.study.config.home import HOME, bundled_profiles, bundled_studies
from qbench.study.plan.planning import Plan, make_plan
from qbench.study.plan.tasks import DatasetPlan
from qbench.study.results.finished import PLAN_FILE
from qbench.study.results.records import DataRecord, Record, ScoresRecord, TrackRecord


def run_study(given: Arguments) -> int:
    """`given` has the command's arguments. Return the exit status."""
    file = _find(given["file"])
    is_study = file.suffix.lower() in (".yaml", ".yml")
    study, shown, start = _from_study(file, given) if is_study else _from_data(file, given)
    folder = shown.resolve()
    studies.relocate(study, [start, Path()], folder)
    snakemake_options = _snakemake_options(given)

    if folder.is_file():
        raise QbenchError(f"--out must name a folder, and {shown} is a file.")
    if not is_study and given["out"] is None:
        _refuse_other_data(study, shown)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with chdir(folder):
            config = studies.with_defaults(study)
            plan = _check(config)
            refuse_if_running(plan)
            if not is_study and (kept := studies.write_study(study, Path(STUDY_FILE))):
                print(f"The earlier {STUDY_FILE} is kept as {shown / kept}.")
            if given["unlock"]:
                run_workflow(config, plan, ["--unlock"], verbose=False)
            print(f"Running {', '.join(plan.model_entries)} in {folder}", flush=True)
            status = run_workflow(config, plan, snakemake_options, given["verbose"])
            print_outcome(plan, shown)
            return status
    finally:
        if is_new:
            # Only if it is still empty.
            with suppress(OSError):
                folder.rmdir()


def _find(file: Path) -> Path:
    if (file / STUDY_FILE).is_file():
        return file / STUDY_FILE
    if file.exists():
        return file
    bundled = bundled_studies()
    if str(file) not in bundled:
        raise QbenchError(f"There is no file {file}. Bundled studies: {', '.join(bundled)}.")
    return bundled[str(file)]


def _from_data(file: Path, given: Arguments) -> tuple[Study, Path, Path]:
    """Return the study, its output folder, and the folder that its paths start from."""
    stem = file.resolve().name if file.is_dir() else bare_name(file)
    described = dataset_entry(file, given)
    entry = {"name": studies.folder_name(stem, "data"), "title": stem, **described}
    kind = source_of(described).kind
    study = _apply_options(studies.study_of(entry, kind), given, kind)
    folder = given["out"] or Path(f"qbench-{entry['name']}")
    if file.is_dir() and folder.resolve().is_relative_to(file.resolve()):
        raise QbenchError(f"The results would land among the data. Name an --out outside {file}.")
    return study, folder, Path()


def _from_study(file: Path, given: Arguments) -> tuple[Study, Path, Path]:
    for name in (*options.COLUMNS, *options.READING):
        if given[name] not in (None, (), []):
            raise QbenchError(f"--{name} applies to a data file. Set it in {file}'s data set.")
    folder, start = Path(), file.parent
    if (file.parent / ".snakemake").is_dir() and file.parent != HOME:
        folder = file.parent
    elif file.with_name(PLAN_FILE).exists():
        # The copy among a study's results.
        folder = start = file.resolve().parents[2]
    study = studies.with_defaults(studies.read_study(file))
    return _apply_options(study, given, "table"), given["out"] or folder, start


def _refuse_other_data(study: Study, folder: Path) -> None:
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


def _apply_options(study: Study, given: Arguments, kind: str) -> Study:
    changes: Study = {}
    if given["models"] is not None and not options.split(given["models"]):
        raise QbenchError("--models names no model. `qbench list` shows the built-in ones.")
    if given["models"] is not None and isinstance(study["models"], list):
        changes["models"] = studies.choose_models(options.split(given["models"]), study, kind)
    if given["calibrators"] is not None:
        changes["calibrators"] = [
            studies.own_entry(name) if "." in name else name
            for name in options.split(given["calibrators"])
            if name != "none"
        ]
    if given["seed"] is not None:
        changes["seed"] = given["seed"]
    for block, name in (("search", "trials"), ("protocol", "repeats")):
        if given[name] is not None and isinstance(study[block], dict):
            changes[block] = study[block] | {name: given[name]}
    return study | changes


def _snakemake_options(given: Arguments) -> list[str]:
    cores, profile = options.check_cores(given["cores"]), given["profile"]
    if profile is None:
        return ["--cores", cores or "all"]
    # Where Snakemake looks for a profile by name. It starts elsewhere, so it gets a whole path.
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    places = [Path(profile), own / "snakemake" / profile, Path("/etc/xdg/snakemake", profile)]
    bundled = bundled_profiles()
    found = next((place for place in places if place.exists()), bundled.get(profile))
    if found is None:
        raise QbenchError(f"--profile: there is no folder {profile}. {suggest(profile, bundled)}")
    return ["--profile", str(found.resolve()), *(["--cores", cores] if cores else [])]


def _check(config: Study) -> Plan:
    """Find every fault that can be known before training."""
    plan = make_plan(config)
    if idle := [m for m in plan.model_entries if not any(m == task.model for task in plan.tasks)]:
        print_wrapped(f"Not run, since no data set suits them: {', '.join(idle)}.")
    records_to_rebuild(plan)
    check_code(plan)
    for name, dataset in plan.datasets.items():
        if dataset.data.source.path:
            print_reading(plan.dataset_entries[name].title, _read(dataset))
    return plan


def _read(dataset: DatasetPlan) -> Description:
    """Read a user's data, to show how it is understood and to refuse it before any job starts."""
    split = dataset.splits[0]
    if record := DataRecord.current(split.record, split.key):
        return record.dataset
    from qbench.study.steps.preprocess import read_dataset
    from qbench.study.steps.split import draw_folds

    data = read_dataset(dataset.data.source)
    draw_folds(data, split)
    return data.describe()


def print_outcome(plan: Plan, shown: Path) -> None:
    if not Record.current(plan.record("report"), plan.keys["report"]):
        return
    print("\n" + describe_cells(plan))
    verdicts = read_json(plan.folder / "verdicts.json")["datasets"]
    for name, verdict in verdicts.items():
        print(f"\n{plan.dataset_entries[name].title}")
        print_sentences(verdict["sentences"], indent="  ")
        description = ScoresRecord.read(plan.datasets[name].record).dataset
        for warning in description["warnings"] if description else ():
            print_wrapped(f"Warning: {warning}", "  ")
    folder = shlex.quote(str(shown if shown != Path() else plan.folder))
    print()
    if verdicts:
        print(f"New rows: qbench predict {folder} FILE")
    if (tracked := TrackRecord.find(plan.record("track"))) and tracked.status == "ok":
        print(f"MLflow:   qbench ui {folder}")
    else:
        print(f"MLflow:   not up to date. Nothing is lost: try `qbench track {folder}`.")
    print(f"Report:   {(plan.folder / 'report.html').absolute()}")
