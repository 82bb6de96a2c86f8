"""Which functions a proof knows by their contracts, so that their calls stay visible in the IR."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from schedproof.kernel.ir.types import Type

_marked: ContextVar[Mapping[object, Sequence[Type | None]]] = ContextVar(
    "marked", default=MappingProxyType({})
)


@contextmanager
def marking(functions: Mapping[object, Sequence[Type | None]]) -> Iterator[None]:
    """Meanwhile each call of one becomes an `ir.Call`, with arguments of these types, or any."""
    token = _marked.set(functions)
    try:
        yield
    finally:
        _marked.reset(token)


def types_for(function: object) -> Sequence[Type | None] | None:
    return _marked.get().get(function)
