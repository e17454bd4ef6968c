"""Answer the rules' questions: which task belongs to these wildcards, and what does it read?"""

import math
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml
from snakemake.io import ancient, local
from snakemake.ioflags import before_update
from snakemake.utils import update_config

from qbench.errors import QbenchError
from qbench.files import write_text
from qbench.orchestration.locks import mark_as_running
from qbench.orchestration.model_checks import check_code
from qbench.orchestration.needs import Needs
from qbench.orchestration.preflight import records_to_rebuild
from qbench.orchestration.request import Request
from qbench.orchestration.snakemake_internals import Snakemake
from qbench.own_code import own_files
from qbench.report import contents
from qbench.saved.spec import SPEC
from qbench.study.config.home import DEFAULTS
from qbench.study.plan.planning import make_plan
from qbench.study.plan.tasks import CellTask, DatasetPlan, DataTask, SplitTask
from qbench.study.results.finished import plan_text, read_plan
from qbench.study.results.logs import cell_logs
from qbench.study.steps.download import is_offline

LITERAL = r"true|false|null|[-+]?\d*\.?\d+"


def _typed(value: Any) -> Any:
    """Snakemake leaves the nested values of --config as text, and "false" is a true string."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    is_literal = isinstance(value, str) and re.fullmatch(LITERAL, value, re.IGNORECASE)
    return yaml.safe_load(value) if is_literal else value


class Wiring:
    """Plans the study, or ends Snakemake with a plain message if the config has a mistake."""

    def __init__(self, config: dict, workflow: Any, exists: Callable[[str], bool]) -> None:
        self.snakemake, self.request, self._exists = Snakemake(workflow), Request.received(), exists
        self.root, self._outdated, self._is_started = self.snakemake.prefix(), list[Path](), False
        try:
            self._plan(config)
        except QbenchError as error:
            print(f"The study cannot start.\n{error}", file=sys.stderr)
            sys.exit(1)
        os.environ.update(self.request.environment)
        self.needs = Needs(self.plan, self.root)
        self.data_tasks = {d.data.folder.name: d.data for d in self.plan.datasets.values()}

    def _plan(self, config: dict[str, Any]) -> None:
        snakemake, request = self.snakemake, self.request
        is_first = not snakemake.is_job() and not request.finished_only
        if request.stored_plan:
            self.plan = read_plan(Path(request.stored_plan))
        else:
            # A module's `config` takes the place of config.yaml.
            settings = yaml.safe_load(DEFAULTS.read_bytes())
            update_config(settings, config)
            if not snakemake.is_module():
                update_config(settings, _typed(snakemake.command_line_config()))
            seen = {} if is_first else request.seen
            self.plan = make_plan(settings, seen, self.root)
            request.seen |= seen
        self.offline, self.plan_text = is_offline(self.plan.config.offline), plan_text(self.plan)
        if is_first:
            check_code(self.plan, self.root)
        if not snakemake.is_job() and not snakemake.uses_storage() and self.root.is_dir():
            with chdir(self.root):
                self._outdated = records_to_rebuild(self.plan)
            self._outdated += [self.plan.record("plan")] * self._has_new_plan()

    def _has_new_plan(self) -> bool:
        path = self.root / self.plan.record("plan")
        is_stored = self.request.finished_only or self.snakemake.uses_storage()
        return not is_stored and not (
            path.exists() and path.read_bytes() == self.plan_text.encode()
        )

    def keep_plan(self) -> None:
        """So that `qbench report` works after a run that had other targets, or was killed."""
        if self._has_new_plan():
            write_text(self.root / self.plan.record("plan"), self.plan_text)

    def inputs(self, paths: Iterable[Path]) -> list[str]:
        """Every input function ends here: they are the first to run once the DAG exists."""
        if not self._is_started:
            self._is_started = True
            self.snakemake.force(self.root / path for path in self._outdated)
            if self.snakemake.will_lock():
                mark_as_running(self.root / self.plan.folder)
        return list(map(str, dict.fromkeys(paths)))

    def _finished(self, paths: Iterable[Path]) -> list[str]:
        return [p for p in self.inputs(paths) if not self.request.finished_only or self._exists(p)]

    def _own(self, files: Iterable[Path]) -> list[str]:
        """A user's files. Their content is in the keys, so their dates must not rerun a job."""
        return [ancient(local(str(file.absolute()))) for file in files if file.exists()]

    def _own_code(self, import_paths: Iterable[str | None]) -> list[str]:
        if not self.snakemake.shares_files() or self.request.stored_plan:
            return []
        return self._own(file for path in import_paths if path for file in own_files(path).values())

    def data(self, wildcards: Any) -> DataTask:
        return self.data_tasks[wildcards.data]

    def dataset(self, wildcards: Any) -> DatasetPlan:
        return self.plan.datasets[wildcards.dataset]

    def split(self, wildcards: Any) -> SplitTask:
        return self.dataset(wildcards).splits[int(wildcards.repeat)]

    def cell(self, wildcards: Any) -> CellTask:
        repeats = self.dataset(wildcards).cells.get(wildcards.model, [])
        if (repeat := int(wildcards.get("repeat", 0))) >= len(repeats):
            raise QbenchError(
                f"The study does not run this model and repeat on {wildcards.dataset}."
            )
        return repeats[repeat]

    def source_files(self, wildcards: Any) -> list[str]:
        task = self.data(wildcards)
        downloaded = self.inputs([task.download_record] if task.source.download else [])
        return downloaded + self._own(
            [task.source.file] if task.source.path and task.source.file else []
        )

    def data_files(self, wildcards: Any) -> list[str]:
        data = self.dataset(wildcards).data
        return self.inputs([data.record, data.arrays])

    def training_files(self, wildcards: Any) -> list[str]:
        task = self.cell(wildcards)
        backbone = [task.backbone.record, task.backbone.weights] if task.backbone else []
        paths = self.inputs([task.split.record, task.split.table, *backbone])
        return self.data_files(wildcards) + paths + self._own_code([task.recipe.estimator])

    def results_of(self, dataset: DatasetPlan) -> list[str]:
        paths = [path for split in dataset.splits for path in (split.record, split.table)]
        for task in dataset.tasks:
            paths += [task.search_record, task.trials, task.record, task.predictions]
        return self._finished(paths)

    def scored_files(self, wildcards: Any) -> list[str]:
        dataset = self.dataset(wildcards)
        code = [c.estimator for c in dataset.calibrators] + [
            m.function for m in dataset.scoring.extra
        ]
        # A log says why its job left no result.
        logs = (log for task in dataset.tasks for log in cell_logs(task).values())
        failures = self._finished(logs if self.request.finished_only else [])
        return self.results_of(dataset) + failures + self._own_code(code)

    def scores_of(self, datasets: Iterable[DatasetPlan]) -> list[str]:
        """The data sets' scores, and the results behind them."""
        return [path for d in datasets for path in (str(d.record), *self.results_of(d))]

    def drawn_files(self, wildcards: Any) -> list[str]:
        folder, names = self.plan.folder, self.plan.datasets
        figures = (f"{name}/{figure}" for name in names for figure in contents.FIGURES)
        pngs = [contents.figure_files(folder, figure)[0] for figure in figures]
        return self.inputs([contents.figures_record(folder, name) for name in names] + pngs)

    def logged_weights(self, wildcards: Any) -> list[str]:
        """A finished model without weights, such as a user's own, must not be trained for them."""
        tasks = (t for t in self.plan.tasks if self.plan.model_entries[t.model].input == "images")
        done = [(t, (self.root / t.record).exists()) for t in tasks]
        return self._finished(
            t.weights for t, is_done in done if not is_done or (self.root / t.weights).exists()
        )

    def saved_models(self, wildcards: Any) -> list[str]:
        """MLflow gets the saved models as they are. Only a request makes one, or makes it again."""
        found = (self.root / self.plan.folder).glob(f"models/*/*/{SPEC}")
        folders = {str(path.parent.relative_to(self.root)) for path in found} - {self.request.save}
        return [before_update(f) for f in sorted(folders)] + list(filter(None, [self.request.save]))

    def all_files(self, wildcards: Any) -> list[str]:
        """Name the intermediate files too, or Snakemake would not replace a deleted one."""
        records = self.inputs(map(self.plan.record, self.plan.keys))
        return records + self.scores_of(self.plan.datasets.values()) + self.drawn_files(wildcards)

    def model_pattern(self, **needs: Any) -> str:
        """Match the models whose entries have these values."""
        entries = self.plan.model_entries.items()
        names = [name for name, m in entries if all(getattr(m, k) == v for k, v in needs.items())]
        return "|".join(names) or "(?!)"

    def time_limit_seconds(self, wildcards: Any) -> int:
        return math.ceil(60 * (self.needs.stated(self.cell(wildcards)).time_limit_minutes or 0))
