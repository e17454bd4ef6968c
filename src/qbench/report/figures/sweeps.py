"""The scores of a sweep's variants, against the value of each swept argument."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qbench.report.figures import style
from qbench.report.views import Dataset, ModelView
from qbench.study.config.sweeps import in_words

SCORES = {"brier": "Brier score", "log_loss": "Log-loss", "ece": "ECE", "accuracy": "Accuracy"}
# Values that span this factor stand on a log axis.
LOG_SPAN = 30


def sweep(dataset: Dataset) -> Figure | None:
    arguments = list(dict.fromkeys(name for model in dataset.finished for name in model.swept))
    if not arguments:
        return None
    title = f"{dataset.title}: scores against the swept values, with 95% intervals"
    figure = style.new_figure(title, 10.4, 2.7 * len(arguments) + 0.4)
    grid = figure.subplots(len(arguments), len(SCORES), squeeze=False)
    for panels, argument in zip(grid, arguments, strict=True):
        _draw_row(panels, argument, [m for m in dataset.finished if argument in m.swept])
    return figure


def positions(values: Sequence[Any]) -> dict[str, float]:
    """Each value's place on the axis, by its words. Text follows the numbers, and null is last."""
    numbers = sorted({value for value in values if type(value) in (int, float)})
    places, positive = np.array(numbers, float), [number for number in numbers if number > 0]
    if positive and numbers[0] >= 0 and positive[-1] >= LOG_SPAN * positive[0]:
        # 0 stands one decade before the others.
        places = np.log10(np.maximum(places, positive[0] / 10))
    found = dict(zip(map(in_words, numbers), places.tolist(), strict=True))
    step = np.ptp(places) / (len(places) - 1) if len(places) > 1 else 1
    for value in sorted(values, key=lambda value: value is None):
        found.setdefault(in_words(value), max(found.values(), default=0) + step)
    return found


def _draw_row(panels: Sequence[Axes], argument: str, models: list[ModelView]) -> None:
    """A colour stands for an entry, and a kind of line for the values of its other arguments."""
    places = positions([model.swept[argument] for model in models])
    lines: dict[tuple[str | None, str], list[tuple[float, ModelView]]] = {}
    for model in models:
        others = ", ".join(f"{k} = {in_words(v)}" for k, v in model.swept.items() if k != argument)
        place = places[in_words(model.swept[argument])]
        lines.setdefault((model.variant_of, others), []).append((place, model))
    kinds = zip(cycle(("-", "--", ":", "-.")), cycle("os^vPX*"))
    looks = dict(zip(dict.fromkeys(others for _, others in lines), kinds, strict=False))

    # The lines stand slightly apart, so that each interval can be seen.
    offsets = np.arange(len(lines)) - (len(lines) - 1) / 2
    offsets *= min(0.015, 0.1 / len(lines)) * np.ptp(list(places.values()))
    for offset, ((_, others), points) in zip(offsets, lines.items(), strict=True):
        own = [model for _, model in sorted(points, key=lambda point: point[0])]
        x = offset + np.sort([place for place, _ in points])
        # Null is no point on the way, so no line leads to it.
        n_joined = sum(model.swept[argument] is not None for model in own)
        (line, mark), color = looks[others], own[0].color
        for axes, score in zip(panels, SCORES, strict=True):
            y, low, high = np.transpose([style.with_ends(model.scores, score) for model in own])
            axes.vlines(x, low, high, color, alpha=0.35, linewidth=0.8)
            axes.plot(x[:n_joined], y[:n_joined], color=color, linestyle=line, linewidth=1)
            axes.plot(x, y, mark, color=color, markersize=3.5)
        floors = [model.scores["ece_floor"] for model in own]
        panels[2].plot(x, floors, "_", color=style.GUIDE, markersize=9, zorder=0)

    names = [style.shorten(name, 12) for name in places]
    slant: dict = {"rotation": 45, "ha": "right"} if len("".join(names)) > 18 else {}
    for axes, heading in zip(panels, SCORES.values(), strict=True):
        axes.set_xticks(list(places.values()), names, **slant)
        axes.set(title=heading, xlabel=style.shorten(argument, 24), xmargin=0.08)
    panels[2].set(title="ECE (dash: noise floor)", ylim=(0, None))
    entries = {m.entry_title: {"color": m.color, "linewidth": 3} for m in models}
    for others, (line, mark) in looks.items() if len(looks) > 1 else ():
        entries[others or "no other argument"] = {"c": "k", "ls": line, "marker": mark, "lw": 1}
    named = [(style.shorten(text, 34), look) for text, look in entries.items()]
    style.legend(panels[-1], named, loc="upper left", bbox_to_anchor=(1, 1))
