"""Backend settings under which a model computes with fewer digits than its dtype has."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import keras

# NVIDIA's GPUs have TF32 from this compute capability (Ampere) on.
_FIRST_WITH_TF32 = 8


def uses_tf32() -> bool:
    """Whether there is a GPU on which float32 convolutions or matrix products take TF32."""
    backend = keras.backend.backend()
    if backend == "tensorflow":
        import tensorflow as tf

        details = map(
            tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU")
        )
        allowed = tf.config.experimental.tensor_float_32_execution_enabled()
        generations = [each.get("compute_capability", (0,))[0] for each in details]
    elif backend == "jax":
        import jax

        allowed = jax.config.values["jax_default_matmul_precision"] not in ("highest", "float32")
        capabilities = (getattr(each, "compute_capability", "0") for each in jax.local_devices())
        generations = [int(text.split(".")[0]) for text in capabilities if text[:1].isdigit()]
    elif backend == "torch":
        import torch

        allowed = torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32
        devices = range(torch.cuda.device_count())
        generations = [torch.cuda.get_device_capability(each)[0] for each in devices]
    else:
        return False
    return bool(allowed) and max(generations, default=0) >= _FIRST_WITH_TF32


@contextmanager
def without_tf32() -> Iterator[None]:
    """On TensorFlow and PyTorch this holds for the whole process, until the block ends."""
    backend = keras.backend.backend()
    if not uses_tf32():
        yield
    elif backend == "tensorflow":
        import tensorflow as tf

        tf.config.experimental.enable_tensor_float_32_execution(False)
        try:
            yield
        finally:
            tf.config.experimental.enable_tensor_float_32_execution(True)
    elif backend == "jax":
        import jax

        with jax.default_matmul_precision("highest"):
            yield
    else:
        import torch

        convolutions, products = torch.backends.cudnn, torch.backends.cuda.matmul
        before = convolutions.allow_tf32, products.allow_tf32
        convolutions.allow_tf32 = products.allow_tf32 = False
        try:
            yield
        finally:
            convolutions.allow_tf32, products.allow_tf32 = before
