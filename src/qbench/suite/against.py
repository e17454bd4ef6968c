"""Set a study's models beside the stored ones, as the key `against` of verdicts.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from qbench.suite import stored
from qbench.suite.standings import REFERENCE, TOO_FEW_TABLES, duels, standings

# In front of the name of a study's model, which may be that of a stored one. No name has a colon.
NEW = "new:"
LABELS = ["dataset", "model", "calibrator"]

Row = dict[str, Any]


def compare(metrics: pd.DataFrame, tables: list[str], titles: Mapping[str, str]) -> dict[str, Any]:
    """For each group of `tables`: the standings, and sentences on each model of `metrics`.

    `titles` has those of the stored models, and with NEW in front those of the study's.
    """
    old = stored.read_scores()
    new = metrics[stored.COLUMNS].assign(model=NEW + metrics["model"])
    numbers = dict.fromkeys(old.select_dtypes("number"), float)
    # A model that a study runs on only some tables has no score on the others.
    cells = pd.MultiIndex.from_product([new[key].unique() for key in LABELS], names=LABELS)
    new = new.set_index(LABELS).reindex(cells).reset_index()
    scores, found = pd.concat([old, new.astype(numbers)]), {}
    for group, names in stored.groups(tables).items():
        own = scores[scores["dataset"].isin(names)]
        ranked = standings(own).replace({np.nan: None}).to_dict("index")
        rivals = [model for model in ranked if not model.startswith(NEW)]
        pairs = {model: duels(own, model, rivals) for model in new["model"].unique()}
        found[group] = {
            "datasets": names,
            "sentences": [
                sentence
                for model, against in pairs.items()
                for sentence in _describe(model, ranked, against, titles, group, len(names))
            ],
            "standings": ranked,
            "duels": pairs,
        }
    return found


def _describe(
    model: str,
    ranked: dict[str, Row],
    against: dict[str, Row],
    titles: Mapping[str, str],
    group: str,
    n_tables: int,
) -> list[str]:
    row, rival, title = ranked[model], ranked[REFERENCE], titles[model]
    tables = f"{n_tables} {group} table{'s' * (n_tables > 1)}"
    if not row["n_scored"]:
        return [f"{title} has no score on the {tables}."]

    def with_interval(key: str, digits: int) -> str:
        value, low, high = (row[key + end] for end in ("", "_low", "_high"))
        ends = "" if low is None else f" (95% interval {low:.{digits}f} to {high:.{digits}f})"
        return f"{value:.{digits}f}{ends}"

    place = 1 + sum(other["mean_rank"] < row["mean_rank"] for other in ranked.values())
    sentences = [
        f"On {tables}, {title} takes place {place} of {len(ranked)} by Brier score, with a mean "
        f"rank of {with_interval('mean_rank', 1)}.",
        f"Its Brier score is {with_interval('brier_ratio', 3)} times {titles[REFERENCE]}'s, and "
        f"it wins on {against[REFERENCE]['win_rate']:.0%} of the tables.",
    ]
    if n_missing := n_tables - row["n_scored"]:
        sentences.append(
            f"It has no score on {n_missing} of them. There it is ranked last and loses, and its "
            "ratio, calibration and cost leave them out. The stored models' figures cover all."
        )
    outcomes = {
        side: [titles[name] for name, duel in against.items() if duel["outcome"] == side]
        for side in ("better", "worse")
    }
    shown = [f"It is significantly {s} than {', '.join(t)}." for s, t in outcomes.items() if t]
    if against[REFERENCE]["outcome"] == TOO_FEW_TABLES:
        shown = [f"These are {TOO_FEW_TABLES} whether it is better or worse than a stored model."]
    return [
        *sentences,
        *(shown or ["It is not significantly different from any stored model."]),
        f"Its mean ECE above the noise floor is {row['excess_ece']:z.4f}, and "
        f"{row['excess_ece_scaled']:z.4f} after temperature scaling. {titles[REFERENCE]}'s are "
        f"{rival['excess_ece']:z.4f} and {rival['excess_ece_scaled']:z.4f}.",
        f"Its search and fit take {row['cpu_seconds']:,.3f} processor seconds per table, and "
        f"{titles[REFERENCE]}'s took {rival['cpu_seconds']:,.3f} on the stored scores' machine.",
    ]
