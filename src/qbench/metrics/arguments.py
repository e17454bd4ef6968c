"""Checks of single arguments, shared by the metrics, the calibrators and the models."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np


def check_count(name: str, value: object, minimum: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")


def check_at_least(name: str, value: object, minimum: float) -> None:
    if not isinstance(value, Real) or not minimum <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least {minimum}, got {value!r}.")


def check_positive(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, got {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {tuple(choices)}, got {value!r}.")
