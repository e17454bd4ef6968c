"""Whether a data set's files still are those that its study read."""

from qbench.study.migration.keys import data_keys
from qbench.study.plan.planning import data_key
from qbench.study.plan.survey import content_key
from qbench.study.plan.tasks import DataTask
from qbench.support.errors import QbenchError


def has_changed(data: DataTask) -> bool:
    """A file that is gone may just have moved, so it does not count."""
    if not (data.source.path or data.source.test):
        return False
    try:
        content = content_key(data.source, data.name)
    except QbenchError:
        return False
    earlier = (key for key, _ in data_keys(data.source, content))
    return data.key not in (data_key(data.source, content), *earlier)
