"""The circuit classifiers in their closed forms: the contract, shots, noise and training."""

import subprocess
import sys

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs, make_circles
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import run_jobs, small_plan

from qbench.circuits import (
    CircuitDMKDC,
    CircuitQMC,
    FidelityKernel,
    ProjectedKernel,
    Reduction,
    Reuploading,
)
from qbench.circuits.base import draw_counts
from qbench.quantum import DMKDC, KQM, QMC, QMCD
from qbench.saved.kept_rows import why_rows_are_kept

MODELS = [
    CircuitDMKDC(n_components=4, gamma=0.1, epochs=10, learning_rate=0.05),
    Reuploading(n_qubits=3, epochs=5),
    FidelityKernel(n_qubits=3),
    ProjectedKernel(n_qubits=3),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
X, Y = make_blobs(60, n_features=4, centers=3, cluster_std=2, random_state=0)
X = scale(X)


def fitted(model, **changes):
    return clone(model).set_params(**{"random_state": 0} | changes).fit(X, Y)


@pytest.mark.slow
@parametrize_with_checks(
    [
        CircuitQMC(QMC(n_components=16)),
        CircuitQMC(KQM(n_prototypes=15), shots=1000),
        Reduction(2),
        *(type(model)() for model in MODELS),
        *(clone(model).set_params(shots=1000, noise=1e-4) for model in MODELS),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@each_model
def test_a_row_does_not_depend_on_its_batch(model, monkeypatch):
    model = fitted(model, shots=20, noise=0.01)
    proba = model.predict_proba(X)
    assert_allclose(model.predict_proba(X[::-3]), proba[::-3], rtol=0, atol=1e-12)
    assert_allclose(model.predict_proba(X[7:8]), proba[7:8], rtol=0, atol=1e-12)
    monkeypatch.setattr("qbench.circuits.base.BLOCK_ROWS", 25)
    assert_allclose(fitted(model).predict_proba(X), proba, rtol=0, atol=1e-12)
    assert np.abs(fitted(model, random_state=1).predict_proba(X) - proba).max() > 0.01


@each_model
def test_shots_and_noise_need_no_new_fit(model):
    exact, measured = fitted(model), fitted(model, shots=50, noise=0.02)
    expected = exact.predict_proba(X), measured.predict_proba(X)
    assert_array_equal(measured.set_params(shots=None, noise=0).predict_proba(X), expected[0])
    assert_array_equal(exact.set_params(shots=50, noise=0.02).predict_proba(X), expected[1])
    assert "shots_per_row" not in measured.costs_
    assert exact.costs_["shots_per_row"] == 50 * exact.frequencies(X[:1]).shape[1]


@each_model
def test_the_error_falls_with_the_root_of_the_shots(model):
    # With more classes, an SVM's margins jump where one of its pairwise votes changes.
    model = clone(model).set_params(random_state=0).fit(X, Y == 0)
    exact = model.predict_proba(X)
    few, many = (model.set_params(shots=n).predict_proba(X) - exact for n in (10**4, 10**6))
    assert np.linalg.norm(few) / np.linalg.norm(many) == pytest.approx(10, rel=0.15)
    # They share their random numbers.
    assert np.corrcoef(few.ravel(), many.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("shots", [1, 3])
@each_model
def test_no_probability_is_zero(model, shots):
    rows = np.vstack([X, 1e30 * X[:3], 0 * X[:1]])
    proba = fitted(model, shots=shots).predict_proba(rows)
    assert (proba > 0).all()
    assert_allclose(proba.sum(axis=1), 1)


def test_counts_are_multinomial():
    p, shots, n = np.array([0.3, 0, 0.1, 0.4]), 20, 4000
    counts = draw_counts(np.tile(p, (n, 1, 1)), shots, list(range(n)))[:, 0]
    covariance = shots * (np.diag(p) - np.outer(p, p))
    assert (np.abs(counts.mean(axis=0) - shots * p) <= 4 * np.sqrt(np.diag(covariance) / n)).all()
    assert_allclose(np.cov(counts.T), covariance, atol=4 * covariance.max() * np.sqrt(2 / n))
    assert draw_counts(np.array([[[0.5, 0.5, 0]]]), shots, [0]).sum() == shots


def test_shots_that_fail_the_post_selection_are_spent():
    model = CircuitQMC(QMC(n_components=16, gamma=2), random_state=0).fit(X, Y)
    rows = np.random.default_rng(0).normal(size=(2000, 4))
    passing = model.frequencies(rows).sum(axis=(1, 2))
    counts = 4 * model.set_params(shots=4).frequencies(rows)[:, 0]
    assert passing.mean() < 0.5
    assert counts.sum() == pytest.approx(4 * passing.sum(), abs=4 * np.sqrt(4 * passing.sum()))
    expected = (counts + 1 / 3) / (counts.sum(axis=1, keepdims=True) + 1)
    assert_allclose(model.predict_proba(rows), expected)


@pytest.mark.parametrize("noise", [{"gate": 0.75}, {"readout": 0.5}])
@each_model
def test_complete_noise_gives_random_bits(model, noise):
    model = fitted(model, noise=noise)
    # CircuitQMC reads a flag and two bits of the class.
    assert_allclose(model.frequencies(X[:3]), 1 / 8)


@pytest.mark.parametrize(
    "estimator",
    [QMC(), DMKDC(epochs=2), KQM(), KQM(kernel="polynomial"), KQM(init="random")],
    ids=str,
)
def test_a_full_size_estimator_has_the_same_probabilities(estimator):
    estimator = clone(estimator).set_params(random_state=0)
    rows, labels = np.vstack([size * X for size in (0, 1, 3, 100)]), np.array(list("cab"))[Y]
    if isinstance(estimator, QMC):
        estimator.set_params(n_components=200)
    model, expected = CircuitQMC(estimator).fit(X, labels), clone(estimator).fit(X, labels)
    assert_allclose(model.predict_proba(rows), expected.predict_proba(rows), rtol=0, atol=1e-6)
    assert_array_equal(model.classes_, expected.classes_)
    assert not hasattr(estimator, "classes_")


def test_the_gradients_are_those_of_the_log_loss():
    model = fitted(Reuploading(n_qubits=4, epochs=1))
    for name, gradient in model._gradients(model._angles(X), Y).items():
        start = model.weights_[name].copy()

        def loss(values, name=name):
            model.weights_[name].flat = values
            return log_loss(Y, model.predict_proba(X))

        assert_allclose(gradient.ravel(), approx_fprime(start.ravel(), loss), atol=1e-6)
        model.weights_[name][...] = start


@pytest.mark.parametrize("kind", [Reuploading, FidelityKernel, ProjectedKernel])
def test_the_rivals_learn_a_curved_boundary_and_a_wide_unscaled_table(kind):
    rows, labels = make_circles(300, noise=0.1, factor=0.4, random_state=0)
    model = kind(scale=0.7, random_state=0).fit(rows[:150], labels[:150])
    assert model.score(rows[150:], labels[150:]) > 0.95
    assert model.costs_["qubits"] == 2
    rows, labels = load_wine(return_X_y=True)
    model = kind(n_qubits=4, random_state=0).fit(rows[::2], labels[::2])
    assert model.score(rows[1::2], labels[1::2]) > 0.85
    assert model.costs_["qubits"] == 4


@each_model
def test_constant_columns_and_a_class_of_one_row(model):
    model = clone(model).set_params(random_state=0).fit(np.zeros((9, 5)), [0] * 8 + [1])
    assert_allclose(model.predict_proba([[0] * 5, [1] * 5]).sum(axis=1), 1)


@each_model
def test_skops_saves_it(model):
    model = fitted(model, shots=10, noise={"gate": 0.01})
    saved = skops.io.dumps(model)
    names = skops.io.get_untrusted_types(data=saved)
    own = [name for name in names if name.startswith(("qbench.", "sklearn."))]
    assert_array_equal(skops.io.loads(saved, trusted=own).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("name", "arguments", "is_kept"),
    [
        ("CircuitDMKDC", {"n_components": 8}, False),
        ("CircuitDMKDC", {"n_components": 32}, True),
        ("CircuitQMC", {"estimator": KQM()}, True),
        ("Reuploading", {}, False),
        ("FidelityKernel", {}, True),
        ("ProjectedKernel", {}, True),
    ],
)
def test_which_models_keep_training_rows(name, arguments, is_kept):
    reason = why_rows_are_kept(f"qbench.circuits.{name}", arguments, smallest_class=20)
    assert bool(reason) == is_kept
    assert "does not know" not in str(reason)


@pytest.mark.slow
def test_a_study_runs_the_catalogs_models():
    params = {"shots": 1000, "noise": {"gate": "1e-4"}}
    models = [{"name": "qmc_circuit", "params": params}] + [
        {"name": name, "params": params | {"n_qubits": 2}}
        for name in ("reuploading", "fidelity_kernel", "projected_kernel")
    ]
    scores = run_jobs(small_plan(models=models, search={"trials": 1}))
    assert (scores["accuracy"] > 0.7).all()
    assert scores["model_cost_qubits"].tolist() == [5, 2, 2, 2]


@pytest.mark.slow
def test_the_closed_forms_do_not_import_pennylane():
    code = (
        "import sys; from qbench.circuits import ProjectedKernel as Model\n"
        "model = Model(shots=5, noise=0.1).fit([[0], [1], [2], [3]], [0, 0, 1, 1])\n"
        "model.predict([[1]]), model.costs_, model.to_openqasm([1])\n"
        "print('pennylane' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CircuitQMC("qmc"), "must be a QMC, DMKDC or KQM, got 'qmc'"),
        (CircuitQMC(QMCD()), "must be a QMC, DMKDC or KQM"),
        (CircuitQMC(QMC(feature_map="softmax")), "needs feature_map='fourier'"),
        (CircuitQMC(QMC(n_components=257), noise=0.1), "12 qubits is too large to simulate"),
        (CircuitDMKDC(shots=0), "shots must be a whole number of at least 1, got 0"),
        (CircuitDMKDC(shots=2.5), "shots must be a whole number"),
        (CircuitDMKDC(noise=1.5), "noise must be None, a probability"),
        (CircuitDMKDC(noise={"gates": 0.1}), "mapping of `gate` and `readout`"),
        (CircuitDMKDC(noise=True), "noise must be"),
        (CircuitDMKDC(device=3), "device must be a PennyLane device"),
        (Reuploading(n_qubits=30), "n_qubits must be at most 16"),
        (Reuploading(n_layers=0), "n_layers must be a whole number"),
        (FidelityKernel(entangle="no"), "entangle must be True or False"),
        (FidelityKernel(scale=0), "scale must be a positive number"),
        (ProjectedKernel(gamma=-1), "gamma must be a positive number"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y).predict_proba(X)
