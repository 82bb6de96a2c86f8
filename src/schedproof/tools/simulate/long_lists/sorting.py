"""Stable sorts of words that stand for items. They are compiled, and trusted.

`Sorter` puts the program's own comparison in place of `comes_before`, and finds `marks` in the
records, where a new record has 0.
"""

from typing import Any

from schedproof.kernel.python.intrinsics import mix as comes_before

Memory = Any
MOST_REMEMBERED = 1 << 20
_EPOCH, COUNT, ORDER = range(3)
KEPT_WORDS = ORDER + 2 * MOST_REMEMBERED
_FIRST_EPOCH = 1 << 61
_MOVES_PER_ITEM = 8


def resort(count: int, source: Memory, result: Memory, marks: Memory, kept: Memory) -> int:
    """Of records, starting from the order in `kept`. Gives how many the caller must copy there.

    `result` has room for 2 * `count` + `kept[COUNT]`.
    """
    if count > MOST_REMEMBERED or not _from_last_order(count, source, result, marks, kept):
        for at in range(count):
            result[at] = source[at]
        merge_sort(count, result)
    return count if count <= MOST_REMEMBERED else 0


def _from_last_order(
    count: int, source: Memory, result: Memory, marks: Memory, kept: Memory
) -> bool:
    """A record's mark is the epoch of the last sort that it was in, plus its position there.

    So every record of `source` comes up below. One that comes up twice, or a former one that is
    now mere memory, makes them too many.
    """
    known, last_epoch = kept[COUNT], _FIRST_EPOCH + kept[_EPOCH]
    epoch, end, is_distinct = last_epoch + known, ORDER + known, True
    kept[_EPOCH], kept[COUNT] = epoch - _FIRST_EPOCH, count
    for position in range(count):
        record = source[position]
        if not last_epoch <= marks[record] < epoch:
            is_distinct = is_distinct and marks[record] < epoch
            kept[end] = record
            end += 1
        marks[record] = epoch + position
    at = ORDER
    while at < end and marks[kept[at]] < epoch:
        at += 1
    result[0] = last = kept[at]
    placed, allowance = int(at < end), _MOVES_PER_ITEM * count
    for later in range(at + 1, end):
        record = kept[later]
        if marks[record] < epoch:
            continue
        if _precedes(last, record, marks):
            result[placed] = last = record
        else:
            hole = placed
            while True:
                result[hole] = result[hole - 1]
                hole -= 1
                if hole == 0 or _precedes(result[hole - 1], record, marks):
                    break
            result[hole] = record
            allowance -= placed - hole
            if allowance < 0:
                return False
        placed += 1
    return is_distinct and placed == count


def _precedes(record: int, other: int, marks: Memory) -> bool:
    """Ties go by position."""
    if comes_before(record, other):
        return True
    return not comes_before(other, record) and bool(marks[record] < marks[other])


def merge_sort(count: int, words: Memory) -> None:
    """`words` has room for 2 * `count`."""
    run = 1
    while run < count:
        for at in range(count):
            words[count + at] = words[at]
        low = count
        while low < 2 * count:
            middle, high = min(low + run, 2 * count), min(low + 2 * run, 2 * count)
            left, right = low, middle
            for target in range(low - count, high - count):
                if right < high and (left == middle or comes_before(words[right], words[left])):
                    words[target] = words[right]
                    right += 1
                else:
                    words[target] = words[left]
                    left += 1
            low = high
        run *= 2
