import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openml_server import serving
from sklearn.model_selection import RepeatedStratifiedKFold
from support import prepare_splits, qbench, score_jobs, small_plan

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.records import Record, SplitRecord
from qbench.study.steps.preparing.download import download
from qbench.study.steps.search import search
from qbench.study.steps.train import train
from qbench.support.errors import QbenchError

# About the library's own code.
pytestmark = pytest.mark.filterwarnings("ignore:::openml", "ignore::ResourceWarning")
N_ROWS = 90


def table():
    rng = np.random.default_rng(0)
    size = rng.normal(size=N_ROWS).round(3)
    columns = {
        "row": np.arange(N_ROWS),
        "outcome": np.where(size + rng.normal(size=N_ROWS) > 0, "yes", "no"),
        "size": np.where(np.arange(N_ROWS) == 3, np.nan, size),
        "shop_id": rng.integers(0, 30, N_ROWS).astype(str),
        "years": rng.choice([*map(str, range(1, 20)), ">20"], N_ROWS),
    }
    return pd.DataFrame(columns).astype({"outcome": "category", "shop_id": "category"})


FOLDS = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=7)
SPLITS = {divmod(i, 3): pair for i, pair in enumerate(FOLDS.split(table(), table()["outcome"]))}


@pytest.fixture
def site(monkeypatch, tmp_path):
    for variable in ("XDG_CONFIG_HOME", "OPENML_CACHE_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    from openml import config

    with serving() as site:
        monkeypatch.setattr(config, "server", f"{site.url}/api/v1/xml")
        monkeypatch.setattr(config, "connection_n_retries", 1)
        site.add_dataset(5, table(), "outcome", row_id_attribute="row")
        site.add_task(9, 5, "outcome", SPLITS)
        yield site


def fetched(openml, offline=False, entry=None, **study):
    own = {"name": "own", "openml": openml, "no_group": True} | (entry or {})
    plan = small_plan(datasets=[own], **study)
    download(plan.datasets["own"].data, IN_PLACE, offline)
    return plan


def rows_tested(plan):
    prepare_splits(plan)
    rows = pd.read_parquet(plan.datasets["own"].all_splits).query("part == 'test'")
    return {key: sorted(own) for key, own in rows.groupby(["repeat", "fold"])["row"]}


def test_a_task_brings_its_target_its_types_and_its_official_splits(site):
    plan = fetched({"task": 9}, protocol={"repeats": 2})
    assert rows_tested(plan) == {key: sorted(test) for key, (_, test) in SPLITS.items()}
    data = SplitRecord.read(plan.tasks[0].split.record).dataset
    assert (data["target"], data["classes"]) == ("outcome", ["no", "yes"])
    kinds = {name: levels is None for name, levels in data["columns"].items()}
    assert kinds == {"size": True, "shop_id": False, "years": False}


def test_a_model_of_a_tasks_first_fold_is_tested_there_and_predicts(site, no_mlflow):
    plan = fetched({"task": 9, "folds": 1})
    assert rows_tested(plan) == {(0, 0): sorted(SPLITS[0, 0][1])}
    for step in (search, train):
        step(plan.tasks[0], IN_PLACE)
    assert score_jobs(plan)[["n_train", "n_test"]].values.tolist()[0] == [60, 30]
    table().to_csv("new.csv", index=False)
    assert len(pd.read_csv(io.StringIO(qbench("predict", ".", "new.csv", "--out", "-")))) == N_ROWS


def test_a_data_set_gets_the_studys_splits_and_may_have_another_target(site):
    assert sum(map(len, rows_tested(plan := fetched({"dataset": 5})).values())) == N_ROWS
    assert SplitRecord.read(plan.tasks[0].split.record).method == "nested_cv"
    site.add_dataset(6, table().drop(columns="row"), "size,years")
    with pytest.raises(QbenchError, match="data set 6 names no single target"):
        prepare_splits(fetched({"dataset": 6}))
    prepare_splits(fetched({"dataset": 6}, entry={"target": "outcome"}))


def test_it_is_fetched_once_and_the_copy_serves_a_machine_that_is_offline(site, monkeypatch):
    expected, n_asked = rows_tested(fetched({"task": 9})), len(site.asked)
    fetched({"task": 9}, name="another")
    shutil.move("cache/downloads", "supplied")
    for folder in ("cache", "results"):
        shutil.rmtree(folder)
    data = fetched({"task": 9}, offline=True).datasets["own"].data
    assert "openml/tables/task-9.parquet" in Record.read(data.download_record).reason
    monkeypatch.setenv("QBENCH_DATA", "supplied")
    assert rows_tested(fetched({"task": 9}, offline=True)) == expected
    assert len(site.asked) == n_asked


def test_a_server_that_is_gone_skips_the_table(site, monkeypatch):
    from openml import config

    with serving() as gone:
        monkeypatch.setattr(config, "server", f"{gone.url}/api/v1/xml")
    record = Record.read(fetched({"task": 9}).datasets["own"].data.download_record)
    assert (record.status, "could not be downloaded" in record.reason) == ("skipped", True)


@pytest.mark.parametrize(
    ("openml", "study", "cause"),
    [
        ({"task": 404}, {}, "OpenML task 404 cannot be had: Unknown id"),
        ({"task": 10}, {}, "Supervised Regression. qbench covers classification only"),
        ({"task": 11}, {}, "no cross-validation or holdout of all its rows. Name its data set, 5"),
        ({"task": 9}, {"protocol": {"repeats": 3}}, "its task has 2 repeats"),
        (9, {}, "say what the id is: {task: 9} or {dataset: 9}"),
        ({"task": 9, "dataset": 5}, {}, "either `task` or `dataset`"),
        ({"task": 9}, {"entry": {"time": "size"}}, "has its own test rows"),
    ],
)
def test_what_cannot_work_is_refused(site, openml, study, cause):
    site.add_task(10, 5, "size", SPLITS, kind=2)
    site.add_task(11, 5, "outcome", {(0, 0): (range(40), range(50, 90))})
    with pytest.raises(QbenchError, match=cause):
        prepare_splits(fetched(openml, **study))


def test_a_misspelt_key_is_named():
    with pytest.raises(QbenchError, match=r"unknown key 'opneml'\. Did you mean 'openml'"):
        small_plan(datasets=[{"name": "own", "opneml": {"task": 9}}])


def test_a_damaged_download_is_not_kept(site):
    site.pages["/data/v1/download/5/table.arff"] += "\n"
    with pytest.raises(QbenchError, match="Checksum"):
        fetched({"task": 9})
    assert not [path for path in Path("cache/downloads").rglob("*") if path.is_file()]
