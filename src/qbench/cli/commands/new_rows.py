"""qbench predict, explain, monitor and update"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from qbench.api.options import MonitorOptions, NewRowsOptions, UpdateOptions, split_each
from qbench.cli.options import AsJson, StudyOrModel
from qbench.cli.output import print_json, print_wrapped

NewRows = Annotated[Path, Argument(metavar="FILE", help="New rows, or new images.")]
Copied = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns of FILE to repeat, such as an id.")
]
Out = Annotated[
    Path | None,
    Option(metavar="FILE", help=".csv, .parquet, or - to print.  [default: a .csv, named by FILE]"),
]


def predict(
    folder: StudyOrModel,
    file: NewRows,
    copy: Copied = None,
    out: Out = None,
    coverage: Annotated[
        float | None,
        Option(metavar="SHARE", help="Such as 0.9: add `set`, the classes that are not ruled out."),
    ] = None,
    per_class: Annotated[
        bool, Option("--per-class", help="Aim at that coverage within each class, for rare events.")
    ] = False,
    **options: Unpack[NewRowsOptions],
) -> None:
    """Write calibrated probabilities for new rows.

    The first call fits the model on all of the study's rows, and saves it.
    """
    from qbench.cli.predicting import predict_file

    predict_file(folder, file, split_each(copy), out, options, coverage, per_class)


def explain(
    folder: StudyOrModel,
    file: NewRows,
    copy: Copied = None,
    out: Out = None,
    background: Annotated[
        Path | None,
        Option(metavar="FILE", help="The rows to compare with.  [default: the training rows]"),
    ] = None,
    **options: Unpack[NewRowsOptions],
) -> None:
    """Write each column's contribution to each row's risk (Shapley values, from SHAP).

    A row's contributions and the base value add up to its probability.
    """
    from qbench.cli.predicting import explain_file

    explain_file(folder, file, split_each(copy), out, options, background)


def monitor(
    folder: StudyOrModel, file: NewRows, as_json: AsJson = False, **options: Unpack[MonitorOptions]
) -> None:
    """Say whether the data has moved, and the model still holds.

    Rows that have a label are also scored. The exit status is 0 whatever has moved.
    """
    from qbench.api import monitoring

    # A user's own model may print, and that must not spoil the JSON.
    with redirect_stdout(sys.stderr):
        found = monitoring.monitor(folder, file, **options)
    if as_json:
        print_json(found.to_dict())
    else:
        print_wrapped(*found.lines())


def update(folder: StudyOrModel, file: NewRows, **options: Unpack[UpdateOptions]) -> None:
    """Make a new version of the model from new labelled rows, if that is shown to be better.

    It compares keeping the model, a new intercept, a new slope too, and training again on all
    rows, and saves the simplest that is not shown to be worse. The earlier version stays.
    """
    from qbench.api import monitoring

    print_wrapped(*monitoring.update(folder, file, **options).lines())
