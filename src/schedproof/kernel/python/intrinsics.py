"""What the search kernels and the library's models need beyond the subset."""

from typing import Any, NoReturn

from schedproof.kernel.ir import Program
from schedproof.kernel.ir.records import NUMBERS, field_values, map_parts, within
from schedproof.kernel.ir.types import Type

WORD_BITS = 60
"""Native ints are checked for overflow, so packed words leave the top bits alone."""
MIX_FACTOR = 0x9E3779B97F4A7C15


def mix(seed: int, word: int) -> int:
    product = (seed ^ word) * MIX_FACTOR
    return ((product >> 64) ^ product) & ((1 << WORD_BITS) - 1)


def prefetch(buffer: Any, index: int) -> None:
    """A hint that `buffer[index]` will be needed soon."""


def mark() -> int:
    """How much scratch memory is in use."""
    return 0


def release(used: int) -> None:
    """Free every list made since `mark` returned `used`. None of them may be used again."""


def carry(value: Any) -> Any:
    """`value`, safe from `release` until this call has been reached twice more."""
    return value


def unshared(value: Any) -> Any:
    """Code may change the result and leave `value` as it was. Such code is not compiled."""
    return map_parts(value, unshared) if any(map(_can_change, within(value))) else value


def _can_change(part: Any) -> bool:
    options = getattr(type(part), "__dataclass_params__", None)
    return not options.frozen if options else isinstance(part, list | dict | set)


def overwrite(address: int, record: Any) -> None:
    """Where records go by reference (as in the simulator), replace the one at `address`."""
    raise NotImplementedError("only native code has addresses")


def flag(value: Any, kinds: int) -> Any:
    """`value`, whose ints may be stand-ins of these kinds (see `native.stand_ins`)."""
    return value


def bound(key: int) -> int:
    """What a search of `native.unknowns` binds the key to. Elsewhere, the key."""
    return key


def stored_items(collection: Any) -> Any:
    """The items of a sequence or set, or the entries of a dict, as a tuple."""
    if type(collection) in NUMBERS:
        return field_values(collection)
    return tuple(collection.items() if isinstance(collection, dict) else collection)


def collect(cls: Any, items: list[Any]) -> Any:
    """The inverse of `stored_items`. It takes for granted that no key is repeated."""
    return cls(items)


def c_float(name: str, *numbers: float) -> Any:
    """The function of that name in `ir.floats`, with none of Python's checks."""
    raise NotImplementedError("the library's models are only compiled")


def by_position(items: Any) -> Any:
    """`items`, which is refused unless its iterator only counts up an index, as a list's does."""
    raise NotImplementedError("the library's models are only compiled")


def give_up(cause: str, premise: str = "") -> NoReturn:
    """Leaves to CPython what a model of the library does not cover. See `ir.GiveUp`."""
    raise NotImplementedError("the library's models are only compiled")


class Part:
    """A function that is lowered once, for several programs. Each may call it in one place."""

    def __init__(self, program: Program) -> None:
        self.program = program

    def __call__(self, *args: Any) -> Any:
        return self.program.sources[0](*args)


class Conform:
    """Calling this changes nothing but the value's type in the IR."""

    def __init__(self, type_: Type) -> None:
        self.type = type_

    def __call__(self, value: Any) -> Any:
        return value
