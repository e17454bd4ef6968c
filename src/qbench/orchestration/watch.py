"""Show how far a running study has come, from the files that its jobs leave."""

import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from qbench.orchestration.time_left import TimeLeft, Timing
from qbench.study.plan.planning import Plan
from qbench.study.results.logs import log_path, read_log
from qbench.support import progress

LINE_SECONDS = 15

# Takes the share that is done, and a line of text.
Show = Callable[[float, str], None]


def watch(plan: Plan, timing: Timing, snakemake: subprocess.Popen, launched: float) -> None:
    """Return once Snakemake has ended."""
    estimate, started = TimeLeft(plan, timing, launched), time.monotonic()
    with _progress_bar() as show:
        while snakemake.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(timeout=1)
            spent = time.monotonic() - started
            left, stage = estimate.update(spent), "Scoring, and writing the report"
            if estimate.pending:
                n_cells = len(plan.tasks)
                stage = f"Finished {n_cells - len(estimate.pending)} of {n_cells} cells"
            done = spent / (spent + left) if left else 0.99
            if embedding := _count_of_images(plan, launched):
                # The estimate knows nothing of a backbone's speed.
                (done, stage), left = embedding, None
            show(done, f"{stage}; {_duration(spent)} so far{_time_left(left)}")
    _pass_on_track_notes(plan, launched)


def _count_of_images(plan: Plan, launched: float) -> tuple[float, str] | None:
    """The share that is done and the last line, of a job that is computing features."""
    for name, dataset in plan.datasets.items():
        jobs = [f"embed/{dataset.data.folder.name}", f"shift/{name}"]
        for job, record in zip(jobs, (dataset.data.record, dataset.shift_record), strict=True):
            log = log_path(dataset.study, job)
            if log.exists() and log.stat().st_mtime > launched and not record.exists():
                *_, line, _ = "", *read_log(log)
                if count := re.search(r"([\d,]+) of ([\d,]+) images$", line):
                    n_done, n_all = (int(number.replace(",", "")) for number in count.groups())
                    return n_done / n_all, line
    return None


def _pass_on_track_notes(plan: Plan, launched: float) -> None:
    """They say if a saved model went to MLflow with its training rows."""
    if (log := log_path(plan.config.name, "track")) in logs_since(plan, launched):
        for line in read_log(log):
            if line.startswith("Note: "):
                progress.announce(line)


def _progress_bar() -> AbstractContextManager[Show]:
    console = Console(stderr=True)
    if console.is_jupyter:
        return _in_notebook()
    return _on_terminal(console) if console.is_terminal else _as_lines(console)


@contextmanager
def _in_notebook() -> Iterator[Show]:
    """One output that is replaced, since rich's own bar needs ipywidgets there."""
    from IPython.display import DisplayHandle

    def bar(done: float, text: str) -> dict[str, str]:
        return {"text/plain": text, "text/html": f'<progress value="{done:.3f}"></progress> {text}'}

    output, started = DisplayHandle(), time.monotonic()
    output.display(bar(0, "Starting"), raw=True)
    try:
        yield lambda done, text: output.update(bar(done, text), raw=True)
    finally:
        ended = f"The jobs ended after {_duration(time.monotonic() - started)}."
        output.update({"text/plain": ended}, raw=True)


@contextmanager
def _on_terminal(console: Console) -> Iterator[Show]:
    columns = BarColumn(25), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True) as bar:
        row = bar.add_task("Starting", total=1)
        yield lambda done, text: bar.update(row, completed=done, description=text)


@contextmanager
def _as_lines(console: Console) -> Iterator[Show]:
    last_line = time.monotonic()

    def show(_: float, text: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= LINE_SECONDS:
            console.out(text, highlight=False)
            last_line = time.monotonic()

    yield show


def logs_since(plan: Plan, moment: float) -> list[Path]:
    """The logs that jobs have written to since then."""
    recent = []
    for log in {*(plan.folder / "logs").rglob("*.log")} - {log_path(plan.config.name, "snakemake")}:
        with suppress(FileNotFoundError):
            recent += [log] * (log.stat().st_mtime > moment)
    return recent


def follow_logs(plan: Plan, snakemake: subprocess.Popen, launched: float) -> None:
    """Pass on the notes and warnings in the jobs' logs, and other lines now and then."""
    n_shown: Counter[Path] = Counter()
    is_running = True
    while is_running:
        with suppress(subprocess.TimeoutExpired):
            snakemake.wait(timeout=1)
        is_running = snakemake.returncode is None
        for log in logs_since(plan, launched):
            *lines, _ = read_log(log)
            for line in lines[n_shown[log] :]:
                is_message = line.startswith(("Note: ", "Warning: "))
                (progress.announce if is_message else progress.step)(line)
            n_shown[log] = len(lines)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return ", nearly done" if seconds < 5 else f", about {_duration(round(seconds, -1))} left"
