"""Figures that set the models' scores side by side."""

from collections.abc import Sequence
from itertools import product
from operator import itemgetter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import offset_copy
from matplotlib.typing import ColorType
from scipy.stats import rankdata

from qbench.report.figures import style
from qbench.report.figures.reliability import calibrator_legend, calibrator_looks
from qbench.report.figures.style import label, marker, rows_figure, shorten
from qbench.report.views import Dataset, Heading, ModelView, StudyDataset

MAX_CLASSES_WITH_COUNTS = 12
MAX_CLASSES_WITH_NAMES = 30
FLOOR: style.Look = {"color": style.GUIDE, "marker": "|", "ls": "", "ms": 6, "mew": 1.5}
RANK_COLORS = LinearSegmentedColormap.from_list("rank", ["#4a5568", "#c3c9d4", "#f7f8fa"])


def leaderboard(dataset: Dataset) -> Figure:
    models, worse = dataset.ranked, dataset.verdict["worse_than_best"]
    primary = dataset.scoring.ranked_by
    title = f"{dataset.title}: {primary.noun}s with 95% intervals"
    figure, (axes,) = rows_figure(title, [*map(label, models)], 4.8, 0.21 * len(models) + 1.1)
    for row, model in enumerate(models):
        is_worse, numbers = model.name in worse, style.with_ends(model.scores, primary.column)
        color = style.GUIDE if is_worse else "black"
        style.draw_interval(axes, row, numbers, is_worse, color=color, marker=marker(model))
    marks = ". Open marks: shown to be worse" * bool(worse)
    figure.supxlabel(f"{primary.better.capitalize()} is better{marks}")
    return figure


def intervals(dataset: Dataset) -> Figure:
    models = sorted(dataset.side_by_side, key=dataset.ranked.index)
    looks = calibrator_looks(dataset)
    stage = ", before and after recalibration" if dataset.calibrators else ""
    title = f"{dataset.title}: scores with 95% intervals{stage}"
    height = len(models) * (0.1 + 0.085 * len(looks)) + 1.4
    figure, panels = rows_figure(title, [*map(label, models)], 8.4, height, n_panels=2)
    for offset, (name, look) in enumerate(looks.items()):
        heights = np.arange(len(models)) + 0.75 * (offset + 0.5) / len(looks) - 0.375
        rows = [model.assessed[name]["scores"] for model in models]
        for panel, score in zip(panels, ("brier", "ece"), strict=True):
            values, low, high = np.transpose([style.with_ends(row, score) for row in rows])
            panel.hlines(heights, low, high, color=look["color"], linewidth=0.8, alpha=0.6)
            panel.plot(values, heights, linestyle="", markersize=3.5, **look)
        panels[1].plot([row["ece_floor"] for row in rows], heights, **FLOOR)
    for panel, row in product(panels, range(0, len(models), 2)):
        panel.axhspan(row - 0.5, row + 0.5, color="#f3f4f6", zorder=0)
    panels[0].set_xlabel("Brier score (lower is better)")
    panels[1].set(xlim=(0, None), xlabel="ECE (lower is better)")
    calibrator_legend(figure, "outside lower center", looks | {"noise floor": FLOOR})
    return figure


def ece_against_accuracy(dataset: Dataset) -> Figure | None:
    points = [(m, m.scores["accuracy"], m.scores["ece"]) for m in dataset.side_by_side]
    if len(points) < 2:
        return None
    figure, axes = _named_points(f"{dataset.title}: calibration error against accuracy", points)
    for model, accuracy, ece in points:
        floor = model.scores["ece_floor"]
        axes.plot([accuracy] * 2, [floor, ece], "-_", color=model.color, lw=0.6, markevery=[0])
    axes.set_xlabel("Test accuracy (higher is better)")
    axes.set(ylabel="ECE (dash: its noise floor)", ylim=(0, None))
    return figure


def brier_against_time(dataset: StudyDataset) -> Figure:
    points = [(m, m.training_seconds or 0, m.scores["brier"]) for m in dataset.side_by_side]
    figure, axes = _named_points(f"{dataset.title}: Brier score against training time", points)
    for model, seconds, _ in points:
        ends = model.scores["brier_low"], model.scores["brier_high"]
        axes.plot([seconds] * 2, ends, color=model.color, linewidth=0.6)
    times = [seconds for _, seconds, _ in points]
    axes.set(xscale="log", xlim=(min(times) / 3, max(times) * 3))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.set_xlabel("Seconds to search and fit one model")
    axes.set_ylabel("Brier score with its 95% interval (lower is better)")
    return figure


def _named_points(
    title: str, points: Sequence[tuple[ModelView, float, float]]
) -> tuple[Figure, Axes]:
    figure = style.new_figure(title, 6.2, max(3.8, 0.2 * len(points)))
    axes = figure.add_subplot()
    line = {"arrowstyle": "-", "color": "#b8bcc4", "lw": 0.5, "ls": (0, (1, 3))}
    # Cutting a line off at its text or mark is slow.
    line |= {"relpos": (0, 0.5), "patchA": None, "shrinkA": 0, "shrinkB": 0}
    # Names stand in a column, in the order of their marks, since near marks would share a place.
    heights = np.linspace(0, 1, len(points) + 2)[1:-1]
    for (model, x, y), height in zip(sorted(points, key=itemgetter(2)), heights, strict=True):
        axes.scatter(x, y, 48, model.color, marker=marker(model), edgecolors="white", zorder=3)
        name, place = f"  {label(model)}", (1.02, height)
        axes.annotate(
            name, (x, y), place, "data", axes.transAxes, line, annotation_clip=False, va="center"
        )
    axes.margins(0.1)
    return figure, axes


def confusion_matrices(dataset: Dataset) -> Figure:
    n_classes = len(dataset.classes)
    # Columns are numbered like the rows, whose names stand at the start of each grid row.
    names = [shorten(name, 24) for name in dataset.classes] * (n_classes <= MAX_CLASSES_WITH_NAMES)
    are_short = all(len(name) < 3 for name in names)
    numbers = [name if are_short else str(k + 1) for k, name in enumerate(names)]
    named = [n if n == name else f"{name}  {n}" for n, name in zip(numbers, names, strict=True)]
    predicted = "Predicted class at threshold 0.5" if n_classes == 2 else "Most probable class"
    figure, panels = style.model_grid(
        dataset.diagram_title("confusion matrices"),
        dataset.side_by_side,
        f"{predicted} (shade: share of the true class)",
        "True class",
        (1.6, 1.7) if n_classes < 4 else (2.3, 2.4),
        gutter=0.25,
        indent=max((style.width_of(name, 7) for name in named), default=0),
    )
    for panel, model in zip(panels, dataset.side_by_side, strict=True):
        rows = model.diagrams["confusion_matrix"]
        counts = np.array(model.diagrams.get("weighted_confusion_matrix", rows))
        totals = counts.sum(axis=1, keepdims=True)
        shares = counts / np.where(totals, totals, 1)
        colors = LinearSegmentedColormap.from_list("model", ["white", model.color])
        panel.imshow(shares, colors, vmin=0, vmax=1, aspect="auto", interpolation="none")
        if n_classes <= MAX_CLASSES_WITH_COUNTS:
            for row, column in np.argwhere(counts):
                count, background = counts[row, column], colors(shares[row, column])
                text = f"{count:.2g}" if count < 10 else f"{count:.0f}"
                _write(panel, column, row, text, background, 9 - n_classes / 4)
        is_first = panel.get_position().x0 == panels[0].get_position().x0
        panel.set_xticks(range(len(names)), numbers)
        panel.set_yticks(range(len(names)), named if is_first else numbers)
        panel.tick_params(length=0, labelsize=7)
        panel.spines[:].set(visible=True, color="#d0d0d0")
    return figure


def overview(datasets: Sequence[Heading]) -> Figure:
    """Shade by rank within a data set, since scores of different data sets do not compare."""
    first_seen = {model.name: model for dataset in datasets for model in dataset.models}
    rows = sorted(first_seen.values(), key=lambda model: not model.is_quantum)
    width = 3.8 * max(1.4, 0.41 * len(datasets)) + 1.5
    # A long slanted name takes room to the left of each panel.
    width += 0.2 * max(0, len(shorten(datasets[0].title, 20)) - 6)
    title, names = "Test scores on each data set", [*map(style.short_title, rows)]
    height = 0.25 * len(rows) + 1.75
    figure, panels = rows_figure(title, names, width, height, 3, width_ratios=[1, 1.8, 1])
    for panel, score in zip(panels, ("brier", "ece", "accuracy"), strict=True):
        _draw_scores(panel, datasets, rows, score)
    panels[0].tick_params(axis="y", pad=14)
    beside = offset_copy(panels[0].get_yaxis_transform(), figure, x=-7, units="points")
    for row, model in enumerate(rows):
        panels[0].plot(0, row, transform=beside, ms=5, clip_on=False, **style.look_of(model))
    return figure


def _draw_scores(axes: Axes, datasets: Sequence[Heading], rows: list[ModelView], key: str) -> None:
    row_of = {model.name: row for row, model in enumerate(rows)}
    shades = np.full((len(rows), len(datasets)), np.nan)
    for column, dataset in enumerate(datasets):
        # Scores that print alike are shaded alike.
        values = np.round([model.scores[key] for model in dataset.finished], 3)
        is_higher = dataset.scoring.metrics[key].better == "higher"
        ranks = rankdata(-values if is_higher else values, method="min") - 1
        for model, value, rank in zip(dataset.finished, values, ranks, strict=True):
            row = row_of[model.name]
            # ECEs do not rank models, since their floors differ.
            shades[row, column] = 1 if key == "ece" else rank / max(len(ranks) - 1, 1)
            floor = f" ({model.scores['ece_floor']:.3f})" if key == "ece" else ""
            _write(axes, column, row, f"{value:.3f}{floor}", RANK_COLORS(shades[row, column]), 7)
        for model in dataset.models:
            if model.status != "ok":
                _write(axes, column, row_of[model.name], model.status, "white", 6)
    axes.imshow(shades, RANK_COLORS, vmin=0, vmax=1, aspect="auto", interpolation="none")
    n_quantum = sum(model.is_quantum for model in rows)
    if 0 < n_quantum < len(rows):
        axes.axhline(n_quantum - 0.5, color="black", linewidth=1)
    titles = [shorten(dataset.title, 20) for dataset in datasets]
    axes.set_xticks(range(len(datasets)), titles, rotation=35, ha="right", rotation_mode="anchor")
    how = " (noise floor)\nnot shaded: floors differ" if key == "ece" else "\ndarker is better"
    axes.set_title(datasets[0].scoring.metrics[key].title + how)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _write(axes: Axes, x: float, y: float, text: str, background: ColorType, size: float) -> None:
    """Write in black or white, whichever reads on the background."""
    lightness = np.dot(to_rgb(background), [0.299, 0.587, 0.114])
    color = "white" if lightness < 0.52 else "black"
    axes.text(x, y, text, color=color, size=size, ha="center", va="center", in_layout=False)
