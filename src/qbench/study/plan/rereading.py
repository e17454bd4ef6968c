"""Find the users' tables that an earlier qbench read wrongly. Only those are trained again."""

from contextlib import suppress
from pathlib import Path

from qbench.study.plan.tasks import DataTask
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import read_json, write_json

# Records without this number are from the reader of release 31bdf96.
SECOND_READER = 2


def was_misread(task: DataTask, root: Path) -> bool:
    """Whether the cached arrays differ from what the file gives now. That is worked out once."""
    record, answer = read_json(root / task.record), root / task.folder / "reread.json"
    is_own_table = task.source.path and task.source.kind == "table"
    if not is_own_table or "dataset" not in record or record.get("reader", 1) >= SECOND_READER:
        return False
    if (differs := read_json(answer).get("differs")) is None:
        differs = _differs(task, root, record)
        with suppress(OSError):  # a colleague's cache
            write_json(answer, {"differs": differs})
        if differs:
            progress.announce(
                f"An earlier qbench read {task.source.path} differently, so its models are "
                "trained again. `qbench inspect` shows how it is read now."
            )
    return differs


def _differs(task: DataTask, root: Path, record: dict) -> bool:
    # Not above: the Snakefile imports this module.
    from qbench.data.dataset import Dataset
    from qbench.data.tabular.reader import read_table

    try:
        before, now = Dataset.load(root / task.arrays, record["dataset"]), read_table(task.source)
    except (QbenchError, OSError, ValueError):
        return True  # the preprocess job says what is wrong
    return not now.has_the_values_of(before)
