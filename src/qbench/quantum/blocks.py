"""One class's block of the density matrix over Fourier features, in its smallest form.

mixed       Σ ψψᵀ, shape (D, D); or the states ψ themselves while there are fewer than D
pure        Σ ψ, shape (D,)
classical   Σ ψ², shape (D,)

Each term of a sum is multiplied by its row's weight w, so a state that is held is √w ψ.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench.estimator.classifier import Labelled
from qbench.quantum.base import BLOCK_ROWS
from qbench.quantum.fourier import fourier_states

PANEL_COLUMNS = 256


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
