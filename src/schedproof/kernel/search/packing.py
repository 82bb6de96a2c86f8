"""States as a few words of tightly packed bits. The functions here are compiled, and trusted.

Nobody declares the range of a field. `BitLayout` starts with no room at all, and whenever a value
does not fit, it makes room and the stored states are packed again.
"""

from __future__ import annotations

from collections.abc import Callable, MutableSequence
from typing import Any, TypeAlias

from schedproof.kernel.any_machine import State
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.leaves import width
from schedproof.kernel.native import choices, gap_arithmetic
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.native.stand_ins import LIMIT, OPEN, OPEN_BASE, TIED, UNCHOSEN, UNCHOSEN_BASE
from schedproof.kernel.python.intrinsics import WORD_BITS, Conform, flag
from schedproof.kernel.search import counter_gaps
from schedproof.kernel.search.codec import Codec
from schedproof.kernel.search.observations import exact
from schedproof.kernel.search.reductions import ReductionPlan

MAX_KEY_WORDS = 256

# The layout buffer: these, then each column's least value and width. FORGETTING has a bit for each
# of the plan's oblivions that still stands.
KEY_WORDS, THRESHOLD, FORGETTING, _COLUMNS = range(4)
# The report buffer, which says what did not fit, whether a tick is packed, and how many items.
MISFIT_COLUMN, MISFIT_VALUE, IS_TICK, ITEMS, REPORT_WORDS = range(5)

_ALONE = -1
_SHIFT = 63
"""Changes no count of bits, but shows the front end that a shift by it cannot raise."""
Memory: TypeAlias = MutableSequence[int]


class OutgrewLayout(Exception):
    """The report says what needs more room."""


class IssuerNotLargest(Exception):
    """A serial that is counted up is not the largest, so renumbering could change its order."""


class TooManyGaps(Exception):
    """The counters are too many, or too far apart, to be stored by their gaps."""


class BitLayout:
    """Each leaf has four columns: its value, its kind, and if unchosen its range and its offset.

    The kind is 0 for a plain int, the size of the range for an unchosen one, and the level for a
    counter. For a forgotten int it is below `_ALONE`.
    """

    def __init__(self, plan: ReductionPlan) -> None:
        self.cells = Cells(_COLUMNS + 2 * 4 * width(plan.state))
        self.cells.view[FORGETTING] = (1 << len(plan.oblivions)) - 1
        self.clear()

    def clear(self) -> None:
        """For when other things are to be stored, which may need less room."""
        self._ranges: dict[int, tuple[int, int]] = {}
        view = self.cells.view
        view[KEY_WORDS] = 1
        for cell in range(_COLUMNS, len(view), 2):
            view[cell], view[cell + 1] = LIMIT, 0

    def bits_of(self, column: int) -> int:
        return self.cells.view[_COLUMNS + 2 * column + 1]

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


def _forgettable(plan: ReductionPlan) -> int:
    """A counter that is stored by its gaps is a part of the others' order, and so is kept."""
    fields = sum({1 << each.field for each in plan.oblivions})
    return fields & ~plan.counters if plan.by_gaps else fields


def packer(plan: ReductionPlan, codec: Codec) -> Callable[..., None]:
    write, leaves = codec.write, width(plan.state)
    (ids, *others), shifted = plan.series, sum(e.leaves for e in plan.series if e.is_shifted)
    id_leaves, issuers = ids.leaves, sum(each.issuers for each in plan.series)
    series_of = tuple(
        next((n for n, each in enumerate(others) if each.leaves >> leaf & 1), -1)
        for leaf in range(leaves)
    )
    by_gaps, scale, forgettable = plan.by_gaps, plan.scale, _forgettable(plan)

    def pack(
        state: State, layout: Memory, table: Memory, report: Memory, out: Memory, at: int
    ) -> None:
        """Write the key at `out[at]`, and into `table` the slot that each item's stand-ins had."""
        end = at + layout[KEY_WORDS]
        word = used = 0

        def put(column: int, value: int) -> None:
            nonlocal at, word, used
            cell = _COLUMNS + 2 * column
            code, bits = value - layout[cell], layout[cell + 1] & _SHIFT
            if used + bits > WORD_BITS:
                out[at] = word
                at, word, used = at + 1, 0, 0
            if code >> bits | (at == end):
                report[MISFIT_COLUMN], report[MISFIT_VALUE] = column, value
                raise OutgrewLayout
            word |= code << (used & _SHIFT)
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

        def kind_if_forgotten(leaf: int, reasons: int) -> int:
            if not forgettable >> leaf & 1 or not (reasons := reasons & layout[FORGETTING]):
                return 0
            kind = _ALONE - 1
            while not reasons & 1:
                kind, reasons = kind - 1, reasons >> 1
            return kind

        def put_counter(leaf: int, value: int, reasons: int) -> None:
            if forgettable >> leaf & 1:
                put(leaves + leaf, kind := kind_if_forgotten(leaf, reasons))
                if kind:
                    return
            threshold = layout[THRESHOLD]
            is_saturated = OPEN_BASE + threshold <= value < OPEN_BASE + LIMIT
            put(leaf, threshold if is_saturated else min(exact(value), threshold))

        counters: counter_gaps.Counters = []
        counted = 0

        def note_counter(leaf: int, value: int, reasons: int) -> None:
            counters.append((leaf, exact(value) if value >= UNCHOSEN_BASE else value))

        def put_gap(leaf: int, value: int, reasons: int) -> None:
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
            put(leaves + leaf, _ALONE if level == counter_gaps.ALONE else level)
            put(leaf, bound)

        items, origin, latest = 0, -1, -1

        def next_item() -> None:
            nonlocal items, origin, latest
            items, origin, latest = items + 1, -1, max(latest, origin)
            if items <= choices.FRESH_SLOT:
                table[choices.ORIGINS + items - 1] = -1

        def may_stay(slot: int) -> bool:
            """One choice must stay in one item, as the key does not say which items share one."""
            if origin >= 0 or items > choices.FRESH_SLOT:
                return origin == slot
            earlier = range(choices.ORIGINS, choices.ORIGINS + items - 1)
            return slot > latest or all(table[place] != slot for place in earlier)

        def put_deferred(leaf: int, value: int, reasons: int) -> None:
            nonlocal origin
            kind, name, low = kind_if_forgotten(leaf, reasons), choices.name_of(value), 0
            if (kind == 0) & (value >= UNCHOSEN_BASE) & (name < choices.FORGOTTEN):
                cell = choices.range_of(name)
                low = table[cell + choices.LOW]
                size = table[cell + choices.HIGH] - low
                kind = size if size > 0 and may_stay(name >> choices.PARAMETER_BITS) else 0
            put(leaves + leaf, kind)
            if kind > 0:
                table[choices.ORIGINS + items - 1] = origin = name >> choices.PARAMETER_BITS
                table[choices.SURVIVALS + (name & choices.MAX_PARAMETERS - 1)] += report[IS_TICK]
                put(2 * leaves + leaf, low)
                put(3 * leaves + leaf, choices.offset_of(value))
            elif kind == 0:
                put(leaf, exact(value))

        write(state, _skip, note_serial, note_counter if by_gaps else _skip, _skip, _skip)
        places = counter_gaps.stored(counters, layout[THRESHOLD], scale) if by_gaps else []
        write(state, put, put_serial, put_gap if by_gaps else put_counter, put_deferred, next_item)
        out[at] = word
        for rest in range(at + 1, end):
            out[rest] = 0
        report[ITEMS] = min(items, choices.FRESH_SLOT)

    return pack


def unpacker(plan: ReductionPlan, codec: Codec) -> Callable[..., Any]:
    read, conform, leaves = codec.read, Conform(plan.state), width(plan.state)
    by_gaps, scale, id_leaves = plan.by_gaps, plan.scale, plan.series[0].leaves
    forgettable, owners = _forgettable(plan), plan.choices.owners

    def unpack(layout: Memory, table: Memory, keys: Memory, at: int) -> Any:
        """The state. The ranges of its stand-ins go into `table`."""
        word, used = keys[at], 0
        position = slot = -1

        def take(column: int) -> int:
            nonlocal at, word, used
            cell = _COLUMNS + 2 * column
            bits = layout[cell + 1] & _SHIFT
            if used + bits > WORD_BITS:
                at += 1
                word, used = keys[at], 0
            code = word >> (used & _SHIFT) & (1 << bits) - 1
            used += bits
            value: int = code + layout[cell]
            return value

        def take_serial(leaf: int) -> int:
            nonlocal position
            if not id_leaves >> leaf & 1:
                return take(leaf)
            position += 1
            return take(leaf) + position

        def forgotten(kind: int) -> Any:
            return flag(choices.unchosen(choices.FORGOTTEN + _ALONE - 1 - kind, 0), UNCHOSEN)

        def take_counter(leaf: int) -> Any:
            if by_gaps:
                level, bound = take(leaves + leaf), take(leaf)
                tag = gap_arithmetic.tag_of(leaf, level, scale) if level > 0 else 0
                return flag(gap_arithmetic.made(1 if level else 0, bound, tag), OPEN | TIED)
            if forgettable >> leaf & 1 and (kind := take(leaves + leaf)):
                return forgotten(kind)
            value = take(leaf)
            return flag(value + OPEN_BASE if value == layout[THRESHOLD] else value, OPEN)

        def next_item() -> None:
            nonlocal slot
            slot += 1

        def take_deferred(leaf: int) -> Any:
            size = take(leaves + leaf)
            if size < 0:
                return forgotten(size)
            if size == 0:
                return take(leaf)
            low = take(2 * leaves + leaf)
            name = (slot << choices.PARAMETER_BITS) + owners[low - choices.VALUES]
            cell = choices.range_of(name)
            table[cell + choices.LOW], table[cell + choices.HIGH] = low, low + size
            table[cell + choices.FIRST_SIZE] = size
            return flag(choices.unchosen(name, take(3 * leaves + leaf)), UNCHOSEN)

        return conform(read(take, take_serial, take_counter, take_deferred, next_item))

    return unpack
