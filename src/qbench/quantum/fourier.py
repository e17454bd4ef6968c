"""Random Fourier features (Rahimi and Recht 2007): rows as states whose overlap is an RBF."""

import numpy as np
from numpy.typing import NDArray

from qbench.quantum.base import check_count, check_positive


def resolve_gamma(gamma: float | str, X: NDArray) -> float:
    """Return γ as a number: "scale" is 1 over the summed variances of the columns."""
    if gamma == "scale":
        gamma = 1 / (float(X.var(axis=0).sum()) or 1.0)
    check_positive("gamma", gamma)
    return float(gamma)


def draw_fourier_weights(
    X: NDArray, n_components: int, gamma: float | str, rng: np.random.RandomState
) -> tuple[NDArray, NDArray]:
    """Draw W, shape (n_features, n_components), then b, as scikit-learn's RBFSampler does."""
    check_count("n_components", n_components)
    W = np.sqrt(2 * resolve_gamma(gamma, X)) * rng.normal(size=(X.shape[1], n_components))
    b = rng.uniform(0, 2 * np.pi, size=n_components)
    return W.astype(X.dtype), b.astype(X.dtype)


def fourier_states(X: NDArray, W: NDArray, b: NDArray) -> NDArray:
    """Return the unit vectors ψ(x) ∝ cos(Wᵀx + b), one per row."""
    states = X @ W
    states += b
    np.cos(states, out=states)
    states /= np.sqrt(np.einsum("ia,ia->i", states, states))[:, None]
    return states


def fourier_gradients(X: NDArray, angles: NDArray, d_cosines: NDArray) -> dict[str, NDArray]:
    """Carry a gradient with respect to cos(angles) back to W and b."""
    d_angles = -np.sin(angles) * d_cosines
    return {"W": X.T @ d_angles, "b": d_angles.sum(axis=0)}
