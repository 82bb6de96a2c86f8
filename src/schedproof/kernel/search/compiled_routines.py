"""Compiles the search's own kernels, which are the same for every machine."""

from collections.abc import Callable
from functools import cache
from typing import Any

from schedproof.kernel.ir.types import INT, Buffer, Type
from schedproof.kernel.native.function import NativeFunction
from schedproof.kernel.python import lower
from schedproof.kernel.search import cycle_ratio, interning, strong_components

WIDE, NARROW = Buffer(64), Buffer(32)


def _compiled(kernel: Callable[..., Any], params: list[Type], use_cache: bool) -> NativeFunction:
    trusted = [kernel.__code__.co_filename]
    return NativeFunction(lower(kernel, params), trusted=trusted, cache=use_cache)


@cache
def entering(use_cache: bool) -> NativeFunction:
    params: list[Type] = [*[WIDE] * 3, *[NARROW] * 4, *[WIDE] * 3, INT]
    return _compiled(interning.enter, params, use_cache)


@cache
def measuring(use_cache: bool) -> NativeFunction:
    params: list[Type] = [WIDE, NARROW, NARROW, WIDE, *[NARROW] * 4, *[INT] * 3]
    return _compiled(strong_components.measure, params, use_cache)


@cache
def sweeping(use_cache: bool) -> NativeFunction:
    params: list[Type] = [WIDE, NARROW, NARROW, WIDE, NARROW, WIDE, NARROW, NARROW]
    return _compiled(cycle_ratio.sweep, params, use_cache)
