from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pictures import pictures, write_backbone
from sklearn.metrics import roc_auc_score
from support import customers, report_jobs, run_jobs, small_plan

from qbench.data.dataset import Dataset
from qbench.data.images.pixels import array_images
from qbench.data.shifts import made_alike, shift_images, shift_rows
from qbench.metrics.risk import auroc_difference
from qbench.neural.training import ImageClassifier
from qbench.orchestration.outcome import describe_cells
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.logs import log_path
from qbench.study.steps.refitting.shift import shift
from qbench.support.errors import QbenchError
from qbench.support.files import read_json, write_text


def shifted(X, kind, strength):
    return shift_images(array_images(Path(), X), kind, strength, seed=0).stack(X.shape[1:])


def test_each_shift_of_images_has_its_stated_size():
    flat, edge = np.full((4, 100, 100, 1), 128, np.uint8), np.zeros((20, 100, 100, 1), np.uint8)
    edge[:, :, 50:] = 200
    assert shifted(flat, "noise", 0.5).std() == pytest.approx(0.1 * 255, rel=0.02)
    photo = np.random.default_rng(0).integers(60, 200, (1, 600, 700, 3), np.uint8)
    assert np.array_equal(shifted(photo, "noise", 0.001), photo)
    change = shifted(photo, "noise", 0.2).astype(int) - photo
    assert np.array_equal(change[0, ::3, :699:3], change[0, 2::3, 2::3])
    assert np.ptp(shifted(edge, "contrast", 1)) == pytest.approx(20, abs=1)
    slope = np.diff(shifted(edge, "blur", 1)[0, 0, :, 0].astype(float))
    assert np.sqrt(np.cov(np.arange(99), aweights=slope, ddof=0)) == pytest.approx(6, rel=0.05)
    # Twenty rows above the centre, the edge has moved by 20 tan 30°, to either side.
    crossings = (shifted(edge, "rotation", 0.5)[:, 30, 20:80, 0] < 100).sum(axis=1) - 30
    assert_allclose(np.abs(crossings), 20 * np.tan(np.pi / 6), atol=1)
    assert set(np.sign(crossings)) == {-1, 1}


def test_foreign_images_get_the_size_and_colour_mode_of_the_own():
    own, other = (array_images(Path(), np.zeros(s, np.uint8)) for s in [(2, 9, 7), (1, 20, 20, 3)])
    image = made_alike(other, own).read(0)
    assert (image.size, image.mode) == ((7, 9), "L")


def test_each_shift_of_a_table_has_its_stated_size():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(5, 3, 5000), rng.integers(2, size=5000)])
    X[0, 0] = np.nan
    data = Dataset(X, np.zeros(5000, int), ["a"], {"number": None, "level": ["p", "q"]})
    noise = shift_rows(data, data.rows, "noise", 0.5, 0) - X
    assert_allclose(np.nanstd(noise, axis=0), [1.5, 0], rtol=0.04)
    gaps = np.isnan(shift_rows(data, data.rows, "missing", 0.5, 0))
    assert_allclose(gaps.mean(axis=0), 0.25, atol=0.02)


def test_the_interval_of_a_difference_in_auroc_covers_the_truth():
    from scipy.stats import norm

    rng, events = np.random.default_rng(0), np.arange(300) < 150
    truth, covered = norm.cdf(1.5 / 2) - norm.cdf(1 / 2), []
    for _ in range(400):
        shared, own = rng.normal(size=300), rng.normal(size=(2, 300))
        found = auroc_difference(events, *(shared + own + np.outer([1.5, 1], events)))
        covered.append(found.low < truth < found.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def scores_of(plan):
    (dataset,) = plan.datasets.values()
    return pd.DataFrame(read_json(dataset.shift_record)["scores"]), read_json(dataset.shift_record)


def assert_clean_scores_are_the_studys(plan, study, tolerance=1e-9):
    scores, record = scores_of(plan)
    clean = scores.query("kind == 'clean'").set_index(["model", "calibrator"])
    columns = ["accuracy", "brier", "ece"]
    expected = study.set_index(["model", "calibrator"]).loc[clean.index, columns]
    assert len(clean) == len(study)
    assert_allclose(clean[columns], expected, atol=tolerance)
    assert record["warnings"] == []


def test_a_tables_scores_start_at_the_studys_own_and_get_worse():
    customers(150).to_csv("t.csv", index=False)
    table = {"name": "t", "path": "t.csv", "target": "Churn"}
    study = {"models": ["lr", "nb", "ensemble"], "calibrators": ["temperature"]}
    study["protocol"] = {"repeats": 2}
    plan = small_plan(datasets=[table | {"shift": {"strengths": [1]}}], **study)
    assert_clean_scores_are_the_studys(plan, run_jobs(plan))
    briers = scores_of(plan)[0].pivot_table("brier", ["model", "calibrator"], "kind")
    assert (briers[["noise", "missing"]].min(axis=1) > briers["clean"] + 0.03).all()

    without = small_plan(datasets=[table], **study)
    assert without.datasets["t"].key == plan.datasets["t"].key
    assert without.keys["report"] != plan.keys["report"]


def test_an_unseeded_model_is_named():
    model = {"name": "rf", "params": {"random_state": None, "n_estimators": 3}, "space": {}}
    run_jobs(plan := small_plan(datasets=[{"name": "heart", "shift": True}], models=[model]))
    assert "rf does not give its stored predictions again" in describe_cells(plan)

    write_text(log_path("small", "shift/heart"), "Failed: no memory")
    assert "Failed: the shift job of heart\n    no memory" in describe_cells(plan)


def image_entry(**entry):
    X, y = pictures(90)
    np.savez("i.npz", X=X, y=y)
    np.savez("other.npz", X=255 - X[:40, :6])
    asked = {"kinds": ["noise"], "strengths": [1], "foreign": "other.npz"}
    return {"name": "i", "path": "i.npz", "shift": asked} | entry


@pytest.mark.slow
def test_a_density_tells_foreign_images_apart_and_the_report_shows_it():
    entry = image_entry(backbone=write_backbone())
    plan = small_plan(datasets=[entry], models=["lr", "exact_qmc"], calibrators=["temperature"])
    assert_clean_scores_are_the_studys(plan, run_jobs(plan), 1e-5)
    lr, exact = scores_of(plan)[1]["foreign"]
    assert "auroc_density" not in lr
    assert exact["auroc_density"] == 1

    table = pd.read_parquet(plan.datasets["i"].shift_table)
    rows = table.query("model == 'lr' and calibrator == 'none' and kind != 'noise'")
    assert (rows["kind"] == "foreign").sum() == 40
    expected = roc_auc_score(rows["kind"] == "clean", rows.filter(like="p_").max(axis=1))
    assert lr["auroc_confidence"] == pytest.approx(expected)

    report_jobs(plan)
    page = (plan.folder / "report.html").read_text()
    assert "figure-i/shift_recalibrated" in page
    assert "AUROC of the density" in page


def test_a_network_is_loaded_and_not_trained_again(monkeypatch):
    model = {"name": "lenet5", "params": {"epochs": 1, "learning_rate": 0.01}}
    study = run_jobs(plan := small_plan(datasets=[image_entry()], models=[model]))
    monkeypatch.setattr(ImageClassifier, "fit", lambda *_, **__: pytest.fail("It was trained."))
    shift(plan.datasets["i"], IN_PLACE)
    assert_clean_scores_are_the_studys(plan, study, 1e-5)


@pytest.mark.parametrize(
    ("name", "asked", "message"),
    [
        ("heart", {"kinds": ["blur"]}, "unknown 'blur'.*Valid: noise, missing"),
        ("heart", {"strengths": [5]}, "strengths.0: .* less than or equal to 1"),
        ("heart", {"foreign": "digits"}, "applies to images"),
        ("digits", {"foreign": "cifar"}, "no built-in set of images.*'cifar10'"),
    ],
)
def test_wrong_options_are_refused(name, asked, message):
    with pytest.raises(QbenchError, match=message):
        small_plan(datasets=[{"name": name, "shift": asked}], models=["lr", "lenet5"])
