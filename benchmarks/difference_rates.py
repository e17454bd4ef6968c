"""Simulate the false alarms and the coverage of the paired differences between two risk models.

    ./run python benchmarks/difference_rates.py [--studies 500]

Two models see the true log-odds through equal noise, and a third through more. Under
cross-validation, each is a logistic regression on its view. docs/statistics.md has a summary.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from comparison_rates import N_FEATURES, N_FOLDS, _deal, linear
from scipy.special import expit

from qbench.verdicts.contrasts import _test
from qbench.verdicts.losses import Judge, ScoredRows

SCORES = ("log_loss", "auc", "net_benefit")
NOISE = np.array([0.5, 0.5, 1.5])[:, None, None]
POPULATION = 600_000


@dataclass(frozen=True)
class Design:
    """With `cases`, an event is so many times as likely to be sampled, and rows are weighted."""

    n_rows: int
    intercept: float
    threshold: float
    group_size: int = 1
    cases: int = 1
    n_repeats: int = 0

    def rows(self, n_rows: int, rng: np.random.Generator):
        groups = np.arange(n_rows) // self.group_size

        def draw(*shape):
            """Standard normal values, of which a group shares half the variance."""
            shared, own = rng.normal(size=(2, n_rows, *shape))
            return (shared[groups] + own) / 2**0.5

        hidden = draw(N_FEATURES)
        y = rng.random(n_rows) < expit(self.intercept + 0.6 * hidden.sum(axis=1) + 0.5 * draw())
        views = hidden + NOISE * draw(len(NOISE), N_FEATURES).swapaxes(0, 1)
        return y.astype(int), views, groups

    def fixed_risks(self, views):
        return expit(self.intercept + (0.6 * views / (1 + NOISE**2)).sum(axis=2))

    def judge(self, repeats: list[ScoredRows], seed: int = 0) -> Judge:
        return Judge(repeats, 2, seed, SCORES, threshold=self.threshold)


DESIGNS = {
    "1,000 rows, 30% events": Design(1000, -1.1, 0.3),
    "2,000 rows, 50 events": Design(2000, -4.5, 0.025),
    "500 rows, 12 events": Design(500, -4.5, 0.025),
    "1,000 rows in 100 groups": Design(1000, -1.1, 0.3, group_size=10),
    "case-control, weighted": Design(10_000, -4.5, 0.025, cases=20),
    "5 folds, 400 rows": Design(400, -1.1, 0.3, n_repeats=1),
    "5 folds, 2,000 rows, 50 events": Design(2000, -4.5, 0.025, n_repeats=1),
    "3 × 5 folds, 400 rows in 80 groups": Design(400, -1.1, 0.3, group_size=5, n_repeats=3),
}


def _losses(judge: Judge, risks: list) -> dict:
    """`risks` has the three models' for each repeat."""
    return {
        name: judge.losses([np.column_stack([1 - own[j], own[j]]) for own in risks])
        for j, name in enumerate(("first", "equal", "worse"))
    }


def _gaps(design: Design, y, risks) -> dict[str, float]:
    """The worse model's loss minus the first's."""
    losses = _losses(design.judge([ScoredRows(y, y, y)]), [risks])
    return {s: np.mean(losses["worse"][s][0] - losses["first"][s][0]) for s in SCORES}


def one_study(design: Design, rng: np.random.Generator) -> list[dict]:
    y, views, groups = design.rows(design.n_rows, rng)
    weights = np.where(y, 1.0, design.cases)
    kept = rng.random(len(y)) < 1 / weights
    y, views, groups, weights = y[kept], views[:, kept], groups[kept], weights[kept]
    repeats, risks = [], []
    for _ in range(design.n_repeats or 1):
        folds, own = np.zeros_like(y), design.fixed_risks(views)
        if design.n_repeats:
            folds = _deal(y, groups, rng)
            for test in folds == np.arange(N_FOLDS)[:, None]:
                own[:, test] = linear(views[:, ~test], y[~test], views[:, test], rng)
        repeats.append(ScoredRows(y, folds, groups, weights))
        risks.append(own)
    judge = design.judge(repeats, int(rng.integers(2**31)))
    losses, pairs, found = _losses(judge, risks), [("equal", "first"), ("worse", "first")], []
    for score in SCORES:
        gaps = _test({name: own[score] for name, own in losses.items()}, pairs, True, judge, score)
        found += [{**gap, "model": model} for (model, _), gap in zip(pairs, gaps, strict=True)]
    return found


def rates(design: Design, n_studies: int, rng: np.random.Generator) -> pd.Series:
    """Under cross-validation, the truth is the learners' mean gap on new rows."""
    y, views, _ = design.rows(POPULATION, rng)
    risks = design.fixed_risks(views)
    for rows in np.array_split(np.arange(POPULATION), 100) if design.n_repeats else ():
        labels, seen, _ = design.rows(design.n_rows * (N_FOLDS - 1) // N_FOLDS, rng)
        risks[:, rows] = linear(seen, labels, views[:, rows], rng)
    truth = _gaps(design, y, risks)
    found = pd.DataFrame([gap for _ in range(n_studies) for gap in one_study(design, rng)])
    true = found["score"].map(truth).where(found["model"] == "worse", 0)
    found["covers"] = (found["low"] <= true) & (true <= found["high"])
    equal, worse = (found[found["model"] == name].groupby("score") for name in ("equal", "worse"))
    return pd.concat({"false alarms": 1 - equal["covers"].mean(), "covers": worse["covers"].mean()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--studies", type=int, default=500)
    n_studies, rng = parser.parse_args().studies, np.random.default_rng(0)
    table = pd.DataFrame({name: rates(design, n_studies, rng) for name, design in DESIGNS.items()})
    print((100 * table.T).round(1).to_string())
