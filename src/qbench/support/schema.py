"""The base of every block of settings: it refuses what it does not know."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    SerializationInfo,
    ValidationError,
    model_validator,
)

from qbench.support.errors import QbenchError, suggest
from qbench.support.files import MAX_NAME_LENGTH

# The context in which settings are dumped for a key.
IN_KEY = "key"


def _check_name(name: str) -> str:
    letters = name.replace("_", "").replace("-", "")
    if not (letters.isascii() and letters.isalnum() and len(name) <= MAX_NAME_LENGTH):
        raise ValueError(
            f"{name!r} becomes a folder's name, so it may hold only letters, digits, _ and -, "
            f"at most {MAX_NAME_LENGTH}. Data sets and models take any text as their `title`."
        )
    return name


def read_numbers(value: Any) -> Any:
    """Restore numbers that come as text: 1e-3 from YAML, and class_weight's keys from JSON."""
    if isinstance(value, list):
        return [read_numbers(item) for item in value]
    if isinstance(value, dict):
        return {int(k) if str(k).isdecimal() else k: read_numbers(v) for k, v in value.items()}
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", value)
    return float(value) if is_number else value


def _check_import_path(path: str) -> str:
    if path.endswith(".py") or not re.fullmatch(r"\w+(\.\w+)+|.+\.(py|pkl):\w+", path):
        raise ValueError(
            "expected an import path such as xgboost.XGBClassifier, or a file and a class such as "
            f"mine.py:MyClassifier; got {path!r}."
        )
    return path


def _without_folder(path: str, info: SerializationInfo) -> str:
    """In a key, a user's file counts by its name and its content, so that it may move."""
    if info.context != IN_KEY or ":" not in path:
        return path
    file, _, name = path.rpartition(":")
    return f"{PurePath(file).stem}.{name}"


Name = Annotated[str, AfterValidator(_check_name)]
ImportPath = Annotated[str, AfterValidator(_check_import_path), PlainSerializer(_without_folder)]
Value = Annotated[Any, BeforeValidator(read_numbers)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, ser_json_inf_nan="constants")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = cls.model_fields
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key {key!r}, set to {value!r}. {suggest(key, known)}")
        return given

    @classmethod
    def parse(cls, given: Any, where: str = "") -> Self:
        """Validate a user's settings. `where` is their place in the study, for the message."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = dict.fromkeys(_describe(fault, where) for fault in error.errors())
            raise QbenchError("\n".join(faults)) from None

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other values, which are not checked."""
        return self.model_copy(update=changes)


def _describe(fault: Any, where: str) -> str:
    key = ".".join(str(part) for part in (where, *fault["loc"]) if part != "") or "the study"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}"
    if fault["type"] == "missing":
        return f"{key}: this key is required."
    return f"{key}: {fault['msg'].replace('Input', 'the value', 1)}, got {fault['input']!r}."
