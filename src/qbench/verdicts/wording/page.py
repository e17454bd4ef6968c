"""What the report's claims rest on: the size of each effect, and the figure that shows it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product

from qbench.metrics.comparison import LEVEL, NEGLIGIBLE
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.wording import words

MAX_LISTED = 16


@dataclass(frozen=True)
class Claims:
    verdict: Verdict
    evidence: Evidence
    titles: words.Titles

    def named(self, models: list[str]) -> str:
        return words.listing((self.titles[model] for model in models), MAX_LISTED)

    def score(self, model: str) -> str:
        return words.score_in_words(self.evidence.primary, self.evidence.scores(model))

    def gap(self, model: str) -> str:
        return _size(self.verdict["standings"][model][RAW]["behind_best"])

    def at_most_worse(self, models: list[str]) -> str:
        bounds = [b for b in map(self.verdict["at_most_worse"].get, models) if b is not None]
        return f"at most {words.rounded_up(max(bounds))} worse" if bounds else ""

    def reason(self) -> str:
        """Why the recommendation may not be the first model of the table, nor have its score."""
        verdict, model = self.verdict, self.verdict["recommended"]["model"]
        if not (choice := self.evidence.handed_over) or model is None:
            return ""
        parts, name, best = [], self.titles[model], self.titles[verdict["best"]]
        if self.score(model) != self.score(verdict["best"]) and not self.evidence.baseline_wins:
            lead = "shows only on the test rows"
            lead = lead if model in verdict["worse_than_best"] else "is not significant"
            parts.append(f"{name} was chosen without the test rows, and {best}'s lead {lead}.")
        scores = choice["scores"], self.evidence.scores(model)
        expected, own = map(self.evidence.primary.number, scores)
        picks = [(fold["model"], fold["calibrator"]) for fold in choice["folds"]]
        if expected != own:
            whys = ["the table is without calibrators"] * (self.evidence.chosen()[1] != RAW)
            if n_others := len(picks) - picks.count(self.evidence.chosen()):
                others = f"{n_others} of {len(picks)} folds chose another"
                whys.append(f"it tests the choice too, and {others}")
            why = "; ".join(whys) or "the choice uses only the repeats that all models have"
            parts.append(f"Expect {expected}, not {own}: {why}.")
        return " ".join(parts)

    def two_bounds(self) -> list[str]:
        """The recommendation and the table of scores may bound one model's gap to two others."""
        other, sentence = self.verdict["alternative"], self.verdict["sentences"]["recommendation"]
        if not other or not (bound := self.at_most_worse([other["model"]])) or bound in sentence:
            return []
        return [
            f"{self.titles[other['model']]} is {bound} than {self.titles[self.verdict['best']]}, "
            "which has the best test score. The recommendation gives another bound, since it "
            "compares with the model and calibrator that each fold chose."
        ]

    def faults(self, models: Iterable[str]) -> dict[str, list[str]]:
        """Those that are miscalibrated, by the way in which they err."""
        faults: dict[str, list[str]] = {}
        for model in models:
            if found := self.verdict["miscalibrated"].get(model):
                way = "miscalibrated " * (found["kind"] == "mixed")
                way += words.direction_in_words(found)
                faults.setdefault(words.capitalised(way), []).append(model)
        return faults

    def fault(self, model: str) -> tuple[str, str]:
        """The figure that shows a miscalibrated model's fault, and its size."""
        assessed = self.evidence.assessed[model][RAW]
        scores, direction = assessed["scores"], assessed["direction"]
        if "class" in direction:
            own = assessed["classes"][direction["class"]]
            return "classes", f"by {_size(own['mean_probability'] - own['share'])} on average"
        if direction["kind"] != "mixed":
            if scores.get("calibration_slope_pvalue", 1) <= LEVEL and "calibration_slope" in scores:
                return "risk", f"slope {scores['calibration_slope']:.2f}"
            return "reliability", f"by {_size(scores['confidence_gap'])} on average"
        # Of two equal p-values, the error that is further above its floor shows more.
        errors = {"ece": ("reliability", "ECE"), "classwise_ece": ("classes", "class-wise ECE")}
        key = min(errors, key=lambda k: (scores[f"{k}_pvalue"], scores[f"{k}_floor"] - scores[k]))
        figure, name = errors[key]
        return figure, f"{name} {scores[key]:.3f}, noise floor {scores[f'{key}_floor']:.3f}"

    def effects(self, models: Iterable[str]) -> dict[str, dict[str, str]]:
        """The changes in each model's Brier score, of the calibrators that help or harm."""
        found: dict[str, dict[str, str]] = {}
        for (effect, sign), model in product({"helps": "−", "harms": "+"}.items(), models):
            if changes := [
                f"{sign}{_size(row['brier_change'])} with {name}"
                for name, row in self.verdict["standings"][model].items()
                if row.get("effect") == effect
            ]:
                found.setdefault(effect, {})[model] = ", ".join(changes)
        return found

    def figures(self, model: str) -> list[str]:
        """Those of the model's own that its claims link to."""
        shown = self.fault(model)[0] if model in self.verdict["miscalibrated"] else "reliability"
        return [shown, *["recalibrated"] * ("helps" in self.effects([model]))]


def useful_thresholds(title: str, rows: Sequence[Mapping[str, float]]) -> str:
    """`rows` are one model's in the table by threshold."""

    def is_useful(row: Mapping[str, float]) -> bool:
        return row["net_benefit"] > max(row["net_benefit_of_all"], 0) + NEGLIGIBLE

    runs = [[row["threshold"] for row in run] for is_so, run in groupby(rows, is_useful) if is_so]
    claim = f"On the test rows, {title} beats both flagging all rows and flagging none at"
    if not runs:
        return f"{claim} no threshold."
    first, last = (max(runs, key=len)[end] for end in (0, -1))
    span = f"thresholds from {first:.3g} to {last:.3g}" if first < last else f"{first:.3g}"
    return f"{claim} {span}{', and at some others' * (len(runs) > 1)}."


def _size(value: float) -> str:
    """Three decimals, or more if a significant effect would otherwise look like 0."""
    decimals = 3 if not value else min(8, max(3, -math.floor(math.log10(abs(value)))))
    return f"{abs(value):.{decimals}f}"
