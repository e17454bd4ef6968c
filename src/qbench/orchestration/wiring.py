"""Connect a study to the Snakemake that runs it: its plan, its lock and its outdated results."""

import os
import re
import sys
from collections.abc import Container, Iterator
from contextlib import chdir, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
import yaml
from snakemake.utils import update_config

from qbench.orchestration.budget.schedule import make_schedule
from qbench.orchestration.locks import mark_as_running
from qbench.orchestration.model_checks import check_study
from qbench.orchestration.outcome import CANNOT_START
from qbench.orchestration.preflight import records_to_rebuild
from qbench.orchestration.request import Request
from qbench.orchestration.snakemake_internals import NAME_THE_STORAGE, Snakemake
from qbench.orchestration.storage import Remote, share_settings
from qbench.orchestration.users_files import protect_users_files
from qbench.study.config.home import DEFAULTS
from qbench.study.plan.planning import Plan
from qbench.study.results.finished import plan_text, read_plan
from qbench.study.start import plan_run
from qbench.support import progress
from qbench.support.errors import QbenchError, explained
from qbench.support.files import write_text
from qbench.support.storage.mirror import Mirror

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
    """Plans the study, or ends Snakemake with a plain message if the config has a mistake.

    The rules' files lie in `prefix`, and the finished results can be read in `root`. The two
    differ for a study in S3, where `root` is its mirror.
    """

    def __init__(self, config: dict, workflow: Any) -> None:
        self.snakemake, self.request = Snakemake(workflow), Request.received()
        self.root = self.prefix = self.snakemake.prefix()
        self.mirror: Mirror | None = None
        self._has_dag, self._is_module = False, self.snakemake.is_module()
        # None where the records cannot be read before the run.
        self._outdated: set[Path] | None = None
        is_first = not self.snakemake.is_job() and not self.request.only_rules
        # To name a figure as the target is to ask for its format.
        targets = (re.search(r"figures/.+\.(pdf|png)$", argument) for argument in sys.argv)
        self.request.figure_formats += [found[1] for found in targets if found]
        with _ending_plainly():
            self._open_storage()
            self.plan = self._make_plan(config, is_first)
            if is_first and not self.request.plan_file:
                self._check()
            if self.reads_results and self.root.is_dir():
                self._find_outdated()
        os.environ.update(self.request.environment)

    @property
    def reads_results(self) -> bool:
        is_hidden = self.snakemake.uses_storage() and not self.mirror
        return not self.snakemake.is_job() and not is_hidden

    @cached_property
    def plan_text(self) -> str:
        return plan_text(self.plan)

    def _open_storage(self) -> None:
        if (found := self.snakemake.s3_storage()) is None:
            return
        url, self.prefix, settings = found
        share_settings(settings)
        self.request.remote = self.request.remote or Remote(url=url, folder=self.prefix)
        self.request.remote.folder = self.prefix
        if not self.snakemake.is_job():
            self.mirror = Mirror.of(url)
            # `qbench run` looks for the results in its own folder.
            if self.request.plan_file and self.mirror.folder != Path.cwd():
                raise QbenchError(NAME_THE_STORAGE)
            self.mirror.pull()
            self.root = self.mirror.folder
            self.snakemake.keep_paths_from_jobs()

    def _make_plan(self, config: dict[str, Any], is_first: bool) -> Plan:
        request = self.request
        if request.remote and request.remote.plan:
            return request.remote.fetch_plan()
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
        if not self.reads_results:
            raise QbenchError("time_limit needs a shared file system or S3. Leave it out.")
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
        is_same = path.exists() and path.read_bytes() == self.plan_text.encode()
        return self.reads_results and not self.request.only_rules and not is_same

    @cached_property
    def _stored(self) -> Container[str]:
        assert self.request.remote is not None
        return self.request.remote.bucket.stored(f"{self.plan.folder}/")

    def has(self, path: Path) -> bool:
        """Whether this result exists. With other storage than S3, only Snakemake can tell."""
        return str(path) in self._stored if self.request.remote else (self.root / path).exists()

    def keep_plan(self) -> None:
        """So that `qbench report` works after a run that had other targets, or was killed."""
        if self._has_new_plan():
            write_text(self.root / self.plan.record("plan"), self.plan_text)
            if self.mirror:
                self.mirror.upload([str(self.plan.record("plan"))])

    def on_dag(self) -> None:
        """Call this once the DAG exists. Later calls do nothing."""
        if self._has_dag:
            return
        self._has_dag, remote = True, self.request.remote
        if self._outdated is not None:
            self.snakemake.force(self.prefix / path for path in self._outdated)
            # The records have decided what is stale. Another workflow's rules need their params.
            if not self._is_module:
                self.snakemake.ignore_params()
        if self.snakemake.will_lock():
            if self.snakemake.reruns_for_newer_code():
                print(NEWER_CODE, file=sys.stderr)
            mark_as_running(self.plan.folder if remote else self.root / self.plan.folder)
        if remote and self.mirror and not remote.plan and self.snakemake.starts_jobs():
            with _ending_plainly():
                remote.send(self.plan, self.mirror)
            os.environ.update(self.request.environment)


@contextmanager
def _ending_plainly() -> Iterator[None]:
    try:
        yield
    except QbenchError as error:
        print(f"{CANNOT_START}{error}", file=sys.stderr)
        sys.exit(1)
