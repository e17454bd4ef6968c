"""The aggregate job: one table of all scores, and the settings that made them."""

from pathlib import Path

import pandas as pd
import yaml

from qbench.files import atomic, write_text
from qbench.study.columns import COLUMNS
from qbench.study.plan import Plan
from qbench.study.records import read_input, write_record
from qbench.study.reference import compare
from qbench.study.versions import merge_versions


def aggregate(plan: Plan) -> None:
    cells = {
        (name, model): cell
        for name, dataset in plan.datasets.items()
        for model, cell in read_input(dataset.record)["cells"].items()
    }
    rows = []
    for (dataset, model), cell in cells.items():
        row = {"dataset": dataset, "model": model, "calibrator": "none"}
        row |= {"family": plan.model_entries[model].family, **cell}
        if cell["status"] == "ok":
            row |= cell["scores"]
            row |= {"repeats": len(cell["repeats"]), "n_bins": plan.config.metrics.n_bins}
        rows.append(row)

    files = [plan.folder / "metrics.csv", plan.folder / "study.yaml"]
    _write_csv(files[0], pd.DataFrame(rows, columns=COLUMNS))
    versions = merge_versions([run for cell in cells.values() for run in cell.get("versions", [])])
    write_text(files[1], _resolved_config(plan, versions))
    comparison = plan.folder / "comparison.csv"
    comparison.unlink(missing_ok=True)
    compared = [compare(v, cells.get((v.dataset, v.model), {})) for v in plan.reference]
    if compared:
        _write_csv(comparison, pd.DataFrame(compared))
        files.append(comparison)
    content = {"versions": versions, "comparison": compared}
    write_record(plan.record("aggregate"), plan.keys["aggregate"], content, files)


def _write_csv(path: Path, table: pd.DataFrame) -> None:
    def as_text(value: object) -> object:
        # A spreadsheet would run such text as a formula.
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value

    with atomic(path) as temporary:
        table.map(as_text).to_csv(temporary, index=False, float_format="%.12g")


def _resolved_config(plan: Plan, versions: dict[str, str]) -> str:
    """Write every entry out in full, so that the file runs the same study again."""
    resolved = plan.config.model_dump(mode="json")
    for key, entries in (("datasets", plan.dataset_entries), ("models", plan.model_entries)):
        resolved[key] = [
            {"name": name} | entry.model_dump(mode="json") for name, entry in entries.items()
        ]
    resolved["versions"] = versions
    return yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True, default_flow_style=None)
