"""Release 9804992's study is trained again if its data is now read differently, and only then."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import prepare_splits, small_plan

from qbench.data.dataset import Dataset
from qbench.study.migration import keys
from qbench.study.plan.survey import content_key
from qbench.support.files import read_json, write_json

AMOUNTS = ["747.85", " ", "12.5", "3.25", "80.1"] * 8


def is_trained_again(entry, as_released, keeps_cache):
    """`as_released` turns the data set into what the release made of its file."""
    study = {"datasets": [{"name": "own", **entry}], "models": ["lr", "lenet5"]}
    prepare_splits(before := small_plan(**study))
    task = before.datasets["own"].splits[0]
    data_key, hashes = next(keys.data_keys(task.data.source, content_key(task.data.source, "")))
    earlier = task.data.model_copy(update={"key": data_key})
    data = Dataset.load(task.data.arrays, read_json(task.data.record)["dataset"])
    (data := as_released(data)).save(task.data.arrays)
    split_key = keys.split_key(task, data_key, hashes)
    for record, key in ((task.data.record, data_key), (task.record, split_key)):
        write_json(
            record, read_json(record) | {"format": 1, "key": key, "dataset": data.describe()}
        )
    task.data.folder.rename(earlier.folder)
    if not keeps_cache:
        shutil.rmtree(earlier.folder)
    return small_plan(**study).tasks[0].split.key != split_key


def as_categories(data):
    levels = ["12.5", "3.25", "747.85", "80.1"]
    X = np.column_stack([[2, np.nan, 0, 1, 3] * 8, data.X[:, 1]])
    return replace(data, X=X, columns=data.columns | {"paid": levels})


@pytest.mark.parametrize("keeps_cache", [True, False])
@pytest.mark.parametrize(("as_released", "expected"), [(as_categories, True), (replace, False)])
def test_a_table(as_released, expected, keeps_cache):
    frame = pd.DataFrame({"paid": AMOUNTS, "x": np.arange(40) / 8, "y": ["a", "b"] * 20})
    frame.to_parquet("t.parquet")
    entry = {"path": "t.parquet", "target": "y"}
    assert is_trained_again(entry, as_released, keeps_cache) == expected


@pytest.mark.parametrize(("cells", "expected"), [(["AA", "Aa"], True), (["AA", "Bb"], False)])
def test_codes_that_differ_only_in_case(cells, expected):
    frame = pd.DataFrame({"x": np.arange(24) / 8, "g": np.repeat(cells, 12), "y": ["a", "b"] * 12})
    frame.to_csv("t.csv", index=False)
    # 31bdf96 took AA and Aa for one value.
    merged = pd.factorize(frame["g"].str.upper())[0]

    def as_released(data):
        return replace(data, X=np.column_stack([data.X[:, 0], merged]))

    assert is_trained_again({"path": "t.csv", "target": "y"}, as_released, True) == expected


@pytest.mark.parametrize(("step", "expected"), [(1, False), (-1, True)])
def test_the_order_of_times(step, expected):
    frame = pd.DataFrame({"t": np.arange(60), "x": np.sin(np.arange(60)), "y": ["a", "b"] * 30})
    frame.to_csv("t.csv", index=False)
    entry = {"path": "t.csv", "target": "y", "time": "t"}
    assert is_trained_again(entry, lambda d: replace(d, times=d.times[::step]), True) == expected


@pytest.mark.parametrize(("top", "expected"), [(120, True), (65_536, False)])
def test_16_bit_images(top, expected):
    scans = np.random.default_rng(0).integers(0, top, (30, 16, 16)).astype(np.uint16)
    for i, scan in enumerate(scans):
        Path("scans", "ab"[i // 15]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(scan).save(f"scans/{'ab'[i // 15]}/{i:02}.png")
    X = np.round(scans / 257).astype(np.uint8)[..., None]
    is_again = is_trained_again({"path": "scans"}, lambda d: replace(d, X=X, white=None), False)
    assert is_again == expected
