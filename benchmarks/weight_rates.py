"""Simulate the error rates of the tests, intervals and noise floors for weighted samples.

    ./run python benchmarks/weight_rates.py [tests] [intervals] [floors] [--studies 1000]

Rows are sampled from a population in which the true probabilities are known, and get the inverse
of their chance as a weight. docs/statistics.md has a summary.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import softmax

from qbench import metrics
from qbench.metrics import risk
from qbench.metrics.calibration.redraws import BinnedError, redraw
from qbench.metrics.clusters import cluster_test, independent_units
from qbench.metrics.intervals import Bootstrap
from qbench.metrics.predictions import Predictions
from qbench.metrics.proper import row_brier
from qbench.metrics.regression.loess import calibration_curve

POPULATION = 400_000
RISKS = [risk.auroc, risk.slope, risk.intercept, risk.observed_to_expected]


@dataclass
class Design:
    """`chance` takes the labels, the column that the model sees, and one that it does not see."""

    intercepts: tuple[float, ...]
    chance: Callable
    n_rows: int = 1000
    group_size: int = 1

    @cached_property
    def population(self):
        """The rows of a group share the unseen column, and are sampled together."""
        rng, n_classes = np.random.default_rng(0), len(self.intercepts)
        seen = rng.normal(size=POPULATION)
        unseen = rng.normal(size=POPULATION // self.group_size).repeat(self.group_size)

        def given(seen, unseen):
            slopes = np.arange(n_classes) / (n_classes - 1)
            return softmax(self.intercepts + (1.5 * seen + unseen)[..., None] * slopes, axis=-1)

        y = (rng.random((POPULATION, 1)) > given(seen, unseen).cumsum(axis=1)[:, :-1]).sum(axis=1)
        # The calibrated probabilities are the means over the unseen column.
        nodes, masses = np.polynomial.hermite_e.hermegauss(12)
        proba = np.average([given(seen, node) for node in nodes], axis=0, weights=masses)
        chances = self.chance(y, seen, unseen).reshape(-1, self.group_size).max(axis=1)
        return y, proba, chances, chances.cumsum() / chances.sum()

    def sample(self, rng):
        y, proba, chances, limits = self.population
        drawn = np.searchsorted(limits, rng.random(self.n_rows // self.group_size))
        rows = (self.group_size * drawn[:, None] + np.arange(self.group_size)).ravel()
        weights = 1 / chances[drawn].repeat(self.group_size)
        groups = np.arange(len(drawn)).repeat(self.group_size) if self.group_size > 1 else None
        return y[rows], proba[rows], groups, weights / weights.mean()


def _cases(factor):
    return lambda y, seen, unseen: np.where(y == 1, factor, 1.0)


def _survey(y, seen, unseen):
    """Log-normal, with the middle 95% of the weights a factor of 50 apart."""
    return np.exp(0.6 * seen - 0.8 * unseen)


DESIGNS = {
    "case-control": Design((0, -4.3), _cases(20)),
    "case-control, 200 rows": Design((0, -4.3), _cases(20), 200),
    "case-control, 0.6% events": Design((0, -6.7), _cases(150)),
    "case-control by stratum": Design((0, -4.3), lambda y, _, u: np.where(y, 30, 1 + 4 * (u > 0))),
    "case-control, 250 groups": Design((0, -4.3), _cases(6), group_size=4),
    "survey": Design((0, -1), _survey),
    "survey, 200 rows": Design((0, -1), _survey, 200),
    "survey, 3 classes": Design((0, 0, -1), _survey),
    "survey, 100 groups": Design((0, -1), _survey, group_size=10),
}


def _sharpened(proba, factor):
    return softmax(factor * np.log(proba), axis=1)


def tests(design: Design, rng: np.random.Generator) -> dict[str, float]:
    y, proba, groups, weights = design.sample(rng)
    units = independent_units(groups, weights)

    def is_rejected(predicted):
        return cluster_test(y, predicted, units, weights)[0]["calibration_pvalue"] <= 0.05

    # Five equal models, and one with more noise.
    losses = [
        row_brier(y, softmax(np.log(proba) + rng.normal(0, noise, proba.shape), axis=1))
        for noise in [0.3] * 5 + [1.0]
    ]
    worse = metrics.compare_losses(
        np.column_stack(losses), groups=groups, sample_weight=weights, random_state=rng
    ).worse
    return {
        "calibration: false alarms": is_rejected(proba),
        "calibration: power": is_rejected(_sharpened(proba, 1.5)),
        "comparison: false alarms": worse[:-1].any(),
        "comparison: power": worse[-1],
    }


def true_scores(design: Design) -> dict[str, float]:
    y, proba = design.population[:2]
    found = {"brier": metrics.brier_score(y, proba), "accuracy": metrics.accuracy(y, proba)}
    return found | {measure.__name__: measure(y == 1, proba[:, 1]).value for measure in RISKS}


def intervals(design: Design, rng: np.random.Generator, truth: dict) -> dict[str, float]:
    y, proba, groups, weights = design.sample(rng)
    bootstrap = Bootstrap(len(y), groups, 399, rng, weights)
    found = {
        "brier": bootstrap.mean_interval(row_brier(y, proba)),
        "accuracy": bootstrap.share_interval(proba.argmax(axis=1) == y),
        **{measure.__name__: measure(y == 1, proba[:, 1], groups, weights) for measure in RISKS},
    }
    return {f"covers {name}": own.low <= truth[name] <= own.high for name, own in found.items()}


def floors(design: Design, rng: np.random.Generator) -> dict[str, float]:
    y, proba, groups, weights = design.sample(rng)
    rows = Predictions(y, proba, groups=groups, sample_weight=weights)
    redraw([error := BinnedError(proba, 15)], rows, 199, rng)
    (low, high), outcome = error.band(), error.means(error.hits)[..., 0]
    ece = Bootstrap(len(y), groups, 199, rng, weights).binned_interval(error, y)
    curve = calibration_curve(y == 1, proba[:, 1], groups, weights)
    return {
        "ece": ece.value,
        "ece floor": error.values()[1:].mean(),
        "covers ece": ece.low == 0,
        "marks in the band": np.mean(((low <= outcome) & (outcome <= high))[error.counts > 0]),
        "covers the curve": np.mean((curve.low <= curve.risk) & (curve.risk <= curve.high)),
    }


def rates(measure: Callable, design: Design, n_studies: int) -> pd.Series:
    rng, more = np.random.default_rng(1), [true_scores(design)] if measure is intervals else []
    return pd.DataFrame([measure(design, rng, *more) for _ in range(n_studies)]).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--studies", type=int, default=1000)
    given = parser.parse_args()
    for each in (tests, intervals, floors):
        if each.__name__ in (given.tables or [each.__name__]):
            table = pd.DataFrame({n: rates(each, d, given.studies) for n, d in DESIGNS.items()}).T
            print(
                f"\n{each.__name__}, in percent\n{(100 * table).round(1).to_string()}", flush=True
            )
