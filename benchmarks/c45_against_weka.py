"""Compare C45 with Weka's J48 on fixed folds of the bundled tables. It needs `apt install weka`.

./run python benchmarks/c45_against_weka.py [--tables heart glass] [--record]
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from numpy.typing import NDArray

from qbench.classical import C45
from qbench.data.sources.source import CATALOG, Source
from qbench.data.tabular.reader import read_table

JAR = Path("/usr/share/java/weka.jar")
FIXTURE = Path(__file__).parents[1] / "tests" / "fixtures" / "j48.json"
TABLES = ("heart", "breast", "dermatology", "glass", "adult")
N_FOLDS = 5
# J48 prints three decimals.
PRINTED_PRECISION = 0.0005 + 1e-9
# Each variant's arguments for C45, the same for J48, and the share of cells that it blanks.
VARIANTS: dict[str, tuple[dict, str, float]] = {
    "default": ({}, "", 0),
    "blanked": ({}, "", 0.15),
    "unpruned": ({"confidence": None, "min_cases": 1}, "-U -M 1", 0),
    "strict": ({"confidence": 0.05, "min_cases": 5, "subtree_raising": False}, "-C .05 -M 5 -S", 0),
}
RECORDED_ROWS = 30
# J48 never cuts between values within 1e-5 of each other. This factor parts them, without rounding.
STRETCH = 1024


@dataclass(frozen=True)
class Fold:
    X: NDArray
    y: NDArray
    is_test: NDArray
    categorical: list[bool]

    @classmethod
    def of(cls, table: str, variant: str, number: int, stretch: float = STRETCH) -> "Fold":
        entry = yaml.safe_load(CATALOG.read_text())[table]
        data = read_table(Source(**{k: v for k, v in entry.items() if k in Source.model_fields}))
        # NumPy promises that this generator's stream never changes, and the fixture relies on it.
        blank = np.random.RandomState(0).rand(*data.X.shape) < VARIANTS[variant][2]
        categorical = [levels is not None for levels in data.columns.values()]
        is_test = np.arange(len(data.y)) % N_FOLDS == number
        return cls(np.where(blank, np.nan, data.X * stretch), data.y, is_test, categorical)

    def as_arff(self, rows: NDArray) -> str:
        """Declare the levels of the training rows. Any other is missing, as it is for C45."""
        lines, cells = ["@relation fold"], np.column_stack([self.X, self.y])
        for j, is_categorical in enumerate([*self.categorical, True]):
            kind = "numeric"
            if is_categorical:
                levels = np.unique(cells[~self.is_test & ~np.isnan(cells[:, j]), j])
                cells[~np.isin(cells[:, j], levels), j] = np.nan
                kind = "{" + ",".join(map(str, levels)) + "}"
            lines.append(f"@attribute x{j} {kind}")
        lines += ["@data", *(",".join(map(str, row)).replace("nan", "?") for row in cells[rows])]
        return "\n".join(lines) + "\n"


def run_c45(fold: Fold, variant: str) -> tuple[int, NDArray, float]:
    """Return the tree's nodes, its probabilities for the test rows, and the fit's CPU seconds."""
    model = C45(categorical_features=fold.categorical, **VARIANTS[variant][0])
    started = time.process_time()
    model.fit(fold.X[~fold.is_test], fold.y[~fold.is_test])
    seconds = time.process_time() - started
    return len(model.node_proba_), model.predict_proba(fold.X[fold.is_test]), seconds


def run_j48(fold: Fold, variant: str) -> tuple[int, NDArray, NDArray]:
    """Return the tree's nodes, and its probabilities and classes for the test rows."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.arff").write_text(fold.as_arff(~fold.is_test))
        Path(folder, "test.arff").write_text(fold.as_arff(fold.is_test))

        def j48(options: str) -> str:
            command = ["java", "-cp", str(JAR), "weka.classifiers.trees.J48", *options.split()]
            return subprocess.check_output(command, cwd=folder, text=True)

        tree = j48(f"-t train.arff -d model -no-cv -v {VARIANTS[variant][1]}")
        listing = j48("-l model -T test.arff -p 0 -distribution")
    (n_nodes,) = re.findall(r"Size of the tree :\s+(\d+)", tree)
    # The last field of a row lists its probabilities, with a star before the predicted one.
    rows = [line.split()[-1].split(",") for line in listing.splitlines() if "*" in line]
    starred = np.char.startswith(rows, "*").argmax(axis=1)
    return int(n_nodes), np.char.lstrip(rows, "*").astype(float), starred


def compare(table: str, variant: str, stretch: float) -> dict[str, float]:
    folds, rows = [], []
    for number in range(N_FOLDS):
        fold = Fold.of(table, variant, number, stretch)
        n_nodes, proba, seconds = run_c45(fold, variant)
        j48_nodes, j48_proba, j48_classes = run_j48(fold, variant)
        folds.append({"nodes": n_nodes, "J48 nodes": j48_nodes, "fit seconds": seconds})
        y, classes = fold.y[fold.is_test], proba.argmax(axis=1)
        outcomes = {
            "accuracy": classes == y,
            "J48 accuracy": j48_classes == y,
            "other class": classes != j48_classes,
            "other probabilities": np.abs(proba - j48_proba).max(axis=1) > PRINTED_PRECISION,
        }
        rows.append(pd.DataFrame(outcomes))
    pooled = pd.concat(rows)
    shares, counts = pooled.filter(like="accuracy").mean(), pooled.filter(like="other").sum()
    return {"rows": len(pooled), **shares, **counts, **pd.DataFrame(folds).mean()}


def record() -> None:
    """Store J48's answers on the first fold of the small tables, for tests that need no Java."""
    lines = []
    for table in TABLES[:-1]:
        for variant in VARIANTS:
            n_nodes, proba, _ = run_j48(Fold.of(table, variant, 0), variant)
            answers = {"n_nodes": n_nodes, "proba": proba[:RECORDED_ROWS].tolist()}
            lines.append(f'"{table} {variant}": {json.dumps(answers, separators=(",", ":"))}')
    FIXTURE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["default"])
    parser.add_argument("--stretch", type=float, default=STRETCH, help="a factor on all values")
    parser.add_argument("--record", action="store_true", help=f"only write {FIXTURE.name}")
    arguments = parser.parse_args()
    if not JAR.exists():
        parser.error(f"there is no {JAR}. Install Debian's package weka.")
    if arguments.record:
        record()
        return
    results = {
        (t, v): compare(t, v, arguments.stretch)
        for v in arguments.variants
        for t in arguments.tables
    }
    print(pd.DataFrame.from_dict(results, orient="index").round(4).to_string())


if __name__ == "__main__":
    main()
