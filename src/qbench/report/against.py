"""The tables and figures that place a study's models among a yardstick's known scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qbench.report.figures import style
from qbench.report.figures.style import BAND, GUIDE, label, marker, name_rows, new_figure
from qbench.report.tables.layout import Column, Table
from qbench.report.views import ModelLook
from qbench.study.config.entries import MODEL_CATALOG
from qbench.suite.against import NEW
from qbench.suite.yardsticks import Yardstick
from qbench.support.files import read_catalog
from qbench.verdicts.wording.words import capitalised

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
    return f"{len(found['datasets'])} {yardstick.tables} tables"


def standings_table(yardstick: Yardstick, found: Found, models: Looks) -> Table:
    rows = {name: dict(row) for name, row in found["standings"].items()}
    columns = [
        Column("place", "Place", ".0f", interval=True),
        Column("mean_rank", "Mean rank", ".1f", interval=True),
        Column(f"{yardstick.score}_ratio", _ratio_title(yardstick, models), interval=True),
        Column("excess_ece", "ECE above floor", ".4f"),
        Column("excess_ece_scaled", "After temperature scaling", ".4f"),
        Column("cpu_seconds", "Search and fit, s", ",.3f", in_latex=False),
        Column("predict_cpu_seconds", "Predicting, s", ",.3f", in_latex=False),
    ]
    for model, against in found["duels"].items():
        name, title = model.removeprefix(NEW), models[model].title
        columns.append(Column(f"{name}_win_rate", f"{title} wins on", ".0%"))
        columns.append(Column(f"{name}_outcome", f"{title} is", is_text=True))
        for rival, duel in against.items():
            rows[rival] |= {f"{name}_{key}": value for key, value in duel.items()}
    caption = (
        f"Means over {_tables(yardstick, found)}, with [95% intervals]. A model wins on a table if "
        f"its {yardstick.score_title} is lower. Better and worse are significant at 5%."
    )
    if any(models[name].swept for name in rows):
        caption += " A sweep's variant is ranked without the others, so a place can occur twice."
    return Table(caption, columns, [(models[name], row) for name, row in rows.items()])


def seeds_table(yardstick: Yardstick, found: Found, models: Looks) -> Table:
    columns = [
        Column("n_seeds", "Seeds", "d"),
        Column("mean_score", f"Mean {yardstick.score_title}", ".4f", spread=True),
        Column("ratio", _ratio_title(yardstick, models), spread=True),
        Column("mean_rank", "Mean rank", ".1f", spread=True),
    ]
    caption = "What each seed alone would give: the mean ± the standard deviation over the seeds."
    rows = [(models[name], row) for name, row in found.get("by_seed", {}).items()]
    return Table(caption, columns, rows)


def sizes_table(yardstick: Yardstick, found: Found, models: Looks) -> Table:
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    columns = {"rival": Column("rival", "Divided by", is_name=True)}
    for each in found["by_size"]:
        key = each["size"].replace(",", "").replace(" ", "_")
        heading = f"{each['size'].capitalize()} ({each['n_tables']})"
        columns[key] = Column(key, heading, interval=True)
        row = rows.setdefault((each["model"], each["rival"]), {})
        row |= {key + end: each[f"ratio{end}"] for end in ("", "_low", "_high")}
        row["rival"] = f"÷ {models[each['rival']].title}"
    caption = (
        f"The {yardstick.score_title} as a ratio to another model's, by the size of the table: "
        "geometric means with [95% intervals], and the (number of tables). Below 1 is better. "
        "A model that lacks a score on one of the tables has no ratio."
    )
    ordered = [(models[m], row) for m in found["duels"] for k, row in rows.items() if k[0] == m]
    return Table(caption, list(columns.values()), ordered)


def details_table(yardstick: Yardstick, found: Found, models: Looks) -> Table:
    columns = [
        Column("dataset", "Table", is_name=True),
        *[Column("error", "Error", ".4f")] * (yardstick.score == "error"),
        Column("ratio", _ratio_title(yardstick, models)),
        Column("brier", "Brier", spread=True),
        Column("log_loss", "Log-loss", spread=True),
        Column("ece", "ECE", floor=True),
        Column("miscalibration", "Miscalibration", is_text=True),
    ]
    caption = "This study's models on each table, uncalibrated, with the ECE's (noise floor)."
    caption += " After ± is the standard deviation over the seeds." * bool(found.get("by_seed"))
    return Table(caption, columns, [(models[row["model"]], row) for row in found["by_table"]])


def standings_figure(yardstick: Yardstick, found: Found, models: Looks) -> Figure:
    ranked, ratio = found["standings"], f"{yardstick.score}_ratio"
    title = f"By {yardstick.score_title} on {_tables(yardstick, found)}, with 95% intervals"
    figure = new_figure(title, 7.6, 0.17 * len(ranked) + 1.3)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, key in zip(panels, ("mean_rank", ratio), strict=True):
        for place, (name, row) in enumerate(ranked.items()):
            if name.startswith(NEW):
                axes.axhspan(place - 0.5, place + 0.5, color=BAND, lw=0, zorder=0)
            model = models[name]
            style.draw_interval(axes, place, style.with_ends(row, key), model.color, marker(model))
        axes.grid(lw=0.3)
    # Published names are long, and differ at their ends.
    shown = [models[name] for name in ranked]
    name_rows(panels[0], [label(m) if m.color != GUIDE else m.title for m in shown])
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


# By the ends of their names, which contents.py lists too.
FIGURES = {"": standings_figure, "_cost": cost_figure}
TABLES = {"": standings_table, "_by_size": sizes_table, "_by_table": details_table}
TABLES["_by_seed"] = seeds_table
