"""CPython's limits on the size of an int, as premises of the engines that do not model them."""

from collections.abc import Collection
from typing import Any

from schedspec.machine import NeverRaises

SHORT_INTS = "no int that is printed or formatted has over 4,300 digits, which is CPython's limit"
SHORT_IN_MESSAGES = "so too in the message of an exception"
"""Never printed. The step raises either way, so this matters only if ValueError is told apart."""
SMALL_COUNTERS = "no float that is made from a counter overflows"
FEW_REPEATS = "each count by which a list is repeated is below 2**63 in size"
ON_SIZE = (SHORT_INTS, SMALL_COUNTERS, FEW_REPEATS)
_MOST_BITS = 13_000


def stated(premises: Collection[str], rule: object) -> list[str]:
    """Those on which a pass for the property `rule` rests."""
    needed = {*premises} - {SHORT_IN_MESSAGES}
    if SHORT_IN_MESSAGES in premises and isinstance(rule, NeverRaises) and rule.error is ValueError:
        needed.add(SHORT_INTS)
    return sorted(needed)


def with_premises(scope: str, premises: Collection[str], rule: object) -> str:
    return "; assuming that ".join([scope, *stated(premises, rule)])


def is_too_large(error: type[BaseException], message: str) -> bool:
    """Whether CPython refused an int for its size."""
    return error is OverflowError or (error is ValueError and "int_max_str_digits" in message)


def is_unprintable(value: object) -> bool:
    """Or nearly so."""
    return isinstance(value, int) and value.bit_length() > _MOST_BITS


def text_of(value: Any) -> str:
    """As `repr`, which CPython refuses for a long int."""
    return f"<an int of {value.bit_length():,} bits>" if is_unprintable(value) else repr(value)
