"""Keep passwords and tokens out of messages, and what is private out of all that MLflow gets."""

import json
import logging
import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from markupsafe import escape

from qbench.study.migration.tracked import values_in_old_report
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.records import ScoresRecord
from qbench.support.errors import QbenchError
from qbench.support.redaction import (
    LOGIN,
    QUERY,
    SECRET_VALUE,
    replaced,
    secret_values,
    without_private_urls,
)
from qbench.tracking.pages import as_text

SECRET_NAME = "pass|pwd|token|secret|key|sig|odbc_connect"


def _login_secrets() -> list[str]:
    """What qbench signs in to MLflow with, however short."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    secrets = re.findall(rf"(?i)[?&][\w.-]*(?:{SECRET_NAME})[\w.-]*=([^&]+)", uri)
    secrets += [v for k, v in os.environ.items() if re.match(r"MLFLOW_.*(PASSWORD|TOKEN)$", k)]
    login = ":".join(os.environ.get(f"MLFLOW_TRACKING_{k}", "") for k in ("USERNAME", "PASSWORD"))
    if found := LOGIN.search(QUERY.sub("", uri)):
        login = found[0].removesuffix("@")
        # A name without a password is a token.
        secrets.append(login.partition(":")[2] or login)
    return secrets + [b64encode(unquote(login).encode()).decode()] * (login != ":")


def _secrets() -> set[str]:
    return _spellings([*secret_values(), *filter(SECRET_VALUE.match, _login_secrets())])


def _spellings(secrets: Iterable[str]) -> set[str]:
    """As an address, a page, a description and JSON hold them."""
    plain = {form for secret in secrets if secret.strip() for form in (secret, unquote(secret))}
    return {
        form
        for s in plain
        for form in (s, quote(s, safe=""), str(escape(s)), as_text(s), json.dumps(s)[1:-1])
    }


def hide_credentials(text: str) -> str:
    """MLflow's errors quote the whole address, and a server's reply may quote the request."""
    if found := LOGIN.search(QUERY.sub("", os.environ.get("MLFLOW_TRACKING_URI", ""))):
        text = text.replace(f"://{found[0]}", "://")
    return replaced(text, _spellings(_login_secrets()) | _secrets(), "***")


def hide_in_log(entry: logging.LogRecord) -> bool:
    entry.msg, entry.args, entry.exc_info = hide_credentials(entry.getMessage()), None, None
    return True


def hide_secrets(text: str) -> str:
    return replaced(text, _secrets())


def hider(plan: Plan, files: JobFiles) -> Callable[[str], str]:
    """Return a function that hides secrets, private addresses and the values in warnings."""
    downloads = [entry.download for entry in plan.dataset_entries.values() if entry.download]
    private = [download.url for download in downloads if not download.is_public]
    values = _secrets()
    for dataset in plan.datasets.values():
        if description := ScoresRecord.read(files[dataset.record]).dataset:
            values |= {*map(escape, values_in_old_report(description, dataset.data.source.target))}
    return lambda text: without_private_urls(replaced(text, values), private)


def refuse_secrets(model: Path) -> None:
    """A model needs its settings and its code as they are, so nothing can be hidden in them."""
    secrets = [secret.encode(errors="replace") for secret in _secrets()]
    for file in (file for file in model.rglob("*") if file.suffix in (".json", ".py", ".pkl")):
        content = file.read_bytes()
        if any(secret in content for secret in secrets):
            raise QbenchError(
                f"The model's {file.relative_to(model)} holds a password, token or key that is in "
                "an environment variable. Let the model read that variable itself, and run the "
                "study again. If it is no secret, unset the variable."
            )
