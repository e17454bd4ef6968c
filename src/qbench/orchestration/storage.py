"""What a study in S3 needs beyond the inputs and outputs that Snakemake's plugin copies."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask
from qbench.study.results.code import keep_code
from qbench.support import own_code
from qbench.support.errors import QbenchError
from qbench.support.files import guarded, write_text
from qbench.support.storage.bucket import SETTINGS, Bucket

# A job that is killed loses at most this much work, and the time of an upload.
SECONDS_BETWEEN_UPLOADS = 2
# The plugin's settings, under the names by which boto3 finds them.
VARIABLES = {
    "endpoint_url": "AWS_ENDPOINT_URL",
    "access_key": "AWS_ACCESS_KEY_ID",
    "secret_key": "AWS_SECRET_ACCESS_KEY",
    "token": "AWS_SESSION_TOKEN",
    "retries": "AWS_MAX_ATTEMPTS",
}


def share_settings(plugin: Any) -> None:
    """Let qbench's own requests go to the plugin's server, with its credentials."""
    secrets = [value for value in (plugin.access_key, plugin.secret_key, plugin.token) if value]
    if any(argument.partition("=")[2] in secrets or argument in secrets for argument in sys.argv):
        raise QbenchError(f"Snakemake logs its command line. Put the credentials in {SETTINGS}.")
    os.environ |= {VARIABLES[k]: str(v) for k, v in vars(plugin).items() if v and k in VARIABLES}


class Remote(BaseModel):
    """What the jobs are told. `plan` and `code`, by import path, are names in the storage."""

    url: str
    # Where the plugin puts its copies of a job's files.
    folder: Path
    plan: str = ""
    code: dict[str, str] = {}

    @property
    def bucket(self) -> Bucket:
        return Bucket(self.url, self.folder.absolute())

    def send(self, plan: Plan, mirror: Bucket) -> None:
        """The nodes see neither the study's file nor the user's code."""
        # Not plan.json, which Snakemake deletes before its job writes it again.
        self.plan = f"cache/plans/{make_key(text := plan.model_dump_json())}.json"
        write_text(mirror.folder / self.plan, text)
        with guarded():
            copies = keep_code(plan, mirror.folder / plan.folder)
        self.code = {path: str(copy.relative_to(mirror.folder)) for path, copy in copies.items()}
        mirror.upload([self.plan, *mirror.local(f"{plan.folder / own_code.KEPT_CODE}/")])

    def fetch_plan(self) -> Plan:
        self.bucket.download(self.plan)
        return Plan.model_validate_json((self.folder / self.plan).read_bytes())

    @contextmanager
    def serving(self, cell: CellTask | None, log: str, declared: list[str]) -> Iterator[None]:
        """Give a job the user's code and its cell's unfinished work, and send what it adds.

        So it goes on from its last trial or epoch on any machine. Snakemake copies the `declared`.
        """
        bucket, skipped = self.bucket, {os.path.relpath(name, self.folder) for name in declared}
        cells = [f"{task.folder}/" for task in (cell, cell and cell.first_variant) if task]
        code = {"/".join(name.split("/")[:3]) + "/" for name in self.code.values()}
        for name in bucket.stored(*cells, *code).keys() - skipped:
            bucket.download(name)
        own_code.COPIES.update({path: bucket.folder / name for path, name in self.code.items()})

        def look() -> dict[str, list[int]]:
            found = bucket.local(*cells, os.path.relpath(log, self.folder))
            return {name: stamp for name, stamp in found.items() if name not in skipped}

        last = look()

        def send() -> None:
            nonlocal last
            # The next turn makes up for a server that is down, and a job needs none of these files.
            with suppress(QbenchError, FileNotFoundError):
                bucket.send_changes(last, now := look())
                last = now

        with repeated(send, SECONDS_BETWEEN_UPLOADS):
            yield


@contextmanager
def repeated(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `action` from another thread during this block, and once more at its end."""
    has_ended = threading.Event()

    def repeat() -> None:
        while not has_ended.wait(seconds):
            action()

    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
        action()
