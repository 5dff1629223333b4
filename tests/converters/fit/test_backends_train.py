"""Under KERAS_BACKEND=jax or torch: what the training recordings do not cover."""

import keras
import numpy as np
import pytest

import dl4j_import
from backends import BACKEND, differentiated
from dl4j_layers import OdeVertex, TrainingModel
from helpers import activation, chain, layer, model_zip, python, sgd
from saved_files import SAVED, TRAINED
from trained import Trained, assert_same_progress

pytestmark = [
    pytest.mark.jax,
    pytest.mark.skipif(BACKEND == "tensorflow", reason="for KERAS_BACKEND=jax or torch"),
]
LOSSES = "org.nd4j.linalg.lossfunctions.impl"
ONE, ZERO = np.float32([[1]]), np.float32([[0]])


def line(**fields):
    """y = 2x + 1, trained by plain gradient descent."""
    usual = {"nin": 1, "nout": 1, "lossFn": {"@class": f"{LOSSES}.LossMSE"}, "iupdater": sgd(0.1)}
    output = layer("OutputLayer", **usual | fields)
    return dl4j_import.load(model_zip(chain(output), np.float32([2, 1])))


def schedule(clock, *values):
    table = {str(index): value for index, value in enumerate(values)}
    return {
        "@class": "org.nd4j.linalg.schedule.MapSchedule",
        "scheduleType": clock,
        "values": table,
    }


def test_loading_training_saving_and_exporting_need_no_tensorflow(tmp_path):
    trained = Trained.named("tbptt_lstm")
    np.savez(tmp_path / "batches.npz", *(a for i in range(trained.steps) for a in trained.batch(i)))
    code = """
        import sys
        sys.modules["tensorflow"] = None
        import dl4j_import, keras, numpy as np

        arrays = list(np.load("batches.npz").values())
        model = dl4j_import.load(sys.argv[1])
        dl4j_import.export(model, "model.keras")
        dl4j_import.export(model, "network.py")
        model = keras.saving.load_model("model.keras")
        x, y = np.concatenate(arrays[::2]), np.concatenate(arrays[1::2])
        model.fit(x, y, batch_size=len(arrays[0]), shuffle=False, verbose=0)
        model.epochs -= 1
        dl4j_import.save(model, "trained.zip", like=sys.argv[1])
    """
    python(code, trained.path, cwd=tmp_path)
    assert_same_progress(tmp_path / "trained.zip", trained.model_zip("final"))
    assert "def build_model(" in (tmp_path / "network.py").read_text()


@pytest.mark.parametrize("name", TRAINED)
def test_a_file_saved_on_tensorflow_goes_on_training(name, tmp_path):
    model = keras.saving.load_model(SAVED / f"{name}.keras")
    Trained.named(TRAINED[name]).assert_reproduced(model, tmp_path)


@pytest.mark.parametrize("clock", ["EPOCH", "ITERATION"])
def test_fit_and_validation_follow_a_schedule(clock, tmp_path):
    sizes = [0.5, 0.25, 2.0, 1.0]
    l2 = "org.nd4j.linalg.learning.regularization.L2Regularization"
    model = line(regularization=[{"@class": l2, "l2": schedule(clock, *sizes)}])
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "last.keras")
    options = {"validation_data": (ONE, ZERO), "callbacks": [saving], "verbose": 0}
    history = model.fit(ONE, ZERO, epochs=3, **options).history
    w, b = 2, 1
    for epoch in range(3):
        assert history["loss"][epoch] == pytest.approx((w + b) ** 2 + sizes[epoch] * w * w / 2)
        w, b = w - 0.1 * (2 * (w + b) + sizes[epoch] * w), b - 0.2 * (w + b)
        size = sizes[epoch + (clock == "ITERATION")]
        assert history["val_loss"][epoch] == pytest.approx((w + b) ** 2 + size * w * w / 2)
    reopened = keras.saving.load_model(tmp_path / "last.keras")
    assert reopened.epochs == 3
    assert [each.item() for each in reopened.get_weights()] == pytest.approx([w, b], rel=1e-5)


def test_another_optimizer_and_metrics():
    model = line()
    model.compile(keras.optimizers.SGD(0.05), "mse", metrics=["mae", keras.metrics.R2Score()])
    logs = model.train_on_batch(np.float32([[1], [2]]), np.float32([[0], [4]]), return_dict=True)
    assert logs == pytest.approx({"loss": 5, "mae": 2, "r2_score": 1 - 10 / 8})
    assert [each.item() for each in model.get_weights()] == pytest.approx([1.75, 0.8])


def test_each_step_draws_new_noise():
    noise = {"additive": True, "distribution": {"normal": {"mean": 0, "std": 0.1}}}
    name = "org.deeplearning4j.nn.conf.weightnoise.WeightNoise"
    model = line(weightNoise={"@class": name, **noise}, iupdater=sgd(0))
    assert len(set(model.fit(ONE, ZERO, epochs=4, verbose=0).history["loss"])) == 4


@pytest.mark.parametrize("from_tensorflow", [False, True])
def test_a_saturated_softmax_keeps_its_gradient(from_tensorflow):
    fields = {"lossFn": {"@class": f"{LOSSES}.LossMCXENT"}, "activationFn": activation("Softmax")}
    output = layer("OutputLayer", nin=1, nout=2, iupdater=sgd(0.5), **fields)
    model = dl4j_import.load(model_zip(chain(output), np.float32([20, -10, 0, 0])))
    assert isinstance(model, TrainingModel)
    if from_tensorflow:
        model.compile(model.optimizer, keras.losses.CategoricalCrossentropy())
    model.train_on_batch(ONE, np.float32([[0, 1]]))
    np.testing.assert_allclose(model.get_weights()[0], [[19.5, -9.5]])


def test_the_adjoint_has_no_second_derivative():
    flow = OdeVertex(keras.layers.Activation("tanh"))
    flow.build((1, 1))

    def total(x):
        return keras.ops.sum(flow(x, training=True))

    with pytest.raises(LookupError, match="second derivatives need"):
        if BACKEND == "jax":
            import jax

            jax.hessian(total)(ONE)
        else:
            import torch

            torch.autograd.functional.hessian(total, torch.ones(1, 1))


def test_an_adjoint_that_does_not_converge_raises():
    flow = OdeVertex(keras.layers.Rescaling(-5.0), backward={"max_steps": 2})
    flow.build((1, 1))

    def total(values):
        return keras.ops.sum(flow(values[0], training=True)), None

    with pytest.raises(Exception, match="backward solve did not converge"):
        keras.ops.convert_to_numpy(differentiated(total, [keras.ops.ones((1, 1))])[1][0])


@pytest.mark.skipif(BACKEND != "jax", reason="PyTorch differentiates through the steps")
def test_jax_names_the_gradient_that_it_has():
    with pytest.raises(ValueError, match="only with gradient='adjoint'"):
        OdeVertex(keras.layers.Rescaling(-1.0), gradient="direct")(ONE, training=True)
