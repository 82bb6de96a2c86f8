"""A machine's functions on bounded states, in its own scope or for its whole family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from schedproof.kernel.cpython.failure import blamed
from schedproof.kernel.induction.conditions.unrolling import Call, unrolled
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir import Program, Raise
from schedproof.kernel.ir.types import BOOL, INT, Type, Union
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.bounded_values import unknown, well_formed
from schedproof.kernel.logic.slots import merge
from schedproof.kernel.logic.terms import TRUE, Term
from schedproof.kernel.logic.values import Symbols, from_python
from schedspec.machine import Always, Machine


class Transition(NamedTuple):
    """One event from one state. It happens if it is `allowed` and the `step` returns."""

    event: Term
    guard: Call
    allowed: Term
    step: Call

    @property
    def happens(self) -> Term:
        return t.both(self.allowed, self.step.returns)


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """`longest` bounds the lists in a state, and `depth` the unrolling of loops."""

    programs: Programs
    family: bool
    longest: int
    depth: int
    deadline: float
    symbols: Symbols = field(default_factory=Symbols)
    _calls: dict[tuple[Program, tuple[Term, ...]], Call] = field(default_factory=dict, init=False)

    @property
    def machine(self) -> Machine[Any, Any]:
        return self.programs.machine

    @property
    def initial(self) -> Term:
        return from_python(self.programs.state, self.machine.initial)

    def call(self, function: Callable[..., Any], result: Type, *args: Term) -> Call:
        key = self.programs.of(function, len(args), result), args
        if key not in self._calls:
            self._calls[key] = unrolled(*key, self.depth, self.deadline)
        return self._calls[key]

    def live(self, state: Term) -> Call:
        return self.call(self.programs.count_live, INT, state)

    def any_state(self) -> Term:
        return unknown(self.programs.state, self.symbols.name("state"), self.longest)

    def start(self) -> tuple[Term, Call]:
        """A state, and whether it is an initial one."""
        if not (self.family and self.machine.family):
            return self.initial, Call(TRUE)
        state = self.any_state()
        starts = self.call(self.machine.family.starts, BOOL, state)
        valid = t.and_(starts.value, well_formed(self.programs.state, state), self.has_room(state))
        return state, starts._replace(value=valid)

    def events(self) -> list[Term]:
        """One unknown event for each kind of event."""
        type_ = self.programs.event
        if self.family:
            event = unknown(type_, self.symbols.name("event"), self.longest)
            if not isinstance(type_, Union):
                return [event]
            return [t.record(t.number(tag), *event.args[1:]) for tag in range(len(type_.members))]
        kinds: dict[Term, list[Term]] = {}
        for value in (from_python(type_, each) for each in self.machine.events):
            kinds.setdefault(value.args[0] if isinstance(type_, Union) else TRUE, []).append(value)
        return [self._any_of(kind) for kind in kinds.values()]

    def _any_of(self, constants: Sequence[Term]) -> Term:
        """Events are often all combinations of some ranges, which needs no long case split."""
        first, *others = distinct = list(dict.fromkeys(constants))
        if not others:
            return first
        if all(each.op == "record" for each in distinct):
            fields = list(zip(*(each.args for each in distinct), strict=True))
            if prod(len(set(values)) for values in fields) == len(distinct):
                return t.record(*map(self._any_of, fields))
        numbers = [t.constant(each) for each in distinct if each.op == "int"]
        if len(numbers) == len(distinct) and max(numbers) - min(numbers) == len(others):
            return self._pick(len(distinct)) + min(numbers)
        return self.one_of(distinct)

    def _pick(self, count: int) -> Term:
        return t.variable(self.symbols.name("pick"), 0, count - 1)

    def one_of(self, values: Sequence[Term]) -> Term:
        pick = self._pick(len(values))

        def among(low: int, high: int) -> Term:
            if (middle := (low + high) // 2) == low:
                return values[low]
            return merge(t.lt(pick, t.number(middle)), among(low, middle), among(middle, high))

        return among(0, len(values))

    def transition(self, state: Term, event: Term) -> Transition:
        family = self.machine.family if self.family else None
        guard = self.call((family or self.machine).enabled, BOOL, state, event)
        step = self.call(self.machine.step, self.programs.state, state, event)
        allowed = t.and_(guard.true, t.implies(step.returns, self.has_room(step.value)))
        return Transition(event, guard, allowed, step)

    def tick(self, state: Term) -> Transition:
        return self.transition(state, from_python(self.programs.event, self.machine.tick))

    def has_room(self, state: Term) -> Term:
        """A family has no limit of its own on live jobs, so it takes the model's."""
        if not self.family or self.machine.max_live is None:
            return TRUE
        live = self.live(state)
        return t.implies(live.returns, t.le(live.value, t.number(self.machine.max_live)))

    def breaks(self, transition: Transition, name: str | None) -> Term:
        """That it violates a safety property; for None, that it raises what no property names."""
        rule = None if name is None else self.machine.properties[name]
        if isinstance(rule, Always):
            after = self.call(rule.predicate, BOOL, transition.step.value)
            return t.and_(transition.happens, t.not_(after.true))
        raised = (
            guard
            for guard, stop in transition.step.stops
            if isinstance(stop, Raise) and blamed(self.machine, stop.error) == name
        )
        return t.and_(transition.allowed, t.or_(*raised))

    def unbroken(self, state: Term) -> Term:
        """A run goes on only from a state that satisfies every `Always`."""
        rules = (rule for rule in self.machine.properties.values() if isinstance(rule, Always))
        checks = [self.call(rule.predicate, BOOL, state) for rule in rules]
        return t.and_(*(t.or_(check.true, check.inexact) for check in checks))
