"""The meta-analysis, against R's metafor and against plain arithmetic."""

import numpy as np
import pytest
from scipy import optimize, stats

from qbench.metrics.regression.random_effects import random_effects


def test_it_agrees_with_metafor():
    # Kacker's (2004) example. statsmodels' tests record what rma(y, v, method="PM") gives for it.
    y = np.array([61.0, 61.4, 62.21, 62.3, 62.34, 62.6, 62.7, 62.84, 65.9])
    v = np.array([0.2025, 1.21, 0.09, 0.2025, 0.3844, 0.5625, 0.0676, 0.0225, 1.8225])
    mean, error, tau2, i2 = 62.4076199, 0.3380306, 0.7053953, 0.8372186
    margin = 2.306004 * error  # Student's t with 8 degrees of freedom
    expected = {"mean": mean, "low": mean - margin, "high": mean + margin, "tau2": tau2, "i2": i2}
    found = random_effects(y, v)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("k", [3, 5, 40])
def test_exact_estimates_give_a_t_interval(k):
    # With a flat prior on τ, a new observation has a t distribution with k − 2 degrees of freedom.
    y = np.random.default_rng(k).normal(size=k)
    reach = stats.t.isf(0.025, k - 2) * y.std(ddof=2) * (1 + 1 / k) ** 0.5
    found = random_effects(y, np.full(k, 1e-8))
    assert (found["new_high"] - y.mean(), y.mean() - found["new_low"]) == pytest.approx(
        (reach, reach), rel=0.005
    )


@pytest.mark.slow
@pytest.mark.parametrize(("k", "tau"), [(4, 1), (10, 0.7), (10, 3), (30, 1)])
def test_the_prediction_interval_holds_at_least_19_in_20_new_effects(k, tau):
    rng, held = np.random.default_rng(0), []
    for v in rng.lognormal(0, 0.5, (300, k)):
        found = random_effects(rng.normal(0, np.sqrt(v + tau**2)), v)
        held.append(np.diff(stats.norm.cdf([found["new_low"], found["new_high"]], 0, tau)))
    assert np.mean(held) > 0.93


@pytest.mark.parametrize("effects", [[1.0, 1.0, 1.0], [0.9, 1.0, 1.1]])
def test_estimates_that_agree_too_well_do_not_narrow_the_intervals(effects):
    found = random_effects(np.array(effects), np.full(3, 3.0))
    assert (found["tau2"], found["i2"]) == (0, 0)
    assert found["new_high"] > found["high"] == pytest.approx(1 + 4.302653)


def test_tau2_solves_its_equation_for_any_number_and_size_of_estimates():
    def excess(tau2, y, v):
        weights = 1 / (v + tau2)
        return weights @ (y - np.average(y, weights=weights)) ** 2 - (len(y) - 1)

    rng = np.random.default_rng(0)
    for k in rng.choice([3, 10, 200], 60):
        v = 10 ** rng.uniform(-7, 0) * rng.lognormal(0, 1, k)
        y = stats.norm.rvs(0, np.sqrt(v + 10 ** rng.uniform(-5, 0)), random_state=rng)
        root = optimize.brentq(excess, 0, 100, (y, v), 1e-18) if excess(0, y, v) > 0 else 0
        assert random_effects(y, v)["tau2"] == pytest.approx(root, rel=1e-6, abs=1e-6 * v.mean())
