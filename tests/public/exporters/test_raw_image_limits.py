import pytest
import tensorflow as tf

from dl4j_import import Images, limits
from dl4j_import.targets.saved_model.raw_images import pixels
from image_recordings import FILES


@pytest.mark.parametrize("name", ["rgb.png", "rgb.jpg"])
def test_a_raw_signature_keeps_the_limit_on_pixels(name):
    files = tf.constant([FILES[name]])
    with limits(pixels=12 * 18):
        assert pixels(Images(5, 7, 3), files).shape == (1, 3, 5, 7)
    with limits(pixels=215), pytest.raises(tf.errors.InvalidArgumentError, match="limit, 215"):
        pixels(Images(5, 7, 3), files)


@pytest.mark.parametrize("lost", [2, 60])
def test_a_cut_jpeg_fails_the_call(lost):
    with pytest.raises(tf.errors.InvalidArgumentError):
        pixels(Images(5, 7, 3), tf.constant([FILES["rgb.jpg"][:-lost]]))
