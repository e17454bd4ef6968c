"""Measure the false alarms and the power of `qbench monitor`. docs/statistics.md has a summary.

Run: python benchmarks/monitor_rates.py [--files N] [--parts ...]

Every file gets its own training rows, so a rate is over studies as well as over files.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from qbench.classical import RandomForest
from qbench.metrics.comparison import LEVEL
from qbench.monitor.columns import Sample, compare_columns
from qbench.monitor.predictions import means_pvalue, same_fits_pvalue
from qbench.saved.spec import group_size

# Each kind of column is a function of a uniform number. The flag marks the categories.
KINDS = {
    "normal": (special.ndtri, False),
    "skewed": (lambda u: np.exp(2 * special.ndtri(u)), False),
    "ties": (lambda u: np.floor(4 * u**2), False),
    "rare flag": (lambda u: (u > 0.99) * 1.0, False),
    "constant": (np.ones_like, False),
    "missing": (lambda u: np.where(u < 0.2, np.nan, u), False),
    "nearly empty": (lambda u: np.where(u < 0.98, np.nan, u), False),
    "3 levels": (lambda u: np.floor(3 * u), True),
    "rare levels": (lambda u: np.floor(-2 * np.log(u)), True),
    "500 levels": (lambda u: np.floor(500 * u), True),
}
# The sizes of groups, given a generator and how many are wanted.
GROUPS = {
    "of 5": lambda rng, n: np.full(n, 5),
    "of 100": lambda rng, n: np.full(n, 100),
    "uneven": lambda rng, n: np.ceil(rng.lognormal(0.5, 1, n)).astype(int),
}


@dataclass(frozen=True)
class Design:
    """A group's rows are all equal, which is the worst case. Large groups have large values."""

    n_training: int
    n_new: int
    n_columns: int
    kinds: tuple[str, ...] = tuple(KINDS)
    groups: str | None = None
    new_groups_known: bool = True

    @property
    def columns(self) -> list[str]:
        return [self.kinds[i % len(self.kinds)] for i in range(self.n_columns)]

    def draw(self, n: int, rng: np.random.Generator) -> Sample:
        uniform, size, groups = rng.random((n, self.n_columns)), 1.0, None
        if self.groups:
            sizes = GROUPS[self.groups](rng, n)
            groups = np.repeat(np.arange(n), sizes)[:n]
            uniform, size = (uniform ** (2 / sizes[:, None]))[groups], group_size(groups)
        uniform = uniform.clip(1e-12, 1 - 1e-12)
        values = [KINDS[kind][0](u) for kind, u in zip(self.columns, uniform.T, strict=True)]
        return Sample(np.column_stack(values), size, groups)

    def named(self, rng: np.random.Generator, move=None) -> list[bool]:
        """Whether each column is named, in one file. `move` changes the first column."""
        before, now = self.draw(self.n_training, rng), self.draw(self.n_new, rng)
        if move:
            now.values[:, 0] = move(now.values[:, 0], rng)
        if not self.new_groups_known:
            now = Sample(now.values, before.group_size)
        found = compare_columns(before, now, [KINDS[kind][1] for kind in self.columns])
        return [any(change.is_shown for change in changes) for changes in found]


def false_alarms(design: Design, n_files: int, rng: np.random.Generator) -> float:
    return np.mean([any(design.named(rng)) for _ in _shown(n_files)])


def _replaced(share: float, value: float):
    return lambda x, rng: np.where(rng.random(len(x)) < share, value, x)


MOVES = {
    "mean up by 0.25 SD": ("normal", lambda x, rng: x + 0.25),
    "mean up by 0.5 SD": ("normal", lambda x, rng: x + 0.5),
    "SD times 1.5": ("normal", lambda x, rng: 1.5 * x),
    "3% become 999": ("normal", _replaced(0.03, 999)),
    "missing from 20% to 32%": ("missing", _replaced(0.15, np.nan)),
    "a level from 33% to 47%": ("3 levels", _replaced(0.2, 0)),
    "a new level in 3%": ("3 levels", _replaced(0.03, 3)),
    "half of 500 levels vanish": ("500 levels", lambda x, rng: x // 2),
}


def power(move: str, n_new: int, n_files: int, rng: np.random.Generator) -> float:
    """How often the one column that moved is named, of 20, after 1,000 training rows."""
    kind, change = MOVES[move]
    design = Design(1000, n_new, 20, (kind, *KINDS))
    return np.mean([design.named(rng, change)[0] for _ in _shown(n_files)])


# Each takes a seed. The network stops early, so that fits with other seeds differ widely.
LEARNERS = {
    "logistic": lambda seed: LogisticRegression(C=0.05),
    "naive Bayes": lambda seed: GaussianNB(),
    "15 neighbours": lambda seed: KNeighborsClassifier(15, algorithm="brute"),
    "small tree": lambda seed: DecisionTreeClassifier(max_depth=3, random_state=seed),
    "full tree": lambda seed: DecisionTreeClassifier(random_state=seed),
    "forest": lambda seed: RandomForest(n_estimators=20, random_state=seed),
    "network": lambda seed: MLPClassifier(
        8, max_iter=10, learning_rate_init=0.02, random_state=seed
    ),
}


def prediction_alarms(
    learner: str, n_training: int, n_new: int, n_files: int, rng: np.random.Generator, shift=0.0
) -> pd.Series:
    """How often each method says that the predictions moved. `shift` moves the main column."""
    rows = []
    for _ in _shown(n_files):
        X, new = rng.normal(size=(n_training, 5)), rng.normal(size=(n_new, 5))
        y = rng.random(n_training) < special.expit(1.5 * X[:, 0] + X[:, 1] - 1)
        new[:, 0] += shift

        def fit(kept, X=X, y=y):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                return LEARNERS[learner](int(rng.integers(2**31))).fit(X[kept], y[kept])

        folds = [(fit(kept), out) for kept, out in StratifiedKFold(5).split(X, y)]
        held_out = np.concatenate([model.predict_proba(X[out]) for model, out in folds])
        parts = zip(folds, np.array_split(new, 5), strict=True)
        same_fits = np.concatenate([model.predict_proba(part) for (model, _), part in parts])
        now, in_sample = map(fit(slice(None)).predict_proba, (new, X))
        pvalues = {
            "distributions": same_fits_pvalue(Sample(held_out), Sample(same_fits)),
            "means": means_pvalue(Sample(held_out), Sample(now), Sample(in_sample)),
            "direct KS": stats.ks_2samp(held_out[:, 1], now[:, 1], method="asymp").pvalue,
        }
        rows.append({method: pvalue <= LEVEL for method, pvalue in pvalues.items()})
    return pd.DataFrame(rows).mean()


def _shown(n_files: int):
    return tqdm(range(n_files), leave=False, delay=5, disable=None)


def _table(
    rows: dict, sizes: tuple[int, ...], n_files: int, rng: np.random.Generator
) -> pd.DataFrame:
    """`rows` make a design from the number of new rows. The largest designs get fewer files."""

    def rate(design: Design) -> float:
        cells = design.n_columns * max(design.n_training + design.n_new, 10_000)
        if cells > 30_000_000:
            return np.nan
        return false_alarms(design, n_files // 5 if cells >= 1_000_000 else n_files, rng)

    rates = {name: [rate(make(n_new=n)) for n in sizes] for name, make in rows.items()}
    return pd.DataFrame(rates, sizes).T


def by_size(n_files: int, rng: np.random.Generator) -> pd.DataFrame:
    shapes = [(100, 1), (100, 10), (2000, 10), (2000, 300), (100_000, 10)]
    rows = {f"{n} x {k}": partial(Design, n, n_columns=k) for n, k in shapes}
    return _table(rows, (1, 30, 1000, 200_000), n_files, rng)


def by_kind(n_files: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = {kind: partial(Design, 1000, n_columns=3, kinds=(kind,)) for kind in KINDS}
    return _table(rows, (1, 30, 1000, 20_000), n_files, rng)


def by_groups(n_files: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = {
        f"{name}, {'known' if known else 'unknown'}": partial(
            Design, 2000, n_columns=10, groups=name, new_groups_known=known
        )
        for name in GROUPS
        for known in (True, False)
    }
    return _table(rows, (1, 30, 1000, 20_000), n_files, rng)


def all_power(n_files: int, rng: np.random.Generator) -> pd.DataFrame:
    rates = {n: {move: power(move, n, n_files // 2, rng) for move in MOVES} for n in (100, 1000)}
    return pd.DataFrame(rates)


def all_predictions(n_files: int, rng: np.random.Generator) -> pd.DataFrame:
    cases = {
        "300, 30": (300, 30, 0),
        "300, 10000": (300, 10_000, 0),
        "3000, 10000": (3000, 10_000, 0),
        "power": (1000, 500, 0.5),
    }
    rates = {
        learner: pd.concat(
            {
                case: prediction_alarms(learner, n, m, n_files // 2, rng, shift)
                for case, (n, m, shift) in cases.items()
            }
        )
        for learner in LEARNERS
    }
    return pd.DataFrame(rates)


PARTS = {
    "sizes": by_size,
    "kinds": by_kind,
    "groups": by_groups,
    "power": all_power,
    "predictions": all_predictions,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=500, help="per cell; fewer for slow cells")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for part in arguments.parts:
        rates = PARTS[part](arguments.files, np.random.default_rng(0))
        print(f"\n{part}\n{rates.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
