"""Read a score that belongs to each row's predicted class, as PyCaret and transformers write it."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qbench.audit import matching
from qbench.support.errors import QbenchError
from qbench.tables.table import Table

PREDICTED_NAME = re.compile(r"(?i)pred|label|class|hat|response|output|guess|decision")
# Each of two scores may be rounded to two decimals.
ROUNDING = 0.01


@dataclass(frozen=True)
class Confidence:
    """The names of two columns: `score` is the probability of the class in `predicted`."""

    score: str
    predicted: str

    def classes(self, table: Table, labels: list[str]) -> tuple[list[str], NDArray]:
        """Return the labels and any other predicted class, and each row's predicted index."""
        named, codes = table.labels(self.predicted, labels)
        classes = list(dict.fromkeys([*labels, *named]))
        if len(classes) > 2:
            raise QbenchError(
                f"{table.path}: {self.score!r} is the probability of the class in "
                f"{self.predicted!r}. With the classes {matching.quote(classes)}, that leaves the "
                "others' probabilities unknown. Export a column for each class. In PyCaret, pass "
                "raw_score=True."
            )
        return classes, np.array([*map(classes.index, named), -1])[codes]


def declared_confidence(table: Table, candidates: list[str], predicted: str) -> Confidence:
    scores = matching.score_columns(table, [name for name in candidates if name != predicted])
    if len(scores) != 1:
        raise QbenchError(
            f"{table.path}: --predicted needs one column of scores, and there "
            f"{f'are {matching.quote(scores)}. Remove the others' if scores else 'is none'}."
        )
    return Confidence(scores[0], predicted)


def find_confidence(table: Table, candidates: list[str], target: str) -> Confidence | None:
    """Find a score that is high for every predicted class, and so belongs to none of them."""
    labels, y = table.labels(target)
    scores = {
        name: values
        for name in matching.score_columns(table, candidates)
        if np.all(((values := table.numbers(name))[y >= 0] >= 0) & (values[y >= 0] <= 1))
    }
    found = []
    for name in filter(PREDICTED_NAME.search, table.columns):
        if name in scores:
            continue
        named, codes = table.labels(name, labels)
        rows = [kept for i in range(len(named)) if (kept := (codes == i) & (y >= 0)).any()]
        is_target = named == labels and np.array_equal(codes, y)
        if is_target or len(rows) < 2 or len({*named} - {*labels}) > len({*named} & {*labels}):
            continue
        for score, values in scores.items():
            lows, highs = (np.array([f(values[kept]) for kept in rows]) for f in (np.min, np.max))
            if len(rows) == 2 and lows.max() >= highs.min():
                # A threshold on this score gives the predictions, so it belongs to one class.
                return None
            # Under a threshold t, one class's scores start at t, and the other's at 1 - t.
            is_high = lows.sum() >= 1 - ROUNDING or len({*labels, *named}) > 2
            if is_high and not matching.class_in_name(score, labels):
                found.append(Confidence(score, name))
    return found[0] if len(found) == 1 else None
