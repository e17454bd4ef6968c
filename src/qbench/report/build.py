"""The figures job, which draws one data set, and the report job, which writes the page."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qbench.data.description import shareable_warnings
from qbench.report import against as placing
from qbench.report import contents, methods
from qbench.report.figures import comparisons, ranks
from qbench.report.page import Drawing, Writer, dataset_drawings
from qbench.report.tables import study
from qbench.report.tables.layout import dataset_tables
from qbench.report.views import CellView, DatasetView, Heading, StudyDataset
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results import records
from qbench.study.results.cells import gather_evidence, read_scored
from qbench.study.results.finished import read_verdicts
from qbench.suite.yardsticks import YARDSTICKS
from qbench.support.files import guarded, remove_unchanged
from qbench.verdicts.outputs import verdict_in_words

FINISHED = "a model that has finished"
NO_SHIFT = "The job for the scores under shift has not finished. Run the study again."
# The jobs that fit the chosen model again.
REFITS: dict[str, tuple[Any, str]] = {
    "importance": (records.ImportanceRecord, "the columns' importance"),
    "learning_curve": (records.LearningCurveRecord, "the learning curve"),
}


@guarded()
def figures(
    plan: Plan, name: str, files: JobFiles, formats: Sequence[str] = (), n_processes: int = 1
) -> None:
    dataset, drawings, tables = gather(plan, name, files), {}, {}
    if isinstance(dataset, DatasetView):
        drawings = dataset_drawings(dataset, with_training=True)
        tables = dataset_tables(dataset, study.training_rows(dataset))

    def needs(names: Iterable[str], entries: dict[str, dict]) -> dict[str, str]:
        return {
            f"{name}/{n}": entries[n].get("needs", FINISHED) if drawings else FINISHED
            for n in names
        }

    # The user has asked for these already.
    unfinished = {
        f"{name}/{job}": f"the {job} job to finish: see the report's warnings"
        for job in (*REFITS, "shift")
        if getattr(plan.datasets[name], job)
    }
    writer = Writer(plan.folder, files, formats)
    writer.figures(drawings, needs(contents.FIGURES, contents.FIGURES) | unfinished, n_processes)
    writer.tables(tables, needs(contents.dataset_tables(plan), contents.TABLES))
    writer.downloads(name)
    record = files[contents.figures_record(plan.folder, name)]
    records.Record(key=plan.keys["report"]).write(record, writer.written)


@guarded()
def report(plan: Plan, files: JobFiles, formats: Sequence[str] = ()) -> None:
    datasets = [gather(plan, name, files) for name in plan.datasets]
    judged = [dataset for dataset in datasets if isinstance(dataset, DatasetView)]
    verdicts = read_verdicts(files[plan.folder / "verdicts.json"])
    across, against = verdicts["across"], verdicts.get("against")
    aggregated = records.AggregateRecord.read(files[plan.record("aggregate")])
    models = {model.name: model for dataset in datasets for model in dataset.models}
    drawings: dict[str, Drawing] = {}
    tables = {}
    if len(datasets) > 1:
        drawings["overview"] = partial(comparisons.overview, datasets)
    for kind, ranking in across.items():
        drawings[f"ranks_{kind}"] = partial(ranks.critical_difference, ranking, models)
        tables[f"ranks_{kind}"] = study.rank_table(ranking, models, judged)
    yardstick = YARDSTICKS.get(str(plan.config.against))
    if against and yardstick and (found := against["groups"].get(yardstick.group)):
        given = yardstick, found, placing.looks(models, found["titles"])
        stem = f"against_{yardstick.group}"
        drawings[stem] = partial(placing.standings_figure, *given)
        drawings[f"{stem}_cost"] = partial(placing.cost_figure, *given)
        tables |= {stem + end: table for end, table in placing.tables(*given).items()}
    if sweeps := list(verdicts.get("sweeps", {}).values()):
        tables["sweep_pairs"] = study.pairs_table(sweeps, models)
        tables["sweep_ranks"] = study.variants_table(sweeps, models)
    if compared := aggregated.comparison:
        tables["reference"] = study.reference_table(plan, compared, models)
    wanted = contents.study_tables(plan)
    tables = {name: table for name, table in tables.items() if table.rows and name in wanted}
    writer = Writer(plan.folder, files, formats)
    writer.figures(drawings, contents.study_figures(plan))
    writer.tables(tables, wanted)

    drawn, notes = [], dict[str, list[str]]()
    for dataset in judged:
        tables |= dataset_tables(dataset, study.training_rows(dataset))
        notes |= methods.notes(dataset)
        record = contents.figures_record(plan.folder, dataset.name)
        names = records.Record.read(files[record]).files
        drawn += [files[record.parent / name] for name in names if name.endswith(".svg")]
    context = {"plan": plan, "across": across, "versions": aggregated.versions, "notes": notes}
    context |= {"against": against, "yardstick": yardstick, "methods": methods}
    folder = files[plan.record("report")].parent
    writer.page("study.html", datasets, tables, drawn, folder=folder, **context)
    _remove_leftovers(plan, folder)
    records.Record(key=plan.keys["report"]).write(files[plan.record("report")], writer.written)


def _remove_leftovers(plan: Plan, folder: Path) -> None:
    """The files of a data set or an option that has left the study must not stay behind."""
    kept = [*plan.datasets, *contents.study_figures(plan), *contents.study_tables(plan)]
    for path in [*folder.glob("figures/*"), *folder.glob("tables/*")]:
        if path.stem not in kept:
            remove_unchanged(path)
    for name in contents.TABLES.keys() - contents.dataset_tables(plan):
        for path in folder.glob(f"tables/*/{name}.*"):
            remove_unchanged(path)


def gather(plan: Plan, name: str, files: JobFiles) -> StudyDataset | Heading[CellView]:
    dataset, entry = plan.datasets[name], plan.dataset_entries[name]
    record, cells = read_scored(dataset, files)
    models = [
        CellView(
            name=model,
            **plan.model_entries[model].model_dump(include={*placing.LOOK, "argument_words"}),
            place=f"{name}/models/{model}",
            status=scored.status,
            reason=scored.reason,
            assessed=scored.assessed,
            predictions=partial(result.test_predictions, 0),
            result=result,
            resampled=scored.resampled,
        )
        for model, (result, scored) in cells.items()
    ]
    warnings = shareable_warnings(record.dataset, entry.target) if record.dataset else []
    heading = Heading(
        name=name,
        title=entry.title,
        credit=entry.credit,
        summary=methods.describe_protocol(dataset, record),
        warnings=warnings,
        models=sorted(models, key=lambda model: not model.is_quantum),
        scoring=dataset.scoring,
    )
    if (evidence := gather_evidence(record, dataset.scoring)) is None:
        return heading
    shift, refits = None, dict[str, Any]()
    for job, (kind, what) in REFITS.items():
        place = getattr(dataset, f"{job}_record"), getattr(dataset, f"{job}_key"), files
        if not getattr(dataset, job):
            continue
        found, ended = kind.current(*place), records.Record.current(*place)
        # After a failure, it may be of a model that was chosen among fewer.
        if found and record.choice and found.model == record.choice["model"]:
            refits[job] = found
        else:
            unfinished = f"The job for {what} has not finished. Run the study again."
            warnings.append(ended.reason if ended and ended.reason else unfinished)
    if dataset.shift:
        shift = records.ShiftRecord.current(dataset.shift_record, dataset.shift_key, files)
        warnings += shift.warnings if shift else [NO_SHIFT]
    verdict = verdict_in_words(evidence, plan.traits)
    return StudyDataset(**vars(heading), evidence=evidence, verdict=verdict, shift=shift, **refits)
