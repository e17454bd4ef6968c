"""A circuit as data, and real states and rotations as RY and CNOT gates.

Wire 0 is the highest bit of a basis state's number, as in PennyLane.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cossin, hadamard

# By PennyLane's names. Each gate without an angle is its own inverse.
OPENQASM = {"Hadamard": "h", "RY": "ry", "RZ": "rz", "CNOT": "cx", "CZ": "cz"}


class Gate(NamedTuple):
    """`angle` is None, a number, or an array with a number for each row."""

    name: str
    wires: tuple[int, ...]
    angle: Any = None

    def of_rows(self, rows: int | slice) -> "Gate":
        return self._replace(angle=self.angle[rows]) if np.ndim(self.angle) else self


class Circuit(NamedTuple):
    """All qubits start in |0⟩. The bits of the `measured` wires, in that order, are the outcome."""

    n_qubits: int
    gates: list[Gate]
    measured: Sequence[int]

    def depth(self) -> int:
        """If any two qubits can share a gate."""
        layers = [0] * self.n_qubits
        for gate in self.gates:
            layer = 1 + max(layers[wire] for wire in gate.wires)
            for wire in gate.wires:
                layers[wire] = layer
        return max(layers)

    def openqasm(self, row: int) -> str:
        # PennyLane's writer measures the wrong qubits unless the gates first use them in order.
        lines = ["OPENQASM 2.0", 'include "qelib1.inc"']
        lines += [f"qreg q[{self.n_qubits}]", f"creg c[{len(self.measured)}]"]
        for name, wires, angle in (gate.of_rows(row) for gate in self.gates):
            argument = "" if angle is None else f"({angle:.16e})"
            lines.append(f"{OPENQASM[name]}{argument} " + ",".join(f"q[{w}]" for w in wires))
        lines += [f"measure q[{wire}] -> c[{bit}]" for bit, wire in enumerate(self.measured)]
        return "".join(f"{line};\n" for line in lines)


def inverse(gates: list[Gate]) -> list[Gate]:
    return [g if g.angle is None else g._replace(angle=-g.angle) for g in reversed(gates)]


def on_each_qubit(matrix: NDArray, n_qubits: int) -> NDArray:
    """The tensor product of so many copies."""
    return np.kron(matrix, on_each_qubit(matrix, n_qubits - 1)) if n_qubits else np.eye(1)


def multiplexed_ry(angles: NDArray, controls: Sequence[int], target: int) -> list[Gate]:
    """Turn the target by `angles[..., c]` where the controls hold the number c."""
    size = 2 ** len(controls)
    gray = np.arange(size) ^ (np.arange(size) >> 1)
    # Each CNOT reverses the later turns for half of the values of c.
    turns = angles @ hadamard(size)[:, gray] / size
    gates = []
    for step, changed in enumerate(gray ^ np.roll(gray, -1)):
        gates.append(Gate("RY", (target,), turns[..., step]))
        if controls:
            gates.append(Gate("CNOT", (controls[-int(changed).bit_length()], target)))
    return gates


def preparation(states: NDArray, wires: Sequence[int]) -> list[Gate]:
    """From |0…0⟩ to a real unit vector, or to one for each row."""
    gates = []
    for level, wire in enumerate(wires):
        halves = states.reshape(*states.shape[:-1], 2**level, 2, -1)
        # The last qubit's angles also set the signs.
        sizes = halves[..., 0] if wire == wires[-1] else np.linalg.norm(halves, axis=-1)
        gates += multiplexed_ry(2 * np.arctan2(sizes[..., 1], sizes[..., 0]), wires[:level], wire)
    return gates


def multiplexed_rotation(
    matrices: NDArray, controls: Sequence[int], wires: Sequence[int]
) -> list[Gate]:
    """Apply `matrices[c]` where the controls hold c. They are orthogonal, with determinant 1."""
    first, *others = wires
    if not others:
        return multiplexed_ry(2 * np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0]), controls, first)
    later, angles, earlier = map(np.concatenate, zip(*map(_split, matrices), strict=True))
    return [
        *multiplexed_rotation(earlier, [*controls, first], others),
        *multiplexed_ry(2 * angles, [*controls, *others], first),
        *multiplexed_rotation(later, [*controls, first], others),
    ]


def _split(matrix: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The cosine-sine decomposition, with four half-size blocks of determinant 1."""
    half = len(matrix) // 2
    left, angles, right = map(np.array, cossin(matrix, half, half, separate=True))
    left_signs, right_signs = np.sign(np.linalg.det(left)), np.sign(np.linalg.det(right))
    left[:, :, 0] *= left_signs[:, None]
    right[:, 0] *= right_signs[:, None]
    # The four signs multiply to 1, so the first angle can take them up.
    cosine, sine = right_signs[0] * left_signs * [np.cos(angles[0]), np.sin(angles[0])]
    angles[0] = np.arctan2(sine, cosine)
    return left, angles, right
