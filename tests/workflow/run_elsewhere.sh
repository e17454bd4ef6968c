#!/usr/bin/env bash
# A "cluster" for test_snakemake_features.py: run the job script in an empty folder of its own.
# The job's id is its outcome, so `echo` serves as the status command.
cd "$(mktemp -d "$MACHINES/job.XXXXXX")" || exit
touch raises # faulty.Moody fails where this file is
bash "${@: -1}" >output 2>&1 && echo success || echo failed
