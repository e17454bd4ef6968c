"""Write a report: figures and tables as files of their own, and one page that holds them all."""

import base64
import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from qbench import progress
from qbench.files import write_text
from qbench.own_code import import_object
from qbench.report.contents import FIGURES, figure_files, table_files
from qbench.report.exports import export
from qbench.report.figures import style
from qbench.report.tables import Table
from qbench.report.views import Dataset
from qbench.study.plan.tasks import IN_PLACE, JobFiles

Drawing = Callable[[], Figure | None]


def dataset_drawings(dataset: Dataset, with_training: bool) -> dict[str, Drawing]:
    return {
        f"{dataset.name}/{name}": partial(
            import_object(f"qbench.report.figures.{entry['draw']}"), dataset
        )
        for name, entry in FIGURES.items()
        if dataset.finished and (with_training or not entry.get("training"))
    }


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


def write_page(
    path: Path,
    template: str,
    figures: list[Path],
    tables: dict[str, Table],
    datasets: Sequence[Dataset],
    **context: Any,
) -> None:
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
    context |= {"tables": tables, "datasets": datasets, "scoring": datasets[0].scoring}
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
