"""Any network of features, with a softmax or a density matrix as its head."""

from typing import Literal

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

from qbench.estimator.arguments import Flag, from_fields
from qbench.estimator.classifier import draw_seed
from qbench.neural.qmdm import QMDM
from qbench.neural.training import ImageClassifier

FEATURES = "features"
WIDTHS = (16, 32, 64)
# Keras's 0.99 leaves the running means far behind after the few steps of a small data set.
MOMENTUM = 0.9


@from_fields
class ImageNetwork(ImageClassifier):
    """A backbone and a head, trained on the cross-entropy.

    The backbone is a residual network of eight layers (He et al. 2016) that starts at random. For
    another one, pass `backbone`, or override `make_backbone` in a subclass. The arguments of the
    training, and the attributes, are as in `LeNet5`.

    Parameters
    ----------
    head : {"softmax", "qmdm"}
        One dense layer with a softmax, or a `QMDM` layer.
    backbone : keras.Model, optional
        A model from pixels in 0..255 to features, or the `model_` of a trained `ImageNetwork`,
        whose head is dropped. It is copied. A map of features is averaged over its positions.
    fine_tune : bool
        Whether the backbone is trained with the head, or frozen.
    n_components, gamma, rank
        As in `QMDM`. The softmax head does not use them.
    """

    head: Literal["softmax", "qmdm"] = "softmax"
    backbone: keras.Model | None = None
    fine_tune: Flag = True
    n_components: int = 512
    gamma: float = 2**-7
    rank: int = 128

    def make_backbone(self, shape: tuple[int, ...], seed: int) -> keras.Model:
        """Return a model from images of this shape, with pixels in 0..255, to their features."""
        rng = np.random.RandomState(seed)

        def convolve(
            maps: keras.KerasTensor, width: int, size: int, stride: int = 1
        ) -> keras.KerasTensor:
            start = keras.initializers.HeNormal(draw_seed(rng))
            layer = layers.Conv2D(
                width, size, stride, "same", use_bias=False, kernel_initializer=start
            )
            return layers.BatchNormalization(momentum=MOMENTUM)(layer(maps))

        pixels = keras.Input(shape)
        # Halving the size at once leaves a quarter of the work, which suits a CPU.
        maps = layers.ReLU()(convolve(layers.Rescaling(1 / 127.5, -1)(pixels), WIDTHS[0], 3, 2))
        for width in WIDTHS:
            stride = 1 if width == WIDTHS[0] else 2
            change = convolve(layers.ReLU()(convolve(maps, width, 3, stride)), width, 3)
            shortcut = maps if stride == 1 else convolve(maps, width, 1, stride)
            maps = layers.ReLU()(shortcut + change)
        return keras.Model(pixels, maps)

    def _build(self, images: NDArray, rng: np.random.RandomState) -> keras.Model:
        backbone_seed, seed = rng.randint(2**31 - 1, size=2).tolist()
        if self.backbone is None:
            # For a subclass whose layers have no seeds of their own.
            keras.utils.set_random_seed(backbone_seed)
            backbone = self.make_backbone(images.shape[1:], backbone_seed)
        else:
            parts = {layer.name: layer for layer in self.backbone.layers}
            trained = parts.get(FEATURES) if self.backbone.name == "image_network" else None
            backbone = keras.models.clone_model(trained := trained or self.backbone)
            backbone.set_weights(trained.get_weights())
        backbone.name, backbone.trainable = FEATURES, self.fine_tune

        pixels = keras.Input(images.shape[1:])
        features = backbone(pixels)
        if positions := tuple(range(1, len(features.shape) - 1)):
            features = keras.ops.mean(features, positions)
        if self.head == "qmdm":
            sizes = {"n_components": self.n_components, "rank": self.rank}
            head = QMDM(len(self.classes_), gamma=self.gamma, seed=seed, **sizes)
        else:
            start = keras.initializers.GlorotUniform(seed)
            head = layers.Dense(len(self.classes_), "softmax", kernel_initializer=start)
        return keras.Model(pixels, head(features), name="image_network")
