"""Score the test rows of each subgroup, and test their calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.metrics.clusters import FEWEST_GROUPS
from qbench.metrics.comparison import holm
from qbench.metrics.predictions import Predictions
from qbench.metrics.weights import effective_size, normalised
from qbench.verdicts.assessing.assessment import assess
from qbench.verdicts.judgement import shown_direction
from qbench.verdicts.options import Scoring
from qbench.verdicts.scoring import mean_scores, score
from qbench.verdicts.shapes import Subgroup

# With fewer test rows, or effective ones, a subgroup gets its scores, but no interval and no test.
FEWEST_ROWS = 30
# The smallest p-value must stay well below the level, after the correction for many subgroups.
RESAMPLES_PER_SUBGROUP = 200
MAX_RESAMPLES = 100_000


class Subgroups:
    """The subgroups of a data set's test rows. `found` gains each model that is added."""

    def __init__(self, labels: Sequence[pd.DataFrame], time: str | None, group: str | None) -> None:
        """`labels` has each repeat's test rows, with one categorical column for each division."""
        self._group = group
        self._members: list[list[NDArray]] = []
        self.found: list[Subgroup] = []
        for name, column in labels[0].items():
            for level in column.cat.categories:
                members = [np.flatnonzero(table[name] == level) for table in labels]
                if any(map(len, members)):
                    self._members.append(members)
                    own = {"is_period": name == time, "scores": {}, "miscalibrated": {}}
                    self.found.append(Subgroup(column=str(name), level=level, **own))  # type: ignore[typeddict-item]

    def add(
        self, model: str, repeats: list[Predictions], classes: list[str], options: Scoring
    ) -> None:
        """The periods are one family of tests, and all other subgroups another."""
        is_weighted = normalised(repeats[0].sample_weight) is not None
        ungrouped = [replace(rows, groups=None) for rows in repeats]
        for is_period in (False, True):
            pairs = zip(self.found, self._members, strict=True)
            family = [pair for pair in pairs if pair[0]["is_period"] == is_period]
            wanted = min(RESAMPLES_PER_SUBGROUP * len(family), MAX_RESAMPLES)
            enough = options.model_copy(update={"n_resamples": max(options.n_resamples, wanted)})
            tested = []
            for subgroup, members in family:
                # Within one group, such as one site, the rows are all that there is to resample.
                whole = ungrouped if subgroup["column"] == self._group else repeats
                own = [rows.take(m) for rows, m in zip(whole, members, strict=False) if len(m)]
                if not own:
                    continue
                if all(_can_be_tested(rows, is_weighted) for rows in own):
                    tested.append((subgroup, assessed := assess(own, enough)))
                    scores = assessed["scores"]
                else:
                    scores = mean_scores([score(rows, options) for rows in own])
                counts = [{"n_events": rows.events.sum()} for rows in own if rows.is_binary]
                subgroup["scores"][model] = scores | mean_scores(counts)

            pvalues = holm([each["scores"][model]["calibration_pvalue"] for each, _ in tested])
            for (subgroup, assessed), pvalue in zip(tested, pvalues.tolist(), strict=True):
                subgroup["scores"][model]["miscalibration_pvalue"] = pvalue
                if fault := shown_direction(assessed, classes, pvalue):
                    subgroup["miscalibrated"][model] = fault


def _can_be_tested(rows: Predictions, is_weighted: bool) -> bool:
    has_groups = rows.groups is None or rows.groups.max() + 1 >= FEWEST_GROUPS
    # Rows of one class do not show how rarely the others were sampled.
    if is_weighted and np.ptp(rows.y) == 0:
        return False
    return effective_size(len(rows.y), rows.sample_weight) >= FEWEST_ROWS and bool(has_groups)
