"""A machine's functions on symbolic states, in its own scope or for its whole family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir.types import BOOL, INT, Type, Union
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.conversion import from_python, well_formed
from schedproof.kernel.logic.evaluator import Outcome, evaluate
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Choice, Value, first_of, fresh
from schedspec.machine import Machine


@dataclass(frozen=True)
class Move:
    """One event from one state. It happens if it is `allowed` and the `step` returns."""

    event: Value
    guard: Outcome
    allowed: Expr
    step: Outcome

    @property
    def happens(self) -> Expr:
        return t.and_(self.allowed, self.step.returns)


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """`longest` bounds the sequences in a state, and `depth` the unrolling of loops."""

    programs: Programs
    terms: t.Terms
    family: bool
    longest: int
    depth: int
    deadline: float

    @property
    def machine(self) -> Machine[Any, Any]:
        return self.programs.machine

    @property
    def initial(self) -> Value:
        return from_python(self.programs.state, self.machine.initial)

    def call(self, function: Callable[..., Any], result: Type, *args: Value) -> Outcome:
        program = self.programs.of(function, len(args), result)
        return evaluate(program, args, depth=self.depth, deadline=self.deadline)

    def live(self, state: Value) -> Outcome:
        return self.call(self.programs.count_live, INT, state)

    def any_state(self) -> Value:
        return fresh(self.terms, self.programs.state, "state", self.longest)

    def start(self) -> tuple[Value, Outcome]:
        """A state, and whether it is an initial one."""
        if not (self.family and self.machine.family):
            return self.initial, Outcome(True, True, ())
        state = self.any_state()
        starts = self.call(self.machine.family.starts, BOOL, state)
        valid = t.and_(starts.value, well_formed(self.programs.state, state), self._room(state))
        return state, Outcome(valid, starts.returns, starts.stops)

    def events(self) -> list[Value]:
        """One symbolic event for each kind of event."""
        type_ = self.programs.event
        if self.family:
            event = fresh(self.terms, type_, "event", self.longest)
            if not isinstance(type_, Union):
                return [event]
            return [Choice(tag, event.members) for tag in range(len(type_.members))]
        kinds: dict[Expr, list[Value]] = {}
        for event in self.machine.events:
            value = from_python(type_, event)
            kinds.setdefault(value.tag if isinstance(value, Choice) else 0, []).append(value)
        return [self._any_of(kind) for kind in kinds.values()]

    def _any_of(self, constants: Sequence[Value]) -> Value:
        """Events are often all combinations of some ranges, which needs no long case split."""
        distinct = _distinct(constants)
        first = distinct[0]
        if len(distinct) == 1:
            return first
        if isinstance(first, Choice) and all(each.tag == first.tag for each in distinct):
            return Choice(first.tag, self._any_of([each.members for each in distinct]))
        if isinstance(first, tuple):
            fields = [_distinct(field) for field in zip(*distinct, strict=True)]
            if prod(map(len, fields)) == len(distinct):
                return tuple(map(self._any_of, fields))
        if type(first) is int and max(distinct) - min(distinct) == len(distinct) - 1:
            return self.terms.integer("pick", min(distinct), max(distinct))
        return self.one_of(distinct)

    def one_of(self, values: Sequence[Value]) -> Value:
        pick = self.terms.integer("pick", 0, len(values) - 1)
        return first_of([(t.eq(pick, i), value) for i, value in enumerate(values)])

    def move(self, state: Value, event: Value) -> Move:
        family = self.machine.family if self.family else None
        guard = self.call((family or self.machine).enabled, BOOL, state, event)
        step = self.call(self.machine.step, self.programs.state, state, event)
        allowed = t.and_(guard.true, t.implies(step.returns, self._room(step.value)))
        return Move(event, guard, allowed, step)

    def tick(self, state: Value) -> Move:
        return self.move(state, from_python(self.programs.event, self.machine.tick))

    def _room(self, state: Value) -> Expr:
        """A family has no limit of its own on live jobs, so it takes the model's."""
        if not self.family or self.machine.max_live is None:
            return True
        live = self.live(state)
        return t.implies(live.returns, t.le(live.value, self.machine.max_live))


def _distinct(constants: Sequence[Value]) -> list[Value]:
    return list({repr(constant): constant for constant in constants}.values())
