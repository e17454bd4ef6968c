"""The baselines that scikit-learn lacks in one piece."""

from qbench.classical.svm import SVM

__all__ = ["SVM"]
