"""Find the image files in a folder. Planning uses this module, so it imports no large library."""

from pathlib import Path

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def list_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return the images and the other files, relative to `folder`. Hidden ones are skipped."""
    images: list[Path] = []
    others: list[Path] = []
    # rglob follows no links, and a class's folder may be one.
    for child in folder.iterdir():
        for path in child.rglob("*") if child.is_dir() else [child]:
            name = path.relative_to(folder)
            is_hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
            if path.is_file() and not is_hidden:
                (images if name.suffix.lower() in SUFFIXES else others).append(name)
    return sorted(images), sorted(others)
