"""One benchmark model in each of its Python forms, with data for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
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
    "graves": ((77, 50), (77, 50)),
}
_RECURRENT = ("lstm", "graves")
# The end of each export's name, and its options.
EXPORTS: dict[str, tuple[str, dict[str, Any]]] = {
    "saved_model": ("", {}),
    "saved_model_xla": ("-xla", {"xla": True}),
    "onnx": (".onnx", {}),
    "tflite": (".tflite", {}),
}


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
        self._load = partial(dl4j_import.load, source, dl4j_version=release)
        self.converted = self._load()
        self.twin = getattr(twins, name, lambda: None)()
        if self.twin and self.twin.count_params() != self.converted.count_params():
            raise RuntimeError(f"the twin of {name} has another number of parameters")
        self.paths = {key: source.with_name(name + end) for key, (end, _) in EXPORTS.items()}
        if name not in _RECURRENT:
            # The option compiles only loops.
            del self.paths["saved_model_xla"]
        for key, path in self.paths.items():
            if not path.exists():
                dl4j_import.export(self.converted, path, **EXPORTS[key][1])

    def inference(self, x: Any) -> dict[str, Call]:
        def served(key: str) -> Call:
            loaded = tf.saved_model.load(str(self.paths[key]))
            return lambda: _only(loaded.signatures["serving_default"](**feed)).numpy()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        session = onnxruntime.InferenceSession(self.paths["onnx"], options)
        lite = Interpreter(str(self.paths["tflite"]), num_threads=self._threads)
        run_lite, feed = lite.get_signature_runner(), {session.get_inputs()[0].name: x}
        calls = {
            **{key: served(key) for key in self.paths if key.startswith("saved_model")},
            "onnx": lambda: session.run(None, feed)[0],
            "tflite": lambda: _only(run_lite(**feed)),
            "converted": partial(self.converted.predict_on_batch, x),
        }
        if self.twin:
            calls["twin"] = partial(self.twin.predict_on_batch, self._for_twin(x))
        return calls

    def training(self, x: Any, y: Any) -> dict[str, Call]:
        calls: dict[str, Call] = {"converted": partial(self.converted.train_on_batch, x, y)}
        if self.twin:
            calls["twin"] = partial(self.twin.train_on_batch, *self._twin_data(x, y))
        return calls

    def start_again(self) -> None:
        """Gives the converted model the file's weights and updater state."""
        self.converted = self._load()

    def epoch(self, x: Any, y: Any, batch: int) -> dict[str, Call]:
        options = {"batch_size": batch, "shuffle": False, "verbose": 0}
        return {
            "converted": partial(self.converted.fit, x, y, **options),
            "twin": partial(self.twin.fit, *self._twin_data(x, y), **options),
        }

    def _twin_data(self, x: Any, y: Any) -> tuple[Any, Any]:
        return self._for_twin(x), np.ascontiguousarray(np.moveaxis(y, 1, -1))

    def _for_twin(self, x: Any) -> Any:
        """The twin gets its own layout ready-made; the converted model pays for transposing."""
        shape = [size or -1 for size in self.twin.input_shape[1:]]
        return np.ascontiguousarray(np.moveaxis(x, 1, -1)).reshape(len(x), *shape)
