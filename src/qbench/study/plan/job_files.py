"""Find a job's files where Snakemake has put them."""

import os
from collections.abc import Iterable
from pathlib import Path


class JobFiles:
    """The plan's paths start at `results` or `cache`. A module's prefix or a storage plugin puts
    more folders in front. A job can reach only the files that its rule `declared`. Without that
    list, every file is where the plan says.
    """

    def __init__(self, declared: Iterable[str] | None = None) -> None:
        paths = [Path(name) for name in declared or ()]
        self._is_job = declared is not None
        self._by_end = {p.parts[i:]: p.absolute() for p in paths for i in range(len(p.parts))}

    def find(self, path: Path) -> Path | None:
        if not self._is_job:
            return path
        return self._by_end.get(Path(os.path.normpath(path)).parts)

    def __getitem__(self, path: Path) -> Path:
        if found := self.find(path):
            return found
        raise FileNotFoundError(f"{path} is not among the job's files. Run the study again.")


IN_PLACE = JobFiles()
