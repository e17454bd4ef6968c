"""The large diagrams of one model's own view. They show the first repeat."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qbench.report.figures import style
from qbench.report.figures.histories import draw_search
from qbench.report.figures.recalibration import calibrator_looks, draw_variants, left_end
from qbench.report.figures.reliability import CORRECT, STRIP_BOTTOM, draw_diagram
from qbench.report.views import CellView, Dataset, ModelView, StudyDataset
from qbench.verdicts.options import RAW

SCALE = 1.4


def reliability(dataset: Dataset, model: ModelView) -> Figure:
    scores = model.assessed[RAW]["repeats"][0]
    errors = f"ECE {scores['ece']:.3f}, noise floor {scores['ece_floor']:.3f}"
    figure, axes = _panel(dataset, model, "Confidence in the predicted class", errors)
    draw_diagram(axes, model.diagrams["confidence"], model, left_end(model), SCALE)
    axes.set(xlabel="Confidence (bars: rows in each bin)", ylabel=CORRECT)
    return figure


def class_reliability(dataset: Dataset, model: ModelView) -> Figure:
    number, bins = model.diagrams["worst_class"]
    weights = bins.get("weight", bins["count"])
    mean, share = np.average([bins["probability"], bins["outcome"]], 1, weights)
    name = style.shorten(dataset.classes[number], 22)
    gap = f"Mean probability {mean:.3f}, share of rows {share:.3f}"
    figure, axes = _panel(dataset, model, f"Class “{name}”", gap)
    draw_diagram(axes, bins, model, 0, SCALE)
    axes.plot(mean, share, "k+", markersize=14, markeredgewidth=1.5, zorder=4)
    axes.set_xlabel("Probability of the class (bars: rows in each bin)")
    axes.set_ylabel("Share of rows in the class")
    return figure


def recalibrated(dataset: Dataset, model: ModelView) -> Figure | None:
    if not dataset.calibrators:
        return None
    figure, axes = _panel(dataset, model, "Before and after recalibration", "By calibrator")
    looks, entries = calibrator_looks(dataset), []
    draw_variants(axes, model, looks, left_end(model), largest=45)
    for name, look in looks.items():
        scores = "Brier {brier:.3f}, ECE {ece:.3f}".format(**model.assessed[name]["repeats"][0])
        entries.append((f"{style.shorten(name, 14)}: {scores}", look))
    style.legend(axes, entries, loc="lower right")
    # The same scale as in the diagram without calibrators, with the legend in place of its counts.
    axes.set(xlabel="Confidence", ylabel=CORRECT, ylim=(STRIP_BOTTOM, 1.05))
    axes.spines["left"].set_bounds(0, 1)
    return figure


def search(dataset: StudyDataset, model: CellView) -> Figure | None:
    if not model.has_trials:
        return None
    # Scores can have five digits.
    figure, axes = _panel(dataset, model, "The search", "Scored on held-out training rows", 0.8)
    draw_search(axes, dataset, model, mark_size=22)
    axes.set_xlabel("Trial (lines: the best so far, in each outer fold)")
    return figure


def _panel(
    dataset: Dataset, model: ModelView, subject: str, detail: str, gutter: float = 0.65
) -> tuple[Figure, Axes]:
    n_repeats = len(model.assessed[RAW]["repeats"])
    subject += ", weighted" * dataset.evidence.is_weighted
    subject += f" (repeat 1 of {n_repeats})" * (n_repeats > 1)
    return style.single_panel(f"{style.label(model)} on {dataset.title}", [subject, detail], gutter)
