"""Write an audit's folder: the files of a study's report, with nothing about training."""

import re
from functools import partial
from importlib.metadata import version
from itertools import cycle
from operator import attrgetter
from pathlib import Path

from qbench.audit.audit import DATASET, Audit
from qbench.report.contents import FIGURES, MODEL_FIGURES, TABLES
from qbench.report.page import Writer, dataset_drawings
from qbench.report.tables.layout import dataset_tables
from qbench.report.views import Dataset, ModelView
from qbench.study.results.records import Record, listed_sizes
from qbench.support.errors import QbenchError, explained
from qbench.support.files import adopt, guarded, refuse_users_files, remove_unchanged
from qbench.verdicts.assessing.decisions import by_threshold
from qbench.verdicts.options import RAW, Scoring, Traits
from qbench.verdicts.outputs import write_metrics, write_verdicts
from qbench.verdicts.shapes import Verdict

RECORD = "audit.json"
WRITTEN = ("report.html", "metrics.csv", "verdicts.json", f"figures/{DATASET}", f"tables/{DATASET}")
UNSEEN_ROWS = (
    "The verdict holds only if these rows took no part in training, tuning or choosing the models. "
    "qbench cannot check that."
)
# Okabe and Ito's.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


class AuditRecord(Record):
    notes: list[str]
    seed: int
    version: str
    metrics: Scoring


def check_folder(folder: Path) -> None:
    """Refuse to write over anything but the unchanged files of an earlier audit."""
    taken = [folder / name for name in WRITTEN if (folder / name).exists()]
    if folder.is_file() or (taken and not (folder / RECORD).exists()):
        raise QbenchError(
            f"{taken[0] if taken else folder} exists, and no audit wrote it. Name another --out."
        )
    if Record.find(record := folder / RECORD):
        adopt(listed_sizes(record) | {record: record.stat().st_size})
    names = {*FIGURES, *MODEL_FIGURES, *TABLES}
    inside = [file for path in taken for file in path.rglob("*.*") if file.stem in names]
    refuse_users_files([record, *(path for path in taken if path.suffix), *inside])


@guarded()
@explained()
def write_folder(audit: Audit, folder: Path) -> Verdict:
    check_folder(folder)
    for name in WRITTEN:
        remove_unchanged(folder / name)
    # First, so that a folder that is left half written still counts as an audit's.
    Record(key=DATASET, status="incomplete").write(folder / RECORD)

    evidence, names = audit.evidence, list(audit.predictions)
    files = [folder / "metrics.csv", folder / "verdicts.json"]
    write_metrics(files[0], audit.rows(), audit.scoring)
    verdicts = write_verdicts(files[1], {DATASET: evidence}, {}, {n: Traits(n) for n in names})
    verdict = verdicts["datasets"][DATASET]
    for name, rows in audit.predictions.items() if evidence.event else ():
        evidence.assessed[name][RAW]["diagrams"]["by_threshold"] = by_threshold([rows])
    models = [
        ModelView(
            name=name,
            title=name,
            color=color,
            # A file's name may hold anything, and differ from another's in case alone.
            place=f"{DATASET}/models/{number}-{re.sub(r'[^A-Za-z0-9_]+', '-', name)[-40:]}",
            assessed=evidence.assessed[name],
            predictions=partial(attrgetter("y", "proba", "sample_weight"), audit.predictions[name]),
        )
        for number, (name, color) in enumerate(zip(names, cycle(COLORS)), 1)
    ]
    dataset = Dataset(
        name=DATASET,
        title="Audit",
        summary=f"{verdict['n_test']:,} rows in {len(evidence.classes)} classes.",
        warnings=audit.warnings,
        models=models,
        evidence=evidence,
        verdict=verdict,
        scoring=audit.scoring,
    )
    tables, writer = dataset_tables(dataset), Writer(folder)
    writer.figures(dataset_drawings(dataset, with_training=False))
    writer.tables(tables)
    writer.downloads(DATASET)
    about: dict = {"notes": audit.notes, "seed": audit.seed, "version": version("qbench")}
    record = AuditRecord(key=DATASET, metrics=audit.scoring, **about)
    notes = {dataset.anchor: [UNSEEN_ROWS, *audit.notes]}
    writer.page("audit.html", [dataset], tables, notes=notes, record=record)
    record.write(folder / RECORD, [*files, *writer.written])
    return verdict
