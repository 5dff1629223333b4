"""Notices an NVIDIA GPU that Keras's backend does not use."""

from __future__ import annotations

import functools
import logging
import os
import subprocess
import sys

_WAYS_OUT = {
    "tensorflow": 'run pip install "tensorflow[and-cuda]", as this package\'s gpu extra does',
    "jax": 'run pip install "jax[cuda12]"',
    "torch": "install a build of PyTorch with CUDA",
}


@functools.cache
def mention_unused_gpu() -> None:
    """Once in a process. It is no `ModelWarning`, since nothing is wrong with the model."""
    if note := unused_gpu_note():
        logging.getLogger("dl4j_import").warning(note)


def unused_gpu_note() -> str | None:
    import keras

    backend = keras.backend.backend()
    if backend not in _WAYS_OUT or _is_hidden(backend) or _sees_gpu(backend):
        return None
    names = _nvidia_gpus()
    if not names:
        return None
    needs_wsl = sys.platform == "win32" and backend != "torch"
    return (
        f"this machine has a GPU ({names[0]}), but Keras's {backend} backend does not find it and "
        f"runs on the CPU. To use it, {'work in WSL2' if needs_wsl else _WAYS_OUT[backend]}. "
        "CUDA_VISIBLE_DEVICES=-1 turns this note off"
    )


def _is_hidden(backend: str) -> bool:
    keeps_to_cpu = backend == "jax" and os.environ.get("JAX_PLATFORMS") == "cpu"
    return keeps_to_cpu or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def _sees_gpu(backend: str) -> bool:
    if backend == "tensorflow":
        import tensorflow as tf

        return bool(tf.config.list_physical_devices("GPU"))
    if backend == "jax":
        import jax

        return bool(jax.default_backend() == "gpu")
    import torch

    return bool(torch.cuda.is_available())


def _nvidia_gpus() -> list[str]:
    """`nvidia-smi` comes with the driver, so it answers without CUDA's libraries."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.strip().splitlines()
