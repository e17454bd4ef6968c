"""Find the data sets whose results an earlier release got wrong. Only those are trained again."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qbench.study.config.entries import Config
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import RESULTS, DatasetPlan, SplitTask
from qbench.support.errors import QbenchError
from qbench.support.files import read_json, rooted

if TYPE_CHECKING:
    from qbench.data.dataset import Dataset

# As the records of format 1 name them.
HOLD_OUT_GROUPS = ("qbench.quantum.ExactQMC", "qbench.classical.SVM")
# Results without it are not wrong, so a report of them gets no warning.
USES_TEXT = "a column that was dropped as text is now used. To do without it, name it under `drop`"


def why_in_doubt(plan: Plan, dataset: DatasetPlan) -> str:
    """For a study that has not run since format 1, in its folder. It needs the study's data."""
    source = dataset.data.source
    is_earlier = read_json(plan.record("plan")).get("format") == 1
    if not is_earlier or not all(f.exists() for f in (source.file, source.test_file) if f):
        return ""
    cause = source.is_at_hand and why_superseded(dataset.splits[0], plan.config, rooted())
    cause = cause != USES_TEXT and cause
    advice = "Run the study again before you quote them"
    return f"the scores of {dataset.name} may be too good. {advice}: {cause}." if cause else ""


def why_superseded(split: SplitTask, config: Config, root: Path) -> str:
    """`split` has the data's key of format 1. Return no cause if its results are right."""
    # Not above: the Snakefile imports this module.
    from qbench.data.dataset import Dataset
    from qbench.data.groups import NO_GROUP, with_copies_grouped
    from qbench.data.images.own import open_own_images
    from qbench.data.tabular.identifiers import OWN_STRINGS, PHRASES
    from qbench.data.tabular.reader import read_table

    stored, cached = read_json(root / split.record), read_json(root / split.data.record)
    if "dataset" not in stored:
        return ""  # it was skipped
    source, is_misread, gained = split.data.source, False, []
    try:
        if source.kind == "table" and not source.download:
            data, dropped = read_table(source), stored["dataset"].get("dropped", {})
            as_text = PHRASES, OWN_STRINGS
            gained = [name for name in data.columns if dropped.get(name, "").startswith(as_text)]
            for name in gained:
                data = data.without_feature(name)
            is_misread = bool(source.path) and _differs(data, split, stored, cached, root)
        elif source.file and source.file.is_dir() and open_own_images(source)[0].white:
            return "its 16-bit images now keep their grey levels"
        elif "dataset" in cached and (source.kind == "table" or source.file):
            data = Dataset.load(root / split.data.arrays, cached["dataset"])
            data = with_copies_grouped(data, split.data.name, source.no_group)
        else:
            return ""
    except (QbenchError, OSError, ValueError):
        return "its file must be read anew"  # the preprocess job says why
    is_regrouped = not source.group or any(NO_GROUP in note for note in data.notes)
    if data.groups is not None and is_regrouped:
        return "its rows that belong together now stay in one fold"
    if is_misread:
        return "its file is now read differently, as `qbench inspect` shows"
    cause = _cause_in_training(data, split, config, stored["method"], root)
    return cause or USES_TEXT * bool(gained)


def _differs(data: "Dataset", split: SplitTask, stored: dict, cached: dict, root: Path) -> bool:
    """Whether the earlier release read other values. Groups have causes of their own."""
    import numpy as np

    def outline(described: Any) -> tuple:
        sizes = [(name, levels and len(levels)) for name, levels in described["columns"].items()]
        return described["class_counts"], sizes, described["ranges"]

    # Without its arrays, the outline in the split's record must do.
    if cached.get("format") != 1 or not (root / split.data.arrays).exists():
        return outline(data.describe()) != outline(stored["dataset"])
    before = data.load(root / split.data.arrays, cached["dataset"])
    # Labels may be spelled in another way.
    kinds = [[(n, v is None) for n, v in each.columns.items()] for each in (data, before)]
    pairs = [(getattr(data, n), getattr(before, n)) for n in ("X", "y", "times", "baseline")]
    return kinds[0] != kinds[1] or not all(
        a is b if a is None or b is None else np.array_equal(a, b, equal_nan=True) for a, b in pairs
    )


def _cause_in_training(
    data: "Dataset", split: SplitTask, config: Config, method: str, root: Path
) -> str:
    cells = root / RESULTS / split.study / "cells" / split.data.name
    runs = [run for file in cells.glob("*/r0/run.json") if (run := read_json(file)).get("folds")]
    if data.groups is not None and any(run["estimator"] in HOLD_OUT_GROUPS for run in runs):
        return "its groups now reach the splits inside the models"
    has_codes = any("categorical_features" in run["folds"][0]["params"] for run in runs)
    if has_codes and any(len(levels or ()) > 100 for levels in data.columns.values()):
        return "its trees now get more than 100 levels of a category"
    if split.protocol.by_rarest_class:
        n_rows, limit = len(data.rows), split.protocol.holdout_above or 0
        if method in ("holdout", "external") and data.effective_size(data.rows) <= limit < n_rows:
            return "its rarest class is too small for one split"
        wanted = config.search.rows_for(list(filter(None, data.describe()["class_counts"])))
        if wanted and (config.search.max_rows or 0) < min(wanted, n_rows):
            return "its search saw too few rows of the rarest class"
    if config.encoding.levels == "training" and _has_unseen_levels(data, root / split.table):
        return "a value that a fold has not seen is now predicted as in new rows"
    return ""


def _has_unseen_levels(data: "Dataset", table: Path) -> bool:
    import pandas as pd

    from qbench.data.two_levels import TwoLevels

    for _, fold in pd.read_parquet(table).groupby("fold") if table.exists() else ():
        for part in set(fold["part"]) - {"train"}:
            train = fold["row"][~fold["part"].isin([part, "test"])]
            held_out = data.X[fold["row"][fold["part"] == part]]
            if data.columns and TwoLevels.find(data.columns, data.X[train]).gaps(held_out).any():
                return True
    return False
