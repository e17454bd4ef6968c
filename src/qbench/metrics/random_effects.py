from qbench.metrics.regression.random_effects import FEWEST_ESTIMATES, random_effects  # noqa: F401
