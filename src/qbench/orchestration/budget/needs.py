"""The memory and time that each job asks of a scheduler. docs/cluster.md has the measurements.

The rates allow at least 1.5 times the measured memory, and three times the measured time.
A search gets less spare time: its trials average out, and it continues after a timeout.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from qbench.orchestration.budget.size import Size, read_size
from qbench.study.config.settings import Resources
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask, DatasetPlan, DataTask, SplitTask

MB = 1e6
STARTUP_MINUTES = 2
# What a train job costs: a trial's fits once more, the refit, and the predictions.
TRAINING_IN_TRIALS = 3
# The rate for tables covers the costliest setting. A search tries cheap ones too.
AVERAGE_TRIAL = 1 / 3
# The catalog gives no model whose size grows with its rows more of them than this.
MAX_ROWS_IN_A_MODEL = 100_000
USUAL_EPOCHS = 50
BACKBONE_MB, USUAL_IMAGES = 4000, 10_000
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


class Needs:
    """A data set's size is in the first of the `roots` that has its split."""

    def __init__(self, plan: Plan, *roots: Path) -> None:
        self._plan, self._roots, self._sizes = plan, roots or [Path()], dict[str, Size]()

    def download(self, _: DataTask) -> Need:
        return Need(200, 30)

    def preprocess(self, data: DataTask) -> Need:
        unpacked_mb = sum(
            file.stat().st_size / MB * UNPACKING.get(file.suffix.lower(), PACKED)
            for file in _source_files(data)
        )
        # A cell takes 30 bytes to read, and may take 2 in the file.
        copies = 20 if data.source.kind == "table" else 6
        return Need.of(1000 + min(copies * unpacked_mb, MAX_READING_MB), 60 + unpacked_mb)

    def subgroups(self, dataset: DatasetPlan) -> Need:
        return self.preprocess(dataset.data)

    def embed(self, data: DataTask) -> Need:
        """The rate is that of a base-size vision transformer on one core."""
        n_images = data.source.max_images or USUAL_IMAGES
        if data.source.file and data.source.file.is_dir():
            n_images = data.source.max_images or len(_source_files(data))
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

    def ensemble(self, task: CellTask) -> Need:
        size = self.size(task.split)
        n_values = len(self._plan.datasets[task.dataset].cells) * size.n_test * size.n_classes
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

    join_splits = evaluate

    def importance(self, dataset: DatasetPlan) -> Need:
        """Any model may be the chosen one, or a member of it."""
        return self._final_fits([dataset.cells[model][0] for model in dataset.trained_models])

    learning_curve = importance

    def aggregate(self, plan: Plan) -> Need:
        n_cells = len(plan.tasks)
        return Need.of(500 + n_cells, 0.1 * n_cells)

    def figures(self, dataset: DatasetPlan) -> Need:
        size = self.size(dataset.splits[0])
        shown = size.n_test * size.n_classes
        return Need.of(1500 + 200 * shown / MB, 15 + len(dataset.cells) * (3 + 5e-6 * shown))

    def report(self, plan: Plan) -> Need:
        return Need.of(1500 + 2 * len(plan.tasks), 15 * len(plan.datasets))

    def finalize(self, task: CellTask) -> Need:
        if task.recipe.is_ensemble:
            return self.importance(self._plan.datasets[task.dataset])
        return self._final_fits([task])

    def _final_fits(self, tasks: list[CellTask]) -> Need:
        """They all stay in memory until they are saved."""
        each = [self.train(task) for task in tasks]
        return Need(2 * max(need.mem_mb for need in each), sum(need.minutes for need in each))

    def track(self, plan: Plan) -> Need:
        n_cells = len(plan.tasks)
        return Need.of(800 + n_cells, 300 + 3 * n_cells)

    def effort(self, task: CellTask) -> float:
        """The longest cells go first. Time grows slowly with the rows, which a search limits."""
        return self.stated(task).effort * math.sqrt(1 + self.size(task.split).n_rows / 10_000)

    def stated(self, task: CellTask) -> Resources:
        return self._plan.model_entries[task.model].on(task.dataset).resources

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
        if self._plan.model_entries[task.model].input == "images":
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
        for root in self._roots:
            if name not in self._sizes or not self._sizes[name].is_final:
                self._sizes[name] = read_size(split, root)
        return self._sizes[name]


def _table_fit(size: Size, n_fitted: int) -> tuple[float, float]:
    """Return the megabytes and seconds of the costliest built-in models."""
    # Copies of the table and of its encoding, and the predictions.
    data_bytes = 8 * size.n_rows * (4 * size.n_values + 5 * size.width + 10 * size.n_classes)
    # A forest: 100 trees, with a node for each row, and in it 8 numbers and one for each class.
    forest_bytes = 100 * min(n_fitted, MAX_ROWS_IN_A_MODEL) * 8 * (8 + size.n_classes)
    # ExactQMC: three factors per column and class, for 500 rows or more and on a grid.
    n_cells = 3 * size.width * size.n_classes
    exact_bytes = 16 * max(500 * n_cells, min(min(n_fitted, 15_000) * n_cells, 40_000_000))
    model_bytes = max(forest_bytes, exact_bytes)
    seconds = 30e-6 * n_fitted * (50 + size.width) * max(1, size.n_classes / 4)
    return 1000 + (data_bytes + model_bytes) / MB, seconds


def _network_fit(size: Size, n_fitted: int, epochs: object) -> tuple[float, float]:
    n_epochs = epochs if isinstance(epochs, int) else USUAL_EPOCHS
    seconds = 0.2e-6 * n_epochs * n_fitted * size.n_values
    return 2500 + 5 * size.n_rows * size.n_values / MB, seconds


def _source_files(data: DataTask) -> list[Path]:
    """List the files that `preprocess` will read. There are none before a download."""
    source = data.source
    copy = source.remote.find_copy() if source.remote else source.file
    files = [copy, source.test_file]
    if copy and copy.is_dir() and source.download:
        files += [copy / Path(member).name for member in source.download.members]
    elif copy:
        files += copy.rglob("*")
    return [file for file in files if file and file.is_file()]
