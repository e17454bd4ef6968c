"""qbench audit"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from qbench.cli import options
from qbench.cli.output import print_json, print_sentences
from qbench.support.errors import QbenchError

DEFAULT_FOLDER = Path("qbench-audit")


def audit(
    context: Context,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="One per model, on the same rows.")
    ],
    target: options.Target,
    logits: Annotated[bool, Option("--logits", help="The columns hold logits.")] = False,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="The event, and the class of a single score."),
    ] = None,
    predicted: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The predicted class, if a single column belongs to that."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="LABEL=COLUMN", help="A class's column, if no name says it. Repeatable."),
    ] = None,
    group: options.Group = None,
    no_group: options.NoGroup = None,
    costs: options.Costs = None,
    bins: Annotated[int, Option(min=1, max=1000, help="The number of bins of the ECE.")] = 15,
    resamples: Annotated[int, Option(min=99, max=100_000, help="For floors and tests.")] = 999,
    seed: Annotated[int, Option(min=0, help="Seeds the resamples.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help=f"Where to write.  [default: {DEFAULT_FOLDER}]")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the rows of metrics.csv; write files only with --out.")
    ] = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Judge probabilities that another tool made.

    Each file has the true class, and a column per class whose name holds its label, such as p_cat
    and p_dog. With two classes, one column is enough.
    """
    from qbench.audit.audit import run_audit
    from qbench.audit.folder import check_folder, write_folder
    from qbench.audit.scored_file import Layout
    from qbench.tables.reading import Reading
    from qbench.verdicts.options import Scoring

    if predicted and column:
        raise QbenchError("--predicted gives each row its own class. Omit --column.")
    folder = out or (None if as_json else DEFAULT_FOLDER)
    if folder:
        check_folder(folder)
    layout = Layout(
        target=target,
        logits=logits,
        positive=positive,
        predicted=predicted,
        columns=column or [],
        group=group,
        no_group=bool(no_group),
        reading=Reading.parse(options.reading_block(context.params)),
    )
    scoring = Scoring(n_bins=bins, ece_closed="right", log_loss_clip=None, n_resamples=resamples)
    result = run_audit(files, layout, scoring, seed, costs)
    verdict = write_folder(result, folder) if folder else None
    if as_json:
        print_json([{name: row.get(name) for name in scoring.columns} for row in result.rows()])
    elif folder and verdict:
        print()
        print_sentences(verdict["sentences"])
        print()
        for row in sorted(result.rows(), key=lambda row: row["brier"]):
            print(
                f"{row['model']}: Brier {row['brier']:.3f}, accuracy {row['accuracy']:.3f}, "
                f"ECE {row['ece']:.3f} (noise floor {row['ece_floor']:.3f})"
            )
        print(f"\nReport: {(folder / 'report.html').absolute()}")
