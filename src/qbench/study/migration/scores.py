"""Complete a data set's stored scores and verdict. Their numbers stay as they were."""

from pathlib import Path
from typing import Any

from qbench.support.errors import QbenchError
from qbench.support.files import read_json

Content = dict[str, Any]


def convert_scores(record: Content) -> None:
    """31bdf96 made no choice and no bounds, and did not score each class. A run scores again."""
    cells = record["cells"].values()
    assessments = [each for cell in cells for each in cell.get("assessed", {}).values()]
    if any("classes" not in each for each in assessments):
        record["status"] = "incomplete"
        for assessment in assessments:
            assessment["classes"] = []
        record["contrasts"] |= {"class_shares": [], "choice": []}
        for contrast in (each for kind in record["contrasts"].values() for each in kind):
            contrast |= dict.fromkeys(("at_least", "at_most", "rows_to_settle"))


def convert_verdicts(content: Content, folder: Path) -> Content:
    """verdicts.json only gains keys, so it keeps its format."""
    for name, verdict in content.get("datasets", {}).items():
        verdict.setdefault("untested", {})
        verdict["sentences"].setdefault("recommendation", verdict["sentences"]["best"])
        if "standings" not in verdict:
            verdict["standings"] = _standings(folder, name)
    for found in content.get("against", {}).get("groups", {}).values():
        if "titles" not in found:
            found |= {"titles": {}, "by_size": [], "by_table": []}
            for row in found["standings"].values():
                row["median_seconds"] = row["cpu_seconds"]
    return content


def _standings(folder: Path, dataset: str) -> Content:
    # Not above: a job reads records before it has limited NumPy's threads.
    from qbench.verdicts.judgement import Evidence

    if "contrasts" not in (record := read_json(path := folder / "scores" / f"{dataset}.json")):
        raise QbenchError(f"{path} is missing or damaged. `qbench report` makes it again.")
    convert_scores(record)
    assessed = {m: cell["assessed"] for m, cell in record["cells"].items() if cell.get("assessed")}
    return Evidence(
        classes=record["dataset"]["classes"],
        assessed=assessed,
        contrasts=record["contrasts"],
        n_independent=record["n_independent"],
        n_resamples=read_json(folder / "plan.json")["plan"]["config"]["metrics"]["n_resamples"],
    ).standings
