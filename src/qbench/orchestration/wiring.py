"""Connect a study to the Snakemake that runs it: its plan, its lock and its outdated results."""

import os
import re
import sys
from contextlib import chdir
from pathlib import Path
from typing import Any

import psutil
import yaml
from snakemake.utils import update_config

from qbench.orchestration.locks import mark_as_running
from qbench.orchestration.model_checks import check_code, check_options
from qbench.orchestration.needs import Size
from qbench.orchestration.preflight import records_to_rebuild
from qbench.orchestration.request import Request
from qbench.orchestration.schedule import make_schedule
from qbench.orchestration.snakemake_internals import Snakemake
from qbench.orchestration.users_files import protect_users_files
from qbench.study.config.home import DEFAULTS
from qbench.study.plan.planning import Plan
from qbench.study.results.finished import plan_text, read_plan
from qbench.study.start import plan_run
from qbench.support.errors import QbenchError, explained
from qbench.support.files import write_text

LITERAL = r"true|false|null|[-+]?\d*\.?\d+"
NEWER_CODE = "Warning: without `--rerun-triggers mtime params`, a new qbench retrains every cell."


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

    def __init__(self, config: dict, workflow: Any) -> None:
        self.snakemake, self.request = Snakemake(workflow), Request.received()
        self.root, self._outdated, self._has_dag = self.snakemake.prefix(), list[Path](), False
        try:
            self._plan(config)
        except QbenchError as error:
            print(f"The study cannot start.\n{error}", file=sys.stderr)
            sys.exit(1)
        os.environ.update(self.request.environment)

    def _plan(self, config: dict[str, Any]) -> None:
        snakemake, request = self.snakemake, self.request
        is_first = not snakemake.is_job() and not request.finished_only
        if request.stored_plan:
            self.plan = read_plan(Path(request.stored_plan))
        elif request.plan_file and Path(request.plan_file).exists():
            self.plan = Plan.model_validate_json(Path(request.plan_file).read_bytes())
        else:
            # A module's `config` takes the place of config.yaml.
            settings = yaml.safe_load(DEFAULTS.read_bytes())
            update_config(settings, config)
            if not snakemake.is_module():
                update_config(settings, _typed(snakemake.command_line_config()))
            study = str(self.root / str(settings["name"]))
            findings = None if is_first else request.findings.get(study)
            self.plan, request.findings[study] = plan_run(settings, self.root, findings)
        self.plan_text = plan_text(self.plan)
        if is_first:
            check_code(self.plan, self.root)
        if is_first and not request.is_checked:
            sizes = check_options(self.plan, self.root)
            if self.plan.config.time_limit:
                self._share_time(sizes)
        if not snakemake.is_job() and not snakemake.uses_storage() and self.root.is_dir():
            with chdir(self.root), explained():
                if request.may_replace_results:
                    protect_users_files(self.plan)
                self._outdated = records_to_rebuild(self.plan, not request.finished_only)
            self._outdated += [self.plan.record("plan")] * self._has_new_plan()

    def _share_time(self, sizes: dict[str, Size]) -> None:
        if self.snakemake.uses_storage():
            raise QbenchError(
                "time_limit needs a shared file system. Leave it out, or the storage."
            )
        started = psutil.Process().create_time()
        cores = self.snakemake.local_cores() or len(self.plan.tasks)
        self.request.schedule = make_schedule(self.plan, sizes, started, cores, self.root)

    def _has_new_plan(self) -> bool:
        path = self.root / self.plan.record("plan")
        is_stored = self.request.finished_only or self.snakemake.uses_storage()
        is_same = path.exists() and path.read_bytes() == self.plan_text.encode()
        return not is_stored and not is_same

    def keep_plan(self) -> None:
        """So that `qbench report` works after a run that had other targets, or was killed."""
        if self._has_new_plan():
            write_text(self.root / self.plan.record("plan"), self.plan_text)

    def on_dag(self) -> None:
        """Call this once the DAG exists. Later calls do nothing."""
        if not self._has_dag:
            self._has_dag = True
            self.snakemake.force(self.root / path for path in self._outdated)
            if self.snakemake.will_lock():
                if self.snakemake.reruns_for_newer_code():
                    print(NEWER_CODE, file=sys.stderr)
                mark_as_running(self.root / self.plan.folder)
