"""What `qbench monitor` found, as an object, as text, as HTML and as JSON."""

from dataclasses import asdict, dataclass
from html import escape
from typing import Any

import pandas as pd

# The scores that are shown, where the model and the rows give them.
TITLES = {
    "brier": "Brier",
    "log_loss": "Log-loss",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "ece": "ECE",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "oe_ratio": "O:E",
}
COLUMN_FIELDS = ["name", "drifted", "size", "magnitude", "change", "pvalue"]
MAX_LISTED = 20
MOVE_HEADER = ("Column", "Move", "What changed")
SCORE_HEADER = ("Score", "Now (95% interval)", "In the study")

Row = tuple[str, str, str]


@dataclass(frozen=True, repr=False)
class Monitoring:
    """How new rows differ from those that a model was made on.

    Attributes
    ----------
    drifted : list of str
        The columns that have moved, the largest move first.
    model, calibrator : str
        What made the predictions.
    version : int
        It is 1 until `update` makes another.
    n_rows, n_training_rows : int
        The sizes of the two samples.
    columns : list of dict
        Every column of the model, those that moved first.
    predictions : dict
        Whether the probabilities have `moved`, and their means.
    labelled : dict or None
        Whether the model is `miscalibrated`, and its `scores`. None if no row has a label.
    sentences : dict
        The findings in words, by topic.
    notes : list of str
        What limits them.
    """

    drifted: list[str]
    model: str
    calibrator: str
    version: int
    n_rows: int
    n_training_rows: int
    columns: list[dict[str, Any]]
    predictions: dict[str, Any]
    labelled: dict[str, Any] | None
    sentences: dict[str, str]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return asdict(self)

    def column_table(self) -> pd.DataFrame:
        """Return one row for each column, with how much it has moved."""
        return pd.DataFrame(self.columns, columns=COLUMN_FIELDS).set_index("name")

    def score_table(self) -> pd.DataFrame:
        """Return the scores now and in the study, with 95% intervals. Without labels, no rows."""
        scores = self.labelled["scores"] if self.labelled else {}
        ends = {"value": "", "low": "_low", "high": "_high"}
        columns = {
            when + end: [(score[when] or {}).get(key) for score in scores.values()]
            for when in ("now", "expected")
            for key, end in ends.items()
        }
        return pd.DataFrame(columns, pd.Index(scores, name="score"), dtype=float)

    def lines(self) -> list[str]:
        """Return the text, with one paragraph or row of a table on each line."""
        said, (moves, unlisted, scores) = self.sentences, self._listed()
        lines = [said["rows"], "", said["columns"]]
        lines += [f"  {name!r} ({size}): {change}" for name, size, change in moves]
        lines += [f"  {text}" for text in unlisted]
        lines += ["", said["predictions"], "", said["labelled"]]
        if scores:
            rows = [SCORE_HEADER, *scores]
            widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
            lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return lines + [""] * bool(self.notes) + [f"Note: {note}" for note in self.notes]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        said, (moves, unlisted, scores) = self.sentences, self._listed()
        page = _paragraphs(said["rows"], said["columns"]) + _html_table(MOVE_HEADER, moves)
        page += _paragraphs(*unlisted, said["predictions"], said["labelled"])
        page += _html_table(SCORE_HEADER, scores) + _paragraphs(*(f"Note: {n}" for n in self.notes))
        # These classes keep MathJax from reading a user's $ as the start of a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'

    def _listed(self) -> tuple[list[Row], list[str], list[Row]]:
        """The largest moves, a line on any others, and the scores."""
        moved, n_more = self.columns[: len(self.drifted)], len(self.drifted) - MAX_LISTED
        scores = self.labelled["scores"] if self.labelled else {}
        return (
            [(each["name"], each["magnitude"], each["change"]) for each in moved[:MAX_LISTED]],
            [f"and {n_more:,} more, with smaller moves"] if n_more > 0 else [],
            [(TITLES[k], _cell(v["now"]), _cell(v["expected"])) for k, v in scores.items()],
        )


def _paragraphs(*texts: str) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def _html_table(header: Row, rows: list[Row]) -> str:
    table = pd.DataFrame(rows, columns=header).to_html(index=False, justify="left")
    return table.replace("<td>", '<td style="text-align: left">') if rows else ""


def _cell(score: dict[str, float | None] | None) -> str:
    if score is None:
        return "-"
    interval = "" if score["low"] is None else " ({low:.3f} to {high:.3f})"
    return ("{value:.3f}" + interval).format(**score)
