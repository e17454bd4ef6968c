"""Simulated test predictions whose truth is known, for error_rates.py and the tests."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from qbench.metrics.calibration.binned import assign_bins
from qbench.verdicts.assessing.assessment import Predictions

N_BINS = 15
N_FOLDS = 5
N_FEATURES = 5
SPREAD = 0.6


@dataclass(frozen=True)
class Simulated:
    predictions: Predictions
    # The scores that the same models would have on endless new rows.
    truth: dict[str, float]


def draw_labels(proba: NDArray, rng: np.random.Generator) -> NDArray:
    return (rng.random((len(proba), 1)) > proba.cumsum(axis=1)[:, :-1]).sum(axis=1)


def expected_scores(proba: NDArray, true: NDArray) -> dict[str, float]:
    """Score against the true probabilities, in place of labels."""

    def binned(promised: NDArray, real: NDArray) -> float:
        bins = assign_bins(promised, N_BINS, "uniform", "right")[0]
        return np.abs(np.bincount(bins, real - promised)).sum() / len(bins)

    right = true[np.arange(len(true)), proba.argmax(axis=1)]
    return {
        "accuracy": right.mean(),
        "brier": np.mean(np.sum(proba**2 - 2 * proba * true, axis=1)) + 1,
        "log_loss": -np.mean(np.sum(true * np.log(proba), axis=1)),
        "ece": binned(proba.max(axis=1), right),
        "classwise_ece": np.mean([binned(p, q) for p, q in zip(proba.T, true.T, strict=True)]),
    }


class Independent:
    """A fixed model on independent rows. Its confidence is uniform, and too high by `ece`."""

    def __init__(self, n_classes: int, ece: float = 0) -> None:
        self.n_classes, self.ece = n_classes, ece
        self.truth = expected_scores(*self._rows(1_000_000, np.random.default_rng(0)))

    def _rows(self, n: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        k = self.n_classes
        confidence = rng.uniform(0.5 if k == 2 else 0.4, 1, (n, 1))
        rest = (1 / (k - 1) + rng.dirichlet(np.ones(k - 1), n)) / 2
        places = (np.arange(k) + rng.integers(k, size=(n, 1))) % k
        stated, true = (np.hstack([c, (1 - c) * rest]) for c in (confidence, confidence - self.ece))
        return np.take_along_axis(stated, places, 1), np.take_along_axis(true, places, 1)

    def one_model(self, n: int, rng: np.random.Generator) -> Simulated:
        proba, true = self._rows(n, rng)
        return Simulated(Predictions(draw_labels(true, rng), proba, _seed(rng)), self.truth)

    def equal_models(
        self, n: int, n_models: int, rng: np.random.Generator
    ) -> tuple[NDArray, NDArray]:
        true = self._rows(n, rng)[1]
        y = draw_labels(true, rng)
        noisy = np.log(true) + rng.normal(0, 0.5, (n_models, *true.shape))
        return y, softmax(noisy, axis=2)


class CrossValidated:
    """A learner's pooled predictions for five folds, which depend on each other's labels.

    Classes are unit normals around centres that each study draws from a known prior. The learner
    gives the exact posterior, so it is calibrated over studies, though no single fit is exactly.
    Its predictions are then moved towards certainty until they are too confident by `ece`.
    """

    def __init__(self, n_classes: int, ece: float = 0) -> None:
        self.n_classes, self.ece = n_classes, ece

    def _rows(self, n: int, centres: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        y = rng.integers(self.n_classes, size=n)
        return centres[y] + rng.normal(size=(n, N_FEATURES)), y

    def _learn(self, X: NDArray, y: NDArray, new: NDArray) -> NDArray:
        members = y == np.arange(self.n_classes)[:, None]
        variance = 1 / (members.sum(axis=1) + SPREAD**-2)
        return _posterior(new, (members @ X) * variance[:, None], 1 + variance)

    def _pool(self, X: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
        folds, proba = np.arange(len(y)) % N_FOLDS, np.empty((len(y), self.n_classes))
        for fold in range(N_FOLDS):
            proba[folds == fold] = self._learn(X[folds != fold], y[folds != fold], X[folds == fold])
        return folds, proba

    def one_model(self, n: int, rng: np.random.Generator) -> Simulated:
        centres = rng.normal(0, SPREAD, (self.n_classes, N_FEATURES))
        X, y = self._rows(n, centres, rng)
        folds, proba = self._pool(X, y)
        fresh = np.split(self._rows(50_000, centres, rng)[0], N_FOLDS)
        later = np.vstack(
            [self._learn(X[folds != f], y[folds != f], rows) for f, rows in enumerate(fresh)]
        )
        # A model that is nearly always sure has little room left to be overconfident in.
        pull = min(self.ece / (1 - later.max(axis=1).mean()), 0.95)

        def surer(p: NDArray) -> NDArray:
            return (1 - pull) * p + pull * np.eye(self.n_classes)[p.argmax(axis=1)]

        true = _posterior(np.vstack(fresh), centres, np.ones(self.n_classes))
        predictions = Predictions(y, surer(proba), _seed(rng))
        return Simulated(predictions, expected_scores(surer(later), true))


def _posterior(X: NDArray, centres: NDArray, variances: NDArray) -> NDArray:
    distances = (X**2).sum(axis=1)[:, None] - 2 * X @ centres.T + (centres**2).sum(axis=1)
    return softmax(-distances / (2 * variances) - N_FEATURES / 2 * np.log(variances), axis=1)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))
