"""The report job: draw every figure, and put them with the tables in one page."""

import base64
import shutil
from collections.abc import Callable
from pathlib import Path

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from qbench import progress
from qbench.files import write_text
from qbench.report import comparisons, histories, reliability, style, tables
from qbench.report.views import DatasetView, gather
from qbench.study.plan import Plan
from qbench.study.records import read_input, write_record

DATASET_FIGURES: dict[str, Callable[[DatasetView], Figure | None]] = {
    "reliability": reliability.reliability,
    "ece_accuracy": comparisons.ece_against_accuracy,
    "classwise_reliability": reliability.classwise_reliability,
    "confusion": comparisons.confusion_matrices,
    "learning_curves": histories.learning_curves,
    "search": histories.search_histories,
}


def build_report(plan: Plan) -> None:
    datasets = gather(plan)
    folder = plan.folder / "figures"
    # A figure of a data set that has left the study must not stay behind.
    shutil.rmtree(folder, ignore_errors=True)
    with mpl.rc_context(style.RC):
        files = _draw_figures(datasets, folder)

    aggregated = read_input(plan.record("aggregate"))
    page = plan.folder / "report.html"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qbench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("page.html").render(
        plan=plan,
        datasets=datasets,
        images={
            file.relative_to(folder).with_suffix("").as_posix(): _embed(file)
            for file in files
            if file.suffix == ".png"
        },
        compared=aggregated["comparison"],
        tables=tables,
        score_names=style.SCORE_NAMES,
        versions=aggregated["versions"],
    )
    write_text(page, html)
    write_record(plan.record("report"), plan.keys["report"], {}, [page, *files])


def _draw_figures(datasets: list[DatasetView], folder: Path) -> list[Path]:
    files = style.save(comparisons.overview(datasets), folder / "overview")
    for number, dataset in enumerate(datasets, 1):
        for name, draw in DATASET_FIGURES.items():
            if dataset.finished and (figure := draw(dataset)):
                files += style.save(figure, folder / dataset.entry.name / name)
        progress.step(f"Figures: data set {number} of {len(datasets)}")
    return files


def _embed(png: Path) -> dict[str, str | int]:
    """Give the image as a URL, and a width at which its text is as large as the page's."""
    content = png.read_bytes()
    pixels = int.from_bytes(content[16:20], "big")
    url = "data:image/png;base64," + base64.b64encode(content).decode()
    return {"url": url, "width": round(pixels * 110 / style.PNG_DPI)}
