"""qbench list"""

from qbench.cli.output import print_wrapped


def list_names() -> None:
    """Show the built-in data sets, models, calibrators and studies."""
    from qbench.data.sources import source
    from qbench.study.config.entries import MODEL_CATALOG
    from qbench.study.config.home import HOME, bundled_profiles, bundled_studies
    from qbench.study.config.settings import CALIBRATORS
    from qbench.support.files import read_catalog

    print("Data sets")
    for name, entry in read_catalog(source.CATALOG).items():
        kind = "images" if "format" in entry else "table"
        print(f"  {name:16}{entry['title']:20}{kind}{', downloaded' * ('download' in entry)}")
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
        print_wrapped(", ".join(names), "  ")
