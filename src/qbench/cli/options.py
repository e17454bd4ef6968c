"""Arguments that several commands share, and the flags of the options that Python has too."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qbench.support.keywords import Field, keyword, split_signature

Target = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of classes. Images need none.")
]
_OF_A_RUN = "The output folder of a run, or its s3:// URL."
Folder = Annotated[Path, Argument(metavar="DIR", help=_OF_A_RUN)]
StudyOrModel = Annotated[Path, Argument(metavar="DIR", help=f"{_OF_A_RUN} Or a saved model.")]
Study = Annotated[str | None, Option(metavar="NAME", help="Needed if DIR holds several.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

HERE = Path()


def with_flags(command: Callable) -> Callable:
    """Give Typer a flag for each field of the command's `**options`."""

    def call(**given: object) -> None:
        command(**given)

    own, declared = split_signature(command)
    parameters = own + [keyword(field, _flag(field)) for field in declared]
    call.__name__, call.__doc__ = command.__name__, command.__doc__
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(call)["__signature__"] = inspect.Signature(parameters)
    return call


def _flag(field: Field) -> object:
    _, _, kind, option = field
    settings = {"help": option.help, "metavar": option.metavar, **kind.flag}
    # Unless a switch is named, Typer adds its --no-... form.
    is_named = kind.parsed is not bool or kind.default is False
    return Annotated[kind.parsed | None, Option(*[field.flag] * is_named, **settings)]
