"""The shifted and the foreign inputs of a data set, in the form that its models take."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.data.images.backbones.embedding import embed_images, load_backbone
from qbench.data.images.own import open_new_images
from qbench.data.images.pixels import Images
from qbench.data.shifts import made_alike, shift_images, shift_rows
from qbench.study.config.settings import SHIFTS
from qbench.study.plan.keys import derive_seed, make_key, step_version
from qbench.study.plan.tasks import DatasetPlan, DataTask
from qbench.study.steps.preparing.preprocess import open_images

CLEAN, FOREIGN = ("clean", 0.0), ("foreign", 1.0)

# A kind of shift, and its strength.
Condition = tuple[str, float]


def shifted_inputs(
    plan: DatasetPlan, data: Dataset, rows: NDArray, foreign: DataTask | None, cache: Path
) -> Iterator[tuple[Condition, NDArray]]:
    """Features are kept in the folder `cache`, so that a change of the models computes none."""
    assert plan.shift is not None
    source, seed = plan.data.source, derive_seed(plan.splits[0].seed, "shift")
    conditions = list(product(plan.shift.kinds or SHIFTS[source.kind], plan.shift.strengths))
    yield CLEAN, data.X[rows]
    if source.kind == "table":
        yield from ((each, shift_rows(data, rows, *each, seed)) for each in conditions)
        return

    def as_input(images: Images, label: str, *made_from: object) -> NDArray:
        if (used := data.backbone) is None:
            return images.stack(data.X.shape[1:])
        revision, first_token = used["revision"], used.get("first_token", False)
        key = make_key(revision, first_token, seed, made_from, step_version("shift"))
        backbone = load_backbone(used["name"], revision, offline=True, first_token=first_token)
        return embed_images(backbone, images, f"{plan.name}, {label}", cache / key)

    own = open_images(source)[1].select(rows)
    for kind, strength in conditions:
        shifted, label = shift_images(own, kind, strength, seed), f"{kind} {strength:g}"
        yield (kind, strength), as_input(shifted, label, rows.tolist(), kind, strength)
    if foreign:
        other = foreign.source
        images = open_new_images(other.file) if other.file else open_images(other)[1]
        chosen = np.random.default_rng(seed).permutation(len(images))[: plan.shift.max_rows]
        alike = made_alike(images.select(np.sort(chosen)), own)
        yield FOREIGN, as_input(alike, "foreign", foreign.key, len(chosen), rows.tolist())
