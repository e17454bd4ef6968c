#!/usr/bin/env bash
# Let the environment import the qbench that runs the workflow, so that jobs run the hashed code.
set -euo pipefail
site=$("$CONDA_PREFIX/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$QBENCH_IMPORT_PATH" >"$site/qbench.pth"
