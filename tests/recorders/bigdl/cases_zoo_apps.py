"""Models that are put together, trained and saved again as Analytics Zoo's users do it."""

import tempfile

import engine
import numpy as np
from building import ZOO, case, filled, named, with_statistics
from engine import nn

IMAGE, SEQUENCE = (2, 6, 7), (5, 4)


def app_case(name, make, *shapes, **options):
    case(f"zoo_{name}", lambda: make(*engine.keras_style()), *shapes, only=(ZOO,), **options)


def reloaded(model, loader):
    with tempfile.TemporaryDirectory() as folder:
        model.value.saveModule(f"{folder}/model", None, True)
        return getattr(engine.zoo_api("net").Net, loader)(f"{folder}/model")


def transfer_learning(k, models):
    image = nn.Input()
    x = named("first", nn.SpatialConvolution(2, 3, 3, 3))(image)
    x = nn.ReLU(True)(with_statistics(nn.SpatialBatchNormalization(3))(x))
    x = named("features", nn.SpatialAveragePooling(3, 4))(x)
    whole = nn.Model(image, nn.Linear(9, 5)(nn.View([9])(x)))
    base = reloaded(whole, "load_bigdl").new_graph(["features"])
    base.freeze_up_to(["first"])
    given = k.Input(shape=IMAGE)
    return models.Model(given, k.Dense(2)(k.Flatten()(base.to_keras()(given))))


def fitted_and_reloaded(k, models):
    model = filled(
        models.Sequential(),
        *(k.LSTM(3, return_sequences=True, input_shape=SEQUENCE), k.Dropout(0.2)),
        *(k.TimeDistributed(k.BatchNormalization()), k.GRU(2), k.Dense(1)),
    )
    random = np.random.RandomState(0)
    model.compile("adam", "mse")
    model.fit(random.randn(8, *SEQUENCE), random.randn(8, 1), batch_size=4, nb_epoch=1)
    return reloaded(model, "load")


def merged_inputs(k, models):
    parts = [k.InputLayer(input_shape=(4,)), k.InputLayer(input_shape=(3,))]
    parts.append(filled(models.Sequential(), k.Dense(2, input_shape=(5,))))
    return filled(models.Sequential(), k.Merge(parts, mode="concat"), k.Dense(3))


app_case("transfer_learning", transfer_learning, IMAGE)
app_case("fitted", fitted_and_reloaded, SEQUENCE, used=True)
app_case("merged_inputs", merged_inputs, (4,), (3,), (5,))
