"""Image networks in Keras. They use only Keras operations, so they run on any backend."""

import os

# TensorFlow reads these when it is imported. It leaves oneDNN off on some processors where
# convolutions run three times as fast with it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# Both backends would reserve most of a GPU that another job may share.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Or a GPU adds in any order, and one seed gives other weights in each run. The user's flags win.
os.environ["XLA_FLAGS"] = f"--xla_gpu_deterministic_ops=true {os.environ.get('XLA_FLAGS', '')}"

from qbench.neural.lenet import LeNet5, LeNet5QMDM
from qbench.neural.network import ImageNetwork
from qbench.neural.qmdm import QMDM

__all__ = ["QMDM", "ImageNetwork", "LeNet5", "LeNet5QMDM"]
