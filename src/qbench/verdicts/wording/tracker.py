"""A model's verdict as the tags and the description of its run in MLflow."""

from qbench.verdicts.judgement import NOT_TOLD_APART
from qbench.verdicts.options import COMPARED, RAW
from qbench.verdicts.shapes import Scores, Verdict
from qbench.verdicts.wording import words

RANKS = {"best": "best score", "worse": "worse than the best"} | words.SHOWN_AS


def verdict_tags(model: str, verdict: Verdict) -> dict[str, str]:
    standing = verdict["standings"][model][RAW]
    rank, kind = str(standing["against_best"]), str(standing["miscalibration"])
    fault = standing["fault"]
    return {
        "verdict": RANKS.get(rank, rank),
        "miscalibration": words.direction_in_words(fault)
        if fault
        else words.SHOWN_AS.get(kind, kind),
        "recommended": str(model == verdict["recommended"]["model"]).lower(),
    }


def verdict_points(model: str, verdict: Verdict, scores: Scores) -> dict[str, str]:
    """Plain texts by their headings. They may hold the user's names."""
    standings, points = verdict["standings"][model], {}
    if model == verdict["recommended"]["model"]:
        points["Recommended."] = verdict["sentences"]["recommendation"]
    ranks = {
        "best": "the best test score",
        "worse": f"shown to be worse than {verdict['best']}",
        NOT_TOLD_APART: f"not significantly different from {verdict['best']}, the best",
    }
    rank = standings[RAW]["against_best"]
    primary = COMPARED[verdict.get("primary", "brier")]
    score = f"{primary.number(scores)} ({words.interval_in_words(primary, *primary.ends(scores))})"
    points[f"{words.capitalised(primary.noun)}:"] = f"{score}, {ranks.get(rank, rank)}."
    points["Miscalibration:"] = (
        f"{verdict_tags(model, verdict)['miscalibration']} (p = "
        f"{standings[RAW]['miscalibration_pvalue']:.2g}). This is miscalibration_pvalue: "
        "calibration_pvalue is not adjusted for the number of models."
    )
    for effect in ("helps", "harms"):
        if names := [name for name, row in standings.items() if row.get("effect") == effect]:
            points[f"Recalibration {effect}:"] = f"{', '.join(names)}."
    return points
