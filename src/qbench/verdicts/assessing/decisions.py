"""From probabilities and costs to decisions, and how they turn out. No test row sets the rule."""

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.clusters import critical_value
from qbench.metrics.comparison import Z
from qbench.metrics.intervals import UNSEEN_EVENTS, Bootstrap, Interval, variance_of_sum, wilson
from qbench.metrics.risk import UNDEFINED
from qbench.metrics.weights import effective_size, normalised, part, weighted, weighted_share
from qbench.verdicts.assessing.predictions import Predictions
from qbench.verdicts.scoring import with_ends
from qbench.verdicts.shapes import Scores
from qbench.verdicts.stakes import Matrix, threshold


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
        intervals |= rates(rows, cut) | {"net_benefit_at_threshold": net_benefit(rows, cut)}
    return found | with_ends(intervals)


def rates(rows: Predictions, cut: float) -> dict[str, Interval]:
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
        hits, groups, weights = hits[among], part(groups, among), normalised(part(weights, among))
    if not len(hits):
        return UNDEFINED
    share, n_rows = weighted_share(hits, weights), effective_size(len(hits), weights)
    if groups is not None or weights is not None:
        variance = variance_of_sum(weighted(hits - share, weights) / len(hits), groups)
        n_groups = effective_size(len(hits), weights, groups)
        alike = share * (1 - share) / variance if variance > 1e-15 else n_groups
        # Korn and Graubard's (1998) allowance for a variance from few groups.
        n_rows = min(n_rows, alike * (Z / critical_value(groups, weights)) ** 2)
    return Interval(share, *wilson(share, n_rows))
