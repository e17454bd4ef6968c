"""The baselines that scikit-learn lacks in one piece."""

from qbench.classical.svm import SVM
from qbench.classical.tree import DecisionTree

__all__ = ["SVM", "DecisionTree"]
