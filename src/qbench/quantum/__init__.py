"""Quantum-measurement (density matrix) classifiers for tables, in NumPy.

They follow scikit-learn's conventions, and all but ExactQMC expect scaled inputs.
"""

from qbench.quantum.dmkdc import DMKDC
from qbench.quantum.exact.classifier import ExactQMC
from qbench.quantum.kqm import KQM
from qbench.quantum.qmc import QMC
from qbench.quantum.qmc_d import QMCD
from qbench.quantum.qmc_sgd import QMCSGD

__all__ = ["DMKDC", "KQM", "QMC", "QMCD", "QMCSGD", "ExactQMC"]
