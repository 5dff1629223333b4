"""What `Images.arrays` does, in TensorFlow's own operations, for PNG and JPEG files."""

from __future__ import annotations

import io
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from dl4j_converters import limits
from dl4j_converters.errors import ChoiceError, ExportError, ShapeError
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.images_pixels import UNIT_WEIGHT
from dl4j_converters.loaders.images_rules import PixelRules, pixel_rules
from dl4j_converters.loaders.releases import release_choice, release_names

# In these patterns \C is any byte. A PNG file's 25th byte is its depth.
_SHALLOW_PNG = r"\CPNG\C{20}[\x01-\x08]\C*"
# EXIF's entry for an orientation other than upright, in either byte order.
_TURNED = (
    r"(MM\C*\x01\x12\x00\x03\x00\x00\x00\x01\x00|II\C*\x12\x01[\x03\x04]\x00\x01\x00\x00\x00)"
    r"[\x02-\x08]\C*"
)
# A colour JPEG's frame header, up to the byte that tells how finely its brightness is sampled.
_COLOUR_FRAME = r"\C*\x00\x11\x08\C{4}\x03\C"
# By libjpeg, the files that it decodes otherwise than TensorFlow does.
_OTHER_COLOURS = {
    "9": _COLOUR_FRAME + r"[\x12-\x44]\C*",
    "9b": _COLOUR_FRAME + r"\C*",
    "turbo200": _COLOUR_FRAME + r"(\x12|\x22\C\C\x21|\x22\C{5}\x21)\C*",
}
_SEND_PNG = (
    "TensorFlow cannot decode this colour JPEG as the DataVec of the model's release did. Send a "
    "PNG, or run the model on the arrays of dl4j_import.Images."
)


def pixels(loader: Images, strings: Any) -> Any:
    """The float32 batch for a vector of encoded files. A file that would differ fails the call."""
    if loader.channels is None:
        raise ShapeError("the model does not tell its channels; give them to Images")
    if loader.overload != "file":
        raise ExportError(
            "the raw signature reads an image as DataVec reads a file, and not as a BufferedImage. "
            "The two agree on 8-bit RGB and grey PNG files without an EXIF rotation; if you send "
            "only those, leave --image-overload (overload=) out"
        )
    spec = tf.TensorSpec((loader.height, loader.width, loader.channels), tf.float32)
    grey_weights = _grey_weights(loader) if loader.channels == 1 else ()
    batch = tf.map_fn(partial(_image, loader, grey_weights), strings, fn_output_signature=spec)
    if loader.layout != "channels_last":
        batch = tf.transpose(batch, (0, 3, 1, 2))
    if loader.layout == "flat":
        values = spec.shape.num_elements() or tf.reduce_prod(tf.shape(batch)[1:])
        batch = tf.reshape(batch, (-1, values))
    return batch


def probes(loader: Images) -> list[bytes]:
    """Files of several kinds and sizes that `pixels` takes."""
    random = np.random.default_rng(0)
    takes_colour_jpeg = all(rules.libjpeg in (None, "turbo200") for rules in _rules(loader))
    jpeg_shape = (32, 45, 3) if takes_colour_jpeg else (32, 45)
    files = []
    for kind, shape in (("PNG", (23, 37, 3)), ("PNG", (41, 19)), ("JPEG", jpeg_shape)):
        buffer = io.BytesIO()
        Image.fromarray(random.integers(0, 256, shape, "uint8")).save(buffer, kind)
        files.append(buffer.getvalue())
    return files


def _rules(loader: Images) -> list[PixelRules]:
    return [pixel_rules(release) for release in release_names(loader.dl4j_version)]


def _grey_weights(loader: Images) -> tuple[int, ...]:
    weights = {name: pixel_rules(name).grey_weights for name in release_names(loader.dl4j_version)}
    first, *others = set(weights.values())
    if others:
        meanings = {name: f"weighs blue, green and red as {each}" for name, each in weights.items()}
        raise ChoiceError([release_choice("how colour becomes grey", meanings)])
    return first


def _image(loader: Images, grey_weights: tuple[int, ...], contents: Any) -> Any:
    rgb = tf.cast(_decoded(contents, _rules(loader)), tf.int32)
    if loader.channels == 1:
        weighted = tf.reduce_sum(rgb * grey_weights[::-1], axis=2, keepdims=True)
        image = (weighted + sum(grey_weights) // 2) // sum(grey_weights)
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


def _decoded(contents: Any, rules: list[PixelRules]) -> Any:
    """Fails for a file that any of the releases would read otherwise."""
    turn_it = "The image has an EXIF rotation, which TensorFlow ignores. Turn it before sending it."

    def checked(file: Any, condition: Any, message: str) -> Any:
        with tf.control_dependencies([tf.debugging.Assert(condition, [message])]):
            return tf.identity(file)

    def unlike(file: Any, pattern: str, message: str) -> Any:
        return checked(file, tf.logical_not(tf.strings.regex_full_match(file, pattern)), message)

    def within_limit(file: Any, sides: Any) -> Any:
        most = limits.current().pixels
        is_within = tf.reduce_prod(tf.cast(sides, tf.float64)) <= most
        return checked(file, is_within, f"The image has more pixels than the limit, {most:,.0f}.")

    def jpeg() -> Any:
        shape = tf.image.extract_jpeg_shape(contents)
        message = "A CMYK JPEG would not give DataVec's pixels. Send it as RGB."
        file = within_limit(checked(contents, shape[2] < 4, message), shape[:2])
        if any(each.turns_jpeg for each in rules):
            file = unlike(file, r"\C*Exif\x00\x00" + _TURNED, turn_it)
        for libjpeg in sorted({each.libjpeg for each in rules if each.libjpeg}):
            file = unlike(file, _OTHER_COLOURS[libjpeg], _SEND_PNG)
        return tf.io.decode_jpeg(file, channels=3, dct_method="INTEGER_ACCURATE")

    def png() -> Any:
        is_shallow = tf.strings.regex_full_match(contents, _SHALLOW_PNG)
        message = "Send a JPEG, or a PNG of at most 8 bits for each channel."
        file = checked(contents, is_shallow, message)
        sides = tf.io.decode_raw(tf.strings.substr(file, 16, 8), tf.int32, little_endian=False)
        file = within_limit(file, sides)
        if any(each.turns_png for each in rules):
            file = unlike(file, r"\C*eXIf" + _TURNED, turn_it)
        return tf.io.decode_png(file, channels=3)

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
