"""The activation, window and dropout that `inspect` shows."""

import json
import re

import pytest

import dl4j_import
from dl4j_import.cli import main
from helpers import CONF, activation, chain, layer


def noise(name, **fields):
    return {"@class": f"{CONF}.dropout.{name}", **fields}


CONVOLUTION = layer(
    "ConvolutionLayer",
    nin=2,
    nout=3,
    kernelSize=[3, 5],
    stride=[2, 1],
    padding=[1, 1],
    dilation=[2, 2],
    activationFn=activation("ReLU"),
    idropout=noise("SpatialDropout", p=0.8),
)
MODEL = chain(
    {"@class": f"{CONF}.layers.misc.FrozenLayer", "layer": CONVOLUTION},
    layer("SubsamplingLayer", kernelSize=[2, 2], stride=[2, 2], convolutionMode="Same"),
    layer("DropoutLayer", idropout=noise("GaussianNoise", stddev=0.25)),
)


def test_json_has_the_settings_of_a_wrapped_layer():
    first, pooling, _ = json.loads(json.dumps(dl4j_import.describe(MODEL).to_dict()))["layers"]
    assert first["activation"] == "relu"
    assert first["dropout"] == {"type": "SpatialDropout", "measure": "keep", "value": 0.8}
    geometry = {"kernel": [3, 5], "stride": [2, 1], "padding": [1, 1], "dilation": [2, 2]}
    assert first["window"] == {**geometry, "mode": "Truncate"}
    assert (pooling["activation"], pooling["dropout"]) == (None, None)


@pytest.mark.parametrize(("columns", "tables"), [(80, 2), (200, 1)])
def test_the_settings_move_to_a_second_table_where_they_do_not_fit(
    tmp_path, capsys, monkeypatch, columns, tables
):
    monkeypatch.setenv("COLUMNS", str(columns))
    (tmp_path / "model.json").write_text(json.dumps(MODEL))
    assert main(["inspect", str(tmp_path / "model.json")]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"relu +3x5 stride 2x1 dilation 2 pad 1 +spatial keep 0.8\n", shown)
    assert "2x2 stride 2 same\n" in shown
    assert "noise stddev 0.25\n" in shown
    assert shown.count("\nLayer ") == tables
    assert max(map(len, re.findall(r"^layer\d.*", shown, re.MULTILINE))) <= columns
