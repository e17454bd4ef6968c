# The public names. __init__.py reads this list, and imports each name on its first use.
from qbench.circuits.kernels import FidelityKernel as FidelityKernel
from qbench.circuits.kernels import ProjectedKernel as ProjectedKernel
from qbench.circuits.qmc import CircuitDMKDC as CircuitDMKDC
from qbench.circuits.qmc import CircuitQMC as CircuitQMC
from qbench.circuits.qubits import Reduction as Reduction
from qbench.circuits.reuploading import Reuploading as Reuploading
