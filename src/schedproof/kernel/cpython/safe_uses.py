"""The library code to which a stand-in may be handed. Handing one to anything else is a read.

Each entry learns of a number only through its special methods, and so cannot tell a stand-in from
an integer without a read. The groups say what else it does, which `guards` then checks.
"""

import abc
import bisect
import collections
import copy
import dataclasses
import enum
import functools
import heapq
import itertools
import logging
import math
import operator
import queue
import types
import typing
from typing import Any

from schedproof.kernel.cpython.objects.forgetful import Forgetful


def _by_identity(*functions: Any) -> dict[int, Any]:
    """A callable of the user's need not be hashable."""
    return {id(function): function for function in functions}


_LOGGING = ("debug", "info", "warning", "error", "critical")
LOGGERS = _by_identity(
    *(getattr(owner, name) for owner in (logging, logging.Logger) for name in _LOGGING)
)

KEEPS = LOGGERS | _by_identity(
    *(len, abs, bool, round, divmod, int, float, print, range, slice, reversed),
    *(callable, issubclass, super, locals, globals, vars, object.__setattr__),
    *(math.floor, math.ceil, operator.neg, operator.not_, operator.truth),
    *(operator.attrgetter, operator.itemgetter, typing.cast, types.SimpleNamespace),
    *(dataclasses.replace, dataclasses.fields, dataclasses.astuple, dataclasses.asdict),
    *(functools.partial, copy.copy, copy.deepcopy, heapq.heapify, heapq.heappush, heapq.heappop),
    *(heapq.heappushpop, heapq.heapreplace, queue.Queue.put, queue.Queue.get),
    *(queue.Queue.empty, queue.Queue.qsize, queue.Queue.put_nowait, queue.Queue.get_nowait),
    *(Forgetful.get, Forgetful.pop, Forgetful.setdefault),
    *(Forgetful.add, Forgetful.discard, Forgetful.remove),
)
"""They go through no set in a way that shows its order, call no argument, and look up no key."""

FORMATS = _by_identity(str, repr, format)
"""They show the order of every set that an argument holds."""

CALLS = _by_identity(
    *(map, filter, functools.reduce, functools.cmp_to_key, heapq.nsmallest, heapq.nlargest),
    *(itertools.takewhile, itertools.dropwhile, itertools.filterfalse, itertools.groupby),
    *(itertools.starmap, itertools.accumulate),
)
"""As `WALKS`, and they may call any argument that can be called."""

WALKS = _by_identity(
    *(list, tuple, dict, iter, next, enumerate, zip, heapq.merge),
    *(collections.deque, collections.Counter, collections.OrderedDict),
    *(bisect.bisect_left, bisect.bisect_right, bisect.insort_left, bisect.insort_right),
    *(itertools.chain, itertools.islice, itertools.product, itertools.repeat, itertools.cycle),
    *(itertools.combinations, itertools.permutations, itertools.pairwise, itertools.compress),
    itertools.zip_longest,
)
"""They may go through an argument, call their `key`, or build a table."""

FOLDS = _by_identity(sum, any, all, set, frozenset, sorted, min, max)
"""As `WALKS`, but the order of the items matters only to floats and to ties."""

_ON_WHOLE_SETS = _by_identity(
    *(hash, setattr, operator.contains, operator.or_, operator.and_, operator.xor),
    *(operator.ior, operator.iand, operator.ixor, operator.isub),
    *(
        method
        for cls in (set, frozenset)
        for name, method in vars(cls).items()
        if name not in ("pop", "__iter__", "__repr__", "__reduce__")
    ),
)


def keeps_sets_whole(function: Any) -> bool:
    """Whether it shows no order of a set that it is given. What a cache wraps has its guards."""
    return id(function) in _ON_WHOLE_SETS or hasattr(type(function), "cache_clear")


SEQUENCES = (list, tuple, str, collections.deque)
STORING_METHODS = frozenset({"append", "appendleft", "insert", "_replace", "_asdict"})
SEEKING_METHODS = frozenset({"count", "index", "remove"})
"""Of a sequence. They compare their first argument with its items."""
LOOKUP_METHODS = frozenset(
    {"get", "pop", "setdefault", "move_to_end", "add", "discard", "remove"}
    | {"__getitem__", "__contains__"}
)
"""Of a set or a dict. Their first argument is a key."""

CLASSES = frozenset(
    {object, int, bool, float, bytes, range, slice, type(None), set, frozenset, dict, *SEQUENCES}
    | {collections.defaultdict, collections.Counter, collections.OrderedDict}
    | {type({}.keys()), type({}.values()), type({}.items()), types.MappingProxyType}
    | {types.SimpleNamespace, typing.Generic, abc.ABC, enum.Enum, Forgetful}
)
"""Their operators may meet a stand-in, and the user's classes may inherit from them."""
