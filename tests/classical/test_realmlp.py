"""These need QBENCH_EXTRAS=realmlp."""

import os
from pathlib import Path

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from qbench.classical import RealMLP

pytestmark = pytest.mark.slow


def short(**changes):
    return RealMLP(**{"epochs": 2, "bag_up_to": 0, "random_state": 0} | changes)


def test_it_learns_the_true_probabilities_and_leaves_no_trace(capfd):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    truth = expit(6 * X[:, 0])
    model = short(epochs=32).fit(X[:1000], rng.random(1000) < truth[:1000])
    proba = model.predict_proba(X[1000:])[:, 1]
    assert np.abs(proba - truth[1000:]).mean() < 0.04
    # Smoothed labels would hold these near 0.95.
    assert proba[truth[1000:] > 0.999].mean() > 0.985
    assert capfd.readouterr() == ("", "")
    assert not any(Path().iterdir())


def test_a_missing_number_and_a_category_are_used_as_such():
    rng = np.random.default_rng(0)
    codes, is_missing = rng.integers(12, size=1000), rng.random(1000) < 0.5
    # The median is also the usual value, so only an indicator shows the gaps.
    X = np.column_stack([np.where(is_missing, np.nan, rng.random(1000) < 0.1), codes])
    y = 2 * (codes % 2) + is_missing
    model = short(epochs=32, categorical_features=[1]).fit(X, y)
    assert model.score(X, y) == 1
    unseen = model.predict_proba([[0, np.nan], [0, 99]])
    assert_allclose(unseen[0], unseen[1], atol=1e-6)


def test_the_seed_decides_the_result():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    first, again, other = (short(random_state=s).fit(X, y).predict_proba(X) for s in (0, 0, 1))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_it_runs_inside_a_slurm_job_of_several_tasks(monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "4")
    X = np.arange(20.0)[:, None]
    assert short().fit(X, np.arange(20) % 2).predict_proba(X).shape == (20, 2)
    assert os.environ["SLURM_NTASKS"] == "4"


def test_each_group_is_held_out_whole_and_once(monkeypatch):
    held_out, groups = [], np.arange(60) // 3
    monkeypatch.setattr(RealMLP, "_train", lambda self, X, y, out, *_: held_out.append(out))
    RealMLP().fit(np.arange(60.0)[:, None], groups % 2, groups=groups)
    assert len(held_out) == 5
    assert_array_equal(np.sum(held_out, axis=0), 1)
    assert not any(set(groups[out]) & set(groups[~out]) for out in held_out)


@pytest.mark.parametrize("categories", [[], [1, 2, 3, 4, 5], range(6)])
def test_it_is_saved_without_a_pickle_and_predicts_the_same(categories):
    rng = np.random.default_rng(0)
    codes = [2 * rng.integers(n_levels, size=80) for n_levels in (30, 4, 2, 1)]
    X = np.column_stack([rng.normal(50, 9, 80).round(), *codes, np.full(80, np.nan)])
    X[rng.random(X.shape) < 0.1] = np.nan
    y = ["a", "b"] * 39 + ["a", "lone"]
    model = short(bag_up_to=80, categorical_features=list(categories)).fit(X, y)
    loaded = skops.io.loads(skops.io.dumps(model), trusted=["qbench.classical.realmlp.RealMLP"])
    new = np.vstack([X, X + 1, np.zeros(6)])
    assert model.predict_proba(new).shape == (161, 3)
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
