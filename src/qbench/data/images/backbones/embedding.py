"""Compute images' features with a backbone, in batches that outlive a stop."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qbench.data.description import BackboneUsed
from qbench.data.images.backbones import weights
from qbench.data.images.pixels import Images
from qbench.support import progress
from qbench.support.errors import QbenchError, blamed_on
from qbench.support.files import atomic

BATCH = 16


class Backbone(Protocol):
    device: str

    def features(self, images: Iterable[Image.Image]) -> NDArray:
        """Take opaque RGB images of any size. Return shape (n, n_features)."""


def identify(name: str, hub_revision: str = "") -> BackboneUsed:
    """Say which weights a name stands for now."""
    if weights.is_on_hub(name):
        return BackboneUsed(name=name.partition("@")[0], revision=hub_revision)
    path = Path(name).expanduser().resolve()
    return BackboneUsed(name=str(path), revision=weights.local_revision(name))


@lru_cache(maxsize=1)
def load_backbone(name: str, revision: str, offline: bool, first_token: bool = False) -> Backbone:
    """Load these very weights. Others would give features that no trained model knows."""
    weights.check_installed(name)
    if not (path := Path(name)).is_absolute():
        pinned = f"{name}@{revision}"
        path = weights.hub_folder(pinned, offline or weights.is_cached(pinned))
    elif weights.local_revision(name) != revision:
        raise QbenchError(
            f"The backbone {name} has changed since the study ran. Put the earlier one back, or "
            "run the study again."
        )
    with blamed_on(f"The backbone {name} cannot be loaded"):
        # Not above: each of these takes seconds to import.
        if weights.is_keras(name):
            from qbench.neural.frozen import FrozenNetwork

            return FrozenNetwork(path)
        from qbench.data.images.backbones.pretrained import Pretrained

        return Pretrained(path, first_token)


def embed_images(
    backbone: Backbone, images: Images, label: str, kept: Path | None = None
) -> NDArray[np.float32]:
    """Each batch's features are stored in the folder `kept`, and taken from there if present."""
    parts, starts = [], range(0, len(images), BATCH)
    for start in progress.bar(starts, len(starts), label):
        if (file := kept and kept / f"{start}.npy") and file.exists():
            parts.append(np.load(file))
            continue
        rows = range(len(images))[start : start + BATCH]
        parts.append(backbone.features(images.read(i, channels=3) for i in rows))
        if not (is_finite := np.isfinite(parts[-1]).all(axis=1)).all():
            name = images.names[rows[is_finite.argmin()]]
            raise QbenchError(f"The features of image {name} are not finite. Check the backbone.")
        if file:
            with atomic(file) as temporary:
                np.save(temporary, parts[-1])
            progress.step(f"{label}: {rows.stop:,} of {len(images):,} images")
    return np.concatenate(parts, dtype=np.float32)
