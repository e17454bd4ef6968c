"""The tests on arrays. benchmarks/monitor_rates.py measures their rates more finely."""

from itertools import combinations

import numpy as np
import pytest
from monitor_rates import Design, false_alarms, power, prediction_alarms
from rates import N_SIMULATIONS, assert_at_most

from qbench.monitor.columns import Sample, compare_columns
from qbench.monitor.shares import Counts, share_pvalues


def changes(before, now, is_category=False):
    samples = (Sample(np.array(values, float)[:, None]) for values in (before, now))
    return compare_columns(*samples, [is_category])[0]


def test_a_share_is_tested_as_in_the_lady_tasting_tea():
    # Of the 70 ways to pick four cups of eight, one has all four right, and 17 have at least three.
    found = share_pvalues(Counts(np.array([0, 1, 4]), 4), Counts(np.array([4, 3, 0]), 4))
    assert found == pytest.approx([2 / 70, 34 / 70, 2 / 70])


@pytest.mark.parametrize("is_category", [False, True])
def test_of_all_ways_to_split_some_tied_rows_at_most_5_percent_raise_an_alarm(is_category):
    pooled = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1, 1, np.nan])
    alarms = [
        any(c.is_shown for c in changes(np.delete(pooled, new), pooled[list(new)], is_category))
        for new in combinations(range(len(pooled)), 5)
    ]
    assert 0 < np.mean(alarms) <= 0.05


@pytest.mark.parametrize(
    "design",
    [
        Design(300, 300, 1),
        pytest.param(Design(300, 1, 10), marks=pytest.mark.slow),
        pytest.param(Design(100, 5000, 10), marks=pytest.mark.slow),
        pytest.param(Design(100, 100, 30), marks=pytest.mark.slow),
        pytest.param(Design(500, 500, 10, groups="of 5"), marks=pytest.mark.slow),
        pytest.param(
            Design(500, 500, 10, groups="uneven", new_groups_known=False), marks=pytest.mark.slow
        ),
    ],
)
def test_fresh_rows_seldom_have_a_column_named(design):
    assert_at_most(false_alarms(design, N_SIMULATIONS, np.random.default_rng(0)))


@pytest.mark.parametrize(
    "move", ["mean up by 0.5 SD", "3% become 999", "a new level in 3%", "half of 500 levels vanish"]
)
def test_a_move_is_found(move):
    assert power(move, 1000, 10, np.random.default_rng(0)) >= 0.8


@pytest.mark.slow
def test_predictions_move_with_the_data_and_not_with_the_refit():
    rng = np.random.default_rng(0)
    fresh = prediction_alarms("small tree", 300, 2000, N_SIMULATIONS, rng)
    assert_at_most(fresh["distributions"])
    assert_at_most(fresh["means"])
    # The final tree has other leaves than the held-out fits, and a direct test finds that.
    assert fresh["direct KS"] > 0.3
    assert prediction_alarms("small tree", 1000, 500, 10, rng, shift=1).min() >= 0.8


def test_a_move_is_measured_as_a_share_of_rows():
    (change,) = changes([0] * 80 + [1] * 20, [0] * 25 + [1] * 25)
    assert (change.kind, change.value, change.before, change.now) == ("at_most", 0, 0.8, 0.5)


def test_the_same_values_in_float32_have_not_moved():
    values = np.repeat([0.1, 0.2, 0.3], 200)
    assert [change.size for change in changes(values, values.astype(np.float32))] == [0]
