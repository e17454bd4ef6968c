"""A thermal state whose Hamiltonian is a small network of the columns. See factors.py."""

import copy
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax
from sklearn.utils import gen_batches

from qbench.quantum.exact.rows import N_FOLDS, Layout, class_shares

N_PIECES, N_CURVES, WIDTH = 20, 4, 96
MIN_BATCH, MAX_BATCH, EPOCHS, MIN_STEPS, MAX_STEPS = 128, 256, 14, 250, 5000
N_CHECKS, PATIENCE, CHECKED_ROWS = 10, 2, 2500
# Adam's step sizes, and the rates per epoch at which the parameters shrink.
STEP_SIZES = {"curves": 0.01, "gains": 0.15, "weights": 0.15, "biases": 0.015}
DECAYS = {"curves": 0.5, "gains": 0, "weights": 0.5, "biases": 0}
# What an input's gain loses per epoch, so that useless inputs are switched off.
GAIN_COST = 0.2
# In standard deviations: the noise on the training rows, and the bound on any value.
JITTER, BOUND = 0.05, 4
# Depolarising noise, which keeps one confident mistake from deciding a row.
NOISE = 0.002
LAYERS = range(3)

# By kind and layer. The first axis of each array is the fold.
Parameters = dict[str, NDArray]


class Pieces:
    """How far a value has passed each piece between quantiles, in columns of over two values."""

    def __init__(self, X: NDArray) -> None:
        distinct = [np.unique(column) for column in X.T]
        self.columns = np.flatnonzero([len(values) > 2 for values in distinct])
        self.starts, self.slopes = np.zeros((2, len(self.columns), 1, N_PIECES), X.dtype)
        for i, j in enumerate(self.columns):
            if len(knots := distinct[j]) > N_PIECES + 1:
                levels = np.linspace(0, 1, N_PIECES + 1)
                knots = np.union1d(np.quantile(X[:, j], levels, method="nearest"), knots[[0, -1]])
            self.starts[i, 0, : len(knots) - 1] = knots[:-1]
            self.slopes[i, 0, : len(knots) - 1] = 1 / np.diff(knots).clip(min=1e-9)
        self.means = np.zeros_like(self.starts)
        self.means = self(X[:CHECKED_ROWS]).mean(axis=1, keepdims=True)

    def __call__(self, X: NDArray) -> NDArray:
        """Shape (column, row, piece)."""
        passed = X.T[self.columns, :, None] - self.starts
        passed *= self.slopes
        return np.subtract(passed.clip(0, 1, out=passed), self.means, out=passed)


def forward(t: Parameters, X: NDArray, passed: NDArray) -> list[NDArray]:
    """Return the inputs, what each layer reads, and −H. Each has the shape (fold, row, unit)."""
    n_folds = len(t["gains"])
    curves = (passed @ t["curves"]).transpose(0, 2, 1, 3).reshape(n_folds, len(X), -1)
    inputs = np.concatenate([np.broadcast_to(X, (n_folds, *X.shape)), curves], axis=2)
    values = [inputs, inputs * t["gains"]]
    for layer in LAYERS:
        weights = t[f"weights {layer}"]
        sums = values[-1] @ (weights * weights.shape[1] ** -0.5)
        sums += t[f"biases {layer}"]
        values.append(sums if layer == LAYERS[-1] else sums.clip(0, np.inf, out=sums))
    return values


def gradient(t: Parameters, X: NDArray, passed: NDArray, Y: NDArray) -> Parameters:
    """Of minus the log likelihood. `Y` has the shape (fold, row, class)."""
    inputs, *read, logits = forward(t, X, passed)
    slope, found = softmax(logits, axis=2) * Y.sum(axis=2, keepdims=True) - Y, {}
    for layer in reversed(LAYERS):
        weights = t[f"weights {layer}"]
        found[f"biases {layer}"] = slope.sum(axis=1, keepdims=True)
        slope *= weights.shape[1] ** -0.5
        found[f"weights {layer}"] = read[layer].mT @ slope
        slope = slope @ np.ascontiguousarray(weights.mT)
        if layer:
            slope *= read[layer] > 0
    found["gains"] = np.einsum("fru,fru->fu", slope, inputs)[:, None]
    slope = (slope * t["gains"])[:, :, X.shape[1] :].reshape(*Y.shape[:2], len(passed), N_CURVES)
    found["curves"] = passed.mT @ slope.transpose(0, 2, 1, 3)
    return found


class NetworkFactor:
    """The state exp(−H(x)) of the label, where H has two hidden layers.

    They read each column, and a few learned broken lines of it, so they find sharp thresholds.
    Each fold of the rows is scored by a fit on the others, and a new row by the mean of those fits.
    """

    power_deviations = (0.5,)

    def __init__(self, X: NDArray, Y: NDArray, layout: Layout, rng: RandomState) -> None:
        self.folds, self.log_prior = layout.folds.astype(np.int8), np.log(class_shares(Y))
        self.centre = X.mean(axis=0)
        # In the random order, since that of X changes with rounding errors.
        X, Y, folds = self._centred(X[layout.order]), Y[layout.order], self.folds[layout.order]
        self.pieces = Pieces(X)
        self._train(X, Y.astype(np.float32), folds, rng)

    def _centred(self, X: NDArray) -> NDArray:
        return (BOUND * np.tanh((X - self.centre) / BOUND)).astype(np.float32)

    def _start(self, n_columns: int, rng: RandomState) -> Parameters:
        n_curved = len(self.pieces.columns)
        units = [n_columns + n_curved * N_CURVES, WIDTH, WIDTH, len(self.log_prior)]
        t = {
            "curves": rng.normal(0, 0.05, (N_FOLDS, n_curved, N_PIECES, N_CURVES)),
            "gains": np.ones((N_FOLDS, 1, units[0])),
        }
        for layer, deviation in zip(LAYERS, (1, 1, 0.1), strict=True):
            t[f"weights {layer}"] = rng.normal(0, deviation, (N_FOLDS, *units[layer : layer + 2]))
            t[f"biases {layer}"] = rng.normal(0, 0.1, (N_FOLDS, 1, units[layer + 1]))
        t[f"biases {LAYERS[-1]}"][:] = self.log_prior
        return {name: part.astype(np.float32) for name, part in t.items()}

    def _train(self, X: NDArray, Y: NDArray, folds: NDArray, rng: RandomState) -> None:
        """Keep the running average of the parameters that is best on the folds left out."""
        t = self._start(X.shape[1], rng)
        average, self.parameters = copy.deepcopy(t), copy.deepcopy(t)
        means, squares = ({name: np.zeros_like(part) for name, part in t.items()} for _ in "ms")
        size = min(len(X), int(np.clip(len(X) / 40, MIN_BATCH, MAX_BATCH)))
        n_steps = int(np.clip(EPOCHS * len(X) / size, MIN_STEPS, MAX_STEPS))
        order, losses = np.arange(0), []
        for step in range(1, n_steps + 1):
            order = order if len(order) >= size else rng.permutation(len(X))
            batch, order = order[:size], order[size:]
            labels = Y[batch] * (folds[batch] != np.arange(N_FOLDS)[:, None])[:, :, None]
            rate = min(1, step / 20, 2 * (1 - step / (n_steps + 1)))
            unbiased = (1 - 0.98**step) ** 0.5 / (1 - 0.9**step)
            epochs = rate * size / len(X)
            t["gains"] = np.maximum(t["gains"] - GAIN_COST * epochs, 0)
            moved = X[batch] + rng.normal(0, JITTER, (size, X.shape[1])).astype(X.dtype)
            for name, slope in gradient(t, moved, self.pieces(moved), labels).items():
                kind = name.split()[0]
                means[name] += 0.1 * (slope + 1e-12 - means[name])
                # The small constants keep unused units away from slow subnormal floats.
                squares[name] += 0.02 * (slope**2 + 1e-12 - squares[name])
                t[name] *= 1 - DECAYS[kind] * epochs
                t[name] -= rate * STEP_SIZES[kind] * unbiased * means[name] / np.sqrt(squares[name])
                if step % 4 == 0:
                    average[name] += max(4 / step, 60 / n_steps) * (t[name] - average[name])
            if step % (n_steps // N_CHECKS) == 0:
                rows = slice(N_FOLDS * CHECKED_ROWS)
                logits = self._logits(average, X[rows], folds[rows])
                losses.append(-np.vdot(Y[rows], log_softmax(logits, axis=1)))
                if losses[-1] == min(losses):
                    self.parameters = copy.deepcopy(average)
                elif len(losses) - np.argmin(losses) > PATIENCE:
                    break

    def _logits(self, t: Parameters, X: NDArray, folds: NDArray) -> NDArray:
        """The fold -1 stands for the mean of all fits."""
        logits = np.empty((len(X), len(self.log_prior)))
        for fold in np.unique(folds):
            fits = t if fold < 0 else {name: part[[fold]] for name, part in t.items()}
            rows = np.flatnonzero(folds == fold)
            for block in gen_batches(len(rows), MAX_BATCH):
                some = X[rows[block]]
                logits[rows[block]] = forward(fits, some, self.pieces(some))[-1].mean(axis=0)
        return logits

    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> Self:
        other = copy.copy(self)
        other.parameters = {name: part[[fold]] for name, part in self.parameters.items()}
        return other

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        folds = np.where(own >= 0, self.folds[own], -1)
        logits = self._logits(self.parameters, self._centred(X), folds)
        return np.log(softmax(logits, axis=1) / np.exp(self.log_prior) + NOISE)[:, :, None]
