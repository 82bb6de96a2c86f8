"""The guard on calls: what is called in the place of each function that users' code names."""

import operator
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, EnumType
from functools import partial, wraps
from itertools import chain, pairwise, starmap, tee
from numbers import Number
from types import (
    BuiltinMethodType,
    FunctionType,
    GeneratorType,
    MethodType,
    MethodWrapperType,
    SimpleNamespace,
)
from typing import Any

from schedproof.kernel.cpython import safe_uses
from schedproof.kernel.cpython.failure import is_reference
from schedproof.kernel.cpython.guards import BY_LIBRARY, Guards
from schedproof.kernel.cpython.holdings import TABLES, stand_ins_in
from schedproof.kernel.cpython.order_guards import Unordered
from schedproof.kernel.cpython.outside import is_of_another_package, known_use, unlisted_use
from schedproof.kernel.cpython.reach.contents import compiled_base
from schedproof.kernel.cpython.reads import ReadLog
from schedproof.kernel.cpython.stand_in_numbers import Address, is_stand_in, read
from schedproof.kernel.cpython.structure import Slot, slots_of
from schedproof.kernel.ir.records import is_named_tuple

_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "lt", "le", "gt", "ge", "eq", "ne")
_OUTSIDE = frozenset({Slot("", "the outside world", "hidden")})
_BOUND = (BuiltinMethodType, MethodType, MethodWrapperType)


class Callees(Guards):
    """`is_guarded` tells whether a function or a class is one whose own code asks these guards."""

    def __init__(
        self,
        read_log: ReadLog,
        is_understood: Callable[[type], bool],
        is_guarded: Callable[[Any], bool],
        is_users: Callable[[str], bool],
    ) -> None:
        super().__init__(read_log, is_understood)
        self._is_guarded, self._is_users = is_guarded, is_users
        self._stand_by: dict[int, Any] = {
            **safe_uses.KEEPS,
            **{key: partial(self._walk, each) for key, each in safe_uses.WALKS.items()},
            **{key: partial(self._apply, each) for key, each in safe_uses.CALLS.items()},
            **{key: partial(self._fold, each) for key, each in safe_uses.FOLDS.items()},
            **{key: partial(self._format, each) for key, each in safe_uses.FORMATS.items()},
            **{id(getattr(operator, name)): partial(self.binary, name) for name in _BINARY},
            id(type): lambda x, *rest: type(x, *rest) if rest else self.class_of(x),
            id(hash): self._hash,
            id(object.__hash__): lambda x: self._method(object.__hash__.__get__(x))(),
            id(defaultdict): self._with_default,
            id(iter): lambda x, *end: iter(self.callee(x), *end) if end else self._walk(iter, x),
            id(isinstance): lambda x, of: (
                issubclass(x.__class__, of)
                if is_stand_in(self.classified(x))
                else isinstance(x, of)
            ),
            id(getattr): lambda x, *rest: getattr(self.itself(x), *rest),
            id(hasattr): lambda x, name: hasattr(self.itself(x), name),
            id(id): lambda x: Address(self.identified(x), read_log),
            id(operator.is_): self.same,
            id(operator.is_not): lambda left, right: not self.same(left, right),
        }

    def callee(self, function: Any) -> Any:
        if (known := self._stand_by.get(id(function))) is not None:
            return known
        cls = type(function)
        if cls is FunctionType:
            if self._is_guarded(function):
                return function
            if is_reference(function.__code__.co_filename):
                return partial(self._apply, function)
        elif cls in _BOUND:
            return self._method(function)
        elif cls is partial:
            return partial(self.callee(function.func), *function.args, **function.keywords)
        elif cls is operator.attrgetter:
            return lambda record: function(self.itself(record))
        elif cls is operator.itemgetter:
            return partial(self._items, function)
        elif isinstance(function, type):
            return self._constructor(function)
        elif self._is_guarded(getattr(cls, "__call__", None)):  # noqa: B004
            return function
        return partial(self._foreign, function)

    def _hash(self, value: Any) -> Any:
        self.hash_of(value)
        return self._foreign(hash, value)

    def _constructor(self, cls: type) -> Any:
        """What the base that is written in C does with the arguments is beyond the guards."""
        if issubclass(cls, BaseException):
            return cls
        if self._is_guarded(cls) and self.is_understood(cls) and not issubclass(cls, Enum):
            base = object if is_named_tuple(cls) else compiled_base(cls)
            # The reference scheduler has no guards, and goes through what its records hold.
            if base in (tuple, deque) or cls.__module__.startswith("schedspec."):
                return partial(self._walk, cls)
            if base in (object, SimpleNamespace, int, float):
                return cls
        return partial(self._foreign, cls)

    def _with_default(self, *args: Any, **named: Any) -> Any:
        """A factory gets no argument, so a listed one needs no guard, and can be kept as state."""
        is_listed = args and id(args[0]) in self._stand_by
        return (self._walk if is_listed else self._apply)(defaultdict, *args, **named)

    def _method(self, method: Any) -> Any:
        owner, name = method.__self__, method.__name__
        inner = getattr(method, "__func__", None)
        if name == "__hash__":
            is_address = getattr(method, "__objclass__", None) is object
            self.hash_of(object() if is_address else owner)
        if method is eval or method is exec:
            self.revealed(dict(sys._getframe(2).f_locals))
            return method
        if inner is not None and (id(inner) in safe_uses.KEEPS or self._is_guarded(inner)):
            return method
        if type(inner) is FunctionType and is_reference(inner.__code__.co_filename):
            return partial(self._apply, method)
        if owner is chain:
            return lambda groups: method(map(self.walked, self.walked(groups)))
        if owner is dict and name == "fromkeys":
            return partial(self._walk, method)
        if self.is_understood(type(owner)):
            if isinstance(owner, TABLES) and (name in safe_uses.LOOKUP_METHODS or name[0] != "_"):
                return partial(self._of_table, method)
            if isinstance(owner, str) and name in ("format", "format_map"):
                return partial(self._format, method)
            if isinstance(owner, safe_uses.SEQUENCES) and name in safe_uses.SEEKING_METHODS:
                return partial(self._seek, method)
            if isinstance(owner, safe_uses.SEQUENCES) and not name.startswith("__"):
                return method if name in safe_uses.STORING_METHODS else partial(self._walk, method)
        is_set = isinstance(owner, set | frozenset)
        if is_set and not safe_uses.keeps_sets_whole(getattr(type(owner), name, None)):
            self.walked(owner)
        return partial(self._foreign, method)

    def _seek(self, method: Any, /, *args: Any, **named: Any) -> Any:
        for item in args[:1]:
            self.sought(item, method.__self__)
        return self._walk(method, *args, **named)

    def _of_table(self, method: Any, /, *args: Any, **named: Any) -> Any:
        table, name = method.__self__, method.__name__
        if name in safe_uses.LOOKUP_METHODS:
            if args:
                self.look_up(table, args[0])
            else:
                self.walked(table)  # `pop` of a set
            return method(*args, **named)
        if not isinstance(table, Mapping):
            args = tuple(list(each) if isinstance(each, Iterator) else each for each in args)
            self.together(table, *args)
            return method(*args, **named)
        result = self._walk(method, *args, **named)
        self.keyed(table)
        return result

    def _format(self, function: Any, /, *args: Any, **named: Any) -> Any:
        for argument in (*args, *named.values()):
            self.shown(argument)
        return function(*args, **named)

    def _items(self, getter: Any, container: Any) -> Any:
        return getter(self.indexed(container))

    def _passed(self, argument: Any) -> Any:
        if isinstance(argument, EnumType):
            return _EnumAtHand(argument, self.callee(argument))
        return self.callee(argument) if callable(argument) else argument

    def _apply(self, function: Any, /, *args: Any, **named: Any) -> Any:
        named = {name: self._passed(value) for name, value in named.items()}
        return self._walk(function, *map(self._passed, args), **named)

    def _walk(self, function: Any, /, *args: Any, **named: Any) -> Any:
        for argument in (*args, *named.values()):
            self.walked(argument)
        if (at := _place_of_pairs(function)) is not None and at < len(args):
            args = (*args[:at], self.pairs(args[at]), *args[at + 1 :])
        if function is not dict and callable(named.get("key")):
            named["key"] = self.callee(named["key"])
        return self.keyed(function(*args, **named))

    def _fold(self, function: Any, /, *args: Any, **named: Any) -> Any:
        if callable(named.get("key")):
            named["key"] = self.callee(named["key"])
        if not args or (function in (min, max) and len(args) > 1):
            return function(*args, **named)
        items, *rest = args
        loose = items if self.is_loose(items) else None
        if type(items) is GeneratorType and items.gi_frame:
            source = items.gi_frame.f_locals.get(".0")
            if type(source) is Unordered:
                source.is_allowed, loose = True, source.members
        if function is sum:
            items = list(items)
            self.meet(*items, *rest)
        if loose:
            return self._loose_fold(function, loose, items, rest, named)
        return self.keyed(function(items, *rest, **named))

    def _loose_fold(
        self, fold: Any, loose: Any, items: Any, rest: list[Any], named: dict[str, Any]
    ) -> Any:
        """A key is worked out twice. One that draws or counts numbers then gives others."""
        key, outer = named.get("key"), self.is_folding
        if fold in (any, all) and type(items) is GeneratorType:
            self.drained[items] = loose
        items, kept = tee(items)
        ranks: deque[Any] = deque()

        def as_before(item: Any) -> Any:
            rank = key(item)  # type: ignore[misc]
            if ranks and _known_parts(rank) != _known_parts(ranks.popleft()):
                self.walked(loose)
            return rank

        try:
            self.is_folding = True
            try:
                ranks += map(key, list(kept)) if key else kept
                are_ints = key is None and all(isinstance(x, int) for x in (*ranks, *rest))
                is_safe = are_ints or _ignores_order(fold, [*ranks, *rest])
            except Exception:
                is_safe = False  # in another order, the fold might have ended before this
            if not is_safe:
                self.walked(loose)
            self.is_folding = True
            return self.keyed(fold(items, *rest, **named | ({"key": as_before} if key else {})))
        finally:
            self.is_folding = outer

    def _foreign(self, function: Any, /, *args: Any, **named: Any) -> Any:
        """No stand-in gets in: not as an argument, nor later from a callback or an iterator."""
        if use := known_use(function, args, named):
            self.read_log.signal(_OUTSIDE, how=use)
        if use := unlisted_use(function, *args, *named.values(), is_users=self._is_users):
            self.sampled(f"{use}, and only those that it gave were searched")
        given = [each for each in (*args, *named.values()) if not _is_lazy(each)]
        read(stand_ins_in([function, *given]), BY_LIBRARY)
        self.given_away([function, *given])
        if not self.read_log.calls_packages:
            callables = filter(callable, (function, *given))
            self.read_log.calls_packages = any(map(is_of_another_package, callables))
        if use := self.read_log.files.note(function, args, named):
            self.sampled(use)
        if function is setattr:  # A change to a wrapper would be lost, and so not be seen.
            return function(*args, **named)
        result = function(*map(self._watched, args), **{k: self._watched(named[k]) for k in named})
        if self.lasting:
            self.lasting.note_call(function, result)
        return result

    def _watched(self, argument: Any) -> Any:
        if type(argument) is FunctionType:
            return wraps(argument)(lambda *args, **named: self.revealed(argument(*args, **named)))
        return (
            (self.revealed(item) for item in self.walked(argument))
            if _is_lazy(argument)
            else argument
        )


class _EnumAtHand:
    """A function such as `map` may call an enum, or go through it."""

    def __init__(self, members: EnumType, call: Callable[..., Any]) -> None:
        self._members, self._call = members, call

    def __call__(self, value: Any) -> Any:
        return self._call(value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members)


def _place_of_pairs(function: Any) -> int | None:
    """Of the argument whose items the function takes apart. Any of them may be a set."""
    if function is starmap or function is defaultdict:
        return 1
    is_update = type(function) is BuiltinMethodType and function.__name__ == "update"
    return 0 if is_update or function is dict or function is OrderedDict else None


def _is_lazy(value: Any) -> bool:
    return type(value) in (FunctionType, GeneratorType, map, filter)


def _ignores_order(fold: Any, ranks: list[Any]) -> bool:
    """Of the items, or of their keys. A sum of anything but ints may depend on it."""
    if fold in (sorted, min, max):
        return all(a < b for a, b in pairwise(sorted(ranks)))
    return fold is not sum


def _known_parts(rank: Any, depth: int = 3) -> object:
    """Two stand-ins cannot be compared without a read, nor most objects by their contents."""
    cls = type(rank)
    if issubclass(cls, Number | str):
        return rank
    fields = (getattr(rank, slot.name, None) for slot in slots_of(cls) or ())
    parts = rank if cls is tuple or cls is list else fields
    return [_known_parts(part, depth - 1) for part in parts] if depth else None
