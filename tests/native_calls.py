"""Calling a Python function through the native back end."""

from schedproof.kernel.native.assembly import Site
from schedproof.kernel.native.function import NativeFunction
from schedproof.kernel.native.marshal import from_words, to_words
from schedproof.kernel.python import lower

GAVE_UP = object()


def natively(function, types, optimise=False):
    """Like `function`, but it returns the class of an exception, or GAVE_UP."""
    return native_call(lower(function, types), optimise)


def native_call(program, optimise=False):
    types = [param.type for param in program.params]
    native = NativeFunction(program)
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
