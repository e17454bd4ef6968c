"""A table whose true risks are known, with times, sites and existing scores."""

import numpy as np
import pandas as pd
from scipy.special import expit
from support import small_plan

NOT_FEATURES = ("year", "true risk", "old score", "points", "stage")


def cohort(n=400, seed=0, north_shift=0.0):
    """`north_shift` raises the log-odds of one site, which no column tells the models."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n).round(1),
            "marker": rng.normal(0, 1, n).round(3),
            "noise": rng.normal(0, 1, n).round(3),
            "sex": rng.choice(["F", "M"], n),
            "site": rng.choice(["north", "south", "west"], n),
            "year": rng.integers(2010, 2020, n),
        }
    )
    by_age = (table["age"] - 60) / 15 - 0.5
    risk = expit(by_age + 1.5 * table["marker"] + north_shift * (table["site"] == "north"))
    table["true risk"], table["old score"] = risk.round(4), expit(by_age).round(2)
    table["points"] = (table["age"] // 5).astype(int)
    table["stage"] = pd.cut(table["age"], [0, 55, 65, 200], labels=["I", "II", "III"]).astype(str)
    table["outcome"] = np.where(rng.random(n) < risk, "died", "lived")
    return table


def cohort_entry(table=None, test=None, **keys):
    """Save the tables in the working folder. Columns that no key names are no features."""
    (table := cohort() if table is None else table).to_csv("cohort.csv", index=False)
    if test is not None:
        test.to_csv("second.csv", index=False)
        keys["test"] = "second.csv"
    drop = [name for name in (*NOT_FEATURES, "site") if name in table and name not in keys.values()]
    entry = {"name": "cohort", "path": "cohort.csv", "target": "outcome", "positive": "died"}
    return entry | {"drop": drop} | keys


def cohort_plan(table=None, test=None, study=None, **keys):
    return small_plan(datasets=[cohort_entry(table, test, **keys)], **(study or {}))
