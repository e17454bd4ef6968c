"""Find rows that are far closer to each other than to any other row, such as repeated measurements.

If rows lie at random in m dimensions, the k-th nearest is within r times the distance of the next
with probability r^(k·m). So a wide gap in a row's distances is no chance.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.grouping.codes import has_kin, joined, linked, only, shuffled_with_ranks
from qbench.support import progress

# A column with fewer values, such as the number of a visit, is no measurement.
FEWEST_VALUES = 15
COMMON_SHARE = 0.2
MAX_COLUMNS = 300
MAX_NEIGHBOURS, THINNING = 100, 8
# The ratio of two distances that proves a gap, and its chance. Less is enough if most rows have
# such a gap, or to link two rows once the table is known to have near copies.
CLEAR_GAP, CHANCE, LIKELY_GAP = 0.5, 0.003, 0.75
# So many rows are looked at first, and all only if enough of these have a gap.
SAMPLE_ROWS, FEWEST_ROWS, LEAST_SHARE = 600, 10, 0.04
# Fewer sets in a class, or in all, are the clusters that the classes consist of.
FEWEST_SETS_IN_CLASS, FEWEST_SETS = 5, 8
BATCH_ROWS = 5000
# Sorting so many distances takes less time than importing scikit-learn.
FEW_DISTANCES = 3_000_000


class _Gaps(NamedTuple):
    """Each row's widest gap. `neighbours` are those before it, padded with the row itself.

    `is_rare` says that chance seldom makes such a gap.
    """

    neighbours: NDArray
    radius: NDArray
    ratio: NDArray
    is_rare: NDArray

    def proven(self, ratio: float) -> NDArray:
        return self.is_rare & (self.ratio <= ratio)


def sampled_columns(X: NDArray) -> NDArray:
    """Flatten images. Some hundred columns show as well as all whether two rows are close."""
    flat = X.reshape(len(X), -1)
    if flat.shape[1] <= MAX_COLUMNS:
        return flat
    return flat[:, np.random.default_rng(0).choice(flat.shape[1], MAX_COLUMNS, replace=False)]


def near_copies(X: NDArray, y: NDArray) -> NDArray:
    """X has numbers, and NaN where one is missing. Equal rows alone make no group here."""
    alone = np.arange(len(y))
    points, resolution = _measurements(sampled_columns(X))
    if not points.size:
        return alone
    places = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(points), index=False))[0]
    first = np.unique(places, return_index=True)[1]
    sets = _close_sets(points[first], y[first], resolution)
    groups = only(sets[places], has_kin(sets)[places])
    return alone if _are_clusters(groups, y) else groups


def _close_sets(points: NDArray, labels: NDArray, resolution: float) -> NDArray:
    alone = np.arange(len(points))
    if (n_neighbours := min(MAX_NEIGHBOURS, len(points) // 3)) < FEWEST_SETS:
        return alone
    # A row with zeros in most columns lies among others like it, in few dimensions.
    codes = map(joined, points.T)
    n_free = np.sum([np.bincount(own)[own] <= COMMON_SHARE * len(own) for own in codes], axis=0)

    def gaps_of(rows: NDArray) -> _Gaps:
        return _find_gaps(*_nearest(points, rows, n_neighbours + 1), resolution, n_free[rows])

    shuffled, ranks = shuffled_with_ranks(alone, labels)
    seen = gaps_of(sample := shuffled[ranks < max(SAMPLE_ROWS // len(np.unique(labels)), 1)])
    bar = LIKELY_GAP if seen.proven(LIKELY_GAP).mean() > 0.5 else CLEAR_GAP
    if not _are_common(seen.proven(bar), labels[sample]):
        return _with_large_sets(alone, points, labels, resolution)
    # A row whose own gap is less clear is linked if it is as close as those with a clear one.
    reach, pairs = 2.5 * np.median(seen.radius[seen.proven(bar)]), []
    for start in range(0, len(points), BATCH_ROWS):
        gaps = gaps_of(rows := alone[start : start + BATCH_ROWS])
        kept = gaps.proven(bar) | ((gaps.ratio <= LIKELY_GAP) & (gaps.radius <= reach))
        row, place = np.nonzero(kept[:, None] & (gaps.neighbours != rows[:, None]))
        pairs.append([rows[row], gaps.neighbours[row, place]])
        if start:
            progress.step(f"Finding near copies: {rows[-1] + 1:,} of {len(points):,} rows")
    return _with_large_sets(linked(len(points), *np.hstack(pairs)), points, labels, resolution)


def _nearest(points: NDArray, rows: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """For each of these rows, the distances and the numbers of the nearest points, in order."""
    if len(rows) * len(points) > FEW_DISTANCES:
        from sklearn.neighbors import NearestNeighbors

        search = NearestNeighbors(n_neighbors=count, algorithm="brute")
        return search.fit(points).kneighbors(points[rows])
    lengths = np.vecdot(points, points)
    squares = lengths[rows, None] - 2 * points[rows] @ points.T + lengths
    nearest = np.argsort(squares)[:, :count]
    return np.sqrt(np.take_along_axis(squares, nearest, axis=1).clip(0)), nearest


def _with_large_sets(sets: NDArray, points: NDArray, labels: NDArray, resolution: float) -> NDArray:
    """Sets with more rows than there are neighbours show among a share of the rows."""
    kept = np.random.default_rng(0).permutation(len(points))[: len(points) // THINNING]
    if len(points) <= 3 * MAX_NEIGHBOURS:
        return sets
    thinned = _close_sets(points[kept], labels[kept], resolution)
    is_large = np.bincount(thinned)[thinned] > MAX_NEIGHBOURS / THINNING / 3
    if is_large.mean() <= 0.5:
        return sets
    from sklearn.neighbors import NearestNeighbors  # slow to import

    distances, nearest = NearestNeighbors(n_neighbors=1).fit(points[kept]).kneighbors(points)
    # The share may have no row of a small set, which must not join the next one.
    is_member = has_kin(thinned)[nearest] & (distances <= 3 * np.median(distances))
    return joined(sets, only(thinned[nearest[:, 0]], is_member[:, 0]))


def _measurements(X: NDArray) -> tuple[NDArray, float]:
    """Return the columns as ranks from 0 to 1, and the distance that rounding can hide.

    In the values themselves, the long tail of a column would be full of gaps.
    """
    columns, steps = [], []
    for column in X.T:
        is_filled = ~np.isnan(column)
        values, ranks = np.unique(column, return_inverse=True)
        if (n_values := (~np.isnan(values)).sum()) >= FEWEST_VALUES:
            columns.append(np.where(is_filled, ranks, np.median(ranks[is_filled])) / n_values)
            steps.append(1 / n_values)
    return np.ascontiguousarray(np.transpose(columns)), float(np.linalg.norm(steps))


def _find_gaps(distances: NDArray, nearest: NDArray, resolution: float, n_free: NDArray) -> _Gaps:
    """The first column of both arrays is the row itself. `n_free` bounds each row's dimension."""
    logs = np.log(np.hypot(distances[:, 1:], resolution))
    # The last third is kept to estimate the dimension.
    n_places, rows = 2 * logs.shape[1] // 3, np.arange(len(logs))
    n_kin = 1 + np.diff(logs[:, : n_places + 1]).argmax(axis=1)
    log_ratio = logs[rows, n_kin - 1] - logs[rows, n_kin]
    is_beyond = np.arange(logs.shape[1]) >= n_kin[:, None]
    # Levina and Bickel's (2004) estimate, from the neighbours beyond the gap.
    spread = ((logs[:, -1:] - logs) * is_beyond).sum(axis=1) / (is_beyond.sum(axis=1) - 1)
    log_chance = log_ratio * n_kin * np.minimum(1 / np.maximum(spread, 1e-9), n_free)
    return _Gaps(
        neighbours=np.where(is_beyond, nearest[:, :1], nearest[:, 1:]),
        radius=np.exp(logs[rows, n_kin - 1]),
        ratio=np.exp(log_ratio),
        is_rare=log_chance <= np.log(CHANCE),
    )


def _are_common(has_gap: NDArray, y: NDArray) -> bool:
    """In any one class, or in all together."""
    found = np.append(np.bincount(y, has_gap), has_gap.sum())
    sizes = np.append(np.bincount(y), len(y))
    return bool(((found >= FEWEST_ROWS) & (found >= LEAST_SHARE * sizes)).any())


def _are_clusters(groups: NDArray, y: NDArray) -> bool:
    rows = has_kin(groups)
    in_class = pd.Series(y).groupby([groups, y]).transform("size").to_numpy() / np.bincount(y)[y]
    are_few = len(np.unique(groups[rows])) < FEWEST_SETS
    return bool(are_few or np.median(in_class[rows]) > 1 / FEWEST_SETS_IN_CLASS)
