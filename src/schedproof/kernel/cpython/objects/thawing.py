"""New objects from a value that `freezing` made. None of their constructors runs."""

from collections import defaultdict, deque
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.objects import kinds
from schedproof.kernel.cpython.objects.forgetful import Forgetful
from schedproof.kernel.cpython.objects.freezing import LABELS, TEMPLATE
from schedproof.kernel.cpython.objects.serials import Count, tagged


class Thawer:
    """It meets the objects in the order in which they were frozen, and so numbers them alike."""

    def __init__(self, names: kinds.Names) -> None:
        self._named = names.objects
        self._met: list[Any] = []
        self.faults: list[MachineFault] = []
        """The misuses of the tables that were thawed."""

    def value(self, frozen: Any) -> Any:
        if type(frozen) is not tuple or not frozen:
            return frozen
        tag, first = frozen[:2]
        if tag in "+-":
            serial = tagged(getattr(first, first.__slots__[0]), first.__series__)
            return serial if tag == "+" else -serial
        if tag == "=":
            return self._named[first]
        if tag == "@":
            return self._met[int(first)]
        number = len(self._met)
        self._met.append(None)
        if tag == "object":
            return self._object(frozen, number)
        if tag == "forgetful":
            forgetful = self._met[number] = Forgetful(first, self.faults)
            forgetful.table = self._object(frozen[2], None)
            return forgetful
        if tag == "cell":
            cell = self._met[number] = CellType()
            cell.cell_contents = self.value(first)
            return cell
        made = self._met[number] = self._special(tag, first, list(map(self.value, frozen[2:])))
        return made

    def _object(self, frozen: Any, number: int | None) -> Any:
        _, name, fields, _, *parts = frozen
        cls = self._named[name]
        core = kinds.core_of(cls)
        is_fixed = core is tuple or core is frozenset
        made = core.__new__(cls, list(map(self.value, parts))) if is_fixed else core.__new__(cls)
        if number is not None:
            self._met[number] = made
        if parts and not is_fixed:
            _fill(made, core, list(map(self.value, parts)))
        for attribute in () if fields is None else fields.__slots__:
            kinds.store(made, attribute, self.value(getattr(fields, attribute)))
        return made

    def _special(self, tag: str, first: Any, rest: list[Any]) -> Any:
        if tag == "count":
            count = Count()
            count.upcoming = self.value(first)
            return count
        if tag == "lock":
            return self._named[first]()
        if tag == "method":
            return MethodType(self._named[first], rest[0])
        if tag == "bound":
            return MethodType(*rest)
        if tag == "built-in":
            return getattr(rest[0], first)
        if tag == "partial":
            made = partial(rest[0], *rest[1], **rest[2])
            vars(made).update(rest[3])
            return made
        template, (defaults, by_keyword, own, *cells) = self._named[first], rest
        closure = FunctionType(
            template.__code__, template.__globals__, None, tuple(defaults), tuple(cells)
        )
        closure.__kwdefaults__ = by_keyword
        for name in LABELS:
            setattr(closure, name, own.pop(name))
        vars(closure).update(own, **{TEMPLATE: template})
        return closure


def _fill(made: Any, core: Any, items: list[Any]) -> None:
    if core is deque:
        deque.__init__(made, items[1:], None if items[0] == "None" else int(items[0]))
    elif core is list or core is set:
        core.__init__(made, items)
    else:
        if core is defaultdict:
            made.default_factory = items.pop(0)
        for key, item in zip(items[::2], items[1::2], strict=True):
            core.__setitem__(made, key, item)
