"""Calling a Python function through the native back end."""

import ctypes

from schedproof.kernel.ir.records import build
from schedproof.kernel.ir.types import BOOL, Seq, Struct, Union, Unit
from schedproof.kernel.native.assembly import Site
from schedproof.kernel.native.function import NativeFunction, emitted
from schedproof.kernel.native.layout import word_count, word_span
from schedproof.kernel.native.marshal import to_words
from schedproof.kernel.python import lower

GAVE_UP = object()


def natively(function, types, optimise=False):
    """Like `function`, but it returns the class of an exception, or GAVE_UP."""
    return native_call(lower(function, types), optimise)


def native_call(program, optimise=False):
    types = [param.type for param in program.params]
    native = NativeFunction(emitted(program))
    if optimise:
        native.optimise()
    frame = native.new_frame()

    def call(*args):
        memory = []
        words = [w for pair in zip(args, types, strict=True) for w in to_words(*pair, memory)]
        result = native.run(frame, *words)
        if isinstance(result, Site):
            return result.error or GAVE_UP
        return from_words(iter(result), program.result.type)

    return call


def from_words(words, type_):
    match type_:
        case Unit():
            return type_.value
        case Struct():
            return build(type_.cls, [from_words(words, part) for part in type_.fields])
        case Union():
            own = [next(words) for _ in range(word_count(type_))]
            return from_words(iter(own[word_span(type_, own[0])]), type_.members[own[0]])
        case Seq():
            length, address, _ = next(words), next(words), next(words)
            rows = iter((ctypes.c_int64 * (length * word_count(type_.item))).from_address(address))
            return type_.cls(from_words(rows, type_.item) for _ in range(length))
    return bool(next(words)) if type_ is BOOL else next(words)
