"""A score that is already in use, as a classifier of two classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, StandardScaler

from qbench.estimator.arguments import PerRow
from qbench.estimator.classifier import Classifier
from qbench.estimator.weights import weighted_rows
from qbench.metrics.weights import part
from qbench.support.errors import QbenchError

# Hardly any penalty, but enough for a finite fit where the score separates the classes.
INVERSE_PENALTY = 100.0
EDGE = 1e-6


def _log_odds(scores: NDArray) -> NDArray:
    cut = np.clip(scores, EDGE, 1 - EDGE)
    return np.log(cut / (1 - cut))


@dataclass(eq=False, repr=False)
class ExistingScore(Classifier):
    """X has one column. Unless `mapped`, that is the probability of the class `positive`.

    A mapped number goes through a logistic regression, on the scale that fits the training rows
    best. A mapped category gets the event rate of its training rows, and a missing number that of
    all training rows.
    """

    keeps_training_rows = False

    mapped: bool = False
    positive: int = 1
    is_category: bool = False

    def fit(self, X: NDArray, y: NDArray, sample_weight: PerRow = None) -> Self:
        weights, X, y = weighted_rows(sample_weight, X, y)
        self.classes_, events = np.arange(2), y == self.positive
        self.rate_, self.curve_ = float(np.average(events, weights=weights)), None
        if self.is_category:
            levels, codes = np.unique(np.nan_to_num(X[:, 0], nan=-1), return_inverse=True)
            # One more row at the overall rate keeps a rare level's probability off 0 and 1.
            n_events = np.bincount(codes, events if weights is None else events * weights)
            rates = (n_events + self.rate_) / (np.bincount(codes, weights) + 1)
            self.rates_ = dict(zip(levels.tolist(), rates.tolist(), strict=True))
        elif self.mapped:
            known = ~np.isnan(X[:, 0])
            if len(np.unique(events[known])) == 2 and np.ptp(X[known]) > 0:
                self._fit_curve(X[known], events[known], part(weights, known))
        return self

    def _fit_curve(self, X: NDArray, events: NDArray, weights: NDArray | None) -> None:
        scales = [FunctionTransformer(), PowerTransformer()]
        scales += [FunctionTransformer(_log_odds)] * bool(X.min() >= 0 and X.max() <= 1)
        fits = (
            make_pipeline(
                scale, StandardScaler(), LogisticRegression(C=INVERSE_PENALTY, tol=1e-8)
            ).fit(X, events, logisticregression__sample_weight=weights)
            for scale in scales
        )
        self.curve_ = min(
            fits, key=lambda fit: log_loss(events, fit.predict_proba(X), sample_weight=weights)
        )

    def predict_proba(self, X: NDArray) -> NDArray:
        risk = X[:, 0].astype(np.float64)
        if self.is_category:
            codes = np.nan_to_num(risk, nan=-1).tolist()
            risk = np.array([self.rates_.get(code, self.rate_) for code in codes])
        elif self.mapped:
            known, risk = ~np.isnan(risk), np.full(len(X), self.rate_)
            if self.curve_ is not None and known.any():
                risk[known] = self.curve_.predict_proba(X[known])[:, 1]
        elif (is_bad := ~((risk >= 0) & (risk <= 1))).any():
            value = risk[is_bad][0]
            raise QbenchError(
                "The baseline must be a probability from 0 to 1 in every row, and one has "
                f"{'no value' if np.isnan(value) else f'{value:g}'}. Correct or remove such rows."
            )
        # The event's column is the score itself: 1 - (1 - 0.2) would fall below a threshold of 0.2.
        return np.column_stack([1 - risk, risk] if self.positive else [risk, 1 - risk])
