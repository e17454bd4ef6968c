"""Train the suite's cells that have changed, store their scores, and write the findings.

./run python -m benchmarks.findings.rebuild [--all] [OPTIONS FOR SNAKEMAKE]

Start it in the root of a clone. A cell has changed if its key is not the stored one, so a changed
model costs only its own cells. The ensemble needs the predictions of all models: it is made again
only on a table whose cells have all changed, or with --all.
"""

import argparse
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from qbench.study.plan.planning import Plan
from qbench.study.results.finished import read_plan
from qbench.study.results.records import AggregateRecord, ScoresRecord
from qbench.study.start import plan_run
from qbench.study.yardsticks.suite import deciding_settings, deciding_versions
from qbench.suite import stored
from qbench.support.files import file_hash, write_json, write_text

STUDY = Path(__file__).parents[2] / "studies/suite.yaml"
# Not results/suite, which may hold a user's own study.
NAME = "suite-rebuild"

Cells = dict[str, dict[str, str]]


def cell_keys(plan: Plan) -> Cells:
    return {
        name: {model: dataset.cells[model][0].key for model in dataset.trained_models}
        for name, dataset in plan.datasets.items()
    }


def changed_part(settings: dict[str, Any], origin: stored.Origin | None) -> dict[str, Any] | None:
    """The study of just the changed cells. Without an `origin`, or for new scores, it has all."""
    plan = plan_run(settings)[0]
    now = deciding_settings(plan), deciding_versions()
    kept = origin.cells if origin and now == (origin.settings, origin.versions) else {}
    tables_of: dict[str, list[str]] = {model: [] for model in plan.model_entries}
    for name, keys in cell_keys(plan).items():
        changed = [model for model, key in keys.items() if kept.get(name, {}).get(model) != key]
        for model in plan.datasets[name].cells if changed == list(keys) else changed:
            tables_of[model].append(name)
    entries = [{"name": each} if isinstance(each, str) else each for each in settings["models"]]
    models = [e | {"datasets": tables_of[e["name"]]} for e in entries if tables_of[e["name"]]]
    datasets = [name for name in plan.datasets if any(name in own for own in tables_of.values())]
    return settings | {"name": NAME, "datasets": datasets, "models": models} if models else None


def merged(old: pd.DataFrame, new: pd.DataFrame, whole: Plan) -> pd.DataFrame:
    """The rows of the whole study in its order, each from `new` if that has it."""
    # Holm's correction needs the p-values of all models. For fewer, Bonferroni's stands in.
    n_models = new.groupby("dataset")["model"].transform("nunique")
    corrected = (new["calibration_pvalue"] * len(whole.model_entries)).clip(upper=1)
    is_whole = n_models == len(whole.model_entries)
    new = new.assign(miscalibration_pvalue=new["miscalibration_pvalue"].where(is_whole, corrected))
    rows = pd.concat([new[stored.COLUMNS], old]).drop_duplicates(stored.COLUMNS[:3])
    cells = pd.DataFrame([(t.dataset, t.model) for t in whole.tasks], columns=stored.COLUMNS[:2])
    return cells.merge(rows)


def processor() -> str:
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", about.read_text()) if about.exists() else None
    return named[1] if named else platform.machine()


def store_scores(results: Path, whole: Plan) -> None:
    plan, metrics = read_plan(results / "plan.json"), pd.read_csv(results / "metrics.csv")
    if len(unfinished := metrics[metrics["status"] != "ok"]):
        first = unfinished.iloc[0]
        sys.exit(f"Nothing is stored. {first.dataset} × {first.model}: {first.reason}")
    before = stored.Origin.read()
    hashes = before.hashes | {
        name: ScoresRecord.read(dataset.record).hashes for name, dataset in plan.datasets.items()
    }
    is_whole = len(plan.tasks) == len(whole.tasks)
    processors = [] if is_whole else before.processor.split(" and ")
    origin = stored.Origin(
        settings=deciding_settings(whole),
        versions=deciding_versions(),
        libraries=AggregateRecord.read(plan.record("aggregate")).versions,
        processor=" and ".join(dict.fromkeys([*processors, processor()])),
        hashes={name: hashes[name] for name in whole.datasets},
        cells=cell_keys(whole),
    )
    scores = merged(pd.read_csv(stored.SCORES), metrics, whole)[stored.COLUMNS]
    write_text(stored.SCORES, scores.to_csv(index=False, float_format="%.12g"))
    write_json(stored.ORIGIN, origin.model_dump() | {"scores_hash": file_hash(stored.SCORES)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("--all", action="store_true")
    given, options = parser.parse_known_args()
    settings = yaml.safe_load(STUDY.read_text())
    if part := changed_part(settings, None if given.all else stored.Origin.read()):
        (results := Path("results", NAME)).mkdir(parents=True, exist_ok=True)
        (file := results.with_suffix(".yaml")).write_text(yaml.safe_dump(part, sort_keys=False))
        command = ["snakemake", str(results / "metrics.csv"), "--configfile", str(file)]
        if status := subprocess.call([*command, *(options or ["--cores", "all"])]):
            sys.exit(status)
        store_scores(results, plan_run(settings)[0])
    else:
        print("No cell has changed.")
    sys.exit(subprocess.call([sys.executable, "-m", "benchmarks.findings"]))
