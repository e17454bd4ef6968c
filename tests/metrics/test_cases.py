"""Faults that users reported in other libraries: each worked case, then its whole kind."""

from fractions import Fraction

import numpy as np
import pytest
from support import fixture, random_predictions

from qbench import metrics
from qbench.metrics.calibration.binned import assign_bins
from qbench.metrics.inputs import check_probabilities

CASES = fixture("score_cases")
SCORES = [
    metrics.accuracy,
    metrics.auc,
    metrics.brier_score,
    metrics.classwise_ece,
    metrics.ece,
    metrics.f1_score,
    metrics.log_loss,
    metrics.mce,
    metrics.precision,
    metrics.recall,
    metrics.specificity,
]


@pytest.mark.parametrize("case", [c for c in CASES if c["tolerance"]], ids=lambda c: c["id"])
def test_worked_case(case):
    named, binned = {"labels": case["classes"]}, {"labels": case["classes"], "n_bins": case["bins"]}
    for proba in [case["proba"], *case.get("equivalent_proba", [])]:
        given = case["y"], proba
        equal_mass = metrics.bin_table(*given, **binned, binning="equal_mass").count
        found = {
            "accuracy": metrics.accuracy(*given, **named),
            "brier": metrics.brier_score(*given, **named),
            "log_loss": metrics.log_loss(*given, **named),
            "ece": metrics.ece(*given, **binned),
            "mce": metrics.mce(*given, **binned),
            "cwece": metrics.classwise_ece(*given, **binned),
            "ece_equal_mass": metrics.ece(*given, **binned, binning="equal_mass"),
            "bin_counts": metrics.bin_table(*given, **binned).count.tolist(),
            "bin_counts_equal_mass": equal_mass[equal_mass > 0].tolist(),
        }
        if len(case["classes"]) == 2:
            found["ece_positive"] = metrics.ece(*given, **binned, view="positive")
        for name, expected in case["expected"].items():
            assert found[name] == pytest.approx(expected, abs=case["tolerance"], rel=0), name


@pytest.mark.parametrize("score", SCORES)
def test_logits_are_refused_by_every_score(score):
    (case,) = [case for case in CASES if "error" in case["expected"]]
    for start in range(3):
        with pytest.raises(ValueError, match="Expected probabilities, but row 0 "):
            score(case["y"][start:], case["proba"][start:], labels=case["classes"])


@pytest.mark.parametrize("bad", [[np.nan, 0.5], [np.inf, -np.inf], [1.001, -0.001], [0.5, 0.5001]])
def test_the_first_bad_row_is_named(bad):
    with pytest.raises(ValueError, match="row 1 "):
        metrics.ece([0, 0, 0], [[0.5, 0.5], bad, [2, 2]])


def test_a_long_input_is_checked_and_clipped_to_its_end():
    y, proba = random_predictions(0, n=100_000)
    proba[50_000] = [1 + 1e-10, -1e-10, 0]
    assert check_probabilities(proba)[50_000].tolist() == [1, 0, 0]
    proba[-1] = 0.3
    with pytest.raises(ValueError, match="row 99999 "):
        metrics.ece(y, proba)


@pytest.mark.parametrize("closed", ["right", "left"])
@pytest.mark.parametrize("n_classes", [2, 10, 40])
def test_many_tied_rows_are_binned_as_by_a_plain_loop(n_classes, closed):
    rng, n = np.random.default_rng(0), 40_000
    # Shares of 15 votes lie on the edges, and often tie for the top.
    votes = rng.multinomial(15, rng.dirichlet(np.ones(n_classes), n))
    y, proba = rng.integers(n_classes, size=n), votes / 15

    def error(votes, outcomes):
        bins = (votes - (closed == "right")).clip(0, 14)
        return sum(abs((outcomes - votes / 15)[bins == b].sum()) for b in range(15)) / n

    top = error(votes.max(axis=1), votes.argmax(axis=1) == y)
    classes = [error(votes[:, k], y == k) for k in range(n_classes)]
    assert metrics.ece(y, proba, closed=closed) == pytest.approx(top, abs=1e-12)
    assert metrics.ece(y, proba, closed=closed, view=1) == pytest.approx(classes[1], abs=1e-12)
    classwise = metrics.classwise_ece(y, proba, closed=closed)
    assert classwise == pytest.approx(np.mean(classes), abs=1e-12)


@pytest.mark.parametrize("n_bins", [3, 10, 15, 49, 1000])
def test_the_floats_next_to_an_edge_fall_on_their_own_side(n_bins):
    edges = np.array([float(Fraction(m, n_bins)) for m in range(1, n_bins)])
    for closed in ("right", "left"):
        below, above = (
            assign_bins(np.nextafter(edges, end), n_bins, "uniform", closed)[0] for end in (0, 1)
        )
        assert below.tolist() == list(range(n_bins - 1))
        assert above.tolist() == list(range(1, n_bins))


@pytest.mark.parametrize("n_bins", range(1, 41))
def test_every_edge_belongs_to_the_bin_that_it_closes(n_bins):
    edges = [float(Fraction(m, n_bins)) for m in range(n_bins + 1)]
    options = {"n_bins": n_bins, "view": "positive"}
    right = metrics.bin_table([0] * len(edges), edges, **options).count
    left = metrics.bin_table([0] * len(edges), edges, **options, closed="left").count
    assert right.tolist() == left[::-1].tolist() == [2] + [1] * (n_bins - 1)


@pytest.mark.parametrize("binning", ["uniform", "equal_mass", "adaptive"])
@pytest.mark.parametrize("seed", range(5))
def test_ties_zeros_and_ones_lose_no_row_and_ignore_row_order(binning, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 60)
    proba, y = rng.multinomial(3, [0.6, 0.3, 0.1], n) / 3, rng.integers(0, 3, n)
    order = rng.permutation(n)
    for view in ("top_label", 0, 1, 2):
        table = metrics.bin_table(y, proba, binning=binning, view=view)
        shuffled = metrics.bin_table(y[order], proba[order], binning=binning, view=view)
        assert table.count.sum() == n
        assert table.count.tolist() == shuffled.count.tolist()
        assert table.expected_error == pytest.approx(shuffled.expected_error, abs=1e-12)
        assert table.expected_error <= table.maximum_error + 1e-12 <= 1 + 2e-12


@pytest.mark.parametrize("score", SCORES)
def test_columns_follow_the_declared_labels(score):
    y, proba = random_predictions(0)
    names, order = np.array(["willow", "ash", "oak"]), [2, 0, 1]
    expected = pytest.approx(score(y, proba))
    assert score(names[y], proba[:, order], labels=names[order]) == expected
    assert score(names[y], proba[:, np.argsort(names)]) == expected
    assert score(y + 1, proba) == expected


@pytest.mark.parametrize("score", SCORES)
def test_binary_shapes_agree(score):
    y, proba = random_predictions(1, n_classes=2)
    for form in (proba[:, 1], proba[:, 1:]):
        assert score(y, form) == pytest.approx(score(y, proba))
        assert score(y.astype(bool), form) == pytest.approx(score(y, proba))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_floor_does_not_depend_on_the_input_type(dtype):
    assert metrics.log_loss([0], np.array([[0, 1]], dtype)) == pytest.approx(52 * np.log(2))


def test_round_off_is_forgiven_as_far_as_the_type_explains_it():
    assert metrics.brier_score([0], [[1 + 1e-10, -1e-10]]) == 0
    row = np.array([[0.5, 0.50005]])
    assert metrics.accuracy([1], row.astype(np.float32)) == 1
    with pytest.raises(ValueError, match="sum to 1"):
        metrics.accuracy([1], row)


@pytest.mark.parametrize(
    ("y", "labels", "message"),
    [
        (["a", "z"], ["a", "b"], "Row 1 has label 'z'"),
        (["a", "b"], ["a", "b", "c"], "each of y_proba's 2 classes once"),
        (["a", "a"], ["a", "a"], "each of y_proba's 2 classes once"),
        (["a", "a"], None, "pass `labels`"),
        ([0, np.nan], None, "missing labels"),
        (["a", None], None, "missing labels"),
        ([0, 1, 1], None, "one label per row"),
    ],
)
def test_labels_that_do_not_fit_are_refused(y, labels, message):
    with pytest.raises(ValueError, match=message):
        metrics.ece(y, [0.2, 0.7], labels=labels)


@pytest.mark.parametrize(
    "option", [{"n_bins": 0}, {"binning": "quantile"}, {"view": 3}, {"closed": "both"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        metrics.ece(*random_predictions(0), **option)
