"""What a predicate asks of the objects that it is handed, as in `result.fits(free)`.

No name in the predicate leads to their classes. Only the code under check does, which is no part of
the statement. So a member of any class of that code counts if the predicate uses its name.
"""

import ast
from collections.abc import Collection, Iterator
from enum import Enum
from types import FunctionType
from typing import Any

from schedproof.kernel.cpython.reach.syntax import source_of
from schedproof.kernel.cpython.reach.walk import Nameless, Reach
from schedproof.kernel.ir.records import field_names, is_record

_GOING_THROUGH = ("iter", "getitem")
_SPECIAL: dict[type | str, tuple[str, ...]] = {
    **dict.fromkeys((ast.For, ast.comprehension, ast.Starred), _GOING_THROUGH),
    **dict.fromkeys(("all", "any", "list", "max", "min", "set", "sorted", "sum"), _GOING_THROUGH),
    **dict.fromkeys(("dict", "enumerate", "frozenset", "map", "tuple", "zip"), _GOING_THROUGH),
    **dict.fromkeys((ast.In, ast.NotIn), ("contains", *_GOING_THROUGH)),
    **dict.fromkeys((ast.Not, ast.BoolOp, ast.If, ast.IfExp, "bool"), ("bool", "len")),
    **dict.fromkeys((ast.Eq, ast.NotEq), ("eq", "ne")),
    **dict.fromkeys((ast.LtE, ast.GtE), ("le", "ge")),
    ast.Subscript: ("getitem",),
    ast.Add: ("add", "radd"),
    ast.Sub: ("sub", "rsub"),
    ast.Mult: ("mul", "rmul"),
    "len": ("len",),
}
"""The special methods behind syntax and built-ins. `__lt__` is left out, as it is how a scheduler
orders its queue, and nearly every predicate has a `<`."""


def members_used(
    predicate: object, classes: Collection[type], checked: Collection[str], trusted: Collection[str]
) -> Iterator[tuple[str, Reach]]:
    """Each by its name, with what it reaches. What a member uses is used too."""
    left = [each for kind in classes for each in _members(kind)]
    reaches = [Reach(predicate, checked=checked, trusted=trusted)] if left else []
    for reach in reaches:  # which grows by the members that are found
        names = reach.attributes.union(*map(_special_methods, reach.functions))
        for name, member in [each for each in left if each[0] in names]:
            reaches.append(Reach(Nameless(member), checked=checked, trusted=trusted))
            yield name, reaches[-1]
        left = [each for each in left if each[0] not in names]


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    """Methods, properties and constants. A field is data, which the code under check may set."""
    data = {*(field_names(kind) if is_record(kind) else ()), *vars(kind).get("__slots__", ())}
    for name, member in vars(kind).items():
        function = getattr(member, "__func__", None) or getattr(member, "fget", member)
        if isinstance(function, FunctionType):
            if source_of(function):  # Not what `dataclass` and the like have written.
                yield name, function
        elif name not in data and not name.endswith("_") and not isinstance(member, Enum):
            yield name, member


def _special_methods(function: FunctionType) -> set[str]:
    node = source_of(function)
    uses = (getattr(each, "id", type(each)) for each in (ast.walk(node) if node else ()))
    return {f"__{name}__" for use in uses for name in _SPECIAL.get(use, ())}
