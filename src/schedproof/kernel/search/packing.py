"""States as a few words of tightly packed bits. The functions here are compiled, and trusted.

Nobody declares the range of a field. `BitLayout` starts with no room at all, and whenever a value
does not fit, it makes room and the search starts again.
"""

from __future__ import annotations

from collections.abc import Callable, MutableSequence
from typing import Any, TypeAlias

from schedproof.kernel.any_machine import State
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.leaves import width
from schedproof.kernel.native import gap_arithmetic
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.native.stand_ins import LIMIT, OPEN, OPEN_BASE, TIED, UNCHOSEN, UNCHOSEN_BASE
from schedproof.kernel.python.intrinsics import WORD_BITS, Conform, flag
from schedproof.kernel.search import counter_gaps
from schedproof.kernel.search.codec import Codec
from schedproof.kernel.search.late_choice import (
    FRESH_SLOT,
    MAX_PARAMETERS,
    PARAMETER_BITS,
    parameter_of,
    slot_of,
)
from schedproof.kernel.search.observations import exact
from schedproof.kernel.search.reductions import ReductionPlan

MAX_KEY_WORDS = 256

# The layout buffer: these, each parameter's stand-in, then each column's least value and width.
KEY_WORDS, THRESHOLD, _STAND_INS = range(3)
_COLUMNS = _STAND_INS + MAX_PARAMETERS
# The report buffer, which says what did not fit and which stand-ins outlived a step.
MISFIT_COLUMN, MISFIT_VALUE, SURVIVORS, REPORT_WORDS = range(4)

Memory: TypeAlias = MutableSequence[int]


class OutgrewLayout(Exception):
    """The report says what needs more room."""


class IssuerNotLargest(Exception):
    """A serial that is counted up is not the largest, so renumbering could change its order."""


class TooManyGaps(Exception):
    """The counters are too many, or too far apart, to be stored by their gaps."""


class BitLayout:
    """A column for each leaf, one for its stand-in or level, and one for the pending event."""

    def __init__(self, plan: ReductionPlan) -> None:
        columns = 2 * width(plan.state) + 1
        self._ranges: dict[int, tuple[int, int]] = {}
        stand_ins = [each.stand_in for each in plan.choices.parameters] if plan.choices else []
        stand_ins += [0] * (MAX_PARAMETERS - len(stand_ins))
        self.cells = Cells.holding([1, 0, *stand_ins, *[LIMIT, 0] * columns])

    def widen(self, column: int, value: int) -> None:
        view = self.cells.view
        cell = _COLUMNS + 2 * column
        if not value - view[cell] >> view[cell + 1]:  # it fits its column, so the key is too short
            view[KEY_WORDS] += 1 + view[KEY_WORDS] // 8
            if view[KEY_WORDS] > MAX_KEY_WORDS:
                raise Unsupported(f"a state takes more than {MAX_KEY_WORDS} words")
            return
        low, high = self._ranges.get(column, (value, value))
        # Going down by ever larger steps keeps the number of restarts small.
        low, high = (value - (high - value) // 4 if value < low else low), max(high, value)
        if not -LIMIT < low <= high < LIMIT:
            raise Unsupported("an int in the state is too large for native code")
        self._ranges[column] = low, high
        view[cell], view[cell + 1] = low, (high - low).bit_length()


def _rank(serials: list[int], value: int) -> int:
    """How many different serials are smaller. Negative numbers stand for themselves."""
    if value < 0:
        return value
    smaller = 0
    for index, other in enumerate(serials):
        if 0 <= other < value and other not in serials[:index]:
            smaller += 1
    return smaller


def _skip(*ignored: int) -> None:
    pass


def packer(plan: ReductionPlan, codec: Codec) -> Callable[..., list[int]]:
    write, leaves = codec.write, width(plan.state)
    (ids, *others), shifted = plan.series, sum(e.leaves for e in plan.series if e.is_shifted)
    id_leaves, issuers = ids.leaves, sum(each.issuers for each in plan.series)
    series_of = tuple(
        next((n for n, each in enumerate(others) if each.leaves >> leaf & 1), -1)
        for leaf in range(leaves)
    )
    by_gaps, scale = plan.by_gaps, plan.scale

    def pack(
        state: State, pending: int, layout: Memory, report: Memory, out: Memory, at: int
    ) -> Any:
        """Write the key at `out[at]`. Gives, for each slot, the slot that its stand-ins had."""
        end = at + layout[KEY_WORDS]
        word = used = 0

        def put(column: int, value: int) -> None:
            nonlocal at, word, used
            cell = _COLUMNS + 2 * column
            code, bits = value - layout[cell], layout[cell + 1]
            if used + bits > WORD_BITS:
                out[at] = word
                at, word, used = at + 1, 0, 0
            if code >> bits or at == end:
                report[MISFIT_COLUMN], report[MISFIT_VALUE] = column, value
                raise OutgrewLayout
            word |= code << used
            used += bits

        serials: list[int] = []
        largest, is_ascending = -1, True

        tallies: list[tuple[int, int]] = []

        def put_tally(leaf: int, value: int) -> None:
            """A serial that is no id."""
            peers = [other for series, other in tallies if series == series_of[leaf]]
            if issuers >> leaf & 1 and not 0 <= value == max(peers):
                raise IssuerNotLargest
            put(leaf, value - min(peers) if shifted >> leaf & 1 else _rank(peers, value))

        def note_serial(leaf: int, value: int) -> None:
            nonlocal largest, is_ascending
            if not id_leaves >> leaf & 1:
                return tallies.append((series_of[leaf], value))
            is_ascending = is_ascending and value > largest
            largest = max(largest, value)
            serials.append(value)

        position = 0

        def put_serial(leaf: int, value: int) -> None:
            # Serials in arrival order all give 0, and so take no bits.
            nonlocal position
            if not id_leaves >> leaf & 1:
                return put_tally(leaf, value)
            if issuers >> leaf & 1 and not 0 <= value == largest:
                raise IssuerNotLargest
            put(leaf, 0 if is_ascending else _rank(serials, value) - position)
            position += 1

        def put_counter(leaf: int, value: int) -> None:
            threshold = layout[THRESHOLD]
            is_saturated = OPEN_BASE + threshold <= value < OPEN_BASE + LIMIT
            put(leaf, threshold if is_saturated else min(exact(value), threshold))

        counters: counter_gaps.Counters = []
        counted = 0

        def note_counter(leaf: int, value: int) -> None:
            counters.append((leaf, exact(value) if value >= UNCHOSEN_BASE else value))

        def put_gap(leaf: int, value: int) -> None:
            nonlocal counted
            level, bound = places[counted]
            counted += 1
            if level == counter_gaps.ALONE:
                # Where even that much is not known, looking at the value leaves the step undecided.
                bound = (
                    layout[THRESHOLD] if value > 0 and bound >= layout[THRESHOLD] else exact(value)
                )
            if len(counters) >= gap_arithmetic.LEVELS or abs(bound) >= gap_arithmetic.BOUNDS:
                raise TooManyGaps
            put(leaves + leaf, -1 if level == counter_gaps.ALONE else level)
            put(leaf, bound)

        origins: list[int] = []
        origin = earlier = -1

        def next_item() -> None:
            nonlocal origin, earlier
            origins.append(origin)
            origin, earlier = -1, max(earlier, origin)

        def put_deferred(leaf: int, value: int) -> None:
            nonlocal origin
            slot = slot_of(value) if value >= UNCHOSEN_BASE else -1
            # One choice must stay in one item, since the key does not say which items share one.
            stays = slot > earlier and (origin < 0 or origin == slot) and len(origins) < FRESH_SLOT
            parameter = parameter_of(value)
            put(leaves + leaf, 1 + parameter if stays else 0)
            if stays:
                origin = slot
                report[SURVIVORS] |= 1 << parameter
            else:
                put(leaf, exact(value))

        put(2 * leaves, pending)
        write(state, _skip, note_serial, note_counter if by_gaps else _skip, _skip, _skip)
        places = counter_gaps.stored(counters, layout[THRESHOLD], scale) if by_gaps else []
        write(state, put, put_serial, put_gap if by_gaps else put_counter, put_deferred, next_item)
        out[at] = word
        for rest in range(at + 1, end):
            out[rest] = 0
        next_item()
        return origins[1:]

    return pack


def unpacker(plan: ReductionPlan, codec: Codec) -> Callable[..., tuple[Any, int]]:
    read, conform, leaves = codec.read, Conform(plan.state), width(plan.state)
    by_gaps, scale, id_leaves = plan.by_gaps, plan.scale, plan.series[0].leaves

    def unpack(layout: Memory, keys: Memory, at: int, chosen: int, choice: int) -> tuple[Any, int]:
        """The state and its pending event, with `choice` in place of the stand-in `chosen`."""
        word, used = keys[at], 0
        position = slot = -1

        def take(column: int) -> int:
            nonlocal at, word, used
            cell = _COLUMNS + 2 * column
            bits = layout[cell + 1]
            if used + bits > WORD_BITS:
                at += 1
                word, used = keys[at], 0
            used += bits
            code = word >> used - bits & (1 << bits) - 1
            value: int = code + layout[cell]
            return value

        def take_serial(leaf: int) -> int:
            nonlocal position
            if not id_leaves >> leaf & 1:
                return take(leaf)
            position += 1
            return take(leaf) + position

        def take_counter(leaf: int) -> Any:
            if by_gaps:
                level, bound = take(leaves + leaf), take(leaf)
                tag = gap_arithmetic.tag_of(leaf, level, scale) if level > 0 else 0
                return flag(gap_arithmetic.made(1 if level else 0, bound, tag), OPEN | TIED)
            value = take(leaf)
            return flag(value + OPEN_BASE if value == layout[THRESHOLD] else value, OPEN)

        def next_item() -> None:
            nonlocal slot
            slot += 1

        def take_deferred(leaf: int) -> Any:
            parameter = take(leaves + leaf) - 1
            if parameter < 0:
                return take(leaf)
            stand_in = layout[_STAND_INS + parameter] + (slot << PARAMETER_BITS)
            return flag(choice if stand_in == chosen else stand_in, UNCHOSEN)

        pending = take(2 * leaves)
        return conform(read(take, take_serial, take_counter, take_deferred, next_item)), pending

    return unpack
