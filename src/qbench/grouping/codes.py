"""Join groups, and deal them into folds."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

ALWAYS_TRAINS = -1


def read_groups(groups: ArrayLike | None, n_rows: int) -> NDArray:
    """Number any labels in their order of appearance. Without any, each row is alone."""
    from qbench.metrics.inputs import number_labels  # the package is slow to import

    return np.arange(n_rows) if groups is None else number_labels("groups", groups, n_rows)


def is_grouped(groups: NDArray) -> bool:
    return bool(groups.max() + 1 < len(groups))


def has_kin(groups: NDArray) -> NDArray:
    return np.bincount(groups)[groups] > 1


def only(groups: NDArray, rows: NDArray) -> NDArray:
    """Keep the groups of the marked rows, and leave each other row alone."""
    return pd.factorize(np.where(rows, groups, -1 - np.arange(len(groups))))[0]


def linked(n_rows: int, first: NDArray, second: NDArray) -> NDArray:
    """The groups that these pairs of rows form."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(n_rows, n_rows))
    return csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


def joined(*groupings: NDArray) -> NDArray:
    """The smallest groups that split no group of any grouping."""
    if len(groupings) == 1:
        return pd.factorize(groupings[0], use_na_sentinel=False)[0]
    n_rows = len(groupings[0])
    leaders = [np.unique(g, return_index=True, return_inverse=True)[1:] for g in groupings]
    second = np.concatenate([first[own] for first, own in leaders])
    return linked(n_rows, np.tile(np.arange(n_rows), len(groupings)), second)


def shuffled_with_ranks(rows: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
    """The rows in a fixed random order, and how many of its own class come before each."""
    rows = np.random.default_rng(0).permutation(rows)
    return rows, pd.Series(rows).groupby(y[rows]).cumcount().to_numpy()


def deal(y: NDArray, groups: NDArray, n_folds: int, rng: np.random.RandomState) -> NDArray:
    """Give each row its group's fold, class by class.

    No fold may take all rows of a class, so one group of such a class gets ALWAYS_TRAINS. If that
    leaves nothing to hold out, the rows are dealt one by one.
    """
    # A group counts towards its rarest class, which is the hardest to share out.
    by_rarity = np.argsort(np.bincount(y)[y], kind="stable")
    labels = y[by_rarity][np.unique(groups[by_rarity], return_index=True)[1]]
    shuffled, of_group = rng.permutation(len(labels)), np.empty(len(labels), int)
    in_turn = shuffled[np.argsort(labels[shuffled], kind="stable")]
    of_group[in_turn] = np.arange(len(labels)) % n_folds
    n_folds_of_class = pd.Series(of_group[groups]).groupby(y).nunique()
    for label in n_folds_of_class.index[n_folds_of_class == 1]:
        of_group[groups[np.argmax(y == label)]] = ALWAYS_TRAINS
    if is_grouped(groups) and (of_group == ALWAYS_TRAINS).all():
        return deal(y, np.arange(len(y)), n_folds, rng)
    return of_group[groups]
