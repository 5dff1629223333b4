"""Learn the dynamics of a damped oscillator from its trajectories, and export them."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

import dl4j_import
import dl4j_layers

TIMES = np.linspace(0, 2, 6)


def trajectories(starts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each start spirals inwards."""
    path = (starts[:, :1] + 1j * starts[:, 1:]) * np.exp((-0.3 + 1.5j) * TIMES)
    return np.stack([path.real, path.imag], axis=-1)


def main(output: Path) -> None:
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    dynamics = keras.Sequential([keras.layers.Dense(32, "tanh"), keras.layers.Dense(2)])
    ode = dl4j_layers.OdeVertex(
        dynamics, TIMES.tolist(), return_sequences=True, abs_tol=1e-4, rel_tol=1e-4, name="path"
    )
    start = keras.Input([2], name="start")
    model = keras.Model(start, ode(start))
    model.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.03, 320)), "mse")
    starts = random.uniform(-1, 1, (512, 2))
    model.fit(starts, trajectories(starts), batch_size=32, epochs=20, verbose=0)

    dl4j_import.export(model, output, overwrite=True)
    unseen = random.uniform(-1, 1, (100, 2))
    served = tf.saved_model.load(output)
    error = np.abs(served.serve(unseen.astype("float32")) - trajectories(unseen)).mean()
    print(f"Wrote {output}. Mean error on unseen starts: {error:.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "build/oscillator"))
