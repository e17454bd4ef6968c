"""The memory and time that each job asks of a scheduler. docs/cluster.md has the measurements.

The rates allow at least 1.5 times the measured memory, and three times the measured time.
A search gets less spare time: its trials average out, and it continues after a timeout.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from qbench.data.limits import MAX_ENCODED_CELLS, MAX_INDICATORS
from qbench.study.config.settings import Resources
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask, DatasetPlan, DataTask, SplitTask
from qbench.study.results.records import DataRecord, SplitRecord

MB = 1e6
STARTUP_MINUTES = 2
# What a train job costs: a trial's fits once more, the refit, and the predictions.
TRAINING_IN_TRIALS = 3
# The rate for tables covers the costliest setting. A search tries cheap ones too.
AVERAGE_TRIAL = 1 / 3
# The catalog gives no model whose size grows with its rows more of them than this.
MAX_ROWS_IN_A_MODEL = 100_000
USUAL_EPOCHS = 50
BACKBONE_MB, USUAL_IMAGES, USUAL_FEATURES = 4000, 10_000, 512
# How much larger a file's content is than the file, roughly. Other formats count as packed.
UNPACKING = dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".data", ".arff", ".bin"), 1)
UNPACKING[".parquet"] = 2
PACKED = 5
# The limits of tables/limits.py allow no input that needs more.
MAX_READING_MB = 12_000


@dataclass(frozen=True)
class Need:
    mem_mb: int
    minutes: int

    @classmethod
    def of(cls, megabytes: float, seconds: float) -> "Need":
        return cls(100 * round(megabytes / 100), STARTUP_MINUTES + math.ceil(seconds / 60))


@dataclass(frozen=True)
class Size:
    """`n_values` counts a row's columns or an image's bytes, and `width` those once encoded."""

    n_rows: int
    n_inner_splits: int
    n_test: int
    n_folds: int
    n_values: int = 50
    width: int = 100
    n_classes: int = 2
    is_final: bool = False


class Needs:
    def __init__(self, plan: Plan, root: Path = Path(), sizes: Mapping[str, Size] = {}) -> None:
        """`sizes` has those of the data sets that were read before their jobs have run."""
        self._models, self._root, self._sizes = plan.model_entries, root, dict(sizes)
        self._given = sizes

    def preprocess(self, data: DataTask) -> Need:
        megabytes = {
            file: file.stat().st_size / MB for file in source_files(data) + _test_files(data)
        }
        unpacked_mb = sum(n * UNPACKING.get(f.suffix.lower(), PACKED) for f, n in megabytes.items())
        # A cell takes 30 bytes to read, and may take 2 in the file.
        copies = 20 if data.source.kind == "table" else 6
        return Need.of(1000 + min(copies * unpacked_mb, MAX_READING_MB), 60 + unpacked_mb)

    def embed(self, data: DataTask) -> Need:
        """The rate is that of a base-size vision transformer on one core."""
        n_images = data.source.max_images or USUAL_IMAGES
        if data.source.file and data.source.file.is_dir():
            n_images = data.source.max_images or len(source_files(data))
        return Need.of(BACKBONE_MB + n_images * 0.02, 120 + n_images)

    def shift(self, dataset: DatasetPlan) -> Need:
        assert dataset.shift is not None
        each = [self.train(t) for t in dataset.tasks if t.model in dataset.trained_models]
        n_inputs = (1 + 4 * len(dataset.shift.strengths)) * dataset.shift.max_rows
        size, has_backbone = self.size(dataset.splits[0]), bool(dataset.data.source.backbone)
        held = (
            n_inputs * len(dataset.splits) * (16 * size.n_values + 100 * len(each) * size.n_classes)
        )
        megabytes = max(need.mem_mb for need in each) + BACKBONE_MB * has_backbone + held / MB
        return Need.of(megabytes, 60 * sum(need.minutes for need in each) + n_inputs * has_backbone)

    def split(self, task: SplitTask) -> Need:
        size = self.size(task)
        value_bytes = 8 if task.data.source.input == "table" else 1
        row_bytes = 1000 + 2 * value_bytes * size.n_values
        return Need.of(500 + size.n_rows * row_bytes / MB, size.n_rows * 1e-4)

    def search(self, task: CellTask) -> Need:
        if task.search is None:
            return self._trials(task, 0, None)
        trials, max_rows = task.search.n_trials, task.search.max_rows
        return self._trials(task, trials, max_rows, self._average_fit(task, max_rows))

    def train(self, task: CellTask) -> Need:
        return self._trials(task, TRAINING_IN_TRIALS, None)

    def ensemble(self, dataset: DatasetPlan) -> Need:
        size = self.size(dataset.splits[0])
        n_values = len(dataset.cells) * size.n_test * size.n_classes
        return Need.of(1000 + 300 * n_values / MB, 2e-6 * n_values)

    def evaluate(self, dataset: DatasetPlan) -> Need:
        size = self.size(dataset.splits[0])
        # One model's predictions at a time, and all models' inner and test losses.
        loss_bytes = 120 * len(dataset.cells) * (1 + len(dataset.calibrators))
        row_bytes = 1000 + 300 * size.n_classes + loss_bytes
        # A column's subgroups have all rows between them, and each has its own overhead.
        n_divisions = len(dataset.subgroups) + dataset.has_subgroups
        n_assessments = len(dataset.tasks) * (1 + len(dataset.calibrators) + 10 * n_divisions)
        seconds = n_assessments * (3 + 25e-6 * size.n_test * size.n_classes)
        return Need.of(1000 + len(dataset.splits) * size.n_test * row_bytes / MB, seconds)

    def importance(self, dataset: DatasetPlan) -> Need:
        """Any model may be the chosen one, or a member of it."""
        return self.finalize([dataset.cells[model][0] for model in dataset.trained_models])

    def aggregate(self, plan: Plan) -> Need:
        n_cells = len(plan.tasks)
        return Need.of(500 + n_cells, 0.1 * n_cells)

    def figures(self, dataset: DatasetPlan) -> Need:
        size = self.size(dataset.splits[0])
        shown = size.n_test * size.n_classes
        return Need.of(1500 + 200 * shown / MB, 15 + len(dataset.cells) * (3 + 5e-6 * shown))

    def report(self, plan: Plan) -> Need:
        return Need.of(1500 + 2 * len(plan.tasks), 15 * len(plan.datasets))

    def finalize(self, tasks: list[CellTask]) -> Need:
        """`tasks` has an ensemble's possible members too. The fits stay in memory until saved."""
        each = [self.train(task) for task in tasks]
        return Need(2 * max(need.mem_mb for need in each), sum(need.minutes for need in each))

    def track(self, plan: Plan) -> Need:
        n_cells = len(plan.tasks)
        return Need.of(800 + n_cells, 300 + 3 * n_cells)

    def effort(self, task: CellTask) -> float:
        """The longest cells go first. Time grows slowly with the rows, which a search limits."""
        return self.stated(task).effort * math.sqrt(1 + self.size(task.split).n_rows / 10_000)

    def stated(self, task: CellTask) -> Resources:
        return self._models[task.model].on(task.dataset).resources

    def _average_fit(self, task: CellTask, max_rows: int | None) -> float:
        """The time of a search's average fit, as a share of the costliest fit on all rows."""
        size, protocol = self.size(task.split), task.split.protocol
        n_train = n_allowed = float(min(size.n_rows, task.row_limit(max_rows) or size.n_rows))
        if size.n_inner_splits > 1 and protocol.outer_folds and protocol.inner_folds:
            kept = (1 - 1 / protocol.outer_folds) * (1 - 1 / protocol.inner_folds)
            n_train = min(n_allowed, kept * size.n_rows)
        # A model that is given few rows, such as a kernel SVM, is slow with any setting.
        is_slow = (task.recipe.max_train_rows or math.inf) < MAX_ROWS_IN_A_MODEL
        return n_train / n_allowed * (1 if is_slow else AVERAGE_TRIAL)

    def _trials(
        self, task: CellTask, n_trials: int, max_rows: int | None, share: float = 1
    ) -> Need:
        """`share` scales the time of a fit on a table."""
        size, stated = self.size(task.split), self.stated(task)
        n_fitted = min(size.n_rows, task.row_limit(max_rows) or size.n_rows)
        if self._models[task.model].input == "images":
            megabytes, seconds = _network_fit(size, n_fitted, task.recipe.params.get("epochs"))
        else:
            megabytes, seconds = _table_fit(size, n_fitted)
            seconds *= share * size.n_inner_splits
        # At least a minute, since nothing is known of a user's own model.
        trial_minutes = stated.minutes_per_trial or max(1, seconds / 60)
        estimate = Need.of(megabytes, 60 * n_trials * trial_minutes)
        return Need(stated.mem_mb or estimate.mem_mb, estimate.minutes)

    def size(self, split: SplitTask) -> Size:
        name = split.data.name
        if name not in self._sizes or not self._sizes[name].is_final:
            found = read_size(split, self._root)
            self._sizes[name] = found if found.is_final else self._given.get(name, found)
        return self._sizes[name]


def _table_fit(size: Size, n_fitted: int) -> tuple[float, float]:
    """Return the megabytes and seconds of the costliest built-in models."""
    # Copies of the table and of its encoding, and the predictions.
    data_bytes = 8 * size.n_rows * (4 * size.n_values + 5 * size.width + 10 * size.n_classes)
    # A forest: 100 trees, with a node for each row, and in it 8 numbers and one for each class.
    forest_bytes = 100 * min(n_fitted, MAX_ROWS_IN_A_MODEL) * 8 * (8 + size.n_classes)
    # ExactQMC: three factors per column and class, for 500 rows or more and on a grid.
    n_cells = 3 * size.width * size.n_classes
    exact_bytes = 16 * max(500 * n_cells, min(min(n_fitted, 5000) * n_cells, 40_000_000))
    model_bytes = max(forest_bytes, exact_bytes)
    seconds = 30e-6 * n_fitted * (50 + size.width) * max(1, size.n_classes / 4)
    return 1000 + (data_bytes + model_bytes) / MB, seconds


def _network_fit(size: Size, n_fitted: int, epochs: object) -> tuple[float, float]:
    n_epochs = epochs if isinstance(epochs, int) else USUAL_EPOCHS
    seconds = 0.2e-6 * n_epochs * n_fitted * size.n_values
    return 2500 + 5 * size.n_rows * size.n_values / MB, seconds


def read_size(split: SplitTask, root: Path = Path(), drawn: SplitRecord | None = None) -> Size:
    """Guess what is not known yet. Snakemake asks again once a job's inputs exist."""
    drawn, protocol = drawn or SplitRecord.current(root / split.record, split.key), split.protocol
    record = drawn or DataRecord.current(root / split.data.record, split.data.key)
    n_rows = record.dataset["n_rows"] if record else (split.data.source.known_sizes or [10_000])[0]
    most_splits = (protocol.outer_folds or 1) * (protocol.inner_folds or 1)
    n_inner_splits = (drawn and drawn.n_inner_splits) or most_splits
    n_folds = (drawn and drawn.n_folds) or min(protocol.outer_folds or 1, n_inner_splits)
    counts = n_inner_splits, (drawn and drawn.n_test) or n_rows, n_folds
    if record is None:
        return Size(n_rows, *counts)
    described, n_values = record.dataset, math.prod(record.dataset["shape"])
    if not n_values:
        # The images have been counted, and their features are still to come.
        return Size(n_rows, *counts, USUAL_FEATURES, USUAL_FEATURES, len(described["classes"]))
    widths = (min(len(c or ()) + 1, MAX_INDICATORS) for c in described["columns"].values())
    width = max(n_values, min(sum(widths), MAX_ENCODED_CELLS // n_rows))
    return Size(n_rows, *counts, n_values, width, len(described["classes"]), drawn is not None)


def source_files(data: DataTask) -> list[Path]:
    """List the files that `preprocess` will read. There are none before a download."""
    source = data.source
    copy = source.download.find_copy() if source.download else source.file
    if copy is None or copy.is_file():
        return [copy] if copy else []
    if source.download:
        files = [copy / Path(member).name for member in source.download.members]
    else:
        files = list(copy.rglob("*"))
    return [file for file in files if file.is_file()]


def _test_files(data: DataTask) -> list[Path]:
    return [file] if (file := data.source.test_file) and file.is_file() else []
