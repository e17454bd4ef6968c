"""The learning-curve job: fit the chosen model on parts of each fold's training rows.

Each fold's rows are cut into two halves, and each half is halved twice more. The two halves' models
share no row, so they show how much a prediction depends on the sample. The folds' own models would
not: they share most rows, and all but one have seen the row.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.metrics.comparison import Difference
from qbench.metrics.step_down import step_down
from qbench.metrics.weights import normalised, part
from qbench.study.plan.keys import derive_seed
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.records import LearningCurveRecord, Record, RunRecord, ScoresRecord
from qbench.study.steps.refitting.refits import chosen_data, tested_model, within_limit
from qbench.study.training.folds import merge_small_folds, subsample
from qbench.study.training.splitters import hold_out_groups
from qbench.support import progress
from qbench.support.errors import describe, is_out_of_memory
from qbench.verdicts.losses import Judge, ScoredRows
from qbench.verdicts.scoring import without_nan
from qbench.verdicts.shapes import Scores

SHARES = (1 / 8, 1 / 4, 1 / 2)
# The luck of one halving does not show in the test rows. Fewer folds are halved several times.
FEWEST_HALVINGS = 5
N_BINS = 20
QUANTILES = {"lowest": 0.025, "low": 0.25, "high": 0.75, "highest": 0.975}


def learning_curve(plan: DatasetPlan, files: JobFiles, time_limit: float | None = None) -> None:
    """`time_limit` is the whole study's."""
    key, path = plan.learning_curve_key, files[plan.learning_curve_record]
    with within_limit(time_limit, "the learning curve", key, path):
        _measure(plan, files).write(path)


def _measure(plan: DatasetPlan, files: JobFiles) -> Record:
    scored, key = ScoresRecord.read(files[plan.record]), plan.learning_curve_key
    if scored.choice is None:
        return Record(key=key, status="skipped", reason="A learning curve needs a finished model.")
    model, seed = scored.choice["model"], derive_seed(plan.splits[0].seed, plan.name, "curve")
    (data, folds), task = chosen_data(plan, scored, files), plan.cells[model][0]
    # A model that is given only some rows has its curve over those.
    limit = task.row_limit(RunRecord.read(files[task.record]).max_rows)
    pools = [subsample(f.train, data.y, limit, task.split.sample_seed(f.index)) for f in folds]

    def predict(parts: list[NDArray]) -> NDArray:
        found = []
        for fold, rows in zip(folds, parts, strict=True):
            progress.step(f"{plan.name}: learning curve, fold {fold.index + 1}, {len(rows):,} rows")
            found.append(tested_model(plan, model, fold.on(rows), files)(data.X[fold.test]))
        return np.concatenate(found)

    n_rounds = math.ceil(FEWEST_HALVINGS / len(folds))
    whole = np.tile(predict([fold.train for fold in folds]), (n_rounds, 1))
    folds, pools = folds * n_rounds, pools * n_rounds
    sizes, predicted = [np.mean(list(map(len, pools)))], [[whole]]
    for share in SHARES[::-1]:
        pairs = (nested_parts(data, rows, share, seed + i) for i, rows in enumerate(pools))
        sides = list(zip(*pairs, strict=True))
        try:
            predicted.insert(0, [predict(list(side)) for side in sides])
        except Exception as error:
            if isinstance(error, OSError) or is_out_of_memory(error):
                raise
            # A part may lack a class, or have fewer rows than the setting needs.
            reason = f"There is no learning curve: {model} failed on half of the training rows. "
            if len(sizes) == 1:
                return Record(key=key, status="skipped", reason=reason + describe(error))
            break
        sizes.insert(0, np.mean([len(rows) for side in sides for rows in side]))

    tested = np.concatenate([fold.test for fold in folds])
    numbers = np.repeat(range(len(folds)), [len(fold.test) for fold in folds])
    numbers = numbers if data.centres is None else merge_small_folds(numbers)
    groups = part(data.groups, tested)
    units = groups if groups is not None and np.ptp(groups) else tested
    weights = normalised(part(data.sample_weight, tested))
    rows = ScoredRows(data.y[tested], numbers, np.unique(units, return_inverse=True)[1], weights)
    use = plan.scoring, scored.positive, scored.costs
    judge = Judge.of([rows], len(data.classes), seed, *use)
    points = _points(judge, predicted, plan.scoring.ranked_by.sign)

    # The event's probability, or else that of the class which the fold's own model predicts.
    viewed = np.arange(len(whole)), scored.positive if whole.shape[1] == 2 else whole.argmax(axis=1)
    spread = _instability(whole[viewed], [half[viewed] for half in predicted[-2]], rows.weights)
    points = [{"n_train": round(n)} | own for n, own in zip(sizes, points, strict=True)]
    return LearningCurveRecord(key=key, model=model, points=points, **spread)


def nested_parts(data: Dataset, rows: NDArray, share: float, seed: int) -> list[NDArray]:
    """Two parts with no group in common. Each lies within the part for any larger share."""
    given = (rows if data.groups is None else data.groups[rows]), data.y[rows]
    first, last = hold_out_groups(*given, share, seed), ~hold_out_groups(*given, 1 - share, seed)
    return [rows[first], rows[last]]


def _points(judge: Judge, predicted: list[list[NDArray]], sign: int) -> list[Scores]:
    """Each size's score, and what all rows gain over it, tested as two models are."""
    (rows,), primary = judge.repeats, judge.primary
    losses = np.column_stack(
        [np.mean([judge.losses([p])[primary][0] for p in sides], axis=0) for sides in predicted]
    )
    reach = judge.reach(primary, rows)
    gaps = step_down(losses, rows.folds, rows.groups, judge.seed, None, rows.weights, reach)
    points = [{"score": sign * float(v)} for v in np.average(losses, axis=0, weights=rows.weights)]
    # The two halves' errors nearly cancel in each row, so the folds say most about the variance.
    freedom = min(gaps.degrees_of_freedom, rows.folds.max())
    for point, mean, error in zip(points[:-1], gaps.mean[:, -1], gaps.error[:, -1], strict=False):
        gain = Difference.from_t(mean, error**2, freedom)
        point |= without_nan({"gain": gain.mean, "gain_low": gain.low, "gain_high": gain.high})
    shares = judge.losses([rows.class_shares(judge.n_classes)])[primary][0]
    points[-1]["lead"] = float(np.average(shares - losses[:, -1], weights=rows.weights))
    return points


def _instability(whole: NDArray, halves: list[NDArray], weights: NDArray) -> dict[str, Any]:
    """Only quantiles are kept, since the report is passed on and must hold no row's prediction."""

    def quantile(values: NDArray, level: float, weights: NDArray) -> float:
        return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))

    bands, n_bins = [], int(np.clip(len(whole) // 50, 2, N_BINS))
    for rows in np.array_split(np.argsort(whole, kind="stable"), min(n_bins, len(whole))):
        risk = float(np.average(whole[rows], weights=weights[rows]))
        twice = np.tile(weights[rows], 2)
        # Moved to the bin's mean, so that its width does not look like instability.
        both = np.concatenate([risk + (half - whole)[rows] for half in halves]).clip(0, 1)
        band = {name: quantile(both, level, twice) for name, level in QUANTILES.items()}
        bands.append({"risk": risk} | band)
    gaps = np.abs(halves[0] - halves[1])
    mean = float(np.average(gaps, weights=weights))
    return {"bands": bands, "differences": {"mean": mean, "high": quantile(gaps, 0.95, weights)}}
