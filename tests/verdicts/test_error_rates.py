"""Some cells of benchmarks/error_rates.py and comparison_rates.py."""

import error_rates
import numpy as np
import pytest
from comparison_rates import DESIGNS
from comparison_rates import rates as comparison_rates
from error_rates import WITH_INTERVAL, false_winner_rate, one_model_rates
from rates import N_SIMULATIONS, assert_at_most
from simulated_studies import CrossValidated, Independent

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr(
        error_rates, "OPTIONS", error_rates.OPTIONS.model_copy(update={"n_resamples": 99})
    )
    monkeypatch.setattr("qbench.metrics.intervals.N_BOOTSTRAPS", 300)
    monkeypatch.setattr("qbench.metrics.calibration.smooth.N_DRAWS", 1)


@pytest.mark.parametrize(
    ("kind", "n"),
    [
        (Independent, 30),
        pytest.param(Independent, 300, marks=slow),
        pytest.param(CrossValidated, 300, marks=slow),
    ],
)
def test_false_alarms_and_coverage(kind, n):
    rng, count = np.random.default_rng(0), N_SIMULATIONS // 2
    rates = sum(one_model_rates(kind(n_classes), n, count, rng) for n_classes in (2, 6)) / 2
    for rate in rates.filter(like="rejects"):
        assert_at_most(rate)
    for score in WITH_INTERVAL if n >= 300 else ["ece", "classwise_ece"]:
        # For pooled folds, the documented coverage goes down to 93%.
        assert_at_most(1 - rates[f"covers {score}"], 0.07 if kind is CrossValidated else 0.05)


@slow
def test_an_ece_of_a_tenth_is_found_and_covered():
    rng, count = np.random.default_rng(0), N_SIMULATIONS // 2
    by_classes = [one_model_rates(Independent(k, 0.1), 300, count, rng) for k in (2, 6)]
    for rates in by_classes:
        assert rates["true ece"] == pytest.approx(0.1)
        assert_at_most(1 - rates["rejects ece"], 0.2, count)
    assert_at_most(1 - sum(by_classes)["covers ece"] / 2)


def test_equal_fitted_models_are_rarely_separated():
    assert_at_most(false_winner_rate(Independent(2), 300, N_SIMULATIONS, np.random.default_rng(0)))


@slow
@pytest.mark.parametrize(
    ("learner", "design"),
    [("neighbours", "400 rows"), ("noisy", "400 rows in 80 groups"), ("collapsing", "400 rows")],
)
def test_equal_learners_are_rarely_separated_and_a_worse_one_is_found(learner, design):
    found = comparison_rates(learner, DESIGNS[design], N_SIMULATIONS, np.random.default_rng(0))
    assert_at_most(found["false alarms"])
    assert_at_most(1 - found["power"])
