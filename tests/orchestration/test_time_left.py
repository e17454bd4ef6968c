"""The estimate of the time left, and how it is shown."""

import io

import pytest
from rich.console import Console
from support import small_plan

from qbench.orchestration.budget import durations
from qbench.orchestration.budget.time_left import TimeLeft
from qbench.orchestration.budget.watch import _as_lines
from qbench.study.results.logs import FAILURE_MARK, cell_logs
from qbench.support.files import write_text


@pytest.fixture
def plan(monkeypatch):
    """Two cells whose searches take the same time, beside which all else takes none."""
    monkeypatch.setattr(durations, "cell", lambda *_: (1e6, 0))
    return small_plan(models=["lr", "nb"])


def test_the_estimate_follows_the_finished_work(plan):
    estimate, (first, second) = TimeLeft(plan, cores=1, launched=0), plan.tasks
    assert estimate.update(spent=50) is None
    write_text(cell_logs(first)["search"], "heart × lr: fold 1 of 2, trial 2 of 4\n")
    assert estimate.update(spent=100) == pytest.approx(700, abs=1)
    # On a busy machine, the same work has taken longer.
    assert estimate.update(spent=200) == pytest.approx(1400, abs=1)
    write_text(first.record, "")
    assert estimate.update(spent=300) == pytest.approx(300, abs=1)
    write_text(cell_logs(second)["search"], f"{FAILURE_MARK}no luck\n")
    assert estimate.update(spent=400) < 1
    assert not estimate.pending


def test_a_free_core_does_not_shorten_the_last_cell(plan):
    estimate, (first, second) = TimeLeft(plan, cores=2, launched=0), plan.tasks
    write_text(first.record, "")
    write_text(cell_logs(second)["search"], "heart × nb: fold 1 of 2, trial 2 of 4\n")
    assert estimate.update(spent=100) == pytest.approx(300, abs=1)


def test_without_a_terminal_only_news_get_a_line():
    with _as_lines(Console(file=(printed := io.StringIO()))) as show:
        for spent in range(240):
            show(0, "Finished 1 of 2 cells", spent, 120 + spent / 10)
        show(0, "Finished 1 of 2 cells", 240, 600)
        show(0, "Scoring", 300, 600)
    assert printed.getvalue().splitlines() == [
        "Finished 1 of 2 cells; 15 s so far, about 2 min left",
        "Finished 1 of 2 cells; 4 min so far, about 10 min left",
        "Scoring; 5 min so far, about 10 min left",
    ]
