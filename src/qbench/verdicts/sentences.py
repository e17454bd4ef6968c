"""Put verdicts into plain sentences. None calls a model calibrated: no test can show that."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from qbench.metrics.comparison import LEVEL, NEGLIGIBLE
from qbench.verdicts.judgement import ENOUGH_ROWS, Evidence
from qbench.verdicts.shapes import Verdict

NO_DIFFERENCE = "is not significantly different from"

Titles = Mapping[str, str]


def listing(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def describe(verdict: Verdict, evidence: Evidence, titles: Titles) -> dict[str, str]:
    """Return the sentences by topic. A topic that does not apply is left out."""
    sentences = {
        "best": _best(verdict, evidence, titles),
        "calibration": _calibration(verdict, evidence, titles),
        "recalibration": _recalibration(verdict, evidence, titles),
        "families": _families(verdict, evidence, titles),
        "caution": _caution(verdict, evidence),
    }
    return {topic: text for topic, text in sentences.items() if text}


def _names(models: Iterable[str], titles: Titles) -> str:
    return listing(titles[model] for model in models)


def _is(models: list[str]) -> str:
    return "is" if len(models) == 1 else "are"


def _best(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    best, tied, worse = verdict["best"], verdict["tied_with_best"], verdict["worse_than_best"]
    scores = evidence.scores(best)
    if not tied and not worse:
        return (
            f"{titles[best]} has a Brier score of {scores['brier']:.3f}, where always predicting "
            f"the class shares has {scores['brier_uncertainty']:.3f}."
        )
    lead = f"{titles[best]} has the best probabilities (Brier {scores['brier']:.3f})"
    if not tied:
        rest = f"{titles[worse[0]]} is" if len(worse) == 1 else "all others are"
        return f"{lead}, and {rest} shown to be worse."
    if all(abs(evidence.difference(model, best)["mean"]) < NEGLIGIBLE for model in tied):
        rest = f" {_names(worse, titles)} {_is(worse)} shown to be worse." if worse else ""
        alike = _names([best, *tied], titles)
        return f"{alike} have the same Brier score ({scores['brier']:.3f}).{rest}"
    if not worse:
        rest = titles[tied[0]] if len(tied) == 1 else "any other model"
        has_folds = evidence.n_folds and not evidence.is_repeated
        folds = f"{evidence.n_folds} folds of " if has_folds else ""
        return f"{lead}, but {folds}these rows are too few to show a difference from {rest}."
    if len(tied) > len(worse) + 2:
        return (
            f"{lead}. Only {_names(worse, titles)} {_is(worse)} shown to "
            f"be worse: the other {len(tied)} are not significantly different from it."
        )
    return f"{lead}. {_names(tied, titles)} {_is(tied)} not significantly different from it."


def direction_in_words(found: dict[str, str]) -> str:
    if "class" in found:
        return f"{found['kind']} “{found['class']}”"
    return "in no one direction" if found["kind"] == "mixed" else found["kind"]


def _calibration(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    by_direction: dict[str, list[str]] = {}
    for model, found in verdict["miscalibrated"].items():
        by_direction.setdefault(direction_in_words(found), []).append(model)
    parts = [f"{_names(models, titles)} ({words})" for words, models in by_direction.items()]
    shown = f"Shown to be miscalibrated: {'; '.join(parts)}."
    rest = [model for model in evidence.ranked if model not in verdict["miscalibrated"]]
    if not rest:
        return shown
    highest = max(evidence.scores(model)["ece_high"] for model in rest)
    # Rounded up, since it is a bound.
    digits = 2 if highest >= 0.01 else 3
    bound = f"{math.ceil(highest * 10**digits) / 10**digits:.{digits}f}"
    if parts:
        who = titles[rest[0]] if len(rest) == 1 else "The others"
        return f"{shown} {who} could still have an ECE of up to {bound}."
    who = f"{titles[rest[0]]} is not" if len(rest) == 1 else "No model is"
    return f"{who} shown to be miscalibrated, but an ECE of up to {bound} is not ruled out."


def recalibration_effects(verdict: Verdict) -> dict[str, list[dict[str, str]]]:
    return {"helps": verdict["recalibration_helps"], "harms": verdict["recalibration_harms"]}


def _recalibration(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    if not evidence.contrasts["recalibration"]:
        return ""
    effects = []
    for verb, variants in recalibration_effects(verdict).items():
        by_model: dict[str, list[str]] = {}
        for variant in variants:
            by_model.setdefault(variant["model"], []).append(variant["calibrator"])
        by_calibrators: dict[str, list[str]] = {}
        for model, calibrators in by_model.items():
            by_calibrators.setdefault(", ".join(calibrators), []).append(model)
        if by_model:
            parts = (f"{_names(models, titles)} ({how})" for how, models in by_calibrators.items())
            effects.append(f"{verb} {'; '.join(parts)}")
    if not effects:
        return "Recalibration is not shown to help or harm."
    if not verdict["recalibration_helps"]:
        effects.insert(0, "is not shown to help")
    return f"Recalibration {', and '.join(effects)}."


def _families(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    if (families := verdict["families"]) is None:
        return ""
    quantum, classical = (
        f"{titles[families[name]]} ({evidence.scores(families[name])['brier']:.3f})"
        for name in ("quantum", "classical")
    )
    relations = {"quantum": "beats", "classical": "loses to", None: NO_DIFFERENCE}
    relation = relations[families["better"]]
    return f"The best quantum model, {quantum}, {relation} the best classical one, {classical}."


def _caution(verdict: Verdict, evidence: Evidence) -> str:
    notes = []
    if verdict["n_independent"] < ENOUGH_ROWS:
        grouped = verdict["n_independent"] < verdict["n_test"]
        unit = ("group" if grouped else "test row") + "s" * (verdict["n_independent"] != 1)
        notes.append(
            f"The data are too small for firm verdicts: with {verdict['n_independent']} {unit}, "
            "large faults can go unseen and intervals can be too narrow."
        )
    elif verdict["small_sample"]:
        notes.append(
            f"The data are too small for firm verdicts: the best model gets {verdict['n_errors']} "
            "of the rows wrong, so single rows can change the scores and the tests."
        )
    scores = evidence.scores(verdict["best"])
    if scores["brier_uncertainty"] == 0:
        notes.append("All test rows are of one class, so they cannot stand for the others.")
    elif scores["brier"] >= scores["brier_uncertainty"]:
        notes.append("Always predicting the class shares would score at least as well.")
    if verdict["too_few_resamples"]:
        notes.append("Among so many models, the resamples are too few to show miscalibration.")
    return " ".join(notes)


def describe_ranking(ranking: dict[str, Any], titles: Titles) -> list[str]:
    n_datasets, (first, rank) = len(ranking["datasets"]), next(iter(ranking["mean_ranks"].items()))
    leaders = [model for model, other in ranking["mean_ranks"].items() if other == rank]
    sentences = [
        f"Across {n_datasets} data sets, {_names(leaders, titles)} "
        f"{'has' if len(leaders) == 1 else 'have'} the best mean rank by Brier score "
        f"({rank:.1f} of {len(ranking['mean_ranks'])})."
    ]
    if (pvalue := ranking["friedman_pvalue"]) is not None:
        finding = "are not all alike" if pvalue <= LEVEL else "are not shown to differ"
        sentences.append(f"The models {finding} (Friedman's test, p {format_pvalue(pvalue)}).")
    beaten = [p["other"] for p in ranking["pairs"] if p["differ"] and p["model"] == first]
    if not ranking["can_differ"]:
        sentences.append(f"With only {n_datasets} data sets, no pair can be shown to differ.")
    elif beaten:
        sentences.append(f"{titles[first]} is shown to be better than {_names(beaten, titles)}.")
    else:
        sentences.append(f"No model is shown to be worse than {titles[first]}.")
    if ranking["left_out"]:
        left_out = _names(ranking["left_out"], titles)
        sentences.append(f"Left out for lack of a score on every data set: {left_out}.")
    return sentences


def format_pvalue(pvalue: float) -> str:
    return "< 0.001" if pvalue < 0.001 else f"= {pvalue:.3f}"
