"""From probabilities and costs to decisions, and how they turn out. No test row sets the rule."""

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.clusters import critical_value
from qbench.metrics.comparison import Z
from qbench.metrics.intervals import (
    UNSEEN_EVENTS,
    Bootstrap,
    Interval,
    variance_of_sum,
    wilson,
    with_ends,
)
from qbench.metrics.predictions import Predictions
from qbench.metrics.risk import UNDEFINED
from qbench.metrics.weights import effective_size, normalised, part, weighted, weighted_mean
from qbench.verdicts.shapes import Scores
from qbench.verdicts.stakes import Matrix, threshold

# A missed event over a false alarm: common ratios whose thresholds are no whole percent.
COST_RATIOS = (1 / 10, 1 / 5, 1 / 2, 2, 5, 10, 20, 50, 100)
RARE_SHARE, LAST_DECADE = 0.1, 6


def decide(proba: NDArray, costs: Matrix, positive: int) -> NDArray:
    """Return the class of least expected cost. On the threshold, that is the event."""
    if len(costs) == 2:
        return np.where(proba[:, positive] >= threshold(costs, positive), positive, 1 - positive)
    return (proba @ np.array(costs)).argmin(axis=1)


def outcomes(rows: Predictions, costs: Matrix, bootstrap: Bootstrap) -> Scores:
    """Without a model, the best decision is the same for all rows."""
    decided, matrix = decide(rows.proba, costs, rows.positive), np.array(costs)
    found = {"cost_without_model": float(np.average(matrix[rows.y], 0, rows.sample_weight).min())}
    intervals = {"cost_per_row": _cost(rows.y, decided, matrix, bootstrap)}
    if rows.is_binary:
        found["threshold"] = cut = threshold(costs, rows.positive)
        intervals |= _rates(rows, cut) | {"net_benefit_at_threshold": net_benefit(rows, cut)}
    return found | with_ends(intervals)


def by_threshold(repeats: list[Predictions]) -> dict[str, list[float | None]]:
    """The table of two classes by threshold: columns of means over the repeats, and no row."""
    cuts = _thresholds(repeats[0])
    tables = [[_at(cut, rows) for cut in cuts] for rows in repeats]
    values = np.ma.masked_invalid(np.array([[[*row.values()] for row in t] for t in tables], float))
    return {
        name: [None if mean is None else float(f"{mean:.8g}") for mean in means]
        for name, means in zip(tables[0][0], values.mean(axis=0).T.tolist(), strict=True)
    }


def _thresholds(rows: Predictions) -> list[float]:
    """Each percent, smaller steps for a rare event, and the threshold of the study's costs."""
    share = rows.mean(rows.events)
    cuts = [*np.arange(1, 100) / 100, *(1 / (1 + ratio) for ratio in COST_RATIOS)]
    if 0 < share < RARE_SHARE:
        steps = (half / 2 / 10**k for k in range(2, LAST_DECADE) for half in range(2, 20))
        cuts += [cut for cut in steps if cut >= share / 10]
    cuts += [threshold(rows.costs, rows.positive)] if rows.costs else []
    # Of two that differ only by rounding, the later one stays.
    return sorted({round(cut, 10): cut for cut in cuts}.values())


def _at(cut: float, rows: Predictions) -> dict[str, float]:
    events, flagged = rows.events, rows.risks >= cut
    share, missed = rows.mean(events), events & ~flagged
    return {
        "threshold": cut,
        "n_events": int(np.count_nonzero(events)),
        "n_flagged": int(np.count_nonzero(flagged)),
        "n_missed": int(np.count_nonzero(missed)),
        "share_flagged": rows.mean(flagged),
        "share_missed": rows.mean(missed),
        "net_benefit_of_all": share - (1 - share) * (cut / (1 - cut)),
        **with_ends(_rates(rows, cut) | {"net_benefit": net_benefit(rows, cut)}),
    }


def _rates(rows: Predictions, cut: float) -> dict[str, Interval]:
    events, flagged = rows.events, rows.risks >= cut
    among = {
        "sensitivity_at_threshold": events,
        "specificity_at_threshold": ~events,
        "ppv": flagged,
        "npv": ~flagged,
    }
    return {name: share_interval(rows, events == flagged, own) for name, own in among.items()}


def net_benefit(rows: Predictions, cut: float) -> Interval:
    """Combine two shares' intervals (Zou and Donner 2008), which allow for unseen errors."""
    events, flagged = rows.events, rows.risks >= cut
    right, wrong = share_interval(rows, flagged & events), share_interval(rows, flagged & ~events)
    a, b, odds = right.value, wrong.value, cut / (1 - cut)
    # No row is in both shares, so their errors have minus this correlation.
    correlation = (a * b / ((1 - a) * (1 - b))) ** 0.5 if a and b else 0

    def margin(first: float, second: float) -> float:
        return (first**2 + second**2 + 2 * correlation * first * second) ** 0.5

    value = a - odds * b
    down = margin(a - right.low, odds * (wrong.high - b))
    return Interval(value, value - down, value + margin(right.high - a, odds * (b - wrong.low)))


def _cost(y: NDArray, decided: NDArray, costs: NDArray, bootstrap: Bootstrap) -> Interval:
    """The bootstrap cannot see a costly error that is too rare to appear among these rows."""
    cost = bootstrap.mean_interval(costs[y, decided])
    unseen = np.zeros(costs.shape, bool)
    unseen[:, decided] = True
    unseen[y, decided] = False
    rise = costs[unseen].max(initial=cost.value) - cost.value
    high = cost.value + rise * min(UNSEEN_EVENTS / bootstrap.n_effective, 1)
    return Interval(cost.value, cost.low, max(cost.high, float(high)))


def share_interval(rows: Predictions, hits: NDArray, among: NDArray | None = None) -> Interval:
    """Wilson's interval. Uneven weights, and rows of a group that are alike, count for less."""
    groups, weights = rows.groups, rows.sample_weight
    if among is not None:
        own = np.flatnonzero(among)
        hits, groups, weights = hits[own], part(groups, own), normalised(part(weights, own))
    if not len(hits):
        return UNDEFINED
    share, n_rows = weighted_mean(hits, weights), effective_size(len(hits), weights)
    if groups is not None or weights is not None:
        variance = variance_of_sum(weighted(hits - share, weights) / len(hits), groups)
        n_groups = effective_size(len(hits), weights, groups)
        alike = share * (1 - share) / variance if variance > 1e-15 else n_groups
        # Korn and Graubard's (1998) allowance for a variance from few groups.
        n_rows = min(n_rows, alike * (Z / critical_value(groups, weights)) ** 2)
    return Interval(share, *wilson(share, n_rows))
