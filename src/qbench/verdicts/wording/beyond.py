"""Sentences on what lies beyond a study's rows: a new centre, and more data."""

from qbench.metrics.regression.random_effects import FEWEST_ESTIMATES
from qbench.verdicts.options import Compared
from qbench.verdicts.shapes import Centres, Scores
from qbench.verdicts.wording.words import listing

AT_A_CENTRE = {
    "auc_positive": "an AUROC",
    "oe_ratio": "an O:E",
    "calibration_slope": "a slope",
    "brier": "a Brier score",
    "accuracy": "an accuracy",
    "net_benefit": "a net benefit",
}


def new_centre(found: Centres, primary: str = "brier") -> str:
    """It names the net benefit only if the verdict rests on that."""
    n_centres, summary = len(found["scores"]), found["summary"]
    others = f"The other intervals and tests are for these {n_centres:,} centres together."
    if not (keys := [key for key in summary if key != "net_benefit" or key == primary]):
        return (
            "There are too few centres to say what to expect at a new one: it takes "
            f"{FEWEST_ESTIMATES} with enough rows of each class. {others}"
        )
    ranges = (
        f"{AT_A_CENTRE[k]} of {_span(summary[k], 'new', 4 if k == 'net_benefit' else 2)}"
        for k in keys
    )
    counts = sorted({len(found["combined"][key]) for key in keys})
    basis = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (len(counts) > 1)
    basis += " centres" + " that are large enough" * (counts[0] < n_centres)
    return (
        f"At a new centre, expect {listing(ranges)} (95% prediction intervals, from {basis}). "
        + others
    )


def more_data(title: str, score: Compared, points: list[Scores]) -> str:
    """Of the last doubling that was measured. It promises nothing for the next."""
    half, whole = points[-2:]
    step = (
        f"from {half['n_train']:,.0f} to {whole['n_train']:,.0f} training rows, the {score.noun} "
        f"of {title} went from {_number(half['score'], 4)} to {_number(whole['score'], 4)}"
    )
    if "gain_low" not in half:
        return f"The test rows are too few to tell whether more data would help: {step}."
    answer = "was still helping" if half["gain_low"] > 0 else "is not shown to help"
    gain = f"{_number(half['gain'], 4)} ({_span(half, 'gain', 4)})"
    if 0 < half["gain"] < whole["lead"]:
        # Nearly every model gains something, so the size is what matters.
        gain += f", or {half['gain'] / whole['lead']:.0%} of its lead over the class shares"
    return f"More data {answer}: {step}, a gain of {gain}."


def _span(scores: Scores, name: str, digits: int) -> str:
    return " to ".join(_number(scores[f"{name}_{end}"], digits) for end in ("low", "high"))


def _number(value: float, digits: int) -> str:
    return "over 100" if value > 100 else f"{value:z.{digits}f}".replace("-", "−")
