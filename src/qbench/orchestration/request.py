"""What one process tells the Snakemake that it starts, besides the config."""

import os
from typing import Self
from urllib.parse import quote, unquote

from pydantic import BaseModel

from qbench.study.plan.time_limit import Slot
from qbench.study.start import Findings

VARIABLE = "QBENCH_REQUEST"
# They train nothing, and can work with whatever has finished.
CLOSING_RULES = ["ensemble", "evaluate", "aggregate", "figures", "report", "track", "all"]
REFITTING_RULES = ["importance", "shift", "shift_gpu"]


class Schedule(BaseModel):
    """`order` has the keys of the cells left to do, cheapest first. `Slot` has the rest."""

    limit: float
    deadline: float
    halfway: float
    ends: float
    cores: int
    order: list[str]
    n_admitted: int

    def slot(self, key: str) -> Slot:
        n_left = self.n_admitted - self.order.index(key)
        share = min(1, self.cores / n_left) if n_left > 0 else 0
        return Slot(limit=self.limit, halfway=self.halfway, ends=self.ends, share=share)


class Request(BaseModel):
    finished_only: bool = False
    # With it, also measure the importance and the scores under shift, which fit models again.
    may_refit: bool = False
    # For `qbench track`, which copies a report but does not wait for one.
    tracks_only: bool = False
    # False for the runs that only save a model or copy to MLflow.
    may_replace_results: bool = True
    # The caller has read the data sets, and checked their options.
    is_checked: bool = False
    schedule: Schedule | None = None
    # A plan.json to use in place of the config.
    stored_plan: str | None = None
    # The whole plan, if the caller has made it. A job that cannot reach this file plans again.
    plan_file: str | None = None
    # By study, since a workflow can hold several as modules.
    findings: dict[str, Findings] = {}

    @classmethod
    def received(cls) -> Self:
        return cls.model_validate_json(unquote(os.environ.get(VARIABLE, "{}")))

    @property
    def environment(self) -> dict[str, str]:
        # Quoted, since executors paste it into shell commands.
        return {VARIABLE: quote(self.model_dump_json(exclude_defaults=True))}
