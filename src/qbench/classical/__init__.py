"""The baselines that scikit-learn lacks in one piece."""

from qbench.classical.c45 import C45
from qbench.classical.svm import SVM
from qbench.classical.tree import DecisionTree

__all__ = ["C45", "SVM", "DecisionTree"]
