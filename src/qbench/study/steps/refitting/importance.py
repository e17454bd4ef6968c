"""The importance job: how much the chosen model's test score worsens when a column is shuffled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.description import input_columns
from qbench.metrics.inputs import resampled_groups
from qbench.metrics.intervals import N_BOOTSTRAPS, Bootstrap
from qbench.metrics.proper import row_brier
from qbench.metrics.weights import normalised, part
from qbench.study.plan.keys import derive_seed
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.records import ImportanceRecord, Record, ScoresRecord
from qbench.study.steps.refitting.refits import Predict, chosen_data, tested_model, within_limit
from qbench.support import progress

# About so many rows are predicted in all. A wide table gets fewer shuffles, and then fewer rows.
BUDGET = 100_000
MAX_SHUFFLES = 5
FEWEST_ROWS, MOST_ROWS = 200, 5000
MAX_COLUMNS = 1000
# Small folds have several columns predicted in one call, which costs more than a few rows do.
ROWS_PER_CALL = 5000


def importance(plan: DatasetPlan, files: JobFiles, time_limit: float | None = None) -> None:
    """`time_limit` is the whole study's."""
    key, path = plan.importance_key, files[plan.importance_record]
    with within_limit(time_limit, "the importance of the columns", key, path):
        _measure(plan, files).write(path)


def _measure(plan: DatasetPlan, files: JobFiles) -> Record:
    scored = ScoresRecord.read(files[plan.record])
    if scored.choice is None or not scored.dataset or len(scored.dataset["columns"]) > MAX_COLUMNS:
        reason = f"Importance needs a finished model, and at most {MAX_COLUMNS:,} columns."
        return Record(key=plan.importance_key, status="skipped", reason=reason)
    model = scored.choice["model"]
    data, folds = chosen_data(plan, scored, files)
    tested, weights = np.concatenate([fold.test for fold in folds]), data.sample_weight
    # With any dropped column that a pipeline reads.
    names, layout = input_columns(data.describe()), [*data.columns, *data.dropped]
    places = [layout.index(name) for name in names]
    rng = np.random.default_rng(derive_seed(plan.splits[0].seed, plan.name, "importance"))
    n_rows = min(len(tested), int(np.clip(BUDGET // len(names), FEWEST_ROWS, MOST_ROWS)))
    n_shuffles = int(np.clip(BUDGET // (n_rows * len(names)), 1, MAX_SHUFFLES))
    sample = rng.choice(tested, n_rows, replace=False)

    rows, rises = [], []
    for fold in folds:
        where = f"{plan.name}: importance in fold {fold.index + 1} of {len(folds)}"
        if len(own := np.intersect1d(fold.test, sample)):
            predict = tested_model(plan, model, fold, files)
            rows.append(own)
            given = predict, data.X[own], data.y[own], n_shuffles, rng
            rises.append(loss_rises(*given, where, places, part(weights, own)))

    groups = None if data.groups is None else data.groups[np.concatenate(rows)]
    units, weights = resampled_groups(groups, n_rows), part(weights, np.concatenate(rows))
    bootstrap = Bootstrap(n_rows, units, N_BOOTSTRAPS, rng, weights)
    intervals = map(bootstrap.mean_interval, np.concatenate(rises).T)
    table = pd.DataFrame(map(vars, intervals), names).sort_values("value", ascending=False)
    table.columns = ["importance", "importance_low", "importance_high"]
    key, columns = plan.importance_key, table.to_dict("index")
    return ImportanceRecord(
        key=key, model=model, n_rows=n_rows, n_shuffles=n_shuffles, columns=columns
    )


def loss_rises(
    predict: Predict,
    X: NDArray,
    y: NDArray,
    n_shuffles: int,
    rng: np.random.Generator,
    where: str = "",
    places: Sequence[int] = (),
    sample_weight: NDArray | None = None,
) -> NDArray:
    """Each row's rise in Brier score, for each column. X is not encoded, so a category is one."""
    places, weights = places or range(X.shape[1]), normalised(sample_weight)
    before, rises = row_brier(y, predict(X)), []

    def shuffled(place: int) -> NDArray:
        """With weights, the other values come from the population."""
        copy, n = X.copy(), len(X)
        donors = (
            rng.permutation(n) if weights is None else rng.choice(n, n, p=weights / weights.sum())
        )
        copy[:, place] = X[donors, place]
        return copy

    n_columns = max(ROWS_PER_CALL // (n_shuffles * len(X)), 1)
    for start in range(0, len(places), n_columns):
        copies = list(map(shuffled, np.repeat(places[start : start + n_columns], n_shuffles)))
        after = row_brier(np.tile(y, len(copies)), predict(np.concatenate(copies)))
        rises.extend((after.reshape(-1, n_shuffles, len(X)) - before).mean(axis=1))
        progress.step(f"{where}, column {len(rises)} of {len(places)}")
    return np.column_stack(rises)
