"""The tables and figures that place a study's models among a yardstick's known scores."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qbench.report.figures import style
from qbench.report.figures.style import BAND, GUIDE, label, marker, new_figure
from qbench.report.tables.layout import Column, Table, lay_out
from qbench.report.views import ModelLook
from qbench.study.config.entries import MODEL_CATALOG
from qbench.suite.against import NEW
from qbench.suite.yardsticks import Yardstick
from qbench.support.files import read_catalog
from qbench.verdicts.outputs import Row
from qbench.verdicts.wording.words import capitalised, counted

LOOK = ("title", "color", "family", "description", "variant_of", "swept")

Found = dict[str, Any]
Looks = Mapping[str, ModelLook]


def looks(new: Looks, titles: Mapping[str, str] = {}) -> dict[str, ModelLook]:
    """Of the built-in models, the study's and any others, by their names in the standings."""
    others = {name: ModelLook(name=name, title=text, color=GUIDE) for name, text in titles.items()}
    built_in = {
        name: ModelLook(name=name, **{key: entry[key] for key in LOOK if key in entry})
        for name, entry in read_catalog(MODEL_CATALOG).items()
    }
    own = {NEW + n: replace(m, name=NEW + n, title=f"{m.title} (new)") for n, m in new.items()}
    return others | built_in | own


def _ratio_title(yardstick: Yardstick, models: Looks) -> str:
    return f"{capitalised(yardstick.score_title)} ÷ that of {models[yardstick.reference].title}"


def _tables(yardstick: Yardstick, found: Found) -> str:
    return counted(len(found["datasets"]), f"{yardstick.tables} table")


def tables(yardstick: Yardstick, found: Found, models: Looks) -> dict[str, Table]:
    """By the ends of their names, which contents.py lists too."""
    standings = {name: dict(row) for name, row in found["standings"].items()}
    joined: dict[str, dict[str, Column]] = {"": {}, "_by_size": {}}
    for model, against in found["duels"].items():
        name, title = model.removeprefix(NEW), models[model].title
        wins = Column(f"{name}_win_rate", f"{title} wins on", ".0%")
        outcome = Column(f"{name}_outcome", f"{title} is", is_text=True)
        joined[""] |= {wins.key: wins, outcome.key: outcome}
        for rival, duel in against.items():
            standings[rival] |= {f"{name}_{key}": value for key, value in duel.items()}
    sizes: dict[tuple[str, str], Row] = {}
    for each in found["by_size"]:
        key = each["size"].replace(",", "").replace(" ", "_")
        heading = f"{each['size'].capitalize()} ({each['n_tables']})"
        joined["_by_size"][key] = Column(key, heading, interval=True)
        row = sizes.setdefault((each["model"], each["rival"]), {})
        row |= {key + end: each[f"ratio{end}"] for end in ("", "_low", "_high")}
        row["rival"] = f"÷ {models[each['rival']].title}"

    seeds = found.get("by_seed", {})
    rows: dict[str, Iterable[tuple[str, Row]]] = {
        "": standings.items(),
        "_by_size": [(m, row) for m in found["duels"] for k, row in sizes.items() if k[0] == m],
        "_by_table": [(row["model"], row) for row in found["by_table"]],
        "_by_seed": seeds.items(),
    }
    blanks = {"key": yardstick.score, "score": yardstick.score_title}
    blanks |= {"ratio": _ratio_title(yardstick, models), "tables": _tables(yardstick, found)}
    blanks["spread"] = " After ± is the standard deviation over the seeds." * bool(seeds)
    made = {}
    for end, own in rows.items():
        made[end] = lay_out(f"against{end}", [(models[m], row) for m, row in own], **blanks)
        made[end].columns.extend(joined.get(end, {}).values())
    return made


def standings_figure(yardstick: Yardstick, found: Found, models: Looks) -> Figure:
    ranked, ratio = found["standings"], f"{yardstick.score}_ratio"
    title = f"By {yardstick.score_title} on {_tables(yardstick, found)}, with 95% intervals"
    shown = [models[name] for name in ranked]
    # Published names are long, and differ at their ends.
    names = [label(model) if model.color != GUIDE else model.title for model in shown]
    figure, panels = style.rows_figure(title, names, 7.6, 0.17 * len(ranked) + 1.3, n_panels=2)
    for axes, key in zip(panels, ("mean_rank", ratio), strict=True):
        for place, (model, row) in enumerate(zip(shown, ranked.values(), strict=True)):
            if model.name.startswith(NEW):
                axes.axhspan(place - 0.5, place + 0.5, color=BAND, lw=0, zorder=0)
            numbers = style.with_ends(row, key)
            style.draw_interval(axes, place, numbers, False, **style.look_of(model))
        axes.grid(lw=0.3)
    panels[0].set_xlabel("Mean rank (1 is best)")
    panels[1].axvline(1, color=GUIDE, lw=0.8)
    panels[1].set(xlabel=_ratio_title(yardstick, models), xscale="log")
    panels[0].xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[1].xaxis.set(major_locator=MaxNLocator(7, steps=[1, 2, 5]), major_formatter="{x:g}")
    panels[1].minorticks_off()
    return figure


def cost_figure(yardstick: Yardstick, found: Found, models: Looks) -> Figure:
    """It has the models with a score on each table, and names the study's, rivals and the best."""
    ratio = f"{yardstick.score}_ratio"
    points = {
        name: (max(row["median_seconds"], 0.001), row[ratio])
        for name, row in found["standings"].items()
        if row["n_scored"] == len(found["datasets"])
    }
    title = f"The {yardstick.score_title} against training time, on {_tables(yardstick, found)}"
    axes = (figure := new_figure(title, 8.6, 4.4)).subplots()
    axes.axhline(1, color=GUIDE, lw=0.8)
    best = min(points, key=lambda name: points[name][1])
    new = [name for name in found["duels"] if name in points]
    rivals = [name for name in dict.fromkeys([*yardstick.rivals, best]) if name not in new]
    others = [point for name, point in points.items() if name not in (*new, *rivals)]
    # The variants of a sweep share their colour, and one line of the legend.
    for entry in dict.fromkeys(models[name].entry_title for name in new):
        own = [name for name in new if models[name].entry_title == entry]
        x, y = zip(*(points[name] for name in own), strict=True)
        model = models[own[0]]
        axes.plot(x, y, marker(model), c=model.color, ms=8, label=entry, zorder=4)
    for name, shape in zip(rivals, "s^vP*", strict=False):
        axes.plot(*points[name], shape, c="#333333", ms=6, label=models[name].title, zorder=3)
    rest = f"other {yardstick.known} models"
    axes.plot([x for x, _ in others], [y for _, y in others], "o", c="#bbbbbb", ms=4, label=rest)
    figure.legend(loc="outside right center")
    axes.set(xscale="log", yscale="log", ylabel=_ratio_title(yardstick, models))
    axes.set_xlabel("Median seconds for the search and fit on one table (lower left is best)")
    axes.yaxis.set(major_locator=MaxNLocator(14, steps=[1, 2, 5]), major_formatter="{x:g}")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    axes.grid(lw=0.3)
    return figure
