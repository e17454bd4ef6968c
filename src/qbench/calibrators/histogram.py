"""Histogram binning."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from qbench.calibrators.base import OneVsRest
from qbench.metrics.arguments import check_choice
from qbench.metrics.calibration.binned import assign_bins


@dataclass(kw_only=True, eq=False, repr=False)
class HistogramBinning(OneVsRest):
    """Replace p by the class's share of the calibration rows in p's bin (Zadrozny and Elkan 2001).

    An empty bin predicts its centre. The output often holds exact zeros and ones.

    Parameters
    ----------
    n_bins : int
    binning : {"uniform", "equal_mass"}
        The bins of `qbench.metrics.ece`: each includes its upper edge, and the first also 0.

    Attributes
    ----------
    curves_ : list of ndarray of shape (2, n_bins)
        The bins' upper edges and outputs, for each class, or for the second of two classes.

    Examples
    --------
    >>> HistogramBinning(n_bins=2).fit([0.6, 0.9], [0, 1]).predict_proba([0.1, 0.7])
    array([[0.75, 0.25],
           [0.5 , 0.5 ]])
    """

    n_bins: int = 15
    binning: Literal["uniform", "equal_mass"] = "uniform"

    def _fit_curve(self, p: NDArray[np.float64], is_class: NDArray, weights: NDArray) -> NDArray:
        check_choice("binning", self.binning, ("uniform", "equal_mass"))
        bins, edges = assign_bins(p, self.n_bins, self.binning, "right")
        outputs = (edges[:-1] + edges[1:]) / 2
        counts = np.bincount(bins, weights, len(outputs))
        hits = np.bincount(bins, weights * is_class, len(outputs))
        np.divide(hits, counts, out=outputs, where=counts > 0)
        return np.array([edges[1:], outputs])

    def _apply_curve(self, curve: NDArray, p: NDArray[np.float64]) -> NDArray[np.float64]:
        upper_edges, outputs = curve
        return outputs[np.searchsorted(upper_edges, p)]
