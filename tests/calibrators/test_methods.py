"""Each calibrator against another implementation, or against arithmetic done by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from support import fixture, random_predictions

from qbench.calibrators import (
    Beta,
    CalibrationWarning,
    Dirichlet,
    HistogramBinning,
    Isotonic,
    Platt,
    Temperature,
    dirichlet,
)
from qbench.metrics import log_loss


class Echo(ClassifierMixin, BaseEstimator):
    """Hands its input to scikit-learn's calibration as the margins."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 1] if X.shape[1] == 2 else X

    def predict(self, X):
        return X.argmax(axis=1)


def scikit_learn(method, scores, y, new_scores):
    model = CalibratedClassifierCV(FrozenEstimator(Echo().fit(scores, y)), method=method)
    return model.fit(scores, y).predict_proba(new_scores)


def distorted(n_classes, power=1.5, n=400):
    """Return labels, miscalibrated probabilities, and more of those for new rows."""
    y, truth = random_predictions(0, 2 * n, n_classes)
    proba = softmax(power * np.log(truth + 0.01) + np.linspace(0, 1, n_classes), axis=1)
    return y[:n], proba[:n], proba[n:]


@pytest.mark.parametrize("n_classes", [2, 5])
def test_platt_is_scikit_learns_sigmoid_of_the_log_odds(n_classes):
    y, proba, new = distorted(n_classes)
    expected = scikit_learn("sigmoid", logit(proba), y, logit(new))
    assert_allclose(Platt().fit(proba, y).predict_proba(new), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("tied", [False, True])
def test_isotonic_is_scikit_learns(n_classes, tied):
    y, proba, new = distorted(n_classes)
    if tied:
        proba = np.random.default_rng(0).multinomial(10, proba) / 10
    expected = scikit_learn("isotonic", proba, y, new)
    assert_allclose(Isotonic().fit(proba, y).predict_proba(new), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("n_classes", "power", "n"), [(2, 3, 400), (5, 0.3, 400), (5, 6, 400), (10, 1.5, 7000)]
)
def test_temperature_is_scikit_learns(n_classes, power, n):
    y, proba, new = distorted(n_classes, power, n)
    as_margins = logit if n_classes == 2 else np.log
    expected = scikit_learn("temperature", as_margins(proba), y, as_margins(new))
    found = Temperature().fit(proba, y).predict_proba(new)
    assert_allclose(found, expected, rtol=0, atol=1e-7)
    assert_array_equal(found.argsort(axis=1), new.argsort(axis=1))


def test_temperature_floors_zeros():
    # Odds of 2⁵² to 1 must become the observed 4 to 1.
    assert Temperature().fit([1.0] * 5, [1, 1, 1, 1, 0]).temperature_ == pytest.approx(26)


@pytest.mark.parametrize(
    ("proba", "y", "end", "log_temperature"),
    [
        ([0.3, 0.8], [0, 1], "lowest", -10),
        ([0.0, 1.0], [0, 1], "lowest", -10),
        ([0.500001] * 4, [1, 1, 1, 0], "lowest", -10),
        ([0.3, 0.8], [1, 0], "highest", 10),
        ([0.0, 1.0], [1, 0], "highest", 10),
        ([0.8, 0.8], [1, 0], "highest", 10),
    ],
)
def test_temperature_warns_at_its_limits(proba, y, end, log_temperature):
    with pytest.warns(CalibrationWarning, match=f"its {end} temperature"):
        calibrator = Temperature().fit(proba, y)
    assert np.log(calibrator.temperature_) == pytest.approx(log_temperature)


def test_uniform_rows_leave_the_temperature_at_one():
    assert Temperature().fit([0.5, 0.5, 0.5], [0, 1, 1]).temperature_ == 1


@pytest.mark.parametrize("name", ["two_classes", "three_classes"])
def test_histogram_binning_is_netcals(name):
    case = fixture("calibrators")["histogram"][name]
    calibrator = HistogramBinning(n_bins=case["n_bins"]).fit(case["proba"], case["y"])
    found = calibrator.predict_proba(case["new_proba"])
    assert_allclose(found[:, 1] if name == "two_classes" else found, case["calibrated"], atol=1e-12)


def test_a_value_on_an_edge_belongs_to_the_bin_below():
    calibrator = HistogramBinning(n_bins=6).fit([0, 1 / 6, 5 / 6, 0.9, 1], [0, 1, 0, 1, 1])
    found = calibrator.predict_proba([0, 1 / 6, 0.5, 0.7, 5 / 6, 1])
    assert_allclose(found[:, 1], [0.5, 0.5, 5 / 12, 0, 0, 1])


def test_equal_mass_bins_keep_ties_together():
    calibrator = HistogramBinning(n_bins=3, binning="equal_mass")
    calibrator.fit([0.1, 0.2, 0.2, 0.2, 0.6, 0.7], [0, 0, 0, 1, 1, 0])
    assert_allclose(calibrator.predict_proba([0, 0.2, 0.21, 1])[:, 1], [0.25, 0.25, 0.5, 0.5])


@pytest.mark.parametrize("name", ["both_slopes", "a_is_zero", "b_is_zero"])
def test_beta_is_betacals(name):
    case = fixture("calibrators")["beta"][name]
    found = Beta().fit(case["proba"], case["y"]).predict_proba(case["new_proba"])
    assert_allclose(found[:, 1], case["calibrated"], rtol=0, atol=1e-8)


def test_beta_is_flat_for_a_model_worse_than_chance():
    y, proba, new = distorted(2)
    assert_allclose(Beta().fit(proba, 1 - y).predict_proba(new)[:, 0], y.mean())


@pytest.mark.parametrize(("kind", "share"), [(Beta, 0.3), (Platt, 0.3 * 4 / 5 + 0.7 / 9)])
def test_constant_predictions_give_a_flat_curve(kind, share):
    calibrator = kind().fit([0.7] * 10, [1] * 3 + [0] * 7)
    assert_allclose(calibrator.predict_proba([0, 0.7, 1])[:, 1], share)


@pytest.fixture(params=["Hessian", "conjugate gradients"])
def _each_solver(request, monkeypatch):
    if request.param != "Hessian":
        monkeypatch.setattr(dirichlet, "MAX_CLASSES_FOR_HESSIAN", 0)


@pytest.mark.usefixtures("_each_solver")
@pytest.mark.parametrize("n_classes", [2, 5])
def test_dirichlet_without_penalties_is_logistic_regression(n_classes):
    y, proba, new = distorted(n_classes, n=1500)
    regression = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    expected = regression.fit(np.log(proba), y).predict_proba(np.log(new))
    calibrator = Dirichlet(off_diagonal_penalty=0, intercept_penalty=0).fit(proba, y)
    assert_allclose(calibrator.predict_proba(new), expected, rtol=0, atol=1e-6)


@pytest.mark.usefixtures("_each_solver")
def test_dirichlet_minimises_its_stated_objective():
    y, proba, _ = distorted(3)

    def objective(flat):
        W, d = flat[:9].reshape(3, 3), flat[9:]
        loss = -log_softmax(np.log(proba) @ W.T + d, axis=1)[np.arange(len(y)), y].mean()
        return loss + 0.5 * np.mean(W[~np.eye(3, dtype=bool)] ** 2) + 0.05 * np.mean(d**2)

    best = minimize(objective, np.zeros(12), jac="3-point", tol=1e-9).x
    calibrator = Dirichlet(off_diagonal_penalty=0.5, intercept_penalty=0.05).fit(proba, y)
    assert_allclose(np.append(calibrator.weights_, calibrator.intercept_), best, atol=1e-5)


def test_dirichlet_relaxes_its_penalties_only_where_that_pays():
    y, truth = random_predictions(0, 3300, 6)
    swapped = truth[:, [1, 0, 3, 2, 5, 4]]
    tilted = softmax(np.log(truth) + np.array([3, -3, 0, 0, 0, 0]), axis=1)

    def new_loss(proba, **penalties):
        calibrator = Dirichlet(**penalties).fit(proba[:300], y[:300])
        return log_loss(y[300:], calibrator.predict_proba(proba[300:]))

    assert new_loss(truth) < new_loss(truth, off_diagonal_penalty=0, intercept_penalty=0) - 0.03
    assert new_loss(swapped) < new_loss(swapped, off_diagonal_penalty=1e4) - 0.2
    assert new_loss(tilted) < new_loss(tilted, intercept_penalty=1e4) - 0.03
