"""Put verdicts into plain sentences. None calls a model calibrated: no test can show that."""

from collections.abc import Iterable, Mapping

from qbench.metrics.comparison import NEGLIGIBLE
from qbench.metrics.intervals import UNSEEN_EVENTS
from qbench.verdicts import use_sentences
from qbench.verdicts.judgement import ENOUGH_ROWS, Evidence, Models, beating_class_shares
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.words import direction_in_words, listing, name_variant, rounded_up

NO_DIFFERENCE = "is not significantly different from"
MAX_NAMED = 4
# With fewer rows or groups, even the sign test cannot reach the level.
FEWEST_TO_DECIDE = 6
# A gap that needs more rows is too small to be estimated well.
MAX_ROWS_NAMED = 1_000_000

Titles = Mapping[str, str]


def describe(verdict: Verdict, evidence: Evidence, models: Models) -> dict[str, str]:
    """Return the sentences by topic. A topic that does not apply is left out."""
    titles = {name: model.title for name, model in models.items()}
    sentences = {
        "best": _best(verdict, evidence, titles),
        "undecided": _undecided(verdict, evidence, titles),
        "class_shares": _class_shares(verdict, evidence, titles),
        "calibration": _calibration(verdict, evidence, titles),
        "recalibration": _recalibration(verdict, evidence, titles),
        "families": _families(verdict, evidence, titles),
        "ensemble": _ensembles(verdict, titles),
        "subgroups": use_sentences.in_subgroups(evidence, titles, of_periods=False),
        "periods": use_sentences.in_subgroups(evidence, titles, of_periods=True),
        "decisions": use_sentences.decisions(evidence, titles, *evidence.chosen()),
        "baseline": use_sentences.against_baseline(evidence, titles),
        "caution": _caution(verdict, evidence),
        "disagreement": _disagreement(verdict, evidence, titles),
        "recommendation": _recommendation(verdict, evidence, models),
    }
    if why := verdict["untested"].get("differences"):
        sentences |= dict.fromkeys(("class_shares", "recalibration", "families"), "")
        sentences["undecided"] = (
            f"There are {why} any difference between models, or from the class shares: it takes "
            f"{FEWEST_TO_DECIDE}, and there are {verdict['n_independent']}."
        )
    if why := verdict["untested"].get("calibration"):
        remedy = " Raise `metrics.n_resamples`, or --resamples." * verdict["too_few_resamples"]
        sentences["calibration"] = f"There are {why} the calibration.{remedy}"
    return {topic: text for topic, text in sentences.items() if text}


def list_titles(models: Iterable[str], titles: Titles) -> str:
    return listing(titles[model] for model in models)


def _is(models: list[str]) -> str:
    return "is" if len(models) == 1 else "are"


def _best(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    best, tied, worse = verdict["best"], verdict["tied_with_best"], verdict["worse_than_best"]
    brier, alike = evidence.scores(best)["brier"], [best, *_twins(verdict, evidence)]
    if not tied and not worse:
        return f"{titles[best]} has a Brier score of {brier:.3f}."
    verb = "has" if len(alike) == 1 else "share"
    lead = f"{list_titles(alike, titles)} {verb} the best test score (Brier {brier:.3f})."
    return f"{lead} Shown to be worse: {list_titles(worse, titles)}." if worse else lead


def _twins(verdict: Verdict, evidence: Evidence) -> list[str]:
    gaps = evidence.gaps[verdict["best"]]
    return [model for model in verdict["tied_with_best"] if abs(gaps[model]["mean"]) < NEGLIGIBLE]


def _undecided(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    """Bound the gaps that are not significant, and say how many rows would settle them."""
    best, twins = verdict["best"], _twins(verdict, evidence)
    if not (tied := [model for model in verdict["tied_with_best"] if model not in twins]):
        return ""
    who = list_titles(tied, titles) if len(tied) <= MAX_NAMED else f"The other {len(tied)} models"
    text = f"{who} {_is(tied)} not significantly different from {titles[best]}."
    bounds = sorted((b, m) for m in tied if (b := verdict["at_most_worse"][m]) is not None)
    needed = sorted(filter(None, (evidence.gaps[m][best]["rows_to_settle"] for m in tied)))
    if not bounds or not needed:
        return text
    text += f" {titles[bounds[0][1]]} is at most {rounded_up(bounds[0][0])} worse than the best"
    # More rows in the same groups would settle little.
    share = verdict["n_independent"] / verdict["n_test"]
    count = float(f"{needed[(len(needed) - 1) // 2] * share:.2g}")
    count = max(count, verdict["n_independent"] + 1)
    rows = f"about {count:,.0f}" if count <= MAX_ROWS_NAMED else f"more than {MAX_ROWS_NAMED:,}"
    rows += " groups" if share < 1 else " test rows"
    if len(tied) == 1:
        return f"{text}. If its gap is real, it would take {rows} to show it."
    text += f", and none of these is more than {rounded_up(bounds[-1][0])} worse."
    return f"{text} If the gaps are real, it would take {rows} to show half of them."


def _class_shares(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    useful = verdict["beat_class_shares"]
    rest = [model for model in evidence.ranked if model not in useful]
    brier = evidence.scores(verdict["best"])["brier_uncertainty"]
    claim = f"shown to beat always predicting the class shares (Brier {brier:.3f})."
    if not useful and verdict["recommended"]["model"]:
        return f"Only the model and calibrator that the inner predictions choose are {claim}"
    if len(evidence.ranked) == 1:
        return f"It is {'not ' * len(rest)}{claim}"
    if not useful:
        return f"No model is {claim}"
    if len(useful) <= len(rest):
        return f"Only {list_titles(useful, titles)} {_is(useful)} {claim}"
    return f"All models{f' but {list_titles(rest, titles)}' if rest else ''} are {claim}"


def no_model_is_useful(evidence: Evidence) -> str:
    """For a page or a message without the verdict. The baseline may be useful all the same."""
    who = "none"
    if evidence.baseline in beating_class_shares(evidence):
        who = f"only the baseline {evidence.baseline}"
    return (
        f"the study recommends no {'new ' * bool(evidence.baseline)}model, since {who} is shown to "
        "beat always predicting the class shares."
    )


def _recommendation(verdict: Verdict, evidence: Evidence, models: Models) -> str:
    if (baseline := verdict["baseline"]) and baseline["better"] == "baseline":
        return f"Keep {models[str(baseline['model'])].title}: it is better than the new model."
    if (model := verdict["recommended"]["model"]) is None:
        return "No new model is recommended." if baseline else "No model is recommended."
    scores = evidence.choice["scores"] if evidence.choice else evidence.scores(model)
    # The bootstrap cannot see errors that are too rare to appear among these rows.
    high = max(scores["brier_high"], UNSEEN_EVENTS / verdict["n_independent"])
    score = f"a Brier score of {scores['brier']:.3f} ({scores['brier_low']:.3f} to {high:.3f})"
    if not evidence.choice and len(evidence.ranked) == 1:
        return f"On new rows, expect {score}."
    name = name_variant(models[model].title, verdict["recommended"]["calibrator"])
    text = f"Use {name}, and expect {score}"
    if scores["brier"] >= scores["brier_uncertainty"]:
        text += ", which is no better than the class shares"
    if not evidence.choice and verdict["tied_with_best"]:
        return f"{text}, or a little more, since it was picked on these rows."
    if (other := verdict["alternative"]) is None:
        return f"{text}."
    kind = "a single model" if models[model].family == "ensemble" else "which is usually faster"
    gap = f"at most {rounded_up(other['at_most_worse'])}" if other["at_most_worse"] else "no"
    return f"{text}; {models[other['model']].title}, {kind}, is {gap} worse."


def _disagreement(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    """Explain a recommendation that goes against what the test rows show."""
    model, calibrator = evidence.chosen()
    if not verdict["recommended"]["model"] or verdict["best"] == evidence.baseline:
        return ""
    if model not in verdict["worse_than_best"]:
        helping = [v["calibrator"] for v in verdict["recalibration_helps"] if v["model"] == model]
        if calibrator != RAW or not helping:
            return ""
        return f"The inner predictions favour no calibrator, but the test rows favour {helping[0]}."
    if calibrator == RAW:
        best = titles[verdict["best"]]
        return f"The inner predictions favour {titles[model]}, but the test rows favour {best}."
    return (
        f"The comparisons above are without calibrators. {name_variant(titles[model], calibrator)} "
        f"has a test score of {evidence.scores(model, calibrator)['brier']:.3f}."
    )


def _calibration(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    by_direction: dict[str, list[str]] = {}
    for model, found in verdict["miscalibrated"].items():
        by_direction.setdefault(direction_in_words(found), []).append(model)
    parts = [f"{list_titles(models, titles)} ({words})" for words, models in by_direction.items()]
    shown = f"Shown to be miscalibrated: {'; '.join(parts)}."
    rest = [model for model in evidence.ranked if model not in verdict["miscalibrated"]]
    if not rest:
        return shown
    bound = rounded_up(max(evidence.scores(model)["ece_high"] for model in rest))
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
            parts = (
                f"{list_titles(models, titles)} ({how})" for how, models in by_calibrators.items()
            )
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


def _ensembles(verdict: Verdict, titles: Titles) -> str:
    return " ".join(
        f"{titles[model]} is a weighted mean of "
        f"{listing(f'{titles[member]} ({weight:.0%})' for member, weight in weights.items())}."
        for model, weights in verdict["ensembles"].items()
    )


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
    if evidence.scores(verdict["best"])["brier_uncertainty"] == 0:
        notes.append("All test rows are of one class, so they cannot stand for the others.")
    if evidence.cuts:
        notes.append(
            f"The time limit cut the work on {len(evidence.cuts)} of the {len(evidence.assessed)} "
            "models, which may do better with a longer one."
        )
    return " ".join(notes)
