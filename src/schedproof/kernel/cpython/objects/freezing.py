"""An object and all that it holds, as one immutable value.

Assumes: the object holds only what `kinds` lists. Anything else is refused.

Sound because `thawing` builds a graph of the same shape from the value: the same classes, items and
attributes, in the same order, with one object wherever there was one. Only the layout of a set is
lost, and the search is told so.

Example: `[a, a]`, where `a` is `[7]`, becomes `("list", ("list", 7), ("@", "1"))`, if we leave
out the places for attributes. Objects are numbered as they are met. The numbers are text, since
the search may drop an integer.
"""

import ast
import itertools
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

from schedproof.kernel.cpython.objects import kinds
from schedproof.kernel.cpython.objects.attribute_uses import is_only_looked_up, last_change
from schedproof.kernel.cpython.objects.forgetful import Forgetful, id_in
from schedproof.kernel.cpython.objects.kinds import VALUES, CannotKeep, Names
from schedproof.kernel.cpython.objects.serials import Count, is_serial, record_of, tagged, untagged
from schedproof.kernel.cpython.reach.contents import attributes_of
from schedproof.kernel.cpython.structure import IDS, Series, in_order

TEMPLATE = "__template__"
"""The attribute in which a thawed closure names the function that it is a copy of."""
LABELS = ("__name__", "__qualname__", "__module__", "__doc__")
Holder = tuple[type, str]
"""A class and an attribute."""
_TOP: Holder = (object, "")
_INNER_DICTS: dict[type, tuple[str, ...]] = {
    MethodType: (),  # Its attributes are those of its function.
    partial: ("__dict__", "keywords"),
    FunctionType: ("__dict__", "__kwdefaults__"),
}


def freeze(
    root: Any,
    names: Names,
    live: Iterable[Any] = (),
    *,
    first: Mapping[Holder, Series] | None = None,
) -> Any:
    """`live` has the ids that the code may yet be given.

    Only the first value may name new code. It comes with the attributes that are counters.
    """
    held = set(live)
    while True:
        walk = _Freezer(names, held, first)
        frozen = walk.value(root, _TOP)
        if walk.dropped.isdisjoint(walk.ids):
            return frozen
        held |= walk.ids


class _Freezer:
    def __init__(
        self, names: Names, held: Collection[Any], first: Mapping[Holder, Series] | None
    ) -> None:
        self._names, self._held, self._first = names, held, first
        self._is_first = first is not None
        self._met: dict[int, tuple[str, Any]] = {}
        self._unfinished: set[int] = set()
        self._inner: set[int] = set()
        """The dicts in which objects keep their attributes. A copy always gets one of its own."""
        self.ids: set[Any] = set()
        self.dropped: set[Any] = set()

    def value(self, value: Any, at: Holder) -> Any:
        cls = type(value)
        if cls is int and self._first and at in self._first:
            return self._serial(tagged(value, self._first[at]))
        if cls in VALUES or (cls is tuple and not value):
            return value
        if is_serial(value):
            return self._serial(value)
        if id(value) in self._met:
            if id(value) in self._unfinished:
                _refuse(at, f"a {cls.__name__} that holds itself")
            return "@", self._met[id(value)][0]
        if (
            self._names.is_shared(value) and not self._has_counters(value, at)
        ) or self._is_constant(value):
            return "=", self._names.of(value)
        if id(value) in self._inner:
            _refuse(at, "the dict in which another object keeps its attributes")
        has_identity = getattr(cls, "__hash__", None) in (None, object.__hash__)
        if has_identity and self._names.is_held_outside(value):
            _refuse(at, f"a {cls.__name__} that a cache holds too")
        self._met[id(value)] = str(len(self._met)), value
        self._claim_attributes(value, at)
        if core := kinds.core_of(cls) if cls not in (Forgetful, Count) else None:
            return self._object(value, core, at)
        return self._special(value, at)

    def _claim_attributes(self, value: Any, at: Holder) -> None:
        if type(value) is Forgetful:
            return
        names = _INNER_DICTS.get(type(value), ("__dict__",))
        for inner in (getattr(value, name, None) for name in names):
            if inner is None:
                continue
            if id(inner) in self._met or id(inner) in self._inner or self._names.is_shared(inner):
                _refuse(at, f"a {type(value).__name__} whose attributes are in a shared dict")
            self._inner.add(id(inner))

    def _has_counters(self, value: Any, at: Holder) -> bool:
        """A default such as `memory=(0, 0)` cannot change, so it may be copied."""
        return type(value) is tuple and at in (self._first or ())

    def _serial(self, serial: Any) -> Any:
        number = untagged(serial if serial.sign > 0 else -serial)
        if serial.series == IDS:
            self.ids.add(number)
        return "+" if serial.sign > 0 else "-", record_of(serial.series)(number)

    def _is_constant(self, value: Any) -> bool:
        cls, is_known = type(value), self._is_first or value in self._names
        if cls is FunctionType:
            is_global = "<locals>" not in value.__qualname__
            return value.__closure__ is None and (is_known or is_global)
        if cls is BuiltinFunctionType:
            return value.__self__ is None or isinstance(value.__self__, ModuleType)
        return issubclass(cls, kinds.CONSTANTS) or (is_known and cls in kinds.GETTERS)

    def _object(self, value: Any, core: Any, at: Holder, has_forgotten: bool = False) -> Any:
        cls, items = type(value), []
        if core in (tuple, frozenset):
            self._unfinished.add(id(value))
        if core in kinds.MAPPINGS or core in kinds.SETS:
            if not _finds_its_keys(value, core):
                _refuse(at, f"a {cls.__name__} with a key that has changed since it was put in")
            keys = list(core.__iter__(value))
            if cls in (dict, defaultdict, OrderedDict, Counter, set):
                kept = self._remembered(keys, at)
                keys, has_forgotten = kept, has_forgotten or len(kept) < len(keys)
            if core in kinds.SETS:
                items = self._sorted(keys, at)
            else:
                items = [each for key in keys for each in (key, dict.__getitem__(value, key))]
        elif core in (tuple, list, deque):
            items = list(core.__iter__(value))
        if core is deque or core is defaultdict:
            items.insert(0, str(value.maxlen) if core is deque else value.default_factory)
        # The keys of a table of counters are no counters.
        keys_at = range(len(items) % 2, len(items), 2) if core in kinds.MAPPINGS else ()
        frozen = [
            item if i in keys_at and type(item) is int else self.value(item, at)
            for i, item in enumerate(items)
        ]
        self._unfinished.discard(id(value))
        fields = None
        if cls is not core or not isinstance(value, Collection):
            held = attributes_of(value)
            if hidden := kinds.hidden_by_slots(value):
                _refuse(at, f"a {cls.__name__} with both a slot and an attribute `{hidden[0]}`")
            record = kinds.attributes_record(cls, tuple(held))
            fields = record(*[self.value(item, (cls, name)) for name, item in held.items()])
        elif cls is OrderedDict and vars(value):
            _refuse(at, "an OrderedDict with attributes")
        # A set in the state makes the search watch for code that depends on the order of one.
        layout: Any = frozenset() if core in kinds.SETS else None
        shape = ("object", self._names.of(cls), fields, layout, *frozen)
        return ("forgetful", label_of(at), shape) if has_forgotten else shape

    def _remembered(self, keys: list[Any], at: Holder) -> list[Any]:
        if at is _TOP or not is_only_looked_up(*at):
            return keys
        ids = list(map(id_in, keys))
        if any(each is None for each in ids):
            return keys
        self.dropped.update(each for each in ids if each not in self._held)
        return [key for key, each in zip(keys, ids, strict=True) if each in self._held]

    def _sorted(self, members: list[Any], at: Holder) -> list[Any]:
        """In an order that depends on neither addresses nor the numbering of ids."""
        alone: list[tuple[Any, str]] = []
        for member in members:
            apart = _Freezer(self._names, self._held, self._first)
            apart._met = dict(self._met)
            alone.append((apart.value(member, at), str(len(alone))))
        return [members[int(index)] for _, index in in_order(alone)]

    def _special(self, value: Any, at: Holder) -> Any:
        cls = type(value)
        if cls is Forgetful:
            return self._object(value.table, kinds.core_of(type(value.table)), at, True)
        if cls is Count:
            return "count", self.value(value.upcoming, at)
        if cls is itertools.count:
            match ast.literal_eval(repr(value).removeprefix("count")):
                case int(start) if start >= 0 and at is not _TOP:
                    return "count", self.value(tagged(start, Series(label_of(at))), at)
            _refuse(at, f"the {value!r}, which does not go up by 1 from 0 or more")
        if cls in kinds.LOCKS:
            if not repr(value).startswith("<unlocked"):
                _refuse(at, "a lock that is still held when the call returns")
            return "lock", self._names.of(kinds.LOCKS[cls])
        if cls is CellType:
            return "cell", self.value(value.cell_contents, at)
        self._unfinished.add(id(value))
        shape = self._callable(value, at)
        self._unfinished.discard(id(value))
        return shape

    def _callable(self, value: Any, at: Holder) -> Any:
        cls = type(value)
        if cls is MethodType and _is_bound_by_hand(value):
            return "bound", "", self.value(value.__func__, at), self.value(value.__self__, at)
        if cls is MethodType:
            return "method", self._names.of(value.__func__), self.value(value.__self__, at)
        if cls is BuiltinFunctionType:
            return "built-in", value.__name__, self.value(value.__self__, at)
        if cls is partial:
            parts = value.func, list(value.args), dict(value.keywords), dict(vars(value))
            return "partial", "", *[self.value(part, at) for part in parts]
        if cls is not FunctionType:
            _refuse(at, f"a {cls.__module__}.{cls.__qualname__}")
        template = vars(value).get(TEMPLATE, value)
        if not self._is_first and template not in self._names:
            _refuse(at, "a function that was made after the start")
        defaults = list(value.__defaults__ or ()), dict(value.__kwdefaults__ or {})
        own = {name: part for name, part in vars(value).items() if name != TEMPLATE}
        own |= {name: getattr(value, name) for name in LABELS}
        frozen = [self.value(part, at) for part in (*defaults, own, *(value.__closure__ or ()))]
        return "closure", self._names.of(template), *frozen


def _is_bound_by_hand(method: MethodType) -> bool:
    """Then no class leads to its function, and what that holds belongs to the object."""
    owner = method.__self__
    bases = (*type(owner).__mro__, *getattr(owner, "__mro__", ()))
    members = (getattr(each, "__func__", each) for base in bases for each in vars(base).values())
    return not any(each is method.__func__ for each in members)


def _finds_its_keys(table: Any, core: Any) -> bool:
    """A table keeps the hash that each key had at first, and its copy would take the new one."""
    keys = (core if core in kinds.SETS else dict).__iter__(table)
    if all(type(key) in VALUES or is_serial(key) for key in keys):
        return True
    # A set that is made from a set or a plain dict takes over its hashes.
    has_plain_copy = core in kinds.SETS or type(table).__iter__ is dict.__iter__
    try:
        listed = list(core.__iter__(table))
        stored = set(
            table if core in kinds.SETS else dict.copy(table) if has_plain_copy else listed
        )
        is_found = has_plain_copy or all(dict.__contains__(table, key) for key in listed)
    except KeyError:  # An OrderedDict looks its keys up as it goes.
        return False
    return is_found and len(listed) == len(fresh := set(listed)) and stored == fresh


def label_of(at: Holder) -> str:
    return "the object" if at is _TOP else f"{at[0].__name__}.{at[1]}"


def _refuse(at: Holder, what: str) -> NoReturn:
    line = "" if at is _TOP else last_change(*at)
    raise CannotKeep(
        f"{line}{': ' * bool(line)}{label_of(at)} holds {what}, and that cannot be kept as state. "
        "Numbers, text, the usual collections, unheld locks and objects of your own classes can"
    )
