"""A user's own metrics and calibrator, in a file that tests copy into their folder."""

import numpy as np


def spherical(y, proba):
    return proba[np.arange(len(y)), y] / np.linalg.norm(proba, axis=1)


def share_above(y, proba, threshold):
    return np.mean(proba.max(axis=1) > threshold)


class Shrink:
    def __init__(self, weight=0.1):
        self.weight = weight

    def fit(self, proba, y):
        self.shares_ = np.bincount(y, minlength=proba.shape[1]) / len(y)
        return self

    def predict_proba(self, proba):
        return (1 - self.weight) * proba + self.weight * self.shares_


class Unnormalised(Shrink):
    def predict_proba(self, proba):
        return proba / 2
