"""Decide what one data set's scores and tests show. All that is said of them follows from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from qbench.metrics.clusters import FEWEST_GROUPS
from qbench.metrics.comparison import LEVEL, can_reject, holm
from qbench.verdicts.contrasts import reverse
from qbench.verdicts.options import COMPARED, POSITIVE, RAW, Compared, Traits
from qbench.verdicts.shapes import (
    Assessment,
    Centres,
    Choice,
    Contrast,
    Standing,
    Subgroup,
    Verdict,
)

# From this many independent test rows on, the intervals keep their coverage in simulations.
ENOUGH_ROWS = 300
# With fewer wrong predictions, a score hangs on single rows, however many others there are.
ENOUGH_ERRORS = 10
# Above this, the fits on all training rows take longer than the search.
MANY_ROWS = 5000
NOT_SHOWN, NOT_TOLD_APART = "not shown", "not told apart"
TOO_FEW_RESAMPLES, TOO_SMALL = "too few resamples to test", "too small to test"

Models = Mapping[str, Traits]


@dataclass(frozen=True)
class Evidence:
    """What is known of one data set. `assessed` has the finished models, then their calibrators.

    An audit has no `choice`. `cuts` has the `cut_key` of each model that a time limit cut.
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
    def event(self) -> str | None:
        return self.classes[self.positive] if len(self.classes) == 2 else None

    @cached_property
    def primary(self) -> Compared:
        """The score that the verdict rests on."""
        tests = self.contrasts.get("class_shares")
        return COMPARED[tests[0].get("score", "brier") if tests else "brier"]

    @cached_property
    def ranked(self) -> list[str]:
        return self.primary.ranked({model: self.scores(model) for model in self.assessed})

    @property
    def class_share_scores(self) -> dict[str, float]:
        """The primary score of always predicting the class shares."""
        primary, scores = self.primary, self.scores(best := self.ranked[0])
        if primary.name == "brier":
            return {"brier": scores["brier_uncertainty"]}
        gap = next(c["mean"] for c in self.contrasts["class_shares"] if c["other"] == best)
        return {primary.column: round(scores[primary.column] + primary.sign * gap, 9) + 0.0}

    @cached_property
    def baseline_wins(self) -> bool:
        """Whether it is shown to beat the choice, as it is or with its calibrator."""
        tests = (self.contrasts.get(name, ()) for name in ("baseline", "recalibrated_baseline"))
        return any(_shown_side(gap, "", "baseline") for found in tests for gap in found)

    @property
    def handed_over(self) -> Choice | None:
        """The choice among the new models, unless the baseline beats it."""
        return self.choice.get("baseline") if self.choice and self.baseline_wins else self.choice

    @property
    def centres(self) -> Centres | None:
        return self.handed_over.get("centres") if self.handed_over else None

    @property
    def is_weighted(self) -> bool:
        return "n_effective" in self.scores(self.ranked[0])

    @property
    def n_effective(self) -> int:
        """So many independent test rows or groups of equal weight would be as precise."""
        return round(self.scores(self.ranked[0]).get("n_effective", self.n_independent))

    @cached_property
    def untested(self) -> dict[str, str]:
        """Why "differences" or "calibration" cannot be tested, where a test could never reject."""
        is_grouped = self.n_independent < round(self.scores(self.ranked[0])["n_test"])
        too_few, found = f"too few {'groups' if is_grouped else 'rows'} to test", {}
        if not can_reject(self.n_independent):
            found["differences"] = too_few
        is_repeated = any(len(variants[RAW]["repeats"]) > 1 for variants in self.assessed.values())
        smallest_pvalue = (2 if is_repeated else 1) / (self.n_resamples + 1)
        is_redrawn = not (is_grouped or self.is_weighted)
        if not is_redrawn and self.n_independent < FEWEST_GROUPS:
            found["calibration"] = too_few
        elif is_redrawn and smallest_pvalue * len(self.assessed) > LEVEL:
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

    @cached_property
    def standings(self) -> dict[str, dict[str, Standing]]:
        """What the tests show of each model, best first, with each calibrator."""
        rows: dict[str, dict[str, Standing]] = {model: {} for model in self.ranked}
        for calibrator in self.assessed[self.ranked[0]]:
            pvalues = holm([self.scores(m, calibrator).get("calibration_pvalue", 1) for m in rows])
            for model, pvalue in zip(rows, pvalues.tolist(), strict=True):
                rows[model][calibrator] = self._calibration(model, calibrator, pvalue)
        for model, own in rows.items():
            own[RAW] |= self._against_best(model, "behind_best")
            by_brier = self._by_brier._against_best(model, "brier_over_best")
            own[RAW] |= {key: value for key, value in by_brier.items() if "brier" in key}
        for gap in self.contrasts.get("differences", ()):
            if gap["model"] in rows:
                own_row = rows[gap["model"]][RAW]
                own_row |= {"compared_with": gap["other"]}
                own_row |= _as_columns(f"{gap['score']}_difference", gap)
                own_row |= {"net_benefit_threshold": gap["threshold"]} if "threshold" in gap else {}
        for change in self.contrasts["recalibration"]:
            effect = self.untested.get("differences", NOT_SHOWN)
            effect = _shown_side(change, "helps", "harms") or effect
            own_row = rows[change["model"]][change["calibrator"]]
            own_row |= {"effect": effect, **_as_columns("brier_change", change)}
        return rows

    def _calibration(self, model: str, calibrator: str, pvalue: float) -> Standing:
        fault = shown_direction(self.assessed[model][calibrator], self.classes, pvalue)
        no_fault = self.untested.get("calibration", NOT_SHOWN)
        kind = " ".join(fault.values()) if fault else no_fault
        return {"fault": fault, "miscalibration": kind, "miscalibration_pvalue": pvalue}

    @cached_property
    def _by_brier(self) -> "Evidence":
        if (pairs := self.contrasts.get("between_models_by_brier")) is None:
            return self
        return replace(self, contrasts={"between_models": pairs})

    def _against_best(self, model: str, name: str) -> Standing:
        if model == (best := self.ranked[0]):
            return {"against_best": "best", name: 0.0}
        gap, pvalue = self.gaps[model][best], self.worse_pvalue(model, self.ranked)
        tie = self.untested.get("differences", NOT_TOLD_APART)
        return {
            "against_best": "worse" if pvalue <= LEVEL else tie,
            **_as_columns(name, {**gap, "adjusted_pvalue": pvalue}),
            f"{name}_at_most": gap["at_most"],
            "rows_to_settle": gap["rows_to_settle"] if pvalue > LEVEL else None,
        }

    @cached_property
    def useful(self) -> set[str]:
        """The models, and the choice among them, that are shown to beat the class shares."""
        gaps = self.contrasts["class_shares"]
        return {c["other"] for c in gaps if c["adjusted_pvalue"] <= LEVEL and c["mean"] > 0}

    def worse_pvalue(self, model: str, others: list[str]) -> float:
        """The adjusted p-value of the claim that one of the others is better than the model."""
        gaps = (gap for other, gap in self.gaps[model].items() if other in others)
        return min((gap["adjusted_pvalue"] for gap in gaps if gap["mean"] > 0), default=1.0)

    def chosen(self, model: str | None = None) -> tuple[str, str]:
        """The model and calibrator to hand over, or the calibrator for the given model.

        Without a `choice`, only the test scores are known.
        """
        if self.choice and (used := self.handed_over):
            model = model or used["model"]
            return model, (self.choice["calibrators"] | used["calibrators"])[model]
        candidates = [
            (self.primary.loss(self.scores(each, name)), name != RAW, each, name)
            for each in ([model] if model else self.assessed)
            for name in self.assessed[each]
            if self.scores(each, name)["log_loss"] <= self.scores(each)["log_loss"]
        ]
        return min(candidates)[2:]


def judge(evidence: Evidence, models: Models) -> Verdict:
    best, *others = ranked = evidence.ranked
    raw = {model: own[RAW] for model, own in evidence.standings.items()}
    worse = [model for model in others if raw[model]["against_best"] == "worse"]
    scores = evidence.scores(best)
    # A weighted accuracy does not give the number of rows.
    n_errors = round(scores.get("n_errors", scores["n_test"] * (1 - scores["accuracy"])))
    model, calibrator = (None, None) if is_useless(evidence) else evidence.chosen()
    return {
        "sentences": {},
        "n_test": round(evidence.scores(best)["n_test"]),
        "n_independent": evidence.n_independent,
        "n_errors": n_errors,
        "small_sample": evidence.n_effective < ENOUGH_ROWS or n_errors < ENOUGH_ERRORS,
        "too_few_resamples": evidence.untested.get("calibration") == TOO_FEW_RESAMPLES,
        "untested": evidence.untested,
        "test": "step_down",
        "primary": evidence.primary.name,
        "best": best,
        "tied_with_best": [model for model in others if model not in worse],
        "worse_than_best": worse,
        "at_most_worse": {model: raw[model]["behind_best_at_most"] for model in others},
        "beat_class_shares": [model for model in ranked if model in evidence.useful],
        "miscalibrated": {model: row["fault"] for model, row in raw.items() if row["fault"]},
        "recalibration_helps": _recalibrations(evidence, "helps"),
        "recalibration_harms": _recalibrations(evidence, "harms"),
        "families": _compare_families(evidence, models),
        "recommended": {"model": model, "calibrator": calibrator},
        "choice": evidence.choice,
        "ensembles": evidence.ensembles,
        "alternative": _alternative(evidence, model, evidence.useful, models) if model else None,
        "contrasts": evidence.contrasts,
        "baseline": compare_baseline(evidence),
        "subgroups": evidence.subgroups,
        "standings": evidence.standings,
    }


def shown_direction(found: Assessment, classes: list[str], pvalue: float) -> dict[str, str] | None:
    """Which way a model errs, if the p-value shows that it is miscalibrated."""
    direction = found["direction"]
    named = {"class": classes[direction["class"]]} if "class" in direction else {}
    return direction | named if pvalue <= LEVEL else None


def shown_fault(evidence: Evidence, model: str, calibrator: str) -> dict[str, str] | None:
    return evidence.standings[model][calibrator]["fault"]


def miscalibration_in(subgroup: Subgroup, model: str) -> str:
    if fault := subgroup["miscalibrated"].get(model):
        return " ".join(fault.values())
    return NOT_SHOWN if "miscalibration_pvalue" in subgroup["scores"][model] else TOO_SMALL


def is_useless(evidence: Evidence) -> bool:
    """Whether the models were tested against the class shares, and no new one beats them."""
    is_tested = evidence.contrasts["class_shares"] and "differences" not in evidence.untested
    return bool(is_tested) and evidence.useful <= {evidence.baseline} and not evidence.baseline_wins


def compare_baseline(evidence: Evidence) -> dict[str, str | None] | None:
    """Which is `better` by the planned test, and which by the tests of all pairs of models."""
    if "baseline" not in evidence.contrasts or not evidence.choice:
        return None
    (gap,) = evidence.contrasts["baseline"]
    baseline, among_all = gap["other"], None
    if evidence.worse_pvalue(baseline, evidence.ranked) <= LEVEL:
        among_all = "new"
    elif evidence.worse_pvalue(evidence.choice["model"], [baseline]) <= LEVEL:
        among_all = "baseline"
    better = _shown_side(gap, "new", "baseline")
    found = {"model": baseline, "better": better, "better_among_all": among_all}
    for gap in evidence.contrasts.get("recalibrated_baseline", ()):
        found["calibrator"] = evidence.choice["baseline"]["calibrators"][baseline]
        found["better_recalibrated"] = _shown_side(gap, "new", "baseline")
    return found


def _shown_side(contrast: Contrast, if_lower: str, if_higher: str) -> str | None:
    if contrast["adjusted_pvalue"] > LEVEL:
        return None
    return if_lower if contrast["mean"] < 0 else if_higher


def _as_columns(name: str, contrast: Contrast) -> dict[str, Any]:
    values = contrast["mean"], contrast["low"], contrast["high"], contrast["adjusted_pvalue"]
    return {name + end: v for end, v in zip(("", "_low", "_high", "_pvalue"), values, strict=True)}


def _recalibrations(evidence: Evidence, effect: str) -> list[dict[str, str]]:
    return [
        {"model": model, "calibrator": calibrator}
        for model in evidence.assessed
        for calibrator, standing in evidence.standings[model].items()
        if standing.get("effect") == effect
    ]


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
    is_large = evidence.scores(chosen).get("n_train", 0) > MANY_ROWS

    def costs_less(model: Traits, other: Traits) -> bool:
        if "ensemble" in (model.family, other.family):
            return model.family != "ensemble"
        if is_large and model.row_cost > other.row_cost:
            return False
        return bool(model.effort and other.effort and model.effort < other.effort)

    bounds = [
        (max(gap["at_most"], 0.0), gap["model"])
        for gap in evidence.contrasts["choice"]
        if gap["at_most"] is not None
        and not evidence.baseline_wins
        and gap["model"] in useful - {evidence.baseline}
        and costs_less(models[gap["model"]], models[chosen])
    ]
    return {"model": min(bounds)[1], "at_most_worse": min(bounds)[0]} if bounds else None
