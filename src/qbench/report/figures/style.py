"""The look that all figures share. A model keeps its colour; quantum models are diamonds."""

import re
import textwrap
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from numpy.typing import ArrayLike

from qbench.report.views import MARK, Dataset, ModelLook, ModelView
from qbench.study.config.sweeps import in_words
from qbench.support.files import atomic
from qbench.verdicts.options import RAW

# The keywords of a line.
Look = dict[str, Any]

GUIDE = "#8a8a8a"
BAND = "#e2e5ea"
DARK = "#222222"
DASHED: Look = {"color": GUIDE, "linestyle": "--", "linewidth": 0.8}
MAX_COLUMNS = 5
MIN_WIDTH = 4.8  # inches: room for the longest axis label
PNG_DPI = 160

# In an SVG. No text is inside such a tag.
SHAPE = re.compile(rb"<(path|use) [^>]*")

STYLE = Path(__file__).with_name("qbench.mplstyle")

# For the letters that matplotlib's own font lacks, where the machine has them.
OTHER_SCRIPTS = (
    "Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Droid Sans Fallback",
    "WenQuanYi Micro Hei", "Arial Unicode MS",
)  # fmt: skip


@contextmanager
def applied(for_pdf: bool = False) -> Iterator[None]:
    installed = set(font_manager.get_font_names())
    # "sans-serif" is DejaVu Sans here, and its own font for a browser that lacks that.
    fonts = ["sans-serif", *(name for name in OTHER_SCRIPTS if name in installed)]
    fonts = [_small_font(), *fonts] if for_pdf else fonts
    with mpl.rc_context({"font.family": fonts}, STYLE), warnings.catch_warnings():
        # A letter that no installed font has is drawn as a box. The page's text has it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        _blank_panel.cache_clear()  # they keep the fonts that they were made with
        yield


@cache
def _small_font() -> str:
    """Register the usual letters of DejaVu Sans as a font of their own, and return its name.

    matplotlib trims a font again for each PDF. With all 6,000 letters, a PDF takes 5 times as long.
    """
    path = Path(mpl.get_cachedir(), "qbench-sans-2.ttf")
    if not path.exists():
        font = TTFont(font_manager.findfont("DejaVu Sans"))
        options = subset.Options(legacy_kern=True, glyph_names=True, hinting=False)
        options.drop_tables += ["FFTM", "MATH", "GPOS", "GSUB", "GDEF"]
        trimmer = subset.Subsetter(options)
        trimmer.populate(unicodes=[*range(32, 256), *map(ord, f"“”’…–−{MARK}")])
        trimmer.subset(font)
        for record in font["name"].names:
            record.string = record.toUnicode().replace("DejaVu", "qbench")
        # Several jobs may do this at once.
        font.save(own := path.with_suffix(f".{uuid.uuid4()}"))
        own.replace(path)
    font_manager.fontManager.addfont(path)
    return "qbench Sans"


def marker(model: ModelLook) -> str:
    return "D" if model.is_quantum else "o"


def look_of(model: ModelLook) -> Look:
    return {"color": model.color, "marker": marker(model)}


def short_title(model: ModelLook, length: int = 26) -> str:
    """The variants of a sweep differ only in their values, so these stay."""
    if not model.swept or len(model.title) <= 30:
        return shorten(model.title, 30 if model.swept else length)
    values = ", ".join(map(in_words, model.swept.values()))
    return f"{shorten(model.entry_title, 16)} ({shorten(values, 20)})"


def label(model: ModelLook, length: int = 26) -> str:
    return f"{MARK} " * model.is_quantum + short_title(model, length)


def used_label(dataset: Dataset, model: ModelView) -> str:
    calibrator = dataset.calibrator_of(model)
    return label(model) + f", {shorten(calibrator, 17)}" * (calibrator != RAW)


def shorten(text: str, length: int) -> str:
    # A control character would make an SVG invalid.
    text = re.sub(r"[\x00-\x1f]", " ", text)
    # Names often differ only at their ends.
    end = length // 3
    return text if len(text) <= length else f"{text[: length - end - 1]}…{text[-end:]}"


def width_of(text: str, size: float) -> float:
    """In inches. `size` is the font's, in points."""
    font = font_manager.FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def wrap(text: str, inches: float, size: float, n_lines: int = 3) -> str:
    """Break a text into lines of this width, and shorten it if it would need more of them."""
    text = shorten(text, 200)
    if (width := width_of(text, size)) <= inches:
        return text
    # Some lines have wider letters than the average.
    n_letters = max(4, int(0.9 * len(text) * inches / width))
    tries = (textwrap.wrap(shorten(text, n), n_letters) for n in range(len(text), 3, -1))
    return "\n".join(next((lines for lines in tries if len(lines) <= n_lines), [text]))


def new_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(wrap(title, width - 0.2, 12))
    return figure


def rows_figure(
    title: str, names: Sequence[str], width: float, height: float, n_panels: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Panels side by side, which give each name one row, from the top down."""
    figure = new_figure(title, width, height)
    panels = list(figure.subplots(1, n_panels, sharey=True, squeeze=False, **options)[0])
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    for axes in panels:
        axes.tick_params(axis="y", length=0)
    return figure, panels


def _add_panel(figure: Figure, box: Sequence[float], gutter: float) -> Axes:
    """`box` is in inches, and `gutter` is the room to its left, for the numbers and the label.

    Small panels are many, and measuring them for a layout would double the time to draw them.
    """
    axes = figure.add_axes(tuple(np.divide(box, np.tile(figure.get_size_inches(), 2))))
    axes.xaxis.set_label_coords(0.5, -0.28 / box[3])
    axes.yaxis.set_label_coords((0.2 - gutter) / box[2], 0.5)
    return axes


def single_panel(kind: str, title: str, lines: list[str]) -> tuple[Figure, Axes]:
    """As wide as a phone. Save it before the next of its `kind`, which is drawn on the same axes.

    Each model has several, and making the axes and their ticks takes longer than drawing them.
    """
    figure, axes = _blank_panel(kind)
    for artist in (*axes.lines, *axes.collections, *axes.patches, *axes.texts):
        artist.remove()
    axes.relim()
    axes.autoscale()
    figure.texts[0].set_text(wrap(title, 3.7, 11, n_lines=1))
    figure.texts[1].set_text("\n".join(lines))
    return figure, axes


@cache
def _blank_panel(kind: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.8, 4.3))
    for height, size in ((0.98, 11), (0.93, 9)):
        figure.text(0.5, height, "", ha="center", va="top", size=size)
    gutter = 0.8 if kind == "search" else 0.65  # a trial's score can have five digits
    axes = _add_panel(figure, (gutter, 0.47, 3.69 - gutter, 3.14), gutter)
    axes.tick_params(labelsize=9)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set_fontsize(9)
    return figure, axes


def model_panel(
    kind: str, dataset: Dataset, model: ModelView, subject: str, detail: str
) -> tuple[Figure, Axes]:
    """A single panel that shows the first repeat."""
    n_repeats = len(model.assessed[RAW]["repeats"])
    subject += ", weighted" * dataset.evidence.is_weighted
    subject += f" (repeat 1 of {n_repeats})" * (n_repeats > 1)
    title = f"{label(model)} on {dataset.title}"
    return single_panel(kind, title if len(title) <= 40 else label(model, 40), [subject, detail])


def note(text: str) -> Figure:
    figure = Figure(figsize=(6, 0.8))
    figure.text(0.5, 0.5, wrap(text, 5.8, 8), ha="center", va="center")
    return figure


def model_grid(
    title: str,
    models: Sequence[ModelView],
    xlabel: str,
    ylabel: str = "",
    size: tuple[float, float] = (1.9, 2.0),
    *,
    detail: Callable[[ModelView], list[str]] = lambda model: [],
    gutter: float = 0.35,
    indent: float = 0,
    foot: float = 0,
) -> tuple[Figure, list[Axes]]:
    """Give each model a titled panel. In a grid of several rows, each family starts its own.

    `detail` gives more lines of a panel's title. All lengths are in inches: `size` is a panel's
    with its title and `gutter`. `indent` and `foot` leave room before the grid and below it.
    """
    n_columns = min(MAX_COLUMNS, len(models))
    positions = [0]
    for before, model in pairwise(models):
        rest_of_row = n_columns - positions[-1] % n_columns
        is_new_row = before.is_quantum != model.is_quantum and len(models) > n_columns
        positions.append(positions[-1] + (rest_of_row if is_new_row else 1))
    n_rows = positions[-1] // n_columns + 1
    wide, high = np.multiply(size, 1.5 if n_columns < 3 else 1)
    left, bottom = indent + 0.25 * bool(ylabel), foot + 0.22
    width = max(left + wide * n_columns + 0.35, MIN_WIDTH)
    title = wrap(title, width - 0.2, 12)
    height = bottom + high * n_rows + 0.35 + 0.2 * title.count("\n")
    figure = Figure(figsize=(width, height))
    figure.suptitle(title, y=1 - 0.05 / height)
    figure.supxlabel(xlabel, y=(foot + 0.05) / height)
    figure.supylabel(ylabel, x=0.05 / width)

    room = wide - max(0.2, gutter - 0.2)
    headings = ["\n".join([wrap(label(m, 40), room, 9), *detail(m)]) for m in models]
    high_inside = high - 0.5 - 0.15 * max(heading.count("\n") for heading in headings)
    wide, panels = (width - left - 0.15) / n_columns, []
    for position, heading in zip(positions, headings, strict=True):
        row, column = divmod(position, n_columns)
        corner = left + wide * column + gutter, bottom + high * (n_rows - 1 - row) + 0.25
        panels.append(_add_panel(figure, (*corner, wide - gutter, high_inside), gutter))
        panels[-1].set_title(heading)
    return figure, panels


def draw_interval(axes: Axes, row: float, numbers: ArrayLike, is_open: bool, **look: Any) -> None:
    """`numbers` are a value and the two ends of its interval."""
    axes.plot(numbers, [row] * 3, markevery=[0], mfc="white" if is_open else "auto", **look)


def with_ends(scores: Mapping[str, float], key: str) -> list[float]:
    return [scores.get(key + end, np.nan) for end in ("", "_low", "_high")]


def legend(parent: Figure | Axes, entries: Iterable[tuple[str, Look]], **options: Any) -> None:
    # matplotlib leaves out a name that starts with _.
    parent.legend(handles=[Line2D([], [], label=f" {n}", **look) for n, look in entries], **options)


def save(figure: Figure, paths: list[Path]) -> None:
    # Settle the layout once. While a figure has an engine, savefig draws it twice for each file.
    figure.set_dpi(PNG_DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    for path in paths:
        with atomic(path) as temporary:
            figure.savefig(temporary, dpi=PNG_DPI)
            if path.suffix == ".svg":
                temporary.write_bytes(SHAPE.sub(_rounded, temporary.read_bytes()))


def _rounded(shape: re.Match[bytes]) -> bytes:
    """A hundredth of a point is enough. The other four digits are a third of a packed SVG."""
    return re.sub(rb"(\.\d\d)\d+", rb"\1", shape[0])
