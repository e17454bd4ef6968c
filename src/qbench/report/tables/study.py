"""The tables that only a study has: on training, across data sets, and against a reference."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from qbench.report.glossary import ARGUMENTS
from qbench.report.tables.layout import Column, Rows, Table, lay_out
from qbench.report.views import CellView, Dataset, ModelLook, StudyDataset
from qbench.study.config.entries import MODEL_CATALOG
from qbench.study.plan.planning import Plan
from qbench.support.files import read_catalog
from qbench.verdicts.judgement import NOT_TOLD_APART
from qbench.verdicts.options import COMPARED
from qbench.verdicts.outputs import Row
from qbench.verdicts.wording.words import SHOWN_AS, capitalised

FITTED_MATCH = "match only within a fitted tolerance"
# A pair of data set and model has the first of these that any of its values has.
REFERENCE_VERDICTS = ["miss", "not run", FITTED_MATCH, "match", "not judged"]


def training_rows(dataset: StudyDataset) -> dict[str, Rows]:
    verdict = dataset.verdict
    if (choice := verdict["choice"]) is None:
        return {}
    final = {"chosen_on": "all folds", "calibrator": choice["calibrators"][choice["model"]]}
    picks = [(dataset.new_model, final)]
    for pick in choice["folds"]:
        repeat = f"repeat {pick['repeat'] + 1}, " if choice["folds"][-1]["repeat"] else ""
        row = {"chosen_on": f"{repeat}fold {pick['fold'] + 1}", "calibrator": pick["calibrator"]}
        picks.append((dataset.model(pick["model"]), row))

    weights = []
    for name, final_weights in verdict["ensembles"].items():
        folds = [fold.setting for fold in dataset.model(name).result.runs[0].folds]
        for member in dict.fromkeys(m for used in (final_weights, *folds) for m in used):
            row = {"member_of": dataset.titles[name], "weight": final_weights.get(member, 0.0)}
            row["fold_weights"] = ", ".join(f"{fold.get(member, 0):.2f}" for fold in folds)
            weights.append((dataset.model(member), row))
    untrained = {*verdict["ensembles"], dataset.evidence.baseline}
    settings = [(m, row) for m in dataset.ranked if m.name not in untrained for row in _settings(m)]
    return {"choice": picks, "weights": weights, "settings": settings}


def _settings(model: CellView) -> list[Row]:
    recipe, rows = model.task.recipe, []
    for name, searched in recipe.space.items():
        if ends := searched.int or searched.float:
            span = " to ".join(map(_in_words, ends)) + ", log scale" * searched.log
        else:
            span = ", ".join(map(_in_words, searched.choice or ()))
        chosen = [_in_words(fold.setting[name]) for fold in model.result.runs[0].folds]
        rows.append({"argument": name, "range": span, "chosen": ", ".join(chosen)})
    for name, value in recipe.params.items():
        rows.append({"argument": name, "range": "fixed", "chosen": _in_words(value, digits=10)})
    # Another estimator may mean something else by the same name.
    built_in = {entry["estimator"] for entry in read_catalog(MODEL_CATALOG).values()}
    meanings = (ARGUMENTS if recipe.estimator in built_in else {}) | model.argument_words
    return [row | {"meaning": meanings.get(row["argument"])} for row in rows]


def _in_words(value: Any, digits: int = 3) -> str:
    if isinstance(value, list | tuple):
        return f"({', '.join(_in_words(each, digits) for each in value)})"
    if isinstance(value, float):
        return f"{float(f'{value:.{digits}g}'):.10g}"
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "not set"}[value]
    return str(value)


def rank_table(
    ranking: dict[str, Any], models: Mapping[str, ModelLook], datasets: Sequence[Dataset]
) -> Table:
    primary = datasets[0].scoring.ranked_by
    ranked = {f"{d.name}_{primary.name}": d for d in datasets if d.name in ranking["datasets"]}
    rows = []
    for name, rank in ranking["mean_ranks"].items():
        scores = {key: d.evidence.scores(name)[primary.column] for key, d in ranked.items()}
        rows.append((models[name], {"mean_rank": rank} | scores))
    table = lay_out("ranks", rows, primary=primary)
    table.columns.extend(Column(key, dataset.title) for key, dataset in ranked.items())
    return table


def pairs_table(sweeps: list[dict[str, Any]], models: Mapping[str, ModelLook]) -> Table:
    rows, primary = [], COMPARED[sweeps[0].get("primary", "brier")]
    for sweep in sweeps:
        undecided = NOT_TOLD_APART if sweep["can_differ"] else "too few to test"
        for pair in sweep["pairs"]:
            other, side = models[pair["other"]], "better" if pair["mean"] < 0 else "worse"
            words = {"other": other.title.removeprefix(other.entry_title).strip()}
            words |= {"outcome": side if pair["differ"] else SHOWN_AS.get(undecided, undecided)}
            numbers = {"mean": primary.sign * pair["mean"], "n": len(sweep["datasets"])}
            rows.append((models[pair["model"]], pair | words | numbers))
    return lay_out("sweep_pairs", rows, primary=primary, score=capitalised(primary.title))


def variants_table(sweeps: list[dict[str, Any]], models: Mapping[str, ModelLook]) -> Table:
    rows = [(models[m], {"mean_rank": rank}) for s in sweeps for m, rank in s["mean_ranks"].items()]
    return lay_out("sweep_ranks", rows)


def reference_table(plan: Plan, compared: list[Row], models: Mapping[str, ModelLook]) -> Table:
    """The misses come first. A reference may name models and data sets that the study lacks."""
    rows, verdicts = [], dict[tuple[str, str], str]()
    for value in sorted(compared, key=lambda value: REFERENCE_VERDICTS.index(_verdict(value))):
        name, entry = value["model"], plan.dataset_entries.get(value["dataset"])
        verdicts.setdefault((value["dataset"], name), _verdict(value))
        words = {"verdict": _verdict(value), "dataset": entry.title if entry else value["dataset"]}
        words["metric"] = plan.config.metrics.metrics[value["metric"]].title or value["metric"]
        model = models.get(name, ModelLook(name=name, title=name, color="#999999"))
        rows.append((model, value | words | {"note": value["note"] or None}))
    counts = (f"{count} {verdict}" for verdict, count in Counter(verdicts.values()).items())
    return lay_out("reference", rows, counts=", ".join(counts))


def _verdict(value: Row) -> str:
    """A tolerance that was fitted to reruns is easy to meet, so such matches count apart."""
    is_weak = value["verdict"] == "match" and value.get("fitted_tolerance")
    return FITTED_MATCH if is_weak else value["verdict"]
