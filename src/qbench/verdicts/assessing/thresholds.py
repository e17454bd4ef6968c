"""For two classes: how flagging the rows turns out at each threshold. It holds no single row."""

import numpy as np

from qbench.metrics.weights import weighted_share
from qbench.verdicts.assessing import decisions
from qbench.verdicts.assessing.predictions import Predictions
from qbench.verdicts.scoring import with_ends
from qbench.verdicts.stakes import threshold

# A missed event over a false alarm: common ratios whose thresholds are no whole percent.
COST_RATIOS = (1 / 10, 1 / 5, 1 / 2, 2, 5, 10, 20, 50, 100)
RARE_SHARE, LAST_DECADE = 0.1, 6


def by_threshold(repeats: list[Predictions]) -> dict[str, list[float | None]]:
    """The columns of the table by threshold. Like the scores, they are means over the repeats."""
    cuts = _thresholds(repeats[0])
    tables = [[_at(cut, rows) for cut in cuts] for rows in repeats]
    values = np.ma.masked_invalid(np.array([[[*row.values()] for row in t] for t in tables], float))
    return {
        name: [None if mean is None else float(f"{mean:.8g}") for mean in means]
        for name, means in zip(tables[0][0], values.mean(axis=0).T.tolist(), strict=True)
    }


def _thresholds(rows: Predictions) -> list[float]:
    """Each percent, smaller steps for a rare event, and the threshold of the study's costs."""
    share = weighted_share(rows.events, rows.sample_weight)
    cuts = [*np.arange(1, 100) / 100, *(1 / (1 + ratio) for ratio in COST_RATIOS)]
    if 0 < share < RARE_SHARE:
        steps = (half / 2 / 10**k for k in range(2, LAST_DECADE) for half in range(2, 20))
        cuts += [cut for cut in steps if cut >= share / 10]
    cuts += [threshold(rows.costs, rows.positive)] if rows.costs else []
    # Of two that differ only by rounding, the later one stays.
    return sorted({round(cut, 10): cut for cut in cuts}.values())


def _at(cut: float, rows: Predictions) -> dict[str, float]:
    events, flagged, weights = rows.events, rows.risks >= cut, rows.sample_weight
    share, missed = weighted_share(events, weights), events & ~flagged
    return {
        "threshold": cut,
        "n_events": np.count_nonzero(events),
        "n_flagged": np.count_nonzero(flagged),
        "n_missed": np.count_nonzero(missed),
        "share_flagged": weighted_share(flagged, weights),
        "share_missed": weighted_share(missed, weights),
        "net_benefit_of_all": share - (1 - share) * (cut / (1 - cut)),
        **with_ends(decisions.rates(rows, cut) | {"net_benefit": decisions.net_benefit(rows, cut)}),
    }
