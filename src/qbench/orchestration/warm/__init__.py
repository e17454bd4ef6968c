"""Spare a local run's jobs their imports, which take longer than most of their fits.

A server imports the libraries and forks for each job. The process that Snakemake started is the
client: it gives the fork its streams and a lifeline, and reports its outcome. A job that finds no
server runs by itself.
"""

ADDRESS_VARIABLE = "QBENCH_WARM_SERVER"
STREAMS = (0, 1, 2)
# The fork answers with a line that has its process id, and with this if the job has succeeded.
SUCCEEDED = b">"
