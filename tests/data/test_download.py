import gzip
import hashlib
import os
import shutil
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from archives import ARCHIVE, LABELS, MEMBERS, PLANES, entry
from numpy.testing import assert_array_equal
from site_server import serving
from support import small_plan

from qbench.data.sources import download as fetching
from qbench.data.sources import transfer
from qbench.data.sources.source import CATALOG, Download
from qbench.orchestration.preflight import records_to_rebuild
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.preparing.download import download
from qbench.study.steps.preparing.preprocess import preprocess, read_dataset
from qbench.support.environment import is_offline
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog, read_json

PATH = "/tiny.tar.gz"
NOTHING_SENT = {"cut": 0}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the code asks to sleep. None of them pass."""
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


@pytest.fixture
def server():
    with serving({PATH: ARCHIVE}) as server:
        yield server


def plan_for(url, offline=True, **changes):
    tiny = entry(0)
    tiny["download"] |= {"url": url, **changes}
    return small_plan(datasets=[tiny], models=["lenet5"], offline=offline)


def task_for(url, **changes):
    return plan_for(url, **changes).datasets["tiny"].data


@pytest.fixture
def task(server):
    return task_for(server.url + PATH)


def cached_files():
    return [path.name for path in Path("cache/downloads").glob("*/*")]


def reason_to_skip(task, offline=False):
    download(task, IN_PLACE, offline)
    record = read_json(task.download_record)
    assert record["status"] == "skipped"
    assert "QBENCH_DATA" in record["reason"]
    return record["reason"]


def assert_downloads(task):
    download(task, IN_PLACE, offline=False)
    assert_reads_well(task)


def set_mirrors(monkeypatch, url, *mirrors):
    monkeypatch.setattr(fetching, "MIRRORS", Path("mirrors.yaml").absolute())
    fetching.MIRRORS.write_text(yaml.safe_dump({url: list(mirrors)}))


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
    assert len(server.requests) == 1
    assert_reads_well(task)


def test_a_wrong_file_fails_and_leaves_nothing(server, task):
    server.files[PATH] = ARCHIVE[::-1]
    with pytest.raises(QbenchError, match=r"checksum.*discarded.*QBENCH_DATA"):
        download(task, IN_PLACE, offline=False)
    assert cached_files() == []
    server.files[PATH] = ARCHIVE
    assert_downloads(task)


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504])
def test_a_busy_server_is_asked_again_after_growing_waits(server, task, waits, status):
    server.faults = [{"status": status}] * 4
    assert_downloads(task)
    assert waits == [1, 2, 4]


def test_retry_after_is_obeyed_up_to_a_minute(server, task, waits):
    server.faults = [{"status": 429, "headers": {"Retry-After": n}} for n in (7, 86_400)]
    assert_downloads(task)
    assert waits == [7, 60]


def test_a_connection_that_is_dropped_before_the_answer_is_made_again(server, task):
    server.faults = [{"drop": True}]
    assert_downloads(task)


@pytest.mark.parametrize(
    ("fault", "cause", "n_requests"),
    [
        ({"status": 404}, "HTTP status 404", 1),
        ({"status": 503}, "HTTP status 503", 6),
        ({"status": 429, "headers": {"Retry-After": "soon"}}, "Invalid Retry-After", 1),
        ({"drop": True}, "no connection", 3),
    ],
)
def test_an_unreachable_file_is_skipped_with_its_cause(server, task, fault, cause, n_requests):
    server.faults = [fault] * 10
    assert cause in reason_to_skip(task)
    assert len(server.requests) == n_requests


def test_an_offline_run_asks_no_server(server, task):
    assert "offline" in reason_to_skip(task, offline=True)
    assert server.requests == []


def test_a_closed_port_a_silent_server_and_a_dead_proxy_are_told_apart(monkeypatch):
    monkeypatch.setattr(transfer, "TIMEOUT", (4, 0.01))
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        task = task_for(url + PATH)
        assert "(no connection)" in reason_to_skip(task)
        with monkeypatch.context() as patch:
            patch.setenv("http_proxy", url)
            patch.setenv("no_proxy", "example.invalid")
            patch.delenv("NO_PROXY", raising=False)
            assert "the proxy did not connect" in reason_to_skip(task)
        port.listen()
        assert "(no answer in time)" in reason_to_skip(task)


@pytest.mark.skipif(not shutil.which("openssl"), reason="makes a certificate with openssl")
def test_a_refused_certificate_is_named_and_the_advice_works(monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += " -keyout key.pem -out own.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    with serving({PATH: ARCHIVE}, tls) as server:
        task = task_for(server.url + PATH)
        reason = reason_to_skip(task)
        assert "TLS certificate was refused: self" in reason
        assert "REQUESTS_CA_BUNDLE" in reason
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "own.pem")
        assert_downloads(task)


@pytest.mark.parametrize("offline", [False, True])
def test_the_next_run_tries_a_skipped_download_again_unless_it_is_offline(server, task, offline):
    server.faults = [{"status": 503}] * 6
    reason_to_skip(task)
    preprocess(task, IN_PLACE)
    plan = plan_for(server.url + PATH, offline)
    assert (task.download_record in records_to_rebuild(plan)) != offline
    assert_downloads(task)
    preprocess(task, IN_PLACE)
    assert not records_to_rebuild(plan)


def test_a_cut_download_goes_on_for_as_long_as_it_gains(server, task):
    server.faults = [{"cut": 1000}, NOTHING_SENT] * 8
    assert_downloads(task)
    assert server.requests[-1] == (PATH, "bytes=8000-")
    assert cached_files() == ["tiny.tar.gz"]


@pytest.mark.parametrize("case", ["continued", "no ranges", "replaced", "too long"])
def test_the_next_run_continues_a_cut_download_if_it_can(server, task, case):
    first = {"replaced": ARCHIVE[::-1], "too long": ARCHIVE * 2}.get(case, ARCHIVE)
    size = len(first) - 9
    server.files[PATH], server.faults = first, [{"cut": size}] + [NOTHING_SENT] * 5
    with pytest.raises(QbenchError, match="stopped early"):
        download(task, IN_PLACE, offline=False)
    assert task.source.download.find_copy() is None

    server.files[PATH], server.faults = ARCHIVE, [{"ranges": case != "no ranges"}]
    server.requests.clear()
    assert_downloads(task)
    anew = [(PATH, None)] * (first != ARCHIVE)
    assert server.requests == [(PATH, f"bytes={size}-"), *anew]


@pytest.mark.parametrize("checksum", [{}, {"checksum": None}], ids=["known", "unknown"])
@pytest.mark.parametrize(
    "fault", [{"headers": {"Content-Encoding": "gzip"}}, {"compress": True}], ids=["named", "added"]
)
def test_a_gz_with_a_content_encoding_arrives_as_it_was_published(server, fault, checksum):
    server.faults = [fault]
    task = task_for(server.url + PATH, **checksum)
    assert_downloads(task)
    assert task.source.download.find_copy().read_bytes() == ARCHIVE


def test_a_plain_file_that_the_server_compresses_is_unpacked(server):
    server.files["/a.csv"], server.faults = b"1,2\n" * 50, [{"compress": True}]
    checksum = "md5:" + hashlib.md5(b"1,2\n" * 50).hexdigest()
    folder = fetching.fetch(Download(url=server.url + "/", members={"a.csv": checksum}))
    assert (folder / "a.csv").read_bytes() == b"1,2\n" * 50


@pytest.mark.parametrize("url", ["/gone.tar.gz", "/wrong.tar.gz", "/gone/"])
@pytest.mark.parametrize("mirror", ["/repacked.tar", "/bin/"])
def test_the_first_mirror_with_the_right_files_is_used(server, url, mirror, monkeypatch):
    server.files |= {"/wrong.tar.gz": b"<html>", "/repacked.tar": gzip.decompress(ARCHIVE)}
    server.files |= {f"/{name}": content for name, content in MEMBERS.items()}
    urls = [server.url + path for path in (url, "/absent.zip", "/wrong.tar.gz", mirror, PATH)]
    set_mirrors(monkeypatch, *urls)
    assert_downloads(task_for(urls[0]))
    assert (PATH, None) not in server.requests


def test_a_bad_mirror_does_not_hide_the_first_cause(server, monkeypatch):
    server.files["/wrong.zip"] = b"<html>"
    set_mirrors(monkeypatch, server.url + "/gone.zip", server.url + "/wrong.zip")
    assert "HTTP status 404" in reason_to_skip(task_for(server.url + "/gone.zip"))
    assert cached_files() == []


def test_each_mirror_belongs_to_an_address_of_the_catalog():
    urls = {
        entry["download"]["url"] for entry in read_catalog(CATALOG).values() if "download" in entry
    }
    assert set(read_catalog(fetching.MIRRORS)) <= urls


def test_two_jobs_that_want_one_file_fetch_it_once(server, task):
    with ThreadPoolExecutor() as pool:
        copies = list(pool.map(fetching.fetch, [task.source.download] * 2))
    assert [copy.read_bytes() for copy in copies] == [ARCHIVE] * 2
    assert len(server.requests) == 1


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660)])
def test_a_colleague_can_use_the_cache(server, task, umask, mode, monkeypatch):
    before = os.umask(umask)
    try:
        assert_downloads(task)
    finally:
        os.umask(before)
    assert task.source.download.find_copy().stat().st_mode & 0o777 == mode

    monkeypatch.setenv("QBENCH_DATA", str(Path("cache/downloads").absolute()))
    Path("colleague").mkdir()
    monkeypatch.chdir("colleague")
    assert_downloads(task)
    assert len(server.requests) == 1


def test_a_file_that_may_not_be_read_is_not_called_damaged(task, monkeypatch):
    assert_downloads(task)
    # The tests may run as root, who can read any file.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(QbenchError, match=r"may not read .*chmod go\+r .*tiny\.tar\.gz"):
        read_dataset(task.source)


@pytest.mark.parametrize("folders", ["absent:packed", "unpacked", "unpacked/bin"])
def test_supplied_files_come_before_any_download(server, task, folders, monkeypatch):
    unpack(Path("unpacked"))
    Path("packed").mkdir()
    Path("packed/tiny.tar.gz").write_bytes(ARCHIVE)
    monkeypatch.setenv("QBENCH_DATA", folders)
    download(task, IN_PLACE, offline=False)
    assert server.requests == []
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
