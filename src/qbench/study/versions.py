"""The software behind a result."""

import platform
from importlib.metadata import PackageNotFoundError, version

PACKAGES = (
    "qbench", "numpy", "scipy", "scikit-learn", "pandas", "optuna", "keras", "tensorflow", "jax",
    "snakemake",
)  # fmt: skip


def installed_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions
