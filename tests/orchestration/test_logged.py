import os
import subprocess
import sys
from pathlib import Path

JOB = """
import os
from qbench.orchestration.logged import logged
with logged("job.log"):
    raise ValueError(f"{os.environ['AWS_SECRET_ACCESS_KEY']} is refused")
"""


def test_an_error_that_quotes_a_secret_reaches_neither_the_log_nor_the_console():
    variables = os.environ | {"AWS_SECRET_ACCESS_KEY": "not-for-logs"}
    job = subprocess.run([sys.executable, "-c", JOB], env=variables, capture_output=True, text=True)
    log = Path("job.log").read_text()
    assert "Traceback" in log
    assert "[hidden] is refused" in job.stderr
    assert "not-for-logs" not in log + job.stderr
