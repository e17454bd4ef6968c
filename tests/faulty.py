"""Models that go wrong on purpose. Studies name them as `faulty.Moody`."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression


class Moody(LogisticRegression):
    """Shows the fault that a file of that name asks for, so that a test can fix it."""

    def __init__(self, C=1.0, fault="raises"):
        super().__init__(C=C, max_iter=1000)
        self.fault = fault

    def _shows(self, fault):
        return self.fault == fault and Path(fault).exists()

    def fit(self, X, y):
        with Path("fits").open("a") as fits:
            fits.write(".")
        if self._shows("raises"):
            raise RuntimeError("out of <b>luck</b>")
        if self._shows("hangs"):
            time.sleep(120)
        if self._shows("dies"):
            os.kill(os.getpid(), signal.SIGKILL)
        if self._shows("stops") and Path("fits").stat().st_size > int(Path("stops").read_text()):
            raise KeyboardInterrupt
        return super().fit(X, y)

    def predict_proba(self, X):
        return super().predict_proba(X) * (np.nan if self._shows("returns_nan") else 1)
