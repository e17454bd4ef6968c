"""A user's saved Keras model as a backbone."""

from collections.abc import Iterable
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qbench.neural.training import ImageClassifier

# For a model that takes any size.
USUAL_SIDE = 224


class FrozenNetwork:
    """The model gets pixels from 0 to 255, so it must scale them itself."""

    def __init__(self, path: Path) -> None:
        model = keras.saving.load_model(path, compile=False)
        if len(shape := model.input_shape) != 4 or shape[3] not in (1, 3):
            raise ValueError(f"it must take images, with 1 or 3 channels last, and takes {shape}.")
        self._size = (shape[2] or USUAL_SIDE, shape[1] or USUAL_SIDE)
        self._mode = "L" if shape[3] == 1 else "RGB"
        self._model, self.device = model, ImageClassifier.describe_device()["device"]

    def features(self, images: Iterable[Image.Image]) -> NDArray:
        resized = (
            i.convert(self._mode).resize(self._size, Image.Resampling.BILINEAR) for i in images
        )
        batch = np.array([np.atleast_3d(np.asarray(image)) for image in resized], np.float32)
        outputs = self._model.predict_on_batch(batch)
        # A map of features is averaged over its positions.
        return outputs.mean(axis=tuple(range(1, outputs.ndim - 1)))
