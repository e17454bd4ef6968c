"""Eigenvectors of QMC's mixed matrix, from which the trained models can start."""

import numpy as np
from numpy.typing import NDArray

from qbench.estimator.classifier import Labelled
from qbench.quantum.blocks import density_block
from qbench.quantum.fourier import fourier_states


def joint_spectrum(rows: Labelled, rank: int | None, W: NDArray, b: NDArray) -> tuple[NDArray, ...]:
    """Return the r largest eigenvalues, their vectors over the features (D, r), and their classes.

    Each class keeps its first vector whatever `rank` is. None keeps all D·K.
    """
    n_classes = rows.y.max() + 1
    # The matrix is block diagonal by class, so K small eigenproblems solve it.
    blocks = [density_block(rows.take(rows.y == k), W, b) for k in range(n_classes)]
    values, vectors = np.linalg.eigh(np.stack(blocks) / len(rows.y))

    # A class left without a vector would keep probability 0, since it has no gradient.
    priority = values.copy()
    priority[:, -1] = np.inf
    n_kept = values.size if rank is None else max(rank, n_classes)
    kept = np.argsort(-priority, axis=None, kind="stable")[:n_kept]
    classes, columns = np.unravel_index(kept, values.shape)
    return values[classes, columns], vectors[classes, :, columns].T, classes


def class_spectrum(rows: Labelled, W: NDArray, b: NDArray) -> tuple[NDArray, NDArray]:
    """Return the min(n, D) largest eigenvalues of the mean ψψᵀ, and their vectors as columns."""
    total = len(rows.y) if rows.weights is None else float(rows.weights.sum())
    if len(rows.y) < len(b):
        states = fourier_states(rows.X, W, b, rows.weights)
        vectors, singular, _ = np.linalg.svd(states.T, full_matrices=False)
        return singular**2 / total, vectors
    values, vectors = np.linalg.eigh(density_block(rows, W, b) / total)
    return values[::-1], vectors[:, ::-1]
