"""Verdicts as plain sentences, for the terminal and verdicts.json. The other media quote them.

None calls a model calibrated: no test can show that.
"""

from typing import Any

from qbench.metrics.comparison import NEGLIGIBLE
from qbench.metrics.intervals import UNSEEN_EVENTS
from qbench.verdicts.contrasts import CHOICE
from qbench.verdicts.judgement import ENOUGH_ROWS, TOO_SMALL, Evidence, Models, miscalibration_in
from qbench.verdicts.options import COMPARED, RAW
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.wording import words
from qbench.verdicts.wording.beyond import new_centre
from qbench.verdicts.wording.differences import against_baseline, beaten_model, other_differences
from qbench.verdicts.wording.words import Titles, amount, list_titles, listing, name_variant

TOO_LITTLE_DATA = "The data are too small for firm verdicts"
MAX_SUBGROUPS_NAMED = 6
# With fewer rows or groups, even the sign test cannot reach the level.
FEWEST_TO_DECIDE = 6
# A gap that needs more rows is too small to be estimated well.
MAX_ROWS_NAMED = 1_000_000


def describe(verdict: Verdict, evidence: Evidence, models: Models) -> dict[str, str]:
    """Return the sentences by topic. A topic that does not apply is left out."""
    titles = {name: model.title for name, model in models.items()}
    sentences = {
        "primary": _primary(evidence),
        "best": _best(verdict, evidence, titles),
        "undecided": _undecided(verdict, evidence, titles),
        "class_shares": _class_shares(verdict, evidence, titles),
        "calibration": _calibration(verdict, evidence, titles),
        "recalibration": _recalibration(verdict, evidence, titles),
        "families": _families(verdict, evidence, titles),
        "ensemble": _ensembles(verdict, titles),
        "subgroups": _in_subgroups(evidence, titles, of_periods=False),
        "periods": _in_subgroups(evidence, titles, of_periods=True),
        "decisions": decisions(evidence, titles, *evidence.chosen()),
        "baseline": against_baseline(verdict, evidence, titles) + beaten_model(evidence, titles),
        "differences": other_differences(verdict, evidence, titles),
        "centres": new_centre(evidence.centres, evidence.primary.name) if evidence.centres else "",
        "weights": _weights(verdict, evidence),
        "caution": _caution(verdict, evidence),
        "disagreement": _disagreement(verdict, evidence, titles),
        "recommendation": _recommendation(verdict, evidence, models),
    }
    if why := verdict["untested"].get("differences"):
        sentences |= dict.fromkeys(("class_shares", "recalibration", "families", "differences"), "")
        sentences["undecided"] = (
            f"There are {why} any difference between models, or from the class shares: it takes "
            f"{FEWEST_TO_DECIDE}, and there are {verdict['n_independent']}."
        )
    if why := verdict["untested"].get("calibration"):
        remedy = " Raise `metrics.n_resamples`, or --resamples." * verdict["too_few_resamples"]
        sentences["calibration"] = f"There are {why} the calibration.{remedy}"
    return {topic: text for topic, text in sentences.items() if text}


def _primary(evidence: Evidence) -> str:
    primary, parts = evidence.primary, []
    if primary.name != "brier":
        cut = evidence.scores(evidence.ranked[0]).get("threshold")
        at = f" at a threshold of {cut:.3g}" if primary.name == "net_benefit" else ""
        parts.append(f"The verdict rests on the {primary.noun}{at} ({primary.better} is better).")
        if evidence.contrasts["recalibration"]:
            parts.append("Calibrators are still chosen and judged by the Brier score.")
    if first := evidence.choice and evidence.choice.get("first_primary"):
        parts.append(
            f"The study first ran with the {COMPARED[first].noun}. If the {primary.noun} was named "
            "after the results were seen, its tests overstate the evidence."
        )
    return " ".join(parts)


def _best(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    best, tied, worse = verdict["best"], verdict["tied_with_best"], verdict["worse_than_best"]
    primary, scores = evidence.primary, evidence.scores(best)
    if not tied and not worse:
        return f"{titles[best]} has {words.a_score_of(primary, scores)}."
    alike, score = [best, *_twins(verdict, evidence)], words.score_in_words(primary, scores)
    verb = "has" if len(alike) == 1 else "share"
    lead = f"{list_titles(alike, titles)} {verb} the best test score ({score})."
    return f"{lead} Shown to be worse: {list_titles(worse, titles)}." if worse else lead


def _twins(verdict: Verdict, evidence: Evidence) -> list[str]:
    gaps = evidence.gaps[verdict["best"]]
    return [model for model in verdict["tied_with_best"] if abs(gaps[model]["mean"]) < NEGLIGIBLE]


def _undecided(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    """Bound the gaps that are not significant, and say how many rows would settle them."""
    best, twins = verdict["best"], _twins(verdict, evidence)
    if not (tied := [model for model in verdict["tied_with_best"] if model not in twins]):
        return ""
    who = (
        list_titles(tied, titles)
        if len(tied) <= words.MAX_NAMED
        else f"The other {len(tied)} models"
    )
    text = f"{who} {words.is_or_are(tied)} not significantly different from {titles[best]}."
    bounds = sorted((b, m) for m in tied if (b := verdict["at_most_worse"][m]) is not None)
    needed = sorted(filter(None, (evidence.gaps[m][best]["rows_to_settle"] for m in tied)))
    if not bounds or not needed:
        return text
    text += (
        f" {titles[bounds[0][1]]} is at most {words.rounded_up(bounds[0][0])} worse than the best"
    )
    # More rows in the same groups would settle little.
    share = verdict["n_independent"] / verdict["n_test"]
    count = float(f"{needed[(len(needed) - 1) // 2] * share:.2g}")
    count = max(count, verdict["n_independent"] + 1)
    rows = f"about {count:,.0f}" if count <= MAX_ROWS_NAMED else f"more than {MAX_ROWS_NAMED:,}"
    rows += " groups" if share < 1 else " test rows"
    if len(tied) == 1:
        return f"{text}. If its gap is real, it would take {rows} to show it."
    text += f", and none of these is more than {words.rounded_up(bounds[-1][0])} worse."
    return f"{text} If the gaps are real, it would take {rows} to show half of them."


def _class_shares(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    useful = verdict["beat_class_shares"]
    rest = [model for model in evidence.ranked if model not in useful]
    score = words.score_in_words(evidence.primary, evidence.class_share_scores)
    claim = f"shown to beat always predicting the class shares ({score})."
    if not useful and CHOICE in evidence.useful:
        return f"Only the model and calibrator that the inner predictions choose are {claim}"
    if verdict["recommended"]["model"] in rest and verdict["recommended"]["calibrator"] != RAW:
        claim += " That is without calibrators."
    if len(evidence.ranked) == 1:
        return f"It is {'not ' * len(rest)}{claim}"
    if not useful:
        return f"No model is {claim}"
    if len(useful) <= len(rest):
        return f"Only {list_titles(useful, titles)} {words.is_or_are(useful)} {claim}"
    return f"All models{f' but {list_titles(rest, titles)}' if rest else ''} are {claim}"


def no_model_is_useful(evidence: Evidence) -> str:
    """For a page or a message without the verdict. The baseline may be useful all the same."""
    is_useful = evidence.baseline in evidence.useful
    who = f"only the baseline {evidence.baseline}" if is_useful else "none"
    return (
        f"the study recommends no {'new ' * bool(evidence.baseline)}model, since {who} is shown to "
        "beat always predicting the class shares."
    )


def _recommendation(verdict: Verdict, evidence: Evidence, models: Models) -> str:
    if (model := verdict["recommended"]["model"]) is None:
        return "No new model is recommended." if verdict["baseline"] else "No model is recommended."
    scores = used["scores"] if (used := evidence.handed_over) else evidence.scores(model)
    primary = evidence.primary
    low, high = primary.ends(scores)
    if not primary.is_of_risk:
        # The bootstrap cannot see errors that are too rare to appear among these rows.
        high = max(high, UNSEEN_EVENTS / evidence.n_effective)
    score = words.a_score_of(primary, scores)
    score += f" ({words.interval_in_words(primary, low, high)})" * (low < high)
    if not evidence.choice and len(evidence.ranked) == 1:
        return f"On new rows, expect {score}."
    name = name_variant(models[model].title, verdict["recommended"]["calibrator"])
    text = f"Use {name}, and expect {score}"
    if evidence.baseline_wins:
        text = f"Keep {name}: it is better than the new model. Expect {score}"
    if primary.loss(scores) >= primary.loss(evidence.class_share_scores):
        text += ", which is no better than the class shares"
    if not evidence.choice and verdict["tied_with_best"]:
        worse = "more" if primary.sign > 0 else "less"
        return f"{text}, or a little {worse}, since it was picked on these rows."
    if (other := verdict["alternative"]) is None:
        return f"{text}."
    kind = "a single model" if models[model].family == "ensemble" else "which is usually faster"
    bound = other["at_most_worse"]
    folds = evidence.choice["folds"] if evidence.choice else []
    if {(fold["model"], fold["calibrator"]) for fold in folds} == {(verdict["best"], RAW)}:
        # The choice is then the best model, and one gap should not be given two bounds.
        bound = max(verdict["at_most_worse"].get(other["model"]) or bound, 0)
    gap = f"at most {words.rounded_up(bound)}" if bound else "no"
    return f"{text}; {models[other['model']].title}, {kind}, is {gap} worse than this choice."


def _disagreement(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    """Explain a recommendation that goes against what the test rows show."""
    model, calibrator = evidence.chosen()
    if not verdict["recommended"]["model"] or evidence.baseline in (model, verdict["best"]):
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
        f"has a test score of {evidence.primary.number(evidence.scores(model, calibrator))}."
    )


def _calibration(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    by_direction: dict[str, list[str]] = {}
    for model, found in verdict["miscalibrated"].items():
        by_direction.setdefault(words.direction_in_words(found), []).append(model)
    parts = [f"{list_titles(models, titles)} ({way})" for way, models in by_direction.items()]
    shown = f"Shown to be miscalibrated: {'; '.join(parts)}."
    rest = [model for model in evidence.ranked if model not in verdict["miscalibrated"]]
    if not rest:
        return shown
    bound = words.rounded_up(max(evidence.scores(model)["ece_high"] for model in rest))
    if parts:
        who = titles[rest[0]] if len(rest) == 1 else "The others"
        return f"{shown} {who} could still have an ECE of up to {bound}."
    who = f"{titles[rest[0]]} is not" if len(rest) == 1 else "No model is"
    return f"{who} shown to be miscalibrated, but an ECE of up to {bound} is not ruled out."


def _recalibration(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    if not evidence.contrasts["recalibration"]:
        return ""
    effects = []
    for effect in ("helps", "harms"):
        models: dict[str, list[str]] = {}
        for model in evidence.assessed:
            standings = verdict["standings"][model]
            if names := [name for name, row in standings.items() if row.get("effect") == effect]:
                models.setdefault(", ".join(names), []).append(model)
        if parts := [f"{list_titles(own, titles)} ({how})" for how, own in models.items()]:
            effects.append(f"{effect} {'; '.join(parts)}")
    if not effects:
        return "Recalibration is not shown to help or harm."
    if not verdict["recalibration_helps"]:
        effects.insert(0, "is not shown to help")
    return f"Recalibration {', and '.join(effects)}."


def _families(verdict: Verdict, evidence: Evidence, titles: Titles) -> str:
    if (families := verdict["families"]) is None:
        return ""
    quantum, classical = (
        f"{titles[families[name]]} ({evidence.primary.number(evidence.scores(families[name]))})"
        for name in ("quantum", "classical")
    )
    relations = {"quantum": "beats", "classical": "loses to", None: words.NO_DIFFERENCE}
    relation = relations[families["better"]]
    return f"The best quantum model, {quantum}, {relation} the best classical one, {classical}."


def _ensembles(verdict: Verdict, titles: Titles) -> str:
    return " ".join(
        f"{titles[model]} is a weighted mean of "
        f"{listing(f'{titles[member]} ({weight:.0%})' for member, weight in weights.items())}."
        for model, weights in verdict["ensembles"].items()
    )


def _unit(verdict: Verdict) -> str:
    return "group" if verdict["n_independent"] < verdict["n_test"] else "test row"


def _weights(verdict: Verdict, evidence: Evidence) -> str:
    if not evidence.is_weighted:
        return ""
    tested = words.counted(verdict["n_independent"], _unit(verdict))
    return (
        f"All scores and tests are weighted. The {tested} have an effective sample size of "
        f"{evidence.n_effective:,}."
    )


def _caution(verdict: Verdict, evidence: Evidence) -> str:
    notes = []
    if evidence.n_effective < ENOUGH_ROWS:
        unit = "effective " * evidence.is_weighted + _unit(verdict)
        why = "large faults can go unseen and intervals can be too narrow"
        notes.append(f"{TOO_LITTLE_DATA}: with {words.counted(evidence.n_effective, unit)}, {why}.")
    elif verdict["small_sample"]:
        why = "single rows can change the scores and the tests"
        errors = f"the best model gets {verdict['n_errors']} of the rows wrong"
        notes.append(f"{TOO_LITTLE_DATA}: {errors}, so {why}.")
    if evidence.scores(verdict["best"])["brier_uncertainty"] == 0:
        notes.append("All test rows are of one class, so they cannot stand for the others.")
    if evidence.cuts:
        notes.append(
            f"The time limit cut the work on {len(evidence.cuts)} of the {len(evidence.assessed)} "
            "models, which may do better with a longer one."
        )
    return " ".join(notes)


def decisions(evidence: Evidence, titles: Titles, model: str, calibrator: str) -> str:
    if "cost_per_row" not in (scores := evidence.scores(model, calibrator)):
        return ""
    rule = "decide for the class of least expected cost"
    if "threshold" in scores:
        rule = f"decide for “{evidence.event}” when its probability is at least "
        rule += f"{scores['threshold']:.3g}"
    others = [f"{amount(scores['cost_without_model'])} without a model"]
    if evidence.baseline in evidence.assessed and evidence.baseline != model:
        cost = evidence.scores(evidence.baseline)["cost_per_row"]
        others.insert(0, f"{amount(cost)} with {titles[evidence.baseline]}")
    own, low, high = (amount(scores[f"cost_per_row{end}"]) for end in ("", "_low", "_high"))
    return (
        f"With these costs, {rule}. {name_variant(titles[model], calibrator)} then costs "
        f"{own} per row ({low} to {high}), against {listing(others)}."
    )


def _in_subgroups(evidence: Evidence, titles: Titles, of_periods: bool) -> str:
    model, calibrator = evidence.chosen()
    found = [s for s in evidence.subgroups if s["is_period"] == of_periods and model in s["scores"]]
    if not found:
        return ""
    unit, name = "period" if of_periods else "subgroup", name_variant(titles[model], calibrator)
    faults = [
        f"{'' if of_periods else each['column'] + ' '}“{each['level']}” "
        f"({words.direction_in_words(each['miscalibrated'][model])})"
        for each in found
        if model in each["miscalibrated"]
    ]
    n_tested = sum(miscalibration_in(each, model) != TOO_SMALL for each in found)
    among = words.counted(n_tested, unit)
    if faults:
        text = f"{name} is shown to be miscalibrated in {len(faults)} of {among}: "
        text += f"{listing(faults, MAX_SUBGROUPS_NAMED)}."
    else:
        where = {1: f"the one {unit}", 2: f"either {unit}"}.get(n_tested, f"any of the {among}")
        text = f"{name} is not shown to be miscalibrated in {where}." if n_tested else ""
    if n_small := len(found) - n_tested:
        text += f" {n_small} {'more ' * bool(text)}{unit}{'s are' if n_small > 1 else ' is'}"
        text += " too small to test."
    return text.strip()


def describe_ranking(ranking: dict[str, Any], titles: Titles, noun: str) -> list[str]:
    ranks, n_datasets = ranking["mean_ranks"], len(ranking["datasets"])
    first = next(iter(ranks))
    leaders = [model for model in ranks if ranks[model] == ranks[first]]
    sentences = [
        f"Across {n_datasets} data sets, {list_titles(leaders, titles)} "
        f"{'has' if len(leaders) == 1 else 'have'} the best mean rank by "
        f"{COMPARED[ranking['primary']].noun} ({ranks[first]:.1f} of {len(ranks)})."
    ]
    if beaten := [p["other"] for p in ranking["pairs"] if p["differ"] and p["model"] == first]:
        conclusion = f"{titles[first]} is shown to be better than {list_titles(beaten, titles)}."
    elif ranking["can_differ"]:
        conclusion = f"No model is shown to be worse than {titles[first]}."
    else:
        why = f"{n_datasets} data sets cannot separate {len(ranks)} models"
        conclusion = f"There are too few {noun} to test: {why}."
    sentences.append(conclusion)
    if ranking["left_out"]:
        left_out = list_titles(ranking["left_out"], titles)
        sentences.append(f"Failed or not run on at least one data set, so not ranked: {left_out}.")
    return sentences
