"""Paired comparisons of scores on one data set, corrected for their number."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from qbench.metrics.comparison import NEGLIGIBLE, Difference
from qbench.metrics.step_down import step_down
from qbench.verdicts.losses import ByScore, Judge, Losses
from qbench.verdicts.options import COMPARED, RAW
from qbench.verdicts.shapes import Contrast

# These stand beside the models in a contrast. No model's name has brackets.
CLASS_SHARES, CHOICE, RECALIBRATED = "(class shares)", "(choice)", "(recalibrated baseline)"
# In a calibrator's place: the fits that the calibrators are applied to, without one.
INNER_FITS = "(inner fits)"


def contrast(
    losses: dict[str, ByScore], judge: Judge, best: str, baseline: str | None = None
) -> dict[str, list[Contrast]]:
    """Run each family of tests. `losses` has the raw models, and any CHOICE and RECALIBRATED.

    All pairs of models count, not just those with the winner, since that is picked by looking.
    """
    models = [name for name in losses if name not in (CHOICE, RECALIBRATED)]
    choice = [CHOICE] * (CHOICE in losses)
    n_repeats = min(len(own[judge.primary]) for own in losses.values())
    shares = judge.losses([rows.class_shares(judge.n_classes) for rows in judge.repeats])
    losses = losses | {CLASS_SHARES: shares}

    def named(
        pairs: list[tuple[str, str]], both_ways: bool = True, score: str = judge.primary
    ) -> list[Contrast]:
        columns = {name: own[score][:n_repeats] for name, own in losses.items()}
        found = _test(columns, pairs, both_ways, judge, score)
        return [{"model": a, "other": b, **c} for (a, b), c in zip(pairs, found, strict=True)]

    all_pairs = list(itertools.combinations(sorted(models), 2))
    families = {
        "between_models": named(all_pairs),
        "recalibration": [],
        "class_shares": named([(CLASS_SHARES, m) for m in models + choice], False),
        "choice": named([(model, CHOICE) for model in models if choice], False),
        "differences": [],
    }
    if judge.primary != "brier":
        families["between_models_by_brier"] = named(all_pairs, score="brier")
    if choice and baseline in models:
        # The questions that were asked beforehand, so no other test weakens them.
        families["baseline"] = named([(CHOICE, str(baseline))])
        if RECALIBRATED in losses:
            families["recalibrated_baseline"] = named([(CHOICE, RECALIBRATED)])
    for score in judge.scores:
        if baseline in models:
            found = named([(c, str(baseline)) for c in choice], score=score)
            found += named([(m, str(baseline)) for m in models if m != baseline], score=score)
        else:
            is_known = score == judge.primary
            found = families["between_models"] if is_known else named(all_pairs, score=score)
            found = [reverse(c) if c["model"] == best else c for c in found]
            found = [c for c in found if c["other"] == best]
        families["differences"] += [_negated(c) if COMPARED[score].sign < 0 else c for c in found]
    return families


def recalibration(losses: dict[str, dict[str, Losses]], judge: Judge) -> list[Contrast]:
    """Compare the Brier score of each recalibrated model with that of its raw one.

    Those differ in their fits too: the inner ones have fewer rows, and are averaged. So an effect
    counts as the calibrator's only if it also shows against the inner fits without it.
    """
    n_repeats = min(len(variants[RAW]) for variants in losses.values())
    columns = {(m, name): own[:n_repeats] for m in losses for name, own in losses[m].items()}
    variants = [(model, name) for model, name in columns if name not in (RAW, INNER_FITS)]
    whole, alone = (
        _test(columns, [(v, (v[0], before)) for v in variants], True, judge, "brier")
        for before in (RAW, INNER_FITS)
    )
    contrasts: list[Contrast] = []
    for (model, name), change, own in zip(variants, whole, alone, strict=True):
        pvalue = max(change["adjusted_pvalue"], own["adjusted_pvalue"])
        change["adjusted_pvalue"] = pvalue if change["mean"] * own["mean"] > 0 else 1.0
        contrasts.append({"model": model, "calibrator": name, **change})
    return contrasts


def _test(
    columns: Mapping[Any, Losses],
    pairs: Sequence[tuple[Hashable, Hashable]],
    both_ways: bool,
    judge: Judge,
    score: str,
) -> list[Contrast]:
    """Test whether the first of each pair is worse than the second, or also the other way round."""
    if not pairs:
        return []
    place = {key: i for i, key in enumerate(dict.fromkeys(itertools.chain(*pairs)))}
    tested = np.zeros((len(place), len(place)), bool)
    for first, second in pairs:
        tested[place[first], place[second]] = True
    repeats = judge.repeats[: len(columns[pairs[0][0]])]
    n_folds = 1 + repeats[0].folds.max()
    gaps = step_down(
        np.column_stack([np.concatenate(columns[key]) for key in place]),
        np.concatenate([rows.folds + r * n_folds for r, rows in enumerate(repeats)]),
        # Repeats are not extra rows: a row counts once, however often it was tested.
        np.unique(np.concatenate([rows.groups for rows in repeats]), return_inverse=True)[1],
        judge.seed,
        tested | tested.T if both_ways else tested,
        np.concatenate([rows.weights for rows in repeats]),
        np.concatenate([judge.reach(score, rows) for rows in repeats]),
    )
    about = {"score": score} | ({"threshold": judge.threshold} if score == "net_benefit" else {})
    upper, needed, contrasts = gaps.upper, gaps.growth_to_settle * len(repeats[0].y), []
    for a, b in ((place[first], place[second]) for first, second in pairs):
        alone = Difference.from_t(gaps.mean[a, b], gaps.error[a, b] ** 2, gaps.degrees_of_freedom)
        pvalue = min(gaps.pvalues[a, b], gaps.pvalues[b, a])
        values = alone._asdict()
        values |= {"adjusted_pvalue": pvalue, "at_least": -upper[b, a], "at_most": upper[a, b]}
        values = {k: float(v) if math.isfinite(v) else None for k, v in values.items()}
        is_known = abs(alone.mean) > NEGLIGIBLE and math.isfinite(needed[a, b])
        values["rows_to_settle"] = math.ceil(needed[a, b]) if is_known else None
        contrasts.append(about | values)
    return cast(list[Contrast], contrasts)


def reverse(found: Contrast) -> Contrast:
    """Return the contrast of `other` minus `model`."""
    return {**_negated(found), "model": found["other"], "other": found["model"]}


def _negated(found: Contrast) -> Contrast:
    stored = cast(dict[str, Any], found)
    turned: dict[str, Any] = {"mean": 0.0 - found["mean"]}
    for ends in (("low", "high"), ("at_least", "at_most")):
        for end, opposite in (ends, ends[::-1]):
            turned[end] = None if stored[opposite] is None else -stored[opposite]
    return cast(Contrast, stored | turned)
