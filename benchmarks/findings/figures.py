"""The figures of docs/findings.md."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks.findings.estimates import mean_with_interval
from benchmarks.findings.suite import CALIBRATORS, SCORES, Suite
from qbench.report.figures.ranks import critical_difference
from qbench.report.figures.style import GUIDE, label, marker, new_figure
from qbench.verdicts.across import rank_losses


def ranks(suite: Suite, score: str) -> Figure:
    ranking = rank_losses(suite.table(score).to_numpy(), suite.datasets, list(suite.models))
    return critical_difference(ranking, suite.models, SCORES[score])


def calibration(suite: Suite) -> Figure:
    order = suite.table("excess_ece").mean().sort_values(ascending=False).index
    title = f"Calibration on {len(suite.datasets)} data sets, before and after recalibration"
    figure = new_figure(title, 8, 4.6)
    panels = figure.subplots(1, len(CALIBRATORS), sharex=True, sharey=True)
    for axes, (calibrator, name) in zip(panels, CALIBRATORS.items(), strict=True):
        axes.axvline(0, color=GUIDE, lw=0.6)
        for place, model in enumerate(suite.models[name] for name in order):
            mean, low, high = mean_with_interval(suite.table("excess_ece", calibrator)[model.name])
            axes.plot([low, high], [place, place], color=model.color)
            axes.plot(mean, place, marker(model), color=model.color)
        axes.set_title(name.capitalize())
        axes.set_xscale("symlog", linthresh=0.02, linscale=1.5)
        axes.set_xticks([0, 0.01, 0.02, 0.1], minor=False)
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.grid(lw=0.3)
    panels[0].set_yticks(range(len(order)), [label(suite.models[name]) for name in order])
    figure.supxlabel("Mean ECE above its noise floor, with 95% interval (logarithmic above 0.02)")
    return figure


def cost(suite: Suite) -> Figure:
    figure = new_figure(
        f"Cost and Brier rank on the {len(suite.unseen)} unseen data sets", 7.2, 4.6
    )
    panels = figure.subplots(1, 2, sharey=True)
    ranked, seconds = suite.ranks().loc[suite.unseen], suite.table("cost").loc[suite.unseen].sum()
    order = ranked.mean().sort_values(ascending=False).index
    for place, model in enumerate(suite.models[name] for name in order):
        mean, low, high = mean_with_interval(ranked[model.name])
        panels[0].plot([low, high], [place, place], color=model.color)
        panels[0].plot(mean, place, marker(model), color=model.color)
        panels[1].bar_label(
            panels[1].barh(place, seconds[model.name], 0.6, color=model.color),
            fmt="%.0f",
            padding=3,
        )
    panels[0].set_yticks(range(len(order)), [label(suite.models[name]) for name in order])
    panels[0].set(xlabel="Mean rank (1 is best), with 95% interval", xticks=np.arange(1, 19, 2))
    panels[0].grid(lw=0.3)
    panels[1].set_xlabel("Processor seconds to search and fit, on all of them")
    panels[1].margins(x=0.1)
    return figure


def all_figures(suite: Suite) -> Iterator[tuple[str, Figure]]:
    yield "brier-ranks", ranks(suite, "brier")
    yield "ece-ranks", ranks(suite, "excess_ece")
    yield "calibration", calibration(suite)
    yield "cost", cost(suite)
