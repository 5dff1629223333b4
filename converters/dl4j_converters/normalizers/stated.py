"""A normalizer that the Java program made in code, and that is in no file."""

from __future__ import annotations

import io
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.containers.entries import FileSource, loose_file, source_name
from dl4j_converters.containers.signatures import refuse_placeholder
from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.nd4j_arrays import looks_like_array, read_array, write_vector
from dl4j_converters.normalizers import fitting
from dl4j_converters.normalizers.fitting import Batches
from dl4j_converters.normalizers.serializer import (
    NORMALIZER_MAGIC,
    Scalings,
    Statistics,
    read_normalizer,
)

VGG16 = "IMAGE_VGG16"
_VGG16_MEANS = (103.939, 116.779, 123.68)


@dataclass(frozen=True, eq=False)
class Normalizer:
    """A normalizer that the Java program made in code, and never saved with the model.

    Make one with one of the class methods, and pass it as `normalize` to `load`, `Pipeline` or
    `verify`. It is applied as the model's DL4J release applies it.

    Examples:
        >>> import numpy as np
        >>> scaler = dl4j_import.Normalizer.image_scaler()
        >>> model = dl4j_import.load("samples/shapes/model.zip", normalize=scaler)
        >>> pixels = np.load("samples/shapes/images.npy") * 255
        >>> expected = np.load("samples/shapes/dl4j_output.npy")
        >>> np.allclose(model.predict(pixels, verbose=0), expected, atol=1e-5)
        True
    """

    _kind: str
    # The numbers that NormalizerSerializer writes before the statistics.
    _settings: tuple[float, ...] = ()
    # Those of the features, and then any of the labels.
    _statistics: tuple[Statistics, ...] = field(default=(), repr=False)
    _is_fitted: bool = field(default=False, repr=False)
    # The files that it was made from, which no output may replace.
    _files: tuple[str, ...] = field(default=(), repr=False, kw_only=True)
    # If it was fitted on a table: the names of its columns, and the same fit without rounding.
    _columns: Any = field(default=None, repr=False, kw_only=True)
    _in_float64: Any = field(default=None, repr=False, kw_only=True)

    @classmethod
    def image_scaler(cls, low: float = 0, high: float = 1, bits: int = 8) -> Normalizer:
        """Scale pixels to a range, as DL4J's ImagePreProcessingScaler does.

        Args:
            low: What a pixel of 0 becomes.
            high: What the largest possible pixel becomes.
            bits: The number of bits in a pixel's value. With 8, the largest is 255.

        Returns:
            The normalizer.

        Raises:
            ValueError: `low` and `high` are equal or not finite, or `bits` is not from 1 to 64.
        """
        if not 1 <= bits <= 64:
            raise ValueError(f"bits must be from 1 to 64, not {bits}")
        return cls("IMAGE_MIN_MAX", (*_range(low, high), 2.0**bits - 1))

    @classmethod
    def vgg16(cls) -> Normalizer:
        """Subtract ImageNet's mean from three channels, as DL4J's VGG16ImagePreProcessor does.

        Returns:
            The normalizer.
        """
        return cls(VGG16, (), ((np.array(_VGG16_MEANS), np.ones(3)),))

    @classmethod
    def standardize(
        cls,
        features: Batches,
        labels: Batches | None = None,
        *,
        mask: Batches | None = None,
        label_mask: Batches | None = None,
    ) -> Normalizer:
        """Fit DL4J's NormalizerStandardize, which gives each feature mean 0 and deviation 1.

        Args:
            features: The data that Java fitted on, as an array in DL4J's axis order or as an
                iterable of such batches.
            labels: The labels in the same form, if Java called `fitLabel(true)`. The model's
                outputs are then scaled back.
            mask: For sequences, which steps of the features count. Its shape is
                `[examples, steps]`.
            label_mask: The same for the labels.

        Returns:
            The normalizer.

        Raises:
            ModelError: The data is empty or not finite, or its shapes disagree.
            TypeError: The data is a path. Read a CSV file with a `Table` first.
        """
        sides = [(features, mask), *([] if labels is None else [(labels, label_mask)])]
        return cls("STANDARDIZE", (), tuple(fitting.mean_and_deviation(*s) for s in sides), True)

    @classmethod
    def min_max(
        cls,
        features: Batches,
        labels: Batches | None = None,
        *,
        low: float = 0,
        high: float = 1,
        mask: Batches | None = None,
        label_mask: Batches | None = None,
    ) -> Normalizer:
        """Fit DL4J's NormalizerMinMaxScaler, which scales each feature to a range.

        Args:
            features: The data that Java fitted on, as for `standardize`.
            labels: The labels, if Java called `fitLabel(true)`.
            low: What a feature's smallest value becomes.
            high: What its largest value becomes.
            mask: For sequences, which steps of the features count.
            label_mask: The same for the labels.

        Returns:
            The normalizer.

        Raises:
            ModelError: The data is empty or not finite, or its shapes disagree.
            TypeError: The data is a path. Read a CSV file with a `Table` first.
            ValueError: `low` and `high` are equal or not finite.
        """
        sides = [(features, mask), *([] if labels is None else [(labels, label_mask)])]
        target = _range(low, high)
        return cls("MIN_MAX", target, tuple(fitting.least_and_most(*s) for s in sides), True)

    @classmethod
    def standardize_from_files(cls, *files: FileSource) -> Normalizer:
        """Read the files that `NormalizerStandardize.save` wrote in Java.

        Args:
            *files: The file of the means, then that of the deviations. If the labels were fitted
                too, their two files follow.

        Returns:
            The normalizer.

        Raises:
            FileFormatError: A file is not an ND4J array, or the files do not belong together.
            ValueError: There are not two or four files.
        """
        pairs = _pairs(files)
        if any((deviation < 0).any() for _, deviation in pairs):
            raise FileFormatError("a deviation is negative; give the mean's file first")
        return cls("STANDARDIZE", (), pairs)

    @classmethod
    def min_max_from_files(cls, *files: FileSource, low: float = 0, high: float = 1) -> Normalizer:
        """Read the files that `NormalizerMinMaxScaler.save` wrote in Java.

        The files do not hold the range, so take `low` and `high` from the Java code.

        Args:
            *files: The file of the minimums, then that of the maximums. If the labels were fitted
                too, their two files follow.
            low: What a feature's smallest value becomes.
            high: What its largest value becomes.

        Returns:
            The normalizer.

        Raises:
            FileFormatError: A file is not an ND4J array, or the files do not belong together.
            ValueError: There are not two or four files, or `low` and `high` are equal or not
                finite.
        """
        pairs = _pairs(files)
        if any((least > most).any() for least, most in pairs):
            raise FileFormatError("a minimum is above its maximum; give the minimum's file first")
        return cls("MIN_MAX", _range(low, high), pairs)


def serialized(stated: Normalizer, reverses_vgg16: bool = False) -> bytes:
    """As NormalizerSerializer writes it. It cannot write VGG16's, so that is a standardizer."""
    kind, statistics = stated._kind, stated._statistics
    if kind == VGG16:
        kind = "STANDARDIZE"
        statistics = tuple((m[::-1] if reverses_vgg16 else m, ones) for m, ones in statistics)
    file = io.BytesIO()
    file.write(NORMALIZER_MAGIC + struct.pack(">iH", 1, len(kind)) + kind.encode())
    if statistics:
        file.write(struct.pack("?", len(statistics) == 2))
    file.write(struct.pack(f">{len(stated._settings)}d", *stated._settings))
    for pair in statistics:
        for vector in pair:
            # Every release reads this header.
            write_vector(file, vector, "JAVACPP")
    return file.getvalue()


def as_scalings(stated: Normalizer, is_unrounded: bool) -> Scalings:
    """Give its numbers. `is_unrounded` widens a narrow range without float32's rounding."""
    if is_unrounded:
        wide = ((a.astype(np.float64), b.astype(np.float64)) for a, b in stated._statistics)
        stated = replace(stated, _statistics=tuple(wide)) if stated._kind == "MIN_MAX" else stated
    return replace(read_normalizer(serialized(stated)), kind=stated._kind)


def is_fitted_standardizer(stated: Normalizer) -> bool:
    return stated._is_fitted and stated._kind == "STANDARDIZE"


def _range(low: float, high: float) -> tuple[float, float]:
    if low == high or not math.isfinite(high - low):
        raise ValueError(f"low and high must be two different numbers, not {low} and {high}")
    return float(low), float(high)


def _pairs(files: Sequence[FileSource]) -> tuple[Statistics, ...]:
    if len(files) not in (2, 4):
        raise ValueError(f"expected two files, or four with those of the labels, not {len(files)}")
    vectors = [_vector(file) for file in files]
    pairs = tuple(zip(vectors[::2], vectors[1::2], strict=True))
    for first, second in pairs:
        if first.size != second.size:
            raise FileFormatError(f"two files of a pair have {first.size} and {second.size} values")
    return pairs


def _vector(file: FileSource) -> NDArray[Any]:
    with located(source_name(file)):
        entry = loose_file(file)
        refuse_placeholder(entry.head())
        if not looks_like_array(entry.head()):
            raise FileFormatError("it is not an ND4J array, as a normalizer's save() writes it")
        with entry.stream() as stream:
            values = read_array(stream).values
        if not 0 < values.size == max(values.shape, default=1):
            raise FileFormatError(f"it has the shape {values.shape}; expected one row of numbers")
        return values.ravel().astype(np.float32 if values.itemsize < 8 else np.float64)
