"""Baselines that scikit-learn has no single class for, or that it fits slowly on small tables."""

from qbench.estimator.exports import lazy_exports

__all__, __getattr__, __dir__ = lazy_exports(__name__, __file__)
