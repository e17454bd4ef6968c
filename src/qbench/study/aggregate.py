"""The aggregate job: one table of all scores, and the settings that made them."""

from pathlib import Path

import pandas as pd
import yaml

from qbench.files import atomic, write_text
from qbench.study.plan import Plan
from qbench.study.records import read_input, write_record
from qbench.study.versions import installed_versions

COLUMNS = [
    "dataset", "model", "calibrator", "family", "status", "reason", "n_test",
    "accuracy", "brier", "log_loss", "ece", "ece_adaptive", "ece_equal_mass", "classwise_ece",
    "mce", "mce_count", "n_bins", "n_floored",
    "accuracy_train", "accuracy_validation", "accuracy_validation_refit",
    "precision", "recall", "specificity", "f1", "auc",
    "precision_classes", "recall_classes", "specificity_classes", "f1_classes", "auc_classes",
    "repeats", "n_train", "n_trials", "search_seconds", "fit_seconds", "predict_seconds",
]  # fmt: skip


def aggregate(plan: Plan) -> None:
    rows = []
    for name, dataset in plan.datasets.items():
        for model, cell in read_input(dataset.record)["cells"].items():
            row = {"dataset": name, "model": model, "calibrator": "none"}
            row |= {"family": plan.model_entries[model].family, **cell}
            if cell["status"] == "ok":
                row |= cell["scores"]
                row |= {"repeats": len(cell["repeats"]), "n_bins": dataset.scoring.n_bins}
            rows.append(row)
    table = pd.DataFrame(rows, columns=COLUMNS)

    files = [plan.folder / "metrics.csv", plan.folder / "study.yaml"]
    write_csv(files[0], table)
    write_text(files[1], _resolved_config(plan))
    write_record(plan.record("aggregate"), plan.keys["aggregate"], {}, files)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    def as_text(value: object) -> object:
        # A spreadsheet would run such text as a formula.
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value

    with atomic(path) as temporary:
        table.map(as_text).to_csv(temporary, index=False, float_format="%.12g")


def _resolved_config(plan: Plan) -> str:
    """Write every entry out in full, so that the file runs the same study again."""
    resolved = plan.config.model_dump(mode="json")
    for key, entries in (("datasets", plan.dataset_entries), ("models", plan.model_entries)):
        resolved[key] = [
            {"name": name} | entry.model_dump(mode="json") for name, entry in entries.items()
        ]
    resolved["versions"] = installed_versions()
    return yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True, default_flow_style=None)
