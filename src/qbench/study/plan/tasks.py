"""What each kind of job is told, and where its files are. A job sees no other settings."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

from qbench.data.sources.source import Source
from qbench.study.config.settings import Calibrator, Encoding, Recipe, Search, Shift, UsedProtocol
from qbench.study.plan.keys import derive_seed, make_key, step_version
from qbench.support.files import rooted
from qbench.support.schema import Settings
from qbench.verdicts.options import Scoring
from qbench.verdicts.stakes import Costs

CACHE = Path("cache/datasets")
RESULTS = Path("results")
# In these patterns, `t` is the task.
DATA = f"{CACHE}/{{t.name}}-{{t.key}}"
STUDY = f"{RESULTS}/{{t.study}}"
CELL = f"{RESULTS}/{{t.split.study}}/cells/{{t.dataset}}/{{t.model}}/r{{t.repeat}}"

# The rules ask for each path many times, and a new Path is slow to make, hash and print.
_as_path = cache(Path)


def _at(pattern: str) -> Any:
    return property(lambda task: rooted(_as_path(pattern.format(t=task))))


class DataTask(Settings):
    """Finding and reading one data set. Studies share the result."""

    key: str
    name: str
    source: Source
    backbone_on_hub: bool = False

    folder: ClassVar[Path] = _at(DATA)
    download_record: ClassVar[Path] = _at(DATA + "/download.json")
    record: ClassVar[Path] = _at(DATA + "/dataset.json")
    arrays: ClassVar[Path] = _at(DATA + "/arrays.npz")

    @property
    def needs_download(self) -> bool:
        return self.source.remote is not None or self.backbone_on_hub


class SplitTask(Settings):
    """Drawing one repeat's splits of one data set."""

    key: str
    study: str
    seed: int
    data: DataTask
    repeat: int
    protocol: UsedProtocol
    # Beside known scores, all seeds and repeats have the splits that those were made with.
    keeps_splits: bool = False

    record: ClassVar[Path] = _at(STUDY + "/splits/{t.data.name}/r{t.repeat}.json")
    table: ClassVar[Path] = _at(STUDY + "/splits/{t.data.name}/r{t.repeat}.parquet")

    @property
    def drawn_with(self) -> tuple[int, int]:
        """The seed and the repeat that decide the rows."""
        return (0, 0) if self.keeps_splits else (self.seed, self.repeat)

    def sample_seed(self, fold: int) -> int:
        """No model's name is in it: equal limits on the rows give all models the same ones."""
        return derive_seed(self.drawn_with[0], self.data.name, self.drawn_with[1], fold)


class CellTask(Settings):
    """Searching and training one repeat of one data set × model."""

    key: str
    split: SplitTask
    model: str
    recipe: Recipe
    search: Search | None
    encoding: Encoding | None
    # The names and hashes of a user's own source files and installed packages.
    own_code: list[tuple[str, str]] = []
    # Of the estimator, if it is one of qbench's own. A stored plan may have an earlier one.
    version: int = 1
    # The entry whose sweep made it. Its variants share their seeds.
    variant_of: str | None = None
    # The swept arguments that affect only prediction, and the `params` that its search has.
    at_prediction: list[str] = []
    search_params: dict[str, Any] | None = None
    # Of variants that differ only in those, the first one trains for the `others`.
    trained_by: str | None = None
    others: list["CellTask"] = []
    # In no key. Its record keeps it, so that a verdict can tell if another score was named later.
    primary: str = "brier"

    folder: ClassVar[Path] = _at(CELL)
    search_record: ClassVar[Path] = _at(CELL + "/search.json")
    record: ClassVar[Path] = _at(CELL + "/run.json")
    journal: ClassVar[Path] = _at(CELL + "/journal.json")
    trials: ClassVar[Path] = _at(CELL + "/trials.csv")
    predictions: ClassVar[Path] = _at(CELL + "/predictions.parquet")
    inner_fits: ClassVar[Path] = _at(CELL + "/inner_fits.parquet")
    weights: ClassVar[Path] = _at(CELL + "/weights.keras")

    @property
    def dataset(self) -> str:
        return self.split.data.name

    @property
    def repeat(self) -> int:
        return self.split.repeat

    @property
    def label(self) -> str:
        return f"{self.dataset} × {self.model}" + (f" r{self.repeat}" if self.repeat else "")

    def row_limit(self, max_rows: int | None = None) -> int | None:
        limits = max_rows, self.split.protocol.max_train_rows, self.recipe.max_train_rows
        return min(filter(None, limits), default=None)

    @property
    def backbone(self) -> Self | None:
        """A stand-in for the backbone's task. Only its paths are right."""
        return self.replace(model=self.recipe.backbone) if self.recipe.backbone else None

    @property
    def first_variant(self) -> Self | None:
        """A stand-in for the task that trains for this one. Only its paths are right."""
        return self.replace(model=self.trained_by) if self.trained_by else None

    @property
    def for_search(self) -> Self:
        if self.search_params is None:
            return self
        return self.replace(recipe=self.recipe.replace(params=self.search_params))


class DatasetPlan(Settings):
    """One data set with its cells: all that `evaluate` needs."""

    key: str
    study: str
    name: str
    scoring: Scoring
    calibrators: list[Calibrator]
    splits: list[SplitTask]
    cells: dict[str, list[CellTask]]
    # What a saved model depends on besides its cell: raised versions, and own calibrators' code.
    saved_model_code: list[tuple[str, str]] = []
    positive: str | None = None
    # The event if `positive` names none. Without it, the names of the classes decide.
    default_positive: str | None = None
    costs: Costs | None = None
    subgroups: list[str] = []
    importance: bool = False
    learning_curve: bool = False
    shift: Shift | None = None
    foreign: DataTask | None = None

    record: ClassVar[Path] = _at(STUDY + "/scores/{t.name}.json")
    all_splits: ClassVar[Path] = _at(STUDY + "/splits/{t.name}.parquet")
    subgroups_record: ClassVar[Path] = _at(STUDY + "/subgroups/{t.name}.json")
    subgroups_table: ClassVar[Path] = _at(STUDY + "/subgroups/{t.name}.parquet")
    importance_record: ClassVar[Path] = _at(STUDY + "/importance/{t.name}.json")
    learning_curve_record: ClassVar[Path] = _at(STUDY + "/learning_curve/{t.name}.json")
    shift_record: ClassVar[Path] = _at(STUDY + "/shift/{t.name}.json")
    shift_table: ClassVar[Path] = _at(STUDY + "/shift/{t.name}.parquet")

    @property
    def data(self) -> DataTask:
        return self.splits[0].data

    @property
    def tasks(self) -> list[CellTask]:
        return [task for repeats in self.cells.values() for task in repeats]

    @property
    def trained_models(self) -> list[str]:
        """All models but the baseline, and the ensembles, which are made of these."""
        recipes = {model: repeats[0].recipe for model, repeats in self.cells.items()}
        return [model for model, r in recipes.items() if not (r.is_ensemble or r.is_baseline)]

    @property
    def baseline(self) -> str | None:
        return next((task.model for task in self.tasks if task.recipe.is_baseline), None)

    @property
    def has_repeats(self) -> bool:
        return len(self.splits) > 1

    @property
    def has_subgroups(self) -> bool:
        """The periods of a time split are subgroups too."""
        return bool(self.subgroups or self.data.source.time)

    @property
    def has_options(self) -> bool:
        """Whether some option can only be checked against the data."""
        chosen = self.positive, self.costs, self.baseline, self.data.source.test
        return any(chosen) or self.has_subgroups or self.scoring.ranked_by.is_of_risk

    @property
    def subgroups_key(self) -> str:
        return make_key(self.splits[0].key, self.subgroups, step_version("subgroups"))

    @property
    def importance_key(self) -> str:
        return make_key(self.key, step_version("importance"))

    @property
    def learning_curve_key(self) -> str:
        return make_key(self.key, step_version("learning_curve"))

    @property
    def shift_key(self) -> str:
        foreign = self.foreign and self.foreign.key
        return make_key(self.key, self.shift, foreign, step_version("shift"))

    def model_folder(self, model: str) -> Path:
        return rooted(RESULTS) / self.study / "models" / self.name / model


class JobFiles:
    """The plan's paths start at `results` or `cache`. A module's prefix or a storage plugin puts
    more folders in front. A job can reach only the files that its rule `declared`. Without that
    list, every file is where the plan says.
    """

    def __init__(self, declared: Iterable[str] | None = None) -> None:
        paths = [Path(name) for name in declared or ()]
        self._is_job = declared is not None
        self._by_end = {p.parts[i:]: p.absolute() for p in paths for i in range(len(p.parts))}

    def find(self, path: Path) -> Path | None:
        if not self._is_job:
            return path
        parts = Path(os.path.normpath(path)).parts
        # A declared folder gives the files in it.
        for end in range(len(parts), 0, -1):
            if declared := self._by_end.get(parts[:end]):
                return declared.joinpath(*parts[end:])
        return None

    def has(self, path: Path) -> bool:
        return (found := self.find(path)) is not None and found.is_file()

    def __getitem__(self, path: Path) -> Path:
        if found := self.find(path):
            return found
        raise FileNotFoundError(f"{path} is not among the job's files. Run the study again.")


class MovedFiles(JobFiles):
    """A job's files, with some of them in another place."""

    def __init__(self, files: JobFiles, moved: dict[Path, Path]) -> None:
        self._files, self._moved = files, moved

    def find(self, path: Path) -> Path | None:
        return self._moved.get(path) or self._files.find(path)


IN_PLACE = JobFiles()
