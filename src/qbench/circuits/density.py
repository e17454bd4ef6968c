"""A fitted density-matrix classifier as states ψ(x) and matrices M, with P(k | x) ∝ ψᵀMₖψ."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from qbench.quantum.blocks import as_matrix
from qbench.quantum.dmkdc import DMKDC, WEIGHT_FLOOR
from qbench.quantum.fourier import fourier_states
from qbench.quantum.kqm import KQM, TERM_FLOOR
from qbench.quantum.qmc import QMC
from qbench.quantum.training.adam import Weights
from qbench.quantum.training.kernels import KERNELS
from qbench.quantum.training.loop import TINY

Density = QMC | DMKDC | KQM

# Keeps the prototypes' states linearly independent. It changes no probability.
RIDGE = 1e-6


def class_matrices(model: Density) -> NDArray:
    """Return M, shape (n_classes, D, D)."""
    weights = _weights(model)
    if isinstance(model, QMC):
        return np.array([as_matrix(block.astype(float), model.state) for block in model.blocks_])
    if isinstance(model, DMKDC):
        vectors = (weights["V"] / np.linalg.norm(weights["V"], axis=0)).transpose(1, 0, 2)
        mixtures = np.maximum(weights["l"], WEIGHT_FLOOR)
        strengths = model.priors_[:, None] * mixtures / mixtures.sum(axis=1, keepdims=True)
    else:
        vectors, squares = _prototype_states(model).T, weights["B"].T ** 2
        strengths = _mixture(weights) * squares / squares.sum(axis=0)
    return (vectors * strengths[:, None]) @ vectors.mT


def state_length(model: Density) -> int:
    """A kernel's state has one more entry than M, for its part outside the prototypes' span."""
    return len(model.weights_["C"]) + 1 if isinstance(model, KQM) else len(model.weights_["b"])


def row_states(model: Density, X: NDArray) -> NDArray:
    """Return the unit vectors ψ(x), shape (n_rows, `state_length`)."""
    weights = _weights(model)
    if not isinstance(model, KQM):
        return fourier_states(X, weights["W"], weights["b"])
    # The state whose overlap with each prototype is the kernel, raised to KQM's floor.
    squares = np.maximum(KERNELS[model.kernel](weights, X)[0], TERM_FLOOR / _mixture(weights))
    overlaps = _signs(model, X) * np.sqrt(squares / model._squared_lengths(X)[:, None])
    inside = np.linalg.solve(_prototype_states(model), overlaps.T).T
    states = np.column_stack([inside, np.sqrt((1 - np.vecdot(inside, inside)).clip(0))])
    return states / np.linalg.norm(states, axis=1, keepdims=True)


def _weights(model: Density) -> Weights:
    return {name: weight.astype(np.float64) for name, weight in model.weights_.items()}


def _mixture(weights: Weights) -> NDArray:
    return softmax(weights["l"]) + TINY


def _signs(model: KQM, X: NDArray) -> NDArray | int:
    return np.where(X @ model.weights_["C"].T < 0, -1, 1) if model.kernel == "cosine" else 1


def _prototype_states(model: KQM) -> NDArray:
    """Return one row per prototype, such that their dot products are the kernel."""
    weights = _weights(model)
    gram = _signs(model, weights["C"]) * np.sqrt(KERNELS[model.kernel](weights, weights["C"])[0])
    values, vectors = np.linalg.eigh(gram)
    # The symmetric root is the same whichever eigenvectors a machine finds.
    return (vectors * np.sqrt(values.clip(0) + RIDGE * (values[-1] or 1))) @ vectors.T
