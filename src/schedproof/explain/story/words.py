"""Who does what, and users' values, as words."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

from schedproof.inputs import printable
from schedproof.kernel.cpython.objects.frozen import Frozen
from schedproof.kernel.cpython.structure import in_order, slots_of
from schedproof.kernel.huge_ints import text_of
from schedspec.words import listed, plural

_LONGEST_VALUE = 400


def doing(names: Sequence[str], verb: str, several: str = "") -> str:
    """Such as "A ends" or "A and B end"."""
    return f"{listed(names)} {plural(len(names), verb, several or verb.removesuffix('s'))}"


def one_line(text: str, longest: int = _LONGEST_VALUE) -> str:
    text = printable(text[: longest + 1]).replace("\n", "\\n")
    return text if len(text) <= longest else text[:longest] + "..."


def shown(value: Any) -> str:
    return one_line(_spelled(value))


def _spelled(value: Any) -> str:
    """Like `repr`, but shorter, and with sets in the same order on every run."""
    if isinstance(value, Enum):
        return str(value.name)
    if isinstance(value, Frozen):
        return repr(value)
    if (slots := slots_of(type(value))) is not None:
        fields = ", ".join(f"{s.name}={_spelled(getattr(value, s.name))}" for s in slots)
        return type(value).__name__ + (f"({fields})" if fields else "")
    if isinstance(value, frozenset | set):
        return "{" + ", ".join(map(_spelled, in_order(value))) + "}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_spelled, value)) + "]"
    return getattr(value, "__name__", "a function") if callable(value) else text_of(value)
