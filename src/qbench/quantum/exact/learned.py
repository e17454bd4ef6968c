"""Pure states with a learned feature map. See factors.py for the methods."""

import copy
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from qbench.quantum.exact.evidence import fit_feature_map
from qbench.quantum.exact.factors import PureFactor
from qbench.quantum.exact.rows import Layout, class_shares


class LearnedFactor:
    """Each half of the rows learns a map, and both pure states are made of all rows.

    A training row is measured with the map that has not seen its label, and a new row with both.
    """

    power_deviations = PureFactor.power_deviations
    LANDMARK_SHARE = 0.6

    def __init__(
        self, X: NDArray, Y: NDArray, layout: Layout, n_landmarks: int, rng: RandomState
    ) -> None:
        self.halves, order = layout.folds.astype(np.int8) % 2, layout.order
        landmarks = order[-int(np.ceil(self.LANDMARK_SHARE * n_landmarks)) :]
        self.maps, self.states, self.prior = [], [], class_shares(Y)
        for half in (0, 1):
            feature_map, ridge = fit_feature_map(X, Y / layout.weight, layout.half(half), rng)
            points, unweighted = feature_map(X), np.ones(X.shape[1])
            self.maps.append(feature_map)
            self.states.append(
                PureFactor(points, Y, unweighted, "matern", landmarks, order[:1], [ridge])
            )

    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> Self:
        other, half = copy.copy(self), 1 - fold % 2
        other.maps = [self.maps[half]]
        other.states = [self.states[half].without(self.maps[half](X), Y, layout, fold)]
        return other

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        total = np.zeros((len(X), len(self.prior), used.sum()))
        for half, (feature_map, state) in enumerate(zip(self.maps, self.states, strict=True)):
            if (unseen := (own < 0) | (self.halves[own] != half)).any():
                total[unseen] += state.log_ratios(feature_map(X[unseen]), own[unseen], used)
        return total / np.where(own < 0, len(self.maps), 1)[:, None, None]
