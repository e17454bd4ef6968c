"""The models against the outputs of the libraries that the published study ran."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import fixture

from qbench.quantum import DMKDC, KQM, QMC, QMCD, QMCSGD
from qbench.quantum.fourier import fourier_states

TOLERANCE = {"atol": 1e-5, "rtol": 0}
CASES = fixture("low_rank") | fixture("kqm")
MODELS = {"qmc_d": QMCD(), "qmc_sgd": QMCSGD()} | {k: KQM(kernel=k) for k in fixture("kqm")}


@pytest.mark.parametrize("state", ["mixed", "pure", "classical"])
def test_qmc(state):
    given, expected = fixture("qmc").values()
    model = QMC(n_components=given["D"], gamma=given["gamma"], random_state=given["seed"])
    model.set_params(state=state).fit(given["X_train"], given["y_train"])
    assert_allclose(model.weights_["W"], given["W"], **TOLERANCE)
    assert_allclose(model.weights_["b"], given["b"], **TOLERANCE)
    assert_allclose(fourier_states(given["X"], **model.weights_), expected["psi"], **TOLERANCE)
    assert_allclose(model.predict_proba(given["X"]), expected[f"probs_{state}"], **TOLERANCE)


@pytest.mark.parametrize("name", ["softmax", "one_hot"])
def test_feature_maps(name):
    given, expected = fixture("feature_maps")[name].values()
    X = np.array(given["X"])
    model = QMC(feature_map=name, n_levels=given["m"], beta=given.get("beta"), rescale=False)
    feature_map = model.fit(X, [0, 1, 0]).product_map_
    states = list(map(np.kron, feature_map.column_states(X, 0), feature_map.column_states(X, 1)))
    assert_allclose(states, expected["psi"], **TOLERANCE)


@pytest.mark.parametrize(
    ("model", "key"),
    [
        (DMKDC(), "probs_dmkdc"),
        (DMKDC(priors="empirical"), "probs_mixed"),
        (QMCD(init="spectral", rank=1000, epochs=0), "probs_mixed"),
    ],
    ids=str,
)
def test_untrained_models_that_hold_qmcs_blocks(model, key):
    given, expected = fixture("qmc").values()
    model.set_params(n_components=given["D"], gamma=given["gamma"], random_state=given["seed"])
    model.fit(given["X_train"], given["y_train"])
    assert_allclose(model.predict_proba(given["X"]), expected[key], **TOLERANCE)


def test_untrained_qmc_sgd_holds_qmcs_matrix():
    given, expected = fixture("qmc").values()
    model = QMCSGD(n_components=given["D"], gamma=given["gamma"], feature_seed=5, epochs=0)
    weights = model.fit(given["X_train"], given["y_train"]).weights_
    rho = weights["V"] * weights["l"] @ weights["V"].T
    assert_allclose(rho, expected["rho_mixed"], **TOLERANCE)
    assert_allclose(model.predict_proba(given["X"]), expected["probs_mixed"], **TOLERANCE)


@pytest.mark.parametrize("name", CASES)
def test_probabilities_loss_and_gradients(name):
    weights = {key: np.array(value) for key, value in CASES[name]["input"].items()}
    X, y, expected = weights.pop("X"), weights.pop("y"), CASES[name]["expected"]
    model = MODELS[name].set_params(epochs=0).fit(X, y)
    model.weights_ = weights
    loss, gradients = model._loss_and_gradients(weights, X, y)

    assert_allclose(model.predict_proba(X), expected["probs"], **TOLERANCE)
    assert_allclose(loss, expected["loss"], **TOLERANCE)
    assert gradients.keys() == expected["grad"].keys()
    for key, gradient in gradients.items():
        assert_allclose(gradient, expected["grad"][key], **TOLERANCE, err_msg=key)
