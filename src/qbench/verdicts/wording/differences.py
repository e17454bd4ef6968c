"""The sentences on the baseline, and on the paired differences in other scores."""

from collections.abc import Sequence

from qbench.metrics.comparison import LEVEL
from qbench.verdicts.contrasts import CHOICE
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import COMPARED
from qbench.verdicts.shapes import Contrast, Verdict
from qbench.verdicts.wording import words
from qbench.verdicts.wording.words import MAX_NAMED, Titles, listing, name_variant

AGAINST_BASELINE = {"new": "beats", "baseline": "loses to", None: words.NO_DIFFERENCE}


def against_baseline(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    if (found := verdict["baseline"]) is None:
        return ""
    (gap,) = evidence.contrasts["baseline"]
    primary, title = evidence.primary, titles[gap["other"]]
    name = f"the baseline {title} ({words.score_in_words(primary, evidence.scores(gap['other']))})"
    if why := verdict["untested"].get("differences"):
        return f"Against {name}, {_change(evidence, gap, False)}. There are {why} that."
    text = f"The new model {AGAINST_BASELINE[found['better']]} {name}"
    if any(_shows(other) for other in _by_other_scores(evidence, CHOICE)):
        text = f"By {primary.noun}, t{text[1:]}"
    text += f": {_change(evidence, gap)}"
    if found["better_among_all"] != found["better"]:
        text += (
            ". This is one planned test, of the chosen model and calibrator; the ranking differs "
            "because it tests all pairs of models, without calibrators"
        )
    for gap in evidence.contrasts.get("recalibrated_baseline", ()):
        relation = AGAINST_BASELINE[found["better_recalibrated"]]
        recalibrated = name_variant(title, found["calibrator"])
        text += f". The new model {relation} {recalibrated}: {_change(evidence, gap)}"
    return f"{text}."


def beaten_model(evidence: Evidence, titles: Titles) -> str:
    """Where the baseline is recommended, nothing else says what the new model is and scores."""
    if not (choice := evidence.choice) or not evidence.baseline_wins:
        return ""
    picks = sorted({name_variant(titles[f["model"]], f["calibrator"]) for f in choice["folds"]})
    who = f"each fold's own choice ({listing(picks, MAX_NAMED)})" if picks[1:] else picks[0]
    return (
        f" The new model is {who}, and has {words.a_score_of(evidence.primary, choice['scores'])}."
    )


def _change(evidence: Evidence, gap: Contrast, with_bounds: bool = True) -> str:
    # These bounds belong to the test, and allow for the luck of the folds.
    bounds = (gap["at_least"], gap["at_most"]) if with_bounds else ()
    primary = evidence.primary
    return f"the {primary.noun} changes by {_signed(gap, bounds, primary.digits, primary.sign)}"


def _by_other_scores(evidence: Evidence, model: str) -> list[Contrast]:
    gaps = evidence.contrasts.get("differences", ())
    return [g for g in gaps if g["model"] == model and g["score"] != evidence.primary.name]


def _shows(gap: Contrast) -> bool:
    return gap["adjusted_pvalue"] <= LEVEL


def other_differences(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    """What the other scores show: against a baseline, or of models that are tied with the best."""

    def side(gap: Contrast) -> str:
        return "worse" if COMPARED[gap["score"]].sign * gap["mean"] > 0 else "better"

    def in_words(gap: Contrast) -> str:
        score = COMPARED[gap["score"]]
        text = f"{score.noun} {_signed(gap, (gap['low'], gap['high']), score.digits)}"
        return f"{text} at a threshold of {gap['threshold']:.3g}" if "threshold" in gap else text

    rests = f"The verdict rests on the {evidence.primary.noun} alone."
    if gaps := _by_other_scores(evidence, CHOICE):
        raw = " without a calibrator" * bool(evidence.contrasts.get("recalibrated_baseline"))
        text = f"The new model minus the baseline{raw}: {listing(map(in_words, gaps))}."
        for word in ("better", "worse"):
            if nouns := [COMPARED[g["score"]].noun for g in gaps if _shows(g) and side(g) == word]:
                text += f" Its {listing(nouns)} {words.is_or_are(nouns)} significantly {word}."
        return f"{text} {rests}" if any(map(_shows, gaps)) else text
    found = [
        f"{titles[model]}, {listing(f'{side(gap)} in {in_words(gap)}' for gap in shown)}"
        for model in verdict["tied_with_best"]
        if (shown := list(filter(_shows, _by_other_scores(evidence, model))))
    ]
    if not found or evidence.baseline in evidence.assessed:
        return ""
    if len(found) > MAX_NAMED:
        found[MAX_NAMED:] = [f"and {len(found) - MAX_NAMED} more"]
    best = titles[verdict["best"]]
    return f"Other scores do show a difference from {best}: {'; '.join(found)}. {rests}"


def _signed(gap: Contrast, bounds: Sequence[float | None], digits: int, sign: float = 1) -> str:
    """The mean, with its bounds if both are known."""
    known = sorted(sign * bound for bound in bounds if bound is not None)
    mean, *ends = (
        f"{value:+.{digits if round(abs(value), 4) >= 0.001 else 4}f}".replace("-", "−")
        for value in (sign * gap["mean"], *known)
    )
    return f"{mean} ({ends[0]} to {ends[1]})" if len(ends) == 2 else mean
