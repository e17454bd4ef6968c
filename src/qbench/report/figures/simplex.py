"""The reliability of all three probabilities at once, on the triangle where they lie."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from qbench.metrics.clusters import group_sums
from qbench.metrics.weights import weighted
from qbench.report.figures.style import model_grid, wrap
from qbench.report.views import Dataset

CORNERS = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])
DIVISIONS = 4
NAME_PLACES = [(-0.06, -0.1, "left"), (1.06, -0.1, "right"), (0.5, 0.93, "center")]


def simplex_cells(
    y: NDArray, proba: NDArray, weights: NDArray | None = None
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the count, mean prediction and class shares of each small triangle that has rows."""
    # Just inside the centre's side, so that a row on a line or a corner joins a triangle.
    steps = np.floor(DIVISIONS * (proba + 1e-9 * ([0.3, 0.33, 0.37] - proba))).astype(int)
    codes = steps @ DIVISIONS ** np.arange(3)
    _, cells, counts = np.unique(codes, return_inverse=True, return_counts=True)
    totals = np.bincount(cells, weights)[:, None]
    promised, happened = (
        group_sums(weighted(values, weights), cells) / totals for values in (proba, np.eye(3)[y])
    )
    return counts, promised, happened


def simplex(dataset: Dataset) -> Figure | None:
    if len(dataset.classes) != 3:
        return None
    title = dataset.diagram_title("reliability of the whole probability vector")
    xlabel = "Dot: mean prediction in a cell. Arrow: to the class shares found there"
    figure, panels = model_grid(title, dataset.side_by_side, xlabel, size=(2.2, 2.35), gutter=0.1)
    lines = [
        np.roll([[share, 1 - share, 0], [share, 0, 1 - share]], k, axis=1) @ CORNERS
        for k in range(3)
        for share in np.arange(DIVISIONS) / DIVISIONS
    ]
    names = [*(wrap(c, 0.8, 7, 2) for c in dataset.classes[:2]), wrap(dataset.classes[2], 2, 7, 1)]
    for panel, model in zip(panels, dataset.side_by_side, strict=True):
        panel.add_collection(LineCollection(lines, colors="#d0d0d0", linewidths=0.6))
        counts, promised, happened = simplex_cells(*model.predictions())
        starts, ends = promised @ CORNERS, happened @ CORNERS
        weights = (counts / counts.max()) ** 0.5
        panel.scatter(starts[:, 0], starts[:, 1], 4 + 36 * weights, model.color, lw=0, zorder=3)
        for start, end, weight in zip(starts, ends, weights, strict=True):
            arrow = {"arrowstyle": "->", "patchA": None, "shrinkA": 0, "shrinkB": 0}
            arrow |= {"color": model.color, "lw": 0.5 + weight, "alpha": 0.3 + 0.7 * weight}
            panel.annotate("", end, start, arrowprops=arrow, annotation_clip=False)
        for name, (x, y, side) in zip(names, NAME_PLACES, strict=True):
            panel.text(x, y, name, ha=side, va="center", size=7)
        panel.set(xlim=(-0.08, 1.08), ylim=(-0.14, 1), aspect="equal")
        panel.set_axis_off()
    return figure
