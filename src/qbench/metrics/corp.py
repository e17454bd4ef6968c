from qbench.metrics.calibration.corp import *  # noqa: F403  # MOVE-CALLERS
