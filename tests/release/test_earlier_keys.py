"""Results of format 1 keep their keys and settings, until something that they depend on changes."""

import shutil
from pathlib import Path

import pytest
import yaml
from fixtures import record_9804992_study, record_format1_study
from stored import unpack
from support import make_plan, overlay, read_yaml, small_plan

from qbench.study.plan import keys
from qbench.support.files import read_catalog, read_json, write_json

# The keys of the split and the cell that release 31bdf96 gave heart × qmc in the small study.
RELEASED_KEYS = [
    ("f01a3e20d74ed596", "882f7fb2bbdbd139"),  # Python 3.11
    ("2292cba5bf2142a3", "df75f9a70bf88519"),  # Python 3.12
    ("1e0d4374802df76f", "6fbab5797eff5cf5"),  # Python 3.13
]
STUDY = {"models": ["qmc"], "search": {"sampler": "tpe"}}


def store(split_key, cell_key):
    new = small_plan(**STUDY).tasks[0]
    assert new.key != cell_key
    dataset = {"format": 1, "key": split_key, "method": "nested", "dataset": {}}
    write_json(new.split.record, dataset)
    write_json(new.search_record, {"format": 1, "key": cell_key})


@pytest.mark.parametrize(("split_key", "cell_key"), RELEASED_KEYS)
def test_the_keys_are_kept_until_a_version_rises(split_key, cell_key, monkeypatch):
    store(split_key, cell_key)
    assert small_plan(**STUDY).tasks[0].key == cell_key
    monkeypatch.setitem(read_catalog(keys.VERSIONS)["classes"], "QMC", 99)
    raised = small_plan(**STUDY).tasks[0]
    assert (raised.split.key, raised.key == cell_key) == (split_key, False)


def test_the_keys_are_kept_until_a_package_changes(monkeypatch):
    store(*RELEASED_KEYS[0])
    for package, is_kept in (("first", True), ("first", True), ("upgraded", False)):
        monkeypatch.setattr("qbench.study.plan.survey.package_hashes", lambda _, p=package: {"": p})
        assert (small_plan(**STUDY).tasks[0].key == RELEASED_KEYS[0][1]) == is_kept


def to_train(file, **changes):
    settings = overlay(read_yaml("config.yaml"), yaml.safe_load(Path(file).read_text()))
    tasks = make_plan(overlay(settings, changes)).tasks
    return {task.model for task in tasks if read_json(task.search_record).get("key") != task.key}


@pytest.fixture(
    params=[(record_format1_study, set()), (record_9804992_study, {"catboost", "lightgbm"})],
    ids=["31bdf96", "9804992"],
    scope="module",
)
def unpacked(request, tmp_path_factory):
    release, models = request.param
    return unpack(release.ARCHIVE, tmp_path_factory.mktemp("stored")), models


@pytest.fixture
def wrong(unpacked, tmp_path, monkeypatch):
    """Enter a copy of a stored folder. Return the models that its release got wrong."""
    project, models = unpacked
    unused = shutil.ignore_patterns("mlartifacts", ".snakemake", "figures")
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project", ignore=unused))
    return models | ({"ensemble"} if models else set())


@pytest.mark.parametrize("file", ["finished.yaml", "results/finished/study.yaml"])
def test_a_stored_study_has_nothing_to_train(wrong, file):
    assert to_train(file) == wrong
    # Nor once the first run has replaced its plan.
    Path("results/finished/plan.json").unlink()
    assert to_train(file) == wrong


def test_other_settings_or_data_train_it_again(wrong):
    every = to_train("finished.yaml", seed=12345)
    assert {"lr", "kqm", "exact_qmc"} <= every
    with Path("customers.csv").open("a") as file:
        file.write(Path("customers.csv").read_text().splitlines()[1] + "\n")
    assert {"lr", "kqm", "exact_qmc"} <= to_train("finished.yaml")


def test_a_deleted_cell_is_the_only_one_to_train(wrong):
    shutil.rmtree("results/finished/cells/customers/lr")
    assert to_train("finished.yaml") - {"ensemble"} == {"lr", *wrong} - {"ensemble"}
