"""Hash tables over the keys of a list. They are filled anew for each list, and seldom cleared."""

from collections.abc import Callable

from schedproof.kernel.native.assembly import Assembly, Junction

_SLOTS = 1 << 14
TABLE_BYTES = 8 * (_SLOTS + 1)


def _slot(code: Assembly, table: str, key: str) -> str:
    return code.address(table, code.binary("and", key, _SLOTS - 1))


class Positions:
    """A slot has the epoch plus the first position whose key falls into it."""

    def __init__(self, code: Assembly, table: str, length: str, key: Callable[[str], str]) -> None:
        self._code, self._table, self._length = code, table, length
        highest = code.address(table, _SLOTS)
        self._epoch = code.binary("add", code.load(highest), 1)
        code.store(code.binary("add", self._epoch, length), highest)
        last = code.binary("sub", length, 1)
        with code.laps(length) as lap:
            position = code.binary("sub", last, lap)
            code.store(code.binary("add", self._epoch, position), _slot(code, table, key(position)))

    def first(self, key: str) -> str:
        """No item before this position has the key."""
        code = self._code
        position = code.binary("sub", code.load(_slot(code, self._table, key)), self._epoch)
        return code.choose(code.test("slt", position, 0), self._length, position)


class Members:
    """A slot has the last key that fell into it, xor the epoch, which changes only low bits."""

    def __init__(self, code: Assembly, table: str) -> None:
        self._code, self._table = code, table
        counter, after = code.address(table, _SLOTS), code.junction(1)
        epoch = code.binary("sub", code.load(counter), 1)
        code.leave_if(code.test("sgt", epoch, 0), after, [epoch])
        with code.laps(str(_SLOTS)) as slot:
            code.store(slot, code.address(table, slot))  # as if of the epoch 0
        code.jump(after, [str(_SLOTS - 1)])
        (self._epoch,) = code.enter(after)
        code.store(self._epoch, counter)

    def add(self, key: str) -> None:
        code = self._code
        code.store(code.binary("xor", key, self._epoch), _slot(code, self._table, key))

    def look_up(self, key: str, present: Junction, unsure: Junction) -> None:
        """Goes on if the key is absent."""
        code = self._code
        entry = code.binary("xor", code.load(_slot(code, self._table, key)), key)
        code.leave_if(code.test("eq", entry, self._epoch), present, [])
        is_taken = code.test("eq", code.binary("and", entry, _SLOTS - 1), self._epoch)
        code.leave_if(is_taken, unsure, [], rare=True)
