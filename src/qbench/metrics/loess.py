from qbench.metrics.regression.loess import FEW_RISKS  # noqa: F401
