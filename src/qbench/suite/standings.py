"""Rank models over tables, each of which counts as one observation."""

from typing import Any

import numpy as np
import pandas as pd

from qbench.metrics.comparison import LEVEL, Difference, can_reject, holm, wilcoxon_pvalue
from qbench.verdicts.options import RAW

REFERENCE, SCALED = "catboost", "temperature"
TOO_FEW_TABLES = "too few tables to test"
# Lower scores count as this one. Among nearly perfect models, a ratio or a rank says nothing.
LEAST_BRIER = 0.001
# Scores that agree to so many decimals are tied. The stored ones are rounded.
DECIMALS = 6


def by_table(scores: pd.DataFrame, column: str, calibrator: str = RAW) -> pd.DataFrame:
    """A row for each table and a column for each model. `scores` has rows of metrics.csv."""
    derived = scores.assign(
        # The floor differs between models: sharper predictions have less noise.
        excess_ece=scores["ece"] - scores["ece_floor"],
        cpu_seconds=scores["search_cpu_seconds"] / scores["n_folds"] + scores["fit_cpu_seconds"],
        brier=scores["brier"].round(DECIMALS).clip(lower=LEAST_BRIER),
    )
    rows = derived[derived["calibrator"] == calibrator]
    return rows.pivot(index="dataset", columns="model", values=column).astype(float)


def mean_with_interval(values: pd.Series) -> np.ndarray:
    """The mean, and the ends of its 95% t interval, which are NaN for a single value."""
    known = values.dropna()
    found = Difference.from_t(known.mean(), known.var() / max(len(known), 1), len(known) - 1)
    return np.array([found.mean, found.low, found.high])


def standings(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, best first. One that has no score on a table is last there."""
    brier = by_table(scores, "brier")
    ranks = brier.rank(axis=1, na_option="bottom")
    ratios = np.log(brier.div(brier[REFERENCE], axis=0))

    def with_ends(name: str, table: pd.DataFrame) -> pd.DataFrame:
        return table.apply(mean_with_interval).set_axis([name, f"{name}_low", f"{name}_high"]).T

    excess = {name: by_table(scores, "excess_ece", name).mean() for name in (RAW, SCALED)}
    seconds = {
        name: by_table(scores, name).mean() for name in ("cpu_seconds", "predict_cpu_seconds")
    }
    return (
        with_ends("mean_rank", ranks)
        .clip(1, brier.shape[1])
        .join(np.exp(with_ends("brier_ratio", ratios)))
        .assign(n_scored=brier.count(), **seconds)
        .assign(excess_ece=excess[RAW], excess_ece_scaled=excess[SCALED])
        .sort_values("mean_rank", kind="stable")
    )


def duels(scores: pd.DataFrame, model: str, rivals: list[str]) -> dict[str, dict[str, Any]]:
    """For each rival: the share of tables that `model` wins, and whether it is better or worse.

    A tie is half a win, and a table without a score is lost. The test is Wilcoxon's on the
    logarithms of the Brier scores, with Holm's correction for the number of rivals.
    """
    logs = np.log(by_table(scores, "brier"))
    gains = logs[rivals].sub(logs[model], axis=0).fillna(-np.inf)
    pvalues = holm([wilcoxon_pvalue(gains[rival].to_numpy()) for rival in rivals])
    found, undecided = {}, "no evidence" if can_reject(len(logs), len(rivals)) else TOO_FEW_TABLES
    for rival, pvalue in zip(rivals, pvalues, strict=True):
        gain = gains[rival][gains[rival] != 0]
        side = "better" if gain.abs().rank() @ np.sign(gain) > 0 else "worse"
        found[rival] = {
            "win_rate": float((np.sign(gains[rival]).mean() + 1) / 2),
            "pvalue": float(pvalue),
            "outcome": side if pvalue <= LEVEL else undecided,
        }
    return found
