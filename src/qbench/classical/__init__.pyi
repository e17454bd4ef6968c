# The public names. __init__.py reads this list, and imports each name on its first use.
from qbench.classical.boosters import CatBoost as CatBoost
from qbench.classical.boosters import LightGBM as LightGBM
from qbench.classical.c45.classifier import C45 as C45
from qbench.classical.forest import RandomForest as RandomForest
from qbench.classical.mlp import MLP as MLP
from qbench.classical.realmlp import RealMLP as RealMLP
from qbench.classical.svm import SVM as SVM
from qbench.classical.tabicl import TabICL as TabICL
from qbench.classical.tree import DecisionTree as DecisionTree
