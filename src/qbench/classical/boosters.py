"""CatBoost and LightGBM, with early stopping on their own training rows."""

import math
import tempfile
from abc import abstractmethod
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from qbench.classical.bagging import Bagged
from qbench.estimator.arguments import PerRow, from_fields
from qbench.estimator.classifier import Labelled
from qbench.estimator.weights import in_population, split_by_class, weighted_rows

# In rounds × learning rate, so that a lower rate gets more rounds.
MAX_LENGTH, PATIENCE = 100, 5
# A fit on all rows can use more rounds than one on four fifths of them.
REFIT_LENGTH = 1.1
# From fewer gaps in a column, the trees learn nothing about them. CatBoost would then read a gap as
# the lowest value, and LightGBM as 0.
FEWEST_GAPS = 5
MANY_LEVELS = 100


class Booster(Bagged):
    """Subclasses add their library's arguments as fields."""

    _extra, _bag = "boosters", "models_"
    # Each class's mean sampling weight, if there were any.
    _class_weights = None

    @abstractmethod
    def _train(self, rows: Labelled, n_rounds: int, seed: int, validation: Labelled | None) -> Any:
        """Return the library's model. With `validation`, it ends at its best round."""

    @abstractmethod
    def _n_rounds(self, model: Any) -> int: ...

    @abstractmethod
    def _predict(self, model: Any, X: NDArray) -> NDArray: ...

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None, groups: PerRow = None
    ) -> Self:
        """Train on X, shape (n_samples, n_features), and labels y. NaN is a missing value.

        Rows with the same value in `groups` are held out together for the early stopping, which
        also uses the sampling weights.
        """
        rows, indices, weights = self._read_training_rows(X, y, sample_weight)
        rng = check_random_state(self.random_state)
        held_out = self._held_out(indices, weighted_rows(sample_weight, groups)[1], rng)
        self._class_weights, weights = split_by_class(indices, weights)
        mask = self._categorical_mask()
        self.categories_ = np.flatnonzero(mask).tolist()
        n_gaps = np.isnan(rows).sum(axis=0)
        is_filled = ~mask & (n_gaps < min(FEWEST_GAPS, len(rows)))
        self.fill_values_ = np.full(len(mask), np.nan)
        self.fill_values_[is_filled] = np.nanmedian(rows[:, is_filled], axis=0)
        data = Labelled(self._filled(rows), indices, weights)

        n_rounds, self.models_ = math.ceil(MAX_LENGTH / self.learning_rate), []
        for out in held_out:
            seed = rng.randint(2**31)
            self.models_.append(self._train(data.take(~out), n_rounds, seed, data.take(out)))
        if len(rows) > self.bag_up_to:
            n_rounds = math.ceil(REFIT_LENGTH * self._n_rounds(self.models_[0]))
            self.models_ = [self._train(data, n_rounds, seed, None)]
        self.n_rounds_ = list(map(self._n_rounds, self.models_))
        return self

    def _probabilities(self, X: NDArray) -> NDArray:
        rows = self._filled(X)
        proba = np.mean([self._predict(model, rows) for model in self.models_], axis=0)
        return in_population(proba, self._class_weights)

    def _filled(self, X: NDArray) -> NDArray:
        return np.where(np.isnan(X), self.fill_values_, X)

    @property
    def _patience(self) -> int:
        return math.ceil(PATIENCE / self.learning_rate)

    def _library_arguments(self) -> dict[str, Any]:
        shared = {field.name for field in fields(Bagged)} - {"learning_rate"}
        return {name: value for name, value in self.get_params().items() if name not in shared}


@from_fields
class CatBoost(Booster):
    """CatBoost, stopped early. It needs the extra `boosters`.

    Parameters
    ----------
    learning_rate : float
        It trains for at most 100 / rate rounds, and stops after 5 / rate without a gain.
    bag_up_to : int
        Up to so many rows, it averages five models, each stopped on another fifth of the rows.
        With more, one fifth finds the number of rounds, and one model is trained on all rows.
    categorical_features : array-like, optional
        A mask or the indices of the columns that hold the codes 0, 1, ... of a category.
    n_jobs, random_state
        The threads, and the seed of the folds and of the library.
    border_count : int, optional
        By default one for every 32 rows, from 32 to CatBoost's usual 254.

    The other arguments are CatBoost's own.
    """

    depth: int = 6
    grow_policy: str = "SymmetricTree"
    subsample: float = 0.85
    colsample_bylevel: float = 1.0
    l2_leaf_reg: float = 3.0
    leaf_estimation_iterations: int = 1
    one_hot_max_size: int = 20
    model_size_reg: float = 0.5
    max_ctr_complexity: int = 2
    border_count: int | None = None

    def _train(self, rows: Labelled, n_rounds: int, seed: int, validation: Labelled | None) -> Any:
        import catboost

        def pool(X: NDArray, y: NDArray, weights: NDArray | None) -> catboost.Pool:
            return catboost.Pool(self._frame(X), y, cat_features=self.categories_, weight=weights)

        borders = self.border_count or min(max(len(rows.y) // 32, 32), 254)
        model = catboost.CatBoostClassifier(
            **self._library_arguments() | {"border_count": borders},
            iterations=n_rounds,
            boosting_type="Plain",
            bootstrap_type="Bernoulli",
            cat_features=self.categories_,
            random_seed=seed,
            thread_count=self.n_jobs,
            allow_writing_files=False,
            logging_level="Silent",
        )
        return model.fit(
            pool(*rows),
            eval_set=validation and pool(*validation),
            early_stopping_rounds=validation and self._patience,
        )

    def _frame(self, X: NDArray) -> pd.DataFrame:
        """CatBoost takes categories only as integers, so a missing one becomes a level."""
        frame = pd.DataFrame(X).fillna(dict.fromkeys(self.categories_, -1))
        return frame.astype(dict.fromkeys(self.categories_, int))

    def _n_rounds(self, model: Any) -> int:
        return model.tree_count_

    def _predict(self, model: Any, X: NDArray) -> NDArray:
        return model.predict_proba(self._frame(X), thread_count=self.n_jobs)

    def _dump(self, model: Any) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(str(file := Path(folder, "model.cbm")))
            return file.read_bytes()

    def _load(self, content: bytes) -> Any:
        import catboost

        return catboost.CatBoostClassifier().load_model(blob=content)


@from_fields
class LightGBM(Booster):
    """LightGBM, stopped early. It needs the extra `boosters`.

    It shares its first five arguments with `CatBoost`. The others are LightGBM's own.
    """

    num_leaves: int = 31
    min_data_in_leaf: int = 20
    extra_trees: bool = False
    feature_fraction: float = 1.0
    bagging_fraction: float = 1.0
    lambda_l1: float = 0.0
    lambda_l2: float = 0.0
    min_data_per_group: int = 100
    cat_l2: float = 10.0
    cat_smooth: float = 10.0
    max_cat_to_onehot: int = 4

    def _train(self, rows: Labelled, n_rounds: int, seed: int, validation: Labelled | None) -> Any:
        import lightgbm

        n_classes = len(self.classes_)
        arguments = self._library_arguments() | {
            "objective": "multiclass" if n_classes > 2 else "binary",
            "num_class": n_classes if n_classes > 2 else 1,
            "early_stopping_round": self._patience if validation else 0,
            "bagging_freq": 1,
            "seed": seed,
            "num_threads": self.n_jobs,
            # Otherwise it times two methods, and takes the faster.
            "force_col_wise": True,
            "deterministic": True,
            "verbosity": -1,
        }
        arguments |= self._limits_for_rare_levels(rows.X)
        X, y, weights = rows
        training = lightgbm.Dataset(X, y, weight=weights, categorical_feature=self.categories_)
        watched = validation and [training.create_valid(*validation)]
        return lightgbm.train(arguments, training, n_rounds, watched)

    def _limits_for_rare_levels(self, X: NDArray) -> dict[str, float]:
        """LightGBM ignores a level with fewer rows than `cat_smooth`, and so all of many levels."""
        counts = (np.unique(X[:, j], return_counts=True)[1] for j in self.categories_)
        typical = [np.median(own.repeat(own)) for own in counts if len(own) > MANY_LEVELS]
        return {"cat_smooth": min(self.cat_smooth, min(typical) / 3)} if typical else {}

    def _n_rounds(self, model: Any) -> int:
        return model.current_iteration()

    def _predict(self, model: Any, X: NDArray) -> NDArray:
        proba = model.predict(X, num_threads=self.n_jobs)
        return proba if proba.ndim == 2 else np.column_stack([1 - proba, proba])

    def _dump(self, model: Any) -> bytes:
        return model.model_to_string().encode()

    def _load(self, content: bytes) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=content.decode())
