from qbench.metrics.calibration.redraws import *  # noqa: F403  # MOVE-CALLERS
