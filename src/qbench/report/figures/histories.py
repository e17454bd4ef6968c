"""Figures of how training and search went, in the first repeat."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qbench.metrics import calibration_test
from qbench.report.figures import style
from qbench.report.figures.style import DASHED, GUIDE, label, marker, model_grid
from qbench.report.views import CellView, StudyDataset
from qbench.study.results.predictions import Part

MEASURES = ("loss", "accuracy", "ece", "classwise_ece")
LINES = {"validation": "-", "training": ":", "final noise floor": "--"}


def learning_curves(dataset: StudyDataset) -> Figure | None:
    """One row per model that trains in epochs; side by side, if there are only training losses."""
    trained = [
        (model, folds)
        for model in dataset.side_by_side
        if (folds := [pd.DataFrame(f.history) for f in model.result.runs[0].folds if f.history])
    ]
    if not trained:
        return None
    title, metrics = f"{dataset.title}: learning curves", dataset.scoring.metrics
    if not any("val_loss" in folds[0] for _, folds in trained):
        models = [model for model, _ in trained]
        figure, panels = model_grid(title, models, "Epoch", "Training loss", (2.3, 2), gutter=0.55)
        for panel, (model, folds) in zip(panels, trained, strict=True):
            _draw_epochs(panel, model, folds, "loss", "-")
        return figure
    figure = style.new_figure(title, 9.6, 1.9 * len(trained) + 1)
    grid = figure.subplots(len(trained), len(MEASURES), squeeze=False)
    for row, (model, folds) in zip(grid, trained, strict=True):
        for panel, measure in zip(row, MEASURES, strict=True):
            _draw_epochs(panel, model, folds, measure, ":")
            _draw_epochs(panel, model, folds, f"val_{measure}", "-")
            panel.set_title(metrics[measure].title if measure in metrics else "Loss")
        if "val_loss" in folds[0]:
            _draw_floors(row[2], row[3], model)
        row[0].set_ylabel(label(model), size=9)
    for column in grid.T[1:]:
        # The models' losses may be different quantities, but the other measures compare.
        limits = [panel.get_ylim() for panel in column]
        for panel in column:
            panel.set_ylim(np.min(limits), np.max(limits))
    entries = [(name, {"color": GUIDE, "linestyle": line}) for name, line in LINES.items()]
    style.legend(figure, entries, loc="outside right upper")
    figure.supxlabel("Epoch")
    return figure


def _draw_floors(confidence: Axes, classwise: Axes, model: CellView) -> None:
    """A model that has validation curves made its calibration predictions on those rows."""
    first_fold = model.result.predictions(0).query("fold == 0")
    _, y, proba, weights = Part.of(first_fold, "calibration")
    test = partial(calibration_test, y, proba, sample_weight=weights)
    for axes, found in ((confidence, test()), (classwise, test(notion="classwise"))):
        axes.axhline(found.noise_floor, **DASHED)


def _draw_epochs(
    axes: Axes, model: CellView, folds: list[pd.DataFrame], measure: str, line: str
) -> None:
    for history in folds:
        if measure in history:
            # A line through one point would be invisible.
            mark = marker(model) if len(history) == 1 else ""
            axes.plot(history.index + 1, history[measure], line, color=model.color, marker=mark)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))


def search_histories(dataset: StudyDataset) -> Figure | None:
    searched = [model for model in dataset.side_by_side if model.has_trials]
    if not searched:
        return None
    title = f"{dataset.title}: search"
    xlabel = "Trial (marks: validation score; lines: the best so far, per outer fold)"
    figure, panels = model_grid(title, searched, xlabel, size=(2.1, 1.7), gutter=0.75)
    for panel, model in zip(panels, searched, strict=True):
        _draw_search(panel, dataset, model, mark_size=9)
    return figure


def model_search(dataset: StudyDataset, model: CellView) -> Figure | None:
    if not model.has_trials:
        return None
    detail = "Scored on held-out training rows"
    figure, axes = style.model_panel("search", dataset, model, "The search", detail)
    _draw_search(axes, dataset, model, mark_size=22)
    axes.set_xlabel("Trial (lines: the best so far, in each outer fold)")
    return figure


def _draw_search(axes: Axes, dataset: StudyDataset, model: CellView, mark_size: float) -> None:
    trials = model.result.trials(0).dropna(subset="value")
    objective = dataset.scoring.metrics[trials["objective"].iloc[0]]
    look: dict = {"marker": marker(model), "alpha": 0.4, "lw": 0}
    axes.scatter(trials["trial"], trials["value"], mark_size, model.color, **look)
    for _, fold in trials.groupby("fold"):
        best = fold["value"].cummax() if objective.better == "higher" else fold["value"].cummin()
        axes.step(fold["trial"], best, where="post", color=model.color, linewidth=0.9)
    axes.set_ylabel(objective.title)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
