"""The entry point."""

import sys

from typer import Typer

from qbench.cli.commands.audit import audit
from qbench.cli.commands.card import card
from qbench.cli.commands.export import export
from qbench.cli.commands.init import init
from qbench.cli.commands.inspect import inspect
from qbench.cli.commands.list import list_names
from qbench.cli.commands.monitor import monitor
from qbench.cli.commands.predict import predict
from qbench.cli.commands.register import register
from qbench.cli.commands.report import report
from qbench.cli.commands.run import run
from qbench.cli.commands.track import track
from qbench.cli.commands.ui import ui
from qbench.support.errors import QbenchError, describe

app = Typer(
    help="On this data, whose probabilities can I trust?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    run,
    report,
    inspect,
    audit,
    predict,
    monitor,
    card,
    export,
    register,
    init,
    track,
    ui,
):
    app.command()(command)
app.command("list")(list_names)


@app.callback()
def _before_any_command() -> None:
    from qbench.orchestration.logged import limit_threads

    # As in a study's jobs: the same digits on any number of cores, and no waiting for a busy one.
    limit_threads(1)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="qbench")
    except (QbenchError, OSError) as error:
        cause = error if isinstance(error, QbenchError) else describe(error)
        print(f"Error: {cause}", file=sys.stderr)
        sys.exit(1)
