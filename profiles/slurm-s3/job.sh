#!/bin/sh
# Run a job in a new folder under $TMPDIR. Only a failed job leaves its output on the node.
folder=$(mktemp -d) && cd "$folder" || exit
trap '[ $? -ne 0 ] || rm -f "/tmp/qbench-$SLURM_JOB_ID.out"; rm -rf "$folder"' EXIT
trap 'exit 1' TERM
{exec_job}
