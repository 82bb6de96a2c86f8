"""What a stored state can leave out, read off the IR. See docs/internals/explore.md for why."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from math import lcm
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython import liveness_marks
from schedproof.kernel.ir import Const, Let, Op, Program, Unsupported, largest_constant, walk
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.leaves import Leaf, everything, leaves_of, width
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import BOOL, INT, NEVER, NONE, Seq, Type
from schedproof.kernel.native import gap_arithmetic
from schedproof.kernel.native.choices import MAX_FORGOTTEN
from schedproof.kernel.native.guards import shift_of
from schedproof.kernel.native.stand_ins import LIMIT
from schedproof.kernel.python import lower
from schedproof.kernel.python.probes import planted
from schedproof.kernel.search.constant_fields import constant_leaves
from schedproof.kernel.search.forgetting import Oblivion, guesses_in
from schedproof.kernel.search.late_choice import LateChoices
from schedproof.kernel.search.observations import LoweredStep
from schedproof.kernel.search.serials import Series, series_in

_ARITHMETIC = (Op.ADD, Op.SUB, Op.MUL, Op.FLOORDIV)


@dataclass(frozen=True, kw_only=True)
class ReductionPlan:
    """Each mask is a set of the state's leaves."""

    step: LoweredStep
    kept: int
    constants: Mapping[int, int]
    """Leaves that are read but not kept, with the one value that each can have."""
    serials: int
    counters: int
    deferrable: int
    """Leaves that may be stored unchosen. They all belong to the items of one sequence."""
    series: tuple[Series, ...]
    """What the serials belong to. The ids come first."""
    choices: LateChoices
    oblivions: tuple[Oblivion, ...]
    scale: int
    """If counters can be stored by their gaps, a multiple of what divides them; or else 0."""
    by_gaps: bool
    """They are stored so. At first that is only where a remainder is taken of one."""
    has_unknowns: bool = False

    @property
    def state(self) -> Type:
        return self.step.state


def plan_for(machine: AnyMachine, step: LoweredStep, *, reduce: bool) -> ReductionPlan:
    state, program = step.state, _one_step(step, has_tick=machine.tick is not None)
    leaves = leaves_of(state)
    kept = _read_leaves(program, leaves, frozenset() if reduce else machine.essential)

    def with_role(role: str) -> int:
        return kept & _mask([leaf.role == role and leaf.type is INT for leaf in leaves])

    series = series_in(program, leaves, kept, with_role("serial"))
    serials, counters = sum(each.leaves for each in series), with_role("counter")
    others = liveness_marks.without_ticks(machine, machine.events)
    constants = constant_leaves(program, leaves, machine.initial, others) if reduce else {}
    plain = kept & ~serials & ~counters
    constants = {leaf: value for leaf, value in constants.items() if plain >> leaf & 1}
    kept -= sum(1 << leaf for leaf in constants)
    has_room = largest_constant(program) < LIMIT
    if counters and not has_room:
        raise Unsupported(f"a constant of {LIMIT:,} or more is used beside a counter")
    chooses_late = reduce and has_room and machine.tick is not None
    choices = LateChoices.of(machine) if chooses_late else LateChoices(tuple(machine.events))
    unchosen = kept & _copies_of_event(program, leaves) if choices.parameters else 0
    deferrable = _in_one_sequence(leaves, unchosen & ~serials & ~counters)
    scale, has_remainder = _divisions(program, leaves, counters)
    # A step that looks at what is forgotten goes on with a wrong value, which probes would see.
    forgets = chooses_late and planted.get() is None
    guesses = guesses_in(state, counters | deferrable, kept) if forgets else iter(())
    return ReductionPlan(
        step=step,
        kept=kept,
        constants=constants,
        serials=serials,
        counters=counters,
        deferrable=deferrable,
        series=series,
        choices=choices,
        oblivions=tuple(islice(guesses, MAX_FORGOTTEN)),
        scale=scale,
        by_gaps=has_remainder and scale > 0,
    )


def plan_to_keep_all(step: LoweredStep) -> ReductionPlan:
    nothing = dict.fromkeys(("serials", "counters", "deferrable", "scale"), 0)
    return ReductionPlan(
        step=step,
        kept=everything(step.state),
        constants={},
        series=(),
        choices=LateChoices(()),
        oblivions=(),
        by_gaps=False,
        has_unknowns=False,
        **nothing,
    )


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


def _one_step(step: LoweredStep, *, has_tick: bool) -> Program:
    """All that the search does with a state. The next state comes first in the result."""
    state, event, first_broken, tick, activity, enabled, other_step = step[:7]
    jobs, tick_marks, other_marks = step.jobs, step.tick_marks, step.other_marks
    has_others, follows_jobs = event is not NEVER, step.follows_jobs

    def one_step(before: State, other: Event, is_tick: bool) -> Any:
        # What is asked only of a tick stays in its branch, or the other events would seem to count.
        if has_tick and is_tick:
            after = tick(before)
            marks, waited = tick_marks(before, after) if follows_jobs else (0, [])
            seen = [marks, activity(before, after)]
        elif has_others and enabled(before, other):
            after, waited = other_step(before, other), []
            seen = [other_marks(before, other, after) if follows_jobs else 0]
        else:
            return before, [0]
        seen.append(first_broken(after))
        if follows_jobs:
            fates, outsiders, earlier, classes = jobs(before, after, waited)
            seen += fates + outsiders + earlier + classes
        return after, seen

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
    inputs = {event: [1] * width(event.type)}
    copies = Taint(
        program, inputs, lambda let, tags: any(tags) and bool(shift_of(let)), repeats=True
    ).of(before)
    return _mask([bool(tag) and leaf.type is INT for tag, leaf in zip(copies, leaves, strict=True)])


def _in_one_sequence(leaves: list[Leaf], candidates: int) -> int:
    sequences = _mask([isinstance(leaf.type, Seq) for leaf in leaves])
    homes = [
        leaf.holders & sequences if candidates >> index & 1 else 0
        for index, leaf in enumerate(leaves)
    ]
    home = next((each for each in homes if each.bit_count() == 1), -1)
    return _mask([each == home for each in homes])
