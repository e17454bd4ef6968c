"""pytabkit's RealMLP-TD, trained for its probabilities."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from qbench.classical.bagging import Bagged
from qbench.estimator.arguments import Count, PerRow, Positive, from_fields
from qbench.estimator.classifier import draw_seed


@from_fields
class RealMLP(Bagged):
    """RealMLP with its tuned defaults (Holzmüller et al., 2024). It needs the extra `realmlp`.

    Unlike pytabkit's default, it keeps the epoch with the lowest log-loss on held-out rows, and
    does not smooth the labels. A missing number becomes the median, and sets an indicator column.

    Parameters
    ----------
    bag_up_to : int
        Up to so many rows, it averages five networks, each stopped on another fifth of the rows.
        With more, it trains only the first.
    epochs, learning_rate
        The length of each network's training, and the peak of its rate.
    categorical_features, n_jobs, random_state
        As in `CatBoost`.
    """

    _extra, _bag = "realmlp", "networks_"

    epochs: Count = 256
    learning_rate: Positive = 0.04
    n_jobs: Count = 1

    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: PerRow = None) -> Self:
        """Train on X, shape (n_samples, n_features), and labels y. NaN is a missing value.

        Rows with the same value in `groups` are held out together for the early stopping.
        """
        rows, indices, _ = self._read_training_rows(X, y)
        rng = check_random_state(self.random_state)
        held_out = self._held_out(indices, groups, rng)
        self.is_category_ = self._categorical_mask()
        self.levels_ = [np.unique(own[~np.isnan(own)]) for own in rows.T[self.is_category_]]
        numbers = np.ma.masked_invalid(rows[:, ~self.is_category_])
        self.has_gaps_ = numbers.count(axis=0) < len(rows)
        self.medians_ = np.array([np.ma.median(own) if own.count() else 0 for own in numbers.T])
        self.networks_ = [
            self._train(rows, indices, out, self.epochs, draw_seed(rng)) for out in held_out
        ]
        return self

    def _probabilities(self, X: NDArray) -> NDArray:
        rows = self._filled(X)
        with _lightning_alone():
            proba = np.sum([each.predict_proba(rows) for each in self.networks_], 0, dtype=float)
        return proba / proba.sum(axis=1, keepdims=True)

    def _filled(self, X: NDArray) -> NDArray:
        """The categories, the numbers without gaps, and the indicators of the gaps."""
        numbers = X[:, ~self.is_category_]
        gaps = np.isnan(numbers)
        filled = np.where(gaps, self.medians_, numbers)
        return np.hstack([X[:, self.is_category_], filled, gaps[:, self.has_gaps_]])

    def _train(self, X: NDArray, y: NDArray, is_held_out: NDArray, epochs: int, seed: int) -> Any:
        rows = self._filled(X)
        with _lightning_alone():
            network = _library_class()(
                n_epochs=epochs,
                lr=self.learning_rate,
                val_metric_name="cross_entropy",
                use_ls=False,
                device="cpu",
                n_threads=self.n_jobs,
                random_state=seed,
            )
            is_category = np.arange(rows.shape[1]) < len(self.levels_)
            return network.fit(
                rows, y, val_idxs=np.flatnonzero(is_held_out), cat_indicator=is_category
            )

    def _dump(self, network: Any) -> list[NDArray]:
        return [tensor.numpy() for tensor in _tensors(network)]

    def _load(self, arrays: list[NDArray]) -> Any:
        """Only a fit builds the layers. Made-up rows with all levels and classes give the same."""
        n_rows = max(8, len(self.classes_), *map(len, self.levels_))
        X = np.random.default_rng(0).normal(size=(n_rows, self.n_features_in_))
        for column, levels in zip(np.flatnonzero(self.is_category_), self.levels_, strict=True):
            X[:, column] = np.resize(levels, n_rows) if len(levels) else np.nan
        places = np.arange(n_rows)
        network = self._train(X, places % len(self.classes_), places == 0, epochs=1, seed=0)
        for tensor, array in zip(_tensors(network), arrays, strict=True):
            tensor.numpy()[...] = array
        return network


def _library_class() -> type:
    import torch

    # PyTorch 2.16 has dropped the compiler that pytabkit 1.8 calls on import, for four functions
    # that RealMLP does not use.
    if lacks_compiler := not hasattr(torch.jit, "script"):
        vars(torch.jit)["script"] = lambda function: function
    try:
        from pytabkit import RealMLP_TD_Classifier
    finally:
        if lacks_compiler:
            del vars(torch.jit)["script"]
    return RealMLP_TD_Classifier


def _tensors(network: Any) -> list[Any]:
    """All that a network has learned: its scaling, then its layers. They share its memory."""
    module = network.alg_interface_.model
    parts = module.creator.static_model, module.model
    return [tensor for part in parts for tensor in part.state_dict().values()]


@contextmanager
def _lightning_alone() -> Iterator[None]:
    """pytabkit runs on Lightning, which would take a Slurm job's tasks for its own workers."""
    n_tasks = os.environ.pop("SLURM_NTASKS", None)
    try:
        with warnings.catch_warnings():
            # Of idle GPUs, of `srun`, and of Lightning's own use of PyTorch.
            warnings.filterwarnings("ignore", module="(pytorch_)?lightning|pytabkit")
            yield
    finally:
        if n_tasks is not None:
            os.environ["SLURM_NTASKS"] = n_tasks
