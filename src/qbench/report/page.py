"""Write a report: figures and tables as files of their own, and one page that holds them all."""

import base64
import io
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from qbench import progress
from qbench.files import write_text
from qbench.report.contents import figure_files, table_files
from qbench.report.exports import export
from qbench.report.figures import comparisons, recalibration, reliability, simplex, style
from qbench.report.tables import Table
from qbench.report.views import Dataset
from qbench.study.plan.job_files import IN_PLACE, JobFiles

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


def write_figures(
    folder: Path, drawings: dict[str, Drawing], tables: dict[str, Table], files: JobFiles = IN_PLACE
) -> list[Path]:
    """Return the files written. The keys of `drawings` and `tables` become their file names."""
    written = []
    for number, (name, draw) in enumerate(drawings.items(), 1):
        with style.applied():
            if figure := draw():
                paths = [files[path] for path in figure_files(folder, name)]
                style.save(figure, paths)
                written += paths
        progress.step(f"Figure {number} of {len(drawings)}")
    for name, table in tables.items():
        paths = [files[path] for path in table_files(folder, name)]
        export(table, *paths)
        written += paths
    return written


def write_page(path: Path, template: str, figures: list[Path], **context: Any) -> None:
    """`figures` are the files that `write_figures` returned."""
    folder = path.with_name("figures")
    pngs = (file for file in figures if file.suffix == ".png")
    images = {png.relative_to(folder).with_suffix("").as_posix(): _embed(png) for png in pngs}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qbench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(path, environment.get_template(template).render(images=images, **context))


def _embed(png: Path) -> dict[str, str | int]:
    """Give the image as a URL, and a width at which its text is as large as the page's."""
    content = io.BytesIO()
    with Image.open(png) as image:
        # A palette makes the page a third as large, and line art looks the same.
        image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(content, "PNG")
        width = round(image.width * 110 / style.PNG_DPI)
    encoded = base64.b64encode(content.getvalue()).decode()
    return {"url": f"data:image/png;base64,{encoded}", "width": width}
