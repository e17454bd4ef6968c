"""The commands that use a study's final model, or hand it over."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from qbench.api.options import (
    ExportOptions,
    MonitorOptions,
    NewRowsOptions,
    RegisterOptions,
    UpdateOptions,
    split_each,
)
from qbench.cli.shared import HERE, AsJson, Folder, StudyOrModel, print_json, print_wrapped
from qbench.support.errors import QbenchError
from qbench.support.files import write_text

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


def card(
    folder: Folder = HERE,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new .md file.  [default: print it]")
    ] = None,
    **options: Unpack[ExportOptions],
) -> None:
    """Write a model card in Markdown: data, protocol, scores, limits, and any equation.

    With --without-rows, it describes the model that `qbench export` then writes.
    """
    from qbench.api import handover

    text = handover.card(folder, **options)
    if out is None or str(out) == "-":
        print(text, end="")
        return
    # Users add the intended use to a card, and that must not be lost.
    if out.exists() and out.read_bytes() != text.encode():
        raise QbenchError(f"{out} exists, and has another text. Delete it, or name another --out.")
    write_text(out, text)
    print(f"Wrote the model card: {out}")


def export(
    folder: StudyOrModel,
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    **options: Unpack[ExportOptions],
) -> None:
    """Write the final model into a folder that stands alone, with or without its training rows.

    Without them, an ensemble is weighed again from the models that keep no rows inside them, and
    any other model that keeps rows is refused.
    """
    from qbench.api import handover

    handover.export(folder, out, **options)
    print(f"Use it with: qbench predict {shlex.quote(str(out))} FILE")


def register(
    name: Annotated[str, Option("--name", metavar="NAME", help="Its name in the registry.")],
    folder: Folder = HERE,
    **options: Unpack[RegisterOptions],
) -> None:
    """Register the final model in MLflow, with a signature, an input example and its card.

    That is in mlflow.db in DIR, or on the server that MLFLOW_TRACKING_URI names. A server gets no
    training row, unless you give --with-rows. No other command uploads a model.
    """
    from qbench.api import handover

    done = handover.register_here(folder, name, options)
    state = "is now" if done.is_new else "was already"
    print(f"The model {state} version {done.version} of {name}: {done.uri}")
    print("Load it in Python:")
    print(f"  mlflow.set_tracking_uri({done.tracking_uri!r})")
    print(f"  model = mlflow.pyfunc.load_model({done.uri!r})")
    print(f"Or serve it:\n  {done.serve_command}")
