"""The verdicts, figures and report that a study has so far. MLflow gets its scores without them."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.records import Record
from qbench.support.files import read_json
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Verdict

REPORT = "report.html"
ADJUSTED_PVALUE = "miscalibration_pvalue"


def metric_name(score: str, calibrator: str) -> str:
    return score if calibrator == RAW else f"{calibrator}/{score}"


class Published:
    """Files are named by their path in the study's folder, and found through the jobs' records."""

    def __init__(self, plan: Plan, files: JobFiles) -> None:
        self._plan, self._job_files = plan, files
        records = {plan.record(rule): plan.keys[rule] for rule in ("aggregate", "report")}
        for name in plan.datasets:
            records[plan.folder / "figures" / f"{name}.json"] = plan.keys["report"]
        self._files = dict(pair for item in records.items() for pair in self._listed(*item))

    def _listed(self, path: Path, key: str) -> Iterator[tuple[Path, Path]]:
        record = Record.current(path, key, self._job_files)
        for file in (path.parent / name for name in (record.files if record else ())):
            if self._job_files.has(file):
                yield file.relative_to(self._plan.folder), self._job_files[file]

    def study_files(self) -> dict[str, Path]:
        """The report with its numbers, and each figure that compares models, in one format."""
        return {
            name.as_posix(): file
            for name, file in self._files.items()
            if len(name.parts) == 1 or name.suffix == ".png"
        }

    def model_figures(self, dataset: str, model: str) -> dict[str, Path]:
        folder = Path("figures", dataset, "models", model)
        return {name.name: file for name, file in self._files.items() if name.parent == folder}

    def verdict(self, dataset: str) -> Verdict | None:
        return self._verdicts.get("datasets", {}).get(dataset)

    def adjusted_pvalues(self, dataset: str, model: str) -> dict[str, float]:
        return {
            metric_name(ADJUSTED_PVALUE, row["calibrator"]): float(row[ADJUSTED_PVALUE])
            for row in self._rows
            if (row["dataset"], row["model"]) == (dataset, model) and row[ADJUSTED_PVALUE]
        }

    @cached_property
    def _verdicts(self) -> dict[str, Any]:
        file = self._files.get(Path("verdicts.json"))
        return read_json(file) if file else {}

    @cached_property
    def _rows(self) -> list[dict[str, str]]:
        file = self._files.get(Path("metrics.csv"))
        return pd.read_csv(file, dtype=str, na_filter=False).to_dict("records") if file else []
