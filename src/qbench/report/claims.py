"""A verdict as short lines for the page. Each claim gives its size, and links to its evidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qbench.report.views import Dataset, ModelView
from qbench.verdicts.options import RAW
from qbench.verdicts.sentences import MAX_NAMED, recalibration_effects
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.words import direction_in_words, listing, rounded_up

# A calibrator that harms may still straighten the diagram. The change in the score shows the harm.
EVIDENCE = {"helps": "figure-{}/recalibrated", "harms": "table-{}/recalibration"}


@dataclass(frozen=True)
class Link:
    text: str
    anchor: str
    size: str = ""


@dataclass(frozen=True)
class Claim:
    label: str
    links: Sequence[Link] = ()
    text: str = ""


def size(value: float) -> str:
    """Three decimals, or more if a significant effect would otherwise look like 0."""
    decimals = 3 if not value else min(8, max(3, -math.floor(math.log10(abs(value)))))
    return f"{abs(value):.{decimals}f}"


def signed(change: float) -> str:
    return ("+" if change > 0 else "−") + size(change)


def dataset_claims(dataset: Dataset, verdict: Verdict) -> Iterator[Claim]:
    """All of the verdict but its recommendation and cautions, which stand above these."""
    models, sentences = {m.name: m for m in dataset.finished}, verdict["sentences"]
    board, tests = (f"table-{dataset.name}/{name}" for name in ("leaderboard", "tests"))
    if len(models) > 1:
        best = models[verdict["best"]]
        yield Claim("Best test score", [Link(best.title, best.anchor, _brier(best))])
    if "differences" in verdict["untested"]:
        yield Claim("Differences", text=sentences["undecided"])
    elif verdict["tied_with_best"]:
        bounds = [b for m in verdict["tied_with_best"] if (b := verdict["at_most_worse"][m])]
        tied = [models[name].title for name in verdict["tied_with_best"]]
        who = listing(tied) if len(tied) <= MAX_NAMED else f"{len(tied)} models"
        at_most = f"at most {rounded_up(max(bounds))} worse" if bounds else ""
        link = Link(who, f"table-{dataset.name}/scores", at_most)
        yield Claim("Not significantly different from it", [link])
    if worse := [models[name] for name in verdict["worse_than_best"]]:
        gaps = [_gap(dataset, model) for model in worse]
        links = [Link(m.title, tests, f"by {gap}") for m, gap in zip(worse, gaps, strict=True)]
        summary = Link(f"{len(worse)} models", tests, f"by {gaps[0]} to {gaps[-1]}")
        yield Claim("Shown to be worse", links if len(worse) <= MAX_NAMED else [summary])

    faults: dict[str, list[Link]] = {}
    for name, found in verdict["miscalibrated"].items():
        faults.setdefault(_fault_label(found), []).append(fault_link(models[name]))
    yield from (Claim(label, links) for label, links in faults.items())
    if rest := [model for name, model in models.items() if name not in verdict["miscalibrated"]]:
        who = f"{len(rest)} models" if len(rest) > 1 else rest[0].title
        yield _no_fault(verdict, rest, who, f"figure-{dataset.name}/reliability")
    yield from _effects(dataset, verdict, dataset.ranked)

    for topic in ("decisions", "subgroups", "periods"):
        if topic in sentences:
            link = Link("Details", f"{dataset.anchor}/{topic}")
            yield Claim(topic.capitalize(), [link], sentences[topic])
    if "families" in sentences:
        yield Claim("Quantum or classical", [Link("Leaderboard", board)], sentences["families"])
    if "class_shares" in sentences:
        yield Claim("Against no model", text=sentences["class_shares"])


def model_claims(dataset: Dataset, verdict: Verdict, model: ModelView) -> Iterator[Claim]:
    board, best = f"table-{dataset.name}/leaderboard", dataset.ranked[0]
    place = f"place {dataset.ranked.index(model) + 1} of {len(dataset.ranked)}"
    interval = f"95% interval {model.scores['brier_low']:.3f} to {model.scores['brier_high']:.3f}"
    yield Claim("Test score", [Link(place, board, f"{_brier(model)}, {interval}")])
    if is_untested := "differences" in verdict["untested"]:
        yield Claim("Differences", text=verdict["sentences"]["undecided"])
    elif model.name in verdict["worse_than_best"]:
        link = Link(f"{_gap(dataset, model)} behind {best.title}", f"table-{dataset.name}/tests")
        yield Claim("Shown to be worse", [link])
    elif model is not best:
        bound = verdict["at_most_worse"][model.name]
        at_most = "" if bound is None else f"at most {rounded_up(bound)} worse"
        yield Claim("Not significantly different from the best", [Link(best.title, board, at_most)])
    if model.name not in verdict["beat_class_shares"] and not is_untested:
        brier = f"Brier {model.scores['brier_uncertainty']:.3f}"
        link = Link("always predicting the class shares", "reading", brier)
        yield Claim("Not shown to beat", [link])
    if found := verdict["miscalibrated"].get(model.name):
        yield Claim(_fault_label(found), [fault_link(model)])
    else:
        yield _no_fault(verdict, [model], model.title, f"figure-{model.place}/reliability")
    yield from _effects(dataset, verdict, [model])
    if model.name in verdict["ensembles"]:
        titles = {other.name: other for other in dataset.finished}
        weights = verdict["ensembles"][model.name].items()
        links = [Link(titles[m].title, titles[m].anchor, f"{weight:.0%}") for m, weight in weights]
        yield Claim("Members", links)
    if (seconds := model.training_seconds) is not None:
        spent = f"{seconds:,.2f} s to search and fit in one outer fold"
        yield Claim("Cost", [Link(spent, f"figure-{dataset.name}/time")])


def fault_link(model: ModelView) -> Link:
    """Lead to the diagram that shows a miscalibrated model's fault."""
    scores, direction = model.scores, model.assessed[RAW]["direction"]
    if "class" in direction:
        own = model.assessed[RAW]["classes"][direction["class"]]
        gap = size(own["mean_probability"] - own["share"])
        figure, text = "classes", f"by {gap} on average"
    elif direction["kind"] != "mixed":
        figure, text = "reliability", f"by {size(scores['confidence_gap'])} on average"
    else:
        # Of two equal p-values, the error that is further above its floor shows more.
        key = min(
            ("ece", "classwise_ece"),
            key=lambda k: (scores[f"{k}_pvalue"], scores[f"{k}_floor"] - scores[k]),
        )
        figure, title = ("reliability", "ECE") if key == "ece" else ("classes", "class-wise ECE")
        text = f"{title} {scores[key]:.3f}, noise floor {scores[f'{key}_floor']:.3f}"
    return Link(model.title, f"figure-{model.place}/{figure}", text)


def _fault_label(found: dict[str, str]) -> str:
    words = "miscalibrated " * (found["kind"] == "mixed") + direction_in_words(found)
    return words[0].upper() + words[1:]


def _no_fault(verdict: Verdict, models: list[ModelView], who: str, anchor: str) -> Claim:
    if "calibration" in verdict["untested"]:
        return Claim("Calibration", text=verdict["sentences"]["calibration"])
    bound = rounded_up(max(model.scores["ece_high"] for model in models))
    link = Link(who, anchor, f"an ECE of up to {bound} is not ruled out")
    return Claim("No evidence of miscalibration", [link])


def _effects(dataset: Dataset, verdict: Verdict, models: list[ModelView]) -> list[Claim]:
    claims = []
    for verb, variants in recalibration_effects(verdict).items():
        links = []
        for model in models:
            changes = {
                v["calibrator"]: dataset.rows[model.name, v["calibrator"]]["brier_change"]
                for v in variants
                if v["model"] == model.name
            }
            if sizes := ", ".join(f"{signed(by)} with {name}" for name, by in changes.items()):
                links.append(
                    Link(model.title, EVIDENCE[verb].format(model.place), f"Brier {sizes}")
                )
        if links:
            claims.append(Claim(f"Recalibration {verb}", links))
    if dataset.calibrators and not claims and "differences" not in verdict["untested"]:
        link = Link("not shown to help or harm", f"table-{dataset.name}/recalibration")
        claims.append(Claim("Recalibration", [link]))
    return claims


def _brier(model: ModelView) -> str:
    return f"Brier {model.scores['brier']:.3f}"


def _gap(dataset: Dataset, model: ModelView) -> str:
    return size(dataset.rows[model.name, RAW]["brier_over_best"])
