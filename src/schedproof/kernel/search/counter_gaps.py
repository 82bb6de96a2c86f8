"""Stores counters that grow for ever by the gaps between them. This is compiled, and trusted.

Assumes: the code uses these counters only through `native.gap_arithmetic`, and `scale` is a
multiple of each constant that divides one.

The values of one field form a chain that starts at 0. A gap of the threshold or more is cut back by
a multiple of `scale`, and all that lies above it moves up a level.

Sound because: what is cut below a counter is its slack. Counters with no cut between them have the
same slack, and each cut only adds to it, which is all that `gap_arithmetic` relies on. A counter
that does not fit that picture is stored ALONE, as merely "at least the threshold".

Example: under a threshold of 4, waits of 1, 500 and 502 are stored as 1 at level 0, and 5 and 7 at
level 1. So are 1, 900 and 902, which is why the search ends.
"""

from schedproof.kernel.native import gap_arithmetic

EXACT, ALONE = 0, gap_arithmetic.LEVELS
"""Stored in the place of a level. A counter is ALONE if it is only known to pass the threshold."""

Counters = list[tuple[int, int]]
"""The leaf and the value of each."""


def _level(leaf: int, value: int, scale: int) -> int:
    if gap_arithmetic.side_of(value) == 0:
        return EXACT
    level = gap_arithmetic.level_of(gap_arithmetic.tag(value))
    is_own = value > 0 and gap_arithmetic.tag(value) == gap_arithmetic.tag_of(leaf, level, scale)
    return level if is_own else ALONE


def _place(counters: Counters, leaf: int, value: int, scale: int) -> tuple[int, int]:
    """Its level and bound. One that a lower level may have overtaken has no place in the chain."""
    level, bound = _level(leaf, value, scale), gap_arithmetic.bound_of(value)
    is_overtaken = level > EXACT and any(
        other_leaf == leaf
        and _level(leaf, other, scale) < level
        and gap_arithmetic.bound_of(other) > bound
        for other_leaf, other in counters
    )
    return (ALONE if is_overtaken or (level > EXACT and bound < 0) else level), bound


def stored(counters: Counters, threshold: int, scale: int) -> list[tuple[int, int]]:
    """For each counter, its level and its bound once the gaps are cut."""
    places = [(leaf, *_place(counters, leaf, value, scale)) for leaf, value in counters]
    chains = sorted(places)
    found = []
    for leaf, own_level, own_bound in places:
        level = bound = last_level = last_bound = 0
        for other_leaf, other_level, other_bound in chains:
            is_below = (other_level, other_bound) <= (own_level, own_bound)
            if other_leaf == leaf and other_bound >= 0 and is_below:
                gap = other_bound - last_bound
                level += 1 if other_level > last_level or gap >= threshold else 0
                bound += gap if gap < threshold else threshold + (gap - threshold) % scale
                last_level, last_bound = other_level, other_bound
        is_outside = own_level == ALONE or own_bound < 0
        found.append((own_level, own_bound) if is_outside else (level, bound))
    return found
