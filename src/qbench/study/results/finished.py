"""Open a study that has run, from its folder alone: its data and config may have moved on."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from qbench.study.migration.content import convert_verdicts
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import RESULTS
from qbench.study.results.records import FORMAT, read_known_format
from qbench.support.errors import QbenchError, explained, suggest
from qbench.support.files import read_json, working_in
from qbench.support.storage.bucket import as_url
from qbench.support.storage.mirror import Mirror, local_folder

PLAN_FILE = "plan.json"


def plan_text(plan: Plan) -> str:
    """The content of plan.json. It leaves out the keys whose change must rerun nothing."""
    config = plan.config.model_copy(update={"offline": False, "versions": {}, "time_limit": None})
    content = {"format": FORMAT, "plan": plan.model_copy(update={"config": config})}
    return to_json(content, indent=1).decode() + "\n"


def read_plan(path: Path) -> Plan:
    stored = read_known_format(path)
    if "plan" not in stored:
        raise QbenchError(f"{path} is damaged. Run the study again to rebuild it.")
    return Plan.model_validate(stored["plan"])


def read_verdicts(path: Path) -> dict[str, Any]:
    return convert_verdicts(read_json(path), path.parent)


def find_studies(folder: Path) -> list[Path]:
    """`folder` is one study's results, or the folder that holds `results`. It may be in S3."""
    shown, folder = as_url(folder) or folder, local_folder(folder)
    if (folder / PLAN_FILE).is_file():
        return [folder.resolve()]
    if found := sorted(folder.resolve().glob(f"{RESULTS}/*/{PLAN_FILE}")):
        return [path.parent for path in found]
    nearby = [str(path.parents[2]) for path in sorted(folder.glob(f"*/{RESULTS}/*/{PLAN_FILE}"))]
    hint = f" Did you mean {nearby[0]}?" if nearby else ""
    fault = "holds no finished study" if folder.exists() else "does not exist"
    raise QbenchError(f"{shown} {fault}. Name the output folder of `qbench run`.{hint}")


def find_study(folder: Path, name: str | None) -> Path:
    found = {path.name: path for path in find_studies(folder)}
    return found[choose("study", name, list(found))]


@contextmanager
def opened(results: Path) -> Iterator[Plan]:
    """Let the plan's paths start at the folder that the study ran in."""
    plan = read_plan(results / PLAN_FILE)
    if results.parts[-2:] != (own := RESULTS / plan.config.name).parts:
        raise QbenchError(f"{results} has been renamed. Its path must end in {own}.")
    mirror = Mirror.at(results.parents[1])
    with working_in(results.parents[1]), explained(), mirror.pushing() if mirror else nullcontext():
        yield plan


def choose(kind: str, wanted: str | None, names: list[str]) -> str:
    """Return the named one, or the only one."""
    if wanted is None and len(names) > 1:
        raise QbenchError(f"Choose with --{kind} among: {', '.join(names)}.")
    if wanted is not None and wanted not in names:
        raise QbenchError(f"--{kind}: there is no finished {wanted!r}. {suggest(wanted, names)}")
    return wanted or names[0]
