"""Simulate the error rates of the tests for grouped rows, and of the search for copies.

    ./run python benchmarks/group_rates.py [calibration] [columns] [copies]

docs/statistics.md and docs/data.md have a summary.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, softmax

from qbench.data.dataset import Dataset
from qbench.data.groups import with_copies_grouped
from qbench.metrics.clusters import cluster_test
from qbench.monitor.columns import Sample, compare_columns
from qbench.saved.spec import group_size
from qbench.support.errors import QbenchError

# The groups' sizes, and the correlation of the normal numbers behind two rows of a group.
DESIGNS = {
    "500 groups of 4, all alike": ([4] * 500, 1.0),
    "500 groups of 4": ([4] * 500, 0.5),
    "100 groups of 4, all alike": ([4] * 100, 1.0),
    "40 groups of 50": ([50] * 40, 0.1),
    "9 groups of 500, independent": ([500] * 9, 0.0),
    "9 groups of 500": ([500] * 9, 0.05),
    "9 groups of 50 to 1,500": ([50, 100, 150, 200, 300, 500, 700, 1000, 1500], 0.05),
    "3,700 and 8 groups of 100": ([3700] + [100] * 8, 0.05),
    "5 groups of 500": ([500] * 5, 0.05),
}


def correlated_normal(groups, correlation, n_columns, rng):
    shared, own = rng.normal(size=(2, len(groups), n_columns))
    return correlation**0.5 * shared[groups] + (1 - correlation) ** 0.5 * own


def _two_classes(risk):
    return np.column_stack([1 - risk, risk])


# From three normal numbers per row to the true probabilities, and from those to the predicted.
PREDICTIONS = {
    "calibrated": (lambda z: _two_classes(expit(1.5 * z[:, 0])), lambda p: p),
    "calibrated, 4.5% events": (lambda z: _two_classes(expit(0.7 * z[:, 0] - 3.3)), lambda p: p),
    "calibrated, 3 classes": (lambda z: softmax(z, axis=1), lambda p: p),
    "16% for 4.5%": (
        lambda z: _two_classes(expit(0.7 * z[:, 0] - 3.3)),
        lambda p: _two_classes(expit(logit(p[:, 1]) + 1.5)),
    ),
    "log-odds doubled": (
        lambda z: _two_classes(expit(1.5 * z[:, 0])),
        lambda p: _two_classes(expit(2 * logit(p[:, 1]))),
    ),
}


def calibration_alarms(design: str, predictions: str, n_studies: int, seed: int = 0) -> float:
    """Over all groups, the true probabilities are calibrated. Within one group they are not."""
    (sizes, correlation), (truth, predict) = DESIGNS[design], PREDICTIONS[predictions]
    rng, groups, alarms = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes), 0
    for _ in range(n_studies):
        z = correlated_normal(groups, correlation, 4, rng)
        proba = truth(z[:, :3])
        y = (ndtr(z[:, 3:]) > proba.cumsum(axis=1)[:, :-1]).sum(axis=1)
        alarms += cluster_test(y, predict(proba), groups)[0]["calibration_pvalue"] <= 0.05
    return alarms / n_studies


def column_alarms(design: str, factor: float, n_files: int, seed: int = 0) -> float:
    """Ten skewed columns, and new groups. With a `factor`, the share that names the first."""
    sizes, correlation = DESIGNS[design]
    rng, groups, alarms = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes), 0
    for _ in range(n_files):
        old, new = (np.exp(0.5 * correlated_normal(groups, correlation, 10, rng)) for _ in "on")
        new[:, 0] *= factor
        samples = (Sample(values, group_size(groups), groups) for values in (old, new))
        named = [any(c.is_shown for c in own) for own in compare_columns(*samples, [False] * 10)]
        alarms += any(named) if factor == 1 else named[0]
    return alarms / n_files


def subjects_kept_whole(n_columns: int, noise: float, seed: int) -> float:
    """100 subjects with 4 rows each. `noise` is in standard deviations of the subjects."""
    rng, subjects = np.random.default_rng(seed), np.arange(100).repeat(4)
    X = rng.normal(size=(100, n_columns))[subjects] + noise * rng.normal(size=(400, n_columns))
    groups = found_groups(X, rng.integers(2, size=100)[subjects])
    return 0 if groups is None else np.mean(np.ptp(groups.reshape(100, 4), axis=1) == 0)


def found_groups(X, y):
    data = Dataset(X.astype(float), y, ["a", "b"], dict.fromkeys(map(str, range(X.shape[1]))))
    return with_copies_grouped(data, "", no_group=False).groups


INDEPENDENT = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "long tails": lambda rng, shape: np.exp(2 * rng.normal(size=shape)),
    "rounded": lambda rng, shape: rng.normal(size=shape).round(1),
    "mostly 0": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) < 0.3),
    "unused accounts": lambda rng, s: rng.exponential(size=s) * (rng.random((s[0], 1)) < 0.6),
    "survey": lambda rng, shape: rng.integers(3, size=shape),
    "rare flags": lambda rng, shape: rng.random((shape[0], 3 * shape[1])) < 0.1,
    "one-hot": lambda rng, s: np.eye(4)[rng.integers(4, size=s)].reshape(s[0], -1),
}


def is_disturbed(kind: str, n_rows: int, n_columns: int, seed: int) -> bool:
    """Whether a table of independent rows is grouped or refused."""
    rng = np.random.default_rng(seed)
    X = INDEPENDENT[kind](rng, (n_rows, n_columns))
    y = (X[:, 0] > np.median(X[:, 0])) ^ (rng.random(n_rows) < rng.choice([0, 0.1, 0.5]))
    try:
        return found_groups(X, y.astype(int)) is not None
    except QbenchError:
        return True


def calibration() -> pd.DataFrame:
    rates = {p: {d: calibration_alarms(d, p, 2000) for d in DESIGNS} for p in PREDICTIONS}
    return 100 * pd.DataFrame(rates)


def columns() -> pd.DataFrame:
    moves = {"no move": 1, "times 1.3": 1.3, "doubled": 2}
    rates = {m: {d: column_alarms(d, f, 200) for d in DESIGNS} for m, f in moves.items()}
    return 100 * pd.DataFrame(rates)


def copies() -> pd.DataFrame:
    shapes = [(n, d) for n in (100, 400, 3000) for d in (1, 2, 3, 8, 20)]
    for kind in INDEPENDENT:
        found = [is_disturbed(kind, *shape, seed) for shape in shapes for seed in range(10)]
        print(f"{kind}: {sum(found)} of {len(found)} independent tables are grouped or refused")
    rates = {
        noise: {
            n: np.mean([subjects_kept_whole(n, noise, seed) for seed in range(10)])
            for n in (2, 3, 5, 10, 30)
        }
        for noise in (0.01, 0.05, 0.1, 0.3, 0.5)
    }
    return 100 * pd.DataFrame(rates)


if __name__ == "__main__":
    for table in (calibration, columns, copies):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            print(f"\n{table.__name__}, in percent\n{table().round(1).to_string()}", flush=True)
