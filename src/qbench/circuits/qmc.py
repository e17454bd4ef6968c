"""A density-matrix classifier, compiled into a circuit."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import clone

from qbench.circuits.base import CircuitClassifier, ClosedForm
from qbench.circuits.gates import Circuit, Gate, multiplexed_rotation, multiplexed_ry, preparation
from qbench.circuits.noise import Noise, evolve, observables, zero_states
from qbench.estimator.adam import Weights
from qbench.estimator.arguments import Seed, from_fields
from qbench.estimator.classifier import draw_seed
from qbench.quantum.dmkdc import DMKDC, WEIGHT_FLOOR
from qbench.quantum.fourier import as_matrix, fourier_states
from qbench.quantum.kqm import KERNELS, KQM, TERM_FLOOR
from qbench.quantum.qmc import QMC
from qbench.quantum.training import TINY

Density = QMC | DMKDC | KQM

# Keeps the prototypes' states linearly independent. It changes no probability.
RIDGE = 1e-6


class CircuitQMC(CircuitClassifier):
    """Fit a density-matrix classifier, and measure it with a circuit (after arXiv:2201.10006).

    The estimator scores class k by ψ(x)ᵀMₖψ(x). The circuit prepares ψ(x) on ⌈log₂ D⌉ qubits, and
    a superposition of the classes on ⌈log₂ K⌉ more. For each class it rotates ψ into the eigenbasis
    of Mₖ, and turns one flag qubit by the eigenvalue. A shot counts for the class that it reads if
    the flag reads 0, and is spent otherwise. There are about K·D²/2 two-qubit gates: use a small D.

    Parameters
    ----------
    estimator : QMC, DMKDC or KQM
        A copy of it is fitted. For `KQM`, D is the number of prototypes plus 1.
    shots : int or None
        Runs of each circuit. None gives the exact outcome probabilities. One more shot is shared
        among the classes by their training shares, so that no probability is 0.
    noise : float, dict or None
        The probability of a depolarising error on each qubit of each gate, and of a wrong readout
        of each bit. `{"gate": 0.001, "readout": 0.02}` sets them apart.
    random_state : int, RandomState or None
        Seeds the shots, and the estimator if it has no seed of its own.
    device : str, PennyLane device or None
        Runs the real gates. None computes the same outcome distribution in NumPy, much faster.

    Attributes
    ----------
    estimator_ : QMC, DMKDC or KQM
        The fitted copy. Without shots and noise, the probabilities are its own.
    eigenvalues_, eigenvectors_ : ndarray
        Of each Mₖ, padded to powers of 2. The classes' largest eigenvalues add up to 1.

    Examples
    --------
    >>> model = CircuitQMC(QMC(n_components=4), shots=100, random_state=0)
    >>> model.fit([[0.0], [0.2], [3.0]], ["a", "a", "b"]).costs_["qubits"]
    4
    """

    def __init__(
        self,
        estimator: Density,
        shots: int | None = None,
        noise: float | dict[str, float] | None = None,
        random_state: Seed = None,
        device: Any = None,
    ) -> None:
        self.estimator = estimator
        super().__init__(shots=shots, noise=noise, device=device, random_state=random_state)

    def _new_estimator(self) -> Density:
        if not isinstance(self.estimator, Density):
            raise ValueError(
                f"estimator must be a QMC, DMKDC or KQM, got {self.estimator!r}. In a study's "
                "file, use the model qmc_circuit."
            )
        if isinstance(self.estimator, QMC) and self.estimator.feature_map != "fourier":
            raise ValueError(
                f"A circuit needs feature_map='fourier', got {self.estimator.feature_map!r}."
            )
        return clone(self.estimator)

    def why_rows_are_kept(self, smallest_class: int) -> str | None:
        """Return the reason why the fitted model holds training rows, or None."""
        estimator = self._new_estimator()
        if isinstance(estimator, DMKDC):
            return estimator.why_rows_are_kept(smallest_class)
        return estimator.keeps_training_rows

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the estimator on X, shape (n_samples, n_features), and diagonalise its matrices."""
        estimator = self._new_estimator()
        rows, indices, rng = self._start_fit(X, y)
        if estimator.random_state is None:
            estimator.set_params(random_state=draw_seed(rng))
        self.estimator_ = estimator.fit(rows, self.classes_[indices])
        values, vectors = np.linalg.eigh(class_matrices(estimator))
        n_classes, size = values.shape
        n_labels, n_states = (2 ** _bits(n) for n in (n_classes, state_length(estimator)))

        self.eigenvalues_ = np.zeros((n_labels, n_states))
        self.eigenvalues_[:n_classes, :size] = values.clip(0) / values[:, -1].sum()
        # An eigenvector's sign is free, and the gates make only rotations.
        vectors[:, :, 0] *= np.sign(np.linalg.det(vectors))[:, None]
        self.eigenvectors_ = np.tile(np.eye(n_states), (n_labels, 1, 1))
        self.eigenvectors_[:n_classes, :size, :size] = vectors
        self.n_qubits_, self.n_outcomes_ = _bits(n_states) + 1 + _bits(n_labels), n_classes
        return self

    def _states(self, X: NDArray) -> NDArray:
        states = row_states(self.estimator_, X)
        return np.pad(states, [(0, 0), (0, self.eigenvalues_.shape[1] - states.shape[1])])

    def _wires(self) -> tuple[range, range]:
        """Those of the row's state, and the measured ones: the flag, then the class."""
        flag = _bits(self.eigenvalues_.shape[1])
        return range(flag), range(flag, self.n_qubits_)

    def _measurement(self) -> list[Gate]:
        """The gates that are the same for all rows."""
        features, (flag, *labels) = self._wires()
        # Drawing each class by its largest eigenvalue lets the flag pass as many shots as it can.
        largest = self.eigenvalues_.max(axis=1)
        passing = self.eigenvalues_ / np.where(largest > 0, largest, 1)[:, None]
        return [
            *preparation(np.sqrt(largest), labels),
            *multiplexed_rotation(self.eigenvectors_.mT, labels, features),
            *multiplexed_ry(2 * np.arccos(np.sqrt(passing)).ravel(), [*labels, *features], flag),
        ]

    def _circuits(self, X: NDArray) -> Iterator[Circuit]:
        features, measured = self._wires()
        gates = preparation(self._states(X), features) + self._measurement()
        yield Circuit(self.n_qubits_, gates, measured)

    def _exact(self, X: NDArray) -> NDArray:
        states = self._states(X)
        pairs = zip(self.eigenvectors_[: self.n_outcomes_], self.eigenvalues_, strict=False)
        return np.column_stack([(states @ V) ** 2 @ values for V, values in pairs])[:, None]

    def _noisy(self, noise: Noise) -> ClosedForm:
        features, measured = self._wires()
        at_end = observables(self.n_qubits_, measured, range(self.n_outcomes_), noise)
        at_start = evolve(at_end, self._measurement(), noise, backward=True)
        by_register = at_start.reshape(4 ** len(features), -1, self.n_outcomes_)
        on_features = zero_states(len(measured))[:, 0] @ by_register

        def closed_form(X: NDArray) -> NDArray:
            gates = preparation(self._states(X), features)
            states = evolve(zero_states(len(features), len(X)), gates, noise)
            return (states.T @ on_features)[:, None]

        return closed_form

    def _estimate(self, frequencies: NDArray) -> NDArray:
        scores, shares = frequencies[:, 0], self.estimator_.class_prior_
        if self.shots:
            scores = scores + shares / self.shots
        scores = np.where(scores.sum(axis=1, keepdims=True) > 0, scores, shares)
        return scores / scores.sum(axis=1, keepdims=True)


@from_fields
class CircuitDMKDC(CircuitQMC):
    """`CircuitQMC` of a small `DMKDC`, with plain arguments that a study can set and search.

    Its priors are the class shares, so with `epochs=0` it is the circuit of `QMC`. Training makes
    up for the few features that a circuit can afford. `n_components`, `gamma`, `epochs` and
    `learning_rate` are as in `DMKDC`, and the other arguments as in `CircuitQMC`.
    """

    n_components: int = 8
    gamma: float | str = 0.01
    epochs: int = 30
    learning_rate: float = 0.01

    def _new_estimator(self) -> Density:
        return DMKDC(
            n_components=self.n_components,
            rank=self.n_components,
            gamma=self.gamma,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            priors="empirical",
        )


def _bits(n_values: int) -> int:
    return max((n_values - 1).bit_length(), 1)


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
