"""Answer the rules' questions: which task belongs to these wildcards, and what does it need?"""

import math
import re
import sys
from pathlib import Path
from typing import Any

import yaml
from snakemake.utils import update_config

from qbench.errors import QbenchError
from qbench.jobs.model_checks import check_calibrators, check_estimators
from qbench.jobs.preflight import records_to_rebuild
from qbench.study.plan import make_plan
from qbench.study.settings import Resources
from qbench.study.tasks import CellTask, DataTask, SplitTask

STARTUP_MINUTES = 2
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

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self._workflow = workflow
        self._unsound: list[Path] = []
        update_config(config, _typed(dict(workflow.config_settings.config)))
        try:
            self.plan = make_plan(config, Path(workflow.basedir))
            # A cluster job reads the Snakefile again, and must run only itself.
            if workflow.is_main_process:
                check_estimators(self.plan)
                check_calibrators(self.plan)
                self._unsound = records_to_rebuild(self.plan)
        except QbenchError as error:
            print(f"The study cannot start.\n{error}", file=sys.stderr)
            sys.exit(1)
        self._data = {d.data.folder.name: d.data for d in self.plan.datasets.values()}

    def force_unsound_outputs(self, wildcards: Any) -> list[Path]:
        """Have Snakemake rebuild what it would wrongly take as done, as --forcerun does.

        This is an input function, with no inputs to give, because only those run once the DAG
        exists. Deleting the outputs would be simpler, but a dry run must change nothing.
        """
        self._workflow.dag.forcefiles.update(map(str, self._unsound))
        return []

    def jobs_share_this_python(self) -> bool:
        """They do not on a cluster, in conda environments or in containers."""
        workflow = self._workflow
        return workflow.local_exec and not workflow.deployment_settings.deployment_method

    def plan_json(self, wildcards: Any) -> str:
        """The whole plan, less the keys that must not rerun a job when they change."""
        config = self.plan.config.model_copy(update={"offline": False, "versions": {}})
        return self.plan.model_copy(update={"config": config}).model_dump_json()

    def data(self, wildcards: Any) -> DataTask:
        return self._data[wildcards.data]

    def split(self, wildcards: Any) -> SplitTask:
        return self.plan.datasets[wildcards.dataset].splits[int(wildcards.repeat)]

    def cell(self, wildcards: Any) -> CellTask:
        return self.plan.datasets[wildcards.dataset].cells[wildcards.model][int(wildcards.repeat)]

    def cell_inputs(self, wildcards: Any) -> dict[str, Path]:
        task = self.cell(wildcards)
        inputs = {"data": task.split.data.record, "split": task.split.record}
        if task.recipe.backbone:
            inputs["backbone"] = task.folder_of(task.recipe.backbone) / task.record.name
        return inputs

    def scored_records(self, wildcards: Any) -> list[Path]:
        dataset = self.plan.datasets[wildcards.dataset]
        cells = [path for task in dataset.tasks for path in (task.search_record, task.record)]
        return cells + [split.record for split in dataset.splits]

    def all_records(self) -> list[Path]:
        """Name the intermediate records too, or Snakemake would not replace a deleted one."""
        plan = self.plan
        records = [plan.record(stage) for stage in plan.keys]
        for dataset in plan.datasets.values():
            records += [dataset.record, *(split.record for split in dataset.splits)]
        return records + [path for task in plan.tasks for path in (task.search_record, task.record)]

    def model_pattern(self, gpu: bool) -> str:
        names = [name for name, model in self.plan.model_entries.items() if model.gpu == gpu]
        return "|".join(names) or "(?!)"

    def _resources(self, wildcards: Any) -> Resources:
        return self.plan.model_entries[wildcards.model].on(wildcards.dataset).resources

    def threads(self, wildcards: Any) -> int:
        return self.cell(wildcards).recipe.threads

    def memory(self, wildcards: Any, attempt: int) -> int:
        return self._resources(wildcards).mem_mb * attempt

    def search_minutes(self, wildcards: Any, attempt: int) -> int:
        search = self.cell(wildcards).search
        return self._minutes(wildcards, search.trials if search else 0) * attempt

    def train_minutes(self, wildcards: Any, attempt: int) -> int:
        # A trial's fits once more, and the refit, on rows that the search's limit does not cut.
        return self._minutes(wildcards, 3) * attempt

    def _minutes(self, wildcards: Any, n_trials: int) -> int:
        return STARTUP_MINUTES + math.ceil(n_trials * self._resources(wildcards).minutes_per_trial)

    def time_limit_seconds(self, wildcards: Any) -> int:
        return math.ceil(60 * (self._resources(wildcards).time_limit_minutes or 0))
