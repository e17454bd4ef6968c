"""The data re-uploading classifier, trained by backpropagation through its state vector."""

from collections import deque
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.utils import gen_batches

from qbench.circuits.base import ClosedForm
from qbench.circuits.gates import Circuit, Gate
from qbench.circuits.noise import Noise, distribution, evolve, zero_states
from qbench.circuits.qubits import QubitClassifier, above_zero, turn_first, z_values
from qbench.estimator.adam import Adam, Weights
from qbench.estimator.arguments import Count, NonNegative, Positive, from_fields

ROTATION = ("RZ", "RY", "RZ")


@from_fields
class Reuploading(QubitClassifier):
    """Data re-uploading classifier on several qubits (Pérez-Salinas et al. 2020).

    In each layer, each qubit is turned by RZ, RY and RZ. The three angles are θ + w·x for the next
    three columns x, with trained θ and w. Between layers, CZ gates join alternating neighbours.
    The paper scores a class by a weighted sum of the qubits' fidelities. Here a softmax of weighted
    sums of the qubits' ⟨Z⟩ gives probabilities, and Adam minimises their log-loss.

    Parameters
    ----------
    n_layers : int
        How often the row is uploaded.
    alpha : float
        The strength of the L2 penalty on w and on the weights of the sums.
    epochs, batch_size, learning_rate : int, int, float
        The number of epochs, the batch size, and Adam's first rate. It falls along a cosine.
    entangle : bool
        False leaves out the CZ gates.
    n_qubits, scale, shots, noise, device, random_state
        As in `FidelityKernel`.

    Attributes
    ----------
    weights_ : dict of ndarray
        "theta" and "w" (n_layers, n_qubits, 3), "readout" (n_qubits, n_classes) and "bias".
    """

    keeps_training_rows = False

    n_layers: Count = 3
    alpha: NonNegative = 0.3
    epochs: Count = 20
    batch_size: Count = 32
    learning_rate: Positive = 0.1

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on X, shape (n_samples, n_features), and labels y, with exact expectations."""
        angles, indices, rng = self._start_fit(X, y)
        optimiser = Adam(self._initial_weights(indices, rng), np.float64)
        self.weights_, batches = optimiser.weights, list(gen_batches(len(angles), self.batch_size))
        for _ in range(self.epochs):
            order = rng.permutation(len(angles))
            for rows in (order[batch] for batch in batches):
                gradients = self._gradients(angles[rows], indices[rows])
                for name in ("w", "readout"):
                    gradients[name] += self.alpha / len(angles) * self.weights_[name]
                done = optimiser.n_steps / (self.epochs * len(batches))
                optimiser.step(gradients, self.learning_rate * (1 + np.cos(np.pi * done)) / 2)
        # The parameter-shift rule takes two circuits for each angle.
        self.n_fit_circuits_ = self.epochs * len(angles) * (1 + 2 * self.weights_["theta"].size)
        return self

    def _initial_weights(self, y: NDArray, rng: RandomState) -> Weights:
        shape = self.n_layers, self.n_qubits_, len(ROTATION)
        theta = rng.normal(0, 0.3, shape)
        # On the equator, ⟨Z⟩ follows a small turn most closely.
        theta[0, :, 1] += np.pi / 2
        return {
            "theta": theta,
            "w": rng.normal(0, 0.5, shape),
            "readout": rng.normal(0, 0.5, (self.n_qubits_, len(self.classes_))),
            "bias": np.log(np.bincount(y) / len(y)),
        }

    def _uploads(self, angles: NDArray) -> NDArray:
        """Return the column of each gate, shape (n_rows, n_layers, n_qubits, 3)."""
        layer, qubit, gate = np.indices(self.weights_["w"].shape)
        return angles[:, (qubit + len(ROTATION) * layer + gate) % self.n_qubits_]

    def _turns(self, angles: NDArray) -> NDArray:
        return self.weights_["theta"] + self.weights_["w"] * self._uploads(angles)

    def _pairs(self, layer: int) -> list[tuple[int, int]]:
        """The qubits that are joined before this layer."""
        n = self.n_qubits_
        if not (self.entangle and layer and n > 1):
            return []
        # With an even number of qubits, the last is the first one's neighbour.
        return [(a, (a + 1) % n) for a in range((layer - 1) % 2, n - n % 2, 2)]

    def _signs(self, layer: int) -> NDArray:
        """What those CZ gates do to each basis state."""
        ones = z_values(self.n_qubits_).T < 0
        return (-1.0) ** np.sum([ones[a] & ones[b] for a, b in self._pairs(layer)], axis=0)

    def _evolve(self, matrices: NDArray) -> Iterator[NDArray]:
        """Yield the states before each rotation, and at the end."""
        states = np.eye(1, self.n_outcomes_, dtype=complex).repeat(len(matrices), axis=0)
        for layer in range(self.n_layers):
            states = states * self._signs(layer)
            for qubit in range(self.n_qubits_):
                yield states
                states = turn_first(states, matrices[:, layer, qubit])
        yield states

    def _gradients(self, angles: NDArray, y: NDArray) -> Weights:
        """Of the mean log-loss."""
        turns, z = self._turns(angles), z_values(self.n_qubits_)
        matrices = _rotations(turns)
        *inputs, states = self._evolve(matrices)
        means = np.abs(states) ** 2 @ z
        d_logits = (self._softmax(means) - np.eye(len(self.classes_))[y]) / len(y)

        # The loss changes by the real part of Σ d_states × the change of the states.
        d_states = 2 * states.conj() * (d_logits @ self.weights_["readout"].T @ z.T)
        d_matrices = np.empty_like(matrices)
        for layer in reversed(range(self.n_layers)):
            for qubit in reversed(range(self.n_qubits_)):
                d_output = d_states.reshape(len(y), -1, 2)
                d_matrices[:, layer, qubit] = (inputs.pop().reshape(len(y), 2, -1) @ d_output).mT
                d_states = (matrices[:, layer, qubit].mT @ d_output.mT).reshape(len(y), -1)
            d_states *= self._signs(layer)
        # Twice the derivative of a rotation by each of its angles.
        by_z, half_turn = np.array([-1j, 1j]), np.array([0, np.pi, 0])
        slopes = matrices * by_z, _rotations(turns + half_turn), matrices * by_z[:, None]
        d_turns = np.stack([(d_matrices * s).real.sum(axis=(-2, -1)) / 2 for s in slopes], axis=-1)
        return {
            "theta": d_turns.sum(axis=0),
            "w": (d_turns * self._uploads(angles)).sum(axis=0),
            "readout": means.T @ d_logits,
            "bias": d_logits.sum(axis=0),
        }

    def _softmax(self, means: NDArray) -> NDArray:
        return softmax(means @ self.weights_["readout"] + self.weights_["bias"], axis=1)

    def _circuits(self, X: NDArray) -> Iterator[Circuit]:
        turns, gates = self._turns(self._angles(X)), []
        for layer in range(self.n_layers):
            gates += [Gate("CZ", pair) for pair in self._pairs(layer)]
            for qubit, place in np.ndindex(self.n_qubits_, len(ROTATION)):
                gates.append(Gate(ROTATION[place], (qubit,), turns[:, layer, qubit, place]))
        yield Circuit(self.n_qubits_, gates, range(self.n_qubits_))

    def _exact(self, X: NDArray) -> NDArray:
        (states,) = deque(self._evolve(_rotations(self._turns(self._angles(X)))), maxlen=1)
        return np.abs(states[:, None]) ** 2

    def _noisy(self, noise: Noise) -> ClosedForm:
        def closed_form(X: NDArray) -> NDArray:
            start, gates = zero_states(self.n_qubits_, len(X)), next(self._circuits(X)).gates
            return distribution(evolve(start, gates, noise), noise)[:, None]

        return closed_form

    def _estimate(self, frequencies: NDArray) -> NDArray:
        return above_zero(self._softmax(frequencies[:, 0] @ z_values(self.n_qubits_)))


def _rotations(turns: NDArray) -> NDArray:
    """Return the 2 × 2 matrices of `ROTATION`, whose three angles are the last axis."""
    first, tilt, last = np.moveaxis(turns / 2, -1, 0)
    stay = np.exp(-1j * (first + last)) * np.cos(tilt)
    flip = np.exp(1j * (last - first)) * np.sin(tilt)
    return np.stack([stay, -flip.conj(), flip, stay.conj()], axis=-1).reshape(*tilt.shape, 2, 2)
