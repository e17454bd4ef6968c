"""Keep passwords and tokens out of messages, and what is private out of the texts for MLflow."""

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

SECRET_NAME = "pass|pwd|token|secret|key|sig|odbc_connect"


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
    spellings = {form for s in secrets if s for form in (s, unquote(s), quote(unquote(s), safe=""))}
    for secret in sorted(spellings, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def hide_credentials_in_log() -> None:
    for handler in logging.getLogger("mlflow").handlers:
        handler.addFilter(_hide_in_entry)


def _hide_in_entry(entry: logging.LogRecord) -> bool:
    entry.msg, entry.args, entry.exc_info = hide_credentials(entry.getMessage()), None, None
    return True


def hider(plan: Plan, files: JobFiles) -> Callable[[str], str]:
    """Return a function that hides private addresses, and the values that warnings quote."""
    downloads = [entry.download for entry in plan.dataset_entries.values() if entry.download]
    private = [download.url for download in downloads if not download.is_public]
    values: set[str] = set()
    for dataset in plan.datasets.values():
        if description := ScoresRecord.read(files[dataset.record]).dataset:
            values |= values_in_old_report(description, dataset.data.source.target)

    def hide(text: str) -> str:
        for value in values:
            text = text.replace(escape(value), HIDDEN)
        return without_private_urls(text, private)

    return hide
