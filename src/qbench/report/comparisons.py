"""Figures that set the models' scores side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from matplotlib.typing import ColorType
from scipy.stats import rankdata

from qbench.report.style import SCORE_NAMES, label, marker, model_grid, new_figure, shorten
from qbench.report.views import DatasetView, ModelView

MAX_CLASSES_WITH_COUNTS = 12
MAX_CLASSES_WITH_NAMES = 30
RANK_COLORS = LinearSegmentedColormap.from_list("rank", ["#4a5568", "#c3c9d4", "#f7f8fa"])


def ece_against_accuracy(dataset: DatasetView) -> Figure:
    models = sorted(dataset.finished, key=lambda model: model.scores["ece"])
    title = f"{dataset.entry.title}: calibration error against accuracy"
    figure = new_figure(title, 6.2, max(3.8, 0.2 * len(models)))
    axes = figure.add_subplot()
    # Names stand in a column, in the order of their marks, since near marks would share a place.
    heights = np.linspace(0, 1, len(models) + 2)[1:-1]
    for model, height in zip(models, heights, strict=True):
        point = model.scores["accuracy"], model.scores["ece"]
        axes.scatter(*point, 48, model.color, marker=marker(model), edgecolors="white", zorder=3)
        line = {"arrowstyle": "-", "color": model.color, "lw": 0.6, "ls": ":", "relpos": (0, 0.5)}
        axes.annotate(
            label(model),
            point,
            (1.04, height),
            textcoords=axes.transAxes,
            va="center",
            arrowprops=line,
        )
    axes.margins(0.1)
    axes.set_ylim(0, 1.1 * models[-1].scores["ece"] or 1)
    axes.set(xlabel="Test accuracy (higher is better)", ylabel="ECE (lower is better)")
    return figure


def confusion_matrices(dataset: DatasetView) -> Figure:
    n_classes = len(dataset.classes)
    side = 1.6 if n_classes < 4 else 2.3
    title = f"{dataset.entry.title}: confusion matrices"
    figure, panels = model_grid(title, dataset.finished, size=(side, side))
    names = [shorten(name, 24) for name in dataset.classes]
    ticks = range(n_classes if n_classes <= MAX_CLASSES_WITH_NAMES else 0)
    for panel, model in zip(panels, dataset.finished, strict=True):
        counts = np.array(model.scored["confusion_matrix"])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        colors = LinearSegmentedColormap.from_list("model", ["white", model.color])
        panel.imshow(shares, colors, vmin=0, vmax=1, aspect="auto", interpolation="none")
        if n_classes <= MAX_CLASSES_WITH_COUNTS:
            for row, column in np.argwhere(counts):
                background = colors(shares[row, column])
                _write(panel, column, row, str(counts[row, column]), background, 9 - n_classes / 4)
        # Columns are numbered like the rows, whose names stand at the start of each grid row.
        numbers = [
            name if len(max(names, key=len)) < 3 else str(k + 1) for k, name in enumerate(names)
        ]
        named = [n if n == name else f"{name}  {n}" for n, name in zip(numbers, names, strict=True)]
        place = panel.get_subplotspec()
        panel.set_xticks(ticks, numbers[: len(ticks)])
        panel.set_yticks(
            ticks, (named if place and place.is_first_col() else numbers)[: len(ticks)]
        )
        panel.tick_params(length=0, labelsize=7)
        panel.spines[:].set(visible=True, color="#d0d0d0")
    figure.supxlabel("Predicted class (shade: share of the true class)")
    figure.supylabel("True class")
    return figure


def overview(datasets: list[DatasetView]) -> Figure:
    """Shade by rank within a data set, since scores of different data sets do not compare."""
    first_seen = {model.entry.name: model for dataset in datasets for model in dataset.models}
    rows = sorted(first_seen.values(), key=lambda model: not model.is_quantum)
    width = 3 * max(1.7, 0.47 * len(datasets)) + 1.5
    figure = new_figure(
        "Test scores: darker is better within a data set", width, 0.25 * len(rows) + 1.6
    )
    panels = figure.subplots(1, 3, sharey=True)
    for panel, score in zip(panels, ("brier", "ece", "accuracy"), strict=True):
        _draw_scores(panel, datasets, rows, score)
    panels[0].set_yticks(range(len(rows)), [shorten(model.entry.title, 26) for model in rows])
    panels[0].tick_params(axis="y", pad=14)
    for row, model in enumerate(rows):
        style = {"color": model.color, "marker": marker(model), "markersize": 5, "clip_on": False}
        beside = offset_copy(panels[0].get_yaxis_transform(), figure, x=-7, units="points")
        panels[0].plot(0, row, transform=beside, **style)
    return figure


def _draw_scores(
    axes: Axes, datasets: list[DatasetView], rows: list[ModelView], score: str
) -> None:
    row_of = {model.entry.name: row for row, model in enumerate(rows)}
    shades = np.full((len(rows), len(datasets)), np.nan)
    for column, dataset in enumerate(datasets):
        # Scores that print alike are shaded alike.
        values = np.round([model.scores[score] for model in dataset.finished], 3)
        ranks = rankdata(-values if score == "accuracy" else values, method="min") - 1
        for model, value, rank in zip(dataset.finished, values, ranks, strict=True):
            row = row_of[model.entry.name]
            shades[row, column] = rank / max(len(ranks) - 1, 1)
            _write(axes, column, row, f"{value:.3f}", RANK_COLORS(shades[row, column]), 7)
        for model in dataset.models:
            if model.result.status != "ok":
                _write(axes, column, row_of[model.entry.name], model.result.status, "white", 6)
    axes.imshow(shades, RANK_COLORS, vmin=0, vmax=1, aspect="auto", interpolation="none")
    n_quantum = sum(model.is_quantum for model in rows)
    if 0 < n_quantum < len(rows):
        axes.axhline(n_quantum - 0.5, color="black", linewidth=1)
    titles = [shorten(dataset.entry.title, 20) for dataset in datasets]
    axes.set_xticks(range(len(datasets)), titles, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_title(SCORE_NAMES[score])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _write(axes: Axes, x: float, y: float, text: str, background: ColorType, size: float) -> None:
    """Write in black or white, whichever reads on the background."""
    lightness = np.dot(to_rgb(background), [0.299, 0.587, 0.114])
    color = "white" if lightness < 0.52 else "black"
    axes.text(x, y, text, color=color, size=size, ha="center", va="center", in_layout=False)
