"""TabICL, a pretrained transformer that predicts from the training rows without training."""

import zipfile
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from qbench.estimator.arguments import Count, Seed, from_fields
from qbench.estimator.classifier import ALLOW_NAN, TableClassifier, draw_seed
from qbench.support.environment import is_offline, supplied_folders
from qbench.support.errors import QbenchError, describe
from qbench.support.extras import require

# By name, so that a newer library with other default weights changes no result.
REPOSITORY, WEIGHTS = "jingang/TabICL", "tabicl-classifier-v2-20260212.ckpt"
# Each batch passes over the training rows again, and each row of a batch takes memory.
ROWS_AT_ONCE = 5000
# As the library codes a level that it has not seen.
OTHER_LEVEL = -1


def find_weights(offline: bool = False) -> Path:
    """From a folder of QBENCH_DATA, else from Hugging Face's cache, else from its hub."""
    require("tabicl", "TabICL")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for folder in supplied_folders():
        if (folder / WEIGHTS).is_file():
            return folder / WEIGHTS
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, WEIGHTS), str):
        return Path(cached)
    if is_offline(offline):
        raise _no_weights("the run is offline")
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS))
    except Exception as error:
        # The HTTP and Xet libraries raise their own errors, which share no other base class.
        raise _no_weights(f"the download failed ({describe(error.__cause__ or error)})") from error


def _no_weights(cause: str) -> QbenchError:
    return QbenchError(
        f"TabICL's weights are not on this machine, and {cause}. To supply them, run `hf download "
        f"{REPOSITORY} {WEIGHTS} --local-dir FOLDER` on a machine with internet, name that folder "
        "in the environment variable QBENCH_DATA, and run again."
    )


@from_fields
class TabICL(TableClassifier):
    """TabICLv2 with the defaults of the `tabicl` package. It needs the extra `tabicl`.

    The first fit downloads its weights, unless QBENCH_DATA has them or QBENCH_OFFLINE is set.

    Parameters
    ----------
    n_estimators : int
        It averages so many passes, with other orders of the columns and classes.
    categorical_features : array-like, optional
        A mask or the indices of the columns that hold the codes 0, 1, ... of a category.
    device : str
        PyTorch's name for it, such as "cuda".
    n_jobs, random_state
        The threads, and the seed of the orders.
    """

    keeps_training_rows = "it predicts from the training rows themselves"
    _input = {"dtype": float, **ALLOW_NAN}

    n_estimators: Count = 8
    categorical_features: ArrayLike | None = None
    device: str = "cpu"
    n_jobs: Count = 1
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store X, shape (n_samples, n_features), and labels y. NaN is a missing value."""
        rows, self.labels_, _ = self._read_training_rows(X, y)
        self.is_category_ = self._categorical_mask()
        self.rows_ = self._coded(rows)
        self.seed_ = draw_seed(check_random_state(self.random_state))
        self.model_ = self._prepare()
        return self

    def _probabilities(self, X: NDArray) -> NDArray:
        batches = np.split(self._coded(X), range(ROWS_AT_ONCE, len(X), ROWS_AT_ONCE))
        proba = np.vstack([self.model_.predict_proba(batch) for batch in batches], dtype=float)
        return proba / proba.sum(axis=1, keepdims=True)

    def _coded(self, X: NDArray) -> NDArray:
        """The library reads codes as numbers, and would fill their gaps with the mean."""
        return np.where(np.isnan(X) & self.is_category_, OTHER_LEVEL, X)

    def _prepare(self) -> Any:
        if not zipfile.is_zipfile(weights := find_weights()):
            raise QbenchError(
                f"{weights} is cut short or damaged. Delete it, and download it again."
            )
        from tabicl import TabICLClassifier

        model = TabICLClassifier(
            n_estimators=self.n_estimators,
            # Passes side by side would only take more memory on a CPU.
            batch_size=1,
            model_path=weights,
            allow_auto_download=False,
            device=self.device,
            n_jobs=self.n_jobs,
            random_state=self.seed_,
        )
        return model.fit(self.rows_, self.labels_)

    # The rows and the seed are the whole model, so the library's object is made again from them.
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "model_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "rows_" in state:
            self.model_ = self._prepare()
