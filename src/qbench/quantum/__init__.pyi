# For editors and type checkers, which cannot follow the lazy imports of __init__.py.
from qbench.quantum.dmkdc import DMKDC as DMKDC
from qbench.quantum.exact.classifier import ExactQMC as ExactQMC
from qbench.quantum.kqm import KQM as KQM
from qbench.quantum.qmc import QMC as QMC
from qbench.quantum.qmc_d import QMCD as QMCD
from qbench.quantum.qmc_sgd import QMCSGD as QMCSGD
