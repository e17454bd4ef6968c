"""Match a new table's values to the categories and the booleans of the training table."""

import numpy as np
from numpy.typing import NDArray

from qbench.tables.table import Table
from qbench.tables.values.spelling import (
    MISSING,
    MISSING_AMONG_NUMBERS,
    PLAIN_NUMBER,
    TRUTH,
    fold,
    identity,
)

SHOWN = 5


def level_codes(
    table: Table,
    name: str,
    levels: list[str],
    warnings: list[str],
    value_labels: dict[str, str] | None = None,
) -> NDArray:
    """An unseen category gets an index past the levels. `value_labels` are those of training."""
    labels, index = table.labels(name, levels)
    markers = MISSING_AMONG_NUMBERS if all(map(PLAIN_NUMBER.fullmatch, levels)) else MISSING
    code_of = {label: np.nan for label in labels if label.lower() in markers}
    by_truth = {TRUTH.get(fold(level)): float(i) for i, level in enumerate(levels)}
    if is_boolean := None not in by_truth and len(by_truth) == len(levels):
        truths = {label: TRUTH.get(fold(label)) for label in labels}
        code_of |= {label: by_truth[truth] for label, truth in truths.items() if truth in by_truth}
    position = {level: float(i) for i, level in enumerate(levels)}
    # One table may hold a code where the other holds its label.
    own = table.value_labels.get(table.find(name), {})
    trained = (value_labels or {}).items()
    for code, label in [*(pair for pair in trained if pair[0] not in own), *own.items()]:
        if label in position:
            code_of[code] = position[label]
        elif code in position:
            code_of[label] = position[code]
    code_of |= position
    codes = np.array([*(code_of.get(label, len(levels)) for label in labels), np.nan])[index]
    if unseen := [repr(label) for label in labels if label not in code_of]:
        n_rows = (codes == len(levels)).sum()
        warnings.append(
            f"{name!r} has categories that training did not see, in {n_rows:,} of "
            f"{len(codes):,} rows: {_some(unseen)}."
            + " They count as none of the known ones."
            * (len(levels) != 2)
        )
    if not is_boolean and (loose := _loose_matches(table, name, levels, codes)):
        warnings.append(
            f"{name!r} has values that only look like training's: {_some(loose)}. If they are "
            "other categories, give them other names."
        )
    return codes


def booleans_as_numbers(table: Table, name: str) -> NDArray | None:
    """Read True and False, or yes and no, as 1 and 0. Give None for any other column."""
    if not any(fold(cell) in TRUTH and cell.isalpha() for cell in table.spellings(name)[0]):
        return None
    labels, index = table.labels(name)
    if not {*map(fold, labels)} <= {*TRUTH, *MISSING_AMONG_NUMBERS}:
        return None
    return np.array([*(TRUTH.get(fold(label), np.nan) for label in labels), np.nan])[index]


def _loose_matches(table: Table, name: str, levels: list[str], codes: NDArray) -> list[str]:
    """List the matches that may join different things, such as aa with AA, or 3.1 with 3.10."""
    cells, index = table.spellings(name)
    matched = np.empty(len(cells))
    matched[index] = codes
    pairs = ((c, levels[int(i)]) for c, i in zip(cells, matched, strict=True) if i < len(levels))
    return [
        f"{cell!r} is read as {level!r}"
        for cell, level in pairs
        if fold(cell) == fold(level) and identity(cell) != identity(level)
    ]


def _some(texts: list[str]) -> str:
    return ", ".join(texts[:SHOWN]) + (", ..." if len(texts) > SHOWN else "")
