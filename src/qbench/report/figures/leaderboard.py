"""The leaderboard as a figure, for a paper."""

from matplotlib.figure import Figure

from qbench.report.figures.style import GUIDE, label, marker, new_figure
from qbench.report.views import Dataset


def leaderboard(dataset: Dataset) -> Figure:
    models, worse = dataset.ranked, dataset.verdict["worse_than_best"]
    title = f"{dataset.title}: Brier scores with 95% intervals"
    figure = new_figure(title, 4.8, 0.21 * len(models) + 1.1)
    axes = figure.add_subplot()
    for row, model in enumerate(models):
        scores, color = model.scores, GUIDE if model.name in worse else "black"
        axes.plot([scores["brier_low"], scores["brier_high"]], [row, row], color=color)
        fill = "white" if model.name in worse else color
        axes.plot(scores["brier"], row, marker(model), color=color, markerfacecolor=fill)
    axes.set_yticks(range(len(models)), [label(model) for model in models])
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(len(models) - 0.5, -0.5)
    axes.set_xlabel("Lower is better" + ". Open marks: shown to be worse" * bool(worse))
    return figure
