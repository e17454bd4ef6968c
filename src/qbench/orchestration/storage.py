"""What a study in S3 needs beyond the inputs and outputs that Snakemake's plugin copies."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from qbench.support.errors import QbenchError
from qbench.support.storage.bucket import Bucket

if TYPE_CHECKING:
    from qbench.study.plan.planning import Plan

# A job that is killed loses at most this much work, and the time of an upload.
SECONDS_BETWEEN_UPLOADS = 2


def send_plan_and_code(plan: "Plan", mirror: Bucket) -> tuple[str, dict[str, str]]:
    """Return the plan's name in the storage, and that of the copy of each import path's file."""
    from qbench.study.plan.keys import make_key
    from qbench.study.results.code import keep_code
    from qbench.support.files import guarded, write_text
    from qbench.support.own_code import KEPT_CODE

    # Not plan.json, which Snakemake deletes before its job writes it again.
    name = f"cache/plans/{make_key(text := plan.model_dump_json())}.json"
    write_text(mirror.folder / name, text)
    with guarded():
        copies = keep_code(plan, mirror.folder / plan.folder)
    mirror.upload([name, *mirror.local(f"{plan.folder / KEPT_CODE}/")])
    return name, {path: str(copy.relative_to(mirror.folder)) for path, copy in copies.items()}


@contextmanager
def kept_in_storage(
    bucket: Bucket, fetched: list[str], sent: list[str], declared: Iterable[str]
) -> Iterator[None]:
    """Fetch the folders in which earlier jobs have left work, and send the changes to this one's.

    So a job goes on from its last trial or epoch on any machine. Snakemake copies the `declared`.
    """
    skipped = {Path(name).absolute() for name in declared}

    def look() -> dict[str, list[int]]:
        return {n: s for n, s in bucket.local(*sent).items() if bucket.folder / n not in skipped}

    def send() -> None:
        nonlocal last
        # The next turn makes up for a server that is down, and a job needs none of these files.
        with suppress(QbenchError, FileNotFoundError):
            bucket.send_changes(last, now := look())
            last = now

    for name in bucket.stored(*fetched):
        if bucket.folder / name not in skipped:
            bucket.download(name)
    last = look()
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
