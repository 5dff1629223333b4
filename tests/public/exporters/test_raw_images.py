import functools
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from dl4j_import import Images
from dl4j_import.exporters.raw_images import pixels
from image_recordings import FILES, RECORDED, recordings

REFUSED = {
    "cmyk.jpg": "CMYK",
    "exif6.png": "EXIF rotation",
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


def test_the_other_layouts():
    loader, names = Images(5, 7, 3), ("rgb.png", "l.jpg")
    expected = np.concatenate([dict(recordings(name))[loader] for name in names])
    forms = {"channels_last": expected.transpose(0, 2, 3, 1), "flat": expected.reshape(2, -1)}
    for layout, form in forms.items():
        actual = graph(replace(loader, layout=layout))([FILES[name] for name in names])
        np.testing.assert_array_equal(actual, form)
