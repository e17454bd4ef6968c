from qbench.metrics.calibration.binned import *  # noqa: F403  # MOVE-CALLERS
