"""The tables and sentences of docs/findings.md, as Markdown."""

import numpy as np
import pandas as pd

from benchmarks.findings.estimates import typical_difference
from benchmarks.findings.suite import CALIBRATORS, EXACT, SCORES, Suite
from qbench.metrics.comparison import LEVEL, Difference, holm
from qbench.report.figures.style import label
from qbench.suite.standings import REFERENCE, duels, mean_with_interval, standings

DEFAULT = "default_catboost"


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


def with_ends(row: pd.Series, key: str, digits: int) -> str:
    value, low, high = (f"{row[key + end]:.{digits}f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def geometric_mean(ratios: pd.Series) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*np.exp(mean_with_interval(np.log(ratios))))


def without_two_best(ratios: pd.Series) -> str:
    return f"{np.exp(np.log(ratios.sort_values().iloc[2:]).mean()):.3f}"


def models(suite: Suite) -> str:
    final, developed = (standings(suite.of(group)) for group in ("final", "development"))
    against = duels(suite.of("final"), EXACT, [name for name in suite.models if name != EXACT])
    flagged = suite.table("flagged").loc[suite.groups["final"]].sum()
    rows = []
    for name, row in final.iterrows():
        duel = against.get(name)
        rows.append(
            [
                label(suite.models[name]),
                with_ends(row, "mean_rank", 1),
                "1" if name == REFERENCE else with_ends(row, "brier_ratio", 3),
                f"{duel['win_rate']:.0%}" if duel else "",
                pvalue(duel["pvalue"]) if duel else "",
                f"{flagged[name]:.0f}",
                f"{row['cpu_seconds']:.2f}",
                f"{row['predict_cpu_seconds']:.3f}",
                f"{developed.loc[name, 'mean_rank']:.1f}",
            ]
        )
    header = ["Model", "Mean rank", "Brier ÷ CatBoost's", "ExactQMC wins on", "p"]
    header += ["Found miscalibrated", "Search and fit, s", "Predicting, s"]
    return markdown([*header, "Mean rank on the development tables"], rows)


def against_default(suite: Suite) -> str:
    brier, seconds = (suite.with_references(c) for c in ("brier", "fit_cpu_seconds"))
    names = [EXACT, "ensemble", REFERENCE, "lightgbm", "lr"]
    titles = {name: label(suite.models[name]) for name in names}
    rows = []
    for name, title in titles.items():
        ratios, shares = (each[name] / each[DEFAULT] for each in (brier, seconds))
        row = [title, geometric_mean(ratios), f"{ratios.median():.3f}"]
        row += [without_two_best(ratios)]
        row += [f"{ratios.max():.3f}, {suite.dataset_titles[ratios.idxmax()]}"]
        speed = [f"{np.exp(np.log(shares).mean()):.2g}", f"{(shares < 1).sum()}"]
        # An ensemble has no fit of its own.
        rows.append(row + (["", ""] if name == "ensemble" else speed))
    header = ["Model", "Brier ÷ default CatBoost's", "Median", "Without its two best tables"]
    return markdown(
        [*header, "Worst table", "One fit's time ÷ default CatBoost's", "Faster on"], rows
    )


def headline(suite: Suite) -> str:
    contrasts = family_contrasts(suite, "median")

    def verdict(score: str, calibrator: str) -> str:
        *_, difference, p = contrasts[score, calibrator]
        side = "better" if difference.mean < 0 else "worse"
        return f"{abs(difference.mean):.3f} {side}" if p <= LEVEL else "not significantly different"

    is_better = any(
        p <= LEVEL and d.mean < 0 for (s, _), (*_, d, p) in contrasts.items() if "ece" in s
    )
    final, brier = standings(suite.of("final")), suite.with_references("brier")
    places = final["mean_rank"].rank(method="min").astype(int)
    tuned = places[suite.quantum].idxmin()
    own, rival = final.loc[EXACT], final.loc[REFERENCE]
    outcome = duels(suite.of("final"), EXACT, [REFERENCE])[REFERENCE]["outcome"]
    return (
        f"**Better calibrated? {'In part' if is_better else 'No'}.** On {len(suite.datasets)} "
        "tables, the median tuned density-matrix classifier's class-wise calibration error is "
        f"{verdict('excess_classwise_ece', 'none')} than the median classical one's. Its "
        f"top-label error is {verdict('excess_ece', 'none')}. After temperature scaling, "
        f"the class-wise error is {verdict('excess_classwise_ece', 'temperature')}.\n\n"
        f"**Better?** On the {len(brier)} tables that no model was developed on, qbench's own "
        f"ExactQMC takes **place {places[EXACT]} of {len(places)}** by Brier score, and tuned "
        f"CatBoost place {places[REFERENCE]}. ExactQMC's score is "
        f"{with_ends(own, 'brier_ratio', 3)} times CatBoost's, which is "
        f"**{'not significant' if outcome == 'no evidence' else 'significant'}**, and "
        f"{without_two_best(brier[EXACT] / brier[REFERENCE])} times without its two best tables. "
        f"The next density-matrix model, {suite.models[tuned].title}, takes place "
        f"{places[tuned]}.\n\n"
        f"**At what cost?** ExactQMC needs no search. Its fit takes {own['cpu_seconds']:.1f} "
        f"processor seconds per table, and CatBoost's search and fit take "
        f"{rival['cpu_seconds']:.0f}. It takes "
        f"{own['predict_cpu_seconds'] / rival['predict_cpu_seconds']:.0f} times as long to predict."
    )


BLOCKS = {each.__name__: each for each in (headline, families, models, against_default)}
