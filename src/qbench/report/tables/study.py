"""The tables that only a study has: on training, across data sets, and against a reference."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from qbench.report.glossary import ARGUMENTS
from qbench.report.tables.layout import Column, Rows, Table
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
    models = {model.name: model for model in dataset.finished}
    final = {"chosen_on": "all folds", "calibrator": choice["calibrators"][choice["model"]]}
    picks = [(models[choice["model"]], final)]
    for pick in choice["folds"]:
        repeat = f"repeat {pick['repeat'] + 1}, " if choice["folds"][-1]["repeat"] else ""
        row = {"chosen_on": f"{repeat}fold {pick['fold'] + 1}", "calibrator": pick["calibrator"]}
        picks.append((models[pick["model"]], row))

    weights = []
    for name, final_weights in verdict["ensembles"].items():
        folds = [fold.setting for fold in models[name].result.runs[0].folds]
        for member in dict.fromkeys(m for used in (final_weights, *folds) for m in used):
            row = {"member_of": models[name].title, "weight": final_weights.get(member, 0.0)}
            row["fold_weights"] = ", ".join(f"{fold.get(member, 0):.2f}" for fold in folds)
            weights.append((models[member], row))
    untrained = {*verdict["ensembles"], dataset.evidence.baseline}
    settings = [(m, row) for m in dataset.ranked if m.name not in untrained for row in _settings(m)]
    return {"choice": picks, "weights": weights, "settings": settings}


def _settings(model: CellView) -> list[Row]:
    recipe, rows = model.result.tasks[0].recipe, []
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
    columns = [Column("mean_rank", "Mean rank", ".2f")]
    columns += [Column(key, dataset.title) for key, dataset in ranked.items()]
    caption = f"Mean rank, and the {primary.noun} on each data set."
    caption += " Of a sweep, only the first variant is ranked." * any(m.swept for m, _ in rows)
    return Table(caption, columns, rows)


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
    columns = [
        Column("other", "Against", is_text=True),
        Column("mean", f"{capitalised(primary.title)} difference", "+.4f"),
        Column("wins", "Wins", "d"),
        Column("n", "Data sets", "d"),
        Column("adjusted_pvalue", "Adjusted p", "p"),
        Column("outcome", "The model is", is_text=True),
    ]
    caption = (
        f"The variants of each sweep in pairs: the model's {primary.noun} minus the other's, as a "
        "mean over the data sets. One data set is tested on its rows. Several get Wilcoxon's test, "
        "with Holm's correction."
    )
    return Table(caption, columns, rows)


def variants_table(sweeps: list[dict[str, Any]], models: Mapping[str, ModelLook]) -> Table:
    rows = [(models[m], {"mean_rank": rank}) for s in sweeps for m, rank in s["mean_ranks"].items()]
    caption = "Each variant's mean rank in the study, without the other variants of its sweep."
    return Table(caption, [Column("mean_rank", "Mean rank", ".2f")], rows)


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
    columns = [
        Column("dataset", "Data set", is_name=True),
        Column("metric", "Score", is_name=True),
        Column("verdict", "Verdict", is_text=True),
        Column("value", "Reference"),
        Column("ours", "Ours"),
        Column("difference", "Difference", "+.4f"),
        Column("tolerance", "Tolerance", "g"),
        Column("noise_floor", "Noise floor"),
        Column("printed", "As printed"),
        Column("note", "Note", is_text=True),
    ]
    found = Counter(verdicts.values())
    counts = ", ".join(f"{count} {verdict}" for verdict, count in found.items())
    caption = f"Pairs of data set and model: {counts}. A pair matches if all its judged values do."
    return Table(caption, columns, rows)


def _verdict(value: Row) -> str:
    """A tolerance that was fitted to reruns is easy to meet, so such matches count apart."""
    is_weak = value["verdict"] == "match" and value.get("fitted_tolerance")
    return FITTED_MATCH if is_weak else value["verdict"]
