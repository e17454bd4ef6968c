"""The critical-difference diagram."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qbench.report.figures.style import label, marker, new_figure
from qbench.report.views import ModelLook
from qbench.verdicts.options import COMPARED

BAR_STEP = 0.45


def unseparated_runs(ranking: dict[str, Any]) -> list[tuple[int, int]]:
    """Return the first and last place of each longest run of models in which no pair differs."""
    names = list(ranking["mean_ranks"])
    differ = {(pair["model"], pair["other"]) for pair in ranking["pairs"] if pair["differ"]}
    runs: list[tuple[int, int]] = []
    for first in range(len(names)):
        last = first
        while last + 1 < len(names) and not any(
            (name, names[last + 1]) in differ for name in names[first : last + 1]
        ):
            last += 1
        if last > (runs[-1][1] if runs else 0) and last > first:
            runs.append((first, last))
    return runs


def critical_difference(ranking: dict[str, Any], models: Mapping[str, ModelLook]) -> Figure:
    ranks, runs = list(ranking["mean_ranks"].values()), unseparated_runs(ranking)
    n_left, top = (len(ranks) + 1) // 2, 1 + BAR_STEP * len(runs)
    score = COMPARED[ranking.get("primary", "brier")].noun
    title = f"Mean rank by {score} on {len(ranking['datasets'])} data sets (1 is best)"
    figure = new_figure(title, 7.2, 0.22 * (n_left + top) + 1.2)
    axes = figure.add_subplot()
    margin = 0.04 * (len(ranks) - 1)
    for place, (name, rank) in enumerate(ranking["mean_ranks"].items()):
        model, on_left = models[name], place < n_left
        depth = top + (place if on_left else len(ranks) - 1 - place)
        end = 1 - margin if on_left else len(ranks) + margin
        axes.plot([rank, rank, end], [0, depth, depth], color=model.color, lw=1, clip_on=False)
        axes.plot(rank, 0, marker(model), color=model.color, clip_on=False, zorder=4)
        text = f" {label(model)}, {rank:.1f} "
        axes.text(end, depth, text, ha="right" if on_left else "left", va="center")
    for number, (first, last) in enumerate(runs):
        ends = [ranks[first] - margin / 4, ranks[last] + margin / 4]
        axes.plot(ends, [0.6 + BAR_STEP * number] * 2, color="black", lw=2.5, clip_on=False)
    axes.set(xlim=(1, len(ranks)), ylim=(top + n_left - 0.5, 0), yticks=[])
    axes.xaxis.tick_top()
    axes.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    joined = "A bar joins models that are not significantly different"
    untested = "Too few data sets to test any difference"
    figure.supxlabel(joined if ranking["can_differ"] else untested)
    return figure
