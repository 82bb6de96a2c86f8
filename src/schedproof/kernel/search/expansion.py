"""The compiled loop that takes stored states through every enabled event. It is trusted.

Where the machine raises or a counter leaves a step undecided, the program stops and at once starts
again, with the site in its frame. So all that it needs to go on is in the control buffer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, State
from schedproof.kernel.ir.types import NEVER, Buffer
from schedproof.kernel.native import choices, unknowns
from schedproof.kernel.native.layout import STOP_SITE, STOP_VALUE
from schedproof.kernel.native.stand_ins import MUTUAL, UNCHOSEN, UNCHOSEN_BASE
from schedproof.kernel.python import part
from schedproof.kernel.python.intrinsics import flag, mark, release
from schedproof.kernel.search import packing, rows
from schedproof.kernel.search.observations import exact
from schedproof.kernel.search.packing import KEY_WORDS, Memory
from schedproof.kernel.search.reductions import ReductionPlan

# The control buffer follows the packer's report.
(
    STATE,
    END,
    EVENT,
    OUTCOME,
    LAST_OUTCOME,
    MODE,
    WRITTEN,
    ROOM,
    COUNT,
    IS_STEPPING,
    ACTIVITY,
    CONTROL_WORDS,
) = range(packing.REPORT_WORDS, packing.REPORT_WORDS + 12)
"""An event has one OUTCOME for each way that its step narrows what is unchosen."""

SEARCHING, TRACING, REPACKING = range(3)
"""TRACING gives a row's outcome in place of its source, and halts after LAST_OUTCOME. REPACKING
takes no step, and only writes the keys again in another layout."""

# What the sites buffer says of each site.
FATAL, RAISES, UNDECIDED = range(3)

# The endings buffer holds, for each way in which a run can end, the first state (from 1), event and
# outcome. The ways are each invariant, and each site twice over: the second where it is `MUTUAL`.
ENDING_WORDS = 3
_COST_OF_AN_ENDING = 4
"""It takes ROOM as a row does, so that every call returns in time."""


class ClassChanges(Exception):
    """Waits are told apart by a class that may be chosen late only if it never changes."""


class UnknownEnables(Exception):
    """Whether an event is enabled depends on an unknown, so some values might miss it."""


def expander(
    machine: AnyMachine, plan: ReductionPlan, pack: Callable[..., Any], unpack: Callable[..., Any]
) -> Callable[..., int]:
    _, event_type, first_broken, tick, activity, enabled, other_step = plan.step[:7]
    jobs, tick_marks, other_marks = plan.step.jobs, plan.step.tick_marks, plan.step.other_marks
    follows_jobs, has_outsiders = plan.step.follows_jobs, plan.step.has_outsiders
    invariants, has_tick = len(machine.properties), machine.tick is not None
    has_others, defers = event_type is not NEVER, bool(plan.choices.parameters)
    has_unknowns = plan.has_unknowns

    def end_run(control: Memory, endings: Memory, way: int) -> None:
        control[ROOM] -= _COST_OF_AN_ENDING
        if endings[ENDING_WORDS * way] == 0:
            endings[ENDING_WORDS * way] = control[STATE] + 1
            endings[ENDING_WORDS * way + 1] = control[EVENT]
            endings[ENDING_WORDS * way + 2] = control[OUTCOME]

    def goes_on(control: Memory, table: Memory) -> bool:
        """To the next outcome, or else the next event."""
        if control[OUTCOME] == control[LAST_OUTCOME]:
            return False
        if defers and choices.next_outcome(table):
            control[OUTCOME] += 1
        else:
            control[EVENT], control[OUTCOME] = control[EVENT] + 1, 0
        return True

    def recover(frame: Memory, control: Memory, sites: Memory, endings: Memory) -> bool:
        site = frame[STOP_SITE]
        kind = FATAL if control[MODE] == REPACKING else sites[site]
        if not (kind == UNDECIDED or (kind == RAISES and control[IS_STEPPING])):
            return False
        end_run(control, endings, invariants + 2 * site + (frame[STOP_VALUE] == MUTUAL))
        frame[STOP_SITE] = control[IS_STEPPING] = 0
        return True

    def is_unchosen(job_class: int) -> bool:
        return defers and job_class >= UNCHOSEN_BASE

    def label_step(out: Memory, at: int, seen: Any) -> int:
        """An unchosen class is left as it is, since packing may narrow it yet."""
        fates, outsiders, earlier, classes = seen
        if max(len(fates), len(classes)) > rows.MAX_LIVE:
            raise AssertionError("too many jobs are live")
        end = at + rows.FATES
        for position, fate in enumerate(fates):
            out[end] = fate | outsiders[position] << rows.FATE_BITS if has_outsiders else fate
            end += 1
            if defers and fate:
                old, new = earlier[position], classes[(fate >> 1) - 1]
                if old != new and max(old, new) >= UNCHOSEN_BASE:
                    raise ClassChanges
        stayers = sum(fate > 0 for fate in fates)
        for position in range(len(classes) if stayers < len(classes) else 0):
            if all(fate >> 1 != position + 1 for fate in fates):
                job_class = classes[position]
                out[end] = position
                out[end + 1] = job_class if is_unchosen(job_class) else exact(job_class)
                end += 2
        out[at + rows.LIVE] = len(fates)
        out[at + rows.ARRIVED] = (end - at - rows.FATES - len(fates)) >> 1
        return end

    def classes_left(table: Memory, job_class: int) -> int:
        name = choices.name_of(job_class)
        if choices.offset_of(job_class) or name >= choices.FORGOTTEN:
            raise ClassChanges
        cell, parameter = choices.range_of(name), name & choices.MAX_PARAMETERS - 1
        low, high = table[cell + choices.LOW], table[cell + choices.HIGH]
        return rows.class_range(parameter, table[low], table[high])

    def label_choices(out: Memory, at: int, end: int, table: Memory, earlier: Any) -> int:
        for place in range(at + rows.FATES + len(earlier) + 1, end, 2):
            if is_unchosen(out[place]):
                out[place] = classes_left(table, out[place])
        for position in range(len(earlier) if table[choices.DEPTH] else 0):
            job_class, place = earlier[position], at + rows.FATES + position
            # What a job that leaves has waited is the same for each class.
            is_open = is_unchosen(job_class) and choices.name_of(job_class) < choices.FORGOTTEN
            if is_open and (has_outsiders or out[place]):
                cell = choices.range_of(choices.name_of(job_class))
                size = table[cell + choices.HIGH] - table[cell + choices.LOW]
                if size != table[cell + choices.FIRST_SIZE]:
                    out[place] |= end - at << rows.NARROWED_SHIFT
                    out[end] = classes_left(table, job_class)
                    end += 1
        return end

    def write_row(
        state: State,
        events: Any,
        control: Memory,
        layout: Memory,
        table: Memory,
        endings: Memory,
        out: Memory,
    ) -> None:
        """Of one outcome of one event, if it has one."""
        event, row, is_step = control[EVENT], control[WRITTEN], control[MODE] != REPACKING
        is_tick, after = has_tick and event == 0, state
        key = row + rows.KEY if is_step else control[STATE] * layout[KEY_WORDS]
        label = key + layout[KEY_WORDS]
        end, earlier = label + 1, (0,)[:0]
        if is_step:
            other = events[0 if is_tick else event - has_tick] if has_others else None
            if has_unknowns and not unknowns.begins(table, control[STATE], event):
                return
            is_enabled = is_tick or (has_others and enabled(state, other))
            if has_unknowns and table[unknowns.REGION] != unknowns.EVERYWHERE:
                raise UnknownEnables
            if not is_enabled:
                return
            control[IS_STEPPING] = 1
            if is_tick:
                after = tick(state)
            elif has_others:
                after = other_step(state, other)
            control[IS_STEPPING] = 0
            if is_tick:
                control[ACTIVITY] |= activity(state, after)
            if (broken := first_broken(after)) >= 0:
                return end_run(control, endings, broken)
            if follows_jobs:
                if is_tick or not has_others:
                    marks, waited = tick_marks(state, after)
                else:
                    marks, waited = other_marks(state, other, after), []
                seen = jobs(state, after, waited)
                end, earlier = label_step(out, label, seen), seen[2]
                out[label + rows.ARRIVED] |= marks << rows.COUNT_BITS
        splits = -1
        # To narrow a range while packing would leave what is packed already too wide.
        while splits != table[choices.DEPTH]:
            splits, control[packing.IS_TICK] = table[choices.DEPTH], is_tick and is_step
            pack(after, layout, table, control, out, key)
        if is_step:
            if defers and follows_jobs:
                end = label_choices(out, label, end, table, earlier)
            out[row + rows.SOURCE] = control[OUTCOME if control[MODE] == TRACING else STATE]
            region = table[unknowns.REGION] << rows.EVENT_BITS if has_unknowns else 0
            out[row + rows.LABEL_WORDS], out[label + rows.CODE] = end - label, event + region
            control[WRITTEN] = end
            control[COUNT] += 1

    # Within the loops below it would be lowered several times over.
    take = part(write_row, [plan.state, plan.step.events, *[Buffer(64)] * 5])

    def expand(
        frame: Memory,
        control: Memory,
        stored_layout: Memory,
        layout: Memory,
        table: Memory,
        sites: Memory,
        endings: Memory,
        keys: Memory,
        out: Memory,
        events: Any,
    ) -> int:
        """Event 0 is the tick, if there is one, and `events` are the others."""
        has_run = frame[STOP_SITE] != 0
        if has_run and not recover(frame, control, sites, endings):
            return 0
        events = flag(events, UNCHOSEN) if defers else events
        count = 1 if control[MODE] == REPACKING else len(events) + has_tick
        if has_run and not goes_on(control, table):
            return 0
        while control[STATE] < control[END]:
            for_state = mark()
            state = unpack(stored_layout, table, keys, control[STATE] * stored_layout[KEY_WORDS])
            while control[EVENT] < count:
                if control[WRITTEN] > control[ROOM]:
                    return 0
                for_step = mark()
                take(state, events, control, layout, table, endings, out)
                release(for_step)
                if not goes_on(control, table):
                    return 0
            control[STATE], control[EVENT] = control[STATE] + 1, 0
            release(for_state)
        return 0

    return expand
