"""Set a study's models beside the known ones, as the key `against` of verdicts.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from qbench.suite.standings import TOO_FEW_TABLES, by_table, duels, ratios, standings
from qbench.suite.stored import COLUMNS
from qbench.suite.yardsticks import Yardstick
from qbench.verdicts.options import RAW

# In front of the name of a study's model, which may be that of a known one. No name has a colon.
NEW = "new:"
LABELS = ["dataset", "model", "calibrator"]
SIZES = {
    "all": (0, np.inf),
    "under 2,500 rows": (0, 2499),
    "2,500 to 10,000 rows": (2500, 10_000),
    "over 10,000 rows": (10_001, np.inf),
}
PER_TABLE = ["brier", "log_loss", "ece", "ece_floor", "miscalibration"]
MOST_NAMED, FEW_TABLES = 8, 16

Row = dict[str, Any]


def compare(
    yardstick: Yardstick,
    known: pd.DataFrame,
    metrics: pd.DataFrame,
    n_rows: Mapping[str, int],
    titles: Mapping[str, str],
) -> Row:
    """The standings on the tables of `n_rows`, and sentences on each model of `metrics`.

    `titles` has those of the `known` models, and with NEW in front those of the study's.
    """
    score, tables = yardstick.score, list(n_rows)
    # A model that a study runs on only some tables has no score on the others.
    levels = tables, NEW + metrics["model"].unique(), metrics["calibrator"].unique()
    cells = pd.MultiIndex.from_product(levels, names=LABELS)
    new = metrics.assign(model=NEW + metrics["model"]).set_index(LABELS).reindex(cells)
    numbers = [name for name in dict.fromkeys([*COLUMNS, score]) if name not in LABELS]
    both = [known[known["dataset"].isin(tables)], new[numbers].astype(float).reset_index()]
    table = by_table(scores := pd.concat(both), score)

    ranked = _plain(standings(scores, score, yardstick.reference)).to_dict("index")
    rivals = [model for model in ranked if not model.startswith(NEW)]
    pairs = {model: duels(table, model, rivals) for model in levels[1]}
    raw = new.xs(RAW, level="calibrator").reindex(columns=list(dict.fromkeys([score, *PER_TABLE])))
    raw["ratio"] = table.div(table[yardstick.reference], axis=0).stack()
    found = {
        "datasets": tables,
        "standings": ranked,
        "duels": pairs,
        "by_size": _by_size(table, list(pairs), yardstick, pd.Series(n_rows)),
        "by_table": _plain(raw.reset_index()).to_dict("records"),
        "titles": {model: titles[model] for model in ranked},
    }
    # A paragraph for each model.
    return found | {"sentences": [" ".join(_describe(model, found, yardstick)) for model in pairs]}


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """JSON has no NaN."""
    return frame.astype(object).where(frame.notna(), None)


def _by_size(
    table: pd.DataFrame, models: list[str], yardstick: Yardstick, n_rows: pd.Series
) -> list[Row]:
    rows = []
    for size, ends in SIZES.items():
        if len(own := table.loc[n_rows.index[n_rows.between(*ends)]]):
            for rival in yardstick.rivals:
                found = ratios(own[[*models, rival]], rival).loc[models]
                # A mean over fewer tables would reward a model for failing on the hard ones.
                found = _plain(found.where(own[models].notna().all(), axis=0))
                labels = {"rival": rival, "size": size, "n_tables": len(own)}
                rows += [{"model": m} | labels | row for m, row in found.to_dict("index").items()]
    return rows


def _describe(model: str, found: Row, yardstick: Yardstick) -> list[str]:
    ranked, titles, against = found["standings"], found["titles"], found["duels"][model]
    row, title, n_tables = ranked[model], titles[model], len(found["datasets"])
    reference, score = yardstick.reference, yardstick.score_title
    tables = f"{n_tables} {yardstick.tables} table{'s' * (n_tables > 1)}"
    if not row["n_scored"]:
        return [f"{title} has no score on the {tables}."]

    def interval(key: str, digits: int) -> str:
        low, high = row[f"{key}_low"], row[f"{key}_high"]
        return "" if low is None else f" (95% interval {low:.{digits}f} to {high:.{digits}f})"

    ratio = f"{yardstick.score}_ratio"
    sentences = [
        f"On {tables}, {title} takes place {row['place']:.0f} of {len(ranked)}"
        f"{interval('place', 0)} by {score}, with a mean rank of {row['mean_rank']:.1f}.",
        f"Its {score} is {row[ratio]:.3f}{interval(ratio, 3)} times that of {titles[reference]}, "
        f"and it wins on {against[reference]['win_rate']:.0%} of the tables.",
    ]
    if n_missing := n_tables - row["n_scored"]:
        sentences.append(
            f"It has no score on {n_missing} of them. There it is ranked last and loses. Its other "
            "figures leave them out, so they cannot be compared with another model's."
        )
    sentences += _describe_tests(against, titles, yardstick, n_tables)
    calibration = f"Its mean Brier score is {row['mean_brier']:.3f}. Its mean ECE above the noise "
    sentences.append(f"{calibration}floor is {_excess(row)}.")
    if ranked[reference]["excess_ece"] is not None:
        sentences[-1] += f" That of {titles[reference]} is {_excess(ranked[reference])}."
    return [
        *sentences,
        f"Its search and fit take {_seconds(row)} processor seconds per table, and "
        f"{titles[reference]} took {_seconds(ranked[reference])} s on another machine.",
    ]


def _describe_tests(
    against: Row, titles: Mapping[str, str], yardstick: Yardstick, n_tables: int
) -> list[str]:
    kind, sentences = f"{yardstick.known} model", []
    if against[yardstick.reference]["outcome"] == TOO_FEW_TABLES:
        return [f"These are {TOO_FEW_TABLES} whether it is better or worse than a {kind}."]
    for side in ("better", "worse"):
        if beaten := [titles[name] for name, duel in against.items() if duel["outcome"] == side]:
            counted = f"{len(beaten)} of the {len(against)} {kind}s"
            named = ", ".join(beaten) if len(beaten) <= MOST_NAMED else counted
            sentences.append(f"It is significantly {side} than {named}.")
    sentences = sentences or [f"It is not significantly different from any {kind}."]
    few = "On so few tables, only a win or a loss on nearly all of them is significant."
    return sentences + [few] * (n_tables < FEW_TABLES)


def _seconds(row: Row) -> str:
    return f"{row['cpu_seconds']:,.{2 if row['cpu_seconds'] < 10 else 0}f}"


def _excess(row: Row) -> str:
    scaled = row["excess_ece_scaled"]
    after = "" if scaled is None else f", and {scaled:z.4f} after temperature scaling"
    return f"{row['excess_ece']:z.4f}{after}"
