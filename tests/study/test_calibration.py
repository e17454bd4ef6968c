import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from support import run_jobs, score_jobs, small_plan

from qbench.orchestration.model_checks import check_code
from qbench.study.config.settings import CALIBRATORS
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.training.trainer import Trainer
from qbench.support.errors import QbenchError

STUDY = {"models": [{"name": "nb", "space": {}}], "protocol": {"outer_folds": 4, "repeats": 2}}


def test_a_calibrator_is_applied_to_the_inner_fits_that_it_saw_and_retrains_nothing():
    run_jobs(small_plan(**STUDY))
    coarse = {"name": "coarse", "base": "histogram_binning", "params": {"n_bins": 2}}
    plan = small_plan(**STUDY, calibrators=[*CALIBRATORS, coarse])
    metrics = score_jobs(plan).set_index("calibrator")
    assert metrics["status"].to_dict() == dict.fromkeys(["none", *CALIBRATORS, "coarse"], "ok")
    assert metrics["brier"].nunique() == 8

    # The oracle: scikit-learn's own fits on the stored inner splits.
    data, losses = Trainer(plan.tasks[0], IN_PLACE).data, []
    for task in plan.tasks:
        trainer = Trainer(task, IN_PLACE)
        for fold in trainer.folds:
            held_out, tested = [], []
            for train, validation in fold.inner:
                sample = trainer.sample(fold, train, np.concatenate([validation, fold.test]))
                p = (
                    GaussianNB()
                    .fit(sample.train.X, sample.train.y)
                    .predict_proba(sample.validation.X)[:, 1]
                )
                held_out.append((p[: len(validation)], data.y[validation]))
                tested.append(p[len(validation) :])
            curve = IsotonicRegression(out_of_bounds="clip").fit(*np.hstack(held_out))
            after = np.mean([curve.predict(p) for p in tested], axis=0)
            losses += list(2 * (after - data.y[fold.test]) ** 2)
    row = metrics.loc["isotonic"]
    assert row["brier"] == pytest.approx(np.mean(losses), abs=1e-4)
    assert row["brier_change"] == pytest.approx(row["brier"] - metrics.loc["none", "brier"])


class BiasedBySize(LogisticRegression):
    """Like an unstable learner, it gives the refit another bias than the inner fits."""

    def fit(self, X, y):
        super().fit(X, y)
        self.intercept_ += 2 if len(y) > 220 else -2
        return self


def test_a_calibrator_is_not_applied_to_a_fit_with_another_bias(monkeypatch):
    monkeypatch.setattr("sklearn.linear_model.BiasedBySize", BiasedBySize, raising=False)
    biased = {"name": "biased", "estimator": "sklearn.linear_model.BiasedBySize"}
    models, protocol = [biased, {"name": "lr", "space": {}}], {"outer_folds": 5, "inner_folds": 3}
    plan = small_plan(models=models, calibrators=["platt"], protocol=protocol)
    brier = run_jobs(plan).set_index(["model", "calibrator"])["brier"]
    assert brier["biased", "none"] > brier["lr", "none"] + 0.1
    assert brier["biased", "platt"] == pytest.approx(brier["lr", "platt"], abs=0.005)


@pytest.mark.parametrize(
    ("calibrators", "message"),
    [
        (["isotonc"], "Did you mean 'isotonic'"),
        (["none"], r"write \[\]"),
        (["beta", "beta"], "listed twice"),
        ([{"name": "beta", "params": {"bins": 3}}], "calibrators.beta.params"),
        ([{"name": "histogram_binning", "params": {"n_bins": 0}}], "n_bins must be"),
    ],
)
def test_a_faulty_entry_stops_the_study_before_any_job(calibrators, message):
    with pytest.raises(QbenchError, match=message):
        check_code(small_plan(calibrators=calibrators))
