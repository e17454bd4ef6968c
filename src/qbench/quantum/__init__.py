"""Quantum-measurement (density matrix) classifiers for tables, in NumPy.

They follow scikit-learn's conventions, and all but ExactQMC expect scaled inputs.
"""

from qbench.estimator.exports import lazy_exports

__all__, __getattr__, __dir__ = lazy_exports(__name__, __file__)
