"""What to expect at a new centre, and from more data."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from qbench.report.figures import style
from qbench.report.figures.breakdown import FARTHEST_RATIO, as_ratio
from qbench.report.views import Dataset
from qbench.verdicts.wording.words import capitalised

# Each score's heading, and where its axis ends at the latest.
PANELS = {
    "auc_positive": ("AUROC", 0, 1),
    "oe_ratio": ("O:E (1 is right)", 1 / FARTHEST_RATIO, FARTHEST_RATIO),
    "calibration_slope": ("Slope (1 is right)", -1, 3),
    "net_benefit": ("Net benefit at {threshold:.3g}", -1, 1),
    "brier": ("Brier score", 0, 2),
    "accuracy": ("Accuracy", 0, 1),
}
MAX_CENTRES = 40


def centres(dataset: Dataset) -> Figure | None:
    if (found := dataset.evidence.centres) is None:
        return None
    scores, color = found["scores"], dataset.left_out_model.color
    largest = sorted(scores, key=lambda name: -scores[name]["n_test"])[:MAX_CENTRES]
    names = [name for name in scores if name in largest]
    shown = style.shorten(dataset.left_out_model.title, 24)
    shown += f"; the {len(names)} largest of {len(scores):,}" * (len(names) < len(scores))
    title = f"{dataset.title}: each centre, predicted from the others ({shown})"
    labels = [f"{style.shorten(name, 24)} ({scores[name]['n_test']:,.0f})" for name in names]
    labels += ["Mean", "A new centre"] * bool(found["summary"])
    figure = style.new_figure(title, 9, 1.4 + 0.25 * len(labels))
    panels = figure.subplots(1, len(found["combined"]), sharey=True)
    for axes, (key, combined) in zip(panels, found["combined"].items(), strict=True):
        heading, left, right = PANELS[key]
        for row, name in enumerate(names):
            own = style.with_ends(scores[name], key)
            mark = "<" if own[0] < left else ">" if own[0] > right else "o"
            is_open, width = (False, 1.2) if name in combined else (True, 0.5)
            style.draw_interval(axes, row, np.clip(own, left, right), color, mark, is_open, width)
        if summary := found["summary"].get(key):
            row, at = len(names), {k: np.clip(v, left, right) for k, v in summary.items()}
            corners = [at[name] for name in ("low", "mean", "high", "mean")]
            axes.fill(corners, [row, row - 0.3, row, row + 0.3], color=style.DARK, linewidth=0)
            axes.hlines(row + 1, at["new_low"], at["new_high"], style.DARK, linewidth=3)
            axes.axhline(row - 0.5, color=style.BAND, linewidth=1)
            heading += f"\nI² = {summary['i2']:.0%}"
        axes.tick_params(axis="y", length=0)
        axes.set_xlabel(heading.format(**found))
        if key == "oe_ratio":
            as_ratio(axes)
        elif key in ("calibration_slope", "net_benefit"):
            axes.axvline(key == "calibration_slope", zorder=0, **style.DASHED)
    style.name_rows(panels[0], labels)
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
    curve.xaxis.set_minor_locator(NullLocator())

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
