"""The density-matrix head of a network."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import keras
import numpy as np
from keras import ops

from qbench.estimator.classifier import draw_seed

TOTAL_FLOOR = 1e-10


@keras.saving.register_keras_serializable(package="qbench")
class QMDM(keras.layers.Layer):
    """Turn feature vectors into class probabilities by a quantum measurement.

    This is `qbench.quantum.QMCD` as a layer, with the same weights W, b, A, B and l:
    P(k | x) ∝ Σ_j |l_j| (ψ(x)·â_j)² β̂_j[k]², where ψ(x) ∝ cos(Wᵀx + b). It goes on any model whose
    output is a vector. It computes in full float32; under TensorFlow, that turns TF32 off for the
    whole process.

    Parameters
    ----------
    n_classes : int
        The length of the output.
    n_components : int
        D, the number of Fourier features.
    gamma : float
        Sets the starting scale of W, whose entries have variance 2γ.
    rank : int
        d, the number of product states.
    seed : int, optional
        Seeds the starting weights.
    feature_seed : int, optional
        If given, W and b use this seed, and not `seed`.
    """

    def __init__(
        self,
        n_classes: int,
        *,
        n_components: int = 512,
        gamma: float = 2**-7,
        rank: int = 128,
        seed: int | None = None,
        feature_seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        # Also under a global policy of mixed precision.
        super().__init__(**{"dtype": "float32"} | kwargs)
        if min(n_classes, n_components, rank) < 1 or gamma <= 0:
            raise ValueError(
                "n_classes, n_components, gamma and rank must be positive: "
                f"got {n_classes}, {n_components}, {gamma} and {rank}."
            )
        self.n_classes = n_classes
        self.n_components = n_components
        self.gamma = gamma
        self.rank = rank
        self.seed = seed
        self.feature_seed = feature_seed

    def build(self, input_shape: tuple[int, ...]) -> None:
        rng = np.random.RandomState(self.seed)
        feature_rng = rng if self.feature_seed is None else np.random.RandomState(self.feature_seed)
        D, d = self.n_components, self.rank

        def orthogonal(n_rows: int) -> Any:
            return keras.initializers.Orthogonal(seed=draw_seed(rng))((n_rows, d))

        def weight(name: str, values: Any) -> keras.Variable:
            variable = self.add_weight(name=name, shape=tuple(values.shape), initializer="zeros")
            variable.assign(values)
            return variable

        scale = math.sqrt(2 * self.gamma)
        self.W = weight("W", scale * feature_rng.normal(size=(input_shape[-1], D)))
        self.b = weight("b", feature_rng.uniform(0, 2 * math.pi, size=D))
        self.A = weight("A", orthogonal(D))
        self.B = weight("B", orthogonal(self.n_classes))
        self.l = weight("l", np.full(d, 1 / d))

    def call(self, inputs: Any) -> Any:
        # The factors that make ψ a unit vector and l a distribution cancel in the last line.
        scores = self._measure(inputs)[0]
        return scores / ops.sum(scores, axis=-1, keepdims=True)

    def log_density(self, inputs: Any) -> Any:
        """Return ln ⟨ψ|ρ|ψ⟩ for each row of features: the probability of measuring its state."""
        scores, cosines = self._measure(ops.convert_to_tensor(inputs, self.compute_dtype))
        lengths = ops.sum(ops.square(cosines), axis=-1) * ops.sum(ops.abs(self.l))
        return ops.log(ops.sum(scores, axis=-1) / lengths)

    def _measure(self, inputs: Any) -> tuple[Any, Any]:
        with full_precision():
            cosines = ops.cos(ops.matmul(inputs, self.W) + self.b)
            overlaps = ops.matmul(cosines, self.A)
            terms = ops.square(overlaps) * (ops.abs(self.l) / ops.sum(ops.square(self.A), axis=0))
            shares = ops.square(self.B) / ops.sum(ops.square(self.B), axis=0)
            return ops.matmul(terms, ops.transpose(shares)) + TOTAL_FLOOR / self.n_classes, cosines

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*input_shape[:-1], self.n_classes)

    def get_config(self) -> dict[str, Any]:
        names = ("n_classes", "n_components", "gamma", "rank", "seed", "feature_seed")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def full_precision() -> AbstractContextManager:
    """Keep out of TF32, which has 10 of a float32's 23 bits. The cosine of a large sum needs more.

    Recent NVIDIA cards use it by default, except under PyTorch, and Keras has no switch for it.
    """
    if keras.backend.backend() == "jax":
        import jax

        return jax.default_matmul_precision("highest")
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        # It has only this switch for the whole process.
        tf.config.experimental.enable_tensor_float_32_execution(False)
    return nullcontext()


def describe_tf32(has_density_matrix: bool) -> str:
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return "allowed" if tf.config.experimental.tensor_float_32_execution_enabled() else "off"
    return "off in the density-matrix layer" if has_density_matrix else "allowed"
