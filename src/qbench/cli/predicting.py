"""`qbench predict` and `explain`: from a file of new rows to a file of results."""

import sys
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyarrow.parquet import read_schema

from qbench.api.models import found_model
from qbench.api.options import NewRowsOptions, existing, reading_of
from qbench.saved.explanations import check_explainable, explain
from qbench.saved.model import SavedModel
from qbench.saved.predictions import probability_table, read_input
from qbench.saved.sets import check_coverage, predict_sets
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import as_csv, atomic, bare_name, guarded, is_formula, write_csv
from qbench.verdicts.options import RAW


def predict_file(
    folder: Path,
    file: Path,
    copied: list[str],
    out: Path | None,
    options: NewRowsOptions,
    coverage: float | None = None,
    per_class: bool = False,
) -> None:
    if coverage is not None:
        check_coverage(coverage)
    elif per_class:
        raise QbenchError("--per-class applies to prediction sets. Add --coverage 0.9.")
    out = _checked_out(file := existing(file), out, "predictions", "predicted")
    reading = reading_of(options)
    with found_model(folder, options) as found:
        X, labels = read_input(file, found.input_description(), reading, copied)
        model, calibrator = found.load(), found.calibrator
    table = probability_table(model, X, calibrator)
    if coverage is not None:
        table["set"] = _sets_as_text(model, table, calibrator, coverage, per_class)
    _write(labels, table, out, f"the probabilities of {_name(model, calibrator)}")


def explain_file(
    folder: Path,
    file: Path,
    copied: list[str],
    out: Path | None,
    options: NewRowsOptions,
    background: Path | None,
) -> None:
    """With more than two classes, a row has one line for each."""
    out = _checked_out(file := existing(file), out, "explanations", "base_value")
    reading = reading_of(options)
    with found_model(folder, options) as found:
        check_explainable(found.description)
        description = found.input_description()
        X, labels = read_input(file, description, reading, copied)
        others = None
        if background:
            others = read_input(existing(background), description, reading, [])[0]
        model, calibrator = found.load(), found.calibrator
    values, base, columns, classes = explain(model, X, calibrator, others)
    own = {
        "class": np.tile(np.array(description["classes"], object)[classes], len(X)),
        "probability": model.predict_proba(X, calibrator)[:, classes].ravel(),
        "base_value": np.tile(base, len(X)),
    }
    labels = labels.loc[labels.index.repeat(len(classes))].reset_index(drop=True)
    # A user's column may have one of these names, or be copied too.
    names = [f"{name} (contribution)" if name in {*own, *labels} else name for name in columns]
    parts = dict(zip(names, values.transpose(1, 0, 2).reshape(len(names), -1), strict=True))
    what = f"the explanations of {_name(model, calibrator)}"
    _write(labels, pd.DataFrame(own | parts), out, what)


def _name(model: SavedModel, calibrator: str) -> str:
    how = "with no calibrator" if calibrator == RAW else f"calibrated by {calibrator}"
    return f"{model.spec.title}, {how}"


def _checked_out(file: Path, out: Path | None, kind: str, own_column: str) -> Path:
    out = out or Path(f"{bare_name(file.resolve())}-{kind}.csv")
    is_suitable = out.suffix in (".csv", ".parquet") and out.resolve() != file.resolve()
    if str(out) != "-" and not is_suitable:
        raise QbenchError(f"--out must name a .csv or .parquet file other than {file}, or be -.")
    if out.exists() and not _holds(out, own_column):
        raise QbenchError(f"{out} exists, and holds no {kind}. Name another --out.")
    return out


def _write(labels: pd.DataFrame, results: pd.DataFrame, out: Path, what: str) -> None:
    table = pd.concat([labels, results], axis=1)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise QbenchError(f"--copy: the results have their own column {twice!r}. Leave it out.")
    worded = table.filter([*labels, "predicted", "decision", "set", "class"])
    texts = (text for _, column in worded.items() for text in column.unique())
    if out.suffix != ".parquet" and (risky := next(filter(is_formula, texts), None)):
        progress.announce(
            f"Note: text such as {risky!r} is written after a ', or a spreadsheet would run it "
            "as a formula. A .parquet file keeps it as it is."
        )
    if str(out) == "-":
        sys.stdout.write(as_csv(table))
        return
    with guarded():
        if out.suffix == ".csv":
            write_csv(out, table)
        else:
            with atomic(out) as temporary:
                table.to_parquet(temporary, index=False)
    print(f"Wrote {what}, for {labels.iloc[:, 0].nunique():,} rows: {out}")


def _sets_as_text(
    model: SavedModel, table: pd.DataFrame, calibrator: str, coverage: float, per_class: bool
) -> NDArray:
    """The classes with | between them. One that holds this sign is quoted, as in a CSV file."""
    classes = model.spec.description["classes"]
    proba = table[[f"p_{label}" for label in classes]].to_numpy()
    sets = predict_sets(model, proba, calibrator, coverage, per_class)
    progress.announce(
        f"Note: the sets hold {sets.sum() / len(sets):.2f} classes on average. Their coverage "
        "holds for rows like the training rows, and may be lower at later times or other places."
    )
    names = ['"' + name.replace('"', '""') + '"' if "|" in name else name for name in classes]
    distinct, index = np.unique(sets, axis=0, return_inverse=True)
    return np.array(["|".join(compress(names, own)) for own in distinct], object)[index]


def _holds(path: Path, column: str) -> bool:
    try:
        is_parquet = path.suffix == ".parquet"
        names = read_schema(path).names if is_parquet else list(pd.read_csv(path, nrows=0))
    except (ValueError, OSError):
        return False
    return column in names and names[0] in ("row", "image")
