#!/usr/bin/env bash
# Given a job's id, print "running", "success" or "failed".
state=$(squeue --noheader --states=all --format=%T --jobs="${1%%;*}" 2>&1)
case "$state" in
    COMPLETED) echo success ;;
    FAILED | CANCELLED | TIMEOUT | OUT_OF_MEMORY | NODE_FAIL | BOOT_FAIL | DEADLINE | PREEMPTED)
        echo "The scheduler ended job $1 as $state." >&2
        echo failed ;;
    # Slurm forgets a job minutes after its end. Snakemake then judges it by its output files.
    "" | *"Invalid job id"*) echo success ;;
    *) echo running ;;
esac
