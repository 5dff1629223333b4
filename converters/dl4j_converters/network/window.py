"""The geometry that convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from dl4j_converters.errors import FileFormatError, ShapeError
from dl4j_converters.network.types import Shape, Size

Mode = Literal["Truncate", "Strict", "Same", "Causal"]


@dataclass(frozen=True)
class Window:
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    mode: Mode
    # In Same mode, an image's mask gets all of its padding at the end.
    pads_mask_at_end: bool = False

    @classmethod
    def of(
        cls,
        axes: int,
        kernel: Sequence[int],
        stride: Sequence[int],
        padding: Sequence[int],
        dilation: Sequence[int],
        mode: Mode,
    ) -> Window:
        """1D layers carry two-element lists, of which DL4J reads the first."""
        pads = sizes("padding", padding or (0,) * axes, axes, least=0)
        return cls(
            sizes("kernelSize", kernel, axes),
            sizes("stride", stride or (1,) * axes, axes),
            (0,) * axes if mode in ("Same", "Causal") else pads,
            sizes("dilation", dilation or (1,) * axes, axes),
            mode,
        )

    @property
    def extent(self) -> tuple[int, ...]:
        """The kernel's size with its dilation."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    @property
    def keeps_size(self) -> bool:
        return self.mode in ("Same", "Causal")

    @property
    def keeps_length(self) -> bool:
        """Whether the result is as long as the input on the first axis."""
        is_centred = self.keeps_size or 2 * self.padding[0] + 1 == self.extent[0]
        return self.stride[0] == 1 and is_centred

    @property
    def is_dilated(self) -> bool:
        return self.extent != self.kernel

    def along(self, axis: int) -> Window:
        parts = (self.kernel, self.stride, self.padding, self.dilation)
        kernel, stride, padding, dilation = ((part[axis],) for part in parts)
        return Window(kernel, stride, padding, dilation, self.mode)

    def only_along(self, moves: Sequence[bool]) -> Window:
        """With a single cell and no padding on the other axes."""

        def kept(part: tuple[int, ...], neutral: int) -> tuple[int, ...]:
            return tuple(n if keep else neutral for n, keep in zip(part, moves, strict=True))

        return replace(
            self,
            kernel=kept(self.kernel, 1),
            stride=kept(self.stride, 1),
            padding=kept(self.padding, 0),
            dilation=kept(self.dilation, 1),
        )

    def output(self, spatial: Shape) -> Shape:
        return tuple(self._output(axis, size) for axis, size in enumerate(spatial))

    def _output(self, axis: int, size: Size) -> Size:
        if size is None:
            return None
        stride = self.stride[axis]
        if self.keeps_size:
            return -(-size // stride)
        room = size + 2 * self.padding[axis] - self.extent[axis]
        if room < 0:
            raise ShapeError(
                f"a kernel that spans {self.extent[axis]} does not fit a size of {size}"
            )
        # Later releases do not check 1D layers.
        if self.mode == "Strict" and room % stride and len(self.kernel) > 1:
            raise ShapeError(
                f"in Strict mode, a kernel that spans {self.extent[axis]} with stride {stride} "
                f"must tile its input exactly, which it does not for a size of {size}"
            )
        return room // stride + 1

    def input(self, spatial: Shape) -> Shape:
        """The input sizes that give `spatial`; open where a stride allows several."""
        return tuple(self._input(axis, size) for axis, size in enumerate(spatial))

    def _input(self, axis: int, size: Size) -> Size:
        if size is None or (self.stride[axis] > 1 and self.mode != "Strict"):
            return None
        return size if self.keeps_size else self._spread(axis, size) or None

    def transposed_output(self, spatial: Shape) -> Shape:
        return tuple(
            size and (size * self.stride[axis] if self.keeps_size else self._spread(axis, size))
            for axis, size in enumerate(spatial)
        )

    def _spread(self, axis: int, size: int) -> int:
        return max((size - 1) * self.stride[axis] + self.extent[axis] - 2 * self.padding[axis], 0)


def sizes(field: str, values: Sequence[int], count: int, least: int = 1) -> tuple[int, ...]:
    if len(values) < count or min(values[:count]) < least:
        raise FileFormatError(
            f"{field} needs {count} values of {least} or more, not {list(values)}"
        )
    return tuple(values[:count])
