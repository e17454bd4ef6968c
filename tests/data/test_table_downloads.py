import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from support import read_yaml, small_plan

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.preparing.download import download
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.support.errors import QbenchError
from qbench.support.files import read_json


def unix_compressed(text):
    """The .Z format with every byte as a code of its own: 9 bits each, for up to 255 bytes."""
    bits = sum(byte << (9 * place) for place, byte in enumerate(text))
    return b"\x1f\x9d\x90" + bits.to_bytes(-(-9 * len(text) // 8), "little")


FILES = {
    "first.Z": unix_compressed(b"".join(b"%d.5 %d a\n" % (i % 7, i % 3) for i in range(12))),
    "second.txt": b"".join(b"%d.5 %d\r\n" % (i % 5, i % 4) for i in range(10)),
    "labels.txt": b"b\r\n" * 10,
}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        for name, content in FILES.items():
            (folder / name).write_bytes(content)
            archive.writestr(f"inner/{name}", content)
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def task(url, **changes):
    members = {
        f"sets/tiny/{n}": f"sha256:{hashlib.sha256(c).hexdigest()}" for n, c in FILES.items()
    }
    download = {"url": url, "members": members, "labels_in": {"second.txt": "labels.txt"}} | changes
    entry = {"name": "tiny", "target": "3", "reading": {"header": 0}, "download": download}
    return small_plan(datasets=[entry]).datasets["tiny"].data


def assert_joined(task):
    data = read_dataset(task.source)
    assert_array_equal(data.X[:, 1], [i % 3 for i in range(12)] + [i % 4 for i in range(10)])
    assert_array_equal(data.y, [0] * 12 + [1] * 10)


@pytest.mark.parametrize("name", ["", "all.zip"])
def test_the_parts_are_fetched_and_joined(site, name):
    tiny = task(site[1] + name)
    download(tiny, IN_PLACE, offline=False)
    assert_joined(tiny)


@pytest.mark.parametrize(("name", "damaged"), [("", "second.txt"), ("all.zip", "all.zip")])
def test_a_damaged_part_leaves_no_copy_that_counts_as_complete(site, name, damaged):
    folder, url = site
    tiny, good = task(url + name), (folder / damaged).read_bytes()
    (folder / damaged).write_bytes(b"<html>Moved</html>")
    with pytest.raises(QbenchError, match=r"checksum.*discarded"):
        download(tiny, IN_PLACE, offline=False)
    assert tiny.source.download.find_copy() is None
    (folder / damaged).write_bytes(good)
    download(tiny, IN_PLACE, offline=False)
    assert_joined(tiny)


@pytest.mark.parametrize("place", ["sets/tiny", "tiny", "."])
def test_offline_names_the_files_and_then_finds_them(site, place, monkeypatch):
    tiny = task(site[1])
    download(tiny, IN_PLACE, offline=True)
    assert "first.Z, second.txt, labels.txt from http" in read_json(tiny.download_record)["reason"]
    Path("mine", place).mkdir(parents=True)
    for name, content in FILES.items():
        Path("mine", place, name).write_bytes(content)
    monkeypatch.setenv("QBENCH_DATA", "mine")
    assert_joined(tiny)


def test_two_archives_of_one_name_have_separate_cache_folders(site):
    tiny = task(site[1] + "all.zip")
    download(tiny, IN_PLACE, offline=False)
    other = task(site[1] + "other/all.zip", members={"first.Z": "md5:0"}, labels_in={})
    assert other.source.download.find_copy() is None


def test_own_files_under_a_built_in_name_inherit_nothing_but_a_mirror_does():
    own = {"target": "y", "download": {"url": "http://127.0.0.1/", "members": {"a": "md5:0"}}}
    mirror = {"download": {"url": "http://127.0.0.1/bank.zip"}}
    entries = [small_plan(datasets=[{"name": "bank"} | e]).dataset_entries for e in (own, mirror)]
    assert [entry["bank"].drop for entry in entries] == [[], ["duration"]]


def test_parts_that_do_not_fit_together_are_refused(site, monkeypatch):
    monkeypatch.setenv("QBENCH_DATA", str(site[0]))
    with pytest.raises(QbenchError, match=r"second\.txt has other columns than first\.Z"):
        read_dataset(task(site[1], labels_in={}).source)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"members": {"../a": "md5:0"}}, "relative"), ({"labels_in": {"a": "b"}}, "names 'a'")],
)
def test_an_invalid_entry_is_refused(changes, message):
    with pytest.raises(QbenchError, match=message):
        task("http://127.0.0.1/", **changes)


def test_the_suites_downloads_have_their_credits():
    plan = small_plan(**read_yaml("studies/suite.yaml"))
    downloaded = [entry for entry in plan.dataset_entries.values() if entry.download]
    assert len(downloaded) == 19
    assert all("doi:" in entry.credit for entry in downloaded)
