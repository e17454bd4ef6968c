"""Reliability diagrams: how often an event happened, against the probability that it was given."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from qbench.metrics import BinTable, bin_table
from qbench.report.style import GUIDE, label, marker, model_grid, new_figure, wrap
from qbench.report.views import DatasetView, ModelView
from qbench.study.scoring import top_label_bins

# The counts stand in a strip below the diagram, between these heights.
STRIP_BOTTOM, STRIP_TOP = -0.38, -0.21
MAX_CLASSES_SHOWN = 30
PANEL_STEP = 1.22


def reliability(dataset: DatasetView) -> Figure:
    title = f"{dataset.entry.title}: reliability of the predicted class"
    figure, panels = model_grid(title, dataset.finished, size=(1.9, 2.4))
    tables = [top_label_bins(*m.predictions, dataset.plan.scoring) for m in dataset.finished]
    # The predicted class has a probability of at least 1/K, so the bins below that stay empty.
    left = min(0.45, min(table.edges[np.argmax(table.count > 0)] for table in tables))
    for panel, model, table in zip(panels, dataset.finished, tables, strict=True):
        panel.plot([left, 1], [left, 1], color=GUIDE, linestyle="--", linewidth=0.8)
        _draw_curve(panel, table, model, largest=45)
        _draw_counts(panel, table, model)
        panel.set_title(f"{label(model)}\nECE {table.expected_error:.3f}")
        panel.set(xlim=(left - 0.02, 1.03), ylim=(STRIP_BOTTOM, 1.05), yticks=[0, 0.5, 1])
        panel.spines["left"].set_bounds(0, 1)
    figure.supxlabel("Confidence (bars: rows in each bin)")
    figure.supylabel("Share of correct predictions")
    return figure


def _draw_curve(
    axes: Axes, table: BinTable, model: ModelView, largest: float, origin: NDArray | None = None
) -> None:
    """A mark's area grows with its bin's count, so that a bin of two rows does not shout."""
    filled = table.count > 0
    left, bottom = (0, 0) if origin is None else origin
    x, y = left + table.mean_probability[filled], bottom + table.mean_outcome[filled]
    sizes = largest * (0.06 + 0.94 * np.sqrt(table.count[filled] / table.count.max()))
    axes.plot(x, y, color=model.color, linewidth=0.8, alpha=0.4)
    axes.scatter(x, y, sizes, model.color, marker=marker(model), linewidths=0, zorder=3)


def _draw_counts(axes: Axes, table: BinTable, model: ModelView) -> None:
    tops = STRIP_BOTTOM + (STRIP_TOP - STRIP_BOTTOM) * table.count / table.count.max()
    axes.stairs(tops, table.edges, baseline=STRIP_BOTTOM, fill=True, color=model.color, alpha=0.45)
    if len(table.count) > 20:
        return
    centres = (table.edges[:-1] + table.edges[1:]) / 2
    for centre, top, count in zip(centres, tops, table.count, strict=True):
        if count:
            axes.text(
                centre, top + 0.01, str(count), size=5.5, rotation=90, ha="center", va="bottom"
            )


def classwise_reliability(dataset: DatasetView) -> Figure:
    """One small diagram per model and class. They share one axes, which draws far faster."""
    models, classes = dataset.finished, dataset.classes[:MAX_CLASSES_SHOWN]
    names = [[wrap(label(model), 13) for model in models], [wrap(name, 13) for name in classes]]
    models_across = len(models) > len(classes)
    across, down = names if models_across else names[::-1]
    inches = min(1.6, max(0.85, 6 / len(across)))
    title = f"{dataset.entry.title}: reliability of each class"
    if len(classes) < len(dataset.classes):
        title += f" (the first {len(classes)})"
    figure = new_figure(title, inches * len(across) + 1.6, inches * len(down) + 1.3)
    axes = figure.add_subplot()

    frames, diagonals = [], []
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    for m, model in enumerate(models):
        for k in range(len(classes)):
            origin = PANEL_STEP * np.array([m, -k] if models_across else [k, -m])
            table = bin_table(*model.predictions, n_bins=dataset.plan.scoring.n_bins, view=k)
            _draw_curve(axes, table, model, largest=22, origin=origin)
            frames.append(origin + square)
            diagonals.append(origin + square[[0, 2]])
    axes.add_collection(LineCollection(frames, colors="#d0d0d0", linewidths=0.5))
    axes.add_collection(LineCollection(diagonals, colors=GUIDE, linewidths=0.6, linestyles="--"))

    lefts, bottoms = PANEL_STEP * np.arange(len(across)), -PANEL_STEP * np.arange(len(down))
    axes.set_xticks(np.ravel([lefts, lefts + 1], "F"), ["0", "1"] * len(across), size=6)
    axes.set_yticks(np.ravel([bottoms, bottoms + 1], "F"), ["0", "1"] * len(down), size=6)
    for left, name in zip(lefts, across, strict=True):
        axes.text(left + 0.5, 1.1, name, ha="center", va="bottom")
    for bottom, name in zip(bottoms, down, strict=True):
        axes.text(lefts[-1] + 1.12, bottom + 0.5, name, va="center")
    axes.set(xlim=(-0.08, lefts[-1] + 1.08), ylim=(bottoms[-1] - 0.08, 1.08))
    axes.set(xlabel="Probability given to the class", ylabel="Share of rows in the class")
    axes.spines[:].set_visible(False)
    return figure
