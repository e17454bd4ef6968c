"""Weigh ExactQMC's measurements, by the likelihood of their leave-one-out predictions."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

OFFSET_DEVIATION = 0.5
ROUGH_STEPS, MAX_STEPS = 30, 100
# A power must raise the likelihood by more than so many standard errors of chance. Without this
# toll, a table of many useless columns would give some of them a say, and be overconfident.
TOLL = 1.5
# Of the normal prior on ln α.
CONCENTRATION_DEVIATION = 1.5


def fit_powers(
    log_ratios: NDArray, Y: NDArray, prior: NDArray, deviations: NDArray
) -> tuple[NDArray, NDArray]:
    """Return each factor's power β ≥ 0, and each class's offset b + ln π. The problem is convex.

    A negative power could exploit that leaving a row out tilts the rest against its class.
    """
    n_rows, n_classes, n_factors = log_ratios.shape
    flat = log_ratios.reshape(-1, n_factors)
    scales = np.append(deviations, np.full(n_classes, OFFSET_DEVIATION))

    def unpack(t: NDArray) -> tuple[NDArray, NDArray]:
        powers, offsets = np.split(t * scales, [n_factors])
        return powers, offsets + np.log(prior)

    def log_probabilities(t: NDArray) -> NDArray:
        powers, offsets = unpack(t)
        logits = (flat @ powers.astype(flat.dtype)).reshape(n_rows, n_classes)
        return log_softmax(logits + offsets, axis=1)

    def penalised_loss(t: NDArray, tolls: NDArray) -> tuple[float, NDArray]:
        log_proba = log_probabilities(t)
        d_logits = np.exp(log_proba) - Y
        gradient = np.append(d_logits.ravel().astype(flat.dtype) @ flat, d_logits.sum(axis=0))
        return t @ (t / 2 + tolls) - np.vdot(Y, log_proba), gradient * scales + t + tolls

    def solve(start: NDArray, tolls: NDArray, n_steps: int) -> NDArray:
        bounds = [(0, None)] * n_factors + [(None, None)] * n_classes
        options = {"maxiter": n_steps, "ftol": 1e-6}
        return minimize(
            penalised_loss, start, tolls, "L-BFGS-B", jac=True, bounds=bounds, options=options
        ).x

    zeros = np.zeros(len(scales))
    rough = solve(zeros, zeros, ROUGH_STEPS)
    errors = _standard_errors(log_ratios, np.exp(log_probabilities(rough)))
    return unpack(solve(rough, TOLL * np.pad(errors, (0, n_classes)) * scales, MAX_STEPS))


def _standard_errors(log_ratios: NDArray, proba: NDArray) -> NDArray:
    """How far chance moves the likelihood's slope in each power, if the labels follow `proba`."""
    weights = proba.astype(log_ratios.dtype)[:, None, :]
    deviations = log_ratios - weights @ log_ratios
    return np.sqrt((weights @ np.square(deviations, out=deviations)).sum(axis=(0, 1)))


def fit_concentration(counts: NDArray, proba: NDArray) -> float:
    """Return α of (n_k + α P_k) / (n + α), as the copies of a row predict each other."""
    rows, classes = np.nonzero(counts * (counts.sum(axis=1, keepdims=True) > 1))
    alike, everyone, smooth = counts[rows, classes], counts.sum(axis=1)[rows], proba[rows, classes]

    def penalised_loss(log_alpha: float) -> float:
        alpha = np.exp(log_alpha)
        true = (alike - 1 + alpha * smooth) / (everyone - 1 + alpha)
        log_likelihood = alike @ np.log(np.maximum(true, np.finfo(float).tiny))
        return (log_alpha / CONCENTRATION_DEVIATION) ** 2 / 2 - log_likelihood

    return float(np.exp(minimize_scalar(penalised_loss, bounds=(-12, 12), method="bounded").x))
