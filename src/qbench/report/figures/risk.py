"""For two classes: the event's calibration curve, and the decision curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qbench.metrics.regression.loess import FEW_RISKS
from qbench.report.figures import style
from qbench.report.figures.style import GUIDE
from qbench.report.views import MAX_FEATURED, Dataset, ModelView

# The histograms stand back to back below the curve. Both are shares of the curve's height.
BARS_AT, BARS_HEIGHT = -0.2, 0.13


def risk(dataset: Dataset) -> Figure | None:
    if len(dataset.classes) != 2:
        return None
    models = dataset.featured
    n_columns, n_rows = min(len(models), 2), (len(models) + 1) // 2
    title = dataset.diagram_title(f"risk of “{_event(dataset)}”")
    figure = style.new_figure(title, max(3.9 * n_columns, style.MIN_WIDTH), 4.7 * n_rows + 0.3)
    for place, model in enumerate(models, 1):
        axes = figure.add_subplot(n_rows, n_columns, place)
        _draw_risk(axes, dataset, model)
        axes.set_title("\n".join([style.used_label(dataset, model), *_scores(dataset, model)]))
    return figure


def model_risk(dataset: Dataset, model: ModelView) -> Figure | None:
    if len(dataset.classes) != 2:
        return None
    title = style.used_label(dataset, model)
    figure, axes = style.single_panel("risk", title, _scores(dataset, model))
    _draw_risk(axes, dataset, model)
    return figure


def _event(dataset: Dataset) -> str:
    return style.shorten(str(dataset.evidence.event), 22)


def _scores(dataset: Dataset, model: ModelView) -> list[str]:
    scores = model.first_scores(dataset.calibrator_of(model))

    def shown(name: str) -> str:
        return f"{scores[name]:z.2f}".replace("-", "−") if name in scores else "undefined"

    return [
        f"AUROC {shown('auc_positive')}, O:E {shown('oe_ratio')}",
        f"Slope {shown('calibration_slope')}, intercept {shown('calibration_intercept')}",
    ]


def _draw_risk(axes: Axes, dataset: Dataset, model: ModelView) -> None:
    view = dataset.as_used(model)["diagrams"]["risk"]
    x, rate, low, high = (np.array(view["curve"][key]) for key in ("risk", "rate", "low", "high"))
    top = view["top"]
    height = min(1.0, max(top, 1.05 * rate.max()))
    axes.plot([0, top], [0, top], **style.DASHED)
    if len(x) <= FEW_RISKS:
        axes.vlines(x, low, np.minimum(high, height), model.color, alpha=0.4)
        axes.plot(x, rate, style.marker(model), color=model.color, markersize=4)
    else:
        band = np.minimum(low, height), np.minimum(high, height)
        axes.fill_between(x, *band, color=model.color, alpha=0.18, linewidth=0)
        axes.plot(x, rate, color=model.color)

    base, names = BARS_AT * height, ("others", "events")
    for counts, name, sign in zip(view["counts"], names, (-1, 1), strict=True):
        bars = base + sign * BARS_HEIGHT * height * np.divide(counts, max(*counts, 1))
        look: dict = {"color": model.color, "alpha": 0.7} if sign > 0 else {"color": GUIDE}
        axes.stairs(bars, np.linspace(0, top, len(counts) + 1), baseline=base, fill=True, **look)
        middle = base + sign * BARS_HEIGHT * height / 2
        text = f"{sum(counts):,.0f}\n{name}"
        axes.text(-0.03 * top, middle, text, size=7, ha="right", va="center")
    ticks = MaxNLocator(5).tick_values(0, height)
    axes.set(yticks=[tick for tick in ticks if tick <= height], xlim=(-0.02 * top, 1.02 * top))
    axes.set_ylim((BARS_AT - BARS_HEIGHT - 0.02) * height, 1.03 * height)
    axes.spines["left"].set_bounds(0, height)
    axes.set_xlabel(f"Predicted risk of “{_event(dataset)}”")
    axes.set_ylabel("Observed share of events", y=0.62)


def decision_curve(dataset: Dataset) -> Figure | None:
    if len(dataset.classes) != 2:
        return None
    title = dataset.diagram_title(f"decision curve for “{_event(dataset)}”")
    figure = style.new_figure(title, 6.4, 4.6)
    axes, featured = figure.add_subplot(), dataset.featured
    # More lines could not be told apart. The page's tool draws any model.
    shown = list({m.name: m for m in featured + dataset.ranked}.values())[:MAX_FEATURED]
    views = [dataset.as_used(model)["diagrams"]["risk"] for model in shown]
    first = views[0]
    cuts = np.array(first["thresholds"])
    share = first.get("share", sum(first["counts"][1]) / np.sum(first["counts"]))
    for place, (model, view) in enumerate(zip(shown, views, strict=True)):
        # matplotlib leaves a label that starts with _ out of the legend.
        label, width = f" {style.used_label(dataset, model)}", 0.8 if place else 1.8
        # The variants of a sweep share a colour.
        dashes = (2 * place, 1) if place and model.swept else ()
        look: dict = {"color": model.color, "linewidth": width, "dashes": dashes}
        axes.plot(cuts, view["net_benefit"], label=label, **look)
    flag_all = share - (1 - share) * cuts / (1 - cuts)
    axes.plot(cuts, flag_all, color=GUIDE, linestyle="--", linewidth=1, label=" Flag all rows")
    axes.axhline(0, color=GUIDE, linestyle=":", linewidth=1, label=" Flag none")
    if (threshold := featured[0].scores.get("threshold")) is not None:
        label = f" Threshold from the costs, {threshold:.3g}"
        axes.axvline(threshold, color="#555555", linewidth=0.8, linestyle="-.", label=label)
    scale = share or 0.1
    axes.set(xlim=(0, cuts[-1] + cuts[0]), ylim=(-0.2 * scale, 1.1 * scale), ylabel="Net benefit")
    axes.set_xlabel("Threshold: a row is flagged if its risk is at least this")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
