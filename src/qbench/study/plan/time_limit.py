"""The part of a study's time limit that one cell may use."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from qbench.support.schema import Settings

# Of the limit, for the importance of the columns, where that is asked for.
IMPORTANCE_SHARE = 0.05


class Slot(Settings):
    """When a cell's work must end, as times of the clock.

    The first tries aim to end by `halfway`, and all training must by `ends`. Of the time that is
    left when its turn comes, a cell may use its `share`, so a cheap one leaves more for the next.
    A cell whose share is 0 is skipped, since there is no time to score and draw it.
    """

    limit: float
    halfway: float
    ends: float
    share: float

    def seconds_until(self, moment: float) -> float:
        return max(0.0, moment - time.time()) * self.share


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
        cancel_stop()
        signal.signal(signal.SIGALRM, before)


def cancel_stop() -> None:
    signal.setitimer(signal.ITIMER_REAL, 0)
