"""Spare a local run's jobs their imports, which take longer than most of their fits.

A server imports the libraries and forks for each job. The process that Snakemake started is the
client: it gives the fork its streams, reports its outcome, and takes it along if it is killed.
A job that finds no server runs by itself.
"""

ADDRESS_VARIABLE = "QBENCH_WARM_SERVER"
STREAMS = (0, 1, 2)
# What the fork tells the client.
STARTED, SUCCEEDED = b"<", b">"
