"""Sentences on putting the chosen model to use: against the baseline, with costs, in subgroups."""

from collections.abc import Mapping

from qbench.metrics.comparison import LEVEL
from qbench.verdicts.judgement import Evidence, baseline_winner
from qbench.verdicts.shapes import Scores
from qbench.verdicts.words import amount, direction_in_words, listing, name_variant

MAX_NAMED = 6

Titles = Mapping[str, str]


def against_baseline(evidence: Evidence, titles: Titles) -> str:
    if not (gaps := evidence.contrasts.get("baseline")):
        return ""
    gap, title = gaps[0], titles[gaps[0]["other"]]
    brier = evidence.scores(gap["other"])["brier"]
    if why := evidence.untested.get("differences"):
        return (
            f"Against the baseline {title} (Brier {brier:.3f}), the Brier score changes by "
            f"{_signed(gap['mean'])}. There are {why} that."
        )
    relation = {"new": "beats", "baseline": "loses to", None: "is not significantly different from"}
    text = f"The new model {relation[baseline_winner(evidence)]} the baseline {title} "
    text += f"(Brier {brier:.3f}): the Brier score changes by {_signed(gap['mean'])}"
    # These bounds belong to the test, and allow for the luck of the folds.
    if (low := gap["at_least"]) is not None and (high := gap["at_most"]) is not None:
        text += f" ({_signed(low)} to {_signed(high)})"
    if _winner_among_all(evidence, gap["other"]) != baseline_winner(evidence):
        text += (
            ". This is one planned test, of the chosen model and calibrator; the ranking differs "
            "because it tests all pairs of models, without calibrators"
        )
    return f"{text}."


def _winner_among_all(evidence: Evidence, baseline: str) -> str | None:
    """What a reader takes from the list of models that are shown to be worse."""
    if evidence.worse_pvalue(baseline, evidence.ranked) <= LEVEL:
        return "new"
    return "baseline" if evidence.worse_pvalue(evidence.chosen()[0], [baseline]) <= LEVEL else None


def _signed(value: float) -> str:
    return f"{value:+.{3 if abs(value) >= 0.001 else 4}f}".replace("-", "−")


def decisions(evidence: Evidence, titles: Titles, model: str, calibrator: str) -> str:
    if "cost_per_row" not in (scores := evidence.scores(model, calibrator)):
        return ""
    rule = "decide for the class of least expected cost"
    if "threshold" in scores:
        event = evidence.classes[evidence.positive]
        rule = f"decide for “{event}” when its probability is at least {scores['threshold']:.3g}"
    others = [f"{amount(scores['cost_without_model'])} without a model"]
    if evidence.baseline in evidence.assessed and evidence.baseline != model:
        cost = evidence.scores(evidence.baseline)["cost_per_row"]
        others.insert(0, f"{amount(cost)} with {titles[evidence.baseline]}")
    return (
        f"With these costs, {rule}. {name_variant(titles[model], calibrator)} then costs "
        f"{amount(scores['cost_per_row'])} per row ({_ends(scores, 'cost_per_row')}), against "
        f"{listing(others)}."
    )


def _ends(scores: Scores, name: str) -> str:
    return " to ".join(amount(scores[f"{name}_{end}"]) for end in ("low", "high"))


def in_subgroups(evidence: Evidence, titles: Titles, of_periods: bool) -> str:
    model, calibrator = evidence.chosen()
    found = [s for s in evidence.subgroups if s["is_period"] == of_periods and model in s["scores"]]
    if not found:
        return ""
    unit, name = "period" if of_periods else "subgroup", name_variant(titles[model], calibrator)
    faults = [
        f"{'' if of_periods else each['column'] + ' '}“{each['level']}” "
        f"({direction_in_words(each['miscalibrated'][model])})"
        for each in found
        if model in each["miscalibrated"]
    ]
    n_tested = sum("miscalibration_pvalue" in each["scores"][model] for each in found)
    among = f"{n_tested} {unit}" + "s" * (n_tested != 1)
    if faults:
        more = [f"{len(faults) - MAX_NAMED} more"] * (len(faults) > MAX_NAMED)
        text = f"{name} is shown to be miscalibrated in {len(faults)} of {among}: "
        text += f"{listing(faults[:MAX_NAMED] + more)}."
    else:
        where = {1: f"the one {unit}", 2: f"either {unit}"}.get(n_tested, f"any of the {among}")
        text = f"{name} is not shown to be miscalibrated in {where}." if n_tested else ""
    if n_small := len(found) - n_tested:
        text += f" {n_small} {'more ' * bool(text)}{unit}{'s are' if n_small > 1 else ' is'}"
        text += " too small to test."
    return text.strip()
