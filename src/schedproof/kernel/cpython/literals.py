"""Sets and dicts that are spelled out in a function's bytecode."""

from collections.abc import Iterator, Mapping, Sequence
from dis import Instruction
from types import CodeType
from typing import Any

from schedproof.kernel.cpython.failure import place

_KEEP_ORDER = frozenset({"list", "tuple", "iter", "enumerate", "zip"})
_CONSTANTS = frozenset({"LOAD_CONST", "LOAD_SMALL_INT"})


def unordered_strings(
    code: CodeType, listing: Sequence[Instruction], names: Mapping[str, Any]
) -> Iterator[str]:
    """Each walk over a set of strings, whose order changes from one process to the next."""
    for index, op in enumerate(listing[:-1]):
        if op.opname == "BUILD_SET" and op.arg:
            members: Any = [
                i.argval for i in listing[:index] if i.opname in _CONSTANTS and _within(i, op)
            ]
        elif op.opname == "SET_UPDATE":
            members = listing[index - 1].argval
        elif op.opname.startswith("LOAD_") and op.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
            members = op.argval if op.opname in _CONSTANTS else names.get(op.argval)
            members = members if isinstance(members, set | frozenset) else ()
        else:
            continue
        if not isinstance(members, set | frozenset | list | tuple):
            continue
        following = listing[index + 1]
        callee = next((i.argval for i in listing if _within(i, following)), None)
        walked = following.opname == "GET_ITER" or (
            following.opname == "CALL" and isinstance(callee, str) and callee in _KEEP_ORDER
        )
        if walked and sum(type(member) is str for member in members) > 1:
            line = (op.positions and op.positions.lineno) or code.co_firstlineno
            yield (
                f"{place(code.co_filename, line)}: {code.co_name} goes through a set of strings, "
                "whose order changes from run to run; sort it, or use a tuple"
            )


def _within(inner: Instruction, outer: Instruction) -> bool:
    a, b = inner.positions, outer.positions
    if not a or not b or None in a or None in b:
        return False
    starts = (b.lineno, b.col_offset) <= (a.lineno, a.col_offset)
    return starts and (a.end_lineno, a.end_col_offset) <= (b.end_lineno, b.end_col_offset)
