"""A real MLflow server, and a stand-in for the proxy in front of one."""

import hashlib
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import chdir, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from support import qbench, report_jobs, run_jobs, score_jobs, small_plan, unpacked
from tracking_support import NOTE, mlflow_client, runs_by_name, skip_last_cell, tracked

from qbench.api.handover import register
from qbench.study.results.destination import destination, how_to_open, is_synced
from qbench.support.errors import QbenchError
from qbench.tracking.database import create_database
from qbench.tracking.private import hide_credentials
from qbench.tracking.server import _answers, serving

PASSWORD = "s3cr%40t"
HANG_UP = 0


@pytest.fixture(autouse=True)
def _retry_without_waiting(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_JITTER", "0")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    create_database(folder / "server.db")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port)]
    command += ["--host", "127.0.0.1", "--backend-store-uri", "sqlite:///server.db"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as process:
        try:
            while not _answers(port):
                assert process.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(process.pid, 9)


@contextmanager
def proxy(fault, server=None, received=None):
    """`fault` takes a request's path, and returns a status to reply with, or None to pass it on.

    `received` collects each request's path and body.
    """

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if received is not None:
                received.append((self.path, body))
            status, content = fault(self.path), str(self.headers["Authorization"]).encode()
            if status == HANG_UP:
                return
            if status is None:
                headers = {"Content-Type": self.headers["Content-Type"]}
                real = requests.request(
                    self.command, server + self.path, data=body, headers=headers
                )
                status, content = real.status_code, real.content
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = reply

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as stand_in, pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "MLFLOW_TRACKING_URI", f"http://ada:{PASSWORD}@127.0.0.1:{stand_in.server_port}"
        )
        threading.Thread(target=stand_in.serve_forever, args=[0.01]).start()
        try:
            yield
        finally:
            stand_in.shutdown()


@pytest.mark.parametrize(
    ("status", "remedy"),
    [
        (HANG_UP, "the next run copies"),
        (429, "the next run copies"),
        (503, "the next run copies"),
        (401, "MLFLOW_TRACKING_PASSWORD"),
        (403, "someone else owns the experiment"),
        (404, "names an MLflow server"),
    ],
)
def test_a_fault_gets_its_own_remedy_and_shows_no_password(plan, capsys, status, remedy):
    with proxy(lambda _: status):
        record = tracked(plan)
        assert not is_synced(record)
    for text in (capsys.readouterr().err, how_to_open(record, plan.folder)):
        assert remedy in text
        assert ("next run" in text) == ("next run" in remedy)
        # The second is the start of "ada:s3cr" in an Authorization header.
        assert not any(secret in text + record.model_dump_json() for secret in ("s3cr", "YWRhOnMz"))


def test_a_server_that_is_down_does_not_fail_the_study(plan, monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        assert "the next run copies" in tracked(plan).reason


def test_mlflows_own_log_shows_no_password(plan, capsys):
    with proxy(lambda _: 401):
        tracked(plan)
        logging.getLogger("mlflow.store").warning("Upload to %s", os.environ["MLFLOW_TRACKING_URI"])
    assert "Upload to http://127.0.0.1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("http://ada:s3cret@127.0.0.1:1/base", "http://127.0.0.1:1/base"),
        ("http://s3cret@127.0.0.1:1/user/a@b", "http://127.0.0.1:1/user/a@b"),
        ("http://127.0.0.1:1/user/a@b?token=s3cret", "http://127.0.0.1:1/user/a@b"),
        (
            "https://127.0.0.1:1/a.zip?X-Amz-Signature=1&X-Amz-Key=s3cret",
            "https://127.0.0.1:1/a.zip",
        ),
        ("postgresql://ada:a/b#c@s3cret@127.0.0.1/runs", "postgresql://127.0.0.1/runs"),
        ("postgresql://127.0.0.1/runs?user=a@b&password=s3cret", "postgresql://127.0.0.1/runs"),
    ],
)
def test_an_address_is_shown_without_its_credentials(uri, shown, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "s3cond")
    assert destination() == shown
    assert "s3c" not in hide_credentials(f"No reply from {uri}, with Bearer s3cond")


def test_ui_connects_with_a_databases_password_and_does_not_show_it(monkeypatch):
    uri = "postgresql://ada:s3cret@127.0.0.1:1/runs"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    stand_in = Path("python").absolute()
    stand_in.write_text(
        '#!/bin/sh\necho "$@" >arguments\necho "$MLFLOW_BACKEND_STORE_URI" |tee uri'
    )
    stand_in.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(stand_in))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(QbenchError, match=r"postgresql://127\.0\.0\.1:1/runs"), serving(None):
        pass
    assert Path("uri").read_text().strip() == uri
    assert "s3cret" not in Path("arguments").read_text()


def test_two_folders_on_a_busy_server_touch_only_their_own_runs(plan, server, monkeypatch):
    requests_by_path = Counter()

    def busy_at_first(path):
        requests_by_path[path] += 1
        return 429 if requests_by_path[path] <= 3 else None

    skip_last_cell(plan := small_plan(models=["lr", "nb"]))
    with proxy(busy_at_first, server):
        first = tracked(plan)
        assert is_synced(first)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    client, cell = mlflow_client(), runs_by_name(first)["heart × lr"].info.run_id
    sent = client.download_artifacts(cell, "r0/trials.csv", ".")
    assert Path(sent).read_bytes() == plan.tasks[0].trials.read_bytes()
    assert not Path("mlflow.db").exists()
    client.update_run(first.last_run_id, "RUNNING")
    before = {name: run.to_dictionary() for name, run in runs_by_name(first).items()}

    with chdir(shutil.copytree(".", "copy", ignore=shutil.ignore_patterns("copy"))):
        score_jobs(fewer := small_plan())
        second = tracked(fewer)
    assert second.experiment_id == first.experiment_id
    assert (len(before), len(runs_by_name(second))) == (5, 4)
    assert {name: run.to_dictionary() for name, run in runs_by_name(first).items()} == before
    tags = client.get_experiment(first.experiment_id).tags
    assert second.last_run_id not in tags[NOTE]
    for record in (first, second):
        view = how_to_open(record, plan.folder).rpartition("=")[2]
        assert f"study_id = '{record.study_id}'" in tags[f"mlflow.sharedViewState.{view}"]


def test_a_server_before_version_3_gets_the_runs_and_is_named_as_the_cause(plan, server, no_mlflow):
    with proxy(lambda path: 404 if "/logged-models" in path else None, server):
        assert "heart × lr" in runs_by_name(tracked(plan))
        qbench("register", ".", "--name", "heart", error="older than version 3")


def marked_study():
    """Return the plan, the table's numbers, and the texts that must stay in the folder."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(50, 10, (120, 3)).round(7)
    table = pd.DataFrame(numbers, columns=list("abc"))
    table["y"] = np.where(table["a"] + rng.normal(0, 5, 120) > 50, "ill", "well")
    table["patient name"] = [f"MARKNAME {i}" for i in range(120)]
    # Dropped with a warning that quotes the first.
    table["born"] = [
        "03/04/1911",
        *(f"0{1 + i % 9}/0{1 + i % 7}/{1920 + i % 60}" for i in range(119)),
    ]
    table.to_csv("t.csv", index=False)
    for name in ("pyproject.toml", "uv.lock", ".python-version"):
        Path(name).write_text("# MARKPROJECT")
    checksum = "sha256:" + hashlib.sha256(b"absent").hexdigest()
    url = "https://ada:MARKPASSWORD@127.0.0.1:1/s/MARKPATH/a.zip?X-Amz-Key=MARKQUERY&b=MARKMORE"
    datasets = [
        {"name": "t", "path": "t.csv", "target": "y"},
        # Offline, so it is skipped, with a reason that says where to get it.
        {"name": "far", "download": {"url": url, "members": {"a.csv": checksum}}, "target": "y"},
    ]
    plan = small_plan(name="marked", datasets=datasets, models=["lr", "knn"], search={"trials": 1})
    texts = ["NAME", "PROJECT", "PASSWORD", "PATH", "QUERY", "MORE"]
    return plan, numbers, [b"03/04/1911", *(f"MARK{text}".encode() for text in texts)]


@pytest.mark.slow
def test_a_server_gets_a_rare_category_only_when_it_is_asked_for(server, no_mlflow):
    table = pd.DataFrame(
        {"a": np.random.default_rng(0).normal(size=120), "y": ["ill", "well"] * 60}
    )
    table["note"] = ["MARKNOTE call Ann", *["none"] * 60, *["ok"] * 59]
    table.to_csv("t.csv", index=False)
    datasets = [{"name": "t", "path": "t.csv", "target": "y"}]
    run_jobs(plan := small_plan(name="noted", datasets=datasets, search={"trials": 1}))
    command, received = ("register", ".", "--name", "noted", "--model", "lr"), []

    def is_sent():
        return any(b"MARKNOTE" in unpacked(body) for _, body in received)

    with proxy(lambda _: None, server, received):
        assert tracked(plan).status == "ok"
        qbench(*command, error="as categories of 'note'.* --without-rows")
        assert not is_sent()
        qbench(*command, "--without-rows")
        assert is_sent()


def count_rows(numbers, received):
    content = b"".join(unpacked(body) for _, body in received)
    spellings = (np.float32, np.float64, lambda value: np.bytes_(str(value)))
    return max(
        sum(all(spell(value).tobytes() in content for value in row) for row in numbers)
        for spell in spellings
    )


@pytest.mark.slow
def test_a_server_gets_nothing_private_until_it_is_asked_for(server, no_mlflow):
    plan, numbers, marks = marked_study()
    run_jobs(plan)
    report_jobs(plan)
    assert not [mark for mark in marks if mark in (plan.folder / "report.html").read_bytes()]
    command, received = ("register", ".", "--name", "marked", "--dataset", "t", "--model"), []

    def marks_sent():
        content = b"".join(path.encode() + unpacked(body) for path, body in received)
        return [mark for mark in marks if mark in content]

    with proxy(lambda _: None, server, received):
        assert tracked(plan).status == "ok"
        qbench(*command, "lr")
        qbench(*command, "knn", error="knn cannot do without .* give --with-rows")
        sent = {Path(path).name for path, _ in received}
        assert {"study.yaml", "report.html", "model.skops", "model-card.md"} <= sent
        assert not [name for name in sent if "predictions" in name and ".py" not in name]
        assert (marks_sent(), count_rows(numbers, received)) == ([], 0)

        register(".", "marked", dataset="t", model="knn", with_rows=True)
        assert (marks_sent(), count_rows(numbers, received)) == ([], len(numbers))
