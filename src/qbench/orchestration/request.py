"""What one process tells the Snakemake that it starts, besides the config."""

import os
from typing import Any, Self
from urllib.parse import quote, unquote

from pydantic import BaseModel

VARIABLE = "QBENCH_REQUEST"
# They train nothing, and can work with whatever has finished.
CLOSING_RULES = ["ensemble", "evaluate", "aggregate", "figures", "report", "track", "all"]


class Request(BaseModel):
    finished_only: bool = False
    # For `qbench track`, which copies a report but does not wait for one.
    tracks_only: bool = False
    # The caller has read the data sets, and checked their options.
    is_checked: bool = False
    # A plan.json to use in place of the config.
    stored_plan: str | None = None
    # See make_plan.
    seen: dict[str, Any] = {}

    @classmethod
    def received(cls) -> Self:
        return cls.model_validate_json(unquote(os.environ.get(VARIABLE, "{}")))

    @property
    def environment(self) -> dict[str, str]:
        # Quoted, since executors paste it into shell commands.
        return {VARIABLE: quote(self.model_dump_json())}
