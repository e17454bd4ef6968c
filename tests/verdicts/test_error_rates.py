"""A quick form of benchmarks/error_rates.py. A rate fails if it is implausible under its target."""

import error_rates
import numpy as np
import pytest
from comparison_rates import DESIGNS
from comparison_rates import rates as comparison_rates
from error_rates import WITH_INTERVAL, false_winner_rate, one_model_rates
from scipy import stats
from simulated_studies import CrossValidated, Independent

STUDIES = {30: 40, 300: 40, 3000: 4}
RARE = 0.001


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr(
        error_rates, "OPTIONS", error_rates.OPTIONS.model_copy(update={"n_resamples": 99})
    )
    monkeypatch.setattr("qbench.verdicts.assessment.N_BOOTSTRAPS", 300)
    monkeypatch.setattr("qbench.metrics.calibration.redraws.SMOOTH_DRAWS", 1)


def could_be_at_most(rate, target, n_studies):
    return stats.binom.sf(round(rate * n_studies) - 1, n_studies, target) > RARE


@pytest.mark.parametrize(
    ("kind", "n"),
    [(Independent, 30), (Independent, 300), (Independent, 3000), (CrossValidated, 300)],
)
def test_false_alarms_and_coverage(kind, n):
    rng, count = np.random.default_rng(0), STUDIES[n]
    rates = sum(one_model_rates(kind(n_classes), n, count, rng) for n_classes in (2, 6)) / 2
    for rate in rates.filter(like="rejects"):
        assert could_be_at_most(rate, 0.05, 2 * count), rates
    for score in WITH_INTERVAL if n >= 300 else ["ece", "classwise_ece"]:
        assert could_be_at_most(1 - rates[f"covers {score}"], 0.07, 2 * count), rates


@pytest.mark.parametrize("n_classes", [2, 6])
def test_an_ece_of_a_tenth_is_found_and_covered(n_classes):
    rates = one_model_rates(Independent(n_classes, 0.1), 300, 40, np.random.default_rng(0))
    assert rates["true ece"] == pytest.approx(0.1)
    assert could_be_at_most(1 - rates["rejects ece"], 0.2, 40)
    assert could_be_at_most(1 - rates["covers ece"], 0.07, 40)


def test_equal_fitted_models_are_rarely_separated():
    rate = false_winner_rate(Independent(2), 300, 100, np.random.default_rng(0))
    assert could_be_at_most(rate, 0.05, 100)


@pytest.mark.parametrize(
    ("learner", "design"),
    [("neighbours", "400 rows"), ("noisy", "400 rows in 80 groups"), ("collapsing", "400 rows")],
)
def test_equal_learners_are_rarely_separated_and_a_worse_one_is_found(learner, design):
    found = comparison_rates(learner, DESIGNS[design], 30, np.random.default_rng(0))
    assert could_be_at_most(found["false alarms"], 0.05, 30)
    assert could_be_at_most(1 - found["power"], 0.2, 30)
