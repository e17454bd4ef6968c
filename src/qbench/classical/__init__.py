"""The baselines that scikit-learn lacks in one piece, or is slow at on small tables."""

from qbench.classical.c45 import C45
from qbench.classical.forest import RandomForest
from qbench.classical.perceptron import Perceptron
from qbench.classical.svm import SVM
from qbench.classical.tree import DecisionTree

__all__ = ["C45", "SVM", "DecisionTree", "Perceptron", "RandomForest"]
