"""The random forest."""

from sklearn.ensemble import RandomForestClassifier


class RandomForest(RandomForestClassifier):
    """scikit-learn's `RandomForestClassifier`, with the same arguments, trees and probabilities."""

    keeps_training_rows = False
