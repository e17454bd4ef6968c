"""What the circuit classifiers share: from a row's circuits, through shots, to probabilities."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binom
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted

from qbench.circuits.gates import Circuit
from qbench.circuits.noise import Noise
from qbench.estimator.arguments import Count, Seed, check_arguments, from_fields
from qbench.estimator.classifier import TableClassifier, draw_seed
from qbench.support.extras import require

# From rows to the probabilities of the outcomes, shape (n_rows, n_circuits, n_outcomes).
ClosedForm = Callable[[NDArray], NDArray]

# Rows are measured in blocks, so that memory does not grow with the table.
BLOCK_NUMBERS, BLOCK_ROWS = 2**22, 1024


@from_fields
class CircuitClassifier(TableClassifier):
    """A subclass uses the first `n_outcomes_` outcomes of each of its `n_circuits_` circuits.

    Any other outcome is a failed post-selection. Its `fit` also sets `n_qubits_`.
    """

    prediction_params: ClassVar[tuple[str, ...]] = ("shots", "noise", "device")
    _input = {"dtype": [np.float64, np.float32], "order": "C"}

    shots: Count | None = None
    noise: float | dict[str, float] | None = None
    device: Any = None
    random_state: Seed = None

    @abstractmethod
    def _circuits(self, X: NDArray) -> Iterator[Circuit]:
        """The circuits of these rows. The first is as deep as any."""

    @abstractmethod
    def _exact(self, X: NDArray) -> NDArray:
        """The closed form without noise."""

    @abstractmethod
    def _noisy(self, noise: Noise) -> ClosedForm:
        """Do the work that all rows share, and return the closed form with this noise."""

    @abstractmethod
    def _estimate(self, frequencies: NDArray) -> NDArray: ...

    def _start_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray, RandomState]:
        self._check_measurement()
        rows, indices, _ = self._read_training_rows(X, y)
        rng = check_random_state(self.random_state)
        self.shot_seed_ = draw_seed(rng)
        self.n_qubits_ = self.n_outcomes_ = self.n_fit_circuits_ = 0
        self.n_circuits_ = 1
        return rows, indices, rng

    def _check_measurement(self) -> Noise:
        check_arguments(self)
        if not (isinstance(self.device, str | None) or hasattr(self.device, "execute")):
            raise ValueError(f"device must be a PennyLane device or its name, got {self.device!r}.")
        if self.device is not None:
            require("circuits", "A PennyLane device")
        return Noise.read(self.noise)

    def _measure(self, X: NDArray) -> Iterator[NDArray]:
        rows, noise = X.astype(np.float64), self._check_measurement()
        closed_form = self._noisy(noise) if any(noise) and self.device is None else self._exact
        size = (4 if any(noise) else 2) ** self.n_qubits_
        for block in gen_batches(len(rows), min(BLOCK_NUMBERS // size + 1, BLOCK_ROWS)):
            seeds = row_seeds(rows[block], self.shot_seed_)
            if self.device is not None:
                from qbench.circuits.devices import run

                circuits = list(self._circuits(rows[block]))
                found = run(circuits, self.device, self.shots, noise, seeds)
                yield found[..., : self.n_outcomes_].clip(0, 1)
            else:
                exact = closed_form(rows[block]).clip(0, 1)
                yield draw_counts(exact, self.shots, seeds) / self.shots if self.shots else exact

    def frequencies(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each outcome's share of the shots, shape (n_samples, n_circuits, n_outcomes).

        Outcomes that the model does not use are left out, so the shares can add up to less than 1.
        """
        return np.concatenate(list(self._measure(self._read_new_rows(X))))

    def _probabilities(self, X: NDArray) -> NDArray:
        return np.concatenate([self._estimate(block) for block in self._measure(X)])

    def to_openqasm(self, row: ArrayLike, circuit: int = 0) -> str:
        """Return one row's circuit as OpenQASM 2.0, without noise.

        `circuit` counts from 0, in a model that has several for each row. The bit `c[0]` is the
        highest of an outcome's number.
        """
        rows = self._read_new_rows(row if np.ndim(row) == 2 else np.atleast_2d(row)).astype(float)
        if len(rows) > 1:
            raise ValueError(f"A circuit is for one row, got {len(rows)} rows.")
        if circuit not in range(self.n_circuits_):
            raise ValueError(f"circuit must be from 0 to {self.n_circuits_ - 1}, got {circuit!r}.")
        return next(islice(self._circuits(rows), circuit, None)).openqasm(0)

    @property
    def costs_(self) -> dict[str, int]:
        """The size of the deepest circuit, and how many circuits and shots a row takes.

        `fit_circuits` is the number of circuits that the same training would take on a device.
        """
        check_is_fitted(self)
        circuit = next(self._circuits(np.zeros((1, self.n_features_in_))))
        return {
            "qubits": circuit.n_qubits,
            "depth": circuit.depth(),
            "two_qubit_gates": sum(len(gate.wires) == 2 for gate in circuit.gates),
            "circuits_per_row": self.n_circuits_,
            **({"shots_per_row": self.shots * self.n_circuits_} if self.shots else {}),
            "fit_circuits": self.n_fit_circuits_,
        }


def row_seeds(X: NDArray, seed: int) -> list[int]:
    """A seed from each row's own values, so that neither its batch nor its place matters."""
    with np.errstate(over="ignore"):
        # The same for either precision, and for 0 and −0.
        rows = X.astype("<f4") + np.float32(0)
    digests = (blake2b(b"%d " % seed + row.tobytes(), digest_size=8).digest() for row in rows)
    return [int.from_bytes(digest) for digest in digests]


def draw_counts(probabilities: NDArray, shots: int, seeds: list[int]) -> NDArray:
    """Return multinomial counts, shape (n_rows, n_circuits, n_outcomes).

    Where a circuit's probabilities add up to less than 1, its other shots are lost. Each count is
    a quantile of its distribution, so all values of `shots` and `noise` share their random numbers.
    """
    levels = np.array([np.random.default_rng(s).random(probabilities.shape[1:]) for s in seeds])
    counts = np.empty_like(probabilities)
    shots_left, mass_left = np.full(counts.shape[:2], float(shots)), np.ones(counts.shape[:2])
    for outcome in range(counts.shape[2]):
        mass = probabilities[..., outcome]
        share = mass / np.maximum(mass_left, mass + np.finfo(float).tiny)
        # The quantile at level 0 is −1.
        counts[..., outcome] = binom.ppf(levels[..., outcome], shots_left, share).clip(0)
        shots_left -= counts[..., outcome]
        mass_left -= mass
    return counts
