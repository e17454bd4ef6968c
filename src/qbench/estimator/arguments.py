"""A model declares its arguments as fields, and a field's type says which values it takes."""

from dataclasses import dataclass, fields
from functools import partial
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform, get_args, get_origin

from numpy.random import RandomState
from numpy.typing import ArrayLike

from qbench.metrics import arguments as checks

Count = Annotated[int, checks.check_count]
Whole = Annotated[int, partial(checks.check_count, minimum=0)]
Positive = Annotated[float, checks.check_positive]
NonNegative = Annotated[float, partial(checks.check_at_least, minimum=0)]
Flag = Annotated[bool, checks.check_flag]
Seed = int | RandomState | None
# The sampling weights or the groups of a fit.
PerRow = ArrayLike | None

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def from_fields(cls: type[T]) -> type[T]:
    """Give a class a constructor that only stores its fields, as scikit-learn demands."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


def check_arguments(model: Any) -> None:
    """Check each field whose type is a `Literal` or has a check, alone or as `type | None`."""
    for field in fields(model):
        kind, value = field.type, getattr(model, field.name)
        if get_args(kind)[1:] == (NoneType,) and value is not None:
            kind = get_args(kind)[0]
        if get_origin(kind) is Literal:
            checks.check_choice(field.name, value, get_args(kind))
        for check in filter(callable, getattr(kind, "__metadata__", ())):
            check(field.name, value)
