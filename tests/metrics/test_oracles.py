import inspect
import pickle

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from support import fixture, random_predictions

from qbench import metrics


@pytest.mark.parametrize("name", fixture("metrics"))
def test_published_conventions(name):
    case = fixture("metrics")[name]
    given, expected = (case["input"]["y"], case["input"]["probs"]), case["expected"]
    adaptive = metrics.bin_table(*given, binning="adaptive")
    assert sorted(adaptive.count) == expected.pop("adaptive_bin_sizes_sorted")
    assert {
        "accuracy": metrics.accuracy(*given),
        "brier": metrics.brier_score(*given),
        "log_loss": metrics.log_loss(*given, clip=1e-15),
        "cwece": metrics.classwise_ece(*given),
        "ece_uniform": metrics.ece(*given, closed="left"),
        "ece_adaptive": adaptive.expected_error,
    } == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("n_classes", [2, 3, 7])
@pytest.mark.parametrize("seed", range(3))
def test_against_scikit_learn(seed, n_classes):
    y, proba = random_predictions(seed, n_classes=n_classes)
    predicted = proba.argmax(axis=1)
    precision, recall, f1, _ = sk.precision_recall_fscore_support(y, predicted)
    tables = sk.multilabel_confusion_matrix(y, predicted)
    ranked = proba[:, 1] if n_classes == 2 else proba
    for ours, theirs in [
        (metrics.brier_score(y, proba), sk.brier_score_loss(y, proba, scale_by_half=False)),
        (metrics.log_loss(y, proba), sk.log_loss(y, proba)),
        (metrics.confusion_matrix(y, proba), sk.confusion_matrix(y, predicted)),
        (metrics.precision(y, proba, average=None), precision),
        (metrics.recall(y, proba), recall.mean()),
        (metrics.f1_score(y, proba), f1.mean()),
        (metrics.specificity(y, proba, average=None), tables[:, 0, 0] / tables[:, 0].sum(axis=1)),
        (metrics.auc(y, proba), sk.roc_auc_score(y, ranked, multi_class="ovr")),
    ]:
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def test_bins_against_scikit_learn():
    y, proba = random_predictions(0, n=2000, n_classes=2)
    table = metrics.bin_table(y, proba, view="positive")
    outcomes, means = calibration_curve(y, proba[:, 1], n_bins=15)
    np.testing.assert_allclose([table.mean_outcome, table.mean_probability], [outcomes, means])


def test_auc_keeps_tiny_probabilities_apart():
    assert metrics.auc([0, 1], [1e-30, 1e-20]) == 1


def test_undefined_classes_are_nan_and_left_out_of_the_mean():
    y, proba = [0, 0, 1], [[0.8, 0.1, 0.1]] * 3
    np.testing.assert_equal(metrics.precision(y, proba, average=None), [2 / 3, np.nan, np.nan])
    assert metrics.precision(y, proba) == 2 / 3
    assert metrics.recall(y, proba) == metrics.auc(y, proba) == 0.5
    assert np.isnan(metrics.auc([1, 1], [0.2, 0.9]))


def test_a_public_score_shows_and_takes_its_arguments_by_name():
    names = ["y_true", "y_proba", "labels", "sample_weight", "clip"]
    assert list(inspect.signature(metrics.log_loss).parameters) == names
    assert metrics.brier_score(y_proba=[0.5], y_true=["b"], labels=["a", "b"]) == 0.5
    assert pickle.loads(pickle.dumps(metrics.ece)) is metrics.ece
    with pytest.raises(TypeError, match="groups"):
        metrics.ece([0], [0.5], groups=[0])
