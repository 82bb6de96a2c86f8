"""Sequences in scratch memory, which is handed out in order and freed all at once.

Items are never changed once written, except past a sequence's length, where `append` writes. So
slices share their items, and only a sequence with room of its own appends in place.
"""

from __future__ import annotations

from collections.abc import Callable

from schedproof.kernel.ir import Op
from schedproof.kernel.native.assembly import Assembly, Site, Stop

_FIRST_ROOM = 16
_FULL = Site(Stop.GAVE_UP, None, cause="one step builds lists too large for native code")

Words = list[str]


def allocate(code: Assembly, size: str | int) -> str:
    """The address of `size` bytes."""
    start = code.load("%used")
    end = code.binary("add", start, size)
    code.stop_at(_FULL, only_if=code.test("ugt", end, code.limit))
    code.store(end, "%used")
    return start


class Sequences:
    """Of one item type, of which only the words at `stored` go to memory."""

    def __init__(self, code: Assembly, stored: list[int], item_words: int) -> None:
        self._code, self._stored, self._item_words = code, stored, item_words

    def _bytes(self, count: str | int) -> str:
        return self._code.binary("mul", count, 8 * len(self._stored))

    def _at(self, base: str, index: str | int) -> str:
        return self._code.binary("add", base, self._bytes(index))

    def _pointers(self, base: str, index: str) -> Words:
        """To the stored words of one item."""
        code, slots = self._code, range(len(self._stored))
        start = code.value(f"inttoptr i64 {self._at(base, index)} to ptr")
        return [code.value(f"getelementptr i64, ptr {start}, i64 {slot}") for slot in slots]

    def allocate(self, room: str | int) -> str:
        return allocate(self._code, self._bytes(room))

    def copy(self, target: str, source: str, count: str) -> None:
        code = self._code
        pointers = ", ".join(f"ptr {code.address(base, 0)}" for base in (target, source))
        code.do(f"call void @llvm.memcpy.p0.p0.i64({pointers}, i64 {self._bytes(count)}, i1 0)")

    def moved(self, items: Words, room: str) -> Words:
        base = self.allocate(room)
        self.copy(base, items[1], items[0])
        return [items[0], base, room]

    def read(self, base: str, index: str) -> Words:
        words = ["0"] * self._item_words
        for word, pointer in zip(self._stored, self._pointers(base, index), strict=True):
            words[word] = self._code.load(pointer)
        return words

    def write(self, base: str, index: str, item: Words) -> None:
        for word, pointer in zip(self._stored, self._pointers(base, index), strict=True):
            self._code.store(item[word], pointer)

    def apply(self, op: Op, args: list[Words]) -> Words:
        code = self._code
        if op is Op.EMPTY:
            return ["0", self.allocate(_FIRST_ROOM), str(_FIRST_ROOM)]
        items = args[0]
        length, base, _ = items
        if op is Op.ITEM:
            return self.read(base, args[1][0])
        if op is Op.COPY:
            return [length, base, length]
        if op is Op.SLICE:
            length = code.binary("sub", args[2][0], args[1][0])
            return [length, self._at(base, args[1][0]), length]
        if op is Op.STORE:
            items = self.moved(items, length)
            self.write(items[1], args[1][0], args[2])
            return items
        if op is Op.CONCAT:
            total = code.binary("add", length, args[1][0])
            base = self.moved(items, total)[1]
            self.copy(self._at(base, length), args[1][1], args[1][0])
            return [total, base, total]
        assert op is Op.APPEND
        ready = code.junction(2)
        code.leave_if(code.test("slt", length, items[2]), ready, items[1:])
        room = code.binary("add", code.binary("shl", length, 1), 4)
        code.jump(ready, self.moved(items, room)[1:])
        base, room = code.enter(ready)
        self.write(base, length, args[1])
        return [code.binary("add", length, 1), base, room]

    def in_order(self, items: Words, comes_before: Callable[[Words, Words], str]) -> Words:
        """Insertion sort: stable, and the quickest for the short lists of a search."""
        code = self._code
        length, source, _ = items
        base = self.allocate(length)
        inner, place = code.junction(1), code.junction(1)
        with code.laps(length) as index:
            item = self.read(source, index)
            code.jump(inner, [index])
            (hole,) = code.enter(inner)
            code.leave_if(code.test("eq", hole, 0), place, [hole])
            previous = code.binary("sub", hole, 1)
            other = self.read(base, previous)
            code.leave_if(code.test("eq", comes_before(item, other), 0), place, [hole])
            self.write(base, hole, other)
            code.jump(inner, [previous])
            self.write(base, code.enter(place)[0], item)
        return [length, base, length]
