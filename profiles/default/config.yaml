# Snakemake loads this by itself, and it overrides --profile: put nothing here that a cluster
# must change.
keep-going: true # one failed cell does not stop the others
rerun-incomplete: true
scheduler: greedy
# Code is left out: its hash is in the params, and a mere reinstall must not retrain anything.
rerun-triggers: [mtime, params, input]
