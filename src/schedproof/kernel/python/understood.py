"""The table of all that the front end understands. Whatever is not listed here is unsupported.

A list of dangers is always one short, so there is none. `inspection` holds classes and objects
against this table, and `lowering` holds syntax and calls against it.
"""

import abc
import ast
import bisect
import builtins
import collections
import dataclasses
import enum
import fractions
import functools
import heapq
import itertools
import logging
import math
import operator
import statistics
import threading
import types
import typing
from collections.abc import Callable
from typing import Any

from schedproof.kernel.ir import records
from schedproof.kernel.python import intrinsics
from schedproof.kernel.python.library import averages, containers, heaps, iterators, numbers
from schedproof.kernel.python.library import builtins as plain_builtins
from schedspec.machine import default_of

# Syntax.

STATEMENTS = {
    *(ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete, ast.Pass, ast.Nonlocal),
    *(ast.If, ast.For, ast.While, ast.Break, ast.Continue, ast.Match, ast.Return),
    *(ast.Assert, ast.Raise, ast.Try, ast.With, ast.FunctionDef),
}
EXPRESSIONS = {
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Call, ast.Lambda, ast.NamedExpr),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.JoinedStr),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
}
IN_HINTS = {
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Tuple, ast.List),
    *(ast.BinOp, ast.BitOr, ast.Load),
}
"""What the type hints of a local function may be made of."""
OPERATORS = {
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift),
}

# Calls. The lowering of a function `f` is `f_` in `lowering.builtin_calls`.

FUNCTIONS: tuple[Callable[..., Any], ...] = (
    *(abs, divmod, min, max, sum, any, all, len, sorted, isinstance, callable, pow),
    *(range, enumerate, zip, reversed, map, filter, iter, next),
    *(bool, int, float, list, tuple, dict, set, frozenset, str, repr, print),
    *(dataclasses.replace, functools.partial, typing.cast),
    *(operator.attrgetter, operator.itemgetter, statistics.fmean),
    *(logging.debug, logging.info, logging.warning, logging.error, logging.critical),
    *(threading.Lock, threading.RLock),
    default_of,
    # The rest is for the search kernels and the models, and is in `lowering.intrinsic_calls`.
    *(intrinsics.c_float, intrinsics.by_position, intrinsics.give_up),
    *(intrinsics.mix, intrinsics.prefetch, intrinsics.mark, intrinsics.release, intrinsics.carry),
    *(intrinsics.bound, intrinsics.unshared),
    *(intrinsics.overwrite, intrinsics.flag, intrinsics.stored_items, intrinsics.collect),
    records.build,
)


def _modelled(module: types.ModuleType, models: types.ModuleType, names: str) -> dict[Any, Any]:
    return {getattr(module, name): getattr(models, name) for name in names.split()}


MODELLED_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **_modelled(math, numbers, "floor ceil trunc sqrt isqrt exp expm1 pow tanh fabs copysign"),
    **_modelled(math, numbers, "log log2 log10 log1p isinf isfinite isnan isclose gcd lcm prod"),
    **_modelled(
        heapq, heaps, "heappush heappop heapreplace heappushpop heapify nsmallest nlargest"
    ),
    **_modelled(bisect, heaps, "bisect_left bisect_right insort_left insort_right"),
    **_modelled(itertools, iterators, "chain accumulate takewhile dropwhile filterfalse starmap"),
    **_modelled(itertools, iterators, "compress islice pairwise repeat product combinations"),
    **_modelled(itertools, iterators, "permutations groupby zip_longest"),
    **_modelled(operator, iterators, "add sub mul truediv floordiv mod neg not_ lt le gt ge eq ne"),
    functools.reduce: iterators.reduce,
    math.fsum: averages.fsum,
    statistics.mean: averages.mean,
    round: numbers.rounded,
}
"""Each is compiled as the plain Python that stands beside it, from the package `library`."""
MODELLED_WHEN_SPREAD: dict[Any, Callable[..., Any]] = {
    min: plain_builtins.least,
    max: plain_builtins.greatest,
    zip: iterators.zip_shortest,
}
"""The same, for a call with `*items` whose number is known only at run time."""
OFTEN_BLIND_TO_ORDER: tuple[Callable[..., Any], ...] = (
    *(min, max, sum, sorted, any, all, set, frozenset),
    *(math.fsum, math.prod, statistics.mean, statistics.fmean),
)
"""A call of one of these that goes through a set is tried in every order."""
MODELLED_CLASSES: dict[type, type] = {
    collections.deque: containers.DequeModel,
    collections.defaultdict: containers.DefaultDictModel,
    collections.Counter: containers.CounterModel,
    collections.OrderedDict: containers.OrderedDictModel,
    fractions.Fraction: numbers.FractionModel,
    itertools.count: iterators.CountModel,
}
MODELLED_CLASS_METHODS: dict[tuple[type, str], Callable[..., Any]] = {
    (itertools.chain, "from_iterable"): iterators.chain_from_iterable,
    (dict, "fromkeys"): containers.from_keys,
}

LOCKS = {type(threading.Lock()), type(threading.RLock())}
"""Only `with` is understood of these."""
LOGGERS = {logging.Logger, logging.RootLogger}
LOG_METHODS = {"debug", "info", "warning", "error", "critical"}
LOG_HANDLER_MODULES = {"logging", "_pytest.logging"}

# The lowering of a method `m` of `list` is `list_m` in `lowering.methods`, or else `m`.

_OF_SETS = ("copy", "union", "intersection", "difference", "issubset", "issuperset", "isdisjoint")
READING_METHODS: dict[type, tuple[str, ...]] = {
    str: (
        *("lower", "upper", "casefold", "strip", "lstrip", "rstrip", "replace"),
        *("startswith", "endswith", "removeprefix", "removesuffix", "partition", "rpartition"),
    ),
    tuple: ("index", "count"),
    list: ("index", "count", "copy"),
    dict: ("get", "keys", "values", "items", "copy"),
    set: _OF_SETS,
    frozenset: _OF_SETS,
}
CHANGING_METHODS: dict[type, tuple[str, ...]] = {
    list: ("append", "extend", "insert", "pop", "remove", "sort", "reverse", "clear"),
    dict: ("pop", "setdefault", "update", "clear"),
    set: (
        "add",
        "update",
        "remove",
        "discard",
        "clear",
        "difference_update",
        "intersection_update",
    ),
}

# Classes.

METACLASSES = {type, abc.ABCMeta, enum.EnumType, type(typing.Protocol)}
BUILT_IN_CLASSES = {
    *(int, bool, float, str, types.NoneType, tuple, list, dict, set, frozenset, range),
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType),
    *(functools.partial, operator.attrgetter, operator.itemgetter, types.UnionType),
    types.NotImplementedType,
    *METACLASSES,
}
"""Exactly these, and not their subclasses. NaN is left out."""

EXCEPTIONS = {
    getattr(builtins, name)
    for name in """
        BaseException Exception SystemExit KeyboardInterrupt ArithmeticError OverflowError
        ZeroDivisionError AssertionError AttributeError LookupError IndexError KeyError MemoryError
        NameError RuntimeError NotImplementedError RecursionError StopIteration TypeError ValueError
    """.split()  # noqa: SIM905
}
"""Their constructors take any positional arguments, and give an object of the class asked for."""
SYSTEM_EXCEPTIONS = {OSError, TimeoutError, PermissionError, FileNotFoundError, ConnectionError}
"""The same, but only for up to one argument: with more, the first picks another class."""


class Kind(enum.Enum):
    BUILT_IN = enum.auto()
    DATACLASS = enum.auto()
    NAMED_TUPLE = enum.auto()
    ENUM = enum.auto()
    EXCEPTION = enum.auto()
    OBJECT = enum.auto()
    """Of a plain class. One that exists at compile time is only read."""
    MODEL = enum.auto()
    """Of one of `MODELLED_CLASSES`."""


_MARKERS = {object, abc.ABC, typing.Generic, typing.Protocol}
BASES: dict[Kind, set[Any]] = {
    Kind.DATACLASS: _MARKERS,
    Kind.NAMED_TUPLE: {*_MARKERS, tuple},
    Kind.ENUM: {*_MARKERS, int, str, enum.Enum, enum.ReprEnum, enum.IntEnum, enum.StrEnum},
    Kind.EXCEPTION: {*_MARKERS, *EXCEPTIONS, *SYSTEM_EXCEPTIONS},
    Kind.OBJECT: {*_MARKERS, types.SimpleNamespace},
}
"""What a user's class may inherit from, besides other classes that are written in Python."""

# Special methods.


def _special(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or"
_IN_THREE_FORMS = " ".join(form + name for name in _BINARY.split() for form in ("", "r", "i"))


class Use(enum.Enum):
    """The special methods that a class may define, by the use of an object that would run them.

    An operation either runs the class's own method, or is unsupported if it has one for that use.
    """

    TRUTH = _special("bool len")
    TEXT = _special("str repr format")
    CALL = _special("call")
    EQUALITY = _special("eq ne")
    ORDER = _special("lt le gt ge")
    HASH = _special("hash")
    NUMBER = _special(f"{_IN_THREE_FORMS} neg pos abs invert index int float round")
    ITEMS = _special("iter next reversed len contains getitem setitem delitem")
    CREATION = _special("new init setattr")


INERT = _special("""
    module qualname doc annotations annotate annotate_func annotations_cache firstlineno
    static_attributes dict weakref slots slotnames orig_bases parameters type_params
    dataclass_fields dataclass_params match_args post_init abstractmethods subclasshook
    protocol_attrs non_callable_proto_members callable_proto_members_only init_subclass
    class_getitem set_name delattr enter exit dir new_member
    copy deepcopy replace getstate setstate getnewargs reduce reduce_ex
""")
"""Names in a class that change nothing in the subset, or that the front end reads for itself."""

METHOD_WRAPPERS = {types.FunctionType, property, staticmethod, classmethod}
"""The descriptors that may stand in a class, besides the slots of its fields."""
