"""qbench audit"""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from qbench.api.options import ReadingOptions, SharedWithAudit, reading_of
from qbench.cli.shared import print_json, print_wrapped
from qbench.support.errors import QbenchError

DEFAULT_FOLDER = Path("qbench-audit")


class AuditOptions(SharedWithAudit, ReadingOptions):
    """Those that `run` has too."""


def audit(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="One per model, on the same rows.")
    ],
    target: Annotated[str, Option(metavar="COLUMN", help="The column of true classes.")],
    logits: Annotated[bool, Option("--logits", help="The columns hold logits.")] = False,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The event, and the class of a single score.")
    ] = None,
    predicted: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The predicted class, if a single column belongs to that."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="LABEL=COLUMN", help="A class's column, if no name says it. Repeatable."),
    ] = None,
    primary: Annotated[
        str,
        Option(metavar="SCORE", help="The verdict rests on it. Or log_loss, auc or net_benefit."),
    ] = "brier",
    bins: Annotated[int, Option(min=1, max=1000, help="The number of bins of the ECE.")] = 15,
    resamples: Annotated[
        int, Option(min=99, max=100_000, help="For floors and tests. Raise it for over 50 files.")
    ] = 999,
    seed: Annotated[int, Option(min=0, help="Seeds the resamples.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help=f"Where to write.  [default: {DEFAULT_FOLDER}]")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the rows of metrics.csv; write files only with --out.")
    ] = False,
    **options: Unpack[AuditOptions],
) -> None:
    """Judge probabilities that another tool made.

    Each file has the true class, and a column per class whose name holds its label, such as p_cat
    and p_dog. With two classes, one column is enough.
    """
    from qbench.audit.audit import run_audit
    from qbench.audit.folder import check_folder, write_folder
    from qbench.audit.scored_file import Layout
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
        group=str(group) if (group := options.get("group")) else None,
        no_group=bool(options.get("no_group")),
        weights=str(weights) if (weights := options.get("weights")) else None,
        reading=reading_of(options),
    )
    settings = {"n_bins": bins, "n_resamples": resamples, "primary": primary}
    scoring = Scoring.parse(settings | {"ece_closed": "right", "log_loss_clip": None})
    result = run_audit(files, layout, scoring, seed, options.get("costs"))
    verdict = write_folder(result, folder) if folder else None
    if as_json:
        print_json([{name: row.get(name) for name in scoring.columns} for row in result.rows()])
    elif folder and verdict:
        print_wrapped("", *verdict["sentences"].values(), "")
        for row in sorted(result.rows(), key=scoring.ranked_by.loss):
            score = f"{scoring.ranked_by.title} {scoring.ranked_by.number(row)}"
            print(
                f"{row['model']}: {score}, accuracy {row['accuracy']:.3f}, "
                f"ECE {row['ece']:.3f} (noise floor {row['ece_floor']:.3f})"
            )
        print(f"\nReport: {(folder / 'report.html').absolute()}")
