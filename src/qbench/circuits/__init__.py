"""Classifiers that are quantum circuits, measured with shots and noise (docs/circuits.md).

They train exactly. `shots`, `noise` and `device` change only their predictions.
"""

from qbench.estimator.exports import lazy_exports

__all__, __getattr__, __dir__ = lazy_exports(__name__, __file__)
