"""Put what the monitor found in words that need no statistics."""

from typing import Any

import numpy as np

from qbench.monitor.columns import Change
from qbench.verdicts.wording.words import counted, listing

SHOWN = 5
# The share of rows from which each word applies.
SIZES = {"large": 0.25, "moderate": 0.1, "small": 0.03, "tiny": 0.0}
SECONDS_A_DAY = 86_400
AGAINST_STUDY = {
    "worse": " Its Brier score is worse than the study expected.",
    "better": " Its Brier score is better than the study expected.",
    "no evidence": " Its Brier score shows no clear change from the study's.",
}


def size_in_words(size: float) -> str:
    return next(word for word, least in SIZES.items() if round(size, 9) >= least)


def ratio(before: float, now: float) -> float:
    """The change as a share of what was before, such as 0.45 from 2% to 2.9%."""
    return now / before - 1 if before else 0.0


def percentages(before: float, now: float) -> str:
    """Use as many decimals as it takes to show the change, and to tell a few rows from none.

    >>> percentages(0.2, 0.5), percentages(0.0, 0.0004), percentages(0.501, 0.504)
    ('20% to 50%', '0% to 0.04%', '50.1% to 50.4%')
    """
    gaps = [abs(now - before) / 3, before, now, 1 - before, 1 - now]
    smallest = min((gap for gap in gaps if gap > 1e-9), default=1)
    digits = int(np.clip(np.ceil(-np.log10(smallest) - 2.001), 0, 3))
    return " to ".join(f"{round(100 * share, digits):g}%" for share in (before, now))


def as_date(days: float) -> str:
    return str(np.datetime64(round(days * SECONDS_A_DAY), "s")).removesuffix("T00:00:00")


def _numbers(*values: float) -> list[str]:
    """Four digits, or more where different values would look the same."""
    for digits in range(4, 16):
        rounded = [float(f"{value:.{digits}g}") for value in values]
        if len(set(rounded)) == len(set(values)):
            break
    return [f"{value:,.15g}" for value in rounded]


def describe_change(change: Change, kind: str, levels: list[str]) -> str:
    before, now = change.before, change.now
    if change.kind == "missing":
        subject = "missing"
    elif change.kind == "level":
        subject = repr(levels[int(change.value)])
    elif change.kind == "many_levels":
        subject = "a set of categories"
    else:
        limit = as_date(change.value) if kind == "date" else f"{change.value:,.7g}"
        words = ("up to", "after") if kind == "date" else ("at most", "above")
        # Name the side that grew.
        subject = f"{words[now < before]} {limit}" + " characters" * (kind == "text")
        before, now = (1 - before, 1 - now) if now < before else (before, now)
    return f"{subject} from {percentages(before, now)} of rows"


def describe_medians(before: float, now: float, kind: str) -> str:
    if kind == "date":
        return f"median from {as_date(before)[:10]} to {as_date(now)[:10]}"
    return "median {}from {} to {}".format("length " * (kind == "text"), *_numbers(before, now))


def describe_unseen(unseen: list[str], share: float) -> str:
    shown = percentages(0, share).removeprefix("0% to ")
    return f"new categories in {shown} of rows ({listing(map(repr, unseen), SHOWN)})"


def describe_columns(columns: list[dict[str, Any]], can_be_tested: bool) -> str:
    if not columns:
        return "Images have no columns to compare."
    moved = [column for column in columns if column["drifted"]]
    if not moved and not can_be_tested:
        return "There are too few rows to test whether a column has moved."
    if not moved:
        return f"There is no evidence that any column has moved ({len(columns):,} compared)."
    verb = "has" if len(moved) == 1 else "have"
    return f"{len(moved):,} of {counted(len(columns), 'column')} {verb} moved."


def describe_predictions(found: dict[str, Any], positive: str | None) -> str:
    means = found["mean_probability"]
    label = positive or max(means, key=lambda k: abs(means[k]["now"] - means[k]["before"]))
    verdict = f"have moved ({found['magnitude']})" if found["moved"] else "show no clear move"
    text = f"The predictions {verdict}. The mean probability of {label!r} went from "
    text += percentages(**means[label])
    if found["moved"] and (change := round(ratio(**means[label]), 2)):
        text += f", which is {abs(change):,.0%} {'higher' if change > 0 else 'lower'}"
    if found["moved"] and (confidence := found["mean_confidence"]):
        text += f". That of the predicted class went from {percentages(**confidence)}"
    return text + "."


def describe_labelled(found: dict[str, Any], event: str | None) -> str:
    rows, ece = counted(found["n_rows"], "labelled row"), found["scores"]["ece"]["now"]
    if found["miscalibrated"]:
        text = f"On {rows}, the model is miscalibrated ({found['direction']})"
        # The ECE is that of the predicted class, and a bias can cancel out in it.
        if bias := found["bias"]:
            who, means = "that class", np.array([bias["mean_probability"], bias["share"]])
            if event not in (None, bias["class"]):
                # 94% against 91% would hide that a rare event has become 50% more common.
                who, means = f"“{event}”", 1 - means
            promised, share = percentages(*means).split(" to ")
            text += f": it gives {who} {promised} on average, and {share} of the rows have it"
        elif ece["value"] > found["ece_floor"]:
            text += (
                f": its ECE is {ece['value']:.3f}, where chance alone would give "
                f"{found['ece_floor']:.3f}"
            )
        text += "."
        text += " The study had shown that too." * bool(found["miscalibrated_in_study"])
    elif found["pvalue"] is None:
        text = f"The {rows} are in too few groups to test the calibration."
    else:
        text = (
            f"On {rows}, the model is not shown to be miscalibrated, but an ECE of up to "
            f"{ece['high']:.3f} is not ruled out."
        )
    text += AGAINST_STUDY.get(found["brier_against_study"], "")
    return text + " `qbench update` can correct the model with these rows." * found["miscalibrated"]
