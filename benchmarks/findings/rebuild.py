"""Run the suite, store its scores with the package, and write the findings from them.

./run python -m benchmarks.findings.rebuild [--tables A,B] [OPTIONS FOR SNAKEMAKE]

Start it in the root of a clone. Like any study, it keeps what has finished. With --tables, the
other tables keep their stored scores: name every table whose scores a change can affect.
"""

import argparse
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from qbench.orchestration.logged import limit_threads

if TYPE_CHECKING:
    import pandas as pd

RESULTS = Path("results/suite")


def processor() -> str:
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", about.read_text()) if about.exists() else None
    return named[1] if named else platform.machine()


def replace_tables(old: "pd.DataFrame", new: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    places = {name: place for place, name in enumerate(old["dataset"].unique())}
    rows = pd.concat([old[~old["dataset"].isin(new["dataset"])], new])
    return rows.sort_values("dataset", key=lambda names: names.map(places), kind="stable")


def store_scores(is_partial: bool) -> None:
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
    if (RESULTS / "format-1.json").exists():
        sys.exit(f"Nothing is stored. {RESULTS} may have old settings. Delete it.")
    hashes = {name: ScoresRecord.read(d.record).hashes for name, d in plan.datasets.items()}
    references = measure_references(plan)
    if is_partial:
        hashes = stored.Origin.read().hashes | hashes
        metrics = replace_tables(stored.read_scores(), metrics[stored.COLUMNS])
        references = replace_tables(pd.read_csv(REFERENCES), references)
    origin = stored.Origin(
        settings=deciding_settings(plan),
        versions=deciding_versions(),
        libraries=AggregateRecord.read(plan.record("aggregate")).versions,
        processor=processor(),
        hashes=hashes,
    )
    stored.store(metrics, origin)
    references.to_csv(REFERENCES, index=False, float_format="%.7g")


if __name__ == "__main__":
    command = ["snakemake", RESULTS / "metrics.csv", "--configfile", "studies/suite.yaml"]
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("--tables")
    given, options = parser.parse_known_args()
    if given.tables:
        command += ["--config", f"datasets=[{given.tables}]"]
    if status := subprocess.call([*command, *(options or ["--cores", "all"])]):
        sys.exit(status)
    limit_threads(1)
    store_scores(bool(given.tables))
    sys.exit(subprocess.call([sys.executable, "-m", "benchmarks.findings"]))
