"""qbench card, export and register"""

import shlex
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from qbench.api.options import ExportOptions, RegisterOptions
from qbench.cli.options import HERE, Folder, StudyOrModel
from qbench.support.errors import QbenchError
from qbench.support.files import write_text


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
