"""Simulate what the calibration slope adds to the verdict's test of two classes, and what it costs.

    ./run python benchmarks/slope_rates.py [--studies 2000]

docs/statistics.md has a summary.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

from qbench.metrics.calibration import redraws
from qbench.metrics.calibration.consistency import joint_pvalue
from qbench.metrics.calibration.kernel import KernelError
from qbench.metrics.clusters import slope_direction
from qbench.metrics.predictions import Predictions

N_ROWS, N_DRAWS = 1000, 999
# The mean of the predicted log-odds, whose standard deviation is 1.5.
EVENTS = {"half are events": 0.0, "10% events": -2.9}
# From the predicted log-odds minus their mean, to what the true ones have more.
FAULTS = {
    "none": lambda z: 0,
    "slope 1.25": lambda z: 0.25 * z,
    "slope 0.8": lambda z: -0.2 * z,
    "intercept 0.25": lambda z: 0.25,
    "a wave": lambda z: 0.5 * np.sin(2.5 * z),
}


def pvalues(mean: float, fault: str, n_sets: int, rng: np.random.Generator) -> pd.DataFrame:
    """Many sets of true labels for the same probabilities, which share the redrawn ones."""
    z = rng.normal(mean, 1.5, N_ROWS)
    proba = expit(np.column_stack([-z, z]))
    true = expit(z + FAULTS[fault](slope_direction(proba)))
    chances = np.column_stack([*[true] * n_sets, *[proba[:, 1]] * N_DRAWS])
    labels = (rng.random(chances.shape) < chances).astype(np.uint8)
    statistics = [
        redraws.BinnedError(proba, 15),
        redraws.BinnedError(proba, 15, by_class=True),
        KernelError(Predictions(labels[:, 0], proba)),
        redraws.SlopeError(proba, slope_direction(proba)),
    ]
    for statistic in statistics:
        statistic.add(np.arange(N_ROWS), labels, None)
    values = np.array([statistic.values() for statistic in statistics])
    draws = (np.column_stack([values[:, j], values[:, n_sets:]]) for j in range(n_sets))
    found = [(joint_pvalue(each[:-1]), joint_pvalue(each)) for each in draws]
    return pd.DataFrame(found, columns=["without", "with"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--studies", type=int, default=2000)
    n_studies, rng, rates = parser.parse_args().studies, np.random.default_rng(0), {}
    for events, mean in EVENTS.items():
        for fault in FAULTS:
            found = pd.concat(pvalues(mean, fault, 100, rng) for _ in range(n_studies // 100))
            levels = {"one model": 0.05, "one of ten": 0.005}
            rates[events, fault] = pd.concat({k: (found <= v).mean() for k, v in levels.items()})
    print((100 * pd.DataFrame(rates).T).round(1).to_string())
