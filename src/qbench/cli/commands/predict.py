"""qbench predict"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from qbench.cli import options


def predict(
    context: Context,
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The output folder of a run, or a saved model's folder.")
    ],
    file: Annotated[Path, Argument(metavar="FILE", help="New rows, or new images.")],
    model: Annotated[str | None, Option(metavar="NAME", help="[default: the recommended]")] = None,
    calibrator: Annotated[
        str | None, Option(metavar="NAME", help="Or none.  [default: the chosen one]")
    ] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="If the study has several.")] = None,
    study: options.Study = None,
    copy: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns of FILE to repeat, such as an id.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help=".csv, .parquet, or - to print.  [default: <FILE>-predictions.csv]"
        ),
    ] = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Write calibrated probabilities for new rows.

    The first call fits the model on all of the study's rows, saves it and logs it to MLflow.
    """
    from qbench.cli.predicting import write_predictions

    write_predictions(context.params | {"folder": folder, "file": file, "out": out})
