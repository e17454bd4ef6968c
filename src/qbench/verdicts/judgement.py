"""Decide what one data set's scores and tests show."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qbench.metrics.comparison import LEVEL, holm
from qbench.verdicts.contrasts import between
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Assessment, Contrast, Verdict

# From this many independent test rows on, the intervals keep their coverage in simulations.
ENOUGH_ROWS = 300
# With fewer wrong predictions, a score hangs on single rows, however many others there are.
ENOUGH_ERRORS = 10
NOT_SHOWN = "not shown"

Families = Mapping[str, str | None]


@dataclass(frozen=True)
class Evidence:
    """What is known of one data set. `assessed` has the finished models, then their calibrators.

    `n_folds` counts the folds of all repeats, and is None if each repeat has only one.
    """

    classes: list[str]
    assessed: dict[str, dict[str, Assessment]]
    contrasts: dict[str, list[Contrast]]
    n_independent: int
    n_folds: int | None
    n_resamples: int

    def scores(self, model: str, calibrator: str = RAW) -> dict[str, float]:
        return self.assessed[model][calibrator]["scores"]

    @property
    def ranked(self) -> list[str]:
        return sorted(self.assessed, key=lambda model: (self.scores(model)["brier"], model))

    @property
    def is_repeated(self) -> bool:
        return any(len(variants[RAW]["repeats"]) > 1 for variants in self.assessed.values())

    def difference(self, model: str, other: str) -> Contrast:
        return between(self.contrasts["between_models"], model, other)


def judge(evidence: Evidence, families: Families) -> Verdict:
    best, *others = evidence.ranked
    worse = [model for model in others if _is_shown(evidence.difference(model, best), 1)]
    changes = evidence.contrasts["recalibration"]
    smallest_pvalue = (2 if evidence.is_repeated else 1) / (evidence.n_resamples + 1)
    n_errors = round(evidence.scores(best)["n_test"] * (1 - evidence.scores(best)["accuracy"]))
    return {
        "sentences": {},
        "n_test": round(evidence.scores(best)["n_test"]),
        "n_independent": evidence.n_independent,
        "n_errors": n_errors,
        "small_sample": evidence.n_independent < ENOUGH_ROWS or n_errors < ENOUGH_ERRORS,
        "too_few_resamples": smallest_pvalue * len(evidence.assessed) > LEVEL,
        "test": "corrected_t" if evidence.n_folds else "paired_t",
        "best": best,
        "tied_with_best": [model for model in others if model not in worse],
        "worse_than_best": worse,
        "miscalibrated": {
            model: found
            for model, (found, _) in _miscalibration(evidence, RAW).items()
            if found is not None
        },
        "recalibration_helps": [_variant(c) for c in changes if _is_shown(c, -1)],
        "recalibration_harms": [_variant(c) for c in changes if _is_shown(c, 1)],
        "families": _compare_families(evidence, families),
        "recommended": recommend(evidence),
        "contrasts": evidence.contrasts,
    }


def standings(evidence: Evidence) -> dict[tuple[str, str], dict[str, Any]]:
    """The columns of metrics.csv that set each model and calibrator against the others."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    best, *others = evidence.ranked
    for calibrator in evidence.assessed[best]:
        for model, (found, pvalue) in _miscalibration(evidence, calibrator).items():
            kind = " ".join(found.values()) if found else NOT_SHOWN
            rows[model, calibrator] = {"miscalibration": kind, "miscalibration_pvalue": pvalue}
    rows[best, RAW]["brier_over_best"] = 0.0
    for model in others:
        rows[model, RAW] |= _as_columns("brier_over_best", evidence.difference(model, best))
    for change in evidence.contrasts["recalibration"]:
        rows[change["model"], change["calibrator"]] |= _as_columns("brier_change", change)
    return rows


def _as_columns(name: str, contrast: Contrast) -> dict[str, Any]:
    values = contrast["mean"], contrast["low"], contrast["high"], contrast["adjusted_pvalue"]
    return {name + end: v for end, v in zip(("", "_low", "_high", "_pvalue"), values, strict=True)}


def _is_shown(contrast: Contrast, sign: int) -> bool:
    return contrast["adjusted_pvalue"] <= LEVEL and sign * contrast["mean"] > 0


def _variant(contrast: Contrast) -> dict[str, str]:
    return {"model": contrast["model"], "calibrator": contrast["calibrator"]}


def _miscalibration(evidence: Evidence, calibrator: str) -> dict[str, tuple[dict | None, float]]:
    """Return each model's direction of error if one is shown, and its adjusted p-value."""
    models = evidence.ranked
    pvalues = holm([evidence.scores(model, calibrator)["calibration_pvalue"] for model in models])
    found = {}
    for model, pvalue in zip(models, pvalues.tolist(), strict=True):
        direction = dict(evidence.assessed[model][calibrator]["direction"])
        if "class" in direction:
            direction["class"] = evidence.classes[direction["class"]]
        found[model] = (direction if pvalue <= LEVEL else None, pvalue)
    return found


def _compare_families(evidence: Evidence, families: Families) -> dict[str, Any] | None:
    """Set the best model of each family against the other's."""
    quantum, classical = (
        next((model for model in evidence.ranked if families[model] == family), None)
        for family in ("quantum", "classical")
    )
    if quantum is None or classical is None:
        return None
    contrast = evidence.difference(quantum, classical)
    better = "quantum" if _is_shown(contrast, -1) else None
    better = "classical" if _is_shown(contrast, 1) else better
    return {"quantum": quantum, "classical": classical, "better": better}


def recommend(evidence: Evidence, models: list[str] | None = None) -> dict[str, str]:
    """The lowest Brier score, passing over a calibrator that makes its model's log-loss worse."""
    candidates = [
        (evidence.scores(model, name)["brier"], name != RAW, model, name)
        for model in models or evidence.assessed
        for name in evidence.assessed[model]
        if evidence.scores(model, name)["log_loss"] <= evidence.scores(model)["log_loss"]
    ]
    *_, model, calibrator = min(candidates)
    return {"model": model, "calibrator": calibrator}
