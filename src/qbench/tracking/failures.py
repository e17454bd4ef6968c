"""Say why MLflow could not be brought up to date, and what helps."""

import sqlite3
from collections.abc import Iterator

from mlflow.exceptions import MlflowException
from requests import exceptions as http

from qbench.support.errors import QbenchError, describe
from qbench.tracking.private import hide_credentials

MAX_CAUSE = 300
TRACK = "run `qbench track`"
TEMPORARY = (http.ConnectionError, http.Timeout, http.RetryError, http.ChunkedEncodingError)


def explain(error: Exception, retry: str = TRACK) -> str:
    """`retry` says how to try again."""
    if isinstance(error, QbenchError):
        return hide_credentials(str(error))
    # Hidden before it is cut, or half of a password could remain.
    cause = hide_credentials(describe(error))[:MAX_CAUSE].rstrip(". ")
    return f"{cause}. {_remedy(list(_with_causes(error)), retry)}"


def _remedy(errors: list[BaseException], retry: str) -> str:
    then = f"and {retry}. The result files are safe."
    statuses = set(map(_http_status, errors))
    login = "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"
    if 401 in statuses:
        return f"The server refuses the credentials. Check {login}, {then}"
    if 403 in statuses:
        return (
            "Your account lacks a permission. Most often, someone else owns the experiment or the "
            "registered model of this name. Ask its owner for the EDIT permission, or choose "
            "another name: the experiment's with MLFLOW_EXPERIMENT_NAME, and the model's with "
            f"--name. Or check {login}, {then}"
        )
    if any(isinstance(error, http.SSLError) for error in errors):
        return (
            "The secure connection failed. Check the address, or name the server's certificate in "
            f"MLFLOW_TRACKING_SERVER_CERT_PATH, {then}"
        )
    if statuses & {429, 502, 503, 504} or any(isinstance(error, TEMPORARY) for error in errors):
        if retry != TRACK:
            return f"Wait until the server answers, {then}"
        return "Nothing is lost: the next run copies the results, if the server answers then."
    if 404 in statuses and any("/logged-models" in str(error) for error in errors):
        return (
            "The server's MLflow is older than version 3. It takes runs and scores, but no model. "
            f"Ask its owner to upgrade it, {then}"
        )
    if 404 in statuses:
        return f"Check that MLFLOW_TRACKING_URI names an MLflow server, {then}"
    if isinstance(missing := errors[0], ModuleNotFoundError):
        return f"Install the package that provides {missing.name}, {then}"
    # Not its subclasses, which also stand for a locked or read-only file.
    if any(type(error) is sqlite3.DatabaseError for error in errors):
        return (
            "The database is damaged. Put a backup in its place, or rename it and run `qbench "
            "track`. A new one lacks your notes, your own runs and the superseded runs."
        )
    return f"Fix that, {then}"


def _http_status(error: BaseException) -> int | None:
    if isinstance(error, http.HTTPError) and error.response is not None:
        return error.response.status_code
    return error.get_http_status_code() if isinstance(error, MlflowException) else None


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
