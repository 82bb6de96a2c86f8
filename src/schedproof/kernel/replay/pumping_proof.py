"""The Z3 half of pumping a loop. Its terms come from the machine's own source."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.cpython.liveness_marks import Marks, is_tick
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.induction.conditions.unrolling import Call, TooLarge, unrolled
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.types import BOOL, INT
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.bounded_values import equal, longest_in
from schedproof.kernel.logic.solver import Answer, solve
from schedproof.kernel.logic.terms import Sort, Term
from schedproof.kernel.logic.values import WrongType, from_python
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import event_type, state_type
from schedproof.kernel.python.probes import probing
from schedproof.kernel.replay.lap import Lap
from schedspec.machine import Always

_RLIMIT = 5_000_000


class _NotSteady(Exception):
    """Two laps differ in more than their integers."""


class LapProver:
    """Proves nothing about a machine that is outside the compiled subset."""

    def __init__(self, stepper: Stepper, marks: Marks) -> None:
        self._machine = stepper.machine
        self._lowered = False
        with suppress(Unsupported), probing(None):
            self._lower(stepper, marks)
            self._lowered = True

    def _lower(self, stepper: Stepper, marks: Marks) -> None:
        machine, enabled = stepper.machine, stepper.enabled
        live, identity = machine.live, machine.identity
        marks_of, outsiders = marks.of, marks.outsiders

        def allows(state: State, event: Event) -> bool:
            return bool(enabled(state, event))

        def holds_job(state: State, victim: int) -> bool:
            return any(identity(job) == victim and outsiders(job) == 0 for job in live(state))

        def has_marks(
            before: State, event: Event, after: State, is_tick: bool, expected: int
        ) -> bool:
            return marks_of(before, event, after, is_tick) == expected

        def truth(predicate: Callable[[Any], bool]) -> Program:
            def is_true(state: State) -> bool:
                return bool(predicate(state))

            return lower(is_true, [state], BOOL)

        self._state, self._event = state, event = state_type(machine), event_type(machine)
        self._step = lower(machine.step, [state, event], state)
        self._allows = lower(allows, [state, event], BOOL)
        self._holds_job = lower(holds_job, [state, INT], BOOL)
        rules = machine.properties.values()
        self._always = [truth(rule.predicate) for rule in rules if isinstance(rule, Always)]
        self._has_marks = lower(has_marks, [state, event, state, BOOL, INT], BOOL)

    def proves(self, pairs: Sequence[tuple[State, State]], loop: Lap) -> bool:
        """`pairs[i]` is the state before event i on laps 0 and 1; the last follows the loop."""
        if not self._lowered:
            return False
        try:
            claims = self._claims(pairs, loop)
        except (WrongType, TooLarge, Unsupported, _NotSteady):
            return False
        return solve([t.not_(t.and_(*claims))], _RLIMIT)[0] is Answer.UNSAT

    def _claims(self, pairs: Sequence[tuple[State, State]], loop: Lap) -> list[Term]:
        lap = t.variable("lap", 0)
        values = [[from_python(self._state, state) for state in pair] for pair in pairs]
        states = [_on_lap(first, second, lap) for first, second in values]
        depth = 2 * max(map(longest_in, states)) + 4

        def run(program: Program, *args: Term) -> Call:
            return unrolled(program, args, depth)

        claims = [equal(self._state, states[-1], _on_lap(values[0][0], values[0][1], lap + 1))]
        steps = zip(loop.events, loop.expected, states, states[1:], strict=False)
        for event, marks, before, after in steps:
            arguments = before, from_python(self._event, event)
            step = run(self._step, *arguments)
            claims += (
                run(self._allows, *arguments).true,
                step.returns,
                equal(self._state, step.value, after),
            )
            claims += [run(program, after).true for program in self._always]
            facts = from_python(BOOL, is_tick(self._machine, event)), from_python(INT, marks)
            claims.append(run(self._has_marks, *arguments, after, *facts).true)
            if loop.victim is not None:
                claims.append(run(self._holds_job, after, from_python(INT, loop.victim)).true)
        return claims


def _on_lap(first: Term, second: Term, lap: Term) -> Term:
    """The value whose integers change on each lap as they do from `first` to `second`.

    A list keeps its length, and a union its tag, or else a member would be void on one side alone.
    """
    if first is second:
        return first
    if first.op == second.op == "int":
        return first + t.times(second - first, lap)
    if first.sort is not Sort.OTHER or (first.op, len(first.args)) != (second.op, len(second.args)):
        raise _NotSteady
    parts = (_on_lap(*pair, lap) for pair in zip(first.args, second.args, strict=True))
    return Term(first.op, first.sort, tuple(parts), first.data)
