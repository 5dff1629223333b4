"""What `Images.arrays` does, in TensorFlow's own operations, for PNG and JPEG files."""

from __future__ import annotations

from functools import partial
from typing import Any

import tensorflow as tf

from dl4j_converters.errors import ShapeError
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.images_pixels import GREY_BITS, GREY_WEIGHTS, UNIT_WEIGHT

# In these patterns \C is any byte. A PNG file's 25th byte is its depth.
_SHALLOW_PNG = r"\CPNG\C{20}[\x01-\x08]\C*"
# EXIF's entry for an orientation other than upright, in either byte order.
_TURNED = (
    r"\C*(Exif\x00\x00|eXIf)"
    r"(MM\C*\x01\x12\x00\x03\x00\x00\x00\x01\x00|II\C*\x12\x01\x03\x00\x01\x00\x00\x00)"
    r"[\x02-\x08]\C*"
)


def pixels(loader: Images, strings: Any) -> Any:
    """The float32 batch for a vector of encoded files. A file that would differ fails the call."""
    if loader.channels is None:
        raise ShapeError("the model does not tell its channels; give them to Images")
    spec = tf.TensorSpec((loader.height, loader.width, loader.channels), tf.float32)
    batch = tf.map_fn(partial(_image, loader), strings, fn_output_signature=spec)
    if loader.layout != "channels_last":
        batch = tf.transpose(batch, (0, 3, 1, 2))
    if loader.layout == "flat":
        values = spec.shape.num_elements() or tf.reduce_prod(tf.shape(batch)[1:])
        batch = tf.reshape(batch, (-1, values))
    return batch


def _image(loader: Images, contents: Any) -> Any:
    rgb = tf.cast(_decoded(contents), tf.int32)
    if loader.channels == 1:
        weighted = tf.reduce_sum(rgb * GREY_WEIGHTS[::-1], axis=2, keepdims=True)
        image = (weighted + 2 ** (GREY_BITS - 1)) // 2**GREY_BITS
    elif loader.channels == 3:
        image = tf.reverse(rgb, [2])
    else:
        image = tf.pad(rgb, [(0, 0), (0, 0), (0, 1)], constant_values=255)
    if loader.crop:
        excess = tf.shape(image)[0] - tf.shape(image)[1]
        image = image[tf.maximum(excess, 0) // 2 :, tf.maximum(-excess, 0) // 2 :]
    if loader.height and loader.width:
        image = _resized(image, loader.height, loader.width)
    return tf.cast(image, tf.float32)


def _decoded(contents: Any) -> Any:
    def checked(condition: Any, message: str) -> Any:
        with tf.control_dependencies([tf.debugging.Assert(condition, [message])]):
            return tf.identity(contents)

    def jpeg() -> Any:
        is_plain = tf.image.extract_jpeg_shape(contents)[2] < 4
        plain = checked(is_plain, "A CMYK JPEG would not give DataVec's pixels. Send it as RGB.")
        return tf.io.decode_jpeg(plain, channels=3, dct_method="INTEGER_ACCURATE")

    def png() -> Any:
        is_shallow = tf.strings.regex_full_match(contents, _SHALLOW_PNG)
        shallow = checked(is_shallow, "Send a JPEG, or a PNG of at most 8 bits for each channel.")
        return tf.io.decode_png(shallow, channels=3)

    contents = checked(
        tf.logical_not(tf.strings.regex_full_match(contents, _TURNED)),
        "The image has an EXIF rotation, which TensorFlow ignores. Turn it before sending it.",
    )
    return tf.cond(tf.io.is_jpeg(contents), jpeg, png)


def _resized(image: Any, height: int, width: int) -> Any:
    """At the same size and at exactly half, this rule gives what OpenCV's short cuts give."""
    rows, down = _neighbours(tf.shape(image)[0], height, holds_edges=False)
    columns, across = _neighbours(tf.shape(image)[1], width, holds_edges=True)
    corners = tf.gather(tf.gather(image, rows), columns, axis=2)
    lines = tf.reduce_sum(corners * across[:, :, None], axis=2) // 2**4
    return (tf.reduce_sum(lines * down[:, :, None, None] // 2**16, axis=0) + 2) // 4


def _neighbours(size: Any, wanted: int, holds_edges: bool) -> tuple[Any, Any]:
    centres = tf.range(wanted, dtype=tf.float64) + 0.5
    position = tf.cast(centres * (1 / (wanted / tf.cast(size, tf.float64))) - 0.5, tf.float32)
    if holds_edges:
        position = tf.clip_by_value(position, 0, tf.cast(size - 1, tf.float32))
    before = tf.floor(position)
    fraction = position - before
    indices = tf.clip_by_value(tf.cast(tf.stack([before, before + 1]), tf.int32), 0, size - 1)
    return indices, tf.cast(tf.round(tf.stack([1 - fraction, fraction]) * UNIT_WEIGHT), tf.int32)
