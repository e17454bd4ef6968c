"""Each column's contribution to each row's probability: Shapley values, by SHAP's kernel method."""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench.data.description import Description, input_columns, is_of_images
from qbench.saved.model import PREDICTION_BATCH, SavedModel
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.extras import require
from qbench.verdicts.event import find_event

N_BACKGROUND = 50
MAX_CANDIDATES = 5_000
# Eight columns have 254 subsets, besides none and all. So up to there, the values are exact.
N_SUBSETS, SUBSETS_PER_COLUMN = 254, 8
ROWS_AT_ONCE = 20


class Explanation(NamedTuple):
    """`values` is rows × columns × `classes`, and `base` has one value for each of those."""

    values: NDArray
    base: NDArray
    columns: list[str]
    classes: list[int]


def check_explainable(description: Description) -> None:
    if is_of_images(description):
        raise QbenchError("Only a model of a table has columns to explain. This one takes images.")
    require("explain", "Explaining a model")


def explain(
    model: SavedModel, X: NDArray, calibrator: str, background: NDArray | None = None
) -> Explanation:
    """Of two classes, only the event is explained. By default, `background` is training rows."""
    spec, description = model.spec, model.spec.description
    classes = list(range(len(labels := description["classes"])))
    if len(classes) == 2:
        classes = [spec.origin.positive if spec.origin else find_event(labels).place]
    if background is None and not spec.has_rows:
        raise QbenchError(
            f"{model.folder} was exported without its training rows, and an explanation compares "
            "a row with others. Name a file of typical rows with --background."
        )

    def predict(rows: NDArray) -> NDArray:
        # A warning about gaps would be about rows that the user never gave.
        with progress.collected():
            return model.predict_proba(rows, calibrator)[:, classes]

    weights = None
    if background is None:
        background, weights = model.rows.X, model.rows.sample_weight
    # Evenly spaced along the predictions, so that the base value is near their mean.
    candidates = background[_evenly_spaced(weights, len(background), MAX_CANDIDATES)]
    proba = predict(candidates)
    order = np.lexsort([proba.max(axis=1), proba.argmax(axis=1)])
    background = candidates[order[_evenly_spaced(None, len(order), N_BACKGROUND)]]
    layout, columns = [*description["columns"], *description["dropped"]], input_columns(description)
    places = [layout.index(name) for name in columns]

    def worth(rows: NDArray, subsets: NDArray) -> NDArray:
        """The mean prediction, if a row's values in each subset replace the background's."""
        is_own = np.zeros((len(subsets), 1, X.shape[1]), bool)
        is_own[:, 0, places] = subsets
        subset, row = np.divmod(np.arange(len(subsets) * len(rows)), len(rows))
        means = []
        for batch in gen_batches(len(row), PREDICTION_BATCH // len(background)):
            mixed = np.where(is_own[subset[batch]], rows[row[batch], None], background)
            found = predict(mixed.reshape(-1, X.shape[1]))
            means.append(found.reshape(len(mixed), len(background), -1).mean(axis=1))
        return np.concatenate(means).reshape(len(subsets), -1)

    values = np.empty((len(X), len(columns), len(classes)))
    for start in range(0, len(X), ROWS_AT_ONCE):
        progress.step(f"Explaining row {start + 1:,} of {len(X):,}")
        batch = slice(start, start + ROWS_AT_ONCE)
        found = _shapley_values(partial(worth, X[batch]), len(columns))
        values[batch] = found.reshape(len(columns), -1, len(classes)).swapaxes(0, 1)
    return Explanation(values, predict(background).mean(axis=0), columns, classes)


def _evenly_spaced(weights: NDArray | None, n_rows: int, most: int) -> NDArray:
    """Draw rows in proportion to their weights, with no chance involved."""
    if weights is None and n_rows <= most:
        return np.arange(n_rows)
    ends = np.cumsum(np.ones(n_rows) if weights is None else weights)
    return np.searchsorted(ends, (np.arange(most) + 0.5) / most * ends[-1])


def _shapley_values(worth: partial[NDArray], n_columns: int) -> NDArray:
    """SHAP sees only which columns are a row's own, so a text or a category is one column to it."""
    # It is optional, takes seconds, and sets up its colours in a way that matplotlib warns of.
    with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):
        import shap

    # SHAP draws from NumPy's global generator. With one seed, all rows get the same subsets.
    users_state = np.random.get_state()  # noqa: NPY002
    try:
        explainer = shap.KernelExplainer(worth, np.zeros((1, n_columns)))
        np.random.seed(0)  # noqa: NPY002
        n_subsets = N_SUBSETS + SUBSETS_PER_COLUMN * n_columns
        return explainer.shap_values(np.ones(n_columns), nsamples=n_subsets, l1_reg=False)
    finally:
        np.random.set_state(users_state)  # noqa: NPY002
