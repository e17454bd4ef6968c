"""Score each centre's test rows, and combine the centres by a random-effects meta-analysis."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from qbench.metrics import risk
from qbench.metrics.comparison import Z
from qbench.metrics.inputs import resampled_groups
from qbench.metrics.intervals import N_BOOTSTRAPS, Bootstrap, with_ends
from qbench.metrics.predictions import Predictions
from qbench.metrics.proper import row_brier
from qbench.metrics.regression.random_effects import FEWEST_ESTIMATES, random_effects
from qbench.metrics.weights import effective_size, part, weighted
from qbench.verdicts.assessing import decisions
from qbench.verdicts.assessing.subgroups import FEWEST_ROWS
from qbench.verdicts.scoring import mean_scores
from qbench.verdicts.shapes import Centres, Scores

# To pick centres by their events would raise O:E. But far more than were expected must be seen.
FEWEST_EXPECTED, MANY_EVENTS = 5, 15

# The way to a scale on which a score is about normal over the centres, and back.
Scale = tuple[Callable, Callable]
PLAIN, LOG = (np.asarray, np.asarray), (np.log, np.exp)
ARCSINE = (lambda x: np.arcsin(np.sqrt(x)), lambda x: np.sin(np.clip(x, 0, np.pi / 2)) ** 2)
OF_TWO_CLASSES: dict[str, Scale] = {
    "auc_positive": (logit, expit),
    "oe_ratio": LOG,
    "calibration_slope": PLAIN,
    "net_benefit": PLAIN,
}
OF_MORE_CLASSES: dict[str, Scale] = {"brier": LOG, "accuracy": ARCSINE}


def by_centre(repeats: list[Predictions], labels: pd.Series, threshold: float) -> Centres:
    """`labels` has each test row's centre. All repeats test the rows in the same order."""
    first = repeats[0]
    scales = OF_TWO_CLASSES if first.is_binary else OF_MORE_CLASSES
    # Weighted risks add up to a number of sampled events once they are divided by this.
    event_weight = weighted(first.events, first.sample_weight).sum() / max(first.events.sum(), 1)
    found = Centres(scores={}, combined={key: [] for key in scales}, summary={})
    for name, members in labels.groupby(labels, observed=True).indices.items():
        scores = mean_scores([_score(rows.take(members), threshold) for rows in repeats])
        if first.is_binary:
            risks = np.mean([rows.risks[members] for rows in repeats], axis=0)
            total = weighted(risks, part(first.sample_weight, members)).sum()
            scores["n_expected"] = float(total / event_weight)
        found["scores"][str(name)] = scores
        for key in _fit_to_combine(scores):
            if scores.get(f"{key}_high", -np.inf) > scores.get(f"{key}_low", np.inf):
                found["combined"][key].append(str(name))
    for key, names in found["combined"].items():
        if len(names) >= FEWEST_ESTIMATES:
            found["summary"][key] = _combine([found["scores"][n] for n in names], key, *scales[key])
    if first.is_binary:
        found["threshold"] = threshold
    return found


def _score(rows: Predictions, threshold: float) -> Scores:
    rows = replace(rows, groups=resampled_groups(rows.groups, len(rows.y)))
    y, proba, groups, weights = rows.y, rows.proba, rows.groups, rows.sample_weight
    sizes: Scores = {"n_test": len(y), "n_effective": effective_size(len(y), weights, groups)}
    if rows.is_binary:
        return sizes | {
            "n_events": rows.events.sum(),
            "n_rarer": risk.cases_of_rarer_class(rows.events, groups),
            **risk.risk_scores(rows, ["auc_positive", "oe_ratio", "calibration_slope"]),
            **with_ends({"net_benefit": decisions.net_benefit(rows, threshold)}),
        }
    bootstrap = Bootstrap(len(y), groups, N_BOOTSTRAPS, np.random.default_rng(rows.seed), weights)
    brier = bootstrap.mean_interval(row_brier(y, proba))
    accuracy = decisions.share_interval(rows, rows.correct)
    return sizes | with_ends({"brier": brier, "accuracy": accuracy})


def _fit_to_combine(scores: Scores) -> list[str]:
    """The scores for which a centre is large enough."""
    if "n_events" not in scores:
        return list(OF_MORE_CLASSES) * (scores["n_effective"] >= FEWEST_ROWS)
    has_events = scores["n_expected"] >= FEWEST_EXPECTED or scores["n_events"] >= MANY_EVENTS
    has_both = scores["n_rarer"] >= risk.FEWEST_FOR_AUROC
    of_events, of_both = ["oe_ratio", "net_benefit"], ["auc_positive", "calibration_slope"]
    return of_events * has_events + of_both * has_both


def _combine(centres: list[Scores], key: str, there: Callable, back: Callable) -> Scores:
    """Each variance follows from the interval, so it allows for weights and groups as that does."""

    def estimate(scores: Scores) -> tuple[float, float]:
        if key == "oe_ratio" and not scores[key]:
            # Half an event stands for none, since the worst centre must not drop out.
            return np.log(0.5 / scores["n_expected"]), 1 / 0.5
        value, low, high = there([scores[key + end] for end in ("", "_low", "_high")])
        return value, ((high - low) / (2 * Z)) ** 2

    found = random_effects(*np.array(list(map(estimate, centres))).T)
    # exp overflows above 709.
    return {k: v if k in ("tau2", "i2") else float(back(min(v, 700))) for k, v in found.items()}
