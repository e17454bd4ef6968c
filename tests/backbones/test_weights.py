"""Weights that are missing or cut short, in a folder and from a stand-in for the hub."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from qbench.data.images.backbones.embedding import identify
from qbench.support.errors import QbenchError

COMMIT = "c0" * 20
SNAPSHOT = Path("home/hub/models--some--model/snapshots", COMMIT)
INDEX, SHARDS = "model.safetensors.index.json", ["model-1.safetensors", "model-2.safetensors"]


def safetensors(name):
    tensor = {"dtype": "U8", "shape": [400], "data_offsets": [0, 400]}
    header = json.dumps({"__metadata__": {"format": "pt"}, name: tensor}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(400)


FILES = {
    "config.json": b'{"model_type": "vit"}',
    "preprocessor_config.json": b'{"size": 32}',
    INDEX: json.dumps({"weight_map": dict(zip("ab", SHARDS, strict=True))}).encode(),
} | {shard: safetensors(shard) for shard in SHARDS}


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *[(SHARDS[1], size) for size in (None, 0, 5, 30, -1)],
        (INDEX, -1),
        ("config.json", 3),
        ("preprocessor_config.json", None),
    ],
)
def test_a_folder_with_a_missing_or_cut_file_is_refused(name, size):
    for each, content in FILES.items():
        Path(each).write_bytes(content)
    assert identify(".")["name"] == str(Path.cwd())
    if size is None:
        Path(name).unlink()
    else:
        Path(name).write_bytes(FILES[name][:size])
    state = "missing" if size is None else "cut short"
    with pytest.raises(QbenchError, match=f"incomplete: {name} is {state}. Copy the folder again"):
        identify(".")


class Hub(BaseHTTPRequestHandler):
    """It breaks off each answer whose address ends with `server.cut`."""

    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        tags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        name = path.rpartition("/")[2]
        if "/resolve/" in path:
            body = files[name]
        elif "/tree/" in path:
            listed = [{"path": each, "size": len(files[each]), "oid": tags[each]} for each in files]
            body = json.dumps([entry | {"type": "file"} for entry in listed]).encode()
        else:
            body = json.dumps({"id": "some/model", "sha": COMMIT}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", tags.get(name, "0"))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:5] if path.endswith(self.server.cut) else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.cut = dict(FILES), ()
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


FETCH = """
import sys, time
from qbench.data.images.backbones import weights
time.sleep = lambda seconds: None
try:
    weights.hub_folder("some/model", offline=sys.argv[1] == "True")
except weights.QbenchError as error:
    print(f"{type(error).__name__}: {error}")
print("cached" if weights.is_cached("some/model") else "absent")
"""


def fetch(hub, offline=False):
    """In its own process, since the hub's library reads its address on import."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
    env["HF_HOME"] = str(Path("home").resolve())
    command = [sys.executable, "-c", FETCH, str(offline)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout.strip()


def assert_skipped(answer, cause):
    assert answer.startswith("NoWeightsError")
    assert cause in answer
    assert "The next run with internet downloads them" in answer
    assert answer.endswith("absent")


def assert_completed(hub):
    hub.cut = ()
    assert fetch(hub) == "cached"
    assert {file.name: file.read_bytes() for file in SNAPSHOT.iterdir()} == FILES


# The hub's library comes with QBENCH_EXTRAS=backbones.
@pytest.mark.slow
@pytest.mark.parametrize("cut", [SHARDS[1], "preprocessor_config.json", f"tree/{COMMIT}"])
def test_the_next_run_completes_a_cut_download(hub, cut):
    hub.cut = cut
    assert_skipped(fetch(hub), "the download failed")
    assert_skipped(fetch(hub, offline=True), "the run is offline")
    assert_completed(hub)


@pytest.mark.slow
def test_the_next_run_replaces_cut_files_in_the_cache(hub):
    assert_completed(hub)
    for name in (SHARDS[0], INDEX):
        (SNAPSHOT / name).write_bytes(FILES[name][:-1])
        assert_skipped(fetch(hub, offline=True), f"{name} is cut short")
    hub.cut = SHARDS[0]
    assert_skipped(fetch(hub), "the download failed")
    assert_completed(hub)


@pytest.mark.slow
def test_a_partial_snapshot_with_no_list_of_its_files_is_not_cached(hub):
    assert_completed(hub)
    shutil.rmtree(SNAPSHOT.parents[1] / "trees")
    (SNAPSHOT / SHARDS[0]).unlink()
    assert_skipped(fetch(hub, offline=True), f"{SHARDS[0]} is missing")
    hub.cut = f"tree/{COMMIT}"
    assert_skipped(fetch(hub), "the hub did not supply it")
    assert_completed(hub)


@pytest.mark.slow
def test_a_model_with_only_pickled_weights_is_an_error_and_no_skip(hub):
    hub.files = {"config.json": FILES["config.json"], "pytorch_model.bin": b"."}
    assert fetch(hub).startswith("QbenchError: some/model has no model.safetensors")
