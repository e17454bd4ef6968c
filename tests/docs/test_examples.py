"""Run the examples of the manual and the README, as a reader would.

A comment on the line before a block changes that:

    <!-- not run: REASON -->    only parse the block
    <!-- server -->             leave the command running, and wait until it listens

A block whose first line is `# NAME.py` or `# NAME.yaml` is saved as that file.
"""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack, chdir, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from snakemake.cli import get_argument_parser
from support import ROOT
from typer.main import get_command

from qbench.cli.main import app
from qbench.study.config.home import bundled_studies

FIRST_STEPS = ROOT / "docs/first-steps.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?( *)```(\S*)[^\n]*\n(.*?)^\2```$", re.M | re.S)
# The port in the manual, which may be taken on this machine.
PORT = "5001"
TIMEOUT_SECONDS = 900


@dataclass
class Block:
    mark: str
    language: str
    code: str

    @property
    def file(self):
        found = re.match(r"# (\w+\.(?:py|yaml))\n", self.code)
        return found and found[1]

    @property
    def runs(self):
        return not self.mark.startswith("not run")


def blocks_in(text):
    """All blocks but printed output and Sphinx's directives."""
    found = [Block(mark, language, code) for mark, _, language, code in FENCE.findall(text)]
    return [block for block in found if not re.fullmatch(r"text|\{\w+\}", block.language)]


def blocks_of(page):
    return blocks_in(page.read_text(encoding="utf-8"))


def why_unchecked(block, others):
    if not block.runs:
        if not re.fullmatch(r"not run: \S.*", block.mark):
            return "no reason"
        return None if block.language in ("sh", "snakemake") else "cannot be parsed"
    if block.mark not in ("", "server"):
        return "unknown mark"
    if block.language not in ("sh", "python") and not block.file:
        return "cannot be run"
    users = [other.code for other in others if other.runs and other is not block]
    if block.file and not any(block.file in code for code in users):
        return "no example uses this file"
    return None


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("```sh\nls\n```", None),
        ("<!-- not run: slow -->\n```sh\nls\n```", None),
        ("<!-- not run -->\n```sh\nls\n```", "no reason"),
        ("<!-- not run: slow -->\n```json\n{}\n```", "cannot be parsed"),
        ("<!-- skip -->\n```sh\nls\n```", "unknown mark"),
        ("```\nls\n```", "cannot be run"),
        ("```yaml\nname: a\n```", "cannot be run"),
        ("```yaml\n# a.yaml\nname: a\n```", "no example uses this file"),
    ],
)
def test_a_block_that_nothing_checks_is_noticed(text, fault):
    (block,) = blocks_in(text)
    assert why_unchecked(block, [block]) == fault


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_block_is_run_or_says_why_not(page):
    blocks = blocks_of(page)
    assert {block.code: why for block in blocks if (why := why_unchecked(block, blocks))} == {}


def parse_command(words):
    """Raise unless the program, its options and the project's files that it names exist."""
    while words[0] == "./run" or re.match(r"[A-Z_]+=", words[0]):
        words = words[1:]
    match words:
        case ["qbench", name, *arguments]:
            get_command(app).commands[name].make_context(name, list(arguments))
            if name == "run" and "." not in arguments[0]:
                assert arguments[0] in bundled_studies()
        case ["snakemake", *arguments]:
            with chdir(ROOT):
                get_argument_parser().parse_args(arguments)
        case ["python", "-m", module, *_]:
            assert find_spec(module)
        case ["pip", "install", package]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            extras = re.findall(r"\w+", package.partition("[")[2])
            assert set(extras) <= project["optional-dependencies"].keys()
        case ["export" | "mkdir" | "echo" | "micromamba" | "seaweedfs/bin/weed", *_]:
            pass  # not ours, nor of the environment
        case [program, *_]:
            assert (Path(sys.executable).parent / program).exists() or (ROOT / program).is_file()
    for word in words:
        if word.startswith(("studies/", "profiles/", "benchmarks/")):
            assert (ROOT / word).exists()


@pytest.mark.parametrize(
    "line",
    [
        "qbench run a.csv --targt y",
        "qbench run no-such-study",
        "./run snakemake --no-such-option",
        "./run snakemake --configfile studies/none.yaml",
        "./run python -m benchmarks.none",
        "pip install qbench[none]",
        "./run no-such-program",
    ],
)
def test_a_wrong_command_is_noticed(line):
    with pytest.raises(BaseException):  # noqa: B017, PT011 (each parser has its own error)
        parse_command(line.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_that_are_not_run_can_be_parsed(page):
    for block in (block for block in blocks_of(page) if not block.runs):
        if block.language == "snakemake":
            Path("Snakefile").write_text(block.code.replace("path/to/qbench", str(ROOT)))
            assert "qbench_report" in run_in_bash("snakemake --list-rules")
            continue
        for line in block.code.replace("\\\n", " ").splitlines():
            parse_command(shlex.split(line, comments=True))


def start_in_bash(code, output):
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {
        "PATH": programs,
        "PYTHONPATH": str(ROOT / "src"),
        "QBENCH_OFFLINE": "1",
        "SLURM_CONF": os.devnull,
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "no_proxy": "127.0.0.1",
    }
    return subprocess.Popen(
        ["bash", "-euo", "pipefail", "-c", code],
        env=os.environ | variables,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def stop(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run_in_bash(code):
    with start_in_bash(code, subprocess.PIPE) as process:
        try:
            output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            stop(process)
    assert process.returncode == 0, f"{code}\n{output}"
    return output


def wait_until_it_listens(server, port):
    for _ in range(TIMEOUT_SECONDS):
        assert server.poll() is None, Path("server.log").read_text()
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(1)
    pytest.fail("The server did not start.")


def run_page(page):
    """Return what each block printed. A Python block gets a process of its own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    printed = []
    with ExitStack() as servers:
        for block in (block for block in blocks_of(page) if block.runs):
            code = block.code.replace(PORT, str(port))
            if block.file:
                Path(block.file).write_text(code, encoding="utf-8")
            elif block.mark == "server":
                with Path("server.log").open("w") as log:
                    server = start_in_bash(code, log)
                servers.callback(stop, server)
                wait_until_it_listens(server, port)
            elif block.language == "python":
                printed.append(run_in_bash(f"python -c {shlex.quote(code)}"))
            else:
                printed.append(run_in_bash(code))
    return printed


@pytest.fixture(scope="module")
def first_steps(tmp_path_factory):
    """The first page's folder, a copy of it, and what the page printed."""
    folder = tmp_path_factory.mktemp("reader")
    with chdir(folder):
        printed = run_page(FIRST_STEPS)
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "reader")
    return folder, copy, printed


@pytest.mark.slow
def test_the_first_steps_end_in_a_server_that_answers_as_predict_does(first_steps):
    _, copy, printed = first_steps
    served = pd.DataFrame(json.loads(printed[-1])["predictions"])
    written = pd.read_csv(copy / "new-predictions.csv").drop(columns="row")
    assert len(served) == 92
    pd.testing.assert_frame_equal(served, written)


OTHER_PAGES = [p for p in PAGES if p != FIRST_STEPS and any(b.runs for b in blocks_of(p))]


@pytest.mark.slow
@pytest.mark.parametrize("page", OTHER_PAGES, ids=lambda page: page.name)
def test_the_examples_run_after_the_first_steps(page, first_steps):
    # At the same path, because MLflow's database names its files by absolute paths.
    folder, copy, _ = first_steps
    shutil.rmtree(folder)
    shutil.copytree(copy, folder)
    with chdir(folder):
        printed = run_page(page)
    # A skipped cell is no error, but then the example has shown nothing.
    for file in folder.rglob("results/*/metrics.csv"):
        assert set(pd.read_csv(file)["status"]) == {"ok"}, printed
