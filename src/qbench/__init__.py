"""On this data, whose probabilities can I trust?

`run` trains and judges classifiers, `load` opens a finished study, and `compare` judges
probabilities that you already have. `StudyClassifier` is a study as a scikit-learn classifier.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from qbench.support.errors import QbenchError

__all__ = ["QbenchError", "Study", "StudyClassifier", "compare", "load", "run"]

if TYPE_CHECKING:
    from qbench.api.comparing import compare
    from qbench.api.results import Study, load, run
    from qbench.api.study_classifier import StudyClassifier
else:
    # Imported on first use: every job and `qbench --help` pay for what this file imports.
    _MODULES = dict.fromkeys(["Study", "load", "run"], "results")
    _MODULES |= {"compare": "comparing", "StudyClassifier": "study_classifier"}

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'qbench' has no attribute {name!r}")
        return getattr(import_module(f"qbench.api.{_MODULES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
