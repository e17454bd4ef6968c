"""LeNet5, with dense layers or with a density-matrix head."""

from typing import Literal

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

from qbench.estimator.arguments import from_fields
from qbench.estimator.classifier import draw_seed
from qbench.neural.qmdm import QMDM
from qbench.neural.training import ImageClassifier

CONVOLUTIONS = "convolutions"
SMALLEST_SIDE = 16


@from_fields
class LeNet5(ImageClassifier):
    """LeCun et al.'s (1998) network: two tanh convolutions with pooling, then dense layers.

    Parameters
    ----------
    loss : {"cross_entropy", "squared_error"}
        Cross-entropy trains a softmax. Squared error trains linear outputs; `predict_proba` sets
        the negative ones to 0 and rescales each row to sum 1.
    epochs, batch_size, learning_rate : int, int, float
        The number of epochs, the batch size and Adam's initial learning rate.
    schedule : {"cosine", "constant", "plateau", "step"}
        "plateau" divides the rate by 10 after 10 epochs without a lower validation loss.
    steps : sequence of (epoch, factor)
        For "step": from each epoch on, counted from 0, the rate is `learning_rate * factor`.
    max_shift : float
        Training images move by up to this share of their size along each axis.
    flip : bool
        Whether half of the training images are mirrored left to right.
    label_smoothing : float
        α in [0, 1): either loss is trained towards (1 − α) [y = k] + α / K (Szegedy et al. 2016).
        The training loss in `history_` uses these targets; validation uses the plain labels.
    random_state : int, RandomState or None
        Seeds the weights, the order of the images and the augmentation.

    Attributes
    ----------
    model_ : keras.Model
        The network, from pixels in 0..255 to outputs.
    history_ : list of dict
        Per epoch: the rate, the loss and accuracy on the augmented training images, and the loss,
        accuracy, ECE and class-wise ECE on the whole validation set.
    """

    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy"

    def _build(self, images: NDArray, rng: np.random.RandomState) -> keras.Model:
        pixels = keras.Input(images.shape[1:])
        features = _convolutions(images, rng)(pixels)
        for units in (120, 84):
            features = layers.Dense(units, "tanh", kernel_initializer=_glorot(rng))(features)
        activation = "softmax" if self.loss == "cross_entropy" else None
        head = layers.Dense(len(self.classes_), activation, kernel_initializer=_glorot(rng))
        return keras.Model(pixels, head(features), name="lenet5")


@from_fields
class LeNet5QMDM(ImageClassifier):
    """LeNet5's convolutions followed by a `QMDM` head, trained on the cross-entropy.

    The other arguments, and the attributes, are as in `LeNet5`. They are not taken from a backbone.

    Parameters
    ----------
    backbone : keras.Model, optional
        The `model_` of a trained `LeNet5`. Its convolutions and its mean image are copied, and it
        is left unchanged. Without one, the convolutions start at random and are trained.
    fine_tune : bool
        Whether the backbone's convolutions are trained further, or frozen.
    n_components, gamma, rank, feature_seed
        As in `QMDM`.
    """

    backbone: keras.Model | None = None
    fine_tune: bool = False
    n_components: int = 512
    gamma: float = 2**-7
    rank: int = 128
    feature_seed: int | None = None

    def _build(self, images: NDArray, rng: np.random.RandomState) -> keras.Model:
        if self.backbone is None:
            convolutions = _convolutions(images, rng)
        else:
            trained = self.backbone.get_layer(CONVOLUTIONS)
            convolutions = keras.models.clone_model(trained)
            convolutions.set_weights(trained.get_weights())
            convolutions.trainable = self.fine_tune
        head = QMDM(
            len(self.classes_),
            n_components=self.n_components,
            gamma=self.gamma,
            rank=self.rank,
            seed=draw_seed(rng),
            feature_seed=self.feature_seed,
            name="qmdm",
        )
        pixels = keras.Input(images.shape[1:])
        return keras.Model(pixels, head(convolutions(pixels)), name="lenet5_qmdm")


def _convolutions(images: NDArray, rng: np.random.RandomState) -> keras.Sequential:
    """Build the part from pixels to features: 400 of them for 32 × 32 images."""
    if min(images.shape[1:3]) < SMALLEST_SIDE:
        raise ValueError(
            f"LeNet5 needs images of at least {SMALLEST_SIDE} pixels a side, "
            f"got {images.shape[1]} × {images.shape[2]}."
        )
    mean_image = images.mean(axis=0, dtype=np.float64) / 255
    return keras.Sequential(
        [
            keras.Input(images.shape[1:]),
            layers.Rescaling(1 / 255, offset=(-mean_image).tolist()),
            layers.Conv2D(6, 5, activation="tanh", kernel_initializer=_glorot(rng)),
            layers.AveragePooling2D(2),
            layers.Conv2D(16, 5, activation="tanh", kernel_initializer=_glorot(rng)),
            layers.AveragePooling2D(2),
            layers.Flatten(),
        ],
        name=CONVOLUTIONS,
    )


def _glorot(rng: np.random.RandomState) -> keras.Initializer:
    return keras.initializers.GlorotUniform(seed=draw_seed(rng))
