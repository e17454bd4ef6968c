"""The workflow's own files: inside the installed package, or at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parents[2]
HOME = PACKAGE / "home" if (PACKAGE / "home").is_dir() else PACKAGE.parents[1]
DEFAULTS = HOME / "config.yaml"


def bundled_studies() -> dict[str, Path]:
    return {"default": DEFAULTS} | {path.stem: path for path in sorted(HOME.glob("studies/*.yaml"))}


def bundled_profiles() -> dict[str, Path]:
    folders = sorted((HOME / "profiles").iterdir())
    return {folder.name: folder for folder in folders if folder.name != "default"}
