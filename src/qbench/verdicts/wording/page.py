"""A verdict as short lines for the report. Each claim gives its size, and links to its evidence."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from qbench.metrics.comparison import LEVEL, NEGLIGIBLE
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.wording.words import (
    MAX_NAMED,
    Titles,
    capitalised,
    direction_in_words,
    interval_in_words,
    listing,
    rounded_up,
    score_in_words,
)

# A calibrator that harms may still straighten the diagram. The change in the score shows the harm.
EFFECTS = {"helps": "figure-{}/recalibrated", "harms": "table-{}/recalibration"}
MAX_LISTED = 16


class Link(NamedTuple):
    text: str
    anchor: str
    size: str = ""


class Claim(NamedTuple):
    label: str
    links: Sequence[Link] = ()
    text: str = ""


@dataclass(frozen=True)
class Claims:
    """The anchors are made of the data set's `name`, and of the models' `places`."""

    verdict: Verdict
    evidence: Evidence
    titles: Titles
    name: str
    places: Mapping[str, str]

    def of_dataset(self) -> Iterator[Claim]:
        """All of the verdict but its recommendation and cautions, which stand above these."""
        verdict, titles, sentences = self.verdict, self.titles, self.verdict["sentences"]
        best, ranked, table = verdict["best"], self.evidence.ranked, f"table-{self.name}"
        if len(ranked) > 1:
            link = Link(titles[best], f"data-{self.places[best]}", self._score(best))
            yield Claim("Best test score", [link])
        if "differences" in verdict["untested"]:
            yield Claim("Differences", text=sentences["undecided"])
        elif tied := verdict["tied_with_best"]:
            who = listing(titles[m] for m in tied)
            who = who if len(tied) <= MAX_NAMED else f"{len(tied)} models"
            link = Link(who, f"{table}/scores", self._at_most_worse(tied))
            yield Claim("Not significantly different from it", [link])
        if worse := verdict["worse_than_best"]:
            links = [Link(titles[m], f"{table}/tests", f"by {self._gap(m)}") for m in worse]
            span = f"by {self._gap(worse[0])} to {self._gap(worse[-1])}"
            summary = Link(listing((titles[m] for m in worse), MAX_LISTED), f"{table}/tests", span)
            yield Claim("Shown to be worse", links if len(worse) <= MAX_NAMED else [summary])
        yield from self._calibration(ranked, f"figure-{self.name}/reliability")
        yield from self._effects(ranked, table)

        for topic in ("decisions", "subgroups", "periods"):
            if topic in sentences:
                link = Link("Details", f"data-{self.name}/{topic}")
                yield Claim(topic.capitalize(), [link], sentences[topic])
        if "families" in sentences:
            link = Link("Leaderboard", f"{table}/leaderboard")
            yield Claim("Quantum or classical", [link], sentences["families"])
        if "class_shares" in sentences:
            yield Claim("Against no model", text=sentences["class_shares"])

    def of_model(self, model: str, training_seconds: float | None) -> Iterator[Claim]:
        verdict, ranked, scores = self.verdict, self.evidence.ranked, self.evidence.scores(model)
        board, best = f"table-{self.name}/leaderboard", self.titles[verdict["best"]]
        place = f"place {ranked.index(model) + 1} of {len(ranked)}"
        primary = self.evidence.primary
        interval = f"95% interval {interval_in_words(primary, *primary.ends(scores))}"
        yield Claim("Test score", [Link(place, board, f"{self._score(model)}, {interval}")])
        if is_untested := "differences" in verdict["untested"]:
            yield Claim("Differences", text=verdict["sentences"]["undecided"])
        elif model in verdict["worse_than_best"]:
            link = Link(f"{self._gap(model)} behind {best}", f"table-{self.name}/tests")
            yield Claim("Shown to be worse", [link])
        elif model in verdict["tied_with_best"]:
            link = Link(best, board, self._at_most_worse([model]))
            yield Claim("Not significantly different from the best", [link])
        if model not in verdict["beat_class_shares"] and not is_untested:
            score = score_in_words(primary, self.evidence.class_share_scores)
            link = Link("always predicting the class shares", "reading", score)
            yield Claim("Not shown to beat", [link])
        yield from self._calibration([model], f"figure-{self.places[model]}/reliability")
        yield from self._effects([model], f"table-{self.places[model]}")
        if weights := verdict["ensembles"].get(model, {}).items():
            links = [Link(self.titles[m], f"data-{self.places[m]}", f"{w:.0%}") for m, w in weights]
            yield Claim("Members", links)
        if training_seconds is not None:
            spent = f"{training_seconds:,.2f} s to search and fit in one outer fold"
            yield Claim("Cost", [Link(spent, f"figure-{self.name}/time")])

    def reason(self) -> str:
        """Why the recommendation may not be the first model of the table, nor have its score."""
        verdict, model = self.verdict, self.verdict["recommended"]["model"]
        if not (choice := self.evidence.handed_over) or model is None:
            return ""
        parts, name, best = [], self.titles[model], self.titles[verdict["best"]]
        if self._score(model) != self._score(verdict["best"]) and not self.evidence.baseline_wins:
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
        if not other or not (bound := self._at_most_worse([other["model"]])) or bound in sentence:
            return []
        return [
            f"{self.titles[other['model']]} is {bound} than {self.titles[self.verdict['best']]}, "
            "which has the best test score. The recommendation gives another bound, since it "
            "compares with the model and calibrator that each fold chose."
        ]

    def fault_link(self, model: str) -> Link:
        """Lead to the diagram that shows a miscalibrated model's fault."""
        assessed = self.evidence.assessed[model][RAW]
        scores, direction = assessed["scores"], assessed["direction"]
        if "class" in direction:
            own = assessed["classes"][direction["class"]]
            gap = _size(own["mean_probability"] - own["share"])
            figure, text = "classes", f"by {gap} on average"
        elif direction["kind"] != "mixed":
            figure, text = "reliability", f"by {_size(scores['confidence_gap'])} on average"
            if scores.get("calibration_slope_pvalue", 1) <= LEVEL and "calibration_slope" in scores:
                figure, text = "risk", f"slope {scores['calibration_slope']:.2f}"
        else:
            # Of two equal p-values, the error that is further above its floor shows more.
            key = min(
                ("ece", "classwise_ece"),
                key=lambda k: (scores[f"{k}_pvalue"], scores[f"{k}_floor"] - scores[k]),
            )
            figure, name = ("reliability", "ECE") if key == "ece" else ("classes", "class-wise ECE")
            text = f"{name} {scores[key]:.3f}, noise floor {scores[f'{key}_floor']:.3f}"
        return Link(self.titles[model], f"figure-{self.places[model]}/{figure}", text)

    def _calibration(self, models: list[str], diagram: str) -> Iterator[Claim]:
        faults: dict[str, list[Link]] = {}
        for model in models:
            if found := self.verdict["miscalibrated"].get(model):
                words = "miscalibrated " * (found["kind"] == "mixed") + direction_in_words(found)
                faults.setdefault(capitalised(words), []).append(self.fault_link(model))
        yield from (Claim(label, links) for label, links in faults.items())
        if "calibration" in self.verdict["untested"]:
            yield Claim("Calibration", text=self.verdict["sentences"]["calibration"])
        elif rest := [model for model in models if model not in self.verdict["miscalibrated"]]:
            who = f"{len(rest)} models" if len(rest) > 1 else self.titles[rest[0]]
            bound = rounded_up(max(self.evidence.scores(model)["ece_high"] for model in rest))
            link = Link(who, diagram, f"an ECE of up to {bound} is not ruled out")
            yield Claim("No evidence of miscalibration", [link])

    def _effects(self, models: list[str], table: str) -> list[Claim]:
        claims = []
        for effect, anchor in EFFECTS.items():
            links = [
                Link(self.titles[model], anchor.format(self.places[model]), f"Brier {changes}")
                for model in models
                if (changes := self._changes(model, effect))
            ]
            claims += [Claim(f"Recalibration {effect}", links)] if links else []
        if claims or "recalibration" not in self.verdict["sentences"]:
            return claims
        link = Link("not shown to help or harm", f"{table}/recalibration")
        return [Claim("Recalibration", [link])]

    def _changes(self, model: str, effect: str) -> str:
        return ", ".join(
            f"{'+' if row['brier_change'] > 0 else '−'}{_size(row['brier_change'])} with {name}"
            for name, row in self.verdict["standings"][model].items()
            if row.get("effect") == effect
        )

    def _at_most_worse(self, models: list[str]) -> str:
        bounds = [b for b in map(self.verdict["at_most_worse"].get, models) if b is not None]
        return f"at most {rounded_up(max(bounds))} worse" if bounds else ""

    def _score(self, model: str) -> str:
        return score_in_words(self.evidence.primary, self.evidence.scores(model))

    def _gap(self, model: str) -> str:
        return _size(self.verdict["standings"][model][RAW]["behind_best"])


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
