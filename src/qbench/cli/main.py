"""The entry point."""

import sys

from typer import Typer

from qbench.cli.audit import audit
from qbench.errors import QbenchError, describe

app = Typer(
    help="On this data, whose probabilities can I trust?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (audit,):
    app.command()(command)


@app.callback()
def _before_any_command() -> None:
    from qbench.jobs.logged import limit_threads

    # As in a study's jobs: the same digits on any number of cores, and no waiting for a busy one.
    limit_threads(1)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="qbench")
    except (QbenchError, OSError) as error:
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(1)
