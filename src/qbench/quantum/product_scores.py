"""QMC's measurement under a tensor-product map, without forming a vector of length m^p.

The overlap of two rows is the product of their columns' overlaps. Over hundreds of columns that
underflows, so it is held as the logarithm of its modulus, and a phase.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench.estimator.classifier import Labelled
from qbench.metrics.weights import weighted
from qbench.quantum.product_maps import ProductMap

TRAINING_BLOCK_ROWS = 256


def product_scores(
    feature_map: ProductMap, state: str, X: NDArray, training: Labelled, n_classes: int
) -> NDArray:
    """Return the class scores of X, up to a factor per row."""
    # `sums` is kept in units of exp(peak), the largest term so far.
    peak = np.full((len(X), 1), np.finfo(float).min)
    sums = np.zeros((len(X), n_classes))
    for rows, y, weights in map(training.take, gen_batches(len(training.y), TRAINING_BLOCK_ROWS)):
        logs, phases = _log_terms(feature_map, state, X, rows)
        previous, peak = peak, np.maximum(peak, logs.max(axis=1, keepdims=True))
        memberships = weighted(y[:, None] == np.arange(n_classes), weights)
        sums = sums * np.exp(previous - peak) + (phases * np.exp(logs - peak)) @ memberships
    return np.abs(sums) ** 2 if state == "pure" else sums


def _log_terms(
    feature_map: ProductMap, state: str, X: NDArray, rows: NDArray
) -> tuple[NDArray, NDArray]:
    """Return ln|t| and t/|t| of the term t that each training row adds for each row of X."""
    logs, phases = np.zeros((len(X), len(rows))), np.ones(1)
    for column in range(X.shape[1]):
        new, known = (feature_map.column_states(table, column) for table in (X, rows))
        if state == "classical":
            new, known = np.abs(new) ** 2, np.abs(known) ** 2
        overlaps = new.conj() @ known.T
        logs += np.log(np.abs(overlaps))
        if state == "pure":
            phases = phases * np.sign(overlaps)
    return (2 * logs if state == "mixed" else logs), phases
