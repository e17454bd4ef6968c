"""The entry point."""

import atexit
import gc
import sys

from typer import Typer

from qbench.cli.commands.audit import audit
from qbench.cli.commands.handover import card, export, register
from qbench.cli.commands.new_rows import explain, monitor, predict, update
from qbench.cli.commands.prepare import init, inspect, list_names
from qbench.cli.commands.run import report, run
from qbench.cli.commands.tracking import track, ui
from qbench.cli.options import with_flags
from qbench.support.errors import QbenchError, describe

app = Typer(
    help="On this data, whose probabilities can I trust?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
OF_A_STUDY = run, report, inspect, audit
OF_A_MODEL = predict, explain, monitor, update, card, export, register
for command in (*OF_A_STUDY, *OF_A_MODEL, init, track, ui):
    app.command()(with_flags(command))
app.command("list")(list_names)


@app.callback()
def _before_any_command() -> None:
    from qbench.orchestration.logged import limit_threads

    # As in a study's jobs: the same digits on any number of cores, and no waiting for a busy one.
    limit_threads(1)


def main(arguments: list[str] | None = None) -> None:
    # Most of a short command is imports. Collecting garbage among their objects, again and again
    # and at the exit, would add two thirds to that time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="qbench")
    except (QbenchError, OSError) as error:
        cause = error if isinstance(error, QbenchError) else describe(error)
        print(f"Error: {cause}", file=sys.stderr)
        sys.exit(1)
