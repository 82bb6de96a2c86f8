"""The Z3 half of pumping a loop. Its terms come from the machine's own source."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.cpython.liveness_marks import Marks, is_tick
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.types import BOOL, INT
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.conversion import WrongType, equal, from_python
from schedproof.kernel.logic.evaluator import Outcome, TooLarge, evaluate
from schedproof.kernel.logic.solver import Unsat, solve
from schedproof.kernel.logic.values import Choice, Items, Value
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import event_type, state_type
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
        with suppress(Unsupported):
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
        except (WrongType, TooLarge, _NotSteady):
            return False
        return isinstance(solve([t.not_(t.and_(*claims))], rlimit=_RLIMIT), Unsat)

    def _claims(self, pairs: Sequence[tuple[State, State]], loop: Lap) -> list[t.Expr]:
        lap = t.Terms().integer("lap", 0)
        values = [[from_python(self._state, state) for state in pair] for pair in pairs]
        states = [_on_lap(first, second, lap) for first, second in values]
        depth = 2 * max(map(_longest, states)) + 4

        def run(program: Program, *args: Value) -> Outcome:
            return evaluate(program, args, depth=depth)

        claims = [equal(states[-1], _on_lap(values[0][0], values[0][1], t.add(lap, 1)))]
        steps = zip(loop.events, loop.expected, states, states[1:], strict=False)
        for event, marks, before, after in steps:
            arguments = before, from_python(self._event, event)
            step = run(self._step, *arguments)
            claims += run(self._allows, *arguments).true, step.returns, equal(step.value, after)
            claims += [run(program, after).true for program in self._always]
            facts = from_python(BOOL, is_tick(self._machine, event)), from_python(INT, marks)
            claims.append(run(self._has_marks, *arguments, after, *facts).true)
            if loop.victim is not None:
                claims.append(run(self._holds_job, after, from_python(INT, loop.victim)).true)
        return claims


def _on_lap(first: Value, second: Value, lap: t.Expr) -> Value:
    if type(first) is int and type(second) is int:
        return t.add(first, t.mul(second - first, lap))
    if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
        return tuple(_on_lap(a, b, lap) for a, b in zip(first, second, strict=True))
    if isinstance(first, Items) and isinstance(second, Items):
        return Items(_on_lap(first.slots, second.slots, lap), first.length, dense=True)
    if isinstance(first, Choice) and isinstance(second, Choice) and first.tag == second.tag:
        return Choice(first.tag, _on_lap(first.members, second.members, lap))
    if first is not second:
        raise _NotSteady
    return first


def _longest(value: Value) -> int:
    if isinstance(value, Items):
        return max(len(value.slots), _longest(value.slots))
    if isinstance(value, Choice):
        return _longest(value.members)
    return max(map(_longest, value), default=0) if isinstance(value, tuple) else 0
