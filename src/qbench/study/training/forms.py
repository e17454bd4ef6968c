"""Decide in which form a model gets a table: an array, named columns, or the user's own frame.

docs/python.md states the rules, under "What a model gets".
"""

import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from qbench.data.dataset import Dataset
from qbench.data.users_frame import IN_ARRAY, NEVER_MISSING
from qbench.study.config.entries import MODEL_CATALOG
from qbench.study.config.settings import Encoding, Recipe
from qbench.study.plan.tasks import CellTask
from qbench.support.errors import QbenchError, suggest
from qbench.support.files import read_catalog
from qbench.support.own_code import import_object, is_stored

# As a first step, these expect values that nothing has scaled or encoded.
FOR_RAW_VALUES = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
# These take any numbers. Other packages' transformers, such as skrub's, are made for frames.
FOR_NUMBERS = ("sklearn", "imblearn", "qbench")
# These take one column of strings, and no NaN.
VECTORIZERS = (CountVectorizer, HashingVectorizer)
# As lists, these say something of each column by its position.
BY_POSITION = ("monoton", "interaction_c", "categorical_feature", "cat_features")
FRAME_PACKAGES = ("skrub", "category_encoders", "feature_engine")


def prepare(task: CellTask, data: Dataset) -> tuple[Encoding | None, Dataset]:
    """Return the task's encoding with its form settled, and the data as the model needs them."""
    if (encoding := task.encoding) is None:
        return None, data
    is_ours = task.recipe.estimator.startswith("qbench.")
    model = [] if is_ours or encoding.form == "array" else _build(task.recipe)
    if vectorizer := next((s for s in _first_steps(model) if isinstance(s, VECTORIZERS)), None):
        name, column = type(vectorizer).__name__, (data.texts or ["text"])[0]
        raise QbenchError(
            f"{task.model} starts with a {name}, which takes one column and not a table. Name "
            f"that column: make_column_transformer(({name}(), {column!r}))."
        )
    if is_stored(task.recipe.estimator):
        _check_class_weights(task.model, model, data.classes)

    # An array's columns are named by their positions.
    was_array = "0" in data.types and all(map(str.isdecimal, data.columns))
    form, columns = encoding.form, {*data.columns, *data.dropped}
    if form == "raw" or _selects_by_name(model, columns, is_object=form == "named"):
        data = _users_frame(task.model, model, data)
    elif form == "named" and _prepares_columns(model):
        data = _users_frame(task.model, model, data, as_array=was_array)
    else:
        if form == "named" and was_array and not data.texts:
            form = "array"
        elif form == "auto" and _names_encoded_columns(model, data):
            form = "named"
        return encoding.replace(form=form), data.with_texts()
    # So a row may have neither of a column's two levels, and nothing is filled in for it.
    return encoding.replace(form="raw", binary="two_columns", categories="one_hot"), data


def may_take_frame(task: CellTask) -> bool:
    """Judge without loading any code. A built-in model does not, unless it is told to."""
    recipe, catalog = task.recipe, read_catalog(MODEL_CATALOG).values()
    if task.encoding is None or task.encoding.form != "auto":
        return task.encoding is not None and task.encoding.form != "array"
    is_built_in = any(entry["estimator"] == recipe.estimator for entry in catalog)
    return not is_built_in or any(map(_lists_categories, recipe.params | recipe.space))


def _lists_categories(argument: str) -> bool:
    """Such as cat_features=["city"]. An indicator is not what it means."""
    return argument.startswith(("cat", "text_f"))


def _selects_by_name(model: Any, columns: set[str], is_object: bool) -> bool:
    categories = [value for key, value in _all_arguments(model) if _lists_categories(key)]
    words = _all_words([categories, _custom_transformers(model)])
    if is_object:
        words = words.union(*map(_words_in_code, _first_steps(model)))
    return (
        bool(columns & words)
        or any(callable(own) or _strings(own) for _, own in _selections(_parts(model)))
        or any(_package(part) in FRAME_PACKAGES for part in _parts(model))
    )


def _prepares_columns(model: Any) -> bool:
    encodes = any(isinstance(step, FOR_RAW_VALUES) for step in _first_steps(model))
    return encodes or bool(_custom_transformers(model)) or _counts_columns(model)


def _custom_transformers(model: Any) -> list[Any]:
    """Among its first steps."""
    return [
        step
        for step in _first_steps(model)
        if hasattr(step, "transform") and not hasattr(step, "predict")
        if isinstance(step, FunctionTransformer) or _package(step) not in FOR_NUMBERS
    ]


def _counts_columns(model: Any) -> bool:
    """Such as monotonic_cst=[1, 0, -1]. The encoded columns have another order."""
    return any(
        len(value) and not _strings(value)
        for key, value in _all_arguments(model)
        if key.startswith(BY_POSITION) and isinstance(value, list | tuple | np.ndarray)
    )


def _names_encoded_columns(model: Any, data: Dataset) -> bool:
    """One word may equal a column's name by chance, as "entropy" can. A list does not."""
    values = [
        value
        for key, value in _all_arguments(model)
        if not isinstance(value, str) or "col" in key or "feature" in key
        if not any(map(_is_step, _parts(value)))
    ]
    indicators = {f"{name}_{level}" for name, own in data.columns.items() for level in own or ()}
    return bool(_strings(values) & {*data.columns, *data.dropped, *indicators})


def _users_frame(name: str, model: Any, data: Dataset, as_array: bool = False) -> Dataset:
    """It has the dropped columns that the model names. Positions count all of the user's."""
    selected = [own for _, own in _selections(_first_steps(model)) if not callable(own)]
    by_position = _counts_columns(model) or any(np.size(s) and not _strings(s) for s in selected)
    data = data.as_users_frame(set(data.types) if as_array or by_position else _all_words(model))
    types = dict(data.frame_types)
    if absent := sorted(_strings(selected) - types.keys()):
        why = f"It is dropped ({data.dropped[absent[0]]})" if absent[0] in data.dropped else None
        raise QbenchError(
            f"{name} selects the column {absent[0]!r}, which no model gets. "
            f"{why or suggest(absent[0], types)} Take it out of the pipeline, or make it a "
            "feature of the study. The target and the weights are never features."
        )
    for step, own in _selections(_parts(model)):
        if any(isinstance(first, VECTORIZERS) for first in _first_steps(step)):
            types |= {text: NEVER_MISSING for text in _strings(own) if types.get(text) == "str"}
    return replace(data, frame_types=dict.fromkeys(types, IN_ARRAY) if as_array else types)


def _check_class_weights(name: str, model: Any, classes: list[str]) -> None:
    """With the labels 1 and 2, a weight for the label 1 would go to the second class."""
    numbers = {label: k for k, label in enumerate(classes)}
    if numbers.keys() == {*map(str, numbers.values())}:
        return
    for given in (value for key, value in _all_arguments(model) if key == "class_weight"):
        weights = {str(k): w for k, w in given.items()} if isinstance(given, dict) else {}
        if weights.keys() <= numbers.keys() and any(str(numbers[k]) != k for k in weights):
            meant = {k: weights.get(label, 1) for label, k in numbers.items()}
            raise QbenchError(
                f"{name}: class_weight has your labels, but a model gets the classes numbered "
                f"from 0. Write class_weight={meant}."
            )


def _build(recipe: Recipe) -> list[Any]:
    """The model with one of its settings, then the arguments, which a class need not keep."""
    values = {name: d.choice or d.int or d.float or () for name, d in recipe.space.items()}
    built = []
    # The fit reports a model that cannot be set up.
    with suppress(Exception):
        first = {name: next(iter(own)) for name, own in values.items()}
        built.append(import_object(recipe.estimator)(**recipe.params | first))
    searched = {name: [v for v in own if not isinstance(v, str)] for name, own in values.items()}
    return [*built, partial(dict, **recipe.params | searched)]


def _is_step(part: Any) -> bool:
    return hasattr(part, "fit") and not inspect.isclass(part)


def _package(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def _arguments(part: Any) -> dict[str, Any]:
    if isinstance(part, partial):
        return {"func": part.func, "args": part.args, **part.keywords}
    if inspect.isclass(part) or not hasattr(part, "get_params"):
        return dict(getattr(part, "__dict__", {})) if _is_step(part) else {}
    with suppress(AttributeError, TypeError):
        return part.get_params(deep=False)
    return {}


def _all_arguments(model: Any) -> list[tuple[str, Any]]:
    return [item for part in _parts(model) for item in _arguments(part).items()]


def _parts(part: Any, outer: tuple[int, ...] = ()) -> Iterator[Any]:
    """It and all that it is made of: steps, members, functions and other arguments."""
    yield part
    inside: Iterable[Any] = _arguments(part).values()
    match part:
        case tuple([_, step, *others]) if _is_step(step):
            inside = step, *others  # a step's name is no column's
        case list() | tuple() | set() | frozenset():
            inside = part
        case np.ndarray() | pd.Index() | pd.Series() if part.dtype.kind in "OU":
            inside = np.ravel(part).tolist()
        case dict():
            inside = *part, *part.values()
        case slice():
            inside = part.start, part.stop
        case CodeType():
            inside = part.co_consts
    # An object may hold itself.
    for each in inside if id(part) not in outer and len(outer) < 20 else ():
        yield from _parts(each, (*outer, id(part)))


def _first_steps(part: Any, outer: tuple[int, ...] = ()) -> Iterator[Any]:
    """The steps that get the table itself, and not another step's output."""
    if isinstance(part, Pipeline):
        steps = [step for _, step in part.steps if _is_step(step)]
        # A sampler passes on what it gets.
        yield from _first_steps([s for s in steps if not hasattr(s, "fit_resample")][:1], outer)
    elif isinstance(part, list | tuple):
        for each in part:
            yield from _first_steps(each, outer)
    elif _is_step(part) and id(part) not in outer:
        wraps = _package(part) in FOR_NUMBERS or hasattr(part, "predict_proba")
        wraps &= not isinstance(part, ColumnTransformer)
        inside = list(_arguments(part).values()) if wraps else []
        yield from list(_first_steps(inside, (*outer, id(part)))) or [part]


def _selections(parts: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Each step of a ColumnTransformer among the parts, with its columns."""
    splitting = (part for part in parts if isinstance(part, ColumnTransformer))
    return [(step, columns) for part in splitting for _, step, columns in part.transformers]


def _strings(value: Any) -> set[str]:
    return {part for part in _parts(value) if isinstance(part, str)}


def _all_words(value: Any) -> set[str]:
    return _strings(value).union(*map(_words_in_code, _parts(value)))


def _words_in_code(part: Any) -> Iterator[str]:
    """The strings that a function or class of the user's own holds or refers to."""
    members = [part]
    if _is_step(part):
        members = [member for kind in type(part).__mro__ for member in vars(kind).values()]
    # scikit-learn wraps each `transform`.
    functions = map(inspect.unwrap, filter(inspect.isfunction, members))
    for function in filter(_is_own_function, functions):
        yield from _strings(function.__code__)
        with suppress(ValueError):
            outside = inspect.getclosurevars(function)
            values = [*outside.globals.values(), *outside.nonlocals.values()]
            yield from _strings([values, function.__defaults__])


def _is_own_function(part: Any) -> bool:
    if not inspect.isfunction(part) or "-packages" in part.__code__.co_filename:
        return False
    return str(part.__module__).partition(".")[0] not in {"qbench", *sys.stdlib_module_names}
