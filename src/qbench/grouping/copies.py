"""Find rows that are equal, wholly or in part, more often than chance explains.

docs/data.md gives the rules in words.
"""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.grouping.codes import joined, only
from qbench.grouping.near import MAX_COLUMNS, SAMPLE_ROWS, sampled_columns

# How many times as many rows must repeat as chance could explain. Less is enough if a large share
# of a class repeats, as after oversampling.
CERTAIN, SURE, LIKELY, DOUBTFUL = 1000, 30, 5, 2
WIDESPREAD = 0.3
# A copy has its original's label. They may differ this often, as a share of what chance gives.
MIXED, MIXED_IF_CERTAIN = 0.1, 0.4
# Columns depend on each other, so a value is taken to be this much likelier than its share.
DEPENDENCE = 10
MANY_VALUES = 20
FEWEST_SETS = 20
N_CANDIDATES = 10
# Several subjects may share a rounded value, so far from all of its rows agree in other columns.
OFTEN = 0.15
LONG_TEXT = 30


def exact_copies(X: NDArray, y: NDArray) -> tuple[NDArray, str]:
    """Return the groups, and why further equal rows may be copies, or may be different cases.

    Each class is judged alone, since oversampling copies only some.
    """
    # Adding 0 makes -0.0 and 0.0 the same bytes.
    hashes = [hashlib.blake2b((row + 0).tobytes(), digest_size=12).digest() for row in X]
    sets = joined(np.array(hashes, object))
    first, sizes = np.unique(sets, return_index=True, return_counts=True)[1:]
    if len(sizes) == len(y):
        return sets, ""
    chance = _chance_of_a_copy(sampled_columns(X[first]), len(y))
    is_unexplained = (sizes > 1) & (chance < 1) & ~_is_default(sizes)
    members = pd.DataFrame({"set": sets, "label": y}).value_counts().reset_index()
    is_mixed = np.bincount(members["set"]) > 1

    is_likely, is_proven, doubt = np.zeros(len(sizes), bool), False, ""
    for label, own in members.groupby("label")["set"]:
        if not len(repeated := own[is_unexplained[own]].to_numpy()):
            continue
        excess = len(repeated) / (chance[own].sum() + 1e-9)
        is_likely[repeated] |= excess > DOUBTFUL
        # Chance also joins some copies with a row of another class.
        allowed = (MIXED_IF_CERTAIN if excess > CERTAIN else MIXED) + chance[repeated].mean()
        if is_mixed[repeated].mean() > allowed * np.mean(y != label):
            continue
        is_widespread = len(repeated) >= WIDESPREAD * len(own)
        is_proven |= excess > (LIKELY if is_widespread else SURE)
        if excess > DOUBTFUL and is_widespread and len(repeated) >= FEWEST_SETS:
            doubt = "more rows are equal, label included, than chance would usually give"
    # Once one class is known to have copies, less evidence is enough in the others.
    is_copy, doubt = is_likely & is_proven, "" if is_proven else doubt
    if (times := np.gcd.reduce(members["count"])) > 1 and len(members) >= FEWEST_SETS:
        doubt = f"every row occurs {times} times, or a multiple of that"
    is_settled = is_copy.sum() > is_unexplained.sum() / 2
    return only(sets, is_copy[sets]), "" if is_settled else doubt


def text_copies(texts: NDArray, y: NDArray) -> NDArray:
    """Find rows with the same label and the same text, which is too long to be equal by chance.

    A text that many rows or several classes share is a stock phrase. None is a missing text.
    """
    sets, distinct = pd.factorize(texts, use_na_sentinel=False)
    # In bytes, since a Chinese character says as much as several letters.
    is_long = np.array([isinstance(t, str) and len(t.encode()) >= LONG_TEXT for t in distinct])
    is_pure = pd.Series(y).groupby(sets).nunique().to_numpy() == 1
    return only(sets, (is_long & is_pure & ~_is_default(np.bincount(sets)))[sets])


def _chance_of_a_copy(distinct: NDArray, n_rows: int) -> NDArray:
    """For each distinct row, a generous estimate of the chance that another case equals it.

    Where rows are equal by chance, many more differ in just one column. Those near misses show the
    chance also if columns depend on each other. The product of the values' shares shows it also if
    the near misses are few.
    """
    n_distinct, columns = len(distinct), _without_one_hot(distinct)
    near_misses, log_share, n_ways = np.zeros(n_distinct), np.zeros(n_distinct), 0.0
    for column, others in zip(columns, _without_each(columns), strict=True):
        if len(counts := np.bincount(codes := joined(column))) == 1:
            continue
        # Rounding lets two cases share even a value that only one distinct row has.
        steps = np.diff(np.unique(column[~np.isnan(column)]))
        rounding = steps.min() / (steps.min() + steps.sum()) if len(steps) else 0.5
        share = np.maximum((counts[codes] - 1) / n_distinct, rounding)
        near_misses += (np.bincount(others)[others] - 1) * np.minimum(DEPENDENCE * share, 1)
        log_share += np.log(share)
        # A column that seldom varies offers few ways to differ.
        n_ways += min(n_distinct**2 / int(counts @ counts) - 1, 1)
    return np.maximum(near_misses / (n_ways or 1), n_rows * np.exp(log_share)).clip(max=1)


def _without_each(columns: Sequence[NDArray]) -> Iterator[NDArray]:
    """For each column, number the rows by their values in all other columns."""
    factors = np.random.default_rng(0).integers(2**63, size=len(columns), dtype=np.uint64)
    parts = [joined(c).astype(np.uint64) * f for c, f in zip(columns, factors, strict=True)]
    whole = sum(parts, np.uint64(0))
    return (joined(whole - part) for part in parts)


def column_that_hides_copies(X: NDArray) -> int | None:
    """Find a column, such as the number of an export, in which alone many rows differ."""
    if not 2 < X.shape[1] <= MAX_COLUMNS:
        return None
    n_distinct = np.array([own.max() + 1 for own in _without_each(list(X.T))])
    fewest, second = np.sort(n_distinct)[:2]
    return int(n_distinct.argmin()) if fewest < (1 - OFTEN) * second else None


def _without_one_hot(X: NDArray) -> list[NDArray]:
    """Make one column of adjacent flags that exclude each other, since none can differ alone."""
    columns, is_open = list[NDArray](), False
    for column in X.T:
        is_flag = bool(np.isin(column, (0, 1)).all())
        if is_open and is_flag and not (columns[-1] * column).any():
            columns[-1] += column * (columns[-1].max() + 1)
        else:
            columns.append(column.astype(float))
            is_open = is_flag
    return columns


def _is_default(sizes: NDArray) -> NDArray:
    """A few sets that dwarf all others are a common state, such as an unused account's zeros."""
    return sizes > max(3 * np.sort(sizes)[-5:][0], 10)


def partial_copies(X: NDArray, y: NDArray) -> tuple[NDArray, list[int]]:
    """Find rows with the same values in some columns of measurements, and the same label.

    Those columns, which are returned too, act as an identifier: one subject's height and date of
    birth stay the same, while other columns change. X has only numbers and dates.
    """
    codes = [joined(column) for column in X.T]
    rich = [j for j, own in enumerate(codes) if MANY_VALUES <= own.max() < len(y) - FEWEST_SETS]
    shuffled = np.random.default_rng(0).permutation(len(y))
    for j in sorted(rich, key=lambda j: -codes[j].max())[:N_CANDIDATES]:
        order = shuffled[np.argsort(X[shuffled, j], kind="stable")]
        fixed = [k for k in rich if _goes_with(codes[k][order], codes[j][order])]
        if len(fixed) < 2:
            continue
        sets = pd.DataFrame({k: codes[k] for k in fixed}).groupby(fixed).ngroup().to_numpy()
        sets = only(sets, ~_is_default(np.bincount(sets))[sets])
        if _label_is_each_sets_own(sets, X[:, fixed], y):
            return sets, fixed
    return np.arange(len(y)), []


def _label_is_each_sets_own(sets: NDArray, X: NDArray, y: NDArray) -> bool:
    """Whether a set's rows share a label that the most similar other set often lacks.

    If that one has it too, the columns simply predict the label.
    """
    first = np.unique(sets, return_index=True)[1]
    repeated = np.flatnonzero(np.bincount(sets) > 1)
    if len(repeated) < FEWEST_SETS:
        return False
    from sklearn.neighbors import NearestNeighbors  # slow to import

    sample = np.random.default_rng(0).permutation(repeated)[:SAMPLE_ROWS]
    ranks = pd.DataFrame(X[first]).rank(pct=True).fillna(0.5).to_numpy()
    search = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(ranks)
    nearest = search.kneighbors(ranks[sample], return_distance=False)[:, 1]
    # Each further row of these sets, against its own set's first row and against the nearest's.
    rows = np.setdiff1d(np.flatnonzero(np.isin(sets, sample)), first)
    nearest_of = pd.Series(nearest, sample)[sets[rows]].to_numpy()
    within, between = (np.sum(y[rows] != y[first[own]]) for own in (sets[rows], nearest_of))
    by_chance = np.sum(1 - np.bincount(y)[y[rows]] / len(y))
    allowed = MIXED_IF_CERTAIN if X.shape[1] > 2 else MIXED
    return bool(between >= max(by_chance / 3, FEWEST_SETS) and within <= allowed * between)


def _goes_with(column: NDArray, sorted_column: NDArray) -> bool:
    """Whether neighbours that are equal in the sorted column are often equal in this one too."""
    differs, is_tied = np.diff(column) != 0, np.diff(sorted_column) == 0
    return bool(differs[is_tied].mean() < (1 - OFTEN) * differs[~is_tied].mean())
