"""Decide what one data set's scores and tests show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from qbench.metrics.clusters import FEWEST_GROUPS
from qbench.metrics.comparison import LEVEL, can_reject, holm
from qbench.verdicts.contrasts import reverse
from qbench.verdicts.options import POSITIVE, RAW, Traits
from qbench.verdicts.shapes import Assessment, Choice, Contrast, Subgroup, Verdict

# From this many independent test rows on, the intervals keep their coverage in simulations.
ENOUGH_ROWS = 300
# With fewer wrong predictions, a score hangs on single rows, however many others there are.
ENOUGH_ERRORS = 10
# Above this, the fits on all training rows take longer than the search.
MANY_ROWS = 5000
NOT_SHOWN = "not shown"
TOO_FEW_RESAMPLES = "too few resamples to test"

Models = Mapping[str, Traits]


@dataclass(frozen=True)
class Evidence:
    """What is known of one data set. `assessed` has the finished models, then their calibrators.

    An audit has no `choice`, and neither have the scores that release 31bdf96 stored. `cuts` has
    the `cut_key` of each model that a time limit cut.
    """

    classes: list[str]
    assessed: dict[str, dict[str, Assessment]]
    contrasts: dict[str, list[Contrast]]
    n_independent: int
    n_resamples: int
    choice: Choice | None = None
    ensembles: dict[str, dict[str, float]] = field(default_factory=dict)
    positive: int = POSITIVE
    baseline: str | None = None
    cuts: dict[str, str] = field(default_factory=dict)
    subgroups: list[Subgroup] = field(default_factory=list)

    def scores(self, model: str, calibrator: str = RAW) -> dict[str, float]:
        return self.assessed[model][calibrator]["scores"]

    @property
    def ranked(self) -> list[str]:
        return sorted(self.assessed, key=lambda model: (self.scores(model)["brier"], model))

    @property
    def is_repeated(self) -> bool:
        return any(len(variants[RAW]["repeats"]) > 1 for variants in self.assessed.values())

    @property
    def untested(self) -> dict[str, str]:
        """Why "differences" or "calibration" cannot be tested, where a test could never reject."""
        is_grouped = self.n_independent < round(self.scores(self.ranked[0])["n_test"])
        too_few, found = f"too few {'groups' if is_grouped else 'rows'} to test", {}
        if not can_reject(self.n_independent):
            found["differences"] = too_few
        smallest_pvalue = (2 if self.is_repeated else 1) / (self.n_resamples + 1)
        if is_grouped and self.n_independent < FEWEST_GROUPS:
            found["calibration"] = too_few
        elif not is_grouped and smallest_pvalue * len(self.assessed) > LEVEL:
            found["calibration"] = TOO_FEW_RESAMPLES
        return found

    @cached_property
    def gaps(self) -> dict[str, dict[str, Contrast]]:
        """`gaps[a][b]` is the contrast of a minus b."""
        gaps: dict[str, dict[str, Contrast]] = {model: {} for model in self.assessed}
        for found in self.contrasts["between_models"]:
            gaps[found["model"]][found["other"]] = found
            gaps[found["other"]][found["model"]] = reverse(found)
        return gaps

    def worse_pvalue(self, model: str, others: list[str]) -> float:
        """The adjusted p-value of the claim that one of the others is better than the model."""
        gaps = (gap for other, gap in self.gaps[model].items() if other in others)
        return min((gap["adjusted_pvalue"] for gap in gaps if gap["mean"] > 0), default=1.0)

    def chosen(self, model: str | None = None) -> tuple[str, str]:
        """The model and calibrator to hand over, or the calibrator for the given model.

        Without a `choice`, only the test scores are known.
        """
        if self.choice:
            model = model or self.choice["model"]
            return model, self.choice["calibrators"][model]
        candidates = [
            (self.scores(each, name)["brier"], name != RAW, each, name)
            for each in ([model] if model else self.assessed)
            for name in self.assessed[each]
            if self.scores(each, name)["log_loss"] <= self.scores(each)["log_loss"]
        ]
        return min(candidates)[2:]


def judge(evidence: Evidence, models: Models) -> Verdict:
    best, *others = ranked = evidence.ranked
    worse = [model for model in others if evidence.worse_pvalue(model, ranked) <= LEVEL]
    changes = evidence.contrasts["recalibration"]
    n_errors = round(evidence.scores(best)["n_test"] * (1 - evidence.scores(best)["accuracy"]))
    useful = beating_class_shares(evidence)
    model, calibrator = (None, None) if is_useless(evidence) else evidence.chosen()
    baseline = {"model": evidence.baseline, "better": baseline_winner(evidence)}
    return {
        "sentences": {},
        "n_test": round(evidence.scores(best)["n_test"]),
        "n_independent": evidence.n_independent,
        "n_errors": n_errors,
        "small_sample": evidence.n_independent < ENOUGH_ROWS or n_errors < ENOUGH_ERRORS,
        "too_few_resamples": evidence.untested.get("calibration") == TOO_FEW_RESAMPLES,
        "untested": evidence.untested,
        "test": "step_down",
        "best": best,
        "tied_with_best": [model for model in others if model not in worse],
        "worse_than_best": worse,
        "at_most_worse": {model: evidence.gaps[model][best]["at_most"] for model in others},
        "beat_class_shares": [model for model in ranked if model in useful],
        "miscalibrated": {
            model: found for model, (found, _) in _miscalibration(evidence, RAW).items() if found
        },
        "recalibration_helps": [_variant(c) for c in changes if _is_shown(c, -1)],
        "recalibration_harms": [_variant(c) for c in changes if _is_shown(c, 1)],
        "families": _compare_families(evidence, models),
        "recommended": {"model": model, "calibrator": calibrator},
        "choice": evidence.choice,
        "ensembles": evidence.ensembles,
        "alternative": _alternative(evidence, model, useful, models) if model else None,
        "contrasts": evidence.contrasts,
        "baseline": baseline if "baseline" in evidence.contrasts else None,
        "subgroups": evidence.subgroups,
    }


def standings(evidence: Evidence) -> dict[tuple[str, str], dict[str, Any]]:
    """The columns of metrics.csv that set each model and calibrator against the others."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    best, *others = ranked = evidence.ranked
    untested = evidence.untested.get("calibration")
    for calibrator in evidence.assessed[best]:
        for model, (found, pvalue) in _miscalibration(evidence, calibrator).items():
            kind = " ".join(found.values()) if found else NOT_SHOWN
            rows[model, calibrator] = {"miscalibration": kind, "miscalibration_pvalue": pvalue}
            rows[model, calibrator] |= {"calibration_untested": untested} if untested else {}
    rows[best, RAW]["brier_over_best"] = 0.0
    for model in others:
        gap, pvalue = evidence.gaps[model][best], evidence.worse_pvalue(model, ranked)
        rows[model, RAW] |= _as_columns("brier_over_best", {**gap, "adjusted_pvalue": pvalue})
        rows[model, RAW]["brier_over_best_at_most"] = gap["at_most"]
        rows[model, RAW]["rows_to_settle"] = gap["rows_to_settle"] if pvalue > LEVEL else None
    for change in evidence.contrasts["recalibration"]:
        rows[change["model"], change["calibrator"]] |= _as_columns("brier_change", change)
    return rows


def shown_fault(evidence: Evidence, model: str, calibrator: str) -> dict[str, str] | None:
    return _miscalibration(evidence, calibrator)[model][0]


def baseline_winner(evidence: Evidence) -> str | None:
    """Return "new" or "baseline", if one is shown to be better."""
    for gap in evidence.contrasts.get("baseline", []):
        if gap["adjusted_pvalue"] <= LEVEL:
            return "new" if gap["mean"] < 0 else "baseline"
    return None


def beating_class_shares(evidence: Evidence) -> set[str]:
    return {c["other"] for c in evidence.contrasts["class_shares"] if _is_shown(c, 1)}


def is_useless(evidence: Evidence) -> bool:
    """Whether the models were tested against the class shares, and no new one beats them."""
    tests = [] if "differences" in evidence.untested else evidence.contrasts.get("class_shares", [])
    return bool(tests) and not any(
        _is_shown(c, 1) for c in tests if c["other"] != evidence.baseline
    )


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
    pvalues = holm([evidence.scores(m, calibrator).get("calibration_pvalue", 1) for m in models])
    found = {}
    for model, pvalue in zip(models, pvalues.tolist(), strict=True):
        direction = dict(evidence.assessed[model][calibrator]["direction"])
        if "class" in direction:
            direction["class"] = evidence.classes[direction["class"]]
        found[model] = (direction if pvalue <= LEVEL else None, pvalue)
    return found


def _compare_families(evidence: Evidence, models: Models) -> dict[str, Any] | None:
    """A family is better if one of its models beats the best of the other family."""
    quantum, classical = (
        [model for model in evidence.ranked if models[model].family == family]
        for family in ("quantum", "classical")
    )
    if not quantum or not classical:
        return None
    better = "quantum" if evidence.worse_pvalue(classical[0], quantum) <= LEVEL else None
    better = "classical" if evidence.worse_pvalue(quantum[0], classical) <= LEVEL else better
    return {"quantum": quantum[0], "classical": classical[0], "better": better}


def _alternative(
    evidence: Evidence, chosen: str, useful: set[str], models: Models
) -> dict[str, Any] | None:
    """Of the simpler or faster models, the one with the tightest bound on what it gives away.

    Measured times would make the verdict depend on the machine's load.
    """

    def costs_less(model: Traits, other: Traits) -> bool:
        if "ensemble" in (model.family, other.family):
            return model.family != "ensemble"
        if (
            evidence.scores(chosen).get("n_train", 0) > MANY_ROWS
            and model.row_cost > other.row_cost
        ):
            return False
        return bool(model.effort and other.effort and model.effort < other.effort)

    bounds = [
        (max(gap["at_most"], 0.0), gap["model"])
        for gap in evidence.contrasts["choice"]
        if gap["at_most"] is not None
        and gap["model"] in useful - {evidence.baseline}
        and costs_less(models[gap["model"]], models[chosen])
    ]
    return {"model": min(bounds)[1], "at_most_worse": min(bounds)[0]} if bounds else None
