"""Run the trained density-matrix models under many seeds, and set the worst against the median.

Run: python benchmarks/stability.py [--seeds N]. docs/models.md has a summary.

Each seed is a whole cell of the default study: new splits, a new search and new fits.
"""

import argparse
import itertools
from contextlib import chdir
from tempfile import TemporaryDirectory

import pandas as pd

from qbench.api.studies import with_defaults
from qbench.metrics import brier_score
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.cells import read_cell
from qbench.study.start import plan_run
from qbench.study.steps.preparing.preprocess import preprocess
from qbench.study.steps.preparing.split import split
from qbench.study.steps.search import search
from qbench.study.steps.train import train

TABLES = ["breast", "dermatology", "heart", "glass", "adult"]
MODELS = ["qmc_d", "qmc_sgd", "kqm"]


def brier_of(dataset: str, model: str, seed: int) -> float:
    plan = plan_run(with_defaults({"seed": seed, "datasets": [dataset], "models": [model]}))[0]
    (task,) = plan.tasks
    with TemporaryDirectory() as folder, chdir(folder):
        preprocess(task.split.data, IN_PLACE)
        split(task.split, IN_PLACE)
        search(task, IN_PLACE)
        train(task, IN_PLACE)
        return brier_score(*read_cell([task], IN_PLACE).test_predictions(0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--datasets", nargs="+", default=TABLES)
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for dataset, model in itertools.product(arguments.datasets, arguments.models):
        briers = pd.Series([brier_of(dataset, model, seed) for seed in seeds])
        ratio = briers.max() / briers.median()
        print(f"{dataset} {model}: median {briers.median():.3f}, worst {ratio:.2f} times that")
        print("  ", *briers.round(3), flush=True)


if __name__ == "__main__":
    main()
