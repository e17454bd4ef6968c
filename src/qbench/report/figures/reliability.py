"""Reliability diagrams: how often an event happened, against the probability that it was given."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from qbench.metrics.calibration.corp import corp_band, corp_curve
from qbench.metrics.inputs import view_pairs
from qbench.report.figures import style
from qbench.report.figures.style import BAND, GUIDE, label, marker, model_grid, new_figure
from qbench.report.views import Dataset, ModelView
from qbench.verdicts.options import RAW

# The filled bins of one diagram, as `assess` lists them.
Bins = dict[str, list[float]]

# The counts stand in a strip below the diagram, between these heights.
STRIP_BOTTOM, STRIP_TOP = -0.38, -0.21
MAX_BINS_WITH_COUNTS = 20
BOX_SIDES = ("left", "right", "low", "high")
PANEL_STEP = 1.22
CORRECT = "Share of correct predictions"


def reliability(dataset: Dataset) -> Figure:
    def errors(model: ModelView) -> list[str]:
        return ["ECE {ece:.3f}, floor {ece_floor:.3f}".format(**model.assessed[RAW]["repeats"][0])]

    title, models = (
        dataset.diagram_title("reliability of the predicted class"),
        dataset.side_by_side,
    )
    xlabel = "Confidence (grey: 95% range if calibrated; bars: rows in each bin)"
    figure, panels = model_grid(title, models, xlabel, CORRECT, (1.9, 2.4), detail=errors)
    left = lowest_confidence(model.diagrams for model in models)
    for panel, model in zip(panels, models, strict=True):
        draw_diagram(panel, model.diagrams["confidence"], model, left)
    return figure


def draw_diagram(axes: Axes, bins: Bins, model: ModelView, left: float, scale: float = 1) -> None:
    draw_diagonal(axes, left)
    _draw_curve(axes, bins, model, largest=45 * scale)
    _draw_counts(axes, bins, model, size=5.5 * scale)
    axes.set_ylim(STRIP_BOTTOM, 1.05)
    axes.spines["left"].set_bounds(0, 1)


def lowest_confidence(diagrams: Iterable[dict[str, Bins]]) -> float:
    """The predicted class has a probability of at least 1/K, so the bins below that stay empty."""
    return min(0.45, *(each["confidence"]["left"][0] for each in diagrams))


def draw_diagonal(axes: Axes, left: float) -> None:
    axes.plot([left, 1], [left, 1], **style.DASHED)
    axes.set(xlim=(left - 0.02, 1.03), ylim=(-0.04, 1.05), yticks=[0, 0.5, 1])


def mark_sizes(bins: Bins, largest: float) -> NDArray:
    """A mark's area grows with its bin's count, so that a bin of two rows does not shout."""
    return largest * (0.06 + 0.94 * np.sqrt(np.divide(bins["count"], max(bins["count"]))))


def _boxes(*sides: Iterable[float]) -> list[NDArray]:
    return [
        np.array([[left, low], [right, low], [right, high], [left, high]])
        for left, right, low, high in zip(*sides, strict=True)
    ]


def _draw_curve(
    axes: Axes, bins: Bins, model: ModelView, largest: float, origin: NDArray | None = None
) -> None:
    origin = np.zeros(2) if origin is None else origin
    boxes = [origin + box for box in _boxes(*map(bins.__getitem__, BOX_SIDES))]
    axes.add_collection(PolyCollection(boxes, facecolors=BAND, linewidths=0, zorder=0))
    x, y = origin[:, None] + [bins["probability"], bins["outcome"]]
    axes.plot(x, y, color=model.color, linewidth=0.8, alpha=0.4)
    sizes = mark_sizes(bins, largest)
    axes.scatter(x, y, sizes, model.color, marker=marker(model), linewidths=0, zorder=3)


def _draw_counts(axes: Axes, bins: Bins, model: ModelView, size: float) -> None:
    lefts, rights, counts = (np.array(bins[key]) for key in ("left", "right", "count"))
    heights = (STRIP_TOP - STRIP_BOTTOM) * counts / counts.max()
    bars = _boxes(lefts, rights, np.full(len(lefts), STRIP_BOTTOM), STRIP_BOTTOM + heights)
    axes.add_collection(PolyCollection(bars, facecolors=model.color, alpha=0.45, linewidths=0))
    if round(1 / (rights[0] - lefts[0])) <= MAX_BINS_WITH_COUNTS:
        look: dict = {"size": size, "rotation": 90, "ha": "center", "va": "bottom"}
        for centre, height, count in zip((lefts + rights) / 2, heights, counts, strict=True):
            axes.text(centre, STRIP_BOTTOM + height + 0.01, str(count), in_layout=False, **look)


def corp(dataset: Dataset) -> Figure:
    """The isotonic fit: of the positive class's probability, or else of the confidence."""
    models = dataset.side_by_side
    view: Any = dataset.evidence.positive
    if len(dataset.classes) == 2:
        left, ylabel = 0.0, "Share of rows in that class"
        event = f"Probability of “{style.shorten(dataset.classes[view], 30)}”"
    else:
        left, ylabel = lowest_confidence(model.diagrams for model in models), CORRECT
        event, view = "Confidence", "top_label"
    title = dataset.diagram_title("CORP reliability, without bins")
    figure, panels = model_grid(title, models, f"{event} (grey: 95% range if calibrated)", ylabel)
    for panel, model in zip(panels, models, strict=True):
        y, proba, weights = model.predictions()
        values, outcomes = view_pairs(y, proba, view)
        band = model.diagrams.get("corp_band") or corp_band(values, np.random.default_rng(0))
        points, low, high = band
        panel.fill_between(points, low, high, color=BAND, linewidth=2 if len(points) == 1 else 0)
        draw_diagonal(panel, left)
        # A line through one point would be invisible.
        mark = marker(model) if len(points) == 1 else ""
        panel.plot(*corp_curve(values, outcomes, weights), color=model.color, marker=mark)
    return figure


def classwise_reliability(dataset: Dataset) -> Figure:
    """One small diagram per model and class. They share one axes, which draws far faster."""
    models = dataset.side_by_side
    classes = dataset.classes[: len(models[0].diagrams["classes"])]
    names = [[style.wrap(text, 13) for text in texts] for texts in (map(label, models), classes)]
    models_across = len(models) > len(classes)
    across, down = names if models_across else names[::-1]
    inches = min(1.6, max(0.85, 6 / len(across)))
    title = dataset.diagram_title("reliability of each class")
    if len(classes) < len(dataset.classes):
        title += f" (the first {len(classes)})"
    figure = new_figure(title, inches * len(across) + 1.6, inches * len(down) + 1.3)
    axes = figure.add_subplot()

    frames, diagonals = [], []
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    for m, model in enumerate(models):
        for k in range(len(classes)):
            origin = PANEL_STEP * np.array([m, -k] if models_across else [k, -m])
            _draw_curve(axes, model.diagrams["classes"][k], model, largest=22, origin=origin)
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
