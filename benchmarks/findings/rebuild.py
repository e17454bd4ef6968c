"""Run the suite, store its scores with the package, and write the findings from them.

./run python -m benchmarks.findings.rebuild [OPTIONS FOR SNAKEMAKE]

Start it in the root of a clone. Like any study, it keeps what has finished.
"""

import platform
import re
import subprocess
import sys
from pathlib import Path

from qbench.orchestration.logged import limit_threads

RESULTS = Path("results/suite")


def processor() -> str:
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", about.read_text()) if about.exists() else None
    return named[1] if named else platform.machine()


def store_scores() -> None:
    # Not above: NumPy must not start before its threads are limited.
    import pandas as pd

    from benchmarks.findings.references import measure_references
    from benchmarks.findings.suite import REFERENCES
    from qbench.study.results.finished import read_plan
    from qbench.study.results.records import AggregateRecord, ScoresRecord
    from qbench.study.steps.against import deciding_settings, deciding_versions
    from qbench.suite import stored

    plan, metrics = read_plan(RESULTS / "plan.json"), pd.read_csv(RESULTS / "metrics.csv")
    if len(unfinished := metrics[metrics["status"] != "ok"]):
        first = unfinished.iloc[0]
        sys.exit(f"Nothing is stored. {first.dataset} × {first.model}: {first.reason}")
    if plan.kept_models or plan.keeps_search:
        sys.exit(f"Nothing is stored. {RESULTS} has an earlier release's settings. Delete it.")
    origin = stored.Origin(
        settings=deciding_settings(plan),
        versions=deciding_versions(),
        libraries=AggregateRecord.read(plan.record("aggregate")).versions,
        processor=processor(),
        hashes={name: ScoresRecord.read(d.record).hashes for name, d in plan.datasets.items()},
    )
    stored.store(metrics, origin)
    measure_references(plan).to_csv(REFERENCES, index=False, float_format="%.7g")


if __name__ == "__main__":
    command = ["snakemake", RESULTS / "metrics.csv", "--configfile", "studies/suite.yaml"]
    if status := subprocess.call([*command, *(sys.argv[1:] or ["--cores", "all"])]):
        sys.exit(status)
    limit_threads(1)
    store_scores()
    sys.exit(subprocess.call([sys.executable, "-m", "benchmarks.findings"]))
