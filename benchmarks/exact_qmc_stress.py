"""ExactQMC against default CatBoost on development tables that are made harder on purpose.

./run python -m benchmarks.exact_qmc_stress    # about 3 minutes
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from qbench.data.encoding import Encoder
from qbench.data.sources.source import CATALOG, Source
from qbench.metrics import brier_score
from qbench.quantum import ExactQMC
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.support.files import read_catalog

TABLES = ["college", "suicide_attempts", "benefits", "british_election", "adult"]
MAX_ROWS = 3000

Change = Callable[[NDArray, NDArray, np.random.Generator], tuple[NDArray, NDArray]]


def _noisy_labels(X: NDArray, y: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    return X, np.where(rng.random(len(y)) < 0.3, rng.integers(y.max() + 1, size=len(y)), y)


CHANGES: dict[str, Change] = {
    "none": lambda X, y, rng: (X, y),
    "50 columns of noise": lambda X, y, rng: (np.hstack([X, rng.normal(size=(len(X), 50))]), y),
    "each column x becomes exp(2x)": lambda X, y, rng: (np.exp(2 * X.clip(-5, 5)), y),
    "30% of the labels are drawn at random": _noisy_labels,
}


def scores(name: str, change: Change) -> dict[str, float]:
    """Both models get the same one-hot columns."""
    entry = read_catalog(CATALOG)[name]
    data = read_dataset(Source(**{k: v for k, v in entry.items() if k in Source.model_fields}))
    rows = (rng := np.random.default_rng(0)).permutation(data.rows)[:MAX_ROWS]
    encoder = Encoder(data.columns, split_binary=False, dtype="float32").fit(data.X[rows])
    X, y = change(encoder.transform(data.X[rows]), data.y[rows], rng)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    models = {
        "ExactQMC": ExactQMC(random_state=0),
        "CatBoost": CatBoostClassifier(silent=True, thread_count=1, allow_writing_files=False),
    }
    return {n: brier_score(y_test, m.fit(X, y).predict_proba(X_test)) for n, m in models.items()}


if __name__ == "__main__":
    cases = [(change, name) for change in CHANGES for name in TABLES]
    with threadpool_limits(1):
        found = pd.DataFrame({case: scores(case[1], CHANGES[case[0]]) for case in tqdm(cases)}).T
    ratios = found["ExactQMC"] / found["CatBoost"]
    print("| Change | Brier ÷ default CatBoost's (worst table) |\n|---|---|")
    for change, own in ratios.groupby(level=0, sort=False):
        print(f"| {change} | {np.exp(np.log(own).mean()):.3f} ({own.max():.2f}) |")
