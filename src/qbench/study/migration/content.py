"""Convert one stored file: a record, a plan, a saved model's spec, verdicts.json or study.yaml."""

import re
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any

from qbench.study.config.home import DEFAULTS
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog, read_json
from qbench.tables.values.spelling import TRUTH, fold

RELEASES = Path(__file__).with_name("releases.yaml")
EXACT_QMC = "qbench.quantum.ExactQMC"
# By the value of its argument `version`.
EARLIER_EXACT_QMC = {
    1: "qbench.study.migration.exact_qmc.FirstExactQMC",
    2: "qbench.study.migration.exact_qmc.SecondExactQMC",
}

Content = dict[str, Any]


def convert_record(content: Content, path: Path) -> Content:
    """Change the content of the JSON file at `path`."""
    if "plan" in content:
        _convert_plan(content["plan"], path.parent)
    if "spec" in content:
        _convert_spec(content["spec"])
        # So that a copy is not converted a second time.
        content["format"] = 2
    if "contrasts" in content:
        _convert_scores(content)
    # In a cell's record, `dataset` is a name.
    if isinstance(content.get("dataset"), dict):
        _convert_description(content["dataset"])
    return content


def convert_config(config: Content) -> Content:
    """A result folder's study.yaml states its versions, and since format 2 its format too."""
    versions = config.get("versions")
    if isinstance(versions, dict) and "qbench" in versions and "format" not in versions:
        config = deepcopy(config)
        is_9804992 = _is_9804992(config["models"], config)
        for entry in config["models"]:
            # The user may have edited the file.
            if isinstance(entry, dict) and "estimator" in entry:
                _convert_entry(entry, is_9804992)
    return config


def _convert_plan(plan: Content, folder: Path) -> None:
    for gone in ("kept_models", "keeps_search"):
        plan.pop(gone, None)
    is_9804992 = _is_9804992(plan["model_entries"].values(), plan["config"])
    for entry in plan["model_entries"].values():
        _convert_entry(entry, is_9804992)
    for name, dataset in plan["datasets"].items():
        for repeats in dataset["cells"].values():
            for task in repeats:
                _convert_model(task["recipe"], "params")
        described = read_json(folder / "splits" / name / "r0.json").get("dataset", {})
        if len(classes := described.get("classes", ())) == 2:
            # The event was the second class, unless the first meant "true".
            is_first = TRUTH.get(fold(classes[0])) == 1
            dataset["default_positive"] = classes[0 if is_first else 1]


def _is_9804992(entries: Iterable[Any], config: Content) -> bool:
    """No file names its release. 31bdf96 had no race, and no descriptions of models."""
    return config["search"]["sampler"] == "race" or any("description" in each for each in entries)


def _convert_entry(entry: Content, is_9804992: bool) -> None:
    for own in (*entry.get("per_dataset", {}).values(), entry):
        own.setdefault("estimator", entry["estimator"])
        # Its entries meant the second ExactQMC. Its tasks and saved models state that.
        _convert_model(own, "params", exact_version=2 if is_9804992 else 1)


def _convert_model(entry: Content, field: str, exact_version: int = 1) -> None:
    """State the arguments whose default has changed since."""
    releases, path = read_catalog(RELEASES), entry["estimator"]
    then = releases["defaults"].get(path, {}).get("then", {})
    unstated = {name: value for name, value in then.items() if name not in entry.get("space", {})}
    entry[field] = unstated | entry.get(field, {})
    entry["estimator"] = releases["moved"].get(path, path)
    if path == EXACT_QMC:
        entry["estimator"] = EARLIER_EXACT_QMC.get(entry[field].pop("version", exact_version), path)


def _convert_spec(spec: Content) -> None:
    _convert_model(spec, "arguments")
    _convert_description(spec["description"])
    # Only a note shows that 31bdf96 had groups. Their size is not known, so there is no origin.
    has_groups = any(re.search(r" forms [\d,]+ groups\.$", n) for n in spec["description"]["notes"])
    if "origin" not in spec and not has_groups:
        spec["origin"] = {
            "target": None,
            "group": None,
            "group_size": 1,
            "positive": 1,
            "scoring": read_catalog(DEFAULTS)["metrics"],
            "scores": {},
            "miscalibrated": [],
        }


def _convert_description(described: Content) -> None:
    """A saved model must read new rows as it read its training rows."""
    if backbone := described.get("backbone"):
        backbone["first_token"] = True
    if dates := described.get("dates"):
        described["last_years"] = dict.fromkeys(dates, 2068)
        described["accepts_swapped_dates"] = True


def _convert_scores(record: Content) -> None:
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
    _convert_scores(record)
    assessed = {m: cell["assessed"] for m, cell in record["cells"].items() if cell.get("assessed")}
    return Evidence(
        classes=record["dataset"]["classes"],
        assessed=assessed,
        contrasts=record["contrasts"],
        n_independent=record["n_independent"],
        n_resamples=read_json(folder / "plan.json")["plan"]["config"]["metrics"]["n_resamples"],
    ).standings
