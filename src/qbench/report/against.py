"""The tables and figures of the standings beside the suite's stored scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qbench.report.figures.style import BAND, GUIDE, label, marker, name_rows, new_figure
from qbench.report.tables.layout import Column, Table
from qbench.report.views import ModelLook
from qbench.study.config.entries import MODEL_CATALOG
from qbench.suite.against import NEW
from qbench.support.files import read_catalog

LOOK = ("title", "color", "family", "description")
COLUMNS = [
    Column("mean_rank", "Mean rank", ".1f", interval=True),
    Column("brier_ratio", "Brier ÷ CatBoost's", interval=True),
    Column("excess_ece", "ECE above floor", ".4f"),
    Column("excess_ece_scaled", "After temperature scaling", ".4f"),
    Column("cpu_seconds", "Search and fit, s", ",.3f"),
    Column("predict_cpu_seconds", "Predicting, s", ",.3f"),
]


def looks(new: Mapping[str, ModelLook]) -> dict[str, ModelLook]:
    """Of the built-in models and the study's, by their names in the standings."""
    built_in = {
        name: ModelLook(name=name, **{key: entry[key] for key in LOOK if key in entry})
        for name, entry in read_catalog(MODEL_CATALOG).items()
    }
    own = (ModelLook(name=NEW + n, **{k: getattr(m, k) for k in LOOK}) for n, m in new.items())
    return built_in | {look.name: replace(look, title=f"{look.title} (new)") for look in own}


def standings_table(group: str, found: dict[str, Any], models: Mapping[str, ModelLook]) -> Table:
    rows, columns = {name: dict(row) for name, row in found["standings"].items()}, list(COLUMNS)
    for model, against in found["duels"].items():
        name, title = model.removeprefix(NEW), models[model].title
        columns.append(Column(f"{name}_win_rate", f"{title} wins on", ".0%"))
        columns.append(Column(f"{name}_outcome", f"{title} is", is_text=True))
        for rival, duel in against.items():
            rows[rival] |= {f"{name}_{key}": value for key, value in duel.items()}
    caption = (
        f"Means over {len(found['datasets'])} {group} tables, with [95% intervals]. A model wins "
        "on a table if its Brier score is lower. Better and worse are significant at 5%."
    )
    return Table(caption, columns, [(models[name], row) for name, row in rows.items()])


def standings_figure(group: str, found: dict[str, Any], models: Mapping[str, ModelLook]) -> Figure:
    ranked = found["standings"]
    title = f"Brier score on {len(found['datasets'])} {group} tables, with 95% intervals"
    figure = new_figure(title, 7.2, 0.2 * len(ranked) + 1.1)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, key in zip(panels, ("mean_rank", "brier_ratio"), strict=True):
        for place, (name, row) in enumerate(ranked.items()):
            if name.startswith(NEW):
                axes.axhspan(place - 0.5, place + 0.5, color=BAND, lw=0, zorder=0)
            axes.plot([row[f"{key}_low"], row[f"{key}_high"]], [place] * 2, c=models[name].color)
            axes.plot([row[key]], [place], marker(models[name]), c=models[name].color)
        axes.grid(lw=0.3)
    name_rows(panels[0], [label(models[name]) for name in ranked])
    panels[0].set_xlabel("Mean rank (1 is best)")
    panels[1].axvline(1, color=GUIDE, lw=0.8)
    panels[1].set(xlabel="Ratio to CatBoost's (lower is better)", xscale="log")
    panels[0].xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[1].xaxis.set(major_locator=MaxNLocator(7, steps=[1, 2, 5]), major_formatter="{x:g}")
    panels[1].minorticks_off()
    return figure
