import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from support import run_jobs, small_plan

from qbench.report.build import build_report
from qbench.report.reliability import reliability
from qbench.report.views import gather

HOSTILE = "<script>$\\frac$ & co"


def page_of(plan):
    build_report(plan)
    return (plan.folder / "report.html").read_text()


def test_the_page_holds_the_scores_the_exceptions_and_the_reference():
    Path("ref.csv").write_text(
        "dataset,model,metric,value,tolerance,printed,note\nheart,lr,brier,0.9,0.1,0.123,a slip\n"
    )
    models = [
        {"name": "lr", "title": HOSTILE},
        {"name": "qmc", "max_train_rows": 50, "search": {"trials": 2}},
        "nb",
        {"name": "dt", "skip_above_rows": 10},
    ]
    plan = small_plan(models=models, reference="ref.csv")
    metrics = run_jobs(plan).set_index("model")
    page = page_of(plan)

    assert "<script" not in page
    assert "&lt;script&gt;$\\frac$ &amp; co" in page
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    assert page.count("<img") == 6
    row = re.search(r"QMC</th>(.*?)</tr>", page, re.S)[1]
    assert re.findall(r"\d\.\d{3}", row)[:3] == [
        f"{metrics.loc['qmc', score]:.3f}" for score in ("brier", "log_loss", "ece")
    ]
    for text in (
        "QMC: trained on a subsample of 50 rows",
        "QMC: 2 trials of TPE search",
        "Skipped on Heart",
        "var_smoothing",
        "1 miss",
        "<s>0.123</s>",
        "a slip",
    ):
        assert text in page


def test_a_reliability_diagram_draws_the_bins_and_their_counts():
    plan = small_plan()
    run_jobs(plan)
    (dataset,) = gather(plan)
    y, proba = dataset.finished[0].predictions
    (panel,) = reliability(dataset).axes
    outcomes, means = calibration_curve(proba.argmax(axis=1) == y, proba.max(axis=1), n_bins=15)
    assert np.array(panel.lines[1].get_data()) == pytest.approx(np.array([means, outcomes]))
    assert sum(int(text.get_text()) for text in panel.texts if text.get_text().isdigit()) == 303
