import functools
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from dl4j_import import ChoiceError, Images
from dl4j_import.targets.saved_model.raw_images import pixels, probes
from image_recordings import FILES, RECORDED, recordings

REFUSED = {
    "cmyk.jpg": "CMYK",
    **dict.fromkeys(["exif3.png", "exif6.png", "l-exif6.jpg"], "EXIF rotation"),
    **dict.fromkeys(["long-exif-le.jpg", "xmp-before-exif.jpg"], "EXIF rotation"),
    **{f"exif{n}.jpg": "EXIF rotation" for n in range(2, 9)},
    **{f"{mode}16.png": "at most 8 bits" for mode in ("i", "la", "rgb", "rgba")},
    "palette.bmp": "Send a JPEG",
}


@functools.cache
def graph(loader):
    function = functools.partial(pixels, loader)
    return tf.function(
        function, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False
    )


@pytest.mark.parametrize(
    "name", [n for n in RECORDED if n.endswith(("png", "jpg")) and n not in REFUSED]
)
def test_the_pixels_are_datavecs(name):
    for loader, expected in recordings(name):
        if loader.channels:
            np.testing.assert_array_equal(graph(loader)([FILES[name]]), expected, str(loader))


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_differ_fails(name):
    with pytest.raises(tf.errors.InvalidArgumentError, match=REFUSED[name]):
        graph(Images(5, 7, 3))([FILES["rgb.png"], FILES[name]])


@pytest.mark.parametrize(
    ("release", "read", "failing"),
    [
        ("0.9.1", ["exif6.png", "l-exif6.jpg", "full-colour.jpg"], ["rgb.jpg", "progressive.jpg"]),
        ("1.0.0-beta", ["exif3.png", "l.jpg"], ["full-colour.jpg", "l-exif6.jpg"]),
        ("1.0.0-beta3", ["rgb.png", "rgb.jpg"], ["halved-downwards.jpg", "exif6.jpg"]),
    ],
)
def test_an_old_release_gets_its_pixels_or_a_failure(release, read, failing):
    loader = Images(17, 23, 1, dl4j_version=release)
    expected = np.concatenate([dict(recordings(name, release))[loader] for name in read])
    np.testing.assert_array_equal(graph(loader)([FILES[name] for name in read]), expected)
    np.testing.assert_array_equal(graph(loader)(probes(loader)), loader.arrays(probes(loader))[0])
    for name in failing:
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"Send a PNG|EXIF rotation"):
            graph(loader)([FILES[name]])


def test_releases_that_differ_are_not_guessed():
    with pytest.raises(tf.errors.InvalidArgumentError, match="EXIF rotation"):
        graph(Images(5, 7, 3, dl4j_version=("M1.1", "M2")))([FILES["exif6.png"]])
    with pytest.raises(ChoiceError, match="grey"):
        pixels(Images(5, 7, 1, dl4j_version=("beta3", "beta4")), tf.constant([FILES["rgb.png"]]))


def test_the_other_layouts():
    loader, names = Images(5, 7, 3), ("rgb.png", "l.jpg")
    expected = np.concatenate([dict(recordings(name))[loader] for name in names])
    forms = {"channels_last": expected.transpose(0, 2, 3, 1), "flat": expected.reshape(2, -1)}
    for layout, form in forms.items():
        actual = graph(replace(loader, layout=layout))([FILES[name] for name in names])
        np.testing.assert_array_equal(actual, form)
