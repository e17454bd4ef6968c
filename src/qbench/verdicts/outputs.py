"""Write metrics.csv and verdicts.json, for a study and for an audit alike."""

from pathlib import Path
from statistics import stdev
from typing import Any

import pandas as pd

from qbench.support.files import write_csv, write_json
from qbench.verdicts.across import compare_sweeps, rank_across
from qbench.verdicts.judgement import NOT_SHOWN, Evidence, Models, judge
from qbench.verdicts.options import Scoring, rivals_of
from qbench.verdicts.shapes import Scores, Verdict
from qbench.verdicts.wording.sentences import describe, describe_ranking

FORMAT = 1
NOUNS = {"table": "tables", "images": "image sets"}
WITH_SPREAD = ["brier", "log_loss", "ece", "accuracy", "auc"]
# In front of the name of a cost that a model reports itself.
MODEL_COST = "model_cost_"

Row = dict[str, Any]


def scored_rows(evidence: Evidence, options: Scoring) -> dict[tuple[str, str], Row]:
    """The numbers of metrics.csv, by model and calibrator."""
    rows, columns = {}, options.columns
    shared = {"n_bins": options.n_bins, "positive_class": evidence.event}
    if why := evidence.untested.get("calibration"):
        shared |= {"miscalibration": NOT_SHOWN, "calibration_untested": why}
    for model, variants in evidence.assessed.items():
        for calibrator, assessment in variants.items():
            row = assessment["scores"] | evidence.standings[model][calibrator] | shared
            row["repeats"] = len(assessment["repeats"])
            row |= spread_over_repeats(assessment["repeats"])
            rows[model, calibrator] = {
                name: row[name] for name in row if name in columns or _is_added(name)
            }
    return rows


def spread_over_repeats(repeats: list[Scores]) -> Scores:
    """The standard deviations of the main scores. One repeat has none."""
    values = {name: [own[name] for own in repeats if name in own] for name in WITH_SPREAD}
    return {f"{name}_sd": stdev(own) for name, own in values.items() if len(own) > 1}


def _is_added(name: str) -> bool:
    """Such a column exists only in the studies that have it."""
    return name.startswith(MODEL_COST) or name.removesuffix("_sd") in WITH_SPREAD


def metrics_table(rows: list[Row], options: Scoring) -> pd.DataFrame:
    added = [name for row in rows for name in row if _is_added(name)]
    return pd.DataFrame(rows, columns=list(dict.fromkeys(options.columns + added)))


def write_metrics(path: Path, rows: list[Row], options: Scoring) -> None:
    write_csv(path, metrics_table(rows, options))


def verdict_in_words(evidence: Evidence, models: Models) -> Verdict:
    verdict = judge(evidence, models)
    return {**verdict, "sentences": describe(verdict, evidence, models)}


def write_verdicts(
    path: Path,
    datasets: dict[str, Evidence],
    comparable: dict[str, list[str]],
    models: Models,
    **more: Any,
) -> dict[str, Any]:
    """`comparable` names the groups of data sets that share their models: tables, and images."""
    verdicts = {name: verdict_in_words(e, models) for name, e in datasets.items()}
    titles = {name: model.title for name, model in models.items()}
    rivals = rivals_of(None, models)
    across = {
        kind: {"sentences": describe_ranking(ranking, titles, NOUNS[kind]), **ranking}
        for kind, names in comparable.items()
        if (ranking := rank_across({name: datasets[name] for name in names}, rivals))
    }
    content = {"format": FORMAT, "datasets": verdicts, "across": across, **more}
    content |= {"sweeps": sweeps} if (sweeps := compare_sweeps(datasets, models)) else {}
    write_json(path, content)
    return content
