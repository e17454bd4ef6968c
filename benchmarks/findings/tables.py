"""The tables and sentences of docs/findings.md, as Markdown."""

import pandas as pd

from benchmarks.findings.estimates import mean_with_interval, typical_difference
from benchmarks.findings.suite import (
    CALIBRATORS,
    DEVELOPMENT,
    EXACT,
    PLANNED_CONTRASTS,
    SCORES,
    THESIS,
    Suite,
)
from qbench.metrics.comparison import LEVEL, Difference, holm
from qbench.report.figures.style import label


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def number(value: float, sign: str = "") -> str:
    return f"{value:{sign}z.4f}".replace("-", "−")


def interval(found: Difference) -> str:
    return f"{number(found.mean, '+')} ({number(found.low, '+')} to {number(found.high, '+')})"


def pvalue(value: float) -> str:
    text = "< 0.001" if value < 0.001 else f"{value:.3f}"
    return f"**{text}**" if value <= LEVEL else text


def rank(values: pd.Series) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*mean_with_interval(values))


def family_contrasts(suite: Suite, summary: str) -> dict[tuple[str, str], tuple]:
    """By score and calibrator: each family's values, their difference, and its adjusted p-value."""
    found = {}
    for score in SCORES:
        for calibrator in CALIBRATORS:
            table = suite.table(score, calibrator)
            ours, theirs = (table[m].agg(summary, axis=1) for m in (suite.quantum, suite.classical))
            found[score, calibrator] = ours, theirs, typical_difference(ours - theirs)
    adjusted = holm([difference.pvalue for *_, difference in found.values()])
    return {key: (*found[key], p) for key, p in zip(found, adjusted, strict=True)}


def families(suite: Suite) -> str:
    rows, by_mean = [], family_contrasts(suite, "mean")
    for key, (ours, theirs, difference, p) in family_contrasts(suite, "median").items():
        row = [f"{SCORES[key[0]]}, {CALIBRATORS[key[1]]}", f"{(ours < theirs).sum()}"]
        row += [interval(difference), pvalue(p)]
        rows.append([*row, interval(by_mean[key][2]), pvalue(by_mean[key][3])])
    header = ["Score", f"Lower on, of {len(suite.datasets)}", "Median models' difference", "p"]
    return markdown([*header, "Family means' difference", "p"], rows)


def models(suite: Suite) -> str:
    rows = []
    for name in suite.by_rank():
        flagged = [str(suite.table("flagged", c)[name].sum()) for c in CALIBRATORS]
        cost, predicting = (suite.table(c)[name].sum() for c in ("cost", "predict_cpu_seconds"))
        row = [label(suite.models[name]), rank(suite.ranks()[name])]
        row += [f"{suite.ranks('temperature')[name].mean():.1f}", " / ".join(flagged)]
        rows.append([*row, f"{cost:.0f}", f"{predicting:.1f}"])
    header = ["Model", "Mean Brier rank", "After temperature"]
    header += ["Found miscalibrated: " + " / ".join(CALIBRATORS.values())]
    return markdown([*header, "Search and fit, s", "Predicting, s"], rows)


def _contrasts(suite: Suite, datasets: list[str]) -> str:
    brier, ranks = suite.table("brier").loc[datasets], suite.ranks().loc[datasets]
    searches = suite.table("search_cost").loc[datasets].sum()
    own_cost = suite.table("cost").loc[datasets, EXACT].sum()
    places = ranks.mean().rank(method="min").astype(int)
    found = {name: typical_difference(brier[EXACT] - brier[name]) for name in PLANNED_CONTRASTS}
    rows = [[label(suite.models[EXACT]), rank(ranks[EXACT]), str(places[EXACT]), "", "", "", ""]]
    for name, p in zip(found, holm([each.pvalue for each in found.values()]), strict=True):
        row = [label(suite.models[name]), rank(ranks[name]), str(places[name])]
        row += [str((brier[EXACT] < brier[name]).sum()), interval(found[name]), pvalue(p)]
        rows.append([*row, f"{own_cost / searches[name]:.2f}"])
    header = ["Model", "Mean rank", "Place", f"ExactQMC better on, of {len(datasets)}"]
    header += ["ExactQMC's Brier minus the model's", "p", "ExactQMC's fit ÷ the model's search"]
    together = searches[THESIS].sum()
    return (
        f"{markdown(header, rows)}\n\nExactQMC's fits took {own_cost:.0f} s, which is "
        f"{own_cost / together:.2f} of the {together:.0f} s that the four thesis models' searches "
        "took together."
    )


def unseen(suite: Suite) -> str:
    return _contrasts(suite, suite.unseen)


def development(suite: Suite) -> str:
    return _contrasts(suite, DEVELOPMENT)


def datasets(suite: Suite) -> str:
    brier, ranks, rows = suite.table("brier"), suite.ranks(), []
    columns = (suite.table(c)[EXACT] for c in ("n_test", "brier_low", "brier_high", "flagged"))
    for name, n_test, low, high, flagged in zip(suite.datasets, *columns, strict=True):
        best = brier.loc[name].drop(EXACT).idxmin()
        row = [suite.dataset_titles[name], "development" if name in DEVELOPMENT else "unseen"]
        row += [f"{n_test:,.0f}", f"{brier.loc[name, EXACT]:.4f} ({low:.4f} to {high:.4f})"]
        row += [f"{ranks.loc[name, EXACT]:g}", "yes" if flagged else "no"]
        rows.append([*row, f"{label(suite.models[best])}, {brier.loc[name, best]:.4f}"])
    header = ["Data set", "Group", "Test rows", "ExactQMC's Brier", "Its rank"]
    return markdown([*header, "Found miscalibrated", "Best other model"], rows)


def headline(suite: Suite) -> str:
    contrasts = family_contrasts(suite, "median")

    def verdict(calibrator: str) -> str:
        *_, difference, p = contrasts["excess_ece", calibrator]
        shown = "better" if difference.mean < 0 else "worse"
        return shown if p <= LEVEL else "not measurably better or worse"

    before, after = (interval(contrasts["excess_ece", c][2]) for c in ("none", "temperature"))
    ranks = suite.ranks().loc[suite.unseen].mean()
    rival = ranks.drop(EXACT).idxmin()
    brier = suite.table("brier").loc[suite.unseen]
    is_shown = typical_difference(brier[EXACT] - brier[rival]).pvalue <= LEVEL
    return (
        f"On {len(suite.datasets)} tables, tuned density-matrix classifiers are "
        f"**{verdict('none')} calibrated** than classical ones: "
        "the median models' ECE above the noise floor differs "
        f"by {before}. After temperature scaling they are {verdict('temperature')}, at {after}. "
        f"qbench's own ExactQMC needs no search, and takes **place "
        f"{ranks.rank(method='min')[EXACT]:.0f} of {len(ranks)}** by Brier score on the "
        f"{len(suite.unseen)} tables that it was not developed on. Its mean rank is "
        f"{ranks[EXACT]:.1f}, and that of the best other model, {suite.models[rival].title}, is "
        f"{ranks[rival]:.1f}" + ("." if is_shown else ": a gap that may be chance.")
    )


BLOCKS = {
    each.__name__: each for each in (headline, families, models, unseen, development, datasets)
}
