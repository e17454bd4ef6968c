"""Answer the rules' questions: which task belongs to these wildcards, and what does it need?"""

import math
import re
import sys
from pathlib import Path
from typing import Any

import yaml
from snakemake.utils import update_config

from qbench.errors import QbenchError
from qbench.orchestration.model_checks import check_calibrators, check_estimators
from qbench.orchestration.needs import Needs
from qbench.orchestration.preflight import records_to_rebuild
from qbench.study.plan.planning import DatasetPlan, make_plan
from qbench.study.plan.tasks import CellTask, DataTask, SplitTask

DEFAULT_JOBS_PER_SECOND = 100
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
        self.needs = Needs(self.plan)
        self._data = {d.data.folder.name: d.data for d in self.plan.datasets.values()}

    def force_unsound_outputs(self, wildcards: Any) -> list[Path]:
        """Have Snakemake rebuild what it would wrongly take as done, as --forcerun does.

        This is an input function, with no inputs to give, because only those run once the DAG
        exists. Deleting the outputs would be simpler, but a dry run must change nothing.
        """
        self._workflow.dag.forcefiles.update(map(str, self._unsound))
        return []

    def stop_polling(self) -> None:
        """Lift Snakemake's default limit on jobs per second, which these jobs never come near.

        Under any limit, each finished job leaves a timer that goes through all waiting jobs once a
        second, for the rest of the run. After a few hundred jobs, that takes a whole core.
        """
        scheduler = self._workflow.scheduler
        # This is not public, so a later Snakemake may lack it.
        limiter = getattr(scheduler, "job_rate_limiter", None)
        if limiter and limiter.max_jobs / limiter.timespan >= DEFAULT_JOBS_PER_SECOND:
            scheduler.job_rate_limiter = None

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

    def dataset(self, wildcards: Any) -> DatasetPlan:
        return self.plan.datasets[wildcards.dataset]

    def split(self, wildcards: Any) -> SplitTask:
        return self.dataset(wildcards).splits[int(wildcards.repeat)]

    def cell(self, wildcards: Any) -> CellTask:
        return self.dataset(wildcards).cells[wildcards.model][int(wildcards.repeat)]

    def cell_inputs(self, wildcards: Any) -> dict[str, Path]:
        task = self.cell(wildcards)
        inputs = {"data": task.split.data.record, "split": task.split.record}
        if task.recipe.backbone:
            inputs["backbone"] = task.folder_of(task.recipe.backbone) / task.record.name
        return inputs

    def scored_records(self, wildcards: Any) -> list[Path]:
        dataset = self.dataset(wildcards)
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

    def threads(self, wildcards: Any) -> int:
        return self.cell(wildcards).recipe.threads

    def priority(self, wildcards: Any) -> float:
        """The longest cells go first, so that no core waits for one of them at the end."""
        return self.needs.effort(self.cell(wildcards))

    def time_limit_seconds(self, wildcards: Any) -> int:
        return math.ceil(60 * (self.needs.stated(self.cell(wildcards)).time_limit_minutes or 0))
