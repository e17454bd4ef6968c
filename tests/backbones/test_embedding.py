import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pictures import SIDE, pictures, quarter_means, write_backbone, write_folders
from PIL import ExifTags, Image
from support import prepare_splits, qbench, run_jobs, small_plan

from qbench import load
from qbench.data.images import pixels
from qbench.data.images.backbones import weights
from qbench.data.images.backbones.embedding import embed_images, load_backbone
from qbench.data.images.own import open_new_images
from qbench.orchestration.budget.schedule import make_schedule
from qbench.orchestration.preflight import records_to_rebuild
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.preparing.embed import embed
from qbench.support.errors import QbenchError
from qbench.support.files import file_hash, read_json
from qbench.tracking.served import _load_pyfunc


def plan_of(path="i.npz", models=("lr",), **entry):
    dataset = {"name": "i", "path": path, "backbone": "tiny.keras"} | entry
    return small_plan(datasets=[dataset], models=list(models))


def features_of(plan):
    with np.load(plan.datasets["i"].data.arrays) as arrays:
        return arrays["X"], arrays["y"]


@pytest.fixture
def given():
    X, y = pictures()
    np.savez_compressed("i.npz", X=X, y=y)
    write_backbone()
    return X, y


def test_an_npz_and_a_folder_give_the_backbones_features(given):
    X, y = given
    prepare_splits(plan := plan_of())
    assert_allclose(features_of(plan)[0], quarter_means(X), atol=1e-6)
    used = read_json(plan.datasets["i"].data.record)["dataset"]["backbone"]
    assert used["revision"] == file_hash(Path("tiny.keras"))

    write_folders("pets", X, y)
    prepare_splits(plan := plan_of("pets"))
    assert_allclose(features_of(plan)[0], quarter_means(X)[np.argsort(y, stable=True)], atol=1e-6)

    prepare_splits(plan := plan_of(max_images=30))
    features, labels = features_of(plan)
    rows = np.abs(features[:, None] - quarter_means(X)).sum(axis=2).argmin(axis=1)
    assert np.array_equal(labels, y[rows])
    assert np.bincount(labels).tolist() == [10, 10, 10]


def test_grey_transparent_rotated_and_larger_images_give_the_plain_ones_features(given):
    colour = given[0][0]
    grey, seen = colour[..., 0], colour.copy()
    seen[:4] = 255
    opacity = np.repeat([0, 255], 4 * SIDE).reshape(SIDE, SIDE).astype(np.uint8)
    blocks = colour[:2, :2].repeat(4, axis=0).repeat(4, axis=1)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Path("new").mkdir()
    Image.fromarray(grey).save("new/1 grey.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save("new/2 deep.png")
    Image.fromarray(np.dstack([colour, opacity])).save("new/3 transparent.png")
    Image.fromarray(np.rot90(colour)).save("new/4 rotated.png", exif=exif)
    Image.fromarray(blocks).resize((400, 240), Image.Resampling.NEAREST).save("new/5 large.png")

    backbone = load_backbone(str(Path("tiny.keras").resolve()), file_hash(Path("tiny.keras")), True)
    found = embed_images(backbone, open_new_images(Path("new")), "")
    expected = quarter_means(np.array([*[np.dstack([grey] * 3)] * 2, seen, colour, blocks]))
    assert_allclose(found[:4], expected[:4], atol=1e-6)
    # Resizing blends the quarters at their borders.
    assert_allclose(found[4], expected[4], atol=0.03)


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg"])
def test_an_unreadable_image_is_named_before_the_run(given, name):
    write_folders("pets", *given)
    Image.fromarray(np.tile(given[0][0], (9, 9, 1))).save(file := Path("pets/c1", name))
    file.write_bytes(file.read_bytes()[:-200])
    Path("pets/c2/empty.png").touch()
    both = f"(?s){name} cannot be read as an image.*empty.png"
    qbench("run", "pets", "--backbone", "tiny.keras", error=both)
    Path("s.yaml").write_text("datasets: [{name: digits, shift: {foreign: pets}}]")
    qbench("run", "s.yaml", error=both)


def test_a_stopped_job_goes_on_from_its_finished_batches(given, monkeypatch):
    write_folders("pets", *given)
    task, load_file, opened = plan_of("pets").datasets["i"].data, pixels.load_file, []

    def stopping_once(path):
        opened.append(path)
        if len(opened) == 55:
            raise KeyboardInterrupt
        return load_file(path)

    monkeypatch.setattr(pixels, "load_file", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        embed(task, IN_PLACE)
    opened.clear()
    embed(task, IN_PLACE)
    assert len(opened) == 60 - 3 * 16
    expected = quarter_means(given[0])[np.argsort(given[1], stable=True)]
    assert_allclose(features_of(plan_of("pets"))[0], expected, atol=1e-6)
    assert {path.name for path in task.folder.iterdir()} == {"arrays.npz", "dataset.json"}


def test_the_images_of_an_npz_are_never_all_in_memory():
    class Means:
        def features(self, images):
            return np.array([np.mean(image, axis=(0, 1)) for image in images])

    np.savez("i.npz", X=np.full((300, 100, 100, 3), 0.2, np.float32))
    tracemalloc.start()
    features = embed_images(Means(), open_new_images(Path("i.npz")), "")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (features == 51).all()
    assert peak < Path("i.npz").stat().st_size / 20


@pytest.mark.usefixtures("no_mlflow")
def test_a_study_on_features_predicts_new_images_by_every_path(given):
    plan = plan_of(models=["lr", "lenet5"])
    assert run_jobs(plan)["model"].tolist() == ["lr"]
    new, labels = pictures(30, seed=1)
    np.savez("new.npz", X=new, y=labels)
    qbench("predict", ".", "new.npz", "--out", "out.csv")
    proba = pd.read_csv("out.csv").filter(like="p_").to_numpy()
    assert (proba.argmax(axis=1) == labels).mean() > 0.9

    served = _load_pyfunc(str(folder := plan.datasets["i"].model_folder("lr")))
    assert_allclose(served._model.predict_proba(quarter_means(new)), proba, atol=1e-4)
    assert_allclose(served.predict(new).filter(like="p_"), proba, atol=1e-9)
    assert_allclose(load(".").model().predict_proba(new), proba, atol=1e-9)
    assert '"drifted": []' in qbench("monitor", ".", "new.npz", "--json")
    assert "It reads images, through the pretrained network" in load(".").card()
    qbench("export", ".", "copy", "--without-rows")
    qbench("predict", "copy", "new.npz", "--out", "copied.csv")
    assert Path("copied.csv").read_text() == Path("out.csv").read_text()

    write_backbone(scale=1)
    load_backbone.cache_clear()
    qbench("predict", folder, "new.npz", error="has changed since the study ran")
    assert plan_of().tasks[0].key != plan.tasks[0].key


def test_without_weights_the_cells_are_skipped_until_they_are_there(given, monkeypatch):
    def absent(name, offline):
        raise weights.NoWeightsError(weights.HOW_TO_SUPPLY.format(name))

    for module in ("qbench.study.steps.preparing.download", "qbench.data.images.backbones.weights"):
        monkeypatch.setattr(f"{module}.hub_folder", absent)
    scores = run_jobs(plan := plan_of(backbone="timm/resnet18.a1_in1k"))
    assert scores["status"].tolist() == ["skipped"]
    assert "hf download timm/resnet18.a1_in1k" in scores["reason"][0]
    assert plan.datasets["i"].data.download_record not in records_to_rebuild(plan)
    monkeypatch.setattr(
        "qbench.data.images.backbones.weights.hub_folder", lambda name, offline: Path("cache")
    )
    assert plan.datasets["i"].data.download_record in records_to_rebuild(plan)


def test_wrong_options_are_refused_before_the_run(given, monkeypatch):
    for name in ("resnet18", "lost.keras", "."):
        qbench("run", "i.npz", "--backbone", name, error="There is no backbone at")
    with pytest.raises(QbenchError, match="apply to images, and this is a table"):
        small_plan(datasets=[{"name": "heart", "backbone": "tiny.keras"}])
    with pytest.raises(QbenchError, match="cannot shorten computing the features"):
        make_schedule(plan_of(), {}, 0, 1)
    monkeypatch.setattr("qbench.support.extras.find_spec", lambda name: None)
    qbench("run", "i.npz", "--backbone", "timm/resnet18.a1_in1k", error="QBENCH_EXTRAS=backbones")
