"""OpenCV's arithmetic, on whole-number images of shape [height, width, channels] in BGR order."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

# The whole number that stands for a weight of 1 in an 8-bit resize.
UNIT_WEIGHT = 2048
_BAND_PIXELS = 1 << 18


def in_bands(height: int, width: int, rows: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Makes an image a few rows at a time, so that the working copies stay small."""
    step = max(_BAND_PIXELS // width, 1)
    first = rows(slice(0, min(step, height)))
    image = np.empty((height, *first.shape[1:]), first.dtype)
    image[:step] = first
    for top in range(step, height, step):
        image[top : top + step] = rows(slice(top, min(top + step, height)))
    return image


def with_channels(image: np.ndarray, channels: int, grey_weights: tuple[int, ...]) -> np.ndarray:
    if channels == image.shape[-1]:
        return image
    if image.shape[-1] == 4:
        # DataVec takes four channels for RGBA, even those of a WebP image, which are BGRA.
        image = image[..., 2::-1]
    if channels == 1:
        weighted, whole = image @ np.array(grey_weights, np.uint32)[:, None], sum(grey_weights)
        return np.asarray((weighted + whole // 2) // whole, image.dtype)
    colour = np.broadcast_to(image, (*image.shape[:-1], 3))
    if channels == 3:
        return colour
    alpha = np.full_like(image[..., :1], np.iinfo(image.dtype).max)
    return np.concatenate([colour[..., ::-1], alpha], axis=-1)


def cropped(image: np.ndarray) -> np.ndarray:
    """DataVec's centre crop, which is neither centred nor square."""
    height, width, _ = image.shape
    return image[max(height - width, 0) // 2 :, max(width - height, 0) // 2 :]


def resized(
    image: np.ndarray, height: int, width: int, convert: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Bilinear, with no antialiasing, and rounded where OpenCV rounds.

    `convert` comes first, but is applied only to the pixels that count.
    """
    if image.shape[:2] == (height, width):
        return in_bands(height, width, lambda band: convert(image[band]))
    is_halved = image.shape[:2] == (2 * height, 2 * width)
    rows, down = _neighbours(image.shape[0], height, holds_edges=False)
    columns, across = _neighbours(image.shape[1], width, holds_edges=True)

    def resized_band(band: slice) -> np.ndarray:
        corners = convert(image[rows[:, band, None, None], columns])
        if is_halved:
            return np.asarray((corners.sum(axis=(0, 2)) + 2) >> 2, image.dtype)
        return _blended(corners, down[:, band, None, None], across[:, :, None])

    return in_bands(height, width, resized_band)


def _blended(corners: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    dtype = corners.dtype
    if dtype == np.uint16:
        return np.asarray(np.rint(((corners * across).sum(axis=2) * down).sum(axis=0)), dtype)
    down, across = (np.rint(each * UNIT_WEIGHT).astype(np.int32) for each in (down, across))
    lines = (corners * across).sum(axis=2) >> 4
    return np.asarray(((lines * down >> 16).sum(axis=0) + 2) >> 2, dtype)


def _neighbours(size: int, wanted: int, holds_edges: bool) -> tuple[np.ndarray, np.ndarray]:
    """The two pixels around each new one, and their weights; both have shape [2, wanted]."""
    position = ((np.arange(wanted) + 0.5) * (1 / (wanted / size)) - 0.5).astype(np.float32)
    if holds_edges:
        position = position.clip(0, size - 1)
    before = np.floor(position)
    fraction = position - before
    indices = np.stack([before, before + 1]).astype(int).clip(0, size - 1)
    return indices, np.stack([1 - fraction, fraction])
