"""Reliability diagrams: how often an event happened, against the probability that it was given."""

import math
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from qbench.metrics.calibration.corp import corp_band, corp_curve
from qbench.metrics.inputs import view_pairs
from qbench.report.figures import style
from qbench.report.figures.style import BAND, GUIDE, label, marker, model_grid, model_panel
from qbench.report.views import Dataset, ModelView
from qbench.verdicts.options import RAW

# The filled bins of one diagram, as `assess` lists them.
Bins = dict[str, list[float]]

# The counts stand in a strip below the diagram, between these heights.
STRIP_BOTTOM, STRIP_TOP = -0.38, -0.21
MAX_BINS_WITH_COUNTS = 20
PANEL_STEP = 1.22
CORRECT, IN_CLASS = "Share of correct predictions", "Share of rows in the class"
CALIBRATOR_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
LEGEND_COLUMNS = 5


def reliability(dataset: Dataset) -> Figure:
    def errors(model: ModelView) -> list[str]:
        return ["ECE {ece:.3f}, floor {ece_floor:.3f}".format(**model.first_scores())]

    models = dataset.side_by_side
    title = dataset.diagram_title("reliability of the predicted class")
    xlabel = "Confidence (grey: 95% range if calibrated; bars: rows in each bin)"
    figure, panels = model_grid(title, models, xlabel, CORRECT, (1.9, 2.4), detail=errors)
    left = _left_end(models, [RAW])
    for panel, model in zip(panels, models, strict=True):
        _draw_diagram(panel, model.diagrams["confidence"], model, left, scale=1)
    return figure


def model_reliability(dataset: Dataset, model: ModelView) -> Figure:
    subject = "Confidence in the predicted class"
    errors = "ECE {ece:.3f}, noise floor {ece_floor:.3f}".format(**model.first_scores())
    figure, axes = model_panel("reliability", dataset, model, subject, errors)
    _draw_diagram(axes, model.diagrams["confidence"], model, _left_end([model], model.assessed))
    axes.set(xlabel="Confidence (bars: rows in each bin)", ylabel=CORRECT)
    return figure


def class_reliability(dataset: Dataset, model: ModelView) -> Figure:
    number, bins = model.diagrams["worst_class"]
    weights = bins.get("weight", bins["count"])
    mean, share = np.average([bins["probability"], bins["outcome"]], 1, weights)
    subject = f"Class “{style.shorten(dataset.classes[number], 22)}”"
    gap = f"Mean probability {mean:.3f}, share of rows {share:.3f}"
    figure, axes = model_panel("class", dataset, model, subject, gap)
    _draw_diagram(axes, bins, model, 0)
    axes.plot(mean, share, "k+", markersize=14, markeredgewidth=1.5, zorder=4)
    axes.set(xlabel="Probability of the class (bars: rows in each bin)", ylabel=IN_CLASS)
    return figure


def recalibrated(dataset: Dataset) -> Figure | None:
    if not dataset.calibrators:
        return None
    title = dataset.diagram_title("reliability before and after recalibration")
    models, looks = dataset.side_by_side, calibrator_looks(dataset)
    foot = 0.1 + 0.18 * math.ceil(len(looks) / LEGEND_COLUMNS)
    figure, panels = model_grid(title, models, "Confidence", CORRECT, foot=foot)
    left = _left_end(models, looks)
    for panel, model in zip(panels, models, strict=True):
        _draw_variants(panel, model, looks, left, largest=26)
    calibrator_legend(figure, "lower center", looks)
    return figure


def model_recalibrated(dataset: Dataset, model: ModelView) -> Figure | None:
    if not dataset.calibrators:
        return None
    subject, looks = "Before and after recalibration", calibrator_looks(dataset)
    figure, axes = model_panel("recalibrated", dataset, model, subject, "By calibrator")
    _draw_variants(axes, model, looks, _left_end([model], looks), largest=45)
    text = "{}: Brier {brier:.3f}, ECE {ece:.3f}".format
    entries = [(text(style.shorten(n, 14), **model.first_scores(n)), looks[n]) for n in looks]
    style.legend(axes, entries, loc="lower right")
    # The same scale as in the diagram without calibrators, with the legend in place of its counts.
    _add_strip(axes)
    axes.set(xlabel="Confidence", ylabel=CORRECT)
    return figure


def calibrator_looks(dataset: Dataset) -> dict[str, style.Look]:
    """Here a colour stands for a calibrator, and not for a model."""
    others = zip(dataset.calibrators, cycle(CALIBRATOR_COLORS), cycle("s^vPX*"))
    return {name: {"color": c, "marker": m} for name, c, m in [(RAW, "black", "o"), *others]}


def calibrator_legend(figure: Figure, loc: str, looks: dict[str, style.Look]) -> None:
    entries = [(f"Calibrator: {name}" if name == RAW else name, v) for name, v in looks.items()]
    style.legend(figure, entries, loc=loc, ncols=LEGEND_COLUMNS)


def corp(dataset: Dataset) -> Figure:
    """The isotonic fit: of the positive class's probability, or else of the confidence."""
    models = dataset.side_by_side
    view: Any = dataset.evidence.positive
    if len(dataset.classes) == 2:
        left, ylabel = 0.0, "Share of rows in that class"
        event = f"Probability of “{style.shorten(dataset.classes[view], 30)}”"
    else:
        left, ylabel = _left_end(models, [RAW]), CORRECT
        event, view = "Confidence", "top_label"
    title = dataset.diagram_title("CORP reliability, without bins")
    figure, panels = model_grid(title, models, f"{event} (grey: 95% range if calibrated)", ylabel)
    for panel, model in zip(panels, models, strict=True):
        y, proba, weights = model.predictions()
        values, outcomes = view_pairs(y, proba, view)
        band = model.diagrams.get("corp_band") or corp_band(values, np.random.default_rng(0))
        points, low, high = band
        panel.fill_between(points, low, high, color=BAND, linewidth=2 if len(points) == 1 else 0)
        _draw_diagonal(panel, left)
        # A line through one point would be invisible.
        mark = marker(model) if len(points) == 1 else ""
        panel.plot(*corp_curve(values, outcomes, weights), color=model.color, marker=mark)
    return figure


def classwise_reliability(dataset: Dataset) -> Figure:
    """One small diagram per model and class. They share one axes, which draws far faster."""
    models = dataset.side_by_side
    classes = dataset.classes[: len(models[0].diagrams["classes"])]
    models_across, names = len(models) > len(classes), ([*map(label, models)], classes)
    across, down = names if models_across else names[::-1]
    inches = min(1.6, max(0.85, 6 / len(across)))
    title = dataset.diagram_title("reliability of each class")
    if len(classes) < len(dataset.classes):
        title += f" (the first {len(classes)})"
    figure = style.new_figure(title, inches * len(across) + 1.6, inches * len(down) + 1.3)
    axes = figure.add_subplot()

    frames, diagonals = [], []
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    for m, model in enumerate(models):
        for k in range(len(classes)):
            origin = PANEL_STEP * np.array([m, -k] if models_across else [k, -m])
            _draw_curve(axes, model.diagrams["classes"][k], model, 22, origin)
            frames.append(origin + square)
            diagonals.append(origin + square[[0, 2]])
    axes.add_collection(LineCollection(frames, colors="#d0d0d0", linewidths=0.5))
    axes.add_collection(LineCollection(diagonals, colors=GUIDE, linewidths=0.6, linestyles="--"))

    lefts, bottoms = PANEL_STEP * np.arange(len(across)), -PANEL_STEP * np.arange(len(down))
    axes.set_xticks(np.ravel([lefts, lefts + 1], "F"), ["0", "1"] * len(across), size=6)
    axes.set_yticks(np.ravel([bottoms, bottoms + 1], "F"), ["0", "1"] * len(down), size=6)
    for left, name in zip(lefts, across, strict=True):
        axes.text(left + 0.5, 1.1, style.wrap(name, inches - 0.05, 8), ha="center", va="bottom")
    for bottom, name in zip(bottoms, down, strict=True):
        axes.text(lefts[-1] + 1.12, bottom + 0.5, style.wrap(name, 0.9, 8), va="center")
    axes.set(xlim=(-0.08, lefts[-1] + 1.08), ylim=(bottoms[-1] - 0.08, 1.08))
    axes.set(xlabel="Probability given to the class", ylabel=IN_CLASS)
    axes.spines[:].set_visible(False)
    return figure


def _left_end(models: Iterable[ModelView], calibrators: Iterable[str]) -> float:
    """The predicted class has a probability of at least 1/K, so the bins below that stay empty."""
    diagrams = (model.assessed[name]["diagrams"] for model in models for name in calibrators)
    return min(0.45, *(each["confidence"]["left"][0] for each in diagrams))


def _draw_diagonal(axes: Axes, left: float) -> None:
    axes.plot([left, 1], [left, 1], **style.DASHED)
    axes.set(xlim=(left - 0.02, 1.03), ylim=(-0.04, 1.05), yticks=[0, 0.5, 1])


def _add_strip(axes: Axes) -> None:
    axes.set_ylim(STRIP_BOTTOM, 1.05)
    axes.spines["left"].set_bounds(0, 1)


def _draw_diagram(
    axes: Axes, bins: Bins, model: ModelView, left: float, scale: float = 1.4
) -> None:
    _draw_diagonal(axes, left)
    _draw_curve(axes, bins, model, 45 * scale)
    _add_strip(axes)
    lefts, rights, counts = (np.array(bins[key]) for key in ("left", "right", "count"))
    tops = STRIP_BOTTOM + (STRIP_TOP - STRIP_BOTTOM) * counts / counts.max()
    bars = _boxes(lefts, rights, STRIP_BOTTOM, tops)
    axes.add_collection(PolyCollection(bars, facecolors=model.color, alpha=0.45, linewidths=0))
    if round(1 / (rights[0] - lefts[0])) <= MAX_BINS_WITH_COUNTS:
        look: dict = {"size": 5.5 * scale, "rotation": 90, "ha": "center", "va": "bottom"}
        for centre, top, count in zip((lefts + rights) / 2, tops, counts, strict=True):
            axes.text(centre, top + 0.01, str(count), **look)


def _draw_curve(
    axes: Axes, bins: Bins, model: ModelView, largest: float, origin: ArrayLike = (0, 0)
) -> None:
    ranges = _boxes(bins["left"], bins["right"], bins["low"], bins["high"]) + origin
    axes.add_collection(PolyCollection(ranges, facecolors=BAND, linewidths=0, zorder=0))
    _draw_marks(axes, bins, style.look_of(model), largest, origin)


def _draw_variants(axes: Axes, model: ModelView, looks: dict, left: float, largest: float) -> None:
    _draw_diagonal(axes, left)
    for name, look in looks.items():
        _draw_marks(axes, model.assessed[name]["diagrams"]["confidence"], look, largest)


def _draw_marks(
    axes: Axes, bins: Bins, look: style.Look, largest: float, origin: ArrayLike = (0, 0)
) -> None:
    """A mark's area grows with its bin's count, so that a bin of two rows does not shout."""
    x, y = np.reshape(origin, (2, 1)) + np.array([bins["probability"], bins["outcome"]])
    sizes = largest * (0.06 + 0.94 * np.sqrt(np.divide(bins["count"], max(bins["count"]))))
    axes.plot(x, y, color=look["color"], linewidth=0.8, alpha=0.4)
    axes.scatter(x, y, sizes, linewidths=0, zorder=3, **look)


def _boxes(*sides: ArrayLike) -> Any:
    """The corners of the boxes with these left, right, low and high sides."""
    left, right, low, high = np.broadcast_arrays(*sides)
    return np.transpose([[left, right, right, left], [low, low, high, high]], (2, 1, 0))
