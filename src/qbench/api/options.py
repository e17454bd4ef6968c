"""The options that the command line and Python share. `--help` imports this module.

A new option is one field here. If it has a key in a study, the settings must know that key.
"""

import csv
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from qbench.support.errors import QbenchError
from qbench.support.keywords import Kind, Option, as_config

if TYPE_CHECKING:
    from qbench.tables.reading import Reading

PathLike = str | os.PathLike[str]


def as_names(given: Any) -> list[str]:
    """Text is split at commas. A name that holds one is given in double quotes."""
    if isinstance(given, str):
        names = next(csv.reader([given], skipinitialspace=True), [])
        return [name.strip() for name in names if name.strip()]
    return list(map(str, given)) if isinstance(given, Iterable) else [str(given)]


def split_each(repeated: list[str] | None) -> list[str]:
    """Split each use of a flag that may be repeated."""
    return [name for listed in repeated or () for name in as_names(listed)]


def _code_names(given: Any) -> list[str]:
    listed = given if isinstance(given, list | tuple) else [given]
    if objects := [each for each in listed if hasattr(each, "fit") or isinstance(each, dict)]:
        raise QbenchError(
            f"calibrators: expected names, got {objects[0]!r}. Jobs run in other processes, so "
            "give an import path, or file.py:Class. Set its arguments in a study's file."
        )
    return as_names(given)


def _markers(given: Any) -> list[str] | None:
    """A marker may hold a comma, so text is not split."""
    return [given] if isinstance(given, str) else as_names(given) or None


def _plain(number: Any) -> Any:
    """YAML cannot hold NumPy's integers."""
    return number.tolist() if hasattr(number, "tolist") else number


def _text(given: Any) -> str | None:
    return str(given) or None


Names = str | Iterable[Any] | None
LISTED = "list of str, or text with commas"

Text = Annotated[str | None, Kind("str")]
Place = Annotated[PathLike | None, Kind("str or path", _text)]
Label = Annotated[Any, Kind("label", _text)]
Column = Annotated[str | int | None, Kind("column name", _text, flag={"metavar": "COLUMN"})]
_REPEATABLE = {"metavar": "A,B", "callback": split_each}
Columns = Annotated[Names, Kind(LISTED, lambda v: as_names(v) or None, list[str], _REPEATABLE)]
Code = Annotated[Names, Kind(LISTED, _code_names, flag={"metavar": "A,B"})]
Markers = Annotated[Names, Kind("str or list of str", _markers, list[str])]
Count = Annotated[int | None, Kind("int", _plain, int, {"min": 1})]
FromZero = Annotated[int | None, Kind("int", _plain, int, {"min": 0})]
Switch = Annotated[bool | None, Kind("bool", lambda v: bool(v) or None, bool, default=False)]
# It has no default of its own, so the command line also has its --no-... form.
OnOrOff = Annotated[bool | None, Kind("bool", bool, bool)]

Trust = Annotated[
    Switch, Option("Load estimator objects that someone else has stored. That runs their code.")
]

_of_study = partial(Option, block="")
_of_dataset = partial(Option, block="datasets")
_of_reading = partial(Option, block="datasets.reading", more="Only for a file that is ambiguous.")


class ReadingOptions(TypedDict, total=False):
    """How to read a table's file. What is not given is detected."""

    separator: Annotated[Text, _of_reading("A character, tab or space.", "CHAR")]
    decimal: Annotated[Text, _of_reading("The decimal mark: a point or a comma.", "CHAR")]
    encoding: Annotated[Text, _of_reading("The text's encoding, such as cp1250.", "NAME")]
    header: Annotated[FromZero, _of_reading("The header's line, from 1. 0 means none.", "LINE")]
    sheet: Annotated[Text, _of_reading("The sheet of a workbook.", "NAME")]
    missing: Annotated[
        Markers, _of_reading("One more marker of a missing value. Repeatable.", "TEXT")
    ]


class SharedWithAudit(TypedDict, total=False):
    group: Annotated[
        Column,
        _of_dataset(
            "Rows with one value belong together, and are never split.",
            more="By default, those of an identifier that repeats do, and so do copies.",
        ),
    ]
    no_group: Annotated[Switch, _of_dataset("Treat all rows as separate cases, whatever repeats.")]
    weights: Annotated[
        Column,
        _of_dataset(
            "Sampling weights: how much of the population each row stands for.",
            more="Only their ratios count. They are not counts of repeated rows.",
        ),
    ]
    costs: Annotated[
        Any,
        Kind("pair, text or matrix"),
        _of_dataset(
            "The costs of a false positive and a false negative, such as 1:5.",
            "FP:FN",
            "In Python also `(1, 5)`, or a matrix with a row for each true class and a column for "
            "each decision: a frame, nested dicts, or an array in the sorted order of the classes.",
        ),
    ]


class DataOptions(SharedWithAudit, total=False):
    """What the columns of a data file mean. `inspect` checks these, as `run` does."""

    drop: Annotated[Columns, _of_dataset("Columns to leave out.")]
    keep: Annotated[Columns, _of_dataset("Columns that qbench would drop.")]
    categorical: Annotated[Columns, _of_dataset("Columns whose numbers are codes.")]
    text: Annotated[Columns, _of_dataset("Columns of free text, if qbench does not see that.")]
    positive: Annotated[Label, _of_dataset("Of two classes, the event.", "LABEL")]
    test: Annotated[
        Any,
        Kind("DataFrame or path"),
        _of_dataset("Test on these rows, and develop on all of the others.", "FILE"),
    ]
    time: Annotated[Column, _of_dataset("Develop on earlier rows, and test on later ones.")]
    centres: Annotated[
        Column, _of_dataset("Test on each hospital, region or the like, and develop on the others.")
    ]
    baseline: Annotated[Column, _of_dataset("An existing score, to judge as a model.")]
    map_baseline: Annotated[
        Switch,
        _of_dataset(
            "Map the baseline to a probability first.", more="That uses the training rows."
        ),
    ]
    subgroups: Annotated[Columns, _of_dataset("Score the rows of each value of these columns.")]


class StudyOptions(TypedDict, total=False):
    """What a study trains and measures."""

    models: Annotated[
        Any,
        Kind("dict, list, or text with commas", flag={"metavar": "A,B"}),
        _of_study(
            "Built-in names, import paths or file.py:Class.",
            more="In Python also estimator objects, alone or as `(estimator, space)`: in a list, "
            'or by name, as in `{"ours": pipeline, "lr": "lr"}`.',
        ),
    ]
    calibrators: Annotated[Code, _of_study("Built-in names, file.py:Class, or none.")]
    trials: Annotated[Count, Option("For each search. By default, 4 or 10.", block="search")]
    primary: Annotated[
        Text,
        Option(
            "The score that the verdict rests on: brier (default), log_loss, auc or net_benefit.",
            "SCORE",
            "Name it before you see any result. The net benefit needs `costs`.",
            "metrics",
        ),
    ]
    time_limit: Annotated[Text, _of_study("End by then, such as 10m, with what fits.", "TIME")]
    repeats: Annotated[Count, Option("Of all splits. By default, 1.", block="protocol")]
    seed: Annotated[FromZero, _of_study("Of the splits and the models. By default, 0.")]
    importance: Annotated[
        OnOrOff, _of_dataset("Measure each column's permutation importance. On for a table.")
    ]
    learning_curve: Annotated[
        Switch, _of_dataset("Would more data help? Fit the chosen model on fewer rows too.")
    ]
    backbone: Annotated[
        Place,
        _of_dataset(
            "For images: a pretrained network, such as timm/resnet18.a1_in1k.",
            "NAME",
            "The models for tables then get its features. It is a name on the Hugging Face Hub, a "
            "folder with such a model, or a .keras file.",
        ),
    ]
    shift: Annotated[Switch, _of_dataset("Also score test rows with noise and other changes.")]
    against: Annotated[
        Text,
        _of_study(
            "Place the models among TabArena's published scores, or the suite's stored ones.",
            "tabarena|suite",
            'It takes "tabarena" or "suite", for a study of their tables. See `Study.against`.',
        ),
    ]


class LaunchOptions(TypedDict, total=False):
    """Where and how a study runs. These change no result."""

    out: Annotated[
        Place,
        Option(
            "The output folder, or a URL such as s3://BUCKET/FOLDER. By default, qbench-<FILE>.",
            "DIR",
            "A frame is saved in it, and its default is named after its target and content.",
        ),
    ]
    cores: Annotated[int | str | None, Kind("int"), Option("For Snakemake. By default, all.", "N")]
    profile: Annotated[Place, Option("For Snakemake: a folder, or slurm.", "DIR")]
    unlock: Annotated[
        Switch, Option("Remove Snakemake's locks first. Needed only where files cannot be locked.")
    ]
    verbose: Annotated[Switch, Option("Show Snakemake's own output.")]
    trust: Trust


class RunOptions(StudyOptions, DataOptions, LaunchOptions, ReadingOptions):
    """All options of `run`."""


class ChoiceInFolder(TypedDict, total=False):
    """Which model to use."""

    model: Annotated[Text, Option("By default, the recommended model.", "NAME")]
    calibrator: Annotated[Text, Option("Or none. By default, the chosen one.", "NAME")]
    version: Annotated[Count, Option("After `qbench update`. By default, the latest.", "N")]
    dataset: Annotated[Text, Option("Needed if the study has several.", "NAME")]
    study: Annotated[Text, Option("Needed if the folder holds several.", "NAME")]
    trust: Trust


class ExportOptions(ChoiceInFolder, total=False):
    without_rows: Annotated[
        Switch,
        Option(
            "Leave out the training rows.",
            more="An ensemble is then weighed again from the models that keep no rows inside them, "
            "and any other model that keeps rows is refused.",
        ),
    ]


class RegisterOptions(ExportOptions, total=False):
    with_rows: Annotated[Switch, Option("Upload the training rows, even to a server.")]
    alias: Annotated[Text, Option("Points to this version, as in models:/NAME@ALIAS.", "ALIAS")]


class NewRowsOptions(ChoiceInFolder, ReadingOptions):
    """A model, and how to read the rows for it."""


class MonitorOptions(NewRowsOptions, total=False):
    target: Annotated[Text, Option("The true classes. By default, the study's column.", "COLUMN")]


class UpdateOptions(MonitorOptions, total=False):
    no_retrain: Annotated[Switch, Option("Do not try training again, which takes up to 36 fits.")]
    no_group: Annotated[Switch, Option("Treat the new rows as separate cases, as in one centre.")]


def check_cores(cores: int | str | None) -> str | None:
    text = None if cores is None else str(cores)
    if text is not None and text != "all" and not (text.isdecimal() and int(text) > 0):
        raise QbenchError(f"--cores takes a whole number from 1, or all; got {cores!r}.")
    return text


def existing(file: PathLike) -> Path:
    if not (path := Path(file).expanduser()).exists():
        raise QbenchError(f"There is no file {path}.")
    return path


def reading_of(options: Mapping[str, Any]) -> "Reading":
    """Pick the reading options from all others, and check them."""
    from qbench.tables.reading import Reading

    block = as_config(ReadingOptions, options).get("datasets", {}).get("reading", {})
    try:
        return Reading.parse(block)
    except QbenchError as error:
        raise QbenchError(f"--{error}") from None


def costs_entry(costs: Any, classes: Callable[[], list[str]]) -> str | dict[str, Any] | None:
    """Return the costs as a study's file has them. `classes` names the rows of a bare matrix.

    >>> costs_entry((1, 2.5), list), costs_entry([[0, 1], [4, 0]], lambda: ["a", "b"])
    ('1:2.5', {'a': {'a': 0.0, 'b': 1.0}, 'b': {'a': 4.0, 'b': 0.0}})
    """
    if costs is None or isinstance(costs, str):
        return costs
    names = classes() if _is_bare_matrix(costs) else None
    try:
        if names is not None:
            rows = (dict(zip(names, row, strict=True)) for row in costs)
            costs = dict(zip(names, rows, strict=True))
        elif hasattr(costs, "columns"):
            costs = costs.to_dict("index")
        if isinstance(costs, Mapping):
            return {str(a): {str(b): float(c) for b, c in row.items()} for a, row in costs.items()}
        false_positive, false_negative = map(float, costs)
    except (TypeError, ValueError, AttributeError):
        raise QbenchError(
            "costs: expected those of a false positive and a false negative, such as (1, 5), or "
            f"a matrix with a row for each true class and a column for each decision; got {costs}."
        ) from None
    return f"{false_positive:.15g}:{false_negative:.15g}"


def _is_bare_matrix(costs: Any) -> bool:
    """Whether these are rows of numbers, with no labels."""
    if isinstance(costs, list | tuple):
        return any(hasattr(row, "__len__") and not isinstance(row, str) for row in costs)
    return getattr(costs, "ndim", 0) == 2 and not hasattr(costs, "columns")
