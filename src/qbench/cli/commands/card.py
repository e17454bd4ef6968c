"""qbench card"""

from pathlib import Path
from typing import Annotated

from typer import Option

from qbench.cli import options
from qbench.support.errors import QbenchError
from qbench.support.files import write_text


def card(
    folder: options.Folder = options.HERE,
    without_rows: Annotated[
        bool, Option("--without-rows", help="Describe the model as exported without its rows.")
    ] = False,
    model: options.Model = None,
    calibrator: options.Calibrator = None,
    dataset: options.Dataset = None,
    study: options.Study = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new .md file.  [default: print it]")
    ] = None,
) -> None:
    """Write a one-page model card in Markdown: data, protocol, scores and limits."""
    from qbench.api import handover

    chosen = {"model": model, "calibrator": calibrator, "dataset": dataset, "study": study}
    text = handover.card(folder, without_rows=without_rows, **chosen)
    if out is None or str(out) == "-":
        print(text, end="")
        return
    # Users add the intended use to a card, and that must not be lost.
    if out.exists() and out.read_bytes() != text.encode():
        raise QbenchError(f"{out} exists, and has another text. Delete it, or name another --out.")
    write_text(out, text)
    print(f"Wrote the model card: {out}")
