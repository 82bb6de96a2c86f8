"""Ints that are chosen only as far as the code looks at them. This is compiled, and trusted.

An *unchosen* int is a name and an offset. A table gives the range of values that each name can
still have. A comparison that the range does not decide splits it in two, adding a constant only
moves the offset, and any other use picks one value.

Each split is entered in a trail. A step runs with the first option of each, and then again and
again as `next_outcome` counts through the trail, which is a depth-first search.

Sound because: the options of a split partition the range, and each answer is true of every value
that is left. So the outcomes partition the ways to fill in the names, and each is exact for its
share.

Example: with a need of 1, 2, 4 or 8 and 3 free GPUs, `need <= free` has two outcomes. In one the
need is 1 or 2, and `free -= need` splits it again. In the other it is 4 or 8, and stays so.

A *forgotten* int has no range at all. To look at one is noted, and voids the search.
"""

from typing import Any

from schedproof.kernel.native.stand_ins import UNCHOSEN_BASE

PARAMETER_BITS = 4
MAX_PARAMETERS = 1 << PARAMETER_BITS
FRESH_SLOT = 255
"""A name is a parameter and the slot of the item that holds it. An event's have this slot."""
FORGOTTEN, MAX_FORGOTTEN = FRESH_SLOT + 1 << PARAMETER_BITS, 56
"""The names from here on say for which reason an int was forgotten."""
MAX_OFFSET = 1 << 10
_NAME_BITS = 16
_NAME_MASK = (1 << _NAME_BITS) - 1

# The table: these; how often each parameter was split, and how often it outlived a tick; for each
# slot, the one that it had before the step; a range for each name; the values of all parameters,
# each in rising order; and the trail.
DEPTH, LENGTH, TRAIL, MISSED, SPLITS = range(5)
SURVIVALS, ORIGINS = SPLITS + MAX_PARAMETERS, SPLITS + 2 * MAX_PARAMETERS
_RANGES = ORIGINS + FRESH_SLOT
LOW, HIGH, FIRST_SIZE, _RANGE_WORDS = range(4)
"""A range is two places in the table. FIRST_SIZE is their difference before the step."""
VALUES = _RANGES + _RANGE_WORDS * FORGOTTEN
_OPTION, _LAST_OPTION, SPLIT_RANGE, _OLD_LOW, _OLD_HIGH, SPLIT_WORDS = range(6)

Memory = Any


def unchosen(name: int, offset: int) -> int:
    return UNCHOSEN_BASE + (offset + MAX_OFFSET << _NAME_BITS) + name


def name_of(word: int) -> int:
    return word & _NAME_MASK


def offset_of(word: int) -> int:
    return (word - UNCHOSEN_BASE >> _NAME_BITS) - MAX_OFFSET


def range_of(name: int) -> int:
    return _RANGES + _RANGE_WORDS * name


def name_at(cell: int) -> int:
    return (cell - _RANGES) // _RANGE_WORDS


def _option(table: Memory, cell: int, last: int) -> int:
    """Which way this split goes, from 0 to `last`."""
    at = table[TRAIL] + SPLIT_WORDS * table[DEPTH]
    if table[DEPTH] == table[LENGTH]:
        table[at + _OPTION], table[at + _LAST_OPTION] = 0, last
        table[LENGTH] += 1
    table[DEPTH] += 1
    table[at + SPLIT_RANGE] = cell
    table[at + _OLD_LOW], table[at + _OLD_HIGH] = table[cell + LOW], table[cell + HIGH]
    option: int = table[at + _OPTION]
    return option


def value_of(table: Memory, word: int) -> int:
    name = name_of(word)
    if name >= FORGOTTEN:
        table[MISSED] |= 1 << name - FORGOTTEN
        return offset_of(word)
    cell = range_of(name)
    low: int = table[cell + LOW]
    if low < table[cell + HIGH]:
        low += _option(table, cell, table[cell + HIGH] - low)
        table[cell + LOW] = table[cell + HIGH] = low
        table[SPLITS + (name & MAX_PARAMETERS - 1)] += 1
    value: int = table[low]
    return value + offset_of(word)


def plus(table: Memory, word: int, constant: int) -> int:
    """The constant is below MAX_OFFSET in size."""
    if -MAX_OFFSET < offset_of(word) + constant < MAX_OFFSET:
        return word + (constant << _NAME_BITS)
    return value_of(table, word) + constant


def _end(table: Memory, word: int, which: int) -> int:
    end: int = table[table[range_of(name_of(word)) + which]]
    return end + offset_of(word)


def _is_open(word: int) -> bool:
    return word >= UNCHOSEN_BASE and name_of(word) < FORGOTTEN


def less(table: Memory, left: int, right: int) -> int:
    if _is_open(left) and _is_open(right):
        if name_of(left) == name_of(right):
            return 1 if left < right else 0
        if _end(table, left, HIGH) < _end(table, right, LOW):
            return 1
        if _end(table, right, HIGH) <= _end(table, left, LOW):
            return 0
    is_left = _is_open(left) and not _is_open(right)
    word, other = (left, right) if is_left else (right, left)
    bound = value_of(table, other) if other >= UNCHOSEN_BASE else other
    if not _is_open(word):
        return 1 if bound < (value_of(table, word) if word >= UNCHOSEN_BASE else word) else 0
    # `other < word` is the denial of `word < other + 1`.
    bound += (0 if is_left else 1) - offset_of(word)
    cell = range_of(name_of(word))
    cut = table[cell + LOW]
    is_below = table[cut] < bound
    if is_below and table[table[cell + HIGH]] >= bound:
        while table[cut] < bound:
            cut += 1
        is_below = _option(table, cell, 1) == 0
        table[cell + (HIGH if is_below else LOW)] = cut - is_below
        table[SPLITS + (word & MAX_PARAMETERS - 1)] += 1
    return 1 if is_below == is_left else 0


def next_outcome(table: Memory) -> bool:
    """Undoes the splits of the step that has just run. False if that was its last outcome."""
    while table[DEPTH]:
        table[DEPTH] -= 1
        at = table[TRAIL] + SPLIT_WORDS * table[DEPTH]
        cell = table[at + SPLIT_RANGE]
        table[cell + LOW], table[cell + HIGH] = table[at + _OLD_LOW], table[at + _OLD_HIGH]
    while table[LENGTH]:
        at = table[TRAIL] + SPLIT_WORDS * (table[LENGTH] - 1)
        if table[at + _OPTION] < table[at + _LAST_OPTION]:
            table[at + _OPTION] += 1
            return True
        table[LENGTH] -= 1
    return False
