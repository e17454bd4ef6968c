"""Keep the density-matrix layer out of TF32, in which recent NVIDIA cards multiply by default.

TF32 keeps 10 of a float32's 23 bits. The layer takes the cosine of large sums, which loses more.
Keras has no switch for it, so this module asks each backend.
"""

from contextlib import AbstractContextManager, nullcontext

import keras


def full_precision() -> AbstractContextManager:
    """PyTorch multiplies matrices in full precision unless it is told otherwise."""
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
