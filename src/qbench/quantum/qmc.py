"""QMC: a density matrix estimated in one pass, with no optimisation."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state, gen_batches

from qbench.quantum.base import BLOCK_ROWS, MeasurementClassifier
from qbench.quantum.fourier import draw_fourier_weights, fourier_states


class QMC(MeasurementClassifier):
    """Quantum measurement classifier on a mixed state (González, Vargas-Calderón et al. 2021).

    P(k | x) ∝ Σ (ψ(x)·ψ(x_i))² over the training rows i of class k, where ψ is the unit vector of
    random Fourier features.

    Parameters
    ----------
    n_components : int
        D, the number of Fourier features. Distant rows overlap by about 1/D, so a small D pulls
        the probabilities towards the class shares.
    gamma : float or "scale"
        The overlap of two rows approximates exp(−γ‖x − x'‖²). "scale" is 1 over the summed
        variances of the columns.
    random_state : int, RandomState or None
        Seeds the Fourier features.

    Attributes
    ----------
    weights_ : dict of ndarray
        "W" of shape (n_features, D) and "b" of shape (D,).
    blocks_ : list of ndarray
        Per class, Σ ψψᵀ of shape (D, D); or the states themselves, shape (n_k, D), where the
        class has fewer than D rows.

    Examples
    --------
    >>> QMC(random_state=0).fit([[0.0], [0.2], [3.0]], ["a", "a", "b"]).predict([[2.9]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        *,
        n_components: int = 1024,
        gamma: float | str = "scale",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate the density matrix from X, shape (n_samples, n_features), and labels y."""
        rows, indices = self._read_training_rows(X, y)
        rng = check_random_state(self.random_state)
        W, b = draw_fourier_weights(rows, self.n_components, self.gamma, rng)
        self.weights_ = {"W": W, "b": b}
        self.blocks_ = []
        for k in range(len(self.classes_)):
            members = rows[indices == k]
            summarise = fourier_states if len(members) < self.n_components else density_block
            self.blocks_.append(summarise(members, W, b))
        return self

    def _scores(self, X: NDArray) -> NDArray:
        states = fourier_states(X, **self.weights_)
        scores = []
        for block in self.blocks_:
            product = states @ block.T
            holds_states = len(block) < states.shape[1]
            scores.append(np.einsum("ia,ia->i", product, product if holds_states else states))
        # Round-off can take a quadratic form just below 0.
        return np.maximum(np.column_stack(scores), 0)


def density_block(X: NDArray, W: NDArray, b: NDArray) -> NDArray:
    """Return Σ ψ(x)ψ(x)ᵀ over the rows of X, shape (D, D)."""
    total = np.zeros((len(b), len(b)), X.dtype)
    for block in gen_batches(len(X), BLOCK_ROWS):
        states = fourier_states(X[block], W, b)
        total += states.T @ states
    return total
