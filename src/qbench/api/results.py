"""The results of a study as a Python object, and the two functions that return one."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from qbench.api import handover, monitoring
from qbench.api.classifier import FinalModel, as_in_a_job, read_files
from qbench.api.frames import own_labels, stored_index
from qbench.api.models import choose_model, require_current, trust_study
from qbench.api.options import PathLike, RunOptions
from qbench.api.running import run_study
from qbench.orchestration.outcome import describe_cells
from qbench.report.contents import TABLES, is_filled
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE, DataTask
from qbench.study.results.cells import read_cell
from qbench.study.results.finished import choose, find_study, opened, read_verdicts
from qbench.study.results.records import Record, ScoresRecord
from qbench.study.training.calibration import recalibrate
from qbench.support import progress
from qbench.support.errors import QbenchError, suggest
from qbench.support.files import from_spreadsheet, working_in
from qbench.support.keywords import with_keywords
from qbench.support.redaction import printable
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


class Study(Results):
    """A finished study. `qbench.run` and `qbench.load` return it.

    A method needs `dataset` only if the study has several.

    Attributes
    ----------
    folder : Path
        The folder with report.html and the other result files.
    verdicts : dict
        For each data set's name, its part of verdicts.json. `sentences` has it in words.
    against : dict or None
        The comparison with TabArena's or the suite's scores, if the study asked for it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        with opened(self.folder) as plan:
            self._key = plan.keys["aggregate"]
            self._require(plan, "aggregate")
            remarks = {name: _remarks(data.record) for name, data in plan.datasets.items()}
        verdicts = read_verdicts(self.folder / "verdicts.json")
        self.against = verdicts.get("against")
        super().__init__(read_table(self.folder / "metrics.csv"), verdicts["datasets"], remarks)

    def predictions(
        self, model: str | None = None, *, calibrator: str = RAW, dataset: str | None = None
    ) -> pd.DataFrame:
        """Return the test predictions that a model was scored on.

        Parameters
        ----------
        model : str, optional
            By default, the recommended one.
        calibrator : str
            By default none, as in the leaderboard.

        Returns
        -------
        DataFrame
            One line for each test row and repeat, with the index of the frame that the row is
            from. `row` is its position there, from 0. Then come `repeat`, `fold`, `y_true`,
            `predicted`, and `p_<class>` for each class, and any sampling `weight`.
        """
        with self._opened() as plan:
            chosen = choose_model(plan, dataset, model, calibrator)
            data, classes = chosen.dataset, chosen.description["classes"]
            cell = read_cell(data.cells[chosen.model], IN_PLACE)
            if cell.status != "ok":
                raise QbenchError(f"{chosen.model} has no result any more. Run the study again.")
            entry = next((c for c in data.calibrators if c.name == chosen.calibrator), None)
            labels = pd.Series(own_labels(data.data.source, classes)).to_numpy()
            parts = []
            for repeat in range(len(cell.runs)):
                for number, fold in enumerate(cell.folds(repeat)):
                    rows, y, proba, weights = fold.test
                    proba = recalibrate(entry, fold, classes)[0] if entry else proba
                    columns = {"row": rows, "repeat": repeat, "fold": number, "y_true": labels[y]}
                    columns["predicted"] = labels[proba.argmax(axis=1)]
                    columns |= {f"p_{c}": p for c, p in zip(classes, proba.T, strict=True)}
                    columns |= {} if weights is None else {"weight": weights}
                    parts.append(pd.DataFrame(columns))
            table = pd.concat(parts).sort_values(["repeat", "row"])
            source = data.data.source
            if source.test_file:
                table["row"] -= _n_source_rows(data.data) - chosen.description["n_official_test"]
            index = stored_index(source.test_file or source.file)
        rows = table["row"].to_numpy()
        return table.set_axis(rows if index is None else index[rows])

    @as_in_a_job
    def model(
        self,
        name: str | None = None,
        *,
        calibrator: str | None = None,
        dataset: str | None = None,
        version: int | None = None,
    ) -> FinalModel:
        """Return a final model as a fitted scikit-learn classifier.

        By default it is the recommended model, with the calibrator that the study chose for it.
        The first call fits it and saves it. After `update`, it is the latest `version`.
        """
        with self._opened() as plan:
            chosen = choose_model(plan, dataset, name, calibrator).in_version(version, calibrator)
            saved = chosen.load()
            labels = own_labels(chosen.dataset.data.source, saved.spec.description["classes"])
        return FinalModel(read_files(saved.folder), chosen.calibrator, labels)

    # Each takes a folder as its first argument.
    monitor = monitoring.monitor
    update = monitoring.update
    card = handover.card
    register = handover.register
    export = handover.export

    def __fspath__(self) -> str:
        with self._opened():
            return str(self.folder)

    @contextmanager
    def _opened(self) -> Iterator[Plan]:
        with opened(self.folder) as plan:
            if plan.keys["aggregate"] != self._key:
                raise QbenchError(
                    f"A later run has replaced the results in {self.folder}. Open the new ones "
                    "with qbench.load, and give each study that you want to keep its own `out`."
                )
            yield plan

    def _report_folder(self) -> Path:
        with self._opened() as plan:
            self._require(plan, "report")
        return self.folder

    def _require(self, plan: Plan, rule: str) -> None:
        if not Record.current(plan.record(rule), plan.keys[rule]):
            raise QbenchError(
                f"The results in {self.folder} are unfinished or damaged. Run the study again, or "
                "`qbench report` on this folder for the models that have finished."
            )


@with_keywords
def run(frame_or_path: Any, target: Any = None, **options: Unpack[RunOptions]) -> Study:
    """Tune, train and judge models on your data, or run a study.

    The keywords are the options of `qbench run`. Calling it again does only what has changed or
    was left unfinished.

    Parameters
    ----------
    frame_or_path : DataFrame, Arrow table, ndarray or path
        A table of pandas, Polars or Arrow, a file of data, a study's YAML file, or the name of
        a bundled study.
    target : column name, Series or array
        The classes.

    Returns
    -------
    Study

    Raises
    ------
    QbenchError
        If the input is refused, or no model finishes. If only some fail, a warning names them.
    KeyboardInterrupt
        After an interrupt, once the jobs have stopped.
    """
    folder, plan, status = run_study(frame_or_path, target, options, lambda s: print(printable(s)))
    with working_in(folder):
        study, cells = Study(plan.folder), describe_cells(plan)
    if not study.verdicts:
        raise QbenchError(f"No model finished. Paths start at {folder.absolute()}.\n{cells}")
    if status:
        progress.announce(f"Warning: some jobs failed. {cells}")
    return study


def load(folder: PathLike, study: str | None = None, *, trust: bool = False) -> Study:
    """Open a finished study. `folder` is a run's output folder, or its s3:// URL.

    Name the `study` if it has several. Reading its results runs no stored estimator. Its `model`
    does, so estimator objects that someone else has stored need `trust=True` once.
    """
    results = find_study(Path(folder).expanduser(), study)
    if trust:
        with opened(results) as plan:
            trust_study(plan)
    return Study(results)


def _n_source_rows(task: DataTask) -> int:
    """With those that are left out. The result files number a test file's rows last."""
    require_current(task)
    with np.load(task.arrays) as arrays:
        return len(arrays["y"])


def _remarks(scores: Path) -> list[str]:
    """What a reader of the verdict must also know."""
    record = ScoresRecord.read(scores)
    of_data = record.dataset["warnings"] if record.dataset else []
    cells = {model: cell for model, cell in record.cells.items() if cell.status != "ok"}
    unfinished = [f"{model} {cell.status}: {cell.reason}" for model, cell in cells.items()]
    return [*unfinished, *(f"Warning: {warning}" for warning in of_data)]
