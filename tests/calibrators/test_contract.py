"""What every calibrator must do, above all on awkward calibration rows."""

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import fixture, random_predictions

from qbench import calibrators
from qbench.calibrators import (
    Beta,
    CalibrationWarning,
    Dirichlet,
    HistogramBinning,
    Isotonic,
    Platt,
    Temperature,
)

AWKWARD = {
    "zeros and ones": lambda y, p: (y, np.eye(p.shape[1])[p.argmax(axis=1)]),
    "tiny values": lambda y, p: (y, softmax(300 * np.log(p), axis=1)),
    "absent class": lambda y, p: (y[y != 1], p[y != 1]),
    "single class": lambda y, p: (np.ones_like(y), p),
    "separated": lambda y, p: (y, 0.6 * np.eye(p.shape[1])[y] + 0.4 * p),
    "certain and right": lambda y, p: (y, np.eye(p.shape[1])[y]),
    "certain and wrong": lambda y, p: (y, np.eye(p.shape[1])[y - 1]),
    "constant": lambda y, p: (y, np.tile(p[0], (len(y), 1))),
    "uniform": lambda y, p: (y, np.full_like(p, 1 / p.shape[1])),
    "one row": lambda y, p: (y[:1], p[:1]),
    "two rows": lambda y, p: (y[:2], p[:2]),
    "worse than chance": lambda y, p: (p.argmin(axis=1), p),
}


@pytest.fixture(params=[Temperature, Platt, Isotonic, HistogramBinning, Beta, Dirichlet])
def calibrator(request):
    return request.param()


def assert_probabilities(proba, shape):
    assert (proba.shape, proba.dtype) == (shape, np.float64)
    assert ((proba >= 0) & (proba <= 1)).all()
    assert_allclose(proba.sum(axis=1), 1, rtol=0, atol=1e-12)


@pytest.mark.parametrize("case", fixture("calibrate_cases"), ids=lambda case: case["id"])
def test_worked_cases(case):
    calibrator = getattr(calibrators, case["calibrator"].title())()
    calibrator.fit(case["proba"], case["y"], labels=case["classes"])
    found = calibrator.predict_proba(case["new_proba"])
    assert_allclose(found, case["expected"]["calibrated"], rtol=0, atol=case["tolerance"])


@pytest.mark.filterwarnings("ignore::qbench.calibrators.CalibrationWarning")
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_rows_still_give_probabilities(calibrator, kind):
    for seed, n_classes in enumerate([2, 3, 7]):
        y, proba = AWKWARD[kind](*random_predictions(seed, 40, n_classes))
        unseen = random_predictions(seed + 10, 50, n_classes)[1]
        new = np.vstack([proba, unseen, np.eye(n_classes), np.full(n_classes, 1 / n_classes)])
        assert_probabilities(calibrator.fit(proba, y).predict_proba(new), new.shape)


def test_a_hundred_classes(calibrator):
    y, proba = random_predictions(0, 300, 100)
    y[:100] = np.arange(100)
    assert_probabilities(calibrator.fit(proba, y).predict_proba(proba), proba.shape)


def test_labels_name_the_columns_in_their_given_order(calibrator):
    y, proba = random_predictions(0)
    labels = np.array(["c", "a", "b"])
    named = clone(calibrator).fit(proba, labels[y], labels=labels)
    assert_array_equal(named.predict_proba(proba), calibrator.fit(proba, y).predict_proba(proba))


def test_one_column_is_the_second_class(calibrator):
    y, proba = random_predictions(0, n_classes=2)
    from_one = clone(calibrator).fit(proba[:, 1], y).predict_proba(proba[:, 1:])
    assert_allclose(from_one, calibrator.fit(proba, y).predict_proba(proba), atol=1e-9)


def test_float32_is_widened_and_no_input_is_changed(calibrator):
    y, proba = random_predictions(0)
    narrow = proba.astype(np.float32)
    assert_probabilities(calibrator.fit(narrow, y).predict_proba(narrow), proba.shape)
    proba.flags.writeable = y.flags.writeable = False
    calibrator.fit(proba, y).predict_proba(proba)


def test_skops_saves_the_fit(calibrator):
    y, proba = random_predictions(0)
    saved = skops.io.dumps(calibrator.fit(proba, y))
    own_class = f"{type(calibrator).__module__}.{type(calibrator).__name__}"
    loaded = skops.io.loads(saved, trusted=[own_class])
    assert_array_equal(loaded.predict_proba(proba), calibrator.predict_proba(proba))


def test_an_absent_class_is_named_in_one_warning(calibrator):
    y, proba = random_predictions(0)
    labels = np.array(["cat", "dog", "eel"])
    with pytest.warns(CalibrationWarning, match="belongs to class 'dog', so its") as caught:
        calibrator.fit(proba[y != 1], labels[y[y != 1]], labels=labels)
    assert len(caught) == 1


def test_many_absent_classes_are_counted():
    with pytest.warns(CalibrationWarning, match="classes 1, 2, .* 10 and 9 more, so their"):
        Isotonic().fit(np.eye(20)[:1], [0])


def test_bad_input_is_refused(calibrator):
    y, proba = random_predictions(0)
    with pytest.raises(NotFittedError):
        calibrator.predict_proba(proba)
    with pytest.raises(ValueError, match="If these are logits"):
        calibrator.fit(np.log(proba), y)
    calibrator.fit(proba, y)
    with pytest.raises(ValueError, match="row 0"):
        calibrator.predict_proba([[np.nan, 0.5, 0.5]])
    with pytest.raises(ValueError, match="has 2 classes, but this calibrator was fitted on 3"):
        calibrator.predict_proba([0.5])


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (HistogramBinning, "n_bins", 0),
        (HistogramBinning, "binning", "quantile"),
        (Dirichlet, "off_diagonal_penalty", -1),
        (Dirichlet, "intercept_penalty", np.nan),
        (Dirichlet, "n_folds", 1),
    ],
)
def test_bad_arguments_are_refused(kind, name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*got {value!r}"):
        kind(**{name: value}).fit([0.2, 0.8], [0, 1])
