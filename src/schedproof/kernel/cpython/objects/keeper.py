"""One object's life as a series of immutable values. A call gets a copy, which is then frozen."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import is_
from types import CellType, FunctionType
from typing import Any, TypeVar

from schedproof.kernel.cpython.failure import NotDeterministic
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.objects.freezing import Holder, freeze
from schedproof.kernel.cpython.objects.frozen import Frozen
from schedproof.kernel.cpython.objects.kinds import Names, core_of
from schedproof.kernel.cpython.objects.thawing import Thawer
from schedproof.kernel.cpython.reach.contents import attributes_of
from schedproof.kernel.cpython.structure import Series

T = TypeVar("T")


class Keeper:
    """Raises `CannotKeep`. The object that it is given is never called, and so never changes.

    `entries` are the functions through which the object is used. The integers that an attribute
    among `counters` has at the start are tagged as serials of that series.
    """

    def __init__(
        self, root: Any, entries: Sequence[Any], counters: Mapping[Holder, Series]
    ) -> None:
        self.entries, found = tuple(entries), Names()
        freeze(root, found, first={})
        # A copy would part from an object that the code also reaches through a global or a class.
        # So such an object is never copied, and must never change.
        scan, self._names = HiddenInputScan(self._code_in(found)), Names()
        for shared in scan.reached:
            self._names.share(shared)
        records = [(each.__name__, each) for each in scan.reached if _is_own_class(each)]
        records += [(f"a {type(e).__name__}", e) for e in scan.reached if _is_own_class(type(e))]
        self._shared = [(name, each, _contents(each)) for name, each in scan.shared + records]
        self._iterators = [e for e in scan.reached if isinstance(e, Iterator) and not _is_file(e)]
        self.initial = Frozen(freeze(root, self._names, first=counters))
        self.code = self._code_in(self._names)
        """All that the scans for hidden inputs must see."""

    def _code_in(self, names: Names) -> tuple[Any, ...]:
        return (*self.entries, *map(_without_cells, names.objects.values()))

    def is_bypassed_by(self, code: object) -> bool:
        """Whether it reaches the original object, and so would never see a change."""
        return any(id(each) in self._names.copied for each in HiddenInputScan(code).reached)

    def call(
        self, frozen: Frozen, use: Callable[[Any], T], live: Iterable[Any]
    ) -> tuple[T, Frozen]:
        """What `use` makes of the object, and the object after that."""
        answer, root = self.look(frozen, lambda root: (use(root), root))
        return answer, Frozen(freeze(root, self._names, live))

    def look(self, frozen: Frozen, use: Callable[[Any], T]) -> T:
        if self._iterators:
            kind = type(self._iterators[0]).__name__
            raise NotDeterministic(f"a global or a class has a {kind}, which outlives the call")
        thawer = Thawer(self._names)
        try:
            return use(thawer.value(frozen.value))
        finally:
            if thawer.faults:
                raise thawer.faults[0]
            for name, shared, before in self._shared:
                now = _contents(shared)
                if len(now) != len(before) or not all(map(is_, now, before)):
                    raise NotDeterministic(f"a step changes `{name}`, which outlives the call")


def _is_own_class(cls: Any) -> bool:
    is_ours = str(getattr(cls, "__module__", "")).startswith(("schedspec.", "schedproof."))
    return isinstance(cls, type) and not is_ours and core_of(cls) is object


def _contents(shared: Any) -> list[Any]:
    """One level deep, since the scan lists the deeper objects too."""
    if isinstance(shared, type):
        return [member for name, member in vars(shared).items() if not name.startswith("__")]
    if _is_own_class(type(shared)):
        return list(attributes_of(shared).values())
    return [*shared, *(shared.values() if isinstance(shared, dict) else ())]


def _is_file(iterator: Any) -> bool:
    return hasattr(iterator, "write")


def _without_cells(value: Any) -> Any:
    """What a closure holds is frozen with the object, so a scan must not take it for shared."""
    if type(value) is not FunctionType or value.__closure__ is None:
        return value
    cells = tuple(CellType() for _ in value.__closure__)
    return FunctionType(value.__code__, value.__globals__, closure=cells)
