"""A logistic regression in the original units, and the steps from there to what `predict` gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench import calibrators
from qbench.data.cells import numbers_of
from qbench.data.encoding import MISSING_LEVEL
from qbench.saved.kept_rows import MIN_ANONYMOUS_ROWS
from qbench.saved.model import SavedModel
from qbench.study.training.fitting import Fitted
from qbench.verdicts.options import RAW


@dataclass(frozen=True)
class Equation:
    """`event` is the class whose risk it gives. Of more than two, each has its own sum."""

    model: SavedModel
    calibrator: str
    event: int | None

    @property
    def fits(self) -> list[Any]:
        return (self.calibrator != RAW and self.model.inner_fits) or [self.model.fitted]

    @property
    def labels(self) -> list[str]:
        classes = self.model.spec.description["classes"]
        return [f"“{label}”" for k, label in enumerate(classes) if self.event in (None, k)]

    @property
    def headings(self) -> list[str]:
        names = [f"Fit {j + 1}" for j in range(len(self.fits))] if self.fits[1:] else ["Value"]
        if self.event is not None:
            return names
        return [f"{name}, {label}" for name in names for label in self.labels]

    @property
    def terms(self) -> list[tuple[str, str, list[str]]]:
        """Each line's column, what the line is for, and its number under each heading."""
        lines = []
        for same in zip(*map(self._terms, self.fits), strict=True):
            names, texts, numbers = zip(*same, strict=True)
            lines.append((names[0], texts[0], [f"{n:.9g}" for n in np.concatenate(numbers)]))
        return lines

    def _terms(self, fit: Fitted) -> list[tuple[str, str, NDArray]]:
        # The encoder's attributes are a stored format, so they can be relied on.
        learned, description = vars(fit.encoder), self.model.spec.description
        weights = np.vstack([fit.estimator.coef_.T, fit.estimator.intercept_]).astype(float)
        if len(fit.known) == 2:
            weights = np.hstack([0 * weights, weights])
        by_class = np.zeros((len(weights), fit.n_classes))
        by_class[-1], by_class[:, fit.known] = -np.inf, weights
        if self.event is not None:
            by_class = by_class[:, [self.event]] - by_class[:, [1 - self.event]]
        left, intercept, terms = iter(by_class), by_class[-1], []
        categories = [name for name, own in description["columns"].items() if own is not None]
        for name, codes in zip(categories, learned["_levels"], strict=True):
            own = {code: next(left) for code in codes}
            lines, zero = self._levels(name), 0 * by_class[0]
            intercept = intercept + (reference := own.get(next(iter(lines)), zero))
            terms += [(name, text, own.get(code, zero) - reference) for code, text in lines.items()]
        numbers = [name for name, own in description["columns"].items() if own is None]
        slopes = [next(left) / scale for scale in learned["_scales"]]
        flags = {i: next(left) for i in learned["_flagged"]}
        flagged = {i for each in self.fits for i in vars(each.encoder)["_flagged"]}
        for i, (name, slope) in enumerate(zip(numbers, slopes, strict=True)):
            intercept = intercept - slope * learned["_means"][i]
            unit = "the days since 1970-01-01" if name in description["dates"] else "its value"
            terms.append((name, f"times {unit}", slope))
            terms.append((name, "value to use if missing", 0 * slope + learned["_medians"][i]))
            terms += [(name, "is missing", flags.get(i, 0 * slope))] * (i in flagged)
        return [("", "intercept", intercept), *terms]

    def _levels(self, name: str) -> dict[float, str]:
        """The lines of a category by their codes. The most common level is the reference."""
        columns, two = self.model.spec.description["columns"], self.model.two_levels
        levels = columns[name] or []
        codes = numbers_of(self.model.rows.X[:, [[*columns].index(name)]])
        counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(levels))
        lines: dict[float, str] = {}
        for code in np.argsort(-counts, kind="stable"):
            is_named = counts[code] >= MIN_ANONYMOUS_ROWS or len(levels) <= 2
            label = f"“{levels[code]}”" if is_named else "a rare category, which is not named"
            lines[code] = f"is {label}" + " (reference)" * (not lines)
        if two and name in two.names:
            return lines
        return lines | {MISSING_LEVEL: "is missing", np.inf: "is any other category"}

    @property
    def steps(self) -> Iterator[str]:
        each_fit, is_binary = " for each fit" * (len(self.fits) > 1), self.event is not None
        yield (
            f"Add up the intercept and the lines that apply to the row{each_fit}"
            f"{'' if is_binary else ', once for each class'}. Call that z."
        )
        if is_binary:
            yield f"The risk of {self.labels[0]} is p = expit(z) = 1 / (1 + exp(-z))."
        else:
            yield "Each class gets exp(z). Divide these by their sum, which gives each class's p."
        if self.calibrator != RAW:
            yield from self._calibration(self.model.calibrators[self.calibrator])
        if each_fit:
            yield "Take the mean of p over the fits."
        if (two := self.model.two_levels) and two.names:
            columns, last = self.model.spec.description["columns"], two.codes.max(axis=0)
            named = zip(two.names, last.astype(int), (two.codes == last).mean(axis=0), strict=True)
            yield (
                "If a column of two categories has neither, do all this for both, and take the "
                "weighted mean of p. The weight is "
                + "; ".join(f"{s:.9g} for “{(columns[n] or [])[c]}” in “{n}”" for n, c, s in named)
                + ". With gaps in several such columns, use qbench."
            )
        if adjustment := self.model.spec.adjustment:
            slope, intercepts = adjustment
            yield from self._linear(slope * np.eye(len(intercepts)), np.array(intercepts), "Update")

    def _linear(self, weights: NDArray, intercepts: NDArray, title: str) -> Iterator[str]:
        """The steps of softmax(weights · ln p + intercepts)."""
        if (k := self.event) is not None:
            own, other = (weights[k] - weights[1 - k])[[k, 1 - k]]
            yield f"{title}: p becomes {_curve(own, -other, intercepts[k] - intercepts[1 - k])}."
            return
        for label, row, intercept in zip(self.labels, weights, intercepts, strict=True):
            pairs = zip(row, self.labels, strict=True)
            parts = "".join(f" {_signed(w)} × ln(p of {c})" for w, c in pairs if w)
            yield f"{title}: {label} gets exp({intercept:.9g}{parts})."
        yield "Divide these by their sum, which gives each class's new p."

    def _calibration(self, fitted: Any) -> Iterator[str]:
        kind, n_classes = type(fitted), len(self.model.spec.description["classes"])
        if kind is calibrators.Temperature:
            weights = np.eye(n_classes) / fitted.temperature_
            yield from self._linear(weights, np.zeros(n_classes), "Calibrate")
        elif kind is calibrators.Dirichlet:
            yield from self._linear(fitted.weights_, fitted.intercept_, "Calibrate")
        elif kind.__module__.startswith(calibrators.__name__):
            # Of two classes, the curve is the second's.
            curves = (_in_words(kind, curve, self.event == 0) for curve in fitted.curves_)
            if self.event is not None:
                yield f"Calibrate: p becomes {next(curves)}."
                return
            for label, curve in zip(self.labels, curves, strict=True):
                yield f"Calibrate: from its own p, {label} gets {curve}."
            yield "Divide these by their sum, which gives each class's new p."
        else:
            yield f"Calibrate: apply your own calibrator, {self.calibrator}, to p."


def _curve(a: float, b: float, c: float) -> str:
    return f"expit({a:.9g} × ln(p) {_signed(-b)} × ln(1 - p) {_signed(c)})"


def _signed(number: float) -> str:
    return f"{'-' if number < 0 else '+'} {abs(number):.9g}"


def _in_words(kind: type, curve: NDArray, is_mirrored: bool) -> str:
    if kind in (calibrators.Platt, calibrators.Beta):
        a, b, c = curve[0], curve[-2], curve[-1]
        return _curve(b, a, -c) if is_mirrored else _curve(a, b, c)
    p, q = curve
    if kind is calibrators.Isotonic:
        how = "the value on straight lines through these points, which is flat outside them"
        p, q = (1 - p[::-1], 1 - q[::-1]) if is_mirrored else (p, q)
    else:
        how = "the second number of the first pair whose first number is at least p"
        p, q = (1 - np.append(0, p[:-1])[::-1], 1 - q[::-1]) if is_mirrored else (p, q)
    return f"{how}: " + ", ".join(f"({x:.12g}, {y:.9g})" for x, y in zip(p, q, strict=True))
