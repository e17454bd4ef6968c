"""Find which column holds which class. Only column names decide this, never their positions."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from qbench.audit import matching
from qbench.audit.matching import as_spelled, class_in_name, is_score_name, words
from qbench.audit.probabilities import MAX_ROUNDING
from qbench.support.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import fold

SHOWN = 12
ADVICE = "Name them with --column LABEL=COLUMN, once for each class (in Python, with `labels`)."
NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
PREDICTED_NAME = re.compile(r"(?i)pred|label|class|hat|response|output|guess|decision")
# In standard errors. Only a clear difference puts a column's own name in doubt.
CLEARLY = 3
# Each of two scores may be rounded to two decimals.
ROUNDING = 0.01


def quote(names: list[str]) -> str:
    return ", ".join(map(repr, names[:SHOWN])) + (", ..." if len(names) > SHOWN else "")


def may_be_confidence(values: NDArray) -> bool:
    return bool(np.nanmin(values, initial=1) >= 0.5 and np.nanmax(values, initial=0) <= 1)


def declared_columns(table: Table, declared: list[str], labels: list[str]) -> dict[str, str]:
    """Read options of the form LABEL=COLUMN. Both parts may contain an equals sign."""
    names, columns = {fold(name) for name in table.columns}, {}
    for option in declared:
        cuts = [(option[:i], option[i + 1 :]) for i, sign in enumerate(option) if sign == "="]
        if not cuts:
            raise QbenchError(f"--column takes LABEL=COLUMN, got {option!r}.")
        label, name = next((cut for cut in cuts if fold(cut[1]) in names), cuts[-1])
        columns[as_spelled(label, labels)] = table.find(name)
    if len(set(columns.values())) < len(declared):
        raise QbenchError("--column names a label or a column twice. Give each once.")
    unmatched = [label for label in labels if label not in columns]
    if len(unmatched) > (len(columns) == 1):
        raise QbenchError(f"{table.path} has rows of {quote(unmatched)}, with no column. {ADVICE}")
    return columns


@dataclass(frozen=True)
class Candidates:
    """The `names` of a table's numeric columns that may hold scores. `y` indexes `labels`."""

    table: Table
    names: list[str]
    labels: list[str]
    y: NDArray
    are_logits: bool

    def has_fractions(self, name: str) -> bool:
        """Whole numbers are more often identifiers or predicted classes than scores."""
        values = self.table.numbers(name)
        return bool((values[np.isfinite(values)] % 1).any())

    def likeliest(self, but: str | None = None) -> list[str]:
        names = [name for name in self.names if name != but]
        named = list(filter(is_score_name, names)) or names
        return list(filter(self.has_fractions, named)) or named

    def by_name(self) -> dict[str, str] | None:
        """Find columns such as p_cat and p_dog, which put the same text around every label."""
        path, labels, key = self.table.path, self.labels, matching.label_key(self.labels)
        if len({*map(key, self.names)}) < len(self.names):
            raise QbenchError(f"{path} has columns that differ only in letter case. Rename them.")
        # The empty pattern fits every column, so compare patterns only on the labels in the file.
        choices = {
            tuple(family[key(label)] for label in labels): family
            for family in matching.families(self.names, key, labels[0])
            if len(family) > 1 and all(key(label) in family for label in labels)
        }
        if len(choices) > 1:
            raise QbenchError(
                f"{path} has several sets of columns that match the labels: {labels[0]!r} could "
                f"be {' or '.join(repr(columns[0]) for columns in choices)}. {ADVICE}"
            )
        if not choices:
            self._refuse_unmatched_labels(key)
            return None
        (family,) = choices.values()
        columns = {label: family.pop(key(label)) for label in labels}
        # One-hot labels and features are named in the same way, as in y_0 or smoker_yes.
        if not (is_named := is_score_name(columns[labels[0]], labels[0])):
            others = list(filter(self.has_fractions, filter(is_score_name, self.names)))
            if others or not any(map(self.has_fractions, columns.values())):
                raise QbenchError(
                    f"{path}: it is not clear that {quote(list(columns.values()))} are the "
                    f"predictions. {ADVICE} With two classes, one is enough."
                )
        return self._with_absent_classes(columns, family, is_named)

    def _refuse_unmatched_labels(self, key: matching.Key) -> None:
        """If most labels have a column, the other labels are probably wrong."""
        for example in self.labels[:2]:
            for family in matching.families(self.names, key, example):
                unmatched = [label for label in self.labels if key(label) not in family]
                if len(self.labels) - len(unmatched) > max(1, len(unmatched)):
                    raise QbenchError(
                        f"{self.table.path} has rows labelled {quote(unmatched)}, with no column "
                        f"like {family[key(example)]!r}. If those labels are mistyped, correct "
                        f"them. Otherwise every class needs a column. {ADVICE}"
                    )

    def _with_absent_classes(
        self, columns: dict[str, str], extra: dict[str, str], is_named: bool
    ) -> dict[str, str]:
        """Extra columns of the pattern are either classes that no row has, or something else."""
        numbers = self.table.numbers
        extra = {
            label: name
            for label, name in extra.items()
            if self.has_fractions(name) or (is_named and not numbers(name).any())
        }
        if self.are_logits:
            # Logits have no fixed sum to check, so accept extra columns only for numbered classes.
            if extra and not (is_named and all(map(str.isdecimal, columns | extra))):
                raise QbenchError(
                    f"{self.table.path}: {next(iter(extra.values()))!r} may be the logit of a "
                    f"class that no row has, or not a logit at all. {ADVICE}"
                )
            return columns | extra
        extra = {label: name for label, name in extra.items() if not (numbers(name) > 1).any()}

        def sum_error(chosen: dict[str, str]) -> float:
            return float(np.nanmax(np.abs(sum(map(numbers, chosen.values())) - 1), initial=0))

        return min(columns | extra, columns, key=sum_error) if extra else columns

    def single(self, positive: str | None) -> dict[str, str]:
        """Find the one column of a file with two classes, and the class that it belongs to."""
        path, labels, columns = self.table.path, self.labels, self.likeliest()
        if len(labels) > 2 or len(columns) != 1:
            found = f"the numeric columns {quote(self.names)}" if self.names else "no numbers"
            raise QbenchError(
                f"{path} has no set of columns whose names match the labels {quote(labels)}. "
                f"It has {found}. {ADVICE}{' One is enough here.' if len(labels) <= 2 else ''}"
            )
        (column,), pair = columns, matching.conventional_pair(labels)
        choices, values = labels if len(labels) == 2 else pair or labels, self.table.numbers(column)

        def is_lower_for(label: str) -> bool:
            if len(labels) < 2:
                return False
            has_it = self.y == labels.index(label)
            return values[has_it].mean() < values[~has_it & (self.y >= 0)].mean() - 1e-9

        problem = ""
        if label := class_in_name(column, choices):
            # Among the labels 1 and 2, p_1 may be the second column of predict_proba.
            if pair or label not in ("0", "1", "2") or not is_lower_for(label):
                return {label: column}
            problem = f"it is lower for {label!r}, so its number may be a position"
        if positive:
            if matching.is_negated(column, positive) and words(positive) <= words(column):
                raise QbenchError(
                    f"{path}: by its name, {column!r} is not the score of {positive!r}. Rename "
                    "it to p_<label>, with the label of its own class."
                )
            return {positive: column}
        if not problem and may_be_confidence(values):
            raise QbenchError(
                f"{path}: {column!r} is never below 0.5, so it may be the confidence in the "
                "predicted class. If so, name the column of predicted classes with --predicted "
                "COLUMN. Only if it is the same class's probability in every row, rename it to "
                "p_<label>."
            )
        if pair and not {*matching.NEGATIONS, pair[1]} & words(column):
            if not is_lower_for(pair[1]):
                return {pair[1]: column}
            problem = f"it is lower for {pair[1]!r} than for {pair[0]!r}"
        raise QbenchError(
            f"{path}: {column!r} must be the score of one of {quote(choices)}, but "
            f"{problem or 'it is not clear which class it belongs to'}. Name its class with "
            "--positive LABEL."
        )

    def confidence(self) -> tuple[str, str] | None:
        """Find a score of each row's predicted class, and the column of that class.

        PyCaret and transformers write these. Such a score is high for every predicted class.
        """
        labels, is_labelled, found = self.labels, self.y >= 0, []
        scores = {name: self.table.numbers(name) for name in self.likeliest()}
        scores = {name: v for name, v in scores.items() if ((v >= 0) & (v <= 1))[is_labelled].all()}
        for name in (n for n in self.table.columns if PREDICTED_NAME.search(n) and n not in scores):
            named, codes = self.table.labels(name, labels)
            rows = [kept for i in range(len(named)) if (kept := (codes == i) & is_labelled).any()]
            is_target = named == labels and np.array_equal(codes, self.y)
            if is_target or len(rows) < 2 or len({*named} - {*labels}) > len({*named} & {*labels}):
                continue
            for score, values in scores.items():
                lows, highs = (np.array([f(values[own]) for own in rows]) for f in (np.min, np.max))
                if len(rows) == 2 and lows.max() >= highs.min():
                    # A threshold on this score gives the predictions, so it belongs to one class.
                    return None
                # Under a threshold t, one class's scores start at t, and the other's at 1 - t.
                is_high = lows.sum() >= 1 - ROUNDING or len({*labels, *named}) > 2
                if is_high and not class_in_name(score, labels):
                    found.append((score, name))
        return found[0] if len(found) == 1 else None

    def refuse_positions(self) -> None:
        """Stop at columns that are named by a class's position, as 0, 1, 2 for labels 1, 2, 3."""
        labels = self.labels
        for columns in _numbered_sets(self.names):
            names, numbers = list(columns.values()), list(map(str, columns))
            values = np.column_stack([self.table.numbers(name) for name in names])
            usable = (self.y >= 0) & np.isfinite(values).all(axis=1)
            y, values = self.y[usable], values[usable]
            if self.are_logits:
                are_scores = is_score_name(names[0]) or names[0].isdecimal()
            else:
                are_scores = np.allclose(values.sum(axis=1), 1, atol=MAX_ROUNDING)
            if not (are_scores and (values % 1).any()) or len(names) < len(labels):
                continue
            if not set(labels) <= set(numbers):
                # Shares of a whole also sum to 1, and may be features beside the real scores.
                others = (name for name in self.names if name not in names)
                named = (n for n in others if is_score_name(n) or as_spelled(n, labels) in labels)
                if any(map(self.has_fractions, named)):
                    continue
                advice = _advice_on_order(names, labels, y, values)
            elif _fits_better_shifted(values, np.array([*map(numbers.index, labels)])[y]):
                advice = f"They fit the labels far better when shifted by one. {ADVICE}"
            else:
                continue
            raise QbenchError(
                f"{self.table.path}: the columns {quote(names)} seem to be named by position, and "
                f"not by the labels {quote(labels)}. {advice}"
            )


def _numbered_sets(candidates: list[str]) -> list[dict[int, str]]:
    """Find names that differ only in a number, which counts from 0 or from 1."""
    sets: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in candidates:
        if parts := NUMBERED.fullmatch(name):
            sets[parts[1], parts[3]][int(parts[2])] = name
    return [
        dict(sorted(columns.items()))
        for columns in sets.values()
        if len(columns) > 1 and min(columns) <= 1 and max(columns) - min(columns) < len(columns)
    ]


def _advice_on_order(names: list[str], labels: list[str], y: NDArray, values: NDArray) -> str:
    """Offer the ascending order only if no other order fits the labels better."""
    totals = np.zeros((len(labels), len(names)))
    np.add.at(totals, y, values)
    best = linear_sum_assignment(totals, maximize=True)[1]
    if best.tolist() != list(range(len(names))):
        return f"Look up the model's order of classes, such as its `classes_`. {ADVICE}"
    pairs = (shlex.quote(f"{label}={name}") for label, name in zip(labels, names, strict=True))
    return (
        "If the model has its classes in this order, give them as `labels` in Python, or add: "
        f"--column {' --column '.join(pairs)}"
    )


def _fits_better_shifted(values: NDArray, own: NDArray) -> bool:
    """Where no row has the first or the last class, shifted names also match every label."""
    rows = np.arange(len(own))
    for shifted in (own - 1, own + 1):
        if shifted.min() >= 0 and shifted.max() < values.shape[1]:
            gains = values[rows, shifted] - values[rows, own]
            if gains.mean() > CLEARLY * gains.std() / np.sqrt(len(gains)):
                return True
    return False
