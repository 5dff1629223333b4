"""Opens an export as its users would, with no model at hand and without running code in it."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import ExportError
from dl4j_converters.network.types import Shape

Named = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Shipped:
    # By name, each input's shape with its batch axis, and its type.
    inputs: Mapping[str, tuple[Shape, Any]]
    run: Callable[[Named], Named]
    # Whether inputs and outputs keep the model's order.
    is_ordered: bool

    def like(self, model: Any) -> Callable[[Sequence[Any]], list[Any]]:
        """A function with the arrays in the order of the model that was exported."""
        from dl4j_import.models import ports

        names = self.inputs if self.is_ordered else [x.name for x in ports.input_specs(model)]

        def run(arrays: Sequence[Any]) -> list[Any]:
            pairs = zip(names, arrays, strict=True)
            results = self.run({name: x.astype(self.inputs[name][1]) for name, x in pairs})
            return [results[n] for n in (results if self.is_ordered else ports.output_names(model))]

        return run


def opener(path: Path) -> Callable[[Path], Shipped]:
    """Refuses, before any runtime is imported, what cannot be opened."""
    if not path.exists():
        raise ExportError("it does not exist")
    if path.is_dir() and (path / "saved_model.pb").is_file():
        return open_saved_model
    suffix = "" if path.name.lower().endswith(".weights.h5") else path.suffix.lower()
    if suffix not in _BY_SUFFIX:
        raise ExportError(
            "it must be a SavedModel's folder, or a whole model in a file that ends in "
            + ", ".join(_BY_SUFFIX)
        )
    function, package, extra = _BY_SUFFIX[suffix]
    if importlib.util.find_spec(package) is None:
        raise ExportError(
            f"running it needs {package}. In your clone of dl4j-import, run: "
            f'pip install ".[{extra}]"'
        )
    return function


def open_saved_model(path: Path) -> Shipped:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    if "serving_default" not in loaded.signatures:
        raise ExportError("it has no signature named serving_default")
    specs = loaded.signatures["serving_default"].structured_input_signature[1]

    def run(feed: Named) -> Named:
        # Through `loaded`, which keeps the variables alive.
        results = loaded.signatures["serving_default"](
            **{n: tf.constant(x) for n, x in feed.items()}
        )
        return {name: y.numpy() for name, y in results.items()}

    inputs = {name: (tuple(x.shape), x.dtype.as_numpy_dtype) for name, x in specs.items()}
    return Shipped(inputs, run, is_ordered=False)


def open_onnx(path: Path) -> Shipped:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def described(port: Any) -> tuple[Shape, Any]:
        kind = port.type.removeprefix("tensor(").removesuffix(")")
        shape = tuple(size if isinstance(size, int) else None for size in port.shape)
        return shape, "float32" if kind == "float" else kind

    def run(feed: Named) -> Named:
        names = [port.name for port in session.get_outputs()]
        return dict(zip(names, session.run(None, feed), strict=True))

    return Shipped({p.name: described(p) for p in session.get_inputs()}, run, is_ordered=True)


def open_litert(path: Path) -> Shipped:
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(model_content=path.read_bytes()).get_signature_runner()
    inputs = {
        name: (tuple(None if n < 0 else int(n) for n in port["shape_signature"]), port["dtype"])
        for name, port in runner.get_input_details().items()
    }
    return Shipped(inputs, lambda feed: runner(**feed), is_ordered=False)


def _keras(path: Path) -> Shipped:
    import keras

    import dl4j_layers  # noqa: F401  (registers its classes)
    from dl4j_converters.lowering.driver import deep_recursion
    from dl4j_import.checking import read_back
    from dl4j_import.models import ports

    # The number of layers is not known until the file is open.
    with deep_recursion(_DEEPEST):
        model = keras.saving.load_model(path, compile=False, safe_mode=True)
    specs = ports.input_specs(model)

    def run(feed: Named) -> Named:
        results = read_back.outputs_of(model, [feed[spec.name] for spec in specs])
        return dict(zip(ports.output_names(model), map(np.asarray, results), strict=True))

    inputs = {spec.name: (tuple(spec.shape), spec.dtype.as_numpy_dtype) for spec in specs}
    return Shipped(inputs, run, is_ordered=True)


_DEEPEST = 2000
_BY_SUFFIX = {
    ".keras": (_keras, "keras", ""),
    ".h5": (_keras, "keras", ""),
    ".onnx": (open_onnx, "onnxruntime", "onnx"),
    ".tflite": (open_litert, "ai_edge_litert", "litert"),
}
