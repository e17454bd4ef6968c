"""Count what `qbench update` recommends under known changes. docs/statistics.md has a summary.

Run: python benchmarks/update_rates.py [--files N]

Every file gets its own logistic regression, trained on twice as many rows as the file has.
"""

import argparse
from collections import Counter

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from qbench.data.rows import Rows
from qbench.monitor.update.choice import choose, cross_validate
from qbench.saved.versions import METHODS

EFFECTS = np.array([0.8, 0.5, -0.4, 0.0])
# The number of new rows, the intercept, and the intercept at which the mean risk is 50% higher.
SETTINGS = {"2% of 4,000": (4000, -4.39, -3.96), "20% of 1,000": (1000, -1.67, -1.03)}


def draw(rng, n, intercept, effects=EFFECTS, design=None):
    """With a `design`, the rows come in groups of five, or are a case-control sample."""
    groups = np.arange(n) // (5 if design == "groups" else 1)
    X = rng.normal(size=(n, len(effects)))[groups]
    y = (rng.random(n)[groups] < expit(X @ effects + intercept)).astype(int)
    if design != "weights":
        return Rows(X, y, groups)
    kept = (y == 1) | (rng.random(n) < 0.2)
    return Rows(X[kept], y[kept], np.arange(kept.sum()), np.where(y[kept], 1.0, 5.0))


def recommend(old, new):
    def fit(*batches):
        X, y = (np.concatenate([getattr(rows, name) for rows in batches]) for name in "Xy")
        weights = [rows.sample_weight for rows in batches]
        weights = None if weights[0] is None else np.concatenate(weights)
        return LogisticRegression(solver="newton-cholesky").fit(X, y, weights)

    def retrained(out):
        return fit(old, new[~out]).predict_proba(new.X[out])

    return choose(*cross_validate(fit(old).predict_proba(new.X), new, retrained), new)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=200)
    n_files, rng = parser.parse_args().files, np.random.default_rng(0)
    print("| Events | Change |", " | ".join(METHODS), "|")
    for setting, (n, before, risen) in SETTINGS.items():
        changes = {
            "none": (before, EFFECTS, None),
            "none, with weights": (before, EFFECTS, "weights"),
            "none, in groups": (before, EFFECTS, "groups"),
            "the risk rose by half": (risen, EFFECTS, None),
            "the slope halved": (before + 0.3, EFFECTS / 2, None),
            "a new effect": (before - 0.3, EFFECTS + np.array([0, 0, 0, 1]), None),
        }
        for change, (intercept, effects, design) in changes.items():
            found = Counter(
                recommend(
                    draw(rng, 2 * n, before, design=design),
                    draw(rng, n, intercept, effects, design),
                )
                for _ in range(n_files)
            )
            shares = " | ".join(f"{found[method] / n_files:.0%}" for method in METHODS)
            print(f"| {setting} | {change} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
