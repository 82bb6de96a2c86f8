"""One object's life as a series of immutable values. A call gets a copy, which is then frozen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from types import CellType, FunctionType
from typing import Any, TypeVar

from schedproof.kernel.cpython.failure import NotDeterministic
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.objects.freezing import Holder, freeze
from schedproof.kernel.cpython.objects.frozen import Frozen
from schedproof.kernel.cpython.objects.kinds import CannotKeep, Names
from schedproof.kernel.cpython.objects.thawing import Thawer
from schedproof.kernel.cpython.structure import Series
from schedproof.kernel.python.source import within

T = TypeVar("T")


class Keeper:
    """Raises `CannotKeep`. The object that it is given is never called, and so never changes.

    `entries` are the functions through which the object is used. The integers that an attribute
    among `counters` has at the start are tagged as serials of that series. `checks` is other code
    that runs beside the object, such as the invariants.
    """

    def __init__(
        self,
        root: Any,
        entries: Sequence[Any],
        counters: Mapping[Holder, Series],
        checks: object = (),
    ) -> None:
        self.entries, found = tuple(entries), Names()
        freeze(root, found, first={})
        # A copy would part from an object that the code also reaches through a global or a class,
        # or that a check reaches. So such an object is never copied, and must never change.
        scan, self._names = HiddenInputScan(self._code_in(found)), Names()
        _refuse_hashes(scan)
        self._checked = Lasting(HiddenInputScan(checks))
        for shared in (*Lasting(scan).objects.values(), *self._checked.objects.values()):
            self._names.share(shared)
        self.initial = Frozen(freeze(root, self._names, first=counters))
        self.code = self._code_in(self._names)
        """All that the scans for hidden inputs must see."""
        self._lasting = Lasting(HiddenInputScan(self.code))

    def _code_in(self, names: Names) -> tuple[Any, ...]:
        return (*self.entries, *map(_without_cells, names.objects.values()))

    def call(
        self, frozen: Frozen, use: Callable[[Any], T], live: Iterable[Any]
    ) -> tuple[T, Frozen]:
        """What `use` makes of the object, and the object after that."""
        answer, root = self.look(frozen, lambda root: (use(root), root))
        self._names.is_held_outside = self._lasting.holder()
        return answer, Frozen(freeze(root, self._names, live))

    def look(self, frozen: Frozen, use: Callable[[Any], T]) -> T:
        thawer = Thawer(self._names)
        try:
            return use(thawer.value(frozen.value))
        finally:
            if thawer.faults:
                raise thawer.faults[0]
            if change := self._lasting.change():
                raise NotDeterministic(self._checked.change() or change)  # by a check's name for it


def _refuse_hashes(scan: HiddenInputScan) -> None:
    """The hash of a plain object is its address, which each copy has anew."""
    for _, value in scan.named:
        function = value.func if type(value) is partial else value
        if type(function) is not FunctionType or function.__name__ == "__hash__":
            continue
        names = {name for code in within(function.__code__) for name in code.co_names}
        if names & {"hash", "__hash__"} and scan.covers(function.__globals__.get("__name__")):
            raise CannotKeep(f"{function.__qualname__} takes a hash, which a copy may not share")


def _without_cells(value: Any) -> Any:
    """What a closure holds is frozen with the object, so a scan must not take it for shared."""
    if type(value) is not FunctionType or value.__closure__ is None:
        return value
    cells = tuple(CellType() for _ in value.__closure__)
    return FunctionType(value.__code__, value.__globals__, closure=cells)
