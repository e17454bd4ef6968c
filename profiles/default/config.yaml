# Snakemake loads this by itself, and it overrides --profile: put nothing here that a cluster
# must change.
keep-going: true # one failed cell does not stop the others
rerun-incomplete: true
scheduler: greedy
# A job's key covers its settings, its data and the versions of its code. qbench compares it with
# the job's record. Only with a storage plugin does Snakemake compare it, as a param.
rerun-triggers: [mtime, params]
