"""Polars and Arrow give what pandas gives."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import customers

import qbench
from qbench.api.frames import StoredFrame, as_frame, with_target

KINDS = [pl.from_pandas, lambda frame: pl.from_pandas(frame).lazy(), pa.Table.from_pandas]


def key(data, target):
    frame, name = with_target(as_frame(data, "data"), target)
    return StoredFrame(frame, "data").key, name


@pytest.mark.parametrize("convert", KINDS[::2])
def test_a_column_is_a_target_by_position(convert):
    table = customers().set_axis(range(240, 0, -2))
    column, X = convert(table)["Churn"], table.drop(columns="Churn")
    assert key(X, column) == key(table, column) == key(table, "Churn")
    with pytest.raises(qbench.QbenchError, match="one class for each of the 120 rows"):
        key(X, column[:5])


def test_the_same_results(in_process):
    table, later = customers(), customers(60, seed=1)
    options = {"models": "nb", "trials": 1, "calibrators": "none", "importance": False}
    study = qbench.run(table, "Churn", test=later, **options)
    model, monitored = study.model(), study.monitor(later).to_dict()
    for convert in KINDS:
        again = qbench.run(convert(table), "Churn", test=convert(later), **options)
        # The folder is named after the content.
        assert again.folder == study.folder
        assert model.predict_frame(convert(later[later.columns[::-1]])).equals(
            model.predict_frame(later)
        )
    assert study.monitor(pl.from_pandas(later)).to_dict() == monitored


def test_compare():
    y = pd.Series(["no", "yes", "yes", "no"] * 10)
    # Only their names say that these columns are not in the sorted order.
    proba = pd.DataFrame({"yes": [0.2, 0.7, 0.4, 0.5] * 10}).assign(no=lambda p: 1 - p["yes"])
    pairs = (y, proba), (pl.Series(y), pl.from_pandas(proba).lazy()), (pa.array(y), pa.table(proba))
    boards = [qbench.compare(y, {"m": p}, resamples=99).leaderboard() for y, p in pairs]
    assert all(board.equals(boards[0]) for board in boards)
