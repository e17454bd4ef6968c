"""Where a model does well or badly, and on which columns it relies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from qbench.report.figures import style
from qbench.report.views import Dataset

TWO_CLASSES = {"brier": "Brier score", "auc_positive": "AUROC", "oe_ratio": "O:E (1 is right)"}
MANY_CLASSES = {"brier": "Brier score", "accuracy": "Accuracy", "ece": "ECE"}
# The axis of O:E ends here, and at its inverse.
FARTHEST_RATIO = 8
MAX_COLUMNS = 25


def periods(dataset: Dataset) -> Figure | None:
    return subgroups(dataset, of_periods=True)


def subgroups(dataset: Dataset, of_periods: bool = False) -> Figure | None:
    if not (found := dataset.subgroups(of_periods)):
        return None
    models, keys = dataset.featured, TWO_CLASSES if len(dataset.classes) == 2 else MANY_CLASSES
    title = f"{dataset.title}: test scores by {'period' if of_periods else 'subgroup'}"
    figure = style.new_figure(title, 8.6, 1.7 + (0.16 + 0.12 * len(models)) * len(found))
    panels = figure.subplots(1, len(keys), sharey=True)
    for axes, (key, heading) in zip(panels, keys.items(), strict=True):
        limits = (1 / FARTHEST_RATIO, FARTHEST_RATIO) if key == "oe_ratio" else (None, np.inf)
        for number, model in enumerate(models):
            shift = 0.3 * (number - (len(models) - 1) / 2)
            for row, subgroup in enumerate(found):
                scores = subgroup["scores"].get(model.name, {})
                numbers = np.clip(style.with_ends(scores, key), *limits)
                look = model.color, style.marker(model), "miscalibration_pvalue" not in scores
                style.draw_interval(axes, row + shift, numbers, *look)
        axes.set_xlabel(heading)
        for row in range(1, len(found)):
            if found[row]["column"] != found[row - 1]["column"]:
                axes.axhline(row - 0.5, color=style.BAND, linewidth=1)
        if key == "oe_ratio":
            as_ratio(axes)
    labels = []
    for each in found:
        n_rows = max(scores["n_test"] for scores in each["scores"].values())
        name = f"{style.shorten(each['column'], 18)}: " * (not of_periods)
        labels.append(f"{name}{style.shorten(each['level'], 26)} ({n_rows:,.0f})")
    style.name_rows(panels[0], labels)
    entries = [(style.used_label(dataset, model), style.look_of(model)) for model in models]
    style.legend(figure, entries, loc="outside lower center", ncols=2)
    return figure


def as_ratio(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.axvline(1, zorder=0, **style.DASHED)
    reach = max(1.15, 1.05 * axes.dataLim.x1, 1.05 / axes.dataLim.x0)
    step = next((each for each in (4, 2, 1.5, 1.25) if each < reach), 1.1)
    ticks = [1 / step, 1, step]
    axes.set_xticks(ticks, [f"{tick:.3g}" if tick >= 1 else f"{tick:.2g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(1 / reach, reach)


def importance(dataset: Dataset) -> Figure | None:
    if dataset.importance is None:
        return None
    model, columns = dataset.new_model, dataset.importance.columns
    names = list(columns)[:MAX_COLUMNS]
    title = f"{dataset.title}: what {model.title} relies on"
    title += f" (the first {len(names)} columns)" * (len(names) < len(columns))
    figure = style.new_figure(title, 6.4, 1.3 + 0.24 * len(names))
    axes, rows = figure.add_subplot(), range(len(names))
    values, low, high = np.transpose([style.with_ends(columns[n], "importance") for n in names])
    axes.barh(rows, values, 0.6, color=model.color, alpha=0.5)
    axes.hlines(rows, low, high, style.DARK, linewidth=1)
    axes.axvline(0, color=style.GUIDE, linewidth=0.8)
    style.name_rows(axes, [style.shorten(name, 30) for name in names])
    axes.set_xlabel("Rise in Brier score when the column is shuffled")
    return figure
