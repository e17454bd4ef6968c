"""Read a data set's scores as the verdicts need them."""

from qbench.study.results.records import ScoresRecord
from qbench.verdicts.columns import RAW
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import Scoring


def gather_evidence(record: ScoresRecord, options: Scoring) -> Evidence | None:
    """Return None if no model finished."""
    cells = {model: cell for model, cell in record.cells.items() if cell.assessed}
    if not cells or record.dataset is None:
        return None
    longest = max(cells.values(), key=lambda cell: len(cell.folds))
    has_folds = len(longest.folds) > len(longest.assessed[RAW]["repeats"])
    return Evidence(
        classes=record.dataset["classes"],
        assessed={model: cell.assessed for model, cell in cells.items()},
        contrasts=record.contrasts,
        n_independent=record.n_independent,
        n_folds=len(longest.folds) if has_folds else None,
        n_resamples=options.n_resamples,
    )
