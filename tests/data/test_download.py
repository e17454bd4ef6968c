import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from archives import ARCHIVE, LABELS, MEMBERS, PLANES, entry
from numpy.testing import assert_array_equal
from support import small_plan

from qbench.errors import QbenchError
from qbench.files import read_json
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.download import download, is_offline
from qbench.study.steps.preprocess import read_dataset


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.n_requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.body, server.n_requests = 200, ARCHIVE, 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def task(server):
    return small_plan(datasets=[entry(server.server_port)], models=["lenet5"]).datasets["tiny"].data


def assert_reads_well(task):
    assert read_json(task.download_record)["status"] == "ok"
    data = read_dataset(task.source)
    assert_array_equal(data.X[7, 2, 5], PLANES[7, :, 2, 5])
    assert_array_equal(data.y, LABELS)
    assert data.n_official_test == 10


def unpack(folder):
    for name, content in MEMBERS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_a_good_download_shows_progress_and_is_kept(server, task, capsys):
    download(task, IN_PLACE, offline=False)
    assert "100%" in capsys.readouterr().err
    download(task, IN_PLACE, offline=False)
    assert server.n_requests == 1
    assert_reads_well(task)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (ARCHIVE[:100], "stopped early"),
        (ARCHIVE[:-9], "stopped early"),
        (ARCHIVE[::-1], "checksum"),
    ],
    ids=["cut early", "cut late", "wrong checksum"],
)
def test_a_damaged_download_fails_and_leaves_nothing(server, task, body, message):
    server.body = body
    with pytest.raises(QbenchError, match=message):
        download(task, IN_PLACE, offline=False)
    assert not [path for path in Path().rglob("*") if path.is_file()]
    server.body = ARCHIVE
    download(task, IN_PLACE, offline=False)
    assert_reads_well(task)


@pytest.mark.parametrize("cause", ["no connection", "HTTP status 404", "offline"])
def test_an_unreachable_file_is_skipped_with_advice(server, task, cause):
    server.status, server.body = 404, b""
    if cause == "no connection":
        server.shutdown()
        server.server_close()
    download(task, IN_PLACE, offline=cause == "offline")
    record = read_json(task.download_record)
    assert record["status"] == "skipped"
    assert cause in record["reason"]
    assert "QBENCH_DATA" in record["reason"]
    assert server.n_requests == (cause == "HTTP status 404")


@pytest.mark.parametrize("folders", ["absent:packed", "unpacked", "unpacked/bin"])
def test_supplied_files_come_before_any_download(server, task, folders, monkeypatch):
    unpack(Path("unpacked"))
    Path("packed").mkdir()
    Path("packed/tiny.tar.gz").write_bytes(ARCHIVE)
    monkeypatch.setenv("QBENCH_DATA", folders)
    download(task, IN_PLACE, offline=False)
    assert server.n_requests == 0
    assert_reads_well(task)


def test_damaged_supplied_files_are_named(task, monkeypatch):
    monkeypatch.setenv("QBENCH_DATA", ".")
    Path("tiny.tar.gz").write_bytes(ARCHIVE[:-20_000])
    with pytest.raises(QbenchError, match=r"tiny\.tar\.gz does not contain test\.bin"):
        read_dataset(task.source)
    unpack(Path())
    Path("bin/test.bin").write_bytes(b"other")
    with pytest.raises(QbenchError, match=r"test\.bin in .* does not have the checksum"):
        read_dataset(task.source)


@pytest.mark.parametrize(("value", "offline"), [("1", True), ("0", False), ("", False)])
def test_offline_from_the_environment(value, offline, monkeypatch):
    monkeypatch.setenv("QBENCH_OFFLINE", value)
    assert is_offline(False) == offline
