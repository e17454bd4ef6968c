"""The report's explanations: of the scores from their entries, and of all else in glossary.yaml."""

from collections.abc import Collection
from pathlib import Path

from qbench.support.files import read_catalog
from qbench.verdicts.options import Scoring, score_entries

TERMS, ARGUMENTS, ENCODING, SHIFTS = read_catalog(Path(__file__).with_suffix(".yaml")).values()


def explain(scoring: Scoring, columns: Collection[str] | None = None) -> dict[str, str]:
    """The terms that these columns use, or else all. A column such as brier_change uses Brier."""
    clip = f"clipped at {scoring.log_loss_clip}" if scoring.log_loss_clip else "floored at 2⁻⁵²"
    values = dict(scoring) | {"log_loss_clip": clip}
    scores = {
        entry["title"]: entry["meaning"].format(**values)
        for name, entry in score_entries().items()
        if "meaning" in entry
        and (columns is None or any(f"{column}_".startswith(f"{name}_") for column in columns))
    }
    return scores | {
        term: entry["text"]
        for term, entry in TERMS.items()
        if columns is None or any(column in columns for column in entry["columns"])
    }
