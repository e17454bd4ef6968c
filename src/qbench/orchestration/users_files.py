"""Before any job starts: protect a user's files from Snakemake, which deletes a job's outputs."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from qbench.report import contents
from qbench.study.plan.planning import Plan
from qbench.study.results.records import listed_sizes
from qbench.support import files, progress


def protect_users_files(plan: Plan) -> None:
    """Refuse to run if an output's place holds a file that is not as qbench wrote it."""
    folder = plan.folder
    _adopt(plan)
    names = ["metrics.csv", "verdicts.json", "report.html"]
    outputs = [folder / name for name in names + ["comparison.csv"] * bool(plan.reference)]
    outputs += _drawn(folder, contents.study_figures(plan), contents.study_tables(plan))
    records = [plan.record(rule) for rule in ("plan", *plan.keys)]
    for name in plan.datasets:
        outputs += _drawn_for(folder, name)
        # This whole folder is an output.
        inside = sorted(contents.model_figures(folder, name).rglob("*"))
        outputs += [path for path in inside if not path.is_dir() and not files.is_bookkeeping(path)]
        records.append(contents.figures_record(folder, name))

    found = [path for path in outputs if files.is_users(path)]
    # A damaged record is rebuilt. Whole JSON of another kind is a user's.
    found += [path for path in records if "format" not in (files.read_json(path) or ["format"])]
    # So is a cell's file that has grown, which no crash does.
    for record in (path for task in plan.tasks for path in (task.search_record, task.record)):
        sizes = listed_sizes(record).items()
        found += [path for path, size in sizes if path.is_file() and path.stat().st_size > size]
    files.refuse_to_replace(found)
    _keep_edited_study(folder / "study.yaml")


def _drawn(folder: Path, figures: Iterable[str], tables: Iterable[str]) -> list[Path]:
    paths = [path for name in figures for path in contents.figure_files(folder, name)]
    return paths + [path for name in tables for path in contents.table_files(folder, name)]


def _drawn_for(folder: Path, dataset: str) -> list[Path]:
    figures = [f"{dataset}/{name}" for name in contents.FIGURES]
    return _drawn(folder, figures, [f"{dataset}/{name}" for name in contents.TABLES])


def _adopt(plan: Plan) -> None:
    """Without the hidden notes, the records' sizes must do. They list no figure that is empty."""
    folder, ranked = plan.folder, contents.rankings(plan) + contents.standings(plan, [""])
    may_be_empty = {path: _drawn_for(folder, path.stem) for path in folder.glob("figures/*.json")}
    may_be_empty[plan.record("report")] = _drawn(folder, ranked, ranked)
    may_be_empty[plan.record("aggregate")] = []
    for record, paths in may_be_empty.items():
        if not files.noted_hashes(record) and "format" in files.read_json(record):
            sizes = {path: path.stat().st_size for path in [*paths, record] if path.is_file()}
            # The record comes last, so that the next run completes what a kill has cut short.
            own_size = {record: sizes.pop(record)}
            files.adopt(sizes | listed_sizes(record) | own_size)


def _keep_edited_study(path: Path) -> None:
    """Users edit this file in order to run it, so it cannot be refused or moved."""
    if files.is_users(path):
        shutil.copy2(path, kept := files.free_name(path))
        files.note_as_written(path, files.file_hash(path))
        progress.announce(f"Your {path.name} is kept as {kept.absolute()}.")
