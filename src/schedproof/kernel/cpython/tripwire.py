"""A look at shared data that is quick enough to follow every step of a search.

`Lasting` looks at all of it, but only now and then, and so can miss a flag that one step sets and
the next one clears. This says when it should look at once.
"""

import gc
from collections import deque
from collections.abc import Callable, Iterable
from operator import is_
from types import CellType, FunctionType, SimpleNamespace
from typing import Any

_MOST_ITEMS = 2000
_CHANGEABLE = (list, dict, set, deque, CellType, SimpleNamespace)
_END = (object(),)
"""Shows an item that moves from the end of one collection to the start of the next."""


class Tripwire:
    """Watches the smallest of the collections and the user's objects, up to a number of items."""

    def __init__(self, objects: Iterable[Any], covers: Callable[[str], bool]) -> None:
        holders = {id(each): each for value in objects for each in _holders(value, covers)}
        sizes = {key: len(gc.get_referents(each)) for key, each in holders.items()}
        self._watched: list[Any] = []
        room = _MOST_ITEMS
        for key in sorted(sizes, key=sizes.__getitem__):
            if (room := room - sizes[key]) < 0:
                break
            self._watched += (holders[key], _END) if sizes[key] else (holders[key],)
        self._items = gc.get_referents(*self._watched)

    def is_tripped(self) -> bool:
        """Since it was last asked."""
        before, self._items = self._items, gc.get_referents(*self._watched)
        return len(before) != len(self._items) or not all(map(is_, before, self._items))


def _holders(value: Any, covers: Callable[[str], bool]) -> list[Any]:
    """The object and the dict of its attributes, or the globals of a function."""
    cls = type(value)
    module = str((value if issubclass(cls, type | FunctionType) else cls).__module__)
    is_users = covers(module) and module.partition(".")[0] not in ("schedspec", "schedproof")
    if cls is FunctionType:
        return [value.__globals__] if is_users else []
    if not (is_users or issubclass(cls, _CHANGEABLE)):
        return []
    inner = gc.get_referents(value) if cls.__dictoffset__ else ()
    return [value, *(each for each in inner if type(each) is dict)]
