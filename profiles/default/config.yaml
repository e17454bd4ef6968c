# Snakemake loads this by itself, and it overrides --profile: put nothing here that a cluster
# must change.
keep-going: true # one failed cell does not stop the others
rerun-incomplete: true
scheduler: greedy
# Each job's key is a param, and covers its settings, its data and the versions of its code.
rerun-triggers: [mtime, params]
