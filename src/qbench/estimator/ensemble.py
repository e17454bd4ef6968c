"""A weighted mean of other models' probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qbench.estimator.arguments import Count, check_arguments


@dataclass(kw_only=True)
class GreedyEnsemble:
    """Ensemble selection (Caruana et al. 2004).

    Each of `n_picks` picks adds the model that most lowers the Brier score of the mean. A model may
    be picked again, and its weight is its share of the picks.
    """

    n_picks: Count = 25

    def fit(
        self, probabilities: Sequence[NDArray], y: NDArray, sample_weight: NDArray | None = None
    ) -> Self:
        """`probabilities` has each model's held-out predictions for the same rows."""
        check_arguments(self)
        residuals = np.stack(probabilities)
        residuals[:, np.arange(len(y)), y] -= 1
        if sample_weight is not None:
            residuals *= np.sqrt(sample_weight)[:, None]
        residuals = residuals.reshape(len(residuals), -1)
        # The squared error of a sum of residuals follows from their products.
        products, counts = residuals @ residuals.T, np.zeros(len(residuals))
        for _ in range(self.n_picks):
            counts[np.argmin(2 * products @ counts + products.diagonal())] += 1
        self.weights_ = counts / self.n_picks
        return self

    def predict_proba(self, probabilities: Sequence[NDArray]) -> NDArray:
        return np.average(probabilities, axis=0, weights=self.weights_)
