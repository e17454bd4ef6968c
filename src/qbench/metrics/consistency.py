from qbench.metrics.calibration.consistency import *  # noqa: F403  # MOVE-CALLERS
