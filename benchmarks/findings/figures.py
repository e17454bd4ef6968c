"""The figures of docs/findings.md."""

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks.findings.suite import CALIBRATORS, Suite
from qbench.report.figures.style import GUIDE, label, marker, new_figure
from qbench.suite.standings import mean_with_interval


def calibration(suite: Suite) -> Figure:
    order = suite.table("excess_ece").mean().sort_values(ascending=False).index
    title = f"Calibration on {len(suite.datasets)} tables, before and after recalibration"
    figure = new_figure(title, 8, 5.2)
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
