"""The aggregate job: one table of all scores, the verdicts, and the settings that made them."""

import itertools

import pandas as pd
import yaml

from qbench.files import write_csv, write_json, write_text
from qbench.study.config.reference import compare
from qbench.study.plan.planning import PLAN_FILE, Plan
from qbench.study.results.records import FORMAT, Record, read_input, write_record
from qbench.study.results.software import merge_versions
from qbench.verdicts.columns import RAW
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.outputs import Row, scored_rows, write_metrics, write_verdicts


def aggregate(plan: Plan) -> None:
    records = {name: read_input(dataset.record) for name, dataset in plan.datasets.items()}
    evidence = {
        name: found for name, record in records.items() if (found := gather_evidence(record, plan))
    }
    files = [plan.folder / name for name in ("metrics.csv", "verdicts.json", "study.yaml")]
    write_metrics(files[0], _rows(plan, records, evidence))

    comparable: dict[str, list[str]] = {}
    for name in evidence:
        comparable.setdefault(plan.dataset_entries[name].kind, []).append(name)
    titles = {name: model.title for name, model in plan.model_entries.items()}
    families = {name: model.family for name, model in plan.model_entries.items()}
    write_verdicts(files[1], evidence, comparable, titles, families)

    cells = {(d, m): cell for d, record in records.items() for m, cell in record["cells"].items()}
    versions = merge_versions([run for cell in cells.values() for run in cell.get("versions", [])])
    write_text(files[2], _resolved_config(plan, versions))
    comparison = plan.folder / "comparison.csv"
    comparison.unlink(missing_ok=True)
    raw = {key: cell["assessed"][RAW] for key, cell in cells.items() if cell["status"] == "ok"}
    compared = [compare(v, raw.get((v.dataset, v.model), {})) for v in plan.reference]
    if compared:
        write_csv(comparison, pd.DataFrame(compared))
        files.append(comparison)
    files.append(plan.folder / PLAN_FILE)
    write_json(files[-1], {"format": FORMAT, "plan": plan.model_dump(mode="json")})
    content = {"versions": versions, "comparison": compared}
    write_record(plan.record("aggregate"), plan.keys["aggregate"], content, files)


def gather_evidence(record: Record, plan: Plan) -> Evidence | None:
    """Read what `evaluate` found of a data set, unless no model finished on it."""
    assessed = {m: cell["assessed"] for m, cell in record["cells"].items() if "assessed" in cell}
    if not assessed:
        return None
    n_folds = max(len(cell.get("folds", [])) for cell in record["cells"].values())
    return Evidence(
        classes=record["dataset"]["classes"],
        assessed=assessed,
        contrasts=record["contrasts"],
        n_independent=record["n_independent"],
        n_folds=n_folds if record["method"] == "nested_cv" else None,
        n_resamples=plan.config.metrics.n_resamples,
    )


def _rows(plan: Plan, records: dict[str, Record], evidence: dict[str, Evidence]) -> list[Row]:
    rows = []
    for name, record in records.items():
        scored = scored_rows(evidence[name], plan.config.metrics.n_bins) if name in evidence else {}
        calibrators = [RAW, *(entry.name for entry in plan.datasets[name].calibrators)]
        for (model, cell), calibrator in itertools.product(record["cells"].items(), calibrators):
            labels = {"dataset": name, "model": model, "calibrator": calibrator}
            labels |= {"family": plan.model_entries[model].family}
            labels |= {"status": cell["status"], "reason": cell["reason"]}
            rows.append(labels | scored.get((model, calibrator), {}))
    return rows


def _resolved_config(plan: Plan, versions: dict[str, str]) -> str:
    """Write every entry out in full, so that the file runs the same study again."""
    resolved = plan.config.model_dump(mode="json")
    for key, entries in (("datasets", plan.dataset_entries), ("models", plan.model_entries)):
        resolved[key] = [
            {"name": name} | entry.model_dump(mode="json") for name, entry in entries.items()
        ]
    resolved["versions"] = versions
    return yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True, default_flow_style=None)
