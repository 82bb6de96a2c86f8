"""Compiles the search's own kernels, which are the same for every machine."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from schedproof.kernel.findings import Later, Options
from schedproof.kernel.ir.types import INT, Buffer, Type
from schedproof.kernel.native.function import Emitted, NativeFunction, emitted
from schedproof.kernel.native.jit import first_code
from schedproof.kernel.python import part
from schedproof.kernel.search import cycle_ratio, interning, rows, strong_components

WIDE, NARROW = Buffer(64), Buffer(32)
Kernel = Callable[..., int]

_PARAMS: dict[Kernel, list[Type]] = {
    interning.enter: [*[WIDE] * 3, *[NARROW] * 4, *[WIDE] * 3, INT],
    strong_components.measure: [WIDE, NARROW, NARROW, WIDE, *[NARROW] * 4, *[INT] * 3],
    cycle_ratio.sweep: [WIDE, NARROW, NARROW, WIDE, NARROW, WIDE, NARROW, NARROW],
}
_begun: dict[Kernel, Later[Emitted]] = {}


def begin_compiling(kernels: Iterable[Kernel], options: Options) -> None:
    """They are not needed until the machine is compiled, so another core may do them meanwhile."""
    for kernel in kernels:
        if kernel not in _begun:
            _begun[kernel] = options.aside(partial(_emitted, kernel, options.cache))


def _emitted(kernel: Kernel, use_cache: bool) -> Emitted:
    trusted = [kernel.__code__.co_filename, rows.__file__]
    code = emitted(part(kernel, _PARAMS[kernel]).program, trusted=trusted)
    return code._replace(first=first_code(code.text, cache=use_cache))


@cache
def compiled(kernel: Kernel, use_cache: bool) -> NativeFunction:
    later = _begun.setdefault(kernel, Later(partial(_emitted, kernel, use_cache)))
    return NativeFunction(later.result(), cache=use_cache)
