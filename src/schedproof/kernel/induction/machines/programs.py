"""The IR of a machine's functions, each lowered when it is first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from schedproof.kernel.ir import Program
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.types import BOOL, INT, Type
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import event_type, state_type
from schedspec.machine import Always, Drains, Machine


class Programs:
    def __init__(self, machine: Machine[Any, Any]) -> None:
        self.machine = machine
        self.state, self.event = state_type(machine), event_type(machine)
        self._lowered: dict[tuple[int, int, Type], tuple[object, Program]] = {}
        live = machine.live

        def count_live(state: Any) -> int:
            return len(live(state))

        self.count_live = count_live

    @cached_property
    def read(self) -> int:
        """The mask of the state's leaves on which some verdict can depend, now or later."""
        machine, read = self.machine, 0
        asked = [self.of(machine.enabled, 2, BOOL), self.of(self.count_live, 1, INT)]
        for rule in machine.properties.values():
            if isinstance(rule, Always):
                asked.append(self.of(rule.predicate, 1, BOOL))
            elif isinstance(rule, Drains) and rule.work is not None:
                asked.append(self.of(rule.work, 1, INT))
        for program in asked:
            demand = ConeOfInfluence(program)
            demand.ask(1)
            read |= demand.of(program.params[0])
        step = self.of(machine.step, 2, self.state)
        demand = ConeOfInfluence(step)
        while True:
            demand.ask(read)
            if not demand.of(step.params[0]) & ~read:
                return read
            read |= demand.of(step.params[0])

    def of(self, function: Callable[..., Any], arity: int, result: Type) -> Program:
        """`function` takes a state, or a state and an event."""
        key = (id(function), arity, result)
        if key not in self._lowered:
            lowered = _truth_of(function, arity) if result is BOOL else function
            self._lowered[key] = function, lower(lowered, (self.state, self.event)[:arity], result)
        return self._lowered[key][1]


def _truth_of(predicate: Callable[..., Any], arity: int) -> Callable[..., bool]:
    def of_state(state: Any) -> bool:
        return bool(predicate(state))

    def of_event(state: Any, event: Any) -> bool:
        return bool(predicate(state, event))

    return of_state if arity == 1 else of_event
