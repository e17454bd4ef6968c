# The public names. __init__.py reads this list, and imports each name on its first use.
from qbench.quantum.dmkdc import DMKDC as DMKDC
from qbench.quantum.exact.classifier import ExactQMC as ExactQMC
from qbench.quantum.kqm import KQM as KQM
from qbench.quantum.qmc import QMC as QMC
from qbench.quantum.qmc_d import QMCD as QMCD
from qbench.quantum.qmc_sgd import QMCSGD as QMCSGD
