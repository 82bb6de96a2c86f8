"""The compiled loop that takes stored states through every enabled event. It is trusted.

Where the machine raises or meets a stand-in, the program stops and at once starts again, with the
site in its frame. So all that it needs to go on is in the control buffer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.ir.types import NEVER
from schedproof.kernel.native.layout import STOP_SITE, STOP_VALUE
from schedproof.kernel.native.stand_ins import MUTUAL, NAME_MASK, UNCHOSEN, UNCHOSEN_BASE
from schedproof.kernel.python.intrinsics import Conform, flag, mark, release
from schedproof.kernel.search import packing, rows
from schedproof.kernel.search.codec import Codec
from schedproof.kernel.search.late_choice import FRESH_SLOT, MAX_PARAMETERS, parameter_of, slot_of
from schedproof.kernel.search.observations import Observer, exact
from schedproof.kernel.search.packing import KEY_WORDS, SURVIVORS, Memory
from schedproof.kernel.search.reductions import ReductionPlan

# The control buffer follows the packer's report.
(
    STATE,
    END,
    EVENT,
    CHOSEN,
    OPTION,
    WRITTEN,
    ROOM,
    COUNT,
    IS_STEPPING,
    WANTS_ORIGINS,
    ACTIVITY,
    READ_PARAMETERS,
    UNREAD_PARAMETERS,
    CONTROL_WORDS,
) = range(packing.REPORT_WORDS, packing.REPORT_WORDS + 14)

# What the sites buffer says of each site.
FATAL, RAISES, UNDECIDED, READS_UNCHOSEN = range(4)

# The endings buffer holds, for each way in which a run can end, the first state (from 1) and event.
# The ways are each invariant, and each site twice over: the second where it is `MUTUAL`.
ENDING_WORDS = 2


class ClassChanges(Exception):
    """Waits are told apart by a class that may be chosen late only if it never changes."""


def _exact_or_unchosen(value: int) -> int:
    return value if value >= UNCHOSEN_BASE else exact(value)


def expander(
    machine: AnyMachine, observer: Observer, plan: ReductionPlan, codec: Codec
) -> Callable[..., int]:
    conform, follows_jobs = Conform(plan.state), observer.follows_jobs
    tick: Any = machine.tick  # it is stepped only if there is one
    pack, unpack = packing.packer(plan, codec), packing.unpacker(plan, codec)
    invariants = len(machine.properties)
    has_others, defers = plan.event is not NEVER, plan.choices is not None

    def end_run(control: Memory, endings: Memory, way: int) -> None:
        if endings[ENDING_WORDS * way] == 0:
            endings[ENDING_WORDS * way] = control[STATE] + 1
            endings[ENDING_WORDS * way + 1] = control[EVENT]

    def recover(frame: Memory, control: Memory, sites: Memory, endings: Memory) -> bool:
        site, value = frame[STOP_SITE], frame[STOP_VALUE]
        kind = FATAL if control[CHOSEN] else sites[site]
        if kind == READS_UNCHOSEN and slot_of(value) < FRESH_SLOT:
            control[CHOSEN], control[OPTION] = value, 0
            control[READ_PARAMETERS] |= 1 << parameter_of(value)
        elif kind == UNDECIDED or (kind == RAISES and control[IS_STEPPING]):
            end_run(control, endings, invariants + 2 * site + (value == MUTUAL))
            control[EVENT] += 1
        else:
            return False
        frame[STOP_SITE] = control[IS_STEPPING] = 0
        return True

    def stepped(control: Memory, state: State, event: Event) -> Any:
        control[IS_STEPPING] = 1
        after = observer.step(state, event)
        control[IS_STEPPING] = 0
        return conform(after)

    def label_step(
        out: Memory, at: int, state: State, after: State, is_tick: bool, late: bool
    ) -> int:
        fates, classes = observer.fates(state, after, is_tick), observer.classes(after)
        if max(len(fates), len(classes)) > rows.MAX_LIVE:
            raise AssertionError("too many jobs are live")
        end = at + rows.FATES
        for fate in fates:
            out[end] = fate
            end += 1
        if observer.has_outsiders:
            for place, bits in enumerate(observer.outsiders(state, after, fates), at + rows.FATES):
                out[place] |= bits << rows.FATE_BITS
        if defers and late:
            for job_class, fate in zip(observer.classes(state), fates, strict=False):
                if fate and classes[(fate >> 1) - 1] != job_class:
                    raise ClassChanges
        for position, job_class in enumerate(classes):
            if not (position < len(fates) and fates[position] >> 1 == position + 1) and all(
                fate >> 1 != position + 1 for fate in fates
            ):
                out[end] = position
                out[end + 1] = _exact_or_unchosen(job_class)
                end += 2
        out[at + rows.LIVE] = len(fates)
        out[at + rows.ARRIVED] = (end - at - rows.FATES - len(fates)) >> 1
        return end

    def label_choice(out: Memory, at: int, state: State) -> int:
        classes = observer.classes(state)
        out[at + rows.LIVE], out[at + rows.ARRIVED] = len(classes), 0
        for position, job_class in enumerate(classes):
            out[at + rows.FATES + position] = 2 * position + 2
            out[at + rows.FATES + len(classes) + position] = _exact_or_unchosen(job_class)
        return at + rows.FATES + 2 * len(classes)

    def expand(
        frame: Memory,
        control: Memory,
        layout: Memory,
        sites: Memory,
        options: Memory,
        endings: Memory,
        keys: Memory,
        out: Memory,
        events: Any,
    ) -> int:
        """Event 0 is the tick, if there is one, and `events` are the others.

        `options[p]` to `options[p + 1]` is where in `options` parameter p has its values.
        """
        if frame[STOP_SITE] and not recover(frame, control, sites, endings):
            return 0
        words, late = layout[KEY_WORDS], options[MAX_PARAMETERS] > options[0]
        events = flag(events, UNCHOSEN) if defers else events
        event_count = len(events) + (tick is not None)
        while control[STATE] < control[END]:
            used = mark()
            chosen = control[CHOSEN] if defers else 0
            option = options[parameter_of(chosen)] + control[OPTION]
            choice = options[option] if chosen else 0
            state, pending = unpack(layout, keys, control[STATE] * words, chosen, choice)
            first = max(control[EVENT], pending - 1)
            for event in range(first, first + 1 if chosen else pending or event_count):
                control[EVENT] = event
                is_tick = tick is not None and event == 0
                row = control[WRITTEN]
                if row > control[ROOM]:
                    return 0
                label, code = row + rows.KEY + words, event
                end = label + 1
                if chosen:
                    after = state
                    code |= (
                        (chosen & NAME_MASK) + 1 | control[OPTION] << rows.FIELD_BITS
                    ) << rows.FIELD_BITS
                    end = label_choice(out, label, state) if follows_jobs else end
                else:
                    if is_tick:
                        after = stepped(control, state, tick)
                        control[ACTIVITY] |= observer.activity(state, after)
                    elif has_others and observer.enabled(
                        state, other := events[event - (tick is not None)]
                    ):
                        after = stepped(control, state, other)
                    else:
                        continue
                    if (broken := observer.first_broken(after)) >= 0:
                        end_run(control, endings, broken)
                        continue
                    if follows_jobs:
                        end = label_step(out, label, state, after, is_tick, late)
                        if is_tick:
                            marks = observer.marks(state, tick, after, True)
                        elif has_others:
                            taken = events[event - (tick is not None)]
                            marks = observer.marks(state, taken, after, False)
                        else:
                            continue
                        out[label + rows.ARRIVED] |= marks << rows.COUNT_BITS
                control[SURVIVORS] = 0
                origins = pack(
                    after, event + 1 if chosen else 0, layout, control, out, row + rows.KEY
                )
                if defers and is_tick and not chosen:
                    control[UNREAD_PARAMETERS] |= control[SURVIVORS]
                if defers and control[WANTS_ORIGINS]:
                    for at, origin in enumerate(origins, label + 1):
                        out[at] = origin
                    end = label + 1 + len(origins)
                out[row + rows.SOURCE], out[row + rows.LABEL_WORDS] = control[STATE], end - label
                out[label + rows.CODE] = code
                control[WRITTEN] = end
                control[COUNT] += 1
            if not chosen:
                control[STATE] += 1
                control[EVENT] = 0
            elif option + 1 < options[parameter_of(chosen) + 1]:
                control[OPTION] += 1
            else:
                control[CHOSEN] = 0
                control[EVENT] += 1
            release(used)
        return 0

    return expand
