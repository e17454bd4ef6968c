"""Score the new rows that have labels, as a study scores its test rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.data.description import Description
from qbench.metrics.clusters import FEWEST_GROUPS
from qbench.metrics.inputs import resampled_groups
from qbench.metrics.weights import normalised, part
from qbench.monitor.new_data import NewData, copies_among
from qbench.monitor.result import TITLES
from qbench.saved.spec import Origin
from qbench.verdicts.assessing.assessment import Predictions, assess
from qbench.verdicts.judgement import ENOUGH_ROWS, shown_direction
from qbench.verdicts.shapes import Scores
from qbench.verdicts.wording.words import direction_in_words

# With fewer rows, only the ECE's interval holds. The bootstrap's of one row is a point.
FEWEST = 30
FEW_GROUPS = 5

Estimate = dict[str, Any]


def check_labelled(
    new: NewData,
    is_fresh: NDArray,
    proba: NDArray,
    description: Description,
    origin: Origin,
    calibrator: str,
) -> tuple[dict[str, Any] | None, list[str]]:
    """Return the findings, or None if no row has a label; and notes on them."""
    if new.y is None or not (used := is_fresh & new.is_labelled).any():
        return None, []
    y, classes = new.y[used], description["classes"]
    groups = None if new.groups is None else new.groups[used]
    if groups is None and origin.group_size > 1:
        groups = copies_among(new, used, description)
    groups = resampled_groups(groups, len(y))
    own = normalised(part(new.sample_weight, used))
    tested = Predictions(y, proba[used], 0, groups, origin.positive, sample_weight=own)
    assessed = assess([tested], origin.scoring)
    now, expected = assessed["scores"], origin.scores.get(calibrator, {})
    n_independent = len(y) if groups is None else len(np.unique(groups))
    if len(y) < FEWEST:
        now = {k: v for k, v in now.items() if not k.endswith("_low") or k == "ece_low"}
    scores = {
        name: {"now": _estimate(now, name), "expected": _estimate(expected, name)}
        for name in TITLES
        if name in now
    }
    fault, bias = shown_direction(assessed, classes, now.get("calibration_pvalue", 1)), None
    if fault and (k := assessed["direction"].get("class")) is not None:
        bias = {
            "class": classes[k],
            "mean_probability": float(np.average(proba[used, k], weights=own)),
            "share": float(np.average(y == k, weights=own)),
        }
    found = {
        "n_rows": len(y),
        "miscalibrated": bool(fault),
        "pvalue": now.get("calibration_pvalue"),
        "direction": direction_in_words(fault) if fault else None,
        "bias": bias,
        "ece_floor": now["ece_floor"],
        "miscalibrated_in_study": calibrator in origin.miscalibrated if expected else None,
        "brier_against_study": _against(scores["brier"]) if "calibration_pvalue" in now else None,
        "scores": scores,
    }
    n_fresh = is_fresh.sum()
    notes = {
        f"{len(y):,} of {n_fresh:,} rows are scored. If it is not chance which rows have a label, "
        "as when one outcome is known sooner, the scores are biased.": len(y) < n_fresh,
        f"With {n_independent} groups, the test of calibration finds only very large faults. Read "
        "the intervals too.": groups is not None and FEWEST_GROUPS <= n_independent < FEW_GROUPS,
        f"With under {ENOUGH_ROWS} independent labelled rows, the intervals may be too "
        "narrow.": n_independent < ENOUGH_ROWS,
        f"Without {origin.group!r}, only rows that are nearly equal count as a group. Add that "
        "column, or chance may pass for miscalibration.": bool(origin.group) and new.groups is None,
        "This model was saved without its scores. To see them too, give the study's "
        "folder.": not expected,
    }
    return found, [note for note, applies in notes.items() if applies]


def _estimate(scores: Scores, name: str) -> Estimate | None:
    def finite(key: str) -> float | None:
        return float(scores[key]) if np.isfinite(scores.get(key, np.nan)) else None

    # For two classes it is the same number, with an interval.
    name = "auc_positive" if name == "auc" and "auc_positive" in scores else name
    value, low, high = (finite(name + end) for end in ("", "_low", "_high"))
    if low is None or high is None:
        low = high = None
    return None if value is None else {"value": value, "low": low, "high": high}


def _against(loss: dict[str, Estimate | None]) -> str | None:
    """Claim a difference only if the two intervals do not overlap."""
    now, expected = loss["now"], loss["expected"]
    if now is None or expected is None or None in (now["low"], expected["low"]):
        return None
    if now["low"] > expected["high"]:
        return "worse"
    return "better" if now["high"] < expected["low"] else "no evidence"
