"""Each closed form against PennyLane, which runs the real gates."""

import re

import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import special_ortho_group
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale

from qbench.circuits import CircuitQMC, FidelityKernel, ProjectedKernel, Reuploading
from qbench.circuits.gates import multiplexed_rotation
from qbench.quantum import DMKDC, KQM, QMC

X, Y = make_blobs(24, n_features=4, centers=3, cluster_std=3, random_state=0)
X = scale(X)
NEW = X[:2] + 0.3
SMALL = {"n_qubits": 3, "scale": 0.8, "random_state": 0}
MODELS = [
    CircuitQMC(QMC(n_components=4), random_state=0),
    Reuploading(epochs=2, **SMALL),
    FidelityKernel(**SMALL),
    ProjectedKernel(**SMALL),
]
ESTIMATORS = [
    QMC(n_components=1),
    QMC(n_components=6),
    QMC(n_components=16),
    QMC(n_components=4, state="pure"),
    QMC(n_components=4, state="classical"),
    DMKDC(n_components=8),
    DMKDC(n_components=4, rank=2, epochs=5, priors="empirical"),
    *(KQM(n_prototypes=7, kernel=kernel, epochs=5) for kernel in ("rbf", "cosine", "polynomial")),
]


def few(model):
    """The fidelity kernel has a circuit for each support vector."""
    rows = slice(6 if isinstance(model, FidelityKernel) else None)
    return clone(model).fit(X[rows], Y[rows])


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_the_gates_give_the_estimators_probabilities(estimator):
    estimator = clone(estimator).set_params(random_state=0)
    # At the far row, all of KQM's terms lie on their floor.
    rows = np.vstack([NEW[:1], 30 * NEW[:1]])
    expected = clone(estimator).fit(X, Y).predict_proba(rows)
    model = CircuitQMC(estimator).fit(X, Y)
    assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=1e-8)
    with qml.Tracker(device := qml.device("default.qubit")) as tracker:
        found = model.set_params(device=device).predict_proba(rows)
    assert tracker.totals["executions"] == len(rows)
    assert_allclose(found, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_any_rotation_is_compiled(seed):
    matrices = special_ortho_group.rvs(8, size=2, random_state=seed)
    if seed == 0:
        matrices[0] = np.eye(8)[[1, 2, 0, 3, 4, 7, 5, 6]]
    gates = [
        getattr(qml, name)(*([] if angle is None else [angle]), wires=wires)
        for name, wires, angle in multiplexed_rotation(matrices, [0], [1, 2, 3])
    ]
    found = qml.matrix(qml.tape.QuantumScript(gates), wire_order=range(4))
    assert_allclose([found[:8, :8], found[8:, 8:]], matrices, atol=1e-12)


@pytest.mark.parametrize(
    ("device", "noise"),
    [
        ("default.qubit", None),
        ("lightning.qubit", None),
        ("default.mixed", {"gate": 0.01, "readout": 0.04}),
    ],
)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_closed_form_is_the_simulators_distribution(model, device, noise):
    fitted = few(model)
    clean = fitted.frequencies(NEW)
    closed = fitted.set_params(noise=noise).frequencies(NEW)
    assert_allclose(fitted.set_params(device=device).frequencies(NEW), closed, rtol=0, atol=1e-9)
    assert (np.abs(closed - clean).max() > 0.01) == bool(noise)


@pytest.mark.parametrize("entangle", [True, False])
@pytest.mark.parametrize("n_qubits", [1, 2, 4])
@pytest.mark.parametrize("model", MODELS[1:], ids=lambda model: type(model).__name__)
def test_other_sizes_and_no_entanglement(model, n_qubits, entangle):
    fitted = few(clone(model).set_params(n_qubits=n_qubits, entangle=entangle, n_layers=3))
    assert (fitted.costs_["two_qubit_gates"] > 0) == (entangle and n_qubits > 1)
    exact = fitted.frequencies(NEW[:1])
    for change in ({"noise": 1e-14}, {"noise": None, "device": "lightning.qubit"}):
        assert_allclose(fitted.set_params(**change).frequencies(NEW[:1]), exact, atol=1e-10)


def test_the_kernels_embed_as_pennylanes_template_does():
    @qml.qnode(qml.device("default.qubit"))
    def embed(angles):
        qml.IQPEmbedding(angles, range(3), n_repeats=2)
        return qml.state(), [qml.expval(P(w)) for P in (qml.Y, qml.X, qml.Z) for w in range(3)]

    fidelity, projected = (clone(model).fit(X, Y) for model in MODELS[2:])
    states, means = embed(fidelity._angles(NEW))
    overlaps = states @ embed(fidelity.support_angles_)[0].conj().T
    assert_allclose(fidelity.frequencies(NEW)[..., 0], np.abs(overlaps) ** 2, atol=1e-12)
    expected = projected.svm_.predict_proba(np.transpose(means))
    assert_allclose(projected.predict_proba(NEW), expected, atol=1e-10)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_openqasm_program_is_the_circuit_whose_costs_are_reported(model):
    fitted = few(model)
    kinds = {"h": qml.H, "ry": qml.RY, "rz": qml.RZ, "cx": qml.CNOT, "cz": qml.CZ}
    sizes = []
    for number, expected in enumerate(fitted.frequencies(NEW[:1])[0]):
        text = fitted.to_openqasm(NEW[0], number)
        assert text.startswith('OPENQASM 2.0;\ninclude "qelib1.inc";\n')
        gates, measured = [], {}
        for line in text.splitlines()[4:]:
            name, angle = re.match(r"(\w+)(?:\((.+)\))? ", line).groups()
            places = [int(place) for place in re.findall(r"\[(\d+)\]", line)]
            if name == "measure":
                measured[places[1]] = places[0]
            else:
                gates.append(kinds[name](*([float(angle)] if angle else []), wires=places))
        tape = qml.tape.QuantumScript(gates, [qml.probs([measured[b] for b in sorted(measured)])])
        (found,) = qml.execute([tape], qml.device("default.qubit"))
        assert_allclose(found[: len(expected)], expected, atol=1e-12)
        resources = tape.specs["resources"]
        assert f"qreg q[{len(tape.wires)}];" in text
        sizes.append((len(tape.wires), resources.depth, resources.gate_sizes[2]))
    costs = fitted.costs_
    assert (costs["qubits"], costs["depth"], costs["two_qubit_gates"]) == max(sizes)
    assert costs["circuits_per_row"] == len(sizes)


def test_a_device_takes_the_shots_and_the_seed():
    model = few(MODELS[0])
    exact = model.frequencies(NEW)
    found = model.set_params(shots=1000, device="default.qubit").frequencies(NEW)
    assert_allclose(found * 1000, np.round(found * 1000), atol=1e-9)
    assert (np.abs(found - exact) < 4 * np.sqrt(exact / 1000)).all()
    assert_array_equal(model.frequencies(NEW[::-1])[::-1], found)


def test_a_device_may_name_its_wires():
    model = few(MODELS[1])
    expected, device = model.predict_proba(NEW), qml.device("default.qubit", wires=list("dcba"))
    assert_allclose(model.set_params(device=device).predict_proba(NEW), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"device": "default.qubit", "noise": 0.01}, "such as default.mixed"),
        ({"device": "default.qbit"}, "default.qbit does not exist"),
        ({"device": qml.device("default.qubit", wires=2)}, "needs 5 wires, and device has 2"),
    ],
)
def test_an_unsuitable_device_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        few(MODELS[0]).set_params(**change).predict_proba(NEW)
