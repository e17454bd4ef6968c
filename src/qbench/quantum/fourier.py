"""Random Fourier features (Rahimi and Recht 2007), and the density matrix over them.

The features turn rows into states ψ whose overlap is an RBF. Each class has one block of the
matrix, which is held in its smallest form:

mixed       Σ ψψᵀ, shape (D, D); or the states ψ themselves while there are fewer than D
pure        Σ ψ, shape (D,)
classical   Σ ψ², shape (D,)

Each term of a sum is multiplied by its row's weight w, so a state that is held is √w ψ.
"""

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench.estimator.classifier import Labelled
from qbench.metrics.arguments import check_count, check_positive
from qbench.quantum.base import BLOCK_ROWS

PANEL_COLUMNS = 256


def resolve_gamma(gamma: float | str, X: NDArray, row_weights: NDArray | None = None) -> float:
    """Return γ as a number: "scale" is 1 over the summed variances of the columns."""
    if gamma == "scale":
        gamma = 1 / (_total_variance(X, row_weights) or 1.0)
    check_positive("gamma", gamma)
    return float(gamma)


def _total_variance(X: NDArray, row_weights: NDArray | None) -> float:
    if row_weights is not None:
        squares = np.square(X - np.average(X, axis=0, weights=row_weights))
        return float(np.average(squares.sum(axis=1), weights=row_weights))
    # `X.var` would copy the table, and add up a float32 one in float32.
    means = X.mean(axis=0, dtype=np.float64)
    deviations = (X[block] - means for block in gen_batches(len(X), BLOCK_ROWS))
    return float(sum(np.vdot(block, block) for block in deviations)) / len(X)


def draw_features(
    rows: Labelled, n_components: int, gamma: float | str, rng: RandomState
) -> dict[str, NDArray]:
    """Draw W, shape (n_features, n_components), then b, as scikit-learn's RBFSampler does."""
    check_count("n_components", n_components)
    deviation = np.sqrt(2 * resolve_gamma(gamma, rows.X, rows.weights))
    W = rng.normal(0, deviation, size=(rows.X.shape[1], n_components))
    b = rng.uniform(0, 2 * np.pi, size=n_components)
    return {"W": W.astype(rows.X.dtype), "b": b.astype(rows.X.dtype)}


def fourier_states(
    X: NDArray, W: NDArray, b: NDArray, row_weights: NDArray | None = None
) -> NDArray:
    """Return the unit vectors ψ(x) ∝ cos(Wᵀx + b), each times the root of its row's weight."""
    states = X @ W
    states += b
    np.cos(states, out=states)
    states /= np.sqrt(np.vecdot(states, states))[:, None]
    if row_weights is not None:
        states *= np.sqrt(row_weights)[:, None]
    return states


def holds_states(block: NDArray) -> bool:
    return len(block) < block.shape[1]


def add_rows(block: NDArray, state: str, rows: Labelled, W: NDArray, b: NDArray) -> NDArray:
    if state == "mixed":
        if len(block) + len(rows.X) < len(b):
            return np.vstack([block, fourier_states(rows.X, W, b, rows.weights)])
        total = density_block(rows, W, b)
        if len(block):
            total += as_matrix(block, state)
        return total
    for X, _, weights in map(rows.take, gen_batches(len(rows.X), BLOCK_ROWS)):
        terms = fourier_states(X, W, b) ** (1 if state == "pure" else 2)
        if weights is not None:
            terms *= weights[:, None]
        block = block + terms.sum(axis=0, dtype=float)
    return block


def as_matrix(block: NDArray, state: str) -> NDArray:
    if state == "mixed":
        return block.T @ block if holds_states(block) else block
    return np.outer(block, block) if state == "pure" else np.diag(block)


def measure(block: NDArray, state: str, states: NDArray) -> NDArray:
    """Return ψᵀRψ for each row ψ of `states`, without forming R = `as_matrix(block)`."""
    if state == "pure":
        return (states @ block) ** 2
    if state == "classical":
        return (states * states) @ block
    if holds_states(block):
        overlaps = states @ block.T
        return np.vecdot(overlaps, overlaps)
    # R is symmetric: counting what lies above the diagonal twice saves up to half of the work.
    total = np.zeros(len(states))
    for panel in gen_batches(len(block), PANEL_COLUMNS):
        own, above = states[:, panel], slice(0, panel.start)
        total += np.vecdot(own @ block[panel, panel], own)
        if panel.start:
            total += 2 * np.vecdot(states[:, above] @ block[above, panel], own)
    # Round-off can take a quadratic form just below 0.
    return np.maximum(total, 0)


def density_block(rows: Labelled, W: NDArray, b: NDArray) -> NDArray:
    """Return Σ ψ(x)ψ(x)ᵀ over the rows, shape (D, D)."""
    total = np.zeros((len(b), len(b)), np.result_type(rows.X, W))
    # Each block also costs passes over the D × D sum, so a large D takes more rows at once.
    for X, _, weights in map(rows.take, gen_batches(len(rows.X), max(BLOCK_ROWS, 2 * len(b)))):
        states = fourier_states(X, W, b, weights)
        total += states.T @ states
    return total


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
