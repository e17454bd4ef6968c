"""Find the faults of a data set's options before anything is trained."""

import numpy as np

from qbench.data.dataset import Dataset
from qbench.metrics.risk import auroc
from qbench.study.plan.tasks import IN_PLACE, DatasetPlan
from qbench.study.results.records import DataRecord, Record, SplitRecord
from qbench.study.steps.preparing.preprocess import read_dataset, write_dataset
from qbench.study.steps.preparing.split import describe_split, draw_folds
from qbench.study.steps.preparing.subgroups import find_subgroups, size_warnings
from qbench.study.training.folds import Fold
from qbench.study.training.forms import may_take_frame, prepare
from qbench.support.errors import QbenchError, blamed_on
from qbench.verdicts.event import OPTION, Event, find_event
from qbench.verdicts.losses import check_primary
from qbench.verdicts.stakes import check_stakes

MAP = "Add --map-baseline (in a study, `map_baseline: true`) to turn it into a probability."


def check_dataset(plan: DatasetPlan, keep: bool = False) -> SplitRecord:
    """Read the data, and return how it is understood and split, with all warnings.

    With `keep`, a user's table that passes is stored, so that no job has to read it again.
    """
    split = plan.splits[0]
    is_checked = not plan.has_options or Record.current(plan.record, plan.key)
    # A pipeline may name a column that it cannot have.
    new = (t for t in plan.tasks if not t.repeat and not Record.current(t.record, t.key))
    own = list(filter(may_take_frame, new))
    if is_checked and not own and (record := SplitRecord.current(split.record, split.key)):
        return record
    source, cached = plan.data.source, DataRecord.current(plan.data.record, plan.data.key)
    data = Dataset.load(plan.data.arrays, cached.dataset) if cached else read_dataset(source)
    method, folds = draw_folds(data, split)
    record = describe_split(data, split, method, folds)
    warnings, notes = record.dataset["warnings"], record.dataset["notes"]
    tested = np.concatenate([fold.test for fold in folds])
    with blamed_on(plan.name):
        for task in own if data.types else ():
            prepare(task, data)
        event = find_event(data.classes, plan.positive)
        if plan.costs:
            check_stakes(plan.costs, event)
        groups = None if data.groups is None else data.groups[tested]
        n_classes, y = len(data.classes), data.y[tested]
        check_primary(plan.scoring.primary, n_classes, bool(plan.costs), y, groups)
        if plan.baseline:
            _check_baseline(data, folds[0], event, plan.cells[plan.baseline][0].recipe.params)
    if len(data.classes) == 2 and (plan.positive or plan.costs or plan.baseline):
        note = f"The event is {data.classes[event.place]!r}."
        if event.is_guess:
            warnings.append(f"{note} If it is not, name it with {OPTION}.")
        else:
            notes.append(note)
    if plan.has_subgroups:
        warnings += size_warnings(find_subgroups(plan, tested).iloc[tested])
    if keep and not cached and source.path and source.kind == "table":
        write_dataset(data, plan.data, IN_PLACE)
    return record


def _check_baseline(data: Dataset, fold: Fold, event: Event, params: dict) -> None:
    ((name, levels),), column = data.baseline_column.items(), data.baseline
    assert column is not None
    if len(data.classes) != 2:
        raise QbenchError(
            f"one column cannot predict {len(data.classes)} classes, so --baseline (in a study, "
            "`baseline`) needs two. To compare more, use `qbench audit`."
        )
    values = column[data.rows]
    if params["mapped"]:
        return
    if levels is not None:
        raise QbenchError(f"the baseline {name!r} holds categories, not probabilities. {MAP}")
    if np.nanmin(values) < 0 or np.nanmax(values) > 1:
        raise QbenchError(
            f"the baseline {name!r} runs from {np.nanmin(values):g} to {np.nanmax(values):g}, so "
            f"it is not a probability. {MAP} If it is a percentage, divide it by 100."
        )
    if n_missing := np.isnan(values).sum():
        raise QbenchError(
            f"the baseline {name!r} is missing in {n_missing:,} of {len(values):,} rows, and all "
            "models are tested on the same rows. Remove those rows, or give them the event rate "
            "with --map-baseline (in a study, `map_baseline: true`)."
        )
    if np.isin(values, (0, 1)).all():
        raise QbenchError(f"the baseline {name!r} holds decisions, not probabilities. {MAP}")
    event.refuse_guess(f"the baseline {name!r} must be the probability of the event")
    separation = auroc(data.y[fold.train] == event.place, column[fold.train])
    if separation.value == 0 or separation.high < 0.5:
        raise QbenchError(
            f"the baseline {name!r} is lower for {data.classes[event.place]!r} than for the "
            f"other class (AUROC {separation.value:.2f} on training rows). Name the class whose "
            "probability it is with --positive (in a study, `positive`), or add --map-baseline."
        )
