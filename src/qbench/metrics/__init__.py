"""Scores of probabilistic predictions, all called as ``f(y_true, y_proba, *, labels=None)``.

`y_proba` has one column per class. Shape (n,) or (n, 1) is the probability of the second of two
classes. `labels` names the columns in order. Without it, integers in 0..K-1 index the columns;
other labels are sorted, and must number K.
"""

from qbench.metrics.binned import BinTable, bin_table, classwise_ece, ece, mce
from qbench.metrics.discrimination import (
    accuracy,
    auc,
    confusion_matrix,
    f1_score,
    precision,
    recall,
    specificity,
)
from qbench.metrics.proper import brier_score, log_loss

__all__ = [
    "BinTable",
    "accuracy",
    "auc",
    "bin_table",
    "brier_score",
    "classwise_ece",
    "confusion_matrix",
    "ece",
    "f1_score",
    "log_loss",
    "mce",
    "precision",
    "recall",
    "specificity",
]
