"""The steps of `qbench predict`. The new rows are read before any model is fitted."""

import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
from numpy.typing import NDArray
from pyarrow.parquet import read_schema

from qbench.api.models import check_against_study, choose_model
from qbench.api.options import Arguments, reading_block
from qbench.cli import options
from qbench.data.description import Description
from qbench.saved.model import SavedModel
from qbench.saved.predictions import probability_table, read_input
from qbench.saved.spec import SPEC, Spec
from qbench.study.results.finished import choose, find_study, opened
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import as_csv, atomic, bare_name, guarded, is_formula, write_csv
from qbench.tables.reading import Reading
from qbench.verdicts.options import RAW


def write_predictions(given: Arguments) -> None:
    file, folder = given["file"], given["folder"]
    if not file.exists():
        raise QbenchError(f"There is no file {file}.")
    stem = bare_name(file.resolve())
    out = given["out"] or Path(f"{stem}-predictions.csv")
    is_suitable = out.suffix in (".csv", ".parquet") and out.resolve() != file.resolve()
    if str(out) != "-" and not is_suitable:
        raise QbenchError(f"--out must name a .csv or .parquet file other than {file}, or be -.")

    if out.exists() and not _holds_predictions(out):
        raise QbenchError(f"{out} exists, and holds no predictions. Name another --out.")

    source = _from_model_folder if (folder / SPEC).exists() else _from_study
    model, calibrator, X, labels = source(given)
    table = pd.concat([labels, probability_table(model, X, calibrator)], axis=1)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise QbenchError(f"--copy: the results have their own column {twice!r}. Leave it out.")
    worded = table.filter([*labels, "predicted", "decision"])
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
    how = "with no calibrator" if calibrator == RAW else f"calibrated by {calibrator}"
    print(f"Wrote the probabilities of {model.spec.model}, {how}, for {len(table):,} rows: {out}")


def _holds_predictions(path: Path) -> bool:
    try:
        is_parquet = path.suffix == ".parquet"
        names = read_schema(path).names if is_parquet else list(pd.read_csv(path, nrows=0))
    except (ValueError, OSError):
        return False
    return "predicted" in names and names[0] in ("row", "image")


def _read_new(given: Arguments, description: Description) -> tuple[NDArray, pd.DataFrame]:
    copied = options.split_all(given["copy"])
    reading = Reading.parse(reading_block(given))
    return read_input(given["file"], description, reading, copied)


def _from_model_folder(given: Arguments) -> tuple[SavedModel, str, NDArray, pd.DataFrame]:
    spec = Spec.read(given["folder"])
    check_against_study(given["folder"])
    choose("model", given["model"], [spec.model])
    names = [RAW, *(entry.name for entry in spec.calibrators)]
    calibrator = choose("calibrator", given["calibrator"] or spec.calibrator, names)
    X, labels = _read_new(given, spec.description)
    return SavedModel.load(given["folder"]), calibrator, X, labels


def _from_study(given: Arguments) -> tuple[SavedModel, str, NDArray, pd.DataFrame]:
    start = Path.cwd()
    with opened(find_study(given["folder"], given["study"])) as plan:
        chosen = choose_model(plan, given["dataset"], given["model"], given["calibrator"])
        with chdir(start):
            X, labels = _read_new(given, chosen.description)
        return *chosen.load(), X, labels
