"""One benchmark model in each of its Python forms, with data for it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tensorflow as tf
import twins
from ai_edge_litert.interpreter import Interpreter

import dl4j_import

Call = Callable[[], Any]
# The shapes of one example and of its label, as DL4J takes them.
SHAPES = {
    "mlp": ((784,), (10,)),
    "lenet": ((784,), (10,)),
    "resnet50": ((3, 224, 224), (1000,)),
    "lstm": ((77, 50), (77, 50)),
}
EXPORTS = {"saved_model": "", "onnx": ".onnx", "tflite": ".tflite"}


def use_threads(threads: int) -> None:
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)


def data(name: str, batch: int) -> tuple[Any, Any]:
    features, labels = SHAPES[name]
    random = np.random.default_rng(0)
    classes = random.integers(labels[0], size=(batch, *labels[1:]))
    one_hot = np.moveaxis(np.eye(labels[0], dtype=np.float32)[classes], -1, 1)
    return random.random((batch, *features), np.float32), np.ascontiguousarray(one_hot)


def _only(outputs: dict[str, Any]) -> Any:
    (output,) = outputs.values()
    return output


class Contestants:
    """Every call takes NumPy arrays and returns NumPy arrays or numbers."""

    def __init__(self, name: str, source: Path, release: str, threads: int) -> None:
        self._threads = threads
        self.converted = dl4j_import.load(source, dl4j_version=release)
        self.twin = getattr(twins, name)()
        if self.twin.count_params() != self.converted.count_params():
            raise RuntimeError(f"the twin of {name} has another number of parameters")
        self._paths = {key: source.with_suffix(suffix) for key, suffix in EXPORTS.items()}
        for path in self._paths.values():
            if not path.exists():
                dl4j_import.export(self.converted, path)

    def inference(self, x: Any) -> dict[str, Call]:
        served = tf.saved_model.load(str(self._paths["saved_model"]))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        session = onnxruntime.InferenceSession(self._paths["onnx"], options)
        lite = Interpreter(str(self._paths["tflite"]), num_threads=self._threads)
        run_lite, feed = lite.get_signature_runner(), {session.get_inputs()[0].name: x}
        twin_x = self._for_twin(x)
        return {
            "saved_model": lambda: _only(served.signatures["serving_default"](**feed)).numpy(),
            "onnx": lambda: session.run(None, feed)[0],
            "tflite": lambda: _only(run_lite(**feed)),
            "converted": lambda: self.converted.predict_on_batch(x),
            "twin": lambda: self.twin.predict_on_batch(twin_x),
        }

    def training(self, x: Any, y: Any) -> dict[str, Call]:
        twin_x, twin_y = self._for_twin(x), np.ascontiguousarray(np.moveaxis(y, 1, -1))
        return {
            "converted": lambda: self.converted.train_on_batch(x, y),
            "twin": lambda: self.twin.train_on_batch(twin_x, twin_y),
        }

    def _for_twin(self, x: Any) -> Any:
        """The twin gets its own layout ready-made; the converted model pays for transposing."""
        shape = [size or -1 for size in self.twin.input_shape[1:]]
        return np.ascontiguousarray(np.moveaxis(x, 1, -1)).reshape(len(x), *shape)
