"""Write a report: figures and tables as files of their own, and one page that holds them all."""

import base64
import gzip
import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from qbench.report import contents, figures, glossary
from qbench.report.contents import FIGURES, MODEL_FIGURES, figure_files, table_files
from qbench.report.figures import style
from qbench.report.tables.exports import export
from qbench.report.tables.layout import Table
from qbench.report.thresholds import threshold_tool
from qbench.report.views import Dataset, Heading
from qbench.study.plan.tasks import IN_PLACE, JobFiles
from qbench.support import progress
from qbench.support.files import remove_unchanged, write_text
from qbench.support.forks import map_in_forks
from qbench.support.own_code import import_object
from qbench.verdicts.options import COMPARED
from qbench.verdicts.wording import beyond, words

# At this width a figure's text is about as large as the page's.
PIXELS_PER_POINT = 110 / 72
STUDY_FILE = re.compile(r"\bresults/[\w-]+/((?:logs|cells)/[\w/-]+\.\w+)")

Drawing = Callable[[], Figure | None]


def dataset_drawings(dataset: Dataset, with_training: bool) -> dict[str, Drawing]:
    def drawings(place: str, entries: Mapping[str, dict], *subject: Any) -> dict[str, Drawing]:
        return {
            f"{place}/{name}": partial(import_object(f"{figures.__name__}.{e['draw']}"), *subject)
            for name, e in entries.items()
            if with_training or e.get("section") != "training"
        }

    found = drawings(dataset.name, FIGURES, dataset)
    for model in dataset.finished:
        own = drawings(model.place, MODEL_FIGURES, dataset, model)
        if model not in dataset.side_by_side:
            # One of very many variants gets only the figures that its verdict rests on.
            shown = dataset.claims.figures(model.name)
            own = {name: draw for name, draw in own.items() if Path(name).name in shown}
        found |= own
    return found


@dataclass
class Writer:
    """Writes a report into `folder`, and lists the files that show something in `written`.

    The names of figures and tables become those of their files. Snakemake needs every output: so
    a name in `needs` gets its files even if it does not apply, and they say what it needs.
    """

    folder: Path
    files: JobFiles = IN_PLACE
    formats: Sequence[str] = contents.FORMATS
    written: list[Path] = field(default_factory=list)

    def figures(
        self, drawings: dict[str, Drawing], needs: Mapping[str, str] = {}, n_processes: int = 1
    ) -> None:
        jobs = [(name, drawings.get(name), needs.get(name)) for name in {**drawings, **needs}]
        with style.applied(for_pdf="pdf" in self.formats):
            for number, paths in enumerate(map_in_forks(self._figure, jobs, n_processes), 1):
                self.written += paths
                progress.step(f"Figure {number} of {len(jobs)}")

    def _figure(self, name: str, draw: Drawing | None, need: str | None) -> list[Path]:
        paths = [self.files[path] for path in figure_files(self.folder, name, self.formats)]
        # A format that is no longer asked for would go on showing the earlier results.
        for suffix in {*contents.FORMATS} - {*self.formats}:
            remove_unchanged(paths[0].with_suffix(f".{suffix}"))
        if draw and (figure := draw()):
            style.save(figure, paths)
            return paths
        if need:
            style.save(style.note(f"There is no figure {name}: it needs {need}."), paths)
        return []

    def tables(self, tables: dict[str, Table], needs: Mapping[str, str] = {}) -> None:
        for name in {**tables, **needs}:
            paths = [self.files[path] for path in table_files(self.folder, name)]
            if name in tables:
                export(tables[name], *paths)
                self.written += paths
                continue
            for path in paths:
                write_text(path, f"{contents.NO_TABLE} {name}: it needs {needs[name]}.\n")

    def downloads(self, dataset: str) -> None:
        """Pack a data set's PDFs and tables as a script, so that they download under its name.

        A page on disk can neither read nor rename the files beside it, but it can load a script.
        """
        # Only this folder may hold files that the rule does not name.
        path = self.files[contents.model_figures(self.folder, dataset) / "downloads.js"]
        packed = {
            file.relative_to(path.parents[3]).as_posix(): _pack(file.read_bytes())
            for file in self.written
            if file.suffix not in (".svg", ".png")
        }
        write_text(path, f"Object.assign(packedFiles, {json.dumps(packed)});\n")
        self.written.append(path)

    def page(
        self,
        template: str,
        datasets: Sequence[Heading],
        tables: dict[str, Table],
        other_figures: Sequence[Path] = (),
        **context: Any,
    ) -> None:
        """It shows the figures written here, and the others. `context` has `notes` by anchor."""
        path, scoring = self.files[self.folder / "report.html"], datasets[0].scoring
        images = {
            file.relative_to(path.with_name("figures")).with_suffix("").as_posix(): _embed(file)
            for file in (*self.written, *other_figures)
            if file.suffix == ".svg"
        }
        context |= {"datasets": datasets, "tables": tables, "images": images}
        context |= {"primary": scoring.ranked_by, "explain": partial(glossary.explain, scoring)}
        text = render(template, {"autoescape": True}, formats=self.formats, **context)
        write_text(path, text)
        self.written.append(path)


def render(template: str, options: dict[str, Any], **context: Any) -> str:
    """`options` are Jinja's. The functions of `words` are filters."""
    loader, strict = jinja2.PackageLoader("qbench.report"), jinja2.StrictUndefined
    environment = jinja2.Environment(
        loader=loader, undefined=strict, trim_blocks=True, lstrip_blocks=True, **options
    )
    environment.add_extension("jinja2.ext.do")
    environment.filters |= dict(inspect.getmembers(words, inspect.isfunction))
    environment.filters |= {"message": _message, "pack": _pack, "quoted": "“{}”".format}
    environment.globals |= {"contents": contents, "glossary": glossary, "beyond": beyond}
    environment.globals |= {"compared": COMPARED, "max_named": words.MAX_NAMED}
    return environment.get_template(template).render(context, threshold_tool=threshold_tool)


def _message(text: str) -> Markup:
    """Show a message for the terminal on the page: `code` as code, and a study's files as links."""
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))
    return Markup(STUDY_FILE.sub(r'<a class="file" href="\1">\1</a>', marked))


def _embed(svg: Path) -> dict[str, str | int]:
    text = svg.read_text(encoding="utf-8")
    size = re.findall(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', text)[0]
    width, height = (round(PIXELS_PER_POINT * float(points)) for points in size)
    return {"packed": _pack(text.encode()), "width": width, "height": height}


def _pack(content: bytes) -> str:
    """Packed, the figures take an eighth of the room. The page's script unpacks them."""
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()
