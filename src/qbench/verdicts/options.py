"""The `metrics` block of a study. config.yaml holds its defaults, and explains them."""

from typing import Annotated, Literal

from pydantic import Field

from qbench.schema import Settings


class Scoring(Settings):
    n_bins: Annotated[int, Field(ge=1, le=1000)]
    ece_closed: Literal["right", "left"]
    log_loss_clip: Annotated[float, Field(gt=0, lt=0.5)] | None
    n_resamples: Annotated[int, Field(ge=99, le=100_000)]
