"""All that qbench needs of Snakemake beyond its documented API. The workflow's tests cover each."""

import gc
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.common.workdir_handler import WorkdirHandler
from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod, RerunTrigger, SharedFSUsage

from qbench.support.errors import QbenchError
from qbench.support.files import rooted
from qbench.support.storage.bucket import as_url

DEFAULT_JOBS_PER_SECOND = 100
NAME_THE_STORAGE = (
    "The profile keeps results in S3. Name the place as s3://BUCKET/FOLDER: with --out for "
    "`qbench run`, or with --default-storage-prefix for `snakemake`."
)


@dataclass(frozen=True)
class Snakemake:
    """Wraps the `workflow` object. Its `modifier` is right only while the Snakefile is read."""

    workflow: Any

    def is_module(self) -> bool:
        return not self.workflow.modifier.is_main_snakefile()

    def prefix(self) -> Path:
        """The folder that a module's `prefix` puts in front of all paths."""
        return Path(self.workflow.modifier.path_modifier.replace_prefix("results")).parent

    def reruns_for_newer_code(self) -> bool:
        return RerunTrigger.CODE in getattr(self.workflow.dag_settings, "rerun_triggers", ())

    def is_job(self) -> bool:
        """A cluster job reads the Snakefile again."""
        return not self.workflow.is_main_process

    def command_line_config(self) -> dict[str, Any]:
        return dict(self.workflow.config_settings.config)

    def uses_storage(self) -> bool:
        return self.workflow.storage_settings.default_storage_provider is not None

    def s3_storage(self) -> tuple[str, Path, Any] | None:
        """Its URL, the folder of the plugin's local copies, and the plugin's settings."""
        settings = self.workflow.storage_settings
        if settings.default_storage_provider != "s3" or self.is_module():
            return None
        provider = self.workflow.storage_registry.default_storage_provider
        if (url := as_url(settings.default_storage_prefix)) is None:
            raise QbenchError(NAME_THE_STORAGE)
        # The plugin remembers that an output was no folder before the job that made it one.
        provider.get_storage_object_cls().is_dir = lambda stored: any(stored.get_subkeys())
        return url, provider.local_prefix / url.removeprefix("s3://"), provider.settings

    def keep_paths_from_jobs(self) -> None:
        """A node that lacks the study's file or folder could not even start Snakemake."""
        self.workflow.config_settings.configfiles, self.workflow.overwrite_workdir = [], None

    def shares_files(self) -> bool:
        return SharedFSUsage.INPUT_OUTPUT in self.workflow.storage_settings.shared_fs_usage

    def jobs_share_this_python(self) -> bool:
        """They do not on a cluster, in conda environments or in containers."""
        return self.workflow.local_exec and not self.workflow.deployment_settings.deployment_method

    def uses_conda(self) -> bool:
        return DeploymentMethod.CONDA in self.workflow.deployment_settings.deployment_method

    def local_cores(self) -> int | None:
        """None where the jobs run elsewhere."""
        return self.workflow.resource_settings.cores if self.workflow.local_exec else None

    def starts_jobs(self) -> bool:
        workflow = self.workflow
        return bool(workflow.executor_plugin and not workflow.dryrun and not self.is_job())

    def will_lock(self) -> bool:
        return self.starts_jobs() and self.workflow.execution_settings.lock

    def pending_rules(self, or_finished: bool = False) -> list[str]:
        """One name for each job that has to run and has not finished."""
        return [job.rule.name for job in self.workflow.dag.needrun_jobs(not or_finished)]

    def force(self, paths: Iterable[Path]) -> None:
        """As --forcerun does. Deleting the files would be simpler, but a dry run must not."""
        self.workflow.dag.forcefiles.update(map(str, paths))

    def ignore_params(self) -> None:
        """As leaving them out of --rerun-triggers does, which a profile cannot do in some runs."""
        settings = self.workflow.dag_settings
        settings.rerun_triggers = frozenset(settings.rerun_triggers) - {RerunTrigger.PARAMS}

    def listen(self, handler: logging.Handler) -> None:
        """A logger plugin would need a package of its own, and an option in every profile."""
        logger.addHandler(handler)

    def failed_job(self, record: logging.LogRecord) -> tuple[Any, str]:
        """The job and the executor's message, if the record says why it has given up a job."""
        dag, fields = self.workflow.dag, vars(record)
        if fields.get("event") != "job_error" or not fields.get("rule_msg"):
            return None, ""
        found = (job for job in list(dag.jobs) if dag.jobid(job) == fields["jobid"] and job.log)
        return next(found, None), fields["rule_msg"]

    def stop_polling(self) -> None:
        """Lift the default limit on jobs per second, which these jobs never come near.

        Under any limit, each finished job leaves a timer that goes through all waiting jobs once a
        second, for the rest of the run. After a few hundred jobs, that takes a whole core.
        """
        limiter = getattr(self.workflow.scheduler, "job_rate_limiter", None)
        if limiter and limiter.max_jobs / limiter.timespan >= DEFAULT_JOBS_PER_SECOND:
            self.workflow.scheduler.job_rate_limiter = None


def starting_folder() -> Path:
    """Where the command was typed. With --directory, only this object remembers it."""
    left = (o.olddir for o in gc.get_objects() if type(o) is WorkdirHandler and o.olddir)
    return next(left, Path())


def remove_locks_on(folder: str) -> None:
    """--unlock would remove all locks, also those of another study that is running."""
    inside = re.compile(rf"^(\.snakemake/storage/.*/)?{re.escape(folder)}/", re.MULTILINE)
    for outputs in rooted(".snakemake/locks").glob("*.output.lock"):
        if inside.search(outputs.read_text()):
            outputs.with_name(outputs.name.replace("output", "input")).unlink(missing_ok=True)
            outputs.unlink()
