"""Measure how often the verdicts are wrong, on simulated studies. docs/statistics.md has a summary.

Run: python benchmarks/error_rates.py [--studies N]
"""

import argparse
import itertools

import numpy as np
import pandas as pd
from simulated_studies import N_BINS, CrossValidated, Independent
from tqdm import tqdm

from qbench.metrics import compare_losses
from qbench.metrics.comparison import LEVEL
from qbench.metrics.intervals import N_BOOTSTRAPS, Bootstrap
from qbench.metrics.proper import row_brier, row_log_loss
from qbench.verdicts.assessing.assessment import assess
from qbench.verdicts.options import Scoring

TESTED = ["ece", "classwise_ece", "skce", "calibration"]
WITH_INTERVAL = ["accuracy", "brier", "log_loss", "ece", "classwise_ece"]

World = Independent | CrossValidated

OPTIONS = Scoring(n_bins=N_BINS, ece_closed="right", log_loss_clip=None, n_resamples=999)
N_MODELS = 13
SIZES = list(itertools.product((30, 300, 3000), (2, 6)))
ECES = (0, 0.1)


def one_model_rates(world: World, n: int, n_studies: int, rng: np.random.Generator) -> pd.Series:
    """The share of studies in which each test rejects, and each interval holds the truth."""
    rows = []
    for _ in tqdm(range(n_studies), f"{n} rows, {world.n_classes} classes", leave=False, delay=5):
        study = world.one_model(n, rng)
        scores = assess([study.predictions], OPTIONS)["scores"]
        row = {f"rejects {t}": scores[f"{t}_pvalue"] <= LEVEL for t in TESTED}
        for name in WITH_INTERVAL:
            low, high = scores[f"{name}_low"], scores[f"{name}_high"]
            row[f"covers {name}"] = low <= study.truth[name] + 1e-12 and study.truth[name] <= high
        rows.append(row | {"true ece": study.truth["ece"]})
    return pd.DataFrame(rows).mean()


def false_winner_rate(
    world: Independent, n: int, n_studies: int, rng: np.random.Generator
) -> float:
    """The share of studies of equal models in which any is shown to be worse than the best."""
    separated = 0
    for _ in tqdm(range(n_studies), f"{N_MODELS} equal models", leave=False, delay=5):
        y, models = world.equal_models(n, N_MODELS, rng)
        losses = np.column_stack([row_brier(y, proba) for proba in models])
        separated += compare_losses(losses, random_state=rng).worse.any()
    return separated / n_studies


def mean_coverage(world: World, n: int, n_studies: int, rng: np.random.Generator) -> pd.Series:
    """The coverage of the bootstrap intervals alone, which is cheap enough to measure closely."""
    rows = []
    for number in tqdm(range(n_studies), "coverage", leave=False, delay=5):
        if number % 100 == 0:
            bootstrap = Bootstrap(n, None, N_BOOTSTRAPS, rng)
        study = world.one_model(n, rng)
        y, proba = study.predictions.y, study.predictions.proba
        intervals = {
            "accuracy": bootstrap.share_interval(proba.argmax(axis=1) == y),
            "brier": bootstrap.mean_interval(row_brier(y, proba)),
            "log_loss": bootstrap.mean_interval(row_log_loss(y, proba)),
        }
        rows.append({name: i.low <= study.truth[name] <= i.high for name, i in intervals.items()})
    return pd.DataFrame(rows).mean()


def all_rates(kind: type[World], n_studies: int) -> pd.DataFrame:
    columns, rng = {}, np.random.default_rng(0)
    for n, n_classes in SIZES:
        count = n_studies * 3 // 10 if n == 3000 else n_studies
        rates = {f"ECE {e:g}": one_model_rates(kind(n_classes, e), n, count, rng) for e in ECES}
        columns[f"n={n} K={n_classes}"] = pd.concat(rates)
    return pd.DataFrame(columns)


def all_coverage(kind: type[World], n_studies: int) -> pd.DataFrame:
    columns, rng = {}, np.random.default_rng(1)
    for n, n_classes in SIZES:
        rates = {
            f"ECE {e:g}": mean_coverage(kind(n_classes, e), n, 4 * n_studies, rng) for e in ECES
        }
        columns[f"n={n} K={n_classes}"] = pd.concat(rates)
    return pd.DataFrame(columns)


def all_winners(kind: type[Independent], n_studies: int) -> pd.DataFrame:
    rng = np.random.default_rng(2)
    rates = {f"n={n} K={k}": false_winner_rate(kind(k), n, n_studies, rng) for n, k in SIZES}
    return pd.DataFrame(rates, ["any is called worse"])


PARTS = {
    "independent": (all_rates, Independent),
    "coverage": (all_coverage, Independent),
    "equal-models": (all_winners, Independent),
    "cross-validated": (all_rates, CrossValidated),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="per cell; 30%% at 3,000 rows")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for part in arguments.parts:
        measure, kind = PARTS[part]
        print(f"\n{part}\n{measure(kind, arguments.studies).round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
