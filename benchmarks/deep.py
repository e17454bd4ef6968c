"""Print the tables of the deep study in docs/findings.md.

./run python -m benchmarks.deep results/deep

Each figure is a mean over the seeds and over the four pairs of a data set and a backbone. An
interval resamples the test images of each data set, which all heads, seeds and backbones share.
"""

import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from qbench import load, metrics
from qbench.metrics.proper import row_brier

DATASETS, BACKBONES = ("cifar10", "fashion"), ("resnet", "dino")
HEADS = {
    "Softmax": ("softmax", "none"),
    "Softmax with temperature scaling": ("softmax", "temperature"),
    "◆ QMDM": ("qmdm", "none"),
    "◆ KQM": ("kqm", "none"),
    "◆ ExactQMC": ("exact_qmc", "none"),
}
SOFTMAX, SCALED = list(HEADS)[:2]
N_RESAMPLES = 1000

# Takes the predictions of one head, backbone, seed and shift, and resampled positions in them.
Score = Callable[[pd.DataFrame, NDArray], NDArray]


def labels_and_proba(rows: pd.DataFrame) -> tuple[NDArray, NDArray]:
    return rows["y"].to_numpy(), rows.filter(like="p_").to_numpy()


def accuracy(rows: pd.DataFrame, draws: NDArray) -> NDArray:
    y, proba = labels_and_proba(rows)
    return (proba.argmax(axis=1) == y)[draws].mean(axis=1)


def brier(rows: pd.DataFrame, draws: NDArray) -> NDArray:
    return row_brier(*labels_and_proba(rows))[draws].mean(axis=1)


def overconfidence(rows: pd.DataFrame, draws: NDArray) -> NDArray:
    return labels_and_proba(rows)[1].max(axis=1)[draws].mean(axis=1) - accuracy(rows, draws)


def positions(n_rows: int, *seed: int) -> NDArray:
    """The first row holds the images as they are, and the others resamples."""
    resamples = np.random.default_rng(seed).integers(n_rows, size=(N_RESAMPLES, n_rows))
    return np.vstack([np.arange(n_rows), resamples])


def with_interval(values: NDArray, form: str = ".3f") -> str:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return f"{values[0]:{form}} ({low:{form}} to {high:{form}})".replace("-", "−")


def read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the predictions for all test images, and those of the shift job for some of them."""
    study, tested, shifted = load(folder), [], []
    for (number, dataset), backbone in product(enumerate(DATASETS), BACKBONES):
        name, own = f"{dataset}_{backbone}", {"dataset": number, "backbone": backbone}
        shifted.append(pd.read_parquet(folder / "shift" / f"{name}.parquet").assign(**own))
        for model, calibrator in HEADS.values():
            rows = study.predictions(model, calibrator=calibrator, dataset=name)
            proba = rows.filter(like="p_")
            y = proba.columns.get_indexer("p_" + rows["y_true"])
            names = {"model": model, "calibrator": calibrator, "kind": "clean", "strength": 0}
            proba.columns = [f"p_{k}" for k in range(proba.shape[1])]
            tested.append(rows[["repeat", "row"]].assign(y=y, **own, **names, **proba))
    return pd.concat(tested), pd.concat(shifted)


def parts_of(table: pd.DataFrame, head: str) -> list[tuple[int, pd.DataFrame]]:
    model, calibrator = HEADS[head]
    own = table[(table["model"] == model) & (table["calibrator"] == calibrator)]
    groups = own.groupby(["dataset", "backbone", "repeat", "kind", "strength"])
    return [(key[0], rows.sort_values("row")) for key, rows in groups]


def mean_score(table: pd.DataFrame, head: str, score: Score) -> NDArray:
    parts = parts_of(table, head)
    return np.mean([score(rows, positions(len(rows), number)) for number, rows in parts], axis=0)


def score_table(table: pd.DataFrame) -> pd.DataFrame:
    lines, briers = {}, {head: mean_score(table, head, brier) for head in HEADS}
    rival = min(SOFTMAX, SCALED, key=lambda head: briers[head][0])
    for head, own in briers.items():
        tests = [
            metrics.calibration_test(*labels_and_proba(rows), n_resamples=99, random_state=0)
            for _, rows in parts_of(table, head)
        ]
        ece, floor = np.mean([(test.statistic, test.noise_floor) for test in tests], axis=0)
        lines[head] = {
            "Accuracy": f"{mean_score(table, head, accuracy)[0]:.3f}",
            "Brier": f"{own[0]:.3f}",
            "Brier minus the better softmax's": with_interval(own - briers[rival], "+.3f")
            * (head != rival),
            "ECE (floor)": f"{ece:.3f} ({floor:.3f})",
            "Confidence minus accuracy": with_interval(
                mean_score(table, head, overconfidence), "+.3f"
            ),
        }
    return pd.DataFrame(lines).T


def auroc(clean: pd.DataFrame, foreign: pd.DataFrame, head: str, by_density: bool) -> NDArray:
    def values(rows: pd.DataFrame, *seed: int) -> NDArray:
        found = rows["log_density"] if by_density else rows.filter(like="p_").max(axis=1)
        return found.to_numpy()[positions(len(rows), *seed)]

    areas = []
    for (number, own), (_, other) in zip(
        *(parts_of(t, head) for t in (clean, foreign)), strict=True
    ):
        ranks = rankdata(np.hstack([values(own, number), values(other, number, 1)]), axis=1)
        areas.append((ranks[:, : len(own)].mean(axis=1) - (len(own) + 1) / 2) / len(other))
    return np.mean(areas, axis=0)


def foreign_table(clean: pd.DataFrame, foreign: pd.DataFrame) -> pd.DataFrame:
    softmax, lines = auroc(clean, foreign, SOFTMAX, by_density=False), {}
    for head in (name for name in HEADS if name != SCALED):
        lines[head] = {"By confidence": with_interval(auroc(clean, foreign, head, False))}
        if head != SOFTMAX:
            density = auroc(clean, foreign, head, by_density=True)
            lines[head]["By density"] = with_interval(density)
            lines[head]["Density minus softmax's confidence"] = with_interval(
                density - softmax, "+.3f"
            )
    return pd.DataFrame(lines).T.fillna("")


def show(title: str, table: pd.DataFrame) -> None:
    rows = [["Head", *table], ["---"] * (1 + table.shape[1]), *table.itertuples()]
    print(title, "", *(f"| {' | '.join(row)} |" for row in rows), "", sep="\n")


def main(folder: Path) -> None:
    tested, shifted = read(folder)
    clean, foreign = (shifted[shifted["kind"] == kind] for kind in ("clean", "foreign"))
    show("Clean images", score_table(tested))
    show("Under shift", score_table(shifted.query("kind not in ('clean', 'foreign')")))
    show("Foreign images", foreign_table(clean, foreign))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
