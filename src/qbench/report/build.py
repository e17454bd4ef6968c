"""The report job: gather a study's results, and write its figures, tables and page."""

import shutil
from functools import partial

from qbench.report import comparisons, histories, methods, ranks
from qbench.report.page import DATASET_FIGURES, Drawing, bind, write_report
from qbench.report.tables import dataset_tables, rank_table
from qbench.report.views import CellView, Studied
from qbench.study.plan.planning import Plan
from qbench.study.results.cells import read_cell
from qbench.study.results.records import read_input, write_record
from qbench.study.steps.aggregate import gather_evidence
from qbench.verdicts.outputs import scored_rows

STUDY_FIGURES = {
    "time": comparisons.brier_against_time,
    "learning_curves": histories.learning_curves,
    "search": histories.search_histories,
}


def build_report(plan: Plan, workers: int = 1) -> None:
    datasets = gather(plan)
    across = read_input(plan.folder / "verdicts.json")["across"]
    models = {model.name: model for dataset in datasets for model in dataset.models}

    drawings: dict[str, Drawing] = {}
    if len(datasets) > 1:
        drawings["overview"] = partial(comparisons.overview, datasets)
    tables = {}
    for kind, ranking in across.items():
        drawings[f"ranks_{kind}"] = partial(ranks.critical_difference, ranking, models)
        tables[f"ranks_{kind}"] = rank_table(ranking, models, datasets)
    for dataset in datasets:
        if dataset.finished:
            drawings |= bind(DATASET_FIGURES, dataset) | bind(STUDY_FIGURES, dataset)
            tables |= dataset_tables(dataset)

    # Those of a data set that has left the study must not stay behind.
    for subfolder in ("figures", "tables"):
        shutil.rmtree(plan.folder / subfolder, ignore_errors=True)
    aggregated = read_input(plan.record("aggregate"))
    files = write_report(
        plan.folder,
        "study.html",
        drawings,
        tables,
        workers,
        plan=plan,
        datasets=datasets,
        across=across,
        scoring=plan.config.metrics,
        compared=aggregated["comparison"],
        versions=aggregated["versions"],
        methods=methods,
    )
    write_record(plan.record("report"), plan.keys["report"], {}, files)


def gather(plan: Plan) -> list[Studied]:
    verdicts = read_input(plan.folder / "verdicts.json")["datasets"]
    views = []
    for name, dataset in plan.datasets.items():
        record, entry = read_input(dataset.record), plan.dataset_entries[name]
        models = []
        for model, tasks in dataset.cells.items():
            result, cell = read_cell(tasks), record["cells"][model]
            labels = plan.model_entries[model].model_dump(include={"title", "color", "family"})
            view = CellView(
                name=model,
                **labels,
                status=cell["status"],
                reason=cell["reason"],
                assessed=cell.get("assessed", {}),
                predictions=partial(result.test_predictions, 0),
                result=result,
            )
            models.append(view)
        evidence, description = gather_evidence(record, plan), record["dataset"] or {}
        views.append(
            Studied(
                name=name,
                title=entry.title,
                credit=entry.credit,
                summary=methods.describe_protocol(dataset, record, verdicts.get(name, {})),
                warnings=description.get("warnings", []),
                classes=description.get("classes", []),
                models=sorted(models, key=lambda model: not model.is_quantum),
                rows=scored_rows(evidence, dataset.scoring.n_bins) if evidence else {},
                verdict=verdicts.get(name, {}),
            )
        )
    return views
