"""Maps from probabilities to better probabilities.

Each has ``fit(y_proba, y_true, *, labels=None)`` and ``predict_proba(y_proba)``, and reads these
arguments as `qbench.metrics` does. Fit them on rows that the model was not trained on.
"""

from qbench.calibrators.base import CalibrationWarning
from qbench.calibrators.beta import Beta
from qbench.calibrators.dirichlet import Dirichlet
from qbench.calibrators.histogram import HistogramBinning
from qbench.calibrators.isotonic import Isotonic
from qbench.calibrators.platt import Platt
from qbench.calibrators.temperature import Temperature

__all__ = [
    "Beta", "CalibrationWarning", "Dirichlet", "HistogramBinning", "Isotonic", "Platt",
    "Temperature",
]  # fmt: skip
