"""The tables and sentences of docs/findings.md, as Markdown."""

from typing import Any

import pandas as pd

from benchmarks.findings.estimates import typical_difference
from benchmarks.findings.suite import CALIBRATORS, EXACT, SCORES, Suite
from qbench.metrics.comparison import LEVEL, Difference, holm
from qbench.report.figures.style import label
from qbench.suite.standings import standings

REFERENCE = "catboost"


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


def with_ends(row: Any, key: str, digits: int) -> str:
    return in_brackets([row[key + end] for end in ("", "_low", "_high")], digits)


def in_brackets(values: list[float], digits: int = 3) -> str:
    return "{} ({} to {})".format(*(f"{value:.{digits}f}" for value in values))


def models(suite: Suite) -> str:
    flagged = suite.table("flagged").sum()
    rows = [
        [
            label(suite.models[name]),
            with_ends(row, "mean_rank", 1),
            "1" if name == REFERENCE else with_ends(row, "brier_ratio", 3),
            number(row["excess_ece"]),
            f"{flagged[name]:.0f}",
            f"{row['cpu_seconds']:.2f}",
        ]
        for name, row in standings(suite.rows, "brier", REFERENCE).iterrows()
    ]
    header = ["Model", "Mean rank", "Brier ÷ CatBoost's", "ECE above its floor"]
    return markdown([*header, "Found miscalibrated", "Search and fit, s"], rows)


def tabarena(suite: Suite) -> str:
    rows = [
        [
            label(suite.models[name]),
            with_ends(own, "place", 0),
            with_ends(own, "error_ratio", 3),
            f"{own['win_rate']:.0%}",
            "{1:.2f}, {0}".format(*own["worst"]),
            f"{own['mean_brier']:.4f}",
            number(own["excess_ece"]),
            f"{own['cpu_seconds']:.1f}",
        ]
        for name, own in sorted(suite.tabarena.items(), key=lambda item: item[1]["mean_rank"])
    ]
    header = ["Model", f"Place of {suite.tabarena[EXACT]['n_methods']}"]
    header += ["Error ÷ default CatBoost's", "Wins against it on", "Worst table", "Brier"]
    return markdown([*header, "ECE above its floor", "Search and fit, s"], rows)


def by_size(suite: Suite) -> str:
    found = pd.DataFrame(suite.tabarena[EXACT]["by_size"])
    sizes = found.drop_duplicates("size")
    header = [f"{row['size'].capitalize()} ({row['n_tables']})" for _, row in sizes.iterrows()]
    rows = [
        [rival, with_ends(own.iloc[0], "ratio", 3), *(f"{r:.3f}" for r in own["ratio"].iloc[1:])]
        for rival, own in found.groupby("rival", sort=False)
    ]
    halves = (
        in_brackets(suite.tabarena[EXACT][f"{half}_half"]) for half in ("development", "final")
    )
    return markdown(["ExactQMC's error ÷ that of", *header], rows) + (
        "\n\n**ExactQMC was developed on half of these tables.** There its error is {} times "
        "default CatBoost's. On the other half, which was scored once the model was fixed, it is "
        "{}.".format(*halves)
    )


def twins(suite: Suite) -> str:
    checked = {name: own["twin"] for name, own in suite.tabarena.items() if "twin" in own}
    rows = [
        [f"`{name}` ÷ {twin}", in_brackets(small), in_brackets(whole), f"{worst:.2f}"]
        for name, (twin, small, whole, worst) in checked.items()
    ]
    return markdown(["Our error ÷ the published one", "Up to 20,000 rows", "All", "Worst"], rows)


def headline(suite: Suite) -> str:
    contrasts = family_contrasts(suite, "median")

    def verdict(score: str, calibrator: str) -> str:
        *_, difference, p = contrasts[score, calibrator]
        side = "better" if difference.mean < 0 else "worse"
        return f"{abs(difference.mean):.3f} {side}" if p <= LEVEL else "not significantly different"

    is_better = any(
        p <= LEVEL and d.mean < 0 for (s, _), (*_, d, p) in contrasts.items() if "ece" in s
    )
    own, boosting, thesis = (suite.tabarena[name] for name in (EXACT, REFERENCE, "kqm"))
    ratio = {(row["rival"], row["size"]): row["ratio"] for row in own["by_size"]}
    outcomes = list(own["outcomes"].values())
    return (
        f"**Better?** On {own['n_scored']} of TabArena's 38 tables, qbench's own ExactQMC takes "
        f"**place {own['place']:.0f} of {own['n_methods']}** (95% interval "
        f"{own['place_low']:.0f} to {own['place_high']:.0f}) beside the published methods. "
        f"Its error is {with_ends(own, 'error_ratio', 3)} times default CatBoost's, "
        f"{ratio['RealMLP (tuned + ensemble)', 'all']:.2f} times tuned and ensembled RealMLP's, "
        f"and {ratio['TabICLv2 (default)', 'all']:.2f} times TabICLv2's. It is significantly "
        f"better than {outcomes.count('better')} of the methods, and worse than "
        f"{outcomes.count('worse')}. On the half of the tables that it was not developed on, "
        f"the ratio to CatBoost is {in_brackets(own['final_half'])}. The thesis's KQM takes "
        f"place {thesis['place']:.0f}.\n\n"
        f"**Better calibrated? {'In part' if is_better else 'No'}.** On our suite of "
        f"{len(suite.datasets)} tables, the median trained density-matrix classifier's class-wise "
        f"calibration error is {verdict('excess_classwise_ece', 'none')} than the median classical "
        f"one's. Its top-label error is {verdict('excess_ece', 'none')}. After temperature "
        f"scaling, the class-wise error is {verdict('excess_classwise_ece', 'temperature')}.\n\n"
        f"**At what cost?** ExactQMC needs no search. Its fit takes {own['cpu_seconds']:.1f} "
        f"processor seconds per TabArena table, and our CatBoost's three trials and fit take "
        f"{boosting['cpu_seconds']:.1f}. It takes "
        f"{own['predict_cpu_seconds'] / boosting['predict_cpu_seconds']:.0f} times as long to "
        "predict."
    )


BLOCKS = {each.__name__: each for each in (headline, tabarena, by_size, twins, families, models)}
