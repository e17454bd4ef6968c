"""Where a model does well or badly, on which columns it relies, and what more rows would gain."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qbench.report.figures import style
from qbench.report.figures.style import draw_interval, rows_figure, shorten, with_ends
from qbench.report.views import Dataset
from qbench.verdicts.wording.words import capitalised

# Each score's heading, and where its axis ends at the latest.
PANELS = {
    "auc_positive": ("AUROC", 0, 1),
    "oe_ratio": ("O:E (1 is right)", 1 / 8, 8),
    "calibration_slope": ("Slope (1 is right)", -1, 3),
    "net_benefit": ("Net benefit at {threshold:.3g}", -1, 1),
    "brier": ("Brier score", 0, 2),
    "accuracy": ("Accuracy", 0, 1),
    "ece": ("ECE", 0, 1),
}
TWO_CLASSES, MANY_CLASSES = ("brier", "auc_positive", "oe_ratio"), ("brier", "accuracy", "ece")
MAX_CENTRES, MAX_COLUMNS = 40, 25


def periods(dataset: Dataset) -> Figure | None:
    return subgroups(dataset, of_periods=True)


def subgroups(dataset: Dataset, of_periods: bool = False) -> Figure | None:
    if not (found := dataset.subgroups(of_periods)):
        return None
    models, keys = dataset.featured, TWO_CLASSES if len(dataset.classes) == 2 else MANY_CLASSES
    labels = []
    for each in found:
        n_rows = max(scores["n_test"] for scores in each["scores"].values())
        name = f"{shorten(each['column'], 18)}: " * (not of_periods)
        labels.append(f"{name}{shorten(each['level'], 26)} ({n_rows:,.0f})")
    title = f"{dataset.title}: test scores by {'period' if of_periods else 'subgroup'}"
    height = 1.7 + (0.16 + 0.12 * len(models)) * len(found)
    figure, panels = rows_figure(title, labels, 8.6, height, len(keys))
    for axes, key in zip(panels, keys, strict=True):
        heading, left, right = PANELS[key]
        for (number, model), (row, subgroup) in product(enumerate(models), enumerate(found)):
            scores = subgroup["scores"].get(model.name, {})
            numbers = np.clip(with_ends(scores, key), left, right)
            place = row + 0.3 * (number - (len(models) - 1) / 2)
            is_small = "miscalibration_pvalue" not in scores
            draw_interval(axes, place, numbers, is_small, **style.look_of(model))
        for row in range(1, len(found)):
            if found[row]["column"] != found[row - 1]["column"]:
                axes.axhline(row - 0.5, color=style.BAND, linewidth=1)
        _mark_axis(axes, key, heading)
    entries = [(style.used_label(dataset, model), style.look_of(model)) for model in models]
    style.legend(figure, entries, loc="outside lower center", ncols=2)
    return figure


def centres(dataset: Dataset) -> Figure | None:
    if (found := dataset.evidence.centres) is None:
        return None
    scores, model = found["scores"], dataset.left_out_model
    largest = sorted(scores, key=lambda name: -scores[name]["n_test"])[:MAX_CENTRES]
    names = [name for name in scores if name in largest]
    some = f"; the {len(names)} largest of {len(scores):,}" * (len(names) < len(scores))
    title = f"each centre, predicted from the others ({shorten(model.title, 24)}{some})"
    labels = [f"{shorten(name, 24)} ({scores[name]['n_test']:,.0f})" for name in names]
    labels += ["Mean", "A new centre"] * bool(found["summary"])
    height, n_panels = 1.4 + 0.25 * len(labels), len(found["combined"])
    figure, panels = rows_figure(f"{dataset.title}: {title}", labels, 9, height, n_panels)
    for axes, (key, combined) in zip(panels, found["combined"].items(), strict=True):
        heading, left, right = PANELS[key]
        for row, name in enumerate(names):
            own = with_ends(scores[name], key)
            mark = "<" if own[0] < left else ">" if own[0] > right else "o"
            look = {"color": model.color, "marker": mark, "lw": 1.2 if name in combined else 0.5}
            draw_interval(axes, row, np.clip(own, left, right), name not in combined, **look)
        if summary := found["summary"].get(key):
            row, at = len(names), {k: np.clip(v, left, right) for k, v in summary.items()}
            corners = [at[name] for name in ("low", "mean", "high", "mean")]
            axes.fill(corners, [row, row - 0.3, row, row + 0.3], color=style.DARK, linewidth=0)
            axes.hlines(row + 1, at["new_low"], at["new_high"], style.DARK, linewidth=3)
            axes.axhline(row - 0.5, color=style.BAND, linewidth=1)
            heading += f"\nI² = {summary['i2']:.0%}"
        _mark_axis(axes, key, heading.format(**found))
    return figure


def _mark_axis(axes: Axes, key: str, heading: str) -> None:
    """Name the score, and draw a line where it is right, or of no use."""
    axes.set_xlabel(heading)
    if key in ("oe_ratio", "calibration_slope", "net_benefit"):
        axes.axvline(key != "net_benefit", zorder=0, **style.DASHED)
    if key == "oe_ratio":
        reach = max(1.15, 1.05 * axes.dataLim.x1, 1.05 / axes.dataLim.x0)
        step = next((each for each in (4, 2, 1.5, 1.25) if each < reach), 1.1)
        axes.set(xscale="log", xlim=(1 / reach, reach))
        axes.set_xticks([1 / step, 1, step], [f"{1 / step:.2g}", "1", f"{step:.3g}"])
        axes.minorticks_off()


def importance(dataset: Dataset) -> Figure | None:
    if dataset.importance is None:
        return None
    model, columns = dataset.new_model, dataset.importance.columns
    names = list(columns)[:MAX_COLUMNS]
    title = f"{dataset.title}: what {model.title} relies on"
    title += f" (the first {len(names)} columns)" * (len(names) < len(columns))
    labels, rows = [shorten(name, 30) for name in names], range(len(names))
    figure, (axes,) = rows_figure(title, labels, 6.4, 1.3 + 0.24 * len(names))
    values, low, high = np.transpose([with_ends(columns[n], "importance") for n in names])
    axes.barh(rows, values, 0.6, color=model.color, alpha=0.5)
    axes.hlines(rows, low, high, style.DARK, linewidth=1)
    axes.axvline(0, color=style.GUIDE, linewidth=0.8)
    axes.set_xlabel("Rise in Brier score when the column is shuffled")
    return figure


def learning_curve(dataset: Dataset) -> Figure | None:
    if (found := dataset.learning_curve) is None:
        return None
    model, score = dataset.new_model, dataset.evidence.primary
    figure = style.new_figure(f"{dataset.title}: {model.title} with fewer rows", 8.2, 3.9)
    curve, spread = figure.subplots(1, 2)
    points = pd.DataFrame(found.points, columns=["n_train", "score", "gain_low", "gain_high"])
    sizes, last = points["n_train"], found.points[-1]["score"]
    low, high = (last + score.sign * points[end] for end in ("gain_low", "gain_high"))
    curve.axhline(last, **style.DASHED)
    curve.vlines(sizes, low, high, model.color, linewidth=1.2)
    curve.plot(sizes, points["score"], **style.look_of(model))
    ylabel = f"{capitalised(score.noun)} ({score.better} is better)"
    curve.set(title="Learning curve", xscale="log", xlabel="Training rows", ylabel=ylabel)
    curve.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    curve.minorticks_off()

    bands = pd.DataFrame(found.bands)
    for low, high, alpha, share in (("lowest", "highest", 0.2, 95), ("low", "high", 0.5, 50)):
        look = {"color": model.color, "alpha": alpha, "linewidth": 0, "label": f"{share}% of rows"}
        spread.fill_between(bands["risk"], bands[low], bands[high], **look)
    spread.plot(bands["risk"], bands["risk"], color=style.DARK, linestyle="--", linewidth=0.8)
    what = "Risk" if dataset.evidence.event else "Probability"
    spread.set(xlabel=f"{what} from all training rows", ylabel=f"{what} from half of them")
    spread.legend(loc="upper left")
    spread.set_title("Instability")
    return figure
