"""Studies in S3: the server of .ci/start-s3, and the Slurm nodes that share no disk."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import pandas as pd
import pytest
import yaml
from fault_drill import scores
from support import ROOT
from workflows import has_test_cluster, snakemake, start_command, write_study

import qbench
from qbench.support.storage.bucket import Bucket

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("weed"), reason="needs weed")]

# Those of .ci/start-s3.
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "test-access-4711", "AWS_SECRET_ACCESS_KEY": "test-secret-0815"}
SERVER = "http://127.0.0.1:8333"


def control(script, *arguments):
    as_root = ["sudo"] if script == "start-slurm" and os.geteuid() else []
    subprocess.run([*as_root, ROOT / ".ci" / script, *arguments], check=True, timeout=120)


@pytest.fixture(scope="module", autouse=True)
def stop_the_server_at_the_end():
    """After a kill and a restart, it can keep a core busy for the rest of the tests."""
    yield
    control("start-s3", "kill")


@pytest.fixture
def url(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "SNAKEMAKE_STORAGE_"))]:
        monkeypatch.delenv(name)
    # Nothing of the developer's own account, and no question to a cloud's metadata server.
    alone = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    alone |= {"AWS_ENDPOINT_URL": SERVER, "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (alone | CREDENTIALS).items():
        monkeypatch.setenv(name, value)
    control("start-s3")
    return f"s3://qbench-test/{uuid.uuid4().hex}"


def start_qbench(*arguments, **variables):
    return start_command([sys.executable, "-m", "qbench", *arguments], **variables)


def finish(run, expect=0):
    try:
        output = run.communicate(timeout=600)[0]
    finally:
        run.terminate()
    logs = (log.read_text()[-6000:] for log in Path().glob("qbench-storage/**/snakemake.log"))
    assert run.returncode == expect, "\n".join([output, *logs])
    return output


def mirror_of(url):
    return Path("qbench-storage", url.removeprefix("s3://"))


def files_with_credentials(url, *folders):
    bucket = Bucket(url, Path(tempfile.mkdtemp(dir=".")).absolute())
    assert all(map(bucket.download, bucket.stored("")))
    files = [file for folder in (Path(), *folders) for file in folder.rglob("*") if file.is_file()]
    secrets = [secret.encode() for secret in CREDENTIALS.values()]
    return [file for file in files if any(secret in file.read_bytes() for secret in secrets)]


@pytest.fixture
def hidden_from_nodes(monkeypatch):
    if not has_test_cluster():
        pytest.skip("needs the Slurm that .ci/start-slurm starts")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        monkeypatch.chdir(folder)
        yield
    control("start-slurm")


def profile_for_the_test_cluster():
    file = Path(shutil.copytree(ROOT / "profiles/slurm-s3", "profile"), "config.yaml")
    settings = yaml.safe_load(file.read_text().replace("partition=cpu", "partition=apart"))
    file.write_text(yaml.safe_dump(settings | {"seconds-between-status-checks": 1}))
    return file.parent


def wait_for_lines(trace, n_lines, run):
    while len(lines := trace.read_text().splitlines()) < n_lines:
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.2)
    return [line.split() for line in lines]


@pytest.mark.usefixtures("hidden_from_nodes")
def test_a_study_outlives_its_nodes_and_its_server(url, tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("traced_model.py"), "mine.py")
    pd.read_csv(ROOT / "src/qbench/data/sources/bundled/heart.csv.gz").to_csv(
        "own.csv", index=False
    )
    model = {"name": "mine", "estimator": "mine.py:Traced", "space": {"rate": {"float": [0.1, 1]}}}
    own = {"name": "own", "path": "own.csv", "target": "disease"}
    write_study(datasets=[own], models=[model, "nb", "ensemble"], calibrators=["temperature"])
    calm, trace = tmp_path / "calm", tmp_path / "trace"
    finish(start_qbench("run", "study.yaml", "--out", "calm", TRACE=str(calm), HANGS=""))
    n_calm = len(calm.read_text().splitlines())

    trace.touch()
    in_search, on_nodes = n_calm // 2, ["--out", url, "--profile", profile_for_the_test_cluster()]
    hangs = {"TRACE": str(trace), "HANGS": f"{in_search} {n_calm}", "TMPDIR": "/var/tmp"}
    run = start_qbench("run", "study.yaml", *on_nodes, **hangs)
    try:
        for line in (in_search, n_calm):
            node, _ = wait_for_lines(trace, line, run)[-1]
            time.sleep(4)  # for the last upload
            control("start-slurm", "kill", node)
            control("start-s3", "kill")
            time.sleep(5)
            control("start-s3")
            assert wait_for_lines(trace, line + 1, run)[line][0] != node
            control("start-slurm")
    except BaseException:
        run.terminate()
        raise
    output = finish(run)
    # Only the two epochs that were killed are run twice.
    assert len(trace.read_text().splitlines()) == n_calm + 2
    assert "Cells: 3 ok" in output
    assert scores(mirror_of(url)) == scores(Path("calm"))
    finish(start_qbench("run", "study.yaml", *on_nodes))
    log = (mirror_of(url) / "results/small/logs/snakemake.log").read_text()
    assert log.count("Nothing to be done") == 1
    finish(start_qbench("predict", "calm", "own.csv", "--model", "mine", "--out", "calm.csv"))

    # A machine that has nothing but the address, and the rows to predict.
    first = Path.cwd()
    monkeypatch.chdir(tmp_path)
    finish(start_qbench("predict", url, first / "own.csv", "--model", "mine", "--out", "s3.csv"))
    assert Path("s3.csv").read_text() == (first / "calm.csv").read_text()
    assert "results/small/models/own/mine/model.json" in Bucket(url, Path()).stored("results/")
    assert "report.html" in finish(start_qbench("report", url))
    with start_qbench("ui", url, "--no-browser") as ui:
        assert any("The runs are at http://127.0.0.1" in line for line in ui.stdout)
        ui.terminate()
    shutil.rmtree("qbench-storage")
    stored, undisturbed = (qbench.load(study).leaderboard() for study in (url, first / "calm"))
    assert stored["brier"].equals(undisturbed["brier"])
    assert files_with_credentials(url, first) == []


def test_snakemake_reports_a_failed_cell_and_rebuilds_a_damaged_file(url, monkeypatch):
    # As the plugin's own manual says.
    for name, variable in zip(("ACCESS_KEY", "SECRET_KEY"), CREDENTIALS, strict=True):
        monkeypatch.setenv(f"SNAKEMAKE_STORAGE_S3_{name}", CREDENTIALS[variable])
    unset = dict.fromkeys(CREDENTIALS, "wrong")
    write_study(models=["lr", {"name": "moody", "estimator": "faulty.Moody"}], time_limit="1h")
    storage = ["--default-storage-provider", "s3", "--default-storage-prefix", url]
    Path("raises").touch()
    output = snakemake(*storage, expect=1, **unset).output
    assert "Cells: 1 ok, 1 failed" in output
    assert "out of <b>luck</b>" in output

    Path("raises").unlink()
    bucket, name = Bucket(url, Path("other")), "results/small/cells/heart/lr/r0/predictions.parquet"
    bucket.download(name)
    os.truncate(bucket.folder / name, 100)
    bucket.upload([name])
    run = snakemake(*storage, **unset)
    assert run.jobs == {"Train heart × lr", "Train heart × moody"}
    assert "Cells: 2 ok" in run.output
    assert not Path("results").exists()
    assert files_with_credentials(url) == []


def test_a_wrong_address_or_key_gets_a_plain_message(url, monkeypatch):
    write_study()
    key, secret = CREDENTIALS.values()
    storage = ["--default-storage-provider", "s3", "--default-storage-prefix", url]
    storage += ["--storage-s3-access-key", key, f"--storage-s3-secret-key={secret}"]
    output = snakemake(*storage, expect=1).output
    assert "Snakemake logs its command line" in output
    assert files_with_credentials(url) == []

    def refusal(*arguments, **variables):
        return finish(start_qbench(*arguments, **variables), expect=1)

    assert "with --out" in refusal("run", "study.yaml", "--profile", "slurm-s3")
    assert "holds no finished study" in refusal("report", url)
    assert "no such bucket" in refusal("report", "s3://absent/folder")
    assert "Check AWS_ENDPOINT_URL" in refusal("report", url, AWS_SECRET_ACCESS_KEY="wrong")
    assert secret not in refusal("report", f"s3://me:{secret}@qbench-test/folder")
