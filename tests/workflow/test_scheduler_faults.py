"""The cluster profiles, with stand-ins for Slurm's commands that run no job."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT, prepare_splits, small_plan
from workflows import snakemake, write_study

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.logs import failure_of

REASON = "sbatch: error: Batch job submission failed: Requested node configuration is not available"
REFUSED = f"refused the job: .*{REASON}'?. It asked for 6000 MB and 20 minutes"
# This cluster refuses over 5000 MB, and every job that it accepts runs out of time.
COMMANDS = {
    "sbatch": f"""
        asked=$(echo "$@" | sed -E 's/.*(--time=| -t )([0-9]+).*/\\2/')
        memory=$(echo "$@" | sed -E 's/.*--mem[= ]([0-9]+).*/\\1/')
        echo "$memory $asked" >>requests
        [ "$memory" -le 5000 ] || {{ echo "{REASON}" >&2; exit 1; }}
        echo "sbatch: warning: this is no real cluster" >&2
        echo $$ | tee -a accepted""",
    "squeue": """case "$*" in *--jobs=*) echo TIMEOUT ;; *) sed 's/$/|TIMEOUT/' accepted ;; esac""",
    "scontrol": "echo 'MinJobAge = 3600 sec'",
    "sinfo": "echo 'cpu*'",
    **dict.fromkeys(["sacct", "sacctmgr", "scancel", "sshare"], "exit 1"),
}
MODELS = [
    {"name": name, "resources": {"mem_mb": megabytes, "minutes_per_trial": 6}}
    for name, megabytes in {"lr": 1000, "dt": 3000, "nb": 6000}.items()
]
QUICK_SLURM = ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=1"]


def capped_copy(profile):
    """Take the caps out of their comment, as a user would, and set them to 8000 MB and 45 min."""
    config = Path(shutil.copytree(ROOT / "profiles" / profile, "profile"), "config.yaml")
    text = re.sub(r"# (resources:|  mem_mb:|  runtime:)", r"\1", config.read_text())
    config.write_text(text.replace("64000", "8000").replace("1440", "45"))
    return config.parent.absolute()


def search_on_stand_ins(profile, models):
    """Return Snakemake's output, each request as "MB minutes", and each cell's failure."""
    Path("bin").mkdir()
    for name, script in COMMANDS.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    write_study(models=models)
    plan = small_plan(models=models)
    prepare_splits(plan)

    options = ["--profile", capped_copy(profile), "--seconds-between-status-checks=1", "--no-hooks"]
    options += QUICK_SLURM * (profile == "slurm")
    targets = [task.search_record for task in plan.tasks]
    path = f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}"
    output = snakemake(*targets, *options, expect=1, PATH=path).output
    requests = sorted(Path("requests").read_text().splitlines())
    return output, requests, [failure_of(task, IN_PLACE) for task in plan.tasks]


@pytest.mark.slow
def test_a_job_that_slurm_refuses_asks_for_no_more_and_has_the_reason():
    _, requests, (failure,) = search_on_stand_ins("slurm", MODELS[2:])
    assert requests == ["6000 20"] * 3
    assert re.search(REFUSED, failure)


# Slurm's plugin waits a minute in all after the timeouts.
@pytest.mark.parametrize(
    "profile",
    [
        pytest.param("slurm", marks=pytest.mark.slow),
        pytest.param("cluster-generic", marks=pytest.mark.slow),
    ],
)
def test_retries_grow_up_to_the_caps_and_not_after_a_refusal(profile):
    output, requests, (timed_out, _, refused) = search_on_stand_ins(profile, MODELS)
    # 2 minutes to start, and 3 trials of 6.
    lr, dt = ["1000 20", "2000 40", "3000 45"], ["3000 20", "6000 40", "3000 20"]
    assert requests == sorted(lr + dt + ["6000 20"] * 3)
    # Together they pass the caps, which are for each job.
    assert "Execute 3 jobs" in output
    assert re.search(REFUSED, refused)
    if profile == "slurm":
        assert re.search("'TIMEOUT'.* It asked for 3000 MB and 45 minutes", timed_out)
    else:
        assert "as TIMEOUT" in output
