"""Zeroed memory that costs nothing until it is touched, and that native code can address."""

import contextlib
import ctypes
import mmap
from array import array
from collections.abc import Sequence
from typing import Literal

_FORMATS: dict[int, Literal["i", "q"]] = {32: "i", 64: "q"}
_HUGE = 4 << 20


class Cells:
    """`count` signed ints of `bits` bits each."""

    def __init__(self, count: int, bits: int = 64, *, scattered: bool = False) -> None:
        size = max(count, 1) * bits // 8
        private = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
        try:
            self._map = mmap.mmap(-1, size, **private)
        except OSError as error:
            raise MemoryError(str(error)) from None
        if scattered and size >= _HUGE and hasattr(mmap, "MADV_HUGEPAGE"):
            with contextlib.suppress(OSError):  # a kernel built without huge pages
                self._map.madvise(mmap.MADV_HUGEPAGE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._map))
        self.view = memoryview(self._map).cast(_FORMATS[bits])

    def with_room(self, used: int, more: int) -> "Cells":
        """These cells, or a larger copy of the first `used` of them."""
        if used + more <= len(self.view):
            return self
        larger = Cells(4 * (used + more), 8 * self.view.itemsize, scattered=True)
        larger.view[:used] = self.view[:used]
        return larger

    @classmethod
    def holding(cls, values: Sequence[int]) -> "Cells":
        cells = cls(len(values))
        cells.view[: len(values)] = array(_FORMATS[64], values)
        return cells
