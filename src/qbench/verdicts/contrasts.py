"""Paired comparisons of Brier scores on one data set, corrected for their number."""

import itertools
import math
from dataclasses import asdict, dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.comparison import Difference, corrected_t_test, holm, paired_t_test
from qbench.metrics.proper import row_brier
from qbench.verdicts.assessment import Predictions
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Contrast


@dataclass(frozen=True)
class Losses:
    """Each repeat's Brier scores: per fold under cross-validation, and otherwise per row."""

    repeats: list[NDArray]
    groups: list[NDArray | None]
    by_fold: bool

    @classmethod
    def of(cls, repeats: list[Predictions]) -> Self:
        values = []
        for rows in repeats:
            losses = row_brier(rows.y, rows.proba)
            if rows.folds is not None:
                losses = np.bincount(rows.folds, losses) / np.bincount(rows.folds)
            values.append(losses)
        return cls(values, [rows.groups for rows in repeats], repeats[0].folds is not None)

    def minus(self, other: Self) -> Difference:
        """Test the difference, in the repeats that both have."""
        differences = [a - b for a, b in zip(self.repeats, other.repeats, strict=False)]
        if self.by_fold:
            return corrected_t_test(np.concatenate(differences), 1 / (len(differences[0]) - 1))
        return paired_t_test(differences, self.groups[: len(differences)])


def contrast(losses: dict[str, dict[str, Losses]]) -> dict[str, list[Contrast]]:
    """Compare all pairs of raw models, and each recalibration with its raw model.

    `losses` is keyed by model, then calibrator. All pairs count, not just those with the winner,
    since the winner is picked by looking.
    """
    between = [
        {"model": a, "other": b, **asdict(losses[a][RAW].minus(losses[b][RAW]))}
        for a, b in itertools.combinations(sorted(losses), 2)
    ]
    recalibration = [
        {"model": model, "calibrator": name, **asdict(after.minus(variants[RAW]))}
        for model, variants in losses.items()
        for name, after in variants.items()
        if name != RAW
    ]
    return {"between_models": _adjust(between), "recalibration": _adjust(recalibration)}


def _adjust(contrasts: list[dict[str, Any]]) -> list[Contrast]:
    for each, pvalue in zip(contrasts, holm([c["pvalue"] for c in contrasts]), strict=True):
        each |= {k: None for k, v in each.items() if isinstance(v, float) and math.isnan(v)}
        each["adjusted_pvalue"] = float(pvalue)
    return cast(list[Contrast], contrasts)


def between(contrasts: list[Contrast], model: str, other: str) -> Contrast:
    """Return the contrast of `model` minus `other`, whichever way round it is stored."""
    found = next(c for c in contrasts if {c["model"], c["other"]} == {model, other})
    if found["model"] == model:
        return found
    mean = -found["mean"]
    low, high = (None if end is None else -end for end in (found["high"], found["low"]))
    return {**found, "model": model, "other": other, "mean": mean, "low": low, "high": high}
