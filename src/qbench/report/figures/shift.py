"""How the scores change as the test data moves away from the training data."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from qbench.report.figures import style
from qbench.report.views import Dataset
from qbench.verdicts.options import RAW

SCORES = {"accuracy": "Accuracy", "brier": "Brier score", "ece": "ECE"}
KINDS = {"missing": "Missing values", "contrast": "Loss of contrast"}


def recalibrated(dataset: Dataset) -> Figure | None:
    return shift(dataset, dataset.calibrators[0]) if dataset.calibrators else None


def shift(dataset: Dataset, calibrator: str = RAW) -> Figure | None:
    if dataset.shift is None:
        return None
    table = pd.DataFrame(dataset.shift.scores).query("calibrator == @calibrator")
    kinds = table.query("strength > 0")["kind"].unique()
    models = [model for model in dataset.side_by_side if model.name in set(table["model"])]
    size = max(2.1 * len(kinds) + 2.4, 6), max(5.6, 0.2 * len(models))
    how = f", with the calibrator {calibrator}" * (calibrator != RAW)
    figure = style.new_figure(f"{dataset.title}: scores under shift{how}", *size)
    grid = figure.subplots(len(SCORES), len(kinds), sharex=True, sharey="row", squeeze=False)
    # Lines often lie close together, and the density-matrix models' colours are all warm.
    looks = {
        model.name: style.look_of(model) | {"ms": 3, "ls": line}
        for model, line in zip(models, cycle(("-", "--", ":", "-.")))
    }
    for column, kind in zip(grid.T, kinds, strict=True):
        column[0].set_title(KINDS.get(kind, kind.capitalize()))
        own = table[(table["kind"] == kind) | (table["strength"] == 0)].sort_values("strength")
        for panel, score in zip(column, SCORES, strict=True):
            for model, points in own.groupby("model"):
                panel.plot(points["strength"], points[score], **looks[model])
        floors = own.groupby("strength")["ece_floor"].mean()
        column[-1].fill_between(floors.index, floors, color=style.BAND, linewidth=0, zorder=0)
    for panel, title in zip(grid[:, 0], SCORES.values(), strict=True):
        panel.set_ylabel(title)
    grid[-1, 0].set_ylim(bottom=0)
    figure.supxlabel("Strength (0: the test rows as they are; grey: the noise floor)")
    entries = [(style.label(model), looks[model.name]) for model in models]
    style.legend(figure, entries, loc="outside right center", handlelength=3.5)
    return figure
