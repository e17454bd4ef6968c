"""Write a report: figures and tables as files of their own, and one page that holds them all."""

import base64
import io
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from PIL import Image

from qbench import progress
from qbench.files import write_text
from qbench.report import comparisons, recalibration, reliability, simplex, style
from qbench.report.exports import export
from qbench.report.tables import Table
from qbench.report.views import Dataset

# Starting a process costs about as much as drawing so many figures.
FIGURES_PER_WORKER = 10

D = TypeVar("D", bound=Dataset)
Drawing = Callable[[], Figure | None]

# The figures that need only predictions. None is returned where one does not apply.
DATASET_FIGURES: dict[str, Callable[[Dataset], Figure | None]] = {
    "intervals": recalibration.scores_before_and_after,
    "reliability": reliability.reliability,
    "recalibrated": recalibration.reliability_before_and_after,
    "corp": reliability.corp,
    "simplex": simplex.simplex,
    "classwise_reliability": reliability.classwise_reliability,
    "ece_accuracy": comparisons.ece_against_accuracy,
    "confusion": comparisons.confusion_matrices,
}


def bind(figures: Mapping[str, Callable[[D], Figure | None]], dataset: D) -> dict[str, Drawing]:
    return {f"{dataset.name}/{name}": partial(draw, dataset) for name, draw in figures.items()}


def write_report(
    folder: Path,
    template: str,
    drawings: dict[str, Drawing],
    tables: dict[str, Table],
    workers: int = 1,
    **context: Any,
) -> list[Path]:
    """Return the files written. The keys of `drawings` and `tables` become their file names."""
    files, images = [], {}
    parallel = Parallel(
        max(1, min(workers, len(drawings) // FIGURES_PER_WORKER)), return_as="generator"
    )
    drawn = parallel(
        delayed(_draw)(draw, folder / "figures" / name) for name, draw in drawings.items()
    )
    for number, (name, (paths, image)) in enumerate(zip(drawings, drawn, strict=True), 1):
        if paths:
            files += paths
            images[name] = image
        progress.step(f"Figure {number} of {len(drawings)}")
    for name, table in tables.items():
        files += export(table, folder / "tables" / name)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qbench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template(template).render(
        images=images, tables=tables, score_names=style.SCORE_NAMES, **context
    )
    write_text(folder / "report.html", html)
    return [folder / "report.html", *files]


def _draw(draw: Drawing, stem: Path) -> tuple[list[Path], dict[str, str | int]]:
    with style.applied():
        figure = draw()
        paths = style.save(figure, stem) if figure else []
    return paths, _embed(paths[0]) if paths else {}


def _embed(png: Path) -> dict[str, str | int]:
    """Give the image as a URL, and a width at which its text is as large as the page's."""
    content = io.BytesIO()
    with Image.open(png) as image:
        # A palette makes the page a third as large, and line art looks the same.
        image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(content, "PNG")
        width = round(image.width * 110 / style.PNG_DPI)
    encoded = base64.b64encode(content.getvalue()).decode()
    return {"url": f"data:image/png;base64,{encoded}", "width": width}
