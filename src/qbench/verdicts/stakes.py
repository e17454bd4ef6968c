"""What each decision costs. The Snakefile imports this module."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from qbench.support.errors import QbenchError
from qbench.verdicts.event import Event, find_class

# A row for each true class, and a column for each decision.
Matrix = list[list[float]]
FORMS = 'Write "1:5" if a false negative costs five times as much as a false positive.'


def _as_label(value: Any) -> Any:
    """YAML reads yes and no as booleans."""
    return str(value) if isinstance(value, bool | int | float) else value


def _amount(value: Any) -> float:
    try:
        # "1,5" is not taken: 1,000 could be one or a thousand.
        amount = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ValueError(f"a cost is a number of at least 0, such as 2.5; got {value!r}. {FORMS}")
    return amount


def _read_costs(given: Any) -> Any:
    if isinstance(given, str):
        given = re.split(r"\s*:\s*", given.strip()) if ":" in given else given
    if isinstance(given, dict) and all(isinstance(row, dict) for row in given.values()):
        return {
            _as_label(true): {_as_label(decided): _amount(cost) for decided, cost in row.items()}
            for true, row in given.items()
        }
    is_list = isinstance(given, list | tuple)
    if is_list and given and all(isinstance(row, list | tuple) for row in given):
        return [list(map(_amount, row)) for row in given]
    if not is_list or len(given) != 2:
        quotes = " Keep the quotes, or YAML reads 1:5 as 65." * isinstance(given, int | float)
        raise ValueError(f"expected two costs or a matrix, got {given!r}. {FORMS}{quotes}")
    if 0 in (pair := list(map(_amount, given))):
        raise ValueError(
            f"both costs must be above 0, or one decision is always best; got "
            f"{pair[0]:g}:{pair[1]:g}. {FORMS}"
        )
    return pair


Label = Annotated[str, BeforeValidator(_as_label)]
Costs = Annotated[list[float] | Matrix | dict[str, dict[str, float]], BeforeValidator(_read_costs)]


def check_costs(given: Any) -> Any:
    """For costs that are no part of a study."""
    try:
        return _read_costs(given)
    except ValueError as error:
        raise QbenchError(f"costs: {error}") from None


def check_stakes(costs: Any, event: Event) -> Matrix:
    """Return the matrix, unless a wrong guess of the event would swap the two costs."""
    matrix = cost_matrix(costs, event.classes, event.place)
    if event.is_guess and matrix != cost_matrix(costs, event.classes, 1 - event.place):
        event.refuse_guess("The costs of a false positive and a false negative depend on the event")
    return matrix


def threshold(costs: Matrix, positive: int) -> float:
    """Of two classes, the event's probability from which on flagging costs least."""
    missed, alarm = (costs[k][1 - k] - costs[k][k] for k in (positive, 1 - positive))
    return alarm / (alarm + missed)


def cost_matrix(costs: Any, classes: Sequence[str], positive: int) -> Matrix:
    """`costs` is a checked value of `Costs`."""
    n_classes = len(classes)
    if isinstance(costs, dict):
        matrix = [[0.0 if i == j else math.nan for j in range(n_classes)] for i in range(n_classes)]
        for true, row in costs.items():
            for decided, cost in row.items():
                i, j = (find_class(classes, label, "costs") for label in (true, decided))
                matrix[i][j] = cost
    elif isinstance(costs[0], list):
        matrix = costs
    elif n_classes == 2:
        false_positive, false_negative = costs if positive else costs[::-1]
        matrix = [[0.0, false_positive], [false_negative, 0.0]]
    else:
        raise QbenchError(
            f"--costs FP:FN applies to two classes, and there are {n_classes}. Give `costs` as a "
            "matrix in a study file."
        )
    if len(matrix) != n_classes or any(len(row) != n_classes for row in matrix):
        raise QbenchError(
            f"costs: expected {n_classes} rows of {n_classes} numbers, for the classes "
            f"{', '.join(map(repr, classes))} in this order."
        )
    for i, row in enumerate(matrix):
        if absent := [classes[j] for j, cost in enumerate(row) if math.isnan(cost)]:
            raise QbenchError(f"costs: add the cost of deciding {absent[0]!r} for {classes[i]!r}.")
        if min(row) < row[i] or max(row) == row[i]:
            raise QbenchError(
                f"costs: for the true class {classes[i]!r}, some wrong decision must cost more "
                "than the right one, and none less. Give a row for each true class."
            )
    return matrix
