"""Support vector machines on two kernels of the IQP embedding."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbench.circuits.base import ClosedForm
from qbench.circuits.gates import Circuit, Gate, inverse, on_each_qubit
from qbench.circuits.noise import UNITARIES, Noise, distribution, evolve, observables, zero_states
from qbench.circuits.qubits import QubitClassifier, above_zero, z_values
from qbench.classical.svm import SVM
from qbench.estimator.arguments import Count, PerRow, Positive, from_fields
from qbench.estimator.classifier import draw_seed
from qbench.grouping.codes import read_groups
from qbench.quantum.fourier import resolve_gamma

HADAMARD = UNITARIES["Hadamard"]
# On each qubit, these let a measurement of Z read Y, X and Z.
BASES: tuple[tuple[list[tuple[str, float | None]], NDArray], ...] = (
    ([("RZ", -np.pi / 2), ("Hadamard", None)], HADAMARD * [1, -1j]),
    ([("Hadamard", None)], HADAMARD),
    ([], np.eye(2)),
)


@from_fields
class KernelClassifier(QubitClassifier):
    """Its embedding is PennyLane's `IQPEmbedding`, with each ZZ rotation as three gates."""

    keeps_training_rows = "its support vectors are training rows, after a change of coordinates"

    n_layers: Count = 2
    C: Positive = 1.0

    @abstractmethod
    def _fit_svm(self, svm: SVM, angles: NDArray, y: NDArray, groups: NDArray) -> SVM: ...

    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: PerRow = None) -> Self:
        """Train on X, shape (n_samples, n_features), and labels y, with the exact kernel.

        Rows with the same value in `groups` are held out together for the Platt fit.
        """
        angles, indices, rng = self._start_fit(X, y)
        svm = SVM(C=self.C, random_state=draw_seed(rng))
        self.svm_ = self._fit_svm(svm, angles, indices, read_groups(groups, len(indices)))
        return self

    def _embedding(self, angles: NDArray) -> list[Gate]:
        wires = range(self.n_qubits_)
        layer = [Gate("Hadamard", (w,)) for w in wires]
        layer += [Gate("RZ", (w,), angles[..., w]) for w in wires]
        for a, b in combinations(wires, 2) if self.entangle else ():
            link = Gate("CNOT", (a, b))
            layer += [link, Gate("RZ", (b,), angles[..., a] * angles[..., b]), link]
        return layer * self.n_layers

    def _states(self, angles: NDArray) -> NDArray:
        """Between its Hadamard gates, the embedding only changes phases."""
        turns = angles @ z_values(self.n_qubits_).T
        if self.entangle:
            # The sum over pairs is half of the squared sum, without the squares.
            turns += (turns**2 - np.vecdot(angles, angles)[:, None]) / 2
        phases = np.exp(-0.5j * turns)
        states = phases / np.sqrt(phases.shape[1])
        for _ in range(self.n_layers - 1):
            states = phases * self._turn_all(states, HADAMARD)
        return states

    def _turn_all(self, states: NDArray, matrix: NDArray) -> NDArray:
        """Apply the same 2 × 2 matrix to every qubit, half of the qubits at a time."""
        halves = self.n_qubits_ // 2, (self.n_qubits_ + 1) // 2
        high, low = (on_each_qubit(matrix, n) for n in halves)
        return (high @ states.reshape(-1, len(high), len(low)) @ low.T).reshape(states.shape)

    def _noisy_states(self, X: NDArray, noise: Noise) -> NDArray:
        return evolve(zero_states(self.n_qubits_, len(X)), self._embedding(self._angles(X)), noise)


@from_fields
class FidelityKernel(KernelClassifier):
    """SVM on the fidelity kernel of an IQP embedding (Havlíček et al. 2019).

    k(x, x′) = |⟨0|U(x′)†U(x)|0⟩|² is the share of shots that read only zeros. Each layer of U is a
    Hadamard gate and RZ(xᵢ) on each qubit, then a ZZ rotation by xᵢxⱼ on each pair. A row takes one
    circuit for each support vector. Platt's sigmoid turns the margins into probabilities.

    Parameters
    ----------
    n_qubits : int
        A table with more columns is reduced to so many principal components. One with fewer
        gets one qubit for each column.
    scale : float
        The root mean square of the angles x. A larger one gives a narrower kernel.
    entangle : bool
        False leaves out the ZZ rotations, and with them all two-qubit gates.
    n_layers : int
        How often the embedding is repeated.
    C : float
        As in scikit-learn's `SVC`.
    shots, noise, device, random_state
        As in `CircuitQMC`.
    """

    def _fit_svm(self, svm: SVM, angles: NDArray, y: NDArray, groups: NDArray) -> SVM:
        self.n_fit_circuits_ = len(y) * (len(y) - 1) // 2
        # SVM would copy the only row of a class, but not its column of the kernel.
        rows = np.arange(len(y)).repeat(np.where(np.bincount(y)[y] == 1, 2, 1))
        states = self._states(angles[rows])
        svm.set_params(kernel="precomputed")
        svm.fit(_fidelities(states, states), y[rows], groups=groups[rows])
        self.support_ = svm.machine_.calibrated_classifiers_[0].estimator.support_
        self.support_angles_ = angles[rows][self.support_]
        self.n_circuits_, self.n_outcomes_ = len(self.support_), 1
        return svm

    def _circuits(self, X: NDArray) -> Iterator[Circuit]:
        start = self._embedding(self._angles(X))
        for other in self.support_angles_:
            gates = start + inverse(self._embedding(other))
            yield Circuit(self.n_qubits_, gates, range(self.n_qubits_))

    def _exact(self, X: NDArray) -> NDArray:
        states = self._states(self._angles(X))
        return _fidelities(states, self._states(self.support_angles_))[..., None]

    def _noisy(self, noise: Noise) -> ClosedForm:
        # Each half of the circuit depends on one row, so no pair of rows is simulated.
        zeros = observables(self.n_qubits_, range(self.n_qubits_), [0] * self.n_circuits_, noise)
        ends = evolve(zeros, inverse(self._embedding(self.support_angles_)), noise, backward=True)
        return lambda X: (self._noisy_states(X, noise).T @ ends)[..., None]

    def _estimate(self, frequencies: NDArray) -> NDArray:
        kernel = np.zeros((len(frequencies), self.svm_.n_features_in_))
        kernel[:, self.support_] = frequencies[..., 0]
        return above_zero(self.svm_.predict_proba(kernel))


@from_fields
class ProjectedKernel(KernelClassifier):
    """SVM on the projected quantum kernel (Huang et al. 2021), with `FidelityKernel`'s embedding.

    k(x, x′) = exp(−γ‖b(x) − b(x′)‖²), where b holds ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit. A row takes
    three circuits, which measure all qubits in Y, in X and in Z. The other arguments are as in
    `FidelityKernel`.

    Parameters
    ----------
    gamma : float
        γ, times the summed variances of b over the training rows.
    """

    gamma: Positive = 0.5

    def _fit_svm(self, svm: SVM, angles: NDArray, y: NDArray, groups: NDArray) -> SVM:
        self.n_circuits_, self.n_fit_circuits_ = len(BASES), len(BASES) * len(y)
        means = self._means(self._in_each_basis(angles))
        svm.set_params(gamma=self.gamma * resolve_gamma("scale", means))
        return svm.fit(means, y, groups=groups)

    def _basis_changes(self) -> list[list[Gate]]:
        wires = range(self.n_qubits_)
        return [[Gate(name, (w,), a) for name, a in steps for w in wires] for steps, _ in BASES]

    def _circuits(self, X: NDArray) -> Iterator[Circuit]:
        start = self._embedding(self._angles(X))
        for end in self._basis_changes():
            yield Circuit(self.n_qubits_, start + end, range(self.n_qubits_))

    def _in_each_basis(self, angles: NDArray) -> NDArray:
        states = self._states(angles)
        return np.stack([np.abs(self._turn_all(states, matrix)) ** 2 for _, matrix in BASES], 1)

    def _exact(self, X: NDArray) -> NDArray:
        return self._in_each_basis(self._angles(X))

    def _noisy(self, noise: Noise) -> ClosedForm:
        def closed_form(X: NDArray) -> NDArray:
            states, ends = self._noisy_states(X, noise), self._basis_changes()
            return np.stack([distribution(evolve(states, end, noise), noise) for end in ends], 1)

        return closed_form

    def _means(self, frequencies: NDArray) -> NDArray:
        return (frequencies @ z_values(self.n_qubits_)).reshape(len(frequencies), -1)

    def _estimate(self, frequencies: NDArray) -> NDArray:
        return above_zero(self.svm_.predict_proba(self._means(frequencies)))


def _fidelities(states: NDArray, others: NDArray) -> NDArray:
    return np.abs(states @ others.conj().T) ** 2
