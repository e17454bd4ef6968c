"""Keep passwords and tokens out of messages, and what is private out of the texts for MLflow."""

import json
import logging
import os
import re
from base64 import b64encode
from collections.abc import Callable
from urllib.parse import quote, unquote

from markupsafe import escape

from qbench.study.migration.tracked import values_in_old_report
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.records import ScoresRecord
from qbench.support.redaction import HIDDEN, LOGIN, QUERY, without_private_urls
from qbench.tracking.pages import as_text

SECRET_NAME = "pass|pwd|token|secret|key|sig|odbc_connect"
SECRET_VARIABLE = re.compile(r"(?i)(pass|password|passwd|token|secret|key|credentials?)(_|$)")
# A short value or a number, as of MAX_TOKEN=4096, would also be hidden inside words and scores.
SECRET_VALUE = re.compile(r"(?s)(?![\d.]+$).{8,}")


def hide_credentials(text: str) -> str:
    """MLflow's errors quote the whole address, and a server's reply may quote the request."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    secrets = re.findall(rf"(?i)[?&][\w.-]*(?:{SECRET_NAME})[\w.-]*=([^&]+)", uri)
    secrets += [v for k, v in os.environ.items() if re.match(r"MLFLOW_.*(PASSWORD|TOKEN)$", k)]
    login = ":".join(os.environ.get(f"MLFLOW_TRACKING_{k}", "") for k in ("USERNAME", "PASSWORD"))
    if found := LOGIN.search(QUERY.sub("", uri)):
        text = text.replace(f"://{found[0]}", "://")
        login = found[0].removesuffix("@")
        # A name without a password is a token.
        secrets.append(login.partition(":")[2] or login)
    if login != ":":
        secrets.append(b64encode(unquote(login).encode()).decode())
    return _replaced(text, _spellings(secrets + _secrets_in_environment()), "***")


def _secrets_in_environment() -> list[str]:
    """qbench logs no variable itself, but an error or a user's setting may quote one."""
    values = (value for name, value in os.environ.items() if SECRET_VARIABLE.search(name))
    return list(filter(SECRET_VALUE.match, values))


def _spellings(secrets: list[str]) -> set[str]:
    """As an address, a page, a description and JSON hold them."""
    plain = {form for secret in secrets if secret.strip() for form in (secret, unquote(secret))}
    return {
        form
        for s in plain
        for form in (s, quote(s, safe=""), str(escape(s)), as_text(s), json.dumps(s)[1:-1])
    }


def _replaced(text: str, private: set[str], mark: str) -> str:
    for value in sorted(private, key=len, reverse=True):
        text = text.replace(value, mark)
    return text


def hide_credentials_in_log() -> None:
    for handler in logging.getLogger("mlflow").handlers:
        handler.addFilter(_hide_in_entry)


def _hide_in_entry(entry: logging.LogRecord) -> bool:
    entry.msg, entry.args, entry.exc_info = hide_credentials(entry.getMessage()), None, None
    return True


def hider(plan: Plan, files: JobFiles) -> Callable[[str], str]:
    """Return a function that hides secrets, private addresses and the values in warnings."""
    downloads = [entry.download for entry in plan.dataset_entries.values() if entry.download]
    private = [download.url for download in downloads if not download.is_public]
    values = _spellings(_secrets_in_environment())
    for dataset in plan.datasets.values():
        if description := ScoresRecord.read(files[dataset.record]).dataset:
            values |= {*map(escape, values_in_old_report(description, dataset.data.source.target))}
    return lambda text: without_private_urls(_replaced(text, values, HIDDEN), private)
