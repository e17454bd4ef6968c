"""Audit probabilities that are in memory."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from qbench.api.frames import as_pandas
from qbench.api.options import PathLike, costs_entry
from qbench.api.results import Results
from qbench.audit.audit import DATASET, Audit, audit_files
from qbench.audit.folder import UNSEEN_ROWS, check_folder, write_folder
from qbench.audit.matching import class_in_name, is_negated, labels_in_names
from qbench.audit.scored_file import Layout, ScoredFile, read_scored_table
from qbench.support.errors import QbenchError
from qbench.tables.table import Table
from qbench.verdicts.event import find_event
from qbench.verdicts.options import Scoring, Traits
from qbench.verdicts.outputs import verdict_in_words

TARGET, GROUP, WEIGHTS = "y_true", "groups", "weights"


class Comparison(Results):
    """What `qbench.compare` returns. Its tables and figures are made on first use."""

    def __init__(self, audit: Audit, folder: Path | None) -> None:
        metrics = pd.DataFrame(audit.rows(), columns=audit.scoring.columns)
        verdict = verdict_in_words(audit.evidence, {n: Traits(n) for n in audit.predictions})
        remarks = [UNSEEN_ROWS, *(f"Warning: {warning}" for warning in audit.warnings)]
        super().__init__(metrics, {DATASET: verdict}, {DATASET: remarks})
        self._audit, self._folder = audit, folder

    def _report_folder(self) -> Path:
        if self._folder is None:
            folder = Path(tempfile.mkdtemp(prefix="qbench-audit-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            write_folder(self._audit, folder)
            self._folder = folder
        return self._folder


def compare(
    y_true: ArrayLike,
    y_probas: Mapping[Any, ArrayLike],
    *,
    labels: ArrayLike | None = None,
    positive: Any = None,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    costs: Any = None,
    primary: str = "brier",
    logits: bool = False,
    bins: int = 15,
    resamples: int = 999,
    seed: int = 0,
    out: PathLike | None = None,
) -> Comparison:
    """Judge and compare probabilities for the same rows, as `qbench audit` does for files.

    Parameters
    ----------
    y_true : array of shape (n,)
        The classes of rows that no model was trained or tuned on.
    y_probas : dict
        For each model's name, an array of shape (n, K), or a frame whose columns name the classes.
        Shape (n,) gives the probability of the class that a Series' name holds, or else of
        `positive`. Rows are matched by position, so pandas objects need the same index.
    labels : array of shape (K,), optional
        The class of each column of an array. By default the sorted classes, as in scikit-learn.
    positive : label, optional
        Of two classes, the event. Shape (n,) and two costs need it, unless the labels are such as
        0 and 1, or no and yes.
    groups : array of shape (n,), optional
        Rows with one value, such as one patient's, are not independent.
    weights : array of shape (n,), optional
        Sampling weights: how much of the population each row stands for. Only their ratios count,
        and a row with the weight 0 is left out.
    costs : pair, text or matrix, optional
        As for `qbench.run`. An array is in the order of `labels`, or of the sorted classes.
    primary : {"brier", "log_loss", "auc", "net_benefit"}
        The score that the verdict rests on. The net benefit needs `costs`.
    logits : bool
        The arrays hold logits.
    bins, resamples, seed : int
        The number of bins of the ECE, and the number and seed of the draws for floors and tests.
    out : path, optional
        A folder to write the report to.

    Returns
    -------
    Comparison
        With `leaderboard`, `verdicts`, `table` and `figure`, like a `Study`.
    """
    if not isinstance(y_probas, Mapping) or not y_probas:
        raise QbenchError('Give the probabilities by name, as in compare(y, {"forest": proba}).')
    y_true, groups, weights = map(as_pandas, (y_true, groups, weights))
    y_probas = {name: as_pandas(proba) for name, proba in y_probas.items()}
    folder = Path(out).expanduser().absolute() if out else None
    if folder:
        check_folder(folder)
    known = pd.DataFrame({TARGET: _column(TARGET, y_true)})
    for name, values in ((GROUP, groups), (WEIGHTS, weights)):
        if values is not None:
            known[name] = _column(name, values, len(known))
    given = [(TARGET, y_true), (GROUP, groups), (WEIGHTS, weights), *y_probas.items()]
    _check_indexes(given, len(known))
    layout = Layout(
        target=TARGET,
        logits=logits,
        positive=None if positive is None else str(positive),
        group=None if groups is None else GROUP,
        weights=None if weights is None else WEIGHTS,
    )
    files = {str(n): _read(str(n), proba, known, labels, layout) for n, proba in y_probas.items()}
    settings = {"n_bins": bins, "n_resamples": resamples, "primary": primary}
    scoring = Scoring.parse(settings | {"ece_closed": "right", "log_loss_clip": None})
    stakes = costs_entry(
        costs, lambda: _classes_of_columns("costs", known[TARGET], len(costs), labels)
    )
    audit = audit_files(files, layout, scoring, seed, stakes)
    if folder:
        write_folder(audit, folder)
    return Comparison(audit, folder)


def _column(name: str, values: Any, n_rows: int | None = None) -> pd.Series:
    values = np.squeeze(values, axis=1) if np.shape(values)[1:] == (1,) else values
    if np.ndim(values) != 1 or n_rows not in (None, len(values)):
        raise QbenchError(f"{name} needs one value for each row, got shape {np.shape(values)}.")
    return pd.Series(values).reset_index(drop=True)


def _check_indexes(given: list[tuple[Any, Any]], n_rows: int) -> None:
    """Refuse indexes that contradict the positions. One that only counts rows may be new."""
    counted = pd.RangeIndex(n_rows)
    indexes = [
        (name, values.index)
        for name, values in given
        if isinstance(values, pd.Series | pd.DataFrame) and len(values) == n_rows
    ]
    for (first, one), (second, other) in combinations(indexes, 2):
        if one.equals(other):
            continue
        is_reordered = set(one) == set(other)
        if is_reordered or not (one.equals(counted) or other.equals(counted)):
            raise QbenchError(
                f"{second} has {'another order of the' if is_reordered else 'another'} index than "
                f"{first}, so their rows may not belong together. Match them by index with "
                ".loc[y_true.index], or by position with .to_numpy()."
            )


def _read(name: str, proba: Any, known: pd.DataFrame, labels: Any, layout: Layout) -> ScoredFile:
    if np.ndim(proba) not in (1, 2) or len(proba) != len(known):
        raise QbenchError(
            f"{name}: expected probabilities for the {len(known):,} rows of y_true, got shape "
            f"{np.shape(proba)}."
        )
    frame = _with_telling_names(proba, known[TARGET], labels)
    if frame is not None:
        frame = frame.drop(columns=list(known), errors="ignore").reset_index(drop=True)
    else:
        frame = pd.DataFrame(np.asarray(proba).reshape(len(known), -1))
        classes = _classes_of_columns(name, known[TARGET], max(frame.shape[1], 2), labels)
        if frame.shape[1] == 1:
            classes = [layout.positive or _class_of_one_column(name, classes)]
        elif isinstance(proba, pd.DataFrame) and labels is not None:
            _check_names(name, list(map(str, proba.columns)), classes)
        frame.columns = [f"column {place}" for place in frame]
        declared = [f"{label}={column}" for label, column in zip(classes, frame, strict=True)]
        layout = replace(layout, columns=declared)
    return read_scored_table(Table.from_frame(known.join(frame), name=name), layout)


def _with_telling_names(proba: Any, y: pd.Series, labels: Any) -> pd.DataFrame | None:
    """Return the probabilities as a frame, if its names are to decide each column's class."""
    if not isinstance(proba, pd.Series | pd.DataFrame):
        return None
    frame = proba.to_frame(proba.name) if isinstance(proba, pd.Series) else proba
    names = frame.columns
    if len(names) == 1:
        name, classes = str(names[0]), list(map(str, y.dropna().unique()))
        if name == "0":
            # pandas' default name, or the class 0. An audit stops unless it rises with the event.
            return frame.set_axis(["score"], axis=1)
        if class_in_name(name, classes) or is_negated(name):
            return frame
    # pandas also holds names such as 1, 0 as a range. Only 0, 1, 2 are its default.
    is_default = isinstance(names, pd.RangeIndex) and names.equals(pd.RangeIndex(len(names)))
    return None if is_default or labels is not None or frame is not proba else frame


def _class_of_one_column(name: str, classes: list[str]) -> str:
    """Some give the event's probability, and others the second class's. Both must be the same."""
    event = find_event(classes)
    if event.is_guess or event.place != 1:
        raise QbenchError(
            f"{name} has one probability for each row, which may be that of {classes[0]!r} or of "
            f"{classes[1]!r}. Name its class with `positive`, or give a column for each class."
        )
    return classes[1]


def _check_names(name: str, columns: list[str], classes: list[str]) -> None:
    in_names = labels_in_names(columns, classes)
    for column, held, label in zip(columns, in_names, classes, strict=True):
        if held not in (None, label):
            raise QbenchError(
                f"{name}: the column {column!r} is named for {held!r}, but `labels` says that it "
                f"is {label!r}. Put the columns in the order of `labels`, or leave `labels` out. "
                "If the names mean nothing, give .to_numpy()."
            )


def _classes_of_columns(name: str, y: pd.Series, n_columns: int, labels: Any) -> list[str]:
    """As in `qbench.metrics`, classes from 0 may lack some numbers."""
    if labels is not None:
        classes = list(labels)
    elif set(found := y.dropna().unique().tolist()) < set(range(n_columns)):
        classes = [type(next(iter(found), 0))(place) for place in range(n_columns)]
    elif len({isinstance(label, str) for label in found}) > 1:
        raise QbenchError("y_true mixes text and numbers. Give all labels one type.")
    else:
        classes = sorted(found)
    if len(classes) != n_columns:
        raise QbenchError(
            f"{name} has columns for {n_columns} classes, and there are {len(classes)} "
            "labels. Name each column's class with `labels`."
        )
    return list(map(str, classes))
