"""Measure the false alarms and the power of `compare_losses`, with learners that are refitted.

Run: python benchmarks/comparison_rates.py [--studies N]. docs/statistics.md has a summary.

Each learner sees the hidden features through noise of its own, so all are equal by symmetry. To
measure the power, one more learner sees them through more noise.
"""

import argparse
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import expit, logit
from tqdm import tqdm

from qbench.metrics import compare_losses

N_MODELS, N_FOLDS, N_FEATURES = 13, 5, 4
NOISE, MORE_NOISE = 0.5, 2.0
GROUP_SIZE, N_NEIGHBOURS, TREE_DEPTH = 5, 10, 3


# A learner takes all views of the training rows and of the new rows: (views, rows, features).
def linear(X: NDArray, y: NDArray, new: NDArray, rng: np.random.Generator) -> NDArray:
    """Logistic regression with a ridge, by Newton's method."""
    X, new = (np.concatenate([v, np.ones_like(v[..., :1])], axis=2) for v in (X, new))
    weights, ridge = np.zeros((len(X), N_FEATURES + 1, 1)), np.diag([1] * N_FEATURES + [0.01])
    for _ in range(5):
        p = expit(X @ weights)
        gradient = X.mT @ (y[:, None] - p) - ridge @ weights
        weights += np.linalg.solve((X * (p * (1 - p))).mT @ X + ridge, gradient)
    return expit(new @ weights)[..., 0]


def neighbours(X: NDArray, y: NDArray, new: NDArray, rng: np.random.Generator) -> NDArray:
    trees = (KDTree(view, balanced_tree=False) for view in X)
    return y[[t.query(rows, N_NEIGHBOURS)[1] for t, rows in zip(trees, new, strict=True)]].mean(2)


def tree(X: NDArray, y: NDArray, new: NDArray, rng: np.random.Generator) -> NDArray:
    return np.array([_grow(view, y, rows, TREE_DEPTH) for view, rows in zip(X, new, strict=True)])


def _grow(X: NDArray, y: NDArray, new: NDArray, depth: int) -> NDArray:
    """Split greedily by the squared error. The leaves are not smoothed."""
    result = np.full(len(new), share := y.sum() / len(y))
    if depth and len(y) >= 10 and 0 < share < 1:
        order, sizes = X.argsort(axis=0), np.arange(1, len(y))[:, None]
        gains = (y - share)[order].cumsum(axis=0)[:-1] ** 2 / (sizes * (len(y) - sizes))
        place, column = divmod(gains.argmax(), N_FEATURES)
        is_left = new[:, column] < X[order[place : place + 2, column], column].sum() / 2
        left, right = order[: place + 1, column], order[place + 1 :, column]
        for rows, new_rows in ((left, is_left), (right, ~is_left)):
            result[new_rows] = _grow(X[rows], y[rows], new[new_rows], depth - 1)
    return result


def noisy(X: NDArray, y: NDArray, new: NDArray, rng: np.random.Generator) -> NDArray:
    """Each fit ends at other weights, as after a few steps at a high learning rate."""
    errors = new @ rng.normal(0, 0.3, (len(X), N_FEATURES, 1))
    return expit(logit(linear(X, y, new, rng)) + errors[..., 0])


def collapsing(X: NDArray, y: NDArray, new: NDArray, rng: np.random.Generator) -> NDArray:
    """One fit in ten learns nothing."""
    return np.where(rng.random((len(X), 1)) < 0.1, 0.5, linear(X, y, new, rng))


LEARNERS = {learn.__name__: learn for learn in (linear, neighbours, tree, noisy, collapsing)}


@dataclass(frozen=True)
class Design:
    n_rows: int
    grouped: bool = False
    n_repeats: int = 1
    rare: bool = False
    holdout: bool = False


DESIGNS = {
    "100 rows": Design(100),
    "400 rows": Design(400),
    "2,000 rows": Design(2000),
    "400 rows in 80 groups": Design(400, grouped=True),
    "100 rows, 3 repeats": Design(100, n_repeats=3),
    "400 rows, 3 repeats": Design(400, n_repeats=3),
    "400 rows, 5% in one class": Design(400, rare=True),
    "2,000 rows, 5% in one class": Design(2000, rare=True),
    "1,000 rows, 3 holdouts": Design(1000, n_repeats=3, holdout=True),
}


class Study(NamedTuple):
    """The last column of `losses` is the worse learner's."""

    losses: NDArray
    folds: NDArray
    groups: NDArray


def simulate(learner: str, design: Design, rng: np.random.Generator) -> Study:
    n = design.n_rows
    groups = np.arange(n) // (GROUP_SIZE if design.grouped else 1)

    def draw(*shape: int) -> NDArray:
        """Standard normal values, of which a group shares half the variance."""
        return (rng.normal(size=(n, *shape))[groups] + rng.normal(size=(n, *shape))) / 2**0.5

    hidden = draw(N_FEATURES)
    y = (hidden.sum(axis=1) + 1.2 * draw() > (3.84 if design.rare else 0)).astype(float)
    X = np.array([hidden + noise * draw(N_FEATURES) for noise in [NOISE] * N_MODELS + [MORE_NOISE]])
    losses, folds, tested = [], [], []
    for _ in range(design.n_repeats):
        fold_of = _deal(y, groups, rng)
        for fold in range(1 if design.holdout else N_FOLDS):
            test = fold_of == fold
            p = LEARNERS[learner](X[:, ~test], y[~test], X[:, test], rng)
            losses.append(2 * (p.T - y[test, None]) ** 2)
            folds.append(np.full(test.sum(), len(folds)))
            tested.append(groups[test])
    return Study(*map(np.concatenate, (losses, folds, tested)))


def _deal(y: NDArray, groups: NDArray, rng: np.random.Generator) -> NDArray:
    """Deal whole groups into stratified folds."""
    events = np.bincount(groups, y)
    return (np.argsort(np.argsort(events + rng.random(len(events)))) % N_FOLDS)[groups]


def rates(learner: str, design: Design, n_studies: int, rng: np.random.Generator) -> pd.Series:
    """The share of studies with a false alarm, and of those that find the worse learner."""
    rows = []
    for _ in tqdm(range(n_studies), f"{learner}, {design.n_rows} rows", leave=False, delay=5):
        study = simulate(learner, design, rng)
        equal, mixed = (
            compare_losses(losses, folds=study.folds, groups=study.groups, random_state=rng)
            for losses in (study.losses[:, :-1], study.losses)
        )
        rows.append(
            {
                "false alarms": equal.worse.any(),
                "power": mixed.worse[-1],
                "gap": study.losses[:, -1].mean() - study.losses[:, :-1].mean(),
            }
        )
    return pd.DataFrame(rows).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300, help="for each design and learner")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, tables = np.random.default_rng(arguments.seed), []
    for title, design in DESIGNS.items():
        tables.append(pd.DataFrame({k: rates(k, design, arguments.studies, rng) for k in LEARNERS}))
        print(f"\n{title}\n{tables[-1].round(4).to_string()}", flush=True)
    print(f"\nMeans\n{pd.concat(tables, axis=1).mean(axis=1).round(4).to_string()}")


if __name__ == "__main__":
    main()
