"""The part of a study's time limit that one job may use."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from qbench.support.schema import Settings

# Of the limit, for the importance of the columns, where that is asked for.
IMPORTANCE_SHARE = 0.05
# No model is trained on fewer rows in order to save time.
FEWEST_ROWS = 1000
NO_TIME = "The time limit left no time for it. Run again with a longer one."


class Slot(Settings):
    """A job may use its `share` of the time until `aim`, and a training is stopped at `stop`.

    Both are times of the clock. A cell whose share is 0 is skipped.
    """

    limit: float
    aim: float = 0
    share: float = 0
    stop: float = 0

    def ends(self, part: float = 1) -> float:
        """When a job that starts now should end, if it takes this `part` of its share."""
        return time.time() + max(0.0, self.aim - time.time()) * self.share * part


class OutOfTime(BaseException):
    """No Exception, so that a model's own `except` does not swallow it."""


@contextmanager
def stopped_at(moment: float) -> Iterator[None]:
    """Raise OutOfTime then. Compiled code is stopped only once it returns."""

    def stop(*_: object) -> None:
        raise OutOfTime

    if moment == math.inf:
        yield
        return
    before = signal.signal(signal.SIGALRM, stop)
    # Repeated, since a library's callback from compiled code can lose an exception.
    signal.setitimer(signal.ITIMER_REAL, max(moment - time.time(), 0.001), 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
