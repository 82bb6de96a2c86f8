"""Compiles the search's own kernels, which are the same for every machine."""

from collections.abc import Callable
from functools import cache

from schedproof.kernel.ir.types import INT, Buffer, Type
from schedproof.kernel.native.function import NativeFunction
from schedproof.kernel.python import lower
from schedproof.kernel.search import cycle_ratio, interning, rows, strong_components

WIDE, NARROW = Buffer(64), Buffer(32)


_PARAMS: dict[Callable[..., int], list[Type]] = {
    interning.enter: [*[WIDE] * 3, *[NARROW] * 4, *[WIDE] * 3, INT],
    strong_components.measure: [WIDE, NARROW, NARROW, WIDE, *[NARROW] * 4, *[INT] * 3],
    cycle_ratio.sweep: [WIDE, NARROW, NARROW, WIDE, NARROW, WIDE, NARROW, NARROW],
}


@cache
def compiled(kernel: Callable[..., int], use_cache: bool) -> NativeFunction:
    trusted = [kernel.__code__.co_filename, rows.__file__]
    return NativeFunction(lower(kernel, _PARAMS[kernel]), trusted=trusted, cache=use_cache)
