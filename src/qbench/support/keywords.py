"""Declare an option once: as a field of a TypedDict, which a function takes as `**options`.

Its keyword, its flag, its key in a study and its entry in the reference all come from that field.
"""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar, get_args

from qbench.support.errors import suggest

P = ParamSpec("P")
T = TypeVar("T")


class Kind(NamedTuple):
    """What the options of one type share.

    `words` name the type in a docstring. `read` gives a value the form that it has in a study, or
    None if it is empty. The command line parses it as `parsed`, with `flag` for `typer.Option`.
    """

    words: str
    read: Callable[[Any], Any] = lambda value: value
    parsed: Any = str
    flag: Mapping[str, Any] = {}
    default: Any = None


class Option(NamedTuple):
    """`more` is left out of --help. `block` holds the option's key in a study; "" is the top."""

    help: str
    metavar: str | None = None
    more: str = ""
    block: str | None = None


class Field(NamedTuple):
    name: str
    annotation: Any
    kind: Kind
    option: Option

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def key(self) -> str | None:
        """Its key in a study, such as search.trials, if it has one."""
        block = self.option.block
        return None if block is None else f"{block}.{self.name}".lstrip(".")


def fields(declared: type) -> list[Field]:
    """Each is written `name: Annotated[type, Kind, Option]`."""
    return [Field(name, *get_args(hint)) for name, hint in declared.__annotations__.items()]


def split_signature(function: Callable) -> tuple[list[inspect.Parameter], list[Field]]:
    """Return a function's own parameters, and the fields of its `**options: Unpack[...]`."""
    own = list(inspect.signature(function).parameters.values())
    if own and own[-1].kind is inspect.Parameter.VAR_KEYWORD:
        return own[:-1], fields(*get_args(own[-1].annotation))
    return own, []


def keyword(field: Field, annotation: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(field.name, kind, default=field.kind.default, annotation=annotation)


def with_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """List the fields of `**options` in the signature and the docstring, and refuse others."""
    own, declared = split_signature(function)
    parameters = own + [keyword(field, field.annotation) for field in declared]
    signature = inspect.signature(function).replace(parameters=parameters)

    @wraps(function)
    def checked(*args: P.args, **given: P.kwargs) -> T:
        if unknown := [name for name in given if name not in signature.parameters]:
            hint = suggest(unknown[0], (field.name for field in declared))
            raise TypeError(f"{function.__name__}() takes no keyword {unknown[0]!r}. {hint}")
        return function(*args, **given)

    head, *tail = inspect.cleandoc(function.__doc__ or "").partition("\n\nReturns\n")
    if "\nParameters\n" not in head:
        head += "\n\nParameters\n----------"
    for name, _, kind, option in declared:
        text = textwrap.fill(" ".join(f"{option.help} {option.more}".split()), 92)
        head += f"\n{name} : {kind.words}, optional\n{textwrap.indent(text, '    ')}"
    checked.__doc__ = "".join([head, *tail])
    vars(checked)["__signature__"] = signature
    return checked


def as_config(declared: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Put each option that is set under its key in a study."""
    config: dict[str, Any] = {}
    for field in fields(declared):
        value = given.get(field.name)
        if field.key and value is not None and (value := field.kind.read(value)) is not None:
            block = config
            for name in field.key.split(".")[:-1]:
                block = block.setdefault(name, {})
            block[field.name] = value
    return config
