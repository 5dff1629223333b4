"""Images as DataVec's NativeImageLoader gives them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import IO, Any, Literal, get_args

import numpy as np
from PIL import Image

from dl4j_converters import limits
from dl4j_converters.errors import (
    Candidate,
    Choice,
    ChoiceError,
    FileFormatError,
    ShapeError,
    located,
)
from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.folders import content_of
from dl4j_converters.loaders.images_buffered import buffered
from dl4j_converters.loaders.images_decoding import decoded
from dl4j_converters.loaders.images_mnist import idx_images, is_idx
from dl4j_converters.loaders.images_opening import opened
from dl4j_converters.loaders.images_pixels import cropped, resized, with_channels
from dl4j_converters.loaders.images_rules import PixelRules, pixel_rules
from dl4j_converters.loaders.releases import release_choice, release_names
from dl4j_converters.network.types import Shape, format_shape

ImageFile = str | os.PathLike[str] | bytes | IO[bytes]
Layout = Literal["channels_first", "channels_last", "flat"]
Overload = Literal["file", "buffered_image"]
# Left, top, width and height.
Region = tuple[int, int, int, int]
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Images:
    """Reads image files into the array that `NativeImageLoader` of DL4J's DataVec gives.

    A `Pipeline` takes the sizes that you leave out, and the layout, from its model. Each setting is
    also an attribute.

    Args:
        height: The height to which each image is stretched. Give it together with `width`. Without
            both, images keep their size.
        width: The width to which each image is stretched.
        channels: 1 for grey, 3 for blue, green and red, or 4 for red, green, blue and a constant
            alpha. By default a grey file gives 1 and a colour file 3.
        crop: Crops as DataVec's `centerCropIfNeeded` does, which cuts half the difference between
            the sides from the left or the top. `ImageRecordReader` does not crop.
        layout: "channels_first" gives `[batch, channels, height, width]`, and "channels_last" gives
            `[batch, height, width, channels]`. "flat" puts each channels-first image into one row.
        dl4j_version: The release whose DataVec read the images, such as "0.9.1". A tuple gives
            several that it may have been. A `Pipeline` takes this from its model, and a loader on
            its own reads as the last release, 1.0.0-M2.1, does.
        overload: What the Java program passed to `asMatrix` or `asRowVector`: "file" for a file or
            a stream, or "buffered_image" for the `BufferedImage` from `ImageIO.read`.
        scale_mnist: Whether the pixels of MNIST's idx files are divided by 255, as
            `MnistDataSetIterator` does. By default they are, except in a `Pipeline` whose
            normalizer takes pixels up to 255.

    Raises:
        ValueError: A setting is out of range.
        ModelError: `dl4j_version` is not a release.

    Examples:
        >>> loader = dl4j_import.Images(height=24, width=32, channels=3)
        >>> (pixels,) = loader.arrays(["samples/shapes/pictures/cross/03.png"])
        >>> pixels.shape
        (1, 3, 24, 32)
    """

    height: int | None = None
    width: int | None = None
    channels: int | None = None
    _: KW_ONLY
    crop: bool = False
    layout: Layout = "channels_first"
    dl4j_version: str | tuple[str, ...] | None = None
    overload: Overload = "file"
    scale_mnist: bool | None = None

    def __post_init__(self) -> None:
        sides = (self.height, self.width)
        if sides != (None, None) and not all(isinstance(n, Integral) and int(n) > 0 for n in sides):
            raise ValueError(f"give a positive whole height and width, or neither, not {sides}")
        if self.channels not in (None, *_CHANNELS):
            raise ValueError(f"channels must be 1, 3 or 4, not {self.channels!r}")
        if self.layout not in get_args(Layout):
            raise ValueError(f"layout must be one of {get_args(Layout)}, not {self.layout!r}")
        if self.overload not in get_args(Overload):
            raise ValueError(f"overload must be one of {get_args(Overload)}, not {self.overload!r}")
        release_names(self.dl4j_version)

    def arrays(self, files: Iterable[ImageFile] | ImageFile) -> list[np.ndarray]:
        """Read images into one batch.

        Args:
            files: One image or several, each as a path, as the bytes of an encoded image, or as an
                open binary file. One of MNIST's idx files gives all of its images.

        Returns:
            A list with one float32 array. It is not scaled, so values run to 255, or to 65535 for a
            16-bit file. Only MNIST's run to 1.

        Raises:
            FileFormatError: A file cannot be read, or would not give the pixels that DataVec gives,
                or has more pixels than the limit. The message names the file.
            ChoiceError: `dl4j_version` holds several releases, and they read an image differently.
            ShapeError: The images differ in a size that this loader does not set.
        """
        is_one = isinstance(files, str | bytes | os.PathLike) or hasattr(files, "read")
        images: list[np.ndarray] = []
        listed: Any = [files] if is_one else files
        for index, file in enumerate(listed):
            with located(_name(file, index)):
                images += [each.pixels for each in pictures(self, file)]
                if images[-1].shape != images[0].shape:
                    raise ShapeError(
                        f"its height, width and channels are {images[-1].shape}, but the first "
                        f"image's are {images[0].shape}. Give Images all three"
                    )
        return batch_of(self, images)

    def region(self, file: ImageFile) -> Region:
        """Tell which part of an image the model sees, for placing a detector's boxes.

        Args:
            file: One image, as for `arrays`.

        Returns:
            The left, top, width and height in pixels. Without `crop`, that is the whole image.

        Raises:
            FileFormatError: As for `arrays`.
        """
        with located(_name(file, 0)):
            return next(pictures(self, file)).region()


@dataclass(frozen=True)
class Picture:
    """One image of a file, which is decoded when it is first needed."""

    loader: Images
    name: str
    # A file, or the pixels of one of an idx file's images.
    source: Path | bytes | np.ndarray
    # What tells it from the file's other images.
    suffix: str = ""

    def arrays(self) -> list[np.ndarray]:
        with located(self.name + self.suffix):
            return batch_of(self.loader, [self.pixels])

    def region(self) -> Region:
        return self._agreed[1]

    def original(self) -> Image.Image:
        """In its true colours, and turned as the loader turns it."""
        if self.loader.overload == "buffered_image":
            image = opened(contents_of(self.source))
            if image.mode != "I;16":
                return image.convert("RGBA").convert("RGB")
        whole = replace(self.loader, height=None, width=None, channels=3, crop=False)
        pixels = replace(self, loader=whole).pixels[..., ::-1]
        return Image.fromarray((pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8))

    @property
    def pixels(self) -> np.ndarray:
        if not isinstance(self.source, np.ndarray) or self.loader.scale_mnist is False:
            return self._agreed[0]
        return np.asarray(self._agreed[0] / np.float32(255))

    @cached_property
    def _agreed(self) -> tuple[np.ndarray, Region]:
        """The pixels on which all of the loader's releases agree."""
        rules = {name: pixel_rules(name) for name in release_names(self.loader.dl4j_version)}
        read: dict[PixelRules, np.ndarray] = {}
        refusals = []
        for each in dict.fromkeys(rules.values()):
            try:
                read[each], region = self._read_by(each)
            except FileFormatError as error:
                refusals.append(error)
        if not read:
            raise refusals[-1]
        first, *others = read.values()
        if refusals or not all(np.array_equal(first, other) for other in others):
            by_release = {release: read.get(each) for release, each in rules.items()}
            raise ChoiceError([release_choice("this image's pixels", _likenesses(by_release))])
        return first, region

    def _read_by(self, rules: PixelRules) -> tuple[np.ndarray, Region]:
        loader, whole = self.loader, self.source
        if loader.height and loader.width:
            wanted = (
                f"it is to be stretched to {loader.height:,} x {loader.width:,}, or {{}} pixels"
            )
            limits.require("pixels", int(loader.height) * int(loader.width), wanted)
        if not isinstance(whole, np.ndarray):
            contents = contents_of(whole)
            whole = (
                decoded(contents, rules) if loader.overload == "file" else buffered(contents, rules)
            )
        image = cropped(whole) if loader.crop else whole
        height, width, own_channels = image.shape
        channels = loader.channels or own_channels
        convert = partial(with_channels, channels=channels, grey_weights=rules.grey_weights)
        pixels = resized(image, loader.height or height, loader.width or width, convert)
        return pixels, (whole.shape[1] - width, whole.shape[0] - height, width, height)


def pictures(loader: Images, file: ImageFile) -> Iterator[Picture]:
    """One for most files. An idx file's are numbered from 1, as a table's rows are."""
    name = _name(file, 0)
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    if path and not (content := content_of(path)).is_idx and not content.obstacle:
        # It is read later, so that a batch does not hold all of its files at once.
        yield Picture(loader, name, path)
        return
    contents = contents_of(file)
    if not is_idx(contents):
        yield Picture(loader, name, contents)
        return
    for number, pixels in enumerate(idx_images(contents, name), start=1):
        yield Picture(loader, name, pixels, f":{number}")


def batch_of(loader: Images, images: Sequence[np.ndarray]) -> list[np.ndarray]:
    sizes = (loader.height or 0, loader.width or 0, loader.channels or 0)
    batch = np.stack(images) if images else np.zeros((0, *sizes))
    if loader.layout != "channels_last":
        batch = batch.transpose(0, 3, 1, 2)
    if loader.layout == "flat":
        batch = batch.reshape(len(batch), math.prod(batch.shape[1:]))
    return [np.ascontiguousarray(batch, np.float32)]


def for_releases(loader: Images, releases: tuple[str, ...]) -> Images:
    """The loader for a model from one of `releases`. A release that the loader states is kept."""
    if loader.dl4j_version or not releases:
        return loader
    return replace(loader, dl4j_version=releases if len(releases) > 1 else releases[0])


def _likenesses(by_release: dict[str, np.ndarray | None]) -> dict[str, str]:
    """Says of each release which others give its pixels."""
    read = {release: pixels for release, pixels in by_release.items() if pixels is not None}
    meanings = dict.fromkeys(by_release, "its pixels cannot be reproduced for this image")
    for release, pixels in read.items():
        alike = [
            other for other in read if other != release and np.array_equal(read[other], pixels)
        ]
        meanings[release] = (
            f"reads it like {', '.join(alike)}" if alike else "reads it in its own way"
        )
    return meanings


def _name(file: object, index: int) -> str:
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else f"image {index}"


def contents_of(file: object) -> bytes:
    try:
        if isinstance(file, str | os.PathLike):
            return Path(file).read_bytes()
        contents = file.read() if hasattr(file, "read") else file
    except OSError as error:
        raise FileFormatError(f"cannot be read: {error.strerror or error}") from error
    if not isinstance(contents, bytes | bytearray | memoryview):
        raise TypeError(f"expected a path, bytes or a binary file, not {type(file).__name__}")
    return bytes(contents)


@sized_for.register
def _sized(loader: Images, shape: Shape | None, axes: tuple[str, ...] | None) -> Images:
    if shape is None or axes is None:
        return loader
    takes = f"the model takes {format_shape(shape)} ({', '.join(['batch', *axes])})"
    if axes == ("features",):
        return _flat(loader, shape[0], takes)
    if set(axes) != {"channels", "height", "width"} or loader.layout == "flat":
        raise ShapeError(f"{takes}, which is not what {loader} gives")
    sizes = {}
    for axis, size in zip(axes, shape, strict=True):
        own = getattr(loader, axis)
        if own and size and own != size:
            raise ShapeError(f"{takes}, but the loader has {axis}={own}")
        sizes[axis] = size or own
    if sizes["channels"] not in (None, *_CHANNELS):
        raise ShapeError(f"{takes}, but an image gives 1, 3 or 4 channels")
    if (sizes["height"] is None) != (sizes["width"] is None):
        raise ShapeError(f"{takes}. {_STATE_THE_SIZE}")
    layout: Layout = "channels_last" if axes[-1] == "channels" else "channels_first"
    if loader.layout not in ("channels_first", layout):
        raise ShapeError(f"{takes}, but the loader has layout={loader.layout!r}")
    height, width, channels = (sizes[axis] for axis in ("height", "width", "channels"))
    return replace(loader, height=height, width=width, channels=channels, layout=layout)


_STATE_THE_SIZE = (
    "State the size that it was trained with, as --image-shape CHANNELS,HEIGHT,WIDTH "
    "(Images(height, width, channels))"
)


def _flat(loader: Images, values: int | None, takes: str) -> Images:
    if values is None:
        return replace(loader, layout="flat")
    counts = [loader.channels] if loader.channels else _CHANNELS
    if not (loader.height and loader.width):
        raise ChoiceError([_flat_size_choice(values, counts)])
    channels = next((n for n in counts if loader.height * loader.width * n == values), None)
    if channels is None:
        stated = f" with channels={loader.channels}" if loader.channels else ""
        raise ShapeError(
            f"{takes}, which a {loader.height} x {loader.width} image{stated} does not fill. "
            f"{_STATE_THE_SIZE}"
        )
    return replace(loader, channels=channels, layout="flat")


def _flat_size_choice(values: int, counts: Sequence[int]) -> Choice:
    def candidate(
        channels: int | str, height: int | str, width: int | str, meaning: str
    ) -> Candidate:
        keyword = f"loader=Images({height}, {width}, {channels})"
        flag = f"--image-shape {channels},{height},{width}"
        return Candidate((channels, height, width), meaning, keyword, flag)

    # Four channels are too rare to propose: 784 is 28 x 28, not 14 x 14 x 4.
    sides = {count: math.isqrt(values // count) for count in counts[:2]}
    squares = [
        candidate(count, side, side, "a square " + ("grey" if count == 1 else "colour") + " image")
        for count, side in sides.items()
        if count * side * side == values
    ]
    return Choice(
        "image_shape",
        f"The model takes a row of {values} values, and does not record the size of an image.",
        (*squares, candidate("CHANNELS", "HEIGHT", "WIDTH", f"sizes whose product is {values}")),
        "Look for ImageRecordReader or NativeImageLoader in the Java program.",
    )
