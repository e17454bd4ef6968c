"""Which estimators keep training rows inside them. One that is not known counts as keeping them.

The tests search the written files of each built-in model for its rows, and `holds_rows` searches
those of each export.
"""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.support.own_code import import_object

SVM = "qbench.classical.SVM"
QMCD = "qbench.quantum.QMCD"
# These start from the leading eigenvectors of their rows' states.
SPECTRAL = (QMCD, "qbench.quantum.QMCSGD", "qbench.quantum.DMKDC")
KEEP_NONE = (
    "qbench.classical.C45",
    "qbench.classical.CatBoost",
    "qbench.classical.DecisionTree",
    "qbench.classical.LightGBM",
    "qbench.classical.MLP",
    "qbench.classical.RandomForest",
    "qbench.neural.ImageNetwork",
    "qbench.neural.LeNet5",
    "qbench.neural.LeNet5QMDM",
    "sklearn.ensemble.HistGradientBoostingClassifier",
    "sklearn.linear_model.LogisticRegression",
    "sklearn.naive_bayes.GaussianNB",
)
KEEP_ROWS = {
    SVM: "its support vectors are training rows",
    "qbench.quantum.ExactQMC": "it predicts from the training rows themselves",
    "qbench.quantum.KQM": "its prototypes start as training rows, and can stay close to them",
    "qbench.quantum.QMC": "it can hold each row's features, from which the row can be worked out",
    "sklearn.neighbors.KNeighborsClassifier": "it predicts from the training rows themselves",
}


def why_rows_are_kept(
    estimator: str, arguments: dict[str, Any], smallest_class: int, folder: Path = Path()
) -> str | None:
    """Return None if the fitted estimator holds no row.

    `smallest_class` counts the rows that it is fitted on. `folder` has a user's own code.
    """
    if estimator in KEEP_NONE or (estimator == SVM and arguments.get("kernel") == "linear"):
        return None
    if estimator == QMCD and arguments.get("init", "random") == "random":
        return None
    if estimator in SPECTRAL:
        if (arguments.get("rank") or np.inf) < smallest_class:
            return None
        return "its `rank` is high enough to hold each row of the smallest class"
    if estimator in KEEP_ROWS:
        return KEEP_ROWS[estimator]
    if getattr(import_object(estimator, folder), "keeps_training_rows", True) is False:
        return None
    return (
        f"qbench does not know what {estimator} stores. If it keeps no row, set "
        "`keeps_training_rows = False` in its class, or in a subclass"
    )


def holds_rows(objects: Path, encoded: NDArray) -> bool:
    """Whether any matrix in a skops file has one of these rows as a row or as a column."""
    # A row of whole numbers, or of one number, can turn up in a model by chance.
    rows = encoded[(np.nan_to_num(encoded) % 1 != 0).any(axis=1)]
    width = rows.shape[1]
    wanted = _as_bytes(rows) if width > 1 else set()
    with zipfile.ZipFile(objects) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as file:
                array = np.load(file)
            if array.ndim < 2 or array.dtype.kind != "f":
                continue
            for axis in np.flatnonzero(np.equal(array.shape, width)):
                if wanted & _as_bytes(np.moveaxis(array, axis, -1).reshape(-1, width)):
                    return True
    return False


def _as_bytes(rows: NDArray) -> set[bytes]:
    with np.errstate(over="ignore"):
        return {row.tobytes() for row in rows.astype(np.float32)}
