"""What a stored state can leave out, read off the IR. See docs/internals/explore.md for why."""

from __future__ import annotations

from dataclasses import dataclass
from math import lcm
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython import liveness_marks
from schedproof.kernel.ir import Const, Let, Op, Program, Unsupported, largest_constant, walk
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.joins import join_all
from schedproof.kernel.ir.leaves import Leaf, everything, leaves_of, width
from schedproof.kernel.ir.records import within
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import BOOL, INT, NEVER, NONE, Seq, Type
from schedproof.kernel.native import gap_arithmetic
from schedproof.kernel.native.stand_ins import LIMIT
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import state_type
from schedproof.kernel.python.intrinsics import Conform
from schedproof.kernel.python.value_types import type_of_value
from schedproof.kernel.search.late_choice import LateChoices
from schedproof.kernel.search.observations import Observer
from schedproof.kernel.search.serials import Series, series_in

_ARITHMETIC = (Op.ADD, Op.SUB, Op.MUL, Op.FLOORDIV)


@dataclass(frozen=True)
class ReductionPlan:
    """Each mask is a set of the state's leaves."""

    state: Type
    event: Type
    """Of the events other than the tick."""
    kept: int
    serials: int
    counters: int
    unchosen: int
    """Leaves that can hold a parameter of an event that nothing has read yet."""
    deferrable: int
    """Those of them that may be stored so. They all belong to the items of one sequence."""
    series: tuple[Series, ...]
    """What the serials belong to. The ids come first."""
    choices: LateChoices | None
    scale: int
    """If counters can be stored by their gaps, a multiple of what divides them; or else 0."""
    by_gaps: bool
    """They are stored so. At first that is only where a remainder is taken of one."""


def plan_for(machine: AnyMachine, observer: Observer, *, reduce: bool) -> ReductionPlan:
    if any(type(part) is int and abs(part) >= LIMIT for part in within(list(machine.events))):
        raise Unsupported("an int in an event is too large for native code")
    state = state_type(machine)
    others = [event for event in machine.events if not liveness_marks.is_tick(machine, event)]
    event = join_all(map(type_of_value, others))
    program = _one_step(machine, observer, state, event)
    leaves = leaves_of(state)
    kept = _read_leaves(program, leaves, frozenset() if reduce else machine.essential)

    def with_role(role: str) -> int:
        return kept & _mask([leaf.role == role and leaf.type is INT for leaf in leaves])

    series = series_in(program, leaves, kept, with_role("serial"))
    serials, counters = sum(each.leaves for each in series), with_role("counter")
    has_room = largest_constant(program) < LIMIT
    if counters and not has_room:
        raise Unsupported(f"a constant of {LIMIT:,} or more is used beside a counter")
    chooses_late = reduce and has_room and machine.tick is not None
    choices = LateChoices.of(machine) if chooses_late else None
    unchosen = kept & _copies_of_event(program, leaves) if choices else 0
    deferrable = _in_one_sequence(leaves, unchosen & ~serials & ~counters)
    scale, has_remainder = _divisions(program, leaves, counters)
    masks = (kept, serials, counters, unchosen, deferrable)
    return ReductionPlan(state, event, *masks, series, choices, scale, has_remainder and scale > 0)


def _divisions(program: Program, leaves: list[Leaf], counters: int) -> tuple[int, bool]:
    """The plan's scale, and whether a remainder is taken of a counter."""
    if not 0 < counters < 1 << gap_arithmetic.CHAINS:
        return 0, False
    divisions = [
        let
        for let in walk([program.body])
        if isinstance(let, Let)
        and let.op in (Op.FLOORDIV, Op.MOD)
        and isinstance(let.args[1], Const)
    ]
    if divisions:
        inputs = {program.params[0]: [counters >> index & 1 for index in range(len(leaves))]}
        tags = Taint(program, inputs, lambda let, of: let.op in _ARITHMETIC and any(of))
        divisions = [let for let in divisions if tags.of(let.args[0])[0]]
    scale = lcm(*(arg.value or 1 for let in divisions if isinstance(arg := let.args[1], Const)))
    return scale if scale < gap_arithmetic.SCALES else 1, any(let.op is Op.MOD for let in divisions)


def _mask(flags: list[bool]) -> int:
    return sum(1 << index for index, flag in enumerate(flags) if flag)


def _one_step(machine: AnyMachine, observer: Observer, state: Type, event: Type) -> Program:
    """All that the search does with a state. The next state comes first in the result."""
    conform, tick = Conform(state), machine.tick
    has_others = event is not NEVER

    def observed(before: State, event: Event, after: State, is_tick: bool) -> Any:
        seen = [observer.first_broken(after), observer.activity(before, after) if is_tick else 0]
        if observer.follows_jobs:
            fates = observer.fates(before, after, is_tick)
            seen += fates + observer.classes(after) + observer.classes(before)
            seen.append(observer.marks(before, event, after, is_tick))
            if observer.has_outsiders:
                seen += observer.outsiders(before, after, fates)
        return after, seen

    def one_step(before: State, other: Event, is_tick: bool) -> Any:
        if tick is not None and is_tick:
            return observed(before, tick, conform(observer.step(before, tick)), True)
        if has_others and observer.enabled(before, other):
            return observed(before, other, conform(observer.step(before, other)), False)
        return before, [0]

    return lower(one_step, [state, event if has_others else NONE, BOOL])


def _read_leaves(program: Program, leaves: list[Leaf], essential: frozenset[str]) -> int:
    """The least set of leaves that determines what is observed, and its own next values."""
    demand = ConeOfInfluence(program)
    observations = everything(program.result.type) >> len(leaves) << len(leaves)
    kept, known = _mask([leaf.field in essential for leaf in leaves]), -1
    while kept != known:
        known = kept
        demand.ask(observations | kept)
        kept |= demand.of(program.params[0])
        for index, leaf in enumerate(leaves):
            kept |= leaf.holders if kept >> index & 1 else 0
    return kept


def _copies_of_event(program: Program, leaves: list[Leaf]) -> int:
    before, event, _ = program.params
    copies, known = [0] * len(leaves), None
    while copies != known:
        known = copies
        inputs = {before: copies, event: [1] * width(event.type)}
        copies = Taint(program, inputs, lambda let, tags: 0).of(program.result)[: len(leaves)]
    return _mask([bool(tag) and leaf.type is INT for tag, leaf in zip(copies, leaves, strict=True)])


def _in_one_sequence(leaves: list[Leaf], candidates: int) -> int:
    sequences = _mask([isinstance(leaf.type, Seq) for leaf in leaves])
    homes = [
        leaf.holders & sequences if candidates >> index & 1 else 0
        for index, leaf in enumerate(leaves)
    ]
    home = next((each for each in homes if each.bit_count() == 1), -1)
    return _mask([each == home for each in homes])
