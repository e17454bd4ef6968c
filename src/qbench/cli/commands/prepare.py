"""qbench inspect, qbench init and qbench list: what helps to set up a study."""

import shlex
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument

from qbench.api.options import DataOptions, ReadingOptions, RunOptions
from qbench.cli.options import AsJson, Target
from qbench.cli.output import print_json, print_wrapped
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog, write_text
from qbench.support.keywords import fields

STARTER = Path(__file__).with_name("starter.yaml")
NEW_STUDY = Path("study.yaml")


class InspectOptions(DataOptions, ReadingOptions):
    """Those of `run` that say how to understand the file."""


def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A table, an .npz or a folder of images.")],
    target: Target = None,
    as_json: AsJson = False,
    **options: Unpack[InspectOptions],
) -> None:
    """Show how a data file is read: classes, columns and warnings.

    The JSON has n_rows, classes, numeric, categorical, text, dropped, warnings and notes.
    """
    from qbench.api.display import describe_reading
    from qbench.api.studies import describe_file
    from qbench.data.description import summarise

    description = describe_file(file, target, options)
    if as_json:
        print_json(summarise(description))
    else:
        print_wrapped(*describe_reading(str(file), description))


def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A new file, or its folder.")] = NEW_STUDY,
) -> None:
    """Write a commented study to start from."""
    if file.is_dir():
        file /= NEW_STUDY
    if file.suffix not in (".yaml", ".yml"):
        raise QbenchError(f"A study's name ends in .yaml, got {file}.")
    if file.exists():
        raise QbenchError(f"{file} exists. Name another file.")
    keys = [
        f"#   {f.name:13} {f.option.help}\n"
        for f in fields(RunOptions)
        if f.option.block == "datasets"
    ]
    write_text(file, STARTER.read_text(encoding="utf-8").replace("# KEYS\n", "".join(keys)))
    print(f"Wrote {file}. Edit it, then: qbench run {shlex.quote(str(file))}")


def list_names() -> None:
    """Show the built-in data sets, models, calibrators and studies."""
    from qbench.data.sources import source
    from qbench.study.config.entries import MODEL_CATALOG
    from qbench.study.config.home import HOME, bundled_profiles, bundled_studies
    from qbench.study.config.settings import CALIBRATORS

    print("Data sets")
    for name, entry in read_catalog(source.CATALOG).items():
        kind = "images" if "format" in entry else "table"
        origin = ", downloaded" * ("download" in entry) + ", from OpenML" * ("openml" in entry)
        # A long name has no title, and takes its place.
        label = f"{name:15} {entry.get('title', '')}"
        print(f"  {label:35} {kind}{origin}")
    print("\nModels")
    for name, entry in read_catalog(MODEL_CATALOG).items():
        facts = [entry.get("family", "classical"), *(["for images"] * ("input" in entry))]
        if facts == ["ensemble"]:
            facts = ["a weighted mean of the study's other models"]
        if limit := entry.get("max_train_rows"):
            facts.append(f"trains on at most {limit:,} rows")
        if limit := entry.get("skip_above_rows"):
            facts.append(f"skipped above {limit:,} rows")
        print(f"  {name:16}{entry['title']:20}{', '.join(facts)}")
    for heading, names in (
        ("Calibrators", CALIBRATORS),
        (f"Studies, in {HOME / 'studies'}", bundled_studies()),
        (f"Profiles, in {HOME / 'profiles'}", bundled_profiles()),
    ):
        print(f"\n{heading}")
        print_wrapped("  " + ", ".join(names))
