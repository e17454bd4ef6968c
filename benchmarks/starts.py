"""Find the settings that a `race` search starts from, on tables outside the default study.

./run python -m benchmarks.starts FOLDER

It needs the suite's tables (docs/studies.md). FOLDER keeps the measurements, so a run can go on.
"""

import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from qbench import metrics
from qbench.orchestration.logged import limit_threads
from qbench.study.config.home import DEFAULTS
from qbench.study.config.settings import Dimension
from qbench.study.plan.tasks import IN_PLACE, CellTask
from qbench.study.start import plan_run
from qbench.study.steps.preparing.download import download
from qbench.study.steps.preparing.preprocess import preprocess
from qbench.study.steps.preparing.split import split
from qbench.study.training.trainer import Trainer
from qbench.support.files import read_json, write_json

# With the most training rows that each gives to a fit.
TABLES = {
    "sonar": 700, "ionosphere": 700, "vehicle": 700, "credit_approval": 700, "german": 700,
    "yeast": 700, "segment": 300, "satimage": 300, "spambase": 500, "bank": 3000, "magic": 2000,
}  # fmt: skip
N_CANDIDATES = 20
N_STARTS = 3
# Both in shares of the Brier score: a fit of the usual time, and how a candidate does by itself.
PRICE_OF_TIME, WEIGHT_ALONE = 0.003, 0.1


def candidates(space: dict[str, Dimension]) -> list[dict]:
    """The middle of the space, and then a Latin hypercube."""
    rng, columns = np.random.default_rng(0), {}
    for name, dimension in space.items():
        places = np.r_[0.5, (rng.permutation(N_CANDIDATES - 1) + 0.5) / (N_CANDIDATES - 1)]
        if dimension.choice:
            columns[name] = [dimension.choice[int(p * len(dimension.choice))] for p in places]
            continue
        low, high = dimension.int or dimension.float or (0, 0)
        values = low * (high / low) ** places if dimension.log else low + (high - low) * places
        short = [float(f"{value:.2g}") for value in values]
        columns[name] = [min(round(value), high) for value in short] if dimension.int else short
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def measure(task: CellTask) -> list[dict]:
    trainer, rows = Trainer(task, IN_PLACE), []
    for fold in trainer.folds[: 2 if TABLES[task.dataset] <= 1000 else 1]:
        train = trainer.limit(fold, fold.train, fold.test, TABLES[task.dataset])[0]
        split = train, trainer.limit(fold, train, fold.test, 1500)[1]
        sample = trainer.sample(fold, *split)
        for number, setting in enumerate(candidates(task.recipe.space)):
            started = time.process_time()
            # Such as more neighbours than rows.
            with suppress(ValueError):
                proba = trainer.fit(fold, split, setting, "", sample).held_out.proba
                row = {"table": task.dataset, "candidate": number, "fold": fold.index}
                row["seconds"] = time.process_time() - started
                row["brier"] = metrics.brier_score(sample.validation.y, proba)
                rows.append(row | {"log_loss": metrics.log_loss(sample.validation.y, proba)})
    return rows


def choose(measured: pd.DataFrame) -> list[int]:
    """Add the candidate that helps most, when each table takes its best by log-loss."""
    means = measured.groupby(["table", "candidate"]).mean()
    brier, log_loss, seconds = (means[k].unstack() for k in ("brier", "log_loss", "seconds"))
    excess = np.log(brier.div(brier.min(axis=1), axis=0)).fillna(1).to_numpy()
    price = PRICE_OF_TIME * seconds.div(seconds.mean(axis=1), axis=0).mean().to_numpy()

    def cost(chosen: list[int]) -> float:
        picks = log_loss[chosen].fillna(np.inf).idxmin(axis=1).to_numpy()
        last = chosen[-1]
        together = excess[np.arange(len(picks)), picks].mean()
        return together + WEIGHT_ALONE * excess[:, last].mean() + price[last]

    chosen: list[int] = []
    for _ in range(N_STARTS):
        rest = (number for number in range(N_CANDIDATES) if number not in chosen)
        chosen.append(min(rest, key=lambda number: cost([*chosen, number])))
    return chosen


def main() -> None:
    config = yaml.safe_load(DEFAULTS.read_text())
    config["protocol"] |= {"outer_folds": 3, "holdout_above": 10**6}
    plan, measured = plan_run(config | {"name": "starts", "datasets": list(TABLES)})[0], {}
    for dataset in plan.datasets.values():
        download(dataset.data, IN_PLACE, offline=False)
        preprocess(dataset.data, IN_PLACE)
        split(dataset.splits[0], IN_PLACE)
        for task in (task for task in dataset.tasks if task.recipe.space):
            if not (path := Path(f"{task.dataset}-{task.model}.json")).exists():
                write_json(path, {"rows": measure(task)})
                print(f"Measured {task.label}", file=sys.stderr)
            measured.setdefault(task.model, []).extend(read_json(path)["rows"])
    for model, rows in measured.items():
        chosen = choose(pd.DataFrame(rows))
        starts = [candidates(plan.model_entries[model].space)[number] for number in chosen]
        print(f"{model}:")
        for start in starts:
            print(
                "    -",
                yaml.safe_dump(start, default_flow_style=True, sort_keys=False, width=200),
                end="",
            )


if __name__ == "__main__":
    limit_threads(1)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with chdir(sys.argv[1]):
        main()
