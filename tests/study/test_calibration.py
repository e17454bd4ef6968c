import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.isotonic import IsotonicRegression
from support import run_jobs, score_jobs, small_plan

from qbench.errors import QbenchError
from qbench.orchestration.model_checks import check_code
from qbench.study.config.settings import CALIBRATORS

STUDY = {"models": [{"name": "nb", "space": {}}], "protocol": {"outer_folds": 4, "repeats": 2}}


def test_a_calibrator_is_fitted_on_its_folds_held_out_rows_and_retrains_nothing():
    run_jobs(small_plan(**STUDY))
    coarse = {"name": "coarse", "base": "histogram_binning", "params": {"n_bins": 2}}
    plan = small_plan(**STUDY, calibrators=[*CALIBRATORS, coarse])
    metrics = score_jobs(plan).set_index("calibrator")
    assert metrics["status"].to_dict() == dict.fromkeys(["none", *CALIBRATORS, "coarse"], "ok")
    assert metrics["brier"].nunique() == 8

    losses, changes = [], []
    for task in plan.tasks:
        for _, fold in pd.read_parquet(task.predictions).groupby("fold"):
            held_out, test = (fold[fold["part"] == part] for part in ("calibration", "test"))
            curve = IsotonicRegression(out_of_bounds="clip").fit(held_out["p_1"], held_out["y"])
            after = 2 * (curve.predict(test["p_1"]) - test["y"]) ** 2
            losses += list(after)
            changes.append(np.mean(after - 2 * (test["p_1"] - test["y"]) ** 2))
    row = metrics.loc["isotonic"]
    assert row["brier"] == pytest.approx(np.mean(losses))
    reach = stats.t.ppf(0.975, 7) * np.std(changes, ddof=1) * (1 / 8 + 1 / 3) ** 0.5
    assert row["brier_change_high"] == pytest.approx(np.mean(changes) + reach)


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
