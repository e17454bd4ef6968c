"""A saved model as it predicts: its fits or its members, and its calibrators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench.calibrators.intercept import adjusted
from qbench.data.cells import unpack
from qbench.data.description import input_columns
from qbench.data.rows import Rows
from qbench.data.two_levels import TwoLevels
from qbench.saved.fits import StoredFit, held_out_part
from qbench.saved.spec import CODE, INNER, MEMBERS, ROWS, UPDATE_ROWS, Spec
from qbench.study.training.calibration import apply_calibrator, fit_calibrator
from qbench.study.training.fitting import Arrays, Fitted, Sample
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.verdicts.options import RAW

PREDICTION_BATCH = 20_000


def fit_calibrators(spec: Spec, rows: Arrays, folder: Path) -> dict[str, Any]:
    """`rows` has the arrays of training.npz."""
    calibrators = {}
    for entry in spec.calibrators:
        calibrators[entry.name], notes = fit_calibrator(
            entry, held_out_part(rows), spec.description["classes"], folder / CODE
        )
        for note in notes if entry.name == spec.calibrator else ():
            progress.announce(f"Warning: {note}")
    return calibrators


@dataclass(frozen=True)
class SavedModel:
    """An ensemble has `members`, and any other model is `fitted` itself."""

    spec: Spec
    folder: Path
    fitted: Fitted | None
    members: Sequence["SavedModel"]
    calibrators: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> Self:
        spec = Spec.read(folder)
        members = [cls.load(folder / MEMBERS / name) for name in spec.members]
        stored = StoredFit(spec, folder, folder)
        fitted, calibrators = stored.load()
        if calibrators is None:
            calibrators = fit_calibrators(spec, stored.rows(), folder)
        return cls(spec, folder.absolute(), fitted, members, calibrators)

    def stored_arrays(self) -> Arrays:
        """Read its rows and its held-out predictions. They may be large, so they are not kept."""
        return StoredFit(self.spec, self.folder, self.folder).rows()

    @cached_property
    def has_validation_rows(self) -> bool:
        """Whether it kept rows out to stop its training. Then it made the held-out predictions."""
        return len(self.stored_arrays().get("y_val", ())) > 0

    @cached_property
    def set_thresholds(self) -> dict[str, NDArray]:
        """By calibrator. `sets` adds each when it is first needed."""
        return {}

    def predict_proba(self, X: NDArray, calibrator: str = RAW) -> NDArray[np.float64]:
        """X is laid out like the data set's own array."""
        return self.updated(self.before_update(X, calibrator))

    def updated(self, proba: NDArray) -> NDArray[np.float64]:
        """Apply the intercept and slope from `qbench update`, if there are any."""
        return adjusted(proba, *self.spec.adjustment) if self.spec.adjustment else proba

    def before_update(self, X: NDArray, calibrator: str = RAW) -> NDArray[np.float64]:
        if not len(X):
            return np.empty((0, len(self.spec.description["classes"])))
        levels = self.two_levels
        if levels and not self.spec.has_rows and (levels.gaps(X).sum(axis=1) > 1).any():
            progress.announce(
                "Warning: some rows have gaps in several columns of two values. Without its "
                "training rows, the model fills each gap regardless of the others."
            )

        def calibrated(rows: NDArray) -> NDArray:
            by_fit = (self._raw(rows, j) for j in range(self.spec.n_inner_fits or 1))
            return apply_calibrator(self.calibrators[calibrator], *by_fit)

        return self._in_batches(self._raw if calibrator == RAW else calibrated, X)

    @cached_property
    def training_rows(self) -> NDArray:
        """The rows that the model was fitted on; for an ensemble, its largest member's."""
        if not self.spec.has_rows:
            raise QbenchError(
                f"This needs the training rows, and {self.folder} was exported without them. Name "
                "the study's folder."
            )
        if self.members:
            return max((member.training_rows for member in self.members), key=len)
        with np.load(self.folder / ROWS) as stored:
            return stored["X"][:, : len(self.spec.description["columns"]) or None]

    @cached_property
    def rows(self) -> Rows:
        """The training and validation rows, with their labels, and in a form for all members."""
        if not self.members:
            stored = Sample.from_arrays(self.stored_arrays())
            rest = stored.validation.arrays()
            both = {
                name: np.concatenate([getattr(stored.train, name), rest[name]]) for name in rest
            }
            return Rows(**both) if len(stored.validation) else stored.train
        wanted = {*input_columns(self.spec.description)}
        fitting = [
            member
            for member in self.members
            if member._takes_users_frame == self._takes_users_frame
            and wanted <= {*input_columns(member.spec.description)}
        ]
        if not fitting:
            raise QbenchError(
                f"No member of {self.spec.model} has stored all columns that the others read. Name "
                "one of them with --model."
            )
        return max((member.rows for member in fitting), key=len)

    @cached_property
    def update_arrays(self) -> Arrays:
        """The last update's cross-validated predictions, and any `later_rows`."""
        if not (self.spec.updates and self.spec.has_rows):
            return {}
        with np.load(self.folder / UPDATE_ROWS) as stored:
            return unpack(stored)

    @property
    def later_rows(self) -> list[Rows]:
        """Those that have served only for a new intercept or slope, if there are any."""
        return [Rows.from_arrays(self.update_arrays)] if "X" in self.update_arrays else []

    @cached_property
    def training_levels(self) -> NDArray:
        """The training rows, for the codes in their categorical columns.

        Without the rows, each such column has the right counts, in an order of its own.
        """
        if (level_counts := self.spec.level_counts) is None:
            return self.training_rows
        rng, n_rows = np.random.default_rng(0), max(map(sum, level_counts.values()), default=0)
        codes = np.zeros((n_rows, len(self.spec.description["columns"])))
        for i, name in enumerate(self.spec.description["columns"]):
            if counts := level_counts.get(name):
                codes[:, i] = rng.permutation(np.repeat([*range(len(counts) - 1), np.nan], counts))
        return codes

    @cached_property
    def two_levels(self) -> TwoLevels | None:
        columns, encoding = self.spec.description["columns"], self.spec.encoding
        # With an indicator for each level, a row can have neither.
        has_indicators = encoding and encoding.binary == "two_columns"
        if not any(columns.values()) or has_indicators or self._takes_users_frame:
            return None
        return TwoLevels.find(columns, self.training_levels)

    @property
    def _takes_users_frame(self) -> bool:
        """A pipeline gets gaps as they are, so an ensemble's other members fill their own."""
        return "frame_types" in self.spec.description

    def predict_by_fit(self, X: NDArray, inner: int) -> NDArray:
        """The raw probabilities of one of the fits that made the held-out predictions."""
        return self._in_batches(partial(self._raw, inner=inner), X)

    def _in_batches(self, predict: Callable[[NDArray], NDArray], X: NDArray) -> NDArray:
        def predict_all(rows: NDArray) -> NDArray:
            batches = list(gen_batches(len(rows), PREDICTION_BATCH))
            shown = progress.bar(batches, len(batches), "Predicting")
            return np.concatenate([predict(rows[batch]) for batch in shown])

        return self.two_levels.average(predict_all, X) if self.two_levels else predict_all(X)

    @cached_property
    def inner_fits(self) -> list[Fitted | None]:
        """Loaded only once a calibrator is used."""
        folders = (self.folder / INNER / str(j) for j in range(self.spec.n_inner_fits))
        return [StoredFit(self.spec, self.folder, folder).load()[0] for folder in folders]

    def _raw(self, X: NDArray, inner: int | None = None) -> NDArray:
        """The probabilities of the model itself, or of one of its inner fits if it has any."""
        if self.members:
            parts = []
            for member in self.members:
                raw = partial(member._raw, inner=inner)
                own = member.two_levels if self._takes_users_frame else None
                parts.append(own.average(raw, X) if own else raw(X))
            return np.average(parts, axis=0, weights=list(self.spec.members.values()))
        fits = self.inner_fits if inner is not None and self.inner_fits else [self.fitted]
        fitted = fits[(inner or 0) % len(fits)]
        assert fitted is not None
        return fitted.predict_proba(X)
