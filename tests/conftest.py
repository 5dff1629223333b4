import os

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Most recordings are in double, which the other backends round to float unless told not to.
os.environ.setdefault("KERAS_X64_MODE", "explicit_x64")
os.environ.setdefault("JAX_ENABLE_X64", "1")
# Several test processes share one GPU.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(autouse=True, scope="session")
def _full_precision():
    from dl4j_converters.lowering.precision import without_tf32

    with without_tf32():
        yield
