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

from qbench.orchestration.budget.schedule import make_schedule
from qbench.orchestration.locks import mark_as_running
from qbench.orchestration.model_checks import check_study
from qbench.orchestration.preflight import records_to_rebuild
from qbench.orchestration.request import Request
from qbench.orchestration.snakemake_internals import Snakemake
from qbench.orchestration.users_files import protect_users_files
from qbench.study.config.home import DEFAULTS
from qbench.study.plan.planning import Plan
from qbench.study.results.finished import plan_text, read_plan
from qbench.study.start import plan_run
from qbench.support import progress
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
        self.root, self._has_dag = self.snakemake.prefix(), False
        self._is_module = self.snakemake.is_module()
        # None where the records cannot be read before the run.
        self._outdated: set[Path] | None = None
        is_first = not self.snakemake.is_job() and not self.request.only_rules
        try:
            self.plan = self._make_plan(config, is_first)
            self.plan_text = plan_text(self.plan)
            if is_first and not self.request.plan_file:
                self._check()
            if (
                not (self.snakemake.is_job() or self.snakemake.uses_storage())
                and self.root.is_dir()
            ):
                self._find_outdated()
        except QbenchError as error:
            print(f"The study cannot start.\n{error}", file=sys.stderr)
            sys.exit(1)
        os.environ.update(self.request.environment)

    def _make_plan(self, config: dict[str, Any], is_first: bool) -> Plan:
        request = self.request
        if request.stored_plan:
            return read_plan(Path(request.stored_plan))
        if request.plan_file and Path(request.plan_file).exists():
            return Plan.model_validate_json(Path(request.plan_file).read_bytes())
        # A module's `config` takes the place of config.yaml.
        settings = yaml.safe_load(DEFAULTS.read_bytes())
        update_config(settings, config)
        if not self._is_module:
            update_config(settings, _typed(self.snakemake.command_line_config()))
        study = str(self.root / str(settings["name"]))
        findings = None if is_first else request.findings.get(study)
        plan, request.findings[study] = plan_run(settings, self.root, findings)
        return plan

    def _check(self) -> None:
        drawn = check_study(self.plan, self.root)
        for name, record in drawn.items():
            for warning in record.dataset["warnings"]:
                progress.announce(f"Warning: {name}: {warning}")
        if not self.plan.config.time_limit:
            return
        if self.snakemake.uses_storage():
            raise QbenchError(
                "time_limit needs a shared file system. Leave it out, or the storage."
            )
        started = psutil.Process().create_time()
        cores = self.snakemake.local_cores() or len(self.plan.tasks)
        self.root.mkdir(parents=True, exist_ok=True)
        with chdir(self.root):
            self.request.schedule = make_schedule(self.plan, drawn, started, cores)

    def _find_outdated(self) -> None:
        with chdir(self.root), explained():
            if self.request.allows("report"):
                protect_users_files(self.plan)
            self._outdated = records_to_rebuild(self.plan, self.request.allows("train"))
        if self._has_new_plan():
            self._outdated.add(self.plan.record("plan"))

    def _has_new_plan(self) -> bool:
        path = self.root / self.plan.record("plan")
        is_stored = self.request.only_rules or self.snakemake.uses_storage()
        is_same = path.exists() and path.read_bytes() == self.plan_text.encode()
        return not is_stored and not is_same

    def keep_plan(self) -> None:
        """So that `qbench report` works after a run that had other targets, or was killed."""
        if self._has_new_plan():
            write_text(self.root / self.plan.record("plan"), self.plan_text)

    def on_dag(self) -> None:
        """Call this once the DAG exists. Later calls do nothing."""
        if self._has_dag:
            return
        self._has_dag = True
        if self._outdated is not None:
            self.snakemake.force(self.root / path for path in self._outdated)
            # The records have decided what is stale. Another workflow's rules need their params.
            if not self._is_module:
                self.snakemake.ignore_params()
        if self.snakemake.will_lock():
            if self.snakemake.reruns_for_newer_code():
                print(NEWER_CODE, file=sys.stderr)
            mark_as_running(self.root / self.plan.folder)
