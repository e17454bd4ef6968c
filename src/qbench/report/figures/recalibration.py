"""Figures of each model before and after recalibration."""

import math
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qbench.report.figures import style
from qbench.report.figures.reliability import CORRECT, draw_diagonal, lowest_confidence, mark_sizes
from qbench.report.views import Dataset, ModelView
from qbench.verdicts.options import RAW

LOOKS = (
    ("#0072B2", "s"), ("#D55E00", "^"), ("#009E73", "v"),
    ("#CC79A7", "P"), ("#E69F00", "X"), ("#56B4E9", "*"),
)  # fmt: skip
FLOOR: style.Look = {"color": style.GUIDE, "marker": "|", "ls": "", "ms": 6, "mew": 1.5}
LEGEND_COLUMNS = 5

Looks = dict[str, style.Look]


def calibrator_looks(dataset: Dataset) -> Looks:
    """Here a colour stands for a calibrator, and not for a model."""
    looks = {RAW: ("black", "o")} | dict(zip(dataset.calibrators, cycle(LOOKS), strict=False))
    return {name: {"color": color, "marker": mark} for name, (color, mark) in looks.items()}


def _legend(figure: Figure, loc: str, looks: Looks) -> None:
    entries = [(f"Calibrator: {name}" if name == RAW else name, v) for name, v in looks.items()]
    style.legend(figure, entries, loc=loc, ncols=LEGEND_COLUMNS)


def scores_before_and_after(dataset: Dataset) -> Figure:
    models = sorted(dataset.side_by_side, key=dataset.ranked.index)
    looks = calibrator_looks(dataset)
    stage = ", before and after recalibration" if dataset.calibrators else ""
    height = len(models) * (0.1 + 0.085 * len(looks)) + 1.4
    figure = style.new_figure(f"{dataset.title}: scores with 95% intervals{stage}", 8.4, height)
    panels = figure.subplots(1, 2, sharey=True)
    for offset, (name, look) in enumerate(looks.items()):
        heights = np.arange(len(models)) + 0.75 * (offset + 0.5) / len(looks) - 0.375
        rows = [model.assessed[name]["scores"] for model in models]
        for panel, score in zip(panels, ("brier", "ece"), strict=True):
            values, low, high = np.transpose([style.with_ends(row, score) for row in rows])
            panel.hlines(heights, low, high, color=look["color"], linewidth=0.8, alpha=0.6)
            panel.plot(values, heights, linestyle="", markersize=3.5, **look)
        panels[1].plot([row["ece_floor"] for row in rows], heights, **FLOOR)
    for panel in panels:
        for row in range(0, len(models), 2):
            panel.axhspan(row - 0.5, row + 0.5, color="#f3f4f6", zorder=0)
        panel.tick_params(axis="y", length=0)
    style.name_rows(panels[0], [style.label(model) for model in models])
    panels[0].set_xlabel("Brier score (lower is better)")
    panels[1].set(xlim=(0, None), xlabel="ECE (lower is better)")
    _legend(figure, "outside lower center", looks | {"noise floor": FLOOR})
    return figure


def reliability_before_and_after(dataset: Dataset) -> Figure | None:
    if not dataset.calibrators:
        return None
    title = dataset.diagram_title("reliability before and after recalibration")
    models, looks = dataset.side_by_side, calibrator_looks(dataset)
    foot = 0.1 + 0.18 * math.ceil(len(looks) / LEGEND_COLUMNS)
    figure, panels = style.model_grid(title, models, "Confidence", CORRECT, foot=foot)
    left = min(map(left_end, models))
    for panel, model in zip(panels, models, strict=True):
        draw_variants(panel, model, looks, left, largest=26)
    _legend(figure, "lower center", looks)
    return figure


def left_end(model: ModelView) -> float:
    return lowest_confidence(each["diagrams"] for each in model.assessed.values())


def draw_variants(axes: Axes, model: ModelView, looks: Looks, left: float, largest: float) -> None:
    draw_diagonal(axes, left)
    for name, look in looks.items():
        bins = model.assessed[name]["diagrams"]["confidence"]
        points = bins["probability"], bins["outcome"]
        axes.plot(*points, color=look["color"], linewidth=0.7, alpha=0.4)
        axes.scatter(*points, mark_sizes(bins, largest), linewidths=0, zorder=3, **look)
