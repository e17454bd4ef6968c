"""What one process tells the Snakemake that it starts, besides the config."""

import os
from typing import Self
from urllib.parse import quote, unquote

from pydantic import BaseModel

from qbench.orchestration.budget.schedule import Schedule
from qbench.orchestration.storage import Remote
from qbench.study.start import Findings

VARIABLE = "QBENCH_REQUEST"
# They train nothing, and can work with whatever has finished.
CLOSING_RULES = ["ensemble", "evaluate", "aggregate", "figures", "report", "track", "all"]
REFITTING_RULES = ["importance", "learning_curve", "shift", "shift_gpu"]


class Request(BaseModel):
    # If any are named, only these rules run, and they read only the results that exist.
    only_rules: list[str] = []
    schedule: Schedule | None = None
    # A plan.json to use in place of the config.
    stored_plan: str | None = None
    # The plan, if the caller has made and checked it. A job that cannot reach it plans again.
    plan_file: str | None = None
    # For a study in S3.
    remote: Remote | None = None
    # For this run only, besides those of the study.
    figure_formats: list[str] = []
    # By study, since a workflow can hold several as modules.
    findings: dict[str, Findings] = {}

    @classmethod
    def received(cls) -> Self:
        return cls.model_validate_json(unquote(os.environ.get(VARIABLE, "{}")))

    @property
    def environment(self) -> dict[str, str]:
        # Quoted, since executors paste it into shell commands.
        return {VARIABLE: quote(self.model_dump_json(exclude_defaults=True))}

    def allows(self, rule: str) -> bool:
        return not self.only_rules or rule in self.only_rules
