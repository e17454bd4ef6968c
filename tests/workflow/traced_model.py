"""A user's own model for test_s3.py. It notes each epoch in the file $TRACE, with its node."""

import os
import time
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin


class Traced(ClassifierMixin, BaseEstimator):
    def __init__(self, rate=0.1, epochs=4):
        self.rate, self.epochs = rate, epochs

    def fit(self, X, y, resume=None, on_epoch=None):
        self.classes_ = np.unique(y)
        history, (self.coef_,) = resume or ([], [np.zeros(X.shape[1])])
        for epoch in range(len(history), self.epochs):
            note(epoch)
            errors = self.predict_proba(X)[:, 1] - (y == self.classes_[1])
            self.coef_ = self.coef_ - self.rate * X.T @ errors / len(y)
            history = [*history, {"loss": float(np.mean(errors**2))}]
            if on_epoch:
                on_epoch((history, [self.coef_]))
        return self

    def predict_proba(self, X):
        return np.column_stack([expit(-X @ self.coef_), expit(X @ self.coef_)])


def note(epoch):
    """It hangs at the lines that $HANGS lists, until its node is killed."""
    if trace := os.environ.get("TRACE"):
        with Path(trace).open("a") as lines:
            print(os.environ.get("SLURMD_NODENAME"), epoch, file=lines)
        hangs = str(len(Path(trace).read_text().splitlines())) in os.environ["HANGS"].split()
        time.sleep(600 if hangs else 0.15)
