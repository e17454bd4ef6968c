"""The report's explanations of its terms, which glossary.yaml holds."""

from collections.abc import Collection
from pathlib import Path

from qbench.support.files import read_catalog
from qbench.verdicts.options import Scoring

TERMS, ARGUMENTS, ENCODING, SHIFTS = read_catalog(Path(__file__).with_suffix(".yaml")).values()


def explain(scoring: Scoring, columns: Collection[str] | None = None) -> dict[str, str]:
    """The terms that these columns use, or else all."""
    clip = f"clipped at {scoring.log_loss_clip}" if scoring.log_loss_clip else "floored at 2⁻⁵²"
    values = dict(scoring) | {"log_loss_clip": clip}
    return {
        term: entry["text"].format(**values)
        for term, entry in TERMS.items()
        if columns is None or any(column in columns for column in entry["columns"])
    }
