"""Whether a data set's files still are those that its study read."""

from qbench.study.plan.keys import RELEASED, make_key
from qbench.study.plan.planning import content_key, data_key
from qbench.study.plan.rereading import SECOND_READER
from qbench.study.plan.superseded import READER
from qbench.study.plan.tasks import DataTask
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog


def has_changed(data: DataTask) -> bool:
    """A file that is gone may just have moved, so it does not count."""
    if not (data.source.path or data.source.test):
        return False
    try:
        content = content_key(data.source, data.name)
    except QbenchError:
        return False
    # Any release may have made the key, and planning may have renewed it for a later reader.
    contents = [content, make_key(content, SECOND_READER)]
    contents += [make_key(each, READER) for each in contents]
    releases: list[dict] = [{}, *read_catalog(RELEASED)["code"].values()]
    return all(data.key != data_key(data.source, c, code) for c in contents for code in releases)
