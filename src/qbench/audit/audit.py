"""Assess and compare files of probabilities for the same rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qbench.audit.matching import label_key
from qbench.audit.scored_file import Layout, ScoredFile, read_scored_table
from qbench.metrics.inputs import check_groups
from qbench.metrics.weights import normalised, part
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import bare_name
from qbench.tables.table import open_table
from qbench.tables.values.spelling import ascending
from qbench.verdicts.assessing.assessment import Predictions, assess
from qbench.verdicts.contrasts import contrast
from qbench.verdicts.event import find_event
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.losses import Judge, ScoredRows
from qbench.verdicts.options import RAW, Scoring
from qbench.verdicts.outputs import Row, scored_rows
from qbench.verdicts.stakes import check_costs, check_stakes

DATASET = "audit"
SAME_ROWS = "Files are compared row by row: give them the same order, or audit each alone."


@dataclass(frozen=True)
class Audit:
    predictions: dict[str, Predictions]
    evidence: Evidence
    scoring: Scoring
    seed: int
    notes: list[str]
    warnings: list[str]

    def rows(self) -> list[Row]:
        """The rows of metrics.csv."""
        return [
            {"dataset": DATASET, "model": model, "calibrator": RAW, "status": "ok", **scores}
            for (model, _), scores in scored_rows(self.evidence, self.scoring).items()
        ]


def run_audit(
    paths: list[Path], layout: Layout, scoring: Scoring, seed: int, costs: Any = None
) -> Audit:
    """Call each model by its file's name; by its whole path where names are alike."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise QbenchError("The same file is given twice. Name each once.")
    stems, files = [bare_name(path) for path in paths], {}
    for stem, path in zip(stems, paths, strict=True):
        name = stem if stems.count(stem) == 1 else str(path)
        files[name] = read_scored_table(open_table(path, layout.reading), layout)
    return audit_files(files, layout, scoring, seed, costs)


def audit_files(
    files: dict[str, ScoredFile], layout: Layout, scoring: Scoring, seed: int, costs: Any = None
) -> Audit:
    """`files` is keyed by the models' names, and is emptied on the way."""
    key = label_key(*(file.classes for file in files.values()))
    # Taken last, the first file's spellings win.
    spellings = {key(c): c for file in reversed(files.values()) for c in file.classes}
    classes = ascending(list(spellings.values()))
    place_of = {key(label): place for place, label in enumerate(classes)}
    places = {name: [place_of[key(c)] for c in file.classes] for name, file in files.items()}
    labels = {name: np.array([*places[name], -1])[file.y] for name, file in files.items()}
    first, y = next(iter(files.values())), next(iter(labels.values()))
    alone = {spellings[key(file.only)] for file in files.values() if file.only is not None}
    event = find_event(classes, layout.positive, alone.pop() if len(alone) == 1 else None)
    positive = event.place
    matrix = None if costs is None else check_stakes(check_costs(costs), event)
    kept, warnings = y >= 0, []
    if not kept.all():
        warnings.append(f"Rows without a label were left out: {(~kept).sum():,} of {len(y):,}.")
    for name, file in files.items():
        _check_same_rows(first, file, y, labels.pop(name))
    numbered = [file.original_rows for file in files.values() if file.original_rows is not None]
    if numbered:
        order = np.random.default_rng(seed).permutation(len(y))
        one_of_each = order[np.unique(numbered[0][order], return_index=True)[1]]
        kept &= np.isin(np.arange(len(y)), one_of_each)
    if first.sample_weight is not None:
        kept &= first.sample_weight > 0
    weights = normalised(part(first.sample_weight, kept))
    grouped = [file.groups for file in files.values() if file.groups is not None]
    groups = check_groups(grouped[0][kept], kept.sum()) if grouped else None
    units = np.arange(kept.sum()) if groups is None else groups
    tested = ScoredRows(y[kept], np.zeros_like(units), units, weights)
    judge = Judge.of([tested], len(classes), seed, scoring, positive, matrix)

    predictions, notes = {}, []
    for name in list(files):
        # One at a time, since a file's own array may be large.
        file = files.pop(name)
        proba = np.zeros((kept.sum(), len(classes)))
        proba[:, places[name]] = file.proba[kept]
        predictions[name] = Predictions(y[kept], proba, seed, groups, positive, matrix, weights)
        notes += [f"{file.path.name}: {note}" for note in file.notes]
        warnings += [f"{file.path.name}: {warning}" for warning in file.warnings]
    for line in notes + [f"Warning: {warning}" for warning in warnings]:
        progress.announce(line)

    assessed = {name: {RAW: assess([rows], scoring)} for name, rows in predictions.items()}
    losses = {name: judge.losses([rows.proba]) for name, rows in predictions.items()}
    best = scoring.ranked_by.ranked({name: own[RAW]["scores"] for name, own in assessed.items()})[0]
    evidence = Evidence(
        classes=classes,
        assessed=assessed,
        contrasts=contrast(losses, judge, best),
        n_independent=int(units.max() + 1),
        n_resamples=scoring.n_resamples,
        positive=positive,
    )
    return Audit(predictions, evidence, scoring, seed, notes, warnings)


def _have_same_weights(first: ScoredFile, file: ScoredFile) -> bool:
    """Up to their unit, and to the digits that a file may have lost."""
    one, other = first.sample_weight, file.sample_weight
    if one is None or other is None:
        return one is other
    return np.allclose(one / one.mean(), other / other.mean(), rtol=1e-4, atol=0)


def _check_same_rows(first: ScoredFile, file: ScoredFile, y: np.ndarray, own: np.ndarray) -> None:
    if len(own) != len(y):
        difference = f"has {len(own):,} rows, and {first.path} has {len(y):,}"
    elif (own != y).any():
        difference = f"has another label than {first.path} in data row {(own != y).argmax() + 1}"
    elif unlike := [
        n for n, ids in file.identifiers.items() if first.identifiers.get(n, ids) != ids
    ]:
        difference = f"has other values of {unlike[0]!r} than {first.path}"
    elif not (first.groups is None or file.groups is None or (first.groups == file.groups).all()):
        difference = f"has other groups than {first.path}"
    elif not _have_same_weights(first, file):
        difference = f"has other weights than {first.path}"
    else:
        return
    raise QbenchError(f"{file.path} {difference}. {SAME_ROWS}")
