import os
from unittest.mock import patch

import pytest


@pytest.fixture(scope="module", autouse=True)
def _stay_on_this_machine():
    settings = {
        "QBENCH_OFFLINE": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "SLURM_CONF": os.devnull,
    }
    with patch.dict(os.environ, settings):
        yield
