from qbench.metrics.calibration.binning import *  # noqa: F403  # MOVE-CALLERS
