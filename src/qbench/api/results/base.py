"""What a study and a comparison share: a leaderboard, tables and figures."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from qbench.api.display import printable
from qbench.report.contents import TABLES, is_filled
from qbench.study.results.finished import choose
from qbench.support.errors import QbenchError, suggest
from qbench.support.files import from_spreadsheet
from qbench.verdicts.options import COMPARED, RAW
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.wording.words import SHOWN_AS

LEADERBOARD = ["dataset", "model", "brier", "brier_low", "brier_high", "against_best", "log_loss"]
LEADERBOARD += ["accuracy", "auc", "ece", "ece_floor", "miscalibration"]
# These stay text even where they look like numbers.
TEXT_COLUMNS = {"dataset", "model", "title", "calibrator", "positive_class"} | {
    key
    for table in TABLES.values()
    for key, column in table["columns"].items()
    if column.get("is_name") or column.get("is_text")
}


class Picture:
    """A figure of the report. A notebook shows it, and `path` is its file."""

    def __init__(self, path: Path) -> None:
        self.path, self._content = path, path.read_bytes()

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<figure {self.path.stem}>"

    def _repr_svg_(self) -> str | None:
        return self._content.decode() if self.path.suffix == ".svg" else None

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        if self.path.suffix != ".png":
            return None
        # The file has the resolution for print. Its header gives the width.
        return self._content, {"width": int.from_bytes(self._content[16:20]) // 2}


class Results:
    """`verdicts` has each data set's part of verdicts.json, and `remarks` what else to show."""

    def __init__(
        self, metrics: pd.DataFrame, verdicts: dict[str, Verdict], remarks: dict[str, list[str]]
    ) -> None:
        self._metrics, self.verdicts, self._remarks = metrics, verdicts, remarks

    def leaderboard(self) -> pd.DataFrame:
        """Return the finished models without a calibrator, with the best primary score first."""
        finished = self._metrics.query("status == 'ok' and calibrator == @RAW")
        boards, shown = [], list(LEADERBOARD)
        for name, verdict in self.verdicts.items():
            primary = COMPARED[verdict.get("primary", "brier")]
            rows = finished[finished["dataset"] == name]
            rows = rows.sort_values([primary.column, "model"], ascending=[primary.sign > 0, True])
            shown += [primary.column] * (primary.name == "net_benefit")
            standings = [verdict["standings"][model][RAW] for model in rows["model"]]
            words = pd.DataFrame(standings, rows.index, ["against_best", "miscalibration"])
            boards.append(rows.assign(**words.replace(SHOWN_AS)))
        board = pd.concat(boards or [finished], ignore_index=True)
        return board.reindex(columns=list(dict.fromkeys(shown)))

    def table(self, name: str, *, dataset: str | None = None) -> pd.DataFrame:
        """Return one of the report's tables, such as "scores". "metrics" is all of metrics.csv."""
        if name == "metrics":
            names = self._metrics["dataset"]
            wanted = [choose("dataset", dataset, list(self.verdicts))] if dataset else names
            return self._metrics[names.isin(wanted)].reset_index(drop=True)
        return read_table(self._find("table", name, dataset, ".csv"))

    def figure(self, name: str, *, dataset: str | None = None) -> Picture:
        """Return one of the report's figures, such as "reliability" or "models/lr/classes"."""
        svg = self._find("figure", name, dataset, ".svg")
        return Picture(png if (png := svg.with_suffix(".png")).exists() else svg)

    def _report_folder(self) -> Path:
        raise NotImplementedError

    def _find(self, kind: str, name: str, dataset: str | None, suffix: str) -> Path:
        folder = self._report_folder() / f"{kind}s"
        files = {path.stem: path for path in folder.glob(f"*{suffix}")}
        if name not in files and self.verdicts:
            folder /= choose("dataset", dataset, list(self.verdicts))
            own = sorted(folder.rglob(f"*{suffix}"), key=lambda path: (len(path.parts), path))
            files |= {path.relative_to(folder).with_suffix("").as_posix(): path for path in own}
        filled = [each for each, path in files.items() if is_filled(path)]
        if name not in filled:
            raise QbenchError(f"These results have no {kind} {name!r}. {suggest(name, filled)}")
        return files[name]

    def _parts(self) -> Iterator[tuple[str, pd.DataFrame, list[str]]]:
        board = self.leaderboard()
        for name, remarks in self._remarks.items():
            sentences = self.verdicts[name]["sentences"].values() if name in self.verdicts else ()
            rows = board[board["dataset"] == name].drop(columns="dataset").round(3)
            yield name, rows, [*sentences, *remarks]

    def __repr__(self) -> str:
        lines = []
        for name, rows, sentences in self._parts():
            primary = self.verdicts[name].get("primary", "brier") if name in self.verdicts else ""
            score = COMPARED[primary].column if primary == "net_benefit" else primary or "brier"
            short = rows[["model", score, "against_best", "ece", "miscalibration"]]
            table = short.to_string(index=False).splitlines() if len(rows) else []
            lines += ["", f"{type(self).__name__}: {name}", *table, *sentences]
        return "\n".join(map(printable, lines[1:]))

    def _repr_html_(self) -> str:
        parts = []
        for name, rows, sentences in self._parts():
            parts += [f"<h4>{escape(name)}</h4>", rows.to_html(index=False) if len(rows) else ""]
            parts += [f"<p>{escape(sentence)}</p>" for sentence in sentences]
        # These classes keep MathJax from reading a user's $ as the start of a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def read_table(path: Path) -> pd.DataFrame:
    types = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    columns = {n: c if is_numeric_dtype(c) else c.map(from_spreadsheet) for n, c in table.items()}
    return pd.DataFrame(columns)
