"""The entry point."""

import atexit
import gc
import inspect
import io
import sys
from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

from qbench.cli import audit, models, studies
from qbench.support.errors import QbenchError, describe
from qbench.support.keywords import Field, keyword, split_signature


def _with_flags(command: Callable) -> Callable:
    """Give Typer a flag for each field of the command's `**options`."""
    own, declared = split_signature(command)
    parameters = own + [keyword(field, _flag(field)) for field in declared]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def _flag(field: Field) -> object:
    _, _, kind, option = field
    settings = {"help": option.help, "metavar": option.metavar, **kind.flag}
    # Unless a switch is named, Typer adds its --no-... form.
    is_named = kind.parsed is not bool or kind.default is False
    return Annotated[kind.parsed | None, Option(*[field.flag] * is_named, **settings)]


app = Typer(
    help="On this data, whose probabilities can I trust?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
OF_A_STUDY = studies.run, studies.report, studies.inspect, audit.audit
FOR_NEW_ROWS = models.predict, models.explain, models.monitor, models.update
TO_HAND_OVER = models.card, models.export, models.register
for command in (*OF_A_STUDY, *FOR_NEW_ROWS, *TO_HAND_OVER, studies.init, studies.track, studies.ui):
    app.command()(_with_flags(command))
app.command("list")(studies.list_names)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print("qbench", version("qbench"))
        raise Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    from qbench.orchestration.logged import limit_threads

    # As in a study's jobs: the same digits on any number of cores, and no waiting for a busy one.
    limit_threads(1)


def main(arguments: list[str] | None = None) -> None:
    # Most of a short command is imports. Collecting garbage among their objects, again and again
    # and at the exit, would add two thirds to that time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The locale's own encoding, ASCII on some clusters, may lack letters of users' labels.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(arguments, prog_name="qbench")
    except (QbenchError, OSError) as error:
        cause = error if isinstance(error, QbenchError) else describe(error)
        print(f"Error: {cause}", file=sys.stderr)
        sys.exit(1)
