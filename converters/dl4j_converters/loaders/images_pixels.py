"""OpenCV's arithmetic, on whole-number images of shape [height, width, channels] in BGR order."""

from __future__ import annotations

import numpy as np

# The whole number that stands for a weight of 1 in an 8-bit resize.
UNIT_WEIGHT = 2048


def with_channels(image: np.ndarray, channels: int, grey_weights: tuple[int, ...]) -> np.ndarray:
    if channels == image.shape[2]:
        return image
    if image.shape[2] == 4:
        # DataVec takes four channels for RGBA, even those of a WebP image, which are BGRA.
        image = image[..., 2::-1]
    if channels == 1:
        weighted, whole = image @ np.array(grey_weights, np.uint32)[:, None], sum(grey_weights)
        return np.asarray((weighted + whole // 2) // whole, image.dtype)
    colour = np.broadcast_to(image, (*image.shape[:2], 3))
    if channels == 3:
        return colour
    return np.dstack([colour[..., ::-1], np.full_like(image[..., 0], np.iinfo(image.dtype).max)])


def cropped(image: np.ndarray) -> np.ndarray:
    """DataVec's centre crop, which is neither centred nor square."""
    height, width, _ = image.shape
    return image[max(height - width, 0) // 2 :, max(width - height, 0) // 2 :]


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Bilinear, with no antialiasing, and rounded where OpenCV rounds."""
    if image.shape[:2] == (height, width):
        return image
    if image.shape[:2] == (2 * height, 2 * width):
        sums = image.reshape(height, 2, width, 2, -1).sum(axis=(1, 3))
        return np.asarray((sums + 2) >> 2, image.dtype)
    rows, down = _neighbours(image.shape[0], height, holds_edges=False)
    columns, across = _neighbours(image.shape[1], width, holds_edges=True)
    down, across = down[:, :, None, None], across[:, :, None]
    corners = image[rows[:, :, None, None], columns]
    if image.dtype == np.uint16:
        return np.asarray(np.rint(((corners * across).sum(axis=2) * down).sum(axis=0)), image.dtype)
    down, across = (np.rint(each * UNIT_WEIGHT).astype(np.int32) for each in (down, across))
    lines = (corners * across).sum(axis=2) >> 4
    return np.asarray(((lines * down >> 16).sum(axis=0) + 2) >> 2, image.dtype)


def _neighbours(size: int, wanted: int, holds_edges: bool) -> tuple[np.ndarray, np.ndarray]:
    """The two pixels around each new one, and their weights; both have shape [2, wanted]."""
    position = ((np.arange(wanted) + 0.5) * (1 / (wanted / size)) - 0.5).astype(np.float32)
    if holds_edges:
        position = position.clip(0, size - 1)
    before = np.floor(position)
    fraction = position - before
    indices = np.stack([before, before + 1]).astype(int).clip(0, size - 1)
    return indices, np.stack([1 - fraction, fraction])
