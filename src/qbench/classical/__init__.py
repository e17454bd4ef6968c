"""Baselines that scikit-learn has no single class for, or that it fits slowly on small tables."""

from qbench.classical.boosters import CatBoost, LightGBM
from qbench.classical.c45 import C45
from qbench.classical.forest import RandomForest
from qbench.classical.mlp import MLP
from qbench.classical.realmlp import RealMLP
from qbench.classical.svm import SVM
from qbench.classical.tabicl import TabICL
from qbench.classical.tree import DecisionTree

__all__ = [
    "C45",
    "MLP",
    "SVM",
    "CatBoost",
    "DecisionTree",
    "LightGBM",
    "RandomForest",
    "RealMLP",
    "TabICL",
]
