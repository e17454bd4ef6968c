"""Models of a user's own. `Spy` notes what it is given."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

WANTED = ["price"]


class Spy(DummyClassifier):
    def fit(self, X, y):
        self.given_ = X
        return super().fit(X, y)

    def predict_proba(self, X):
        self.asked_ = X
        return super().predict_proba(X)


class Picker(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X[WANTED]


class HoldsItself:
    def __init__(self):
        self.model = self

    fit = predict_proba = None


def name_length(frame):
    return frame["buyer"].str.len().to_frame()


def by_name(first="price"):
    steps = make_column_transformer(
        (make_pipeline(FunctionTransformer(np.log), StandardScaler()), [first]),
        (OneHotEncoder(handle_unknown="ignore"), ["shop"]),
        (FunctionTransformer(name_length), ["buyer"]),
    )
    return make_pipeline(steps, LogisticRegression())


def before(step):
    return make_pipeline(step, LogisticRegression())


KINDS = {
    "plain": LogisticRegression,
    "holds_itself": HoldsItself,
    "scaled": lambda: before(StandardScaler()),
    "names": by_name,
    "nested": lambda: VotingClassifier(
        [("price", CalibratedClassifierCV(by_name()))], voting="soft"
    ),
    "step_name": lambda: VotingClassifier([("price", LogisticRegression())], voting="soft"),
    "selector": lambda: before(make_column_transformer(("passthrough", make_column_selector("p")))),
    "positions": lambda: before(make_column_transformer(("passthrough", [1]))),
    "function": lambda: before(FunctionTransformer(np.tanh)),
    "lambda": lambda: before(FunctionTransformer(lambda d: np.log(d[["price"]]))),
    "own": lambda: before(Picker()),
    "monotonic": lambda: HistGradientBoostingClassifier(monotonic_cst={"price": 1}),
    "categories": lambda: HistGradientBoostingClassifier(categorical_features=["shop"]),
    "skrub": lambda: before(__import__("skrub").TableVectorizer()),
}


def of_kind(kind):
    return KINDS[kind]()
