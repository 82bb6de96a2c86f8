"""One guarded step of a machine, with the safety properties checked."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.failure import (
    Failure,
    MachineFault,
    NotDeterministic,
    blamed,
    describe,
)
from schedproof.kernel.cpython.liveness_marks import TICK_REFUSED, Marks, for_each, is_tick
from schedproof.kernel.cpython.strict_predicates import strict
from schedproof.kernel.cpython.watchdog import SECONDS, Watchdog
from schedspec.machine import Always

T = TypeVar("T")


class InvariantChangesState(NotDeterministic):
    """The later invariants, and the run itself, would go on from a state that no step gave."""


class Step(NamedTuple):
    """What came of an event. If `ended`, the run stops here, and `broken` names the property."""

    state: State
    ended: bool = False
    broken: str | None = None
    failure: Failure | None = None
    raised: bool = False
    """The step itself raised, so `state` is still the one before it."""

    @property
    def hung(self) -> bool:
        return self.failure is not None and self.failure.hung


class Stepper:
    """A context manager. With `beyond_scope`, it steps any member of the machine's family.

    If what `snapshot` makes of a state differs after the invariants, one of them has changed it.
    """

    def __init__(
        self,
        machine: AnyMachine,
        *,
        beyond_scope: bool = False,
        seconds: float = SECONDS,
        snapshot: Callable[[State], object] = lambda state: None,
    ) -> None:
        machine = self.machine = strict(machine)
        self.beyond_scope = beyond_scope
        self.watchdog = Watchdog(seconds)
        self.steps = 0
        self._snapshot = snapshot
        family = machine.family if beyond_scope else None
        self.enabled = family.enabled if family else machine.enabled
        self._invariants = [
            (name, rule.predicate)
            for name, rule in machine.properties.items()
            if isinstance(rule, Always)
        ]

    def __enter__(self) -> Self:
        self.watchdog.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.watchdog.__exit__(*exception)

    def advance(self, state: State, event: Event) -> Step | None:
        """None if the event is disabled."""
        try:
            if not self.watchdog.call(self._is_enabled, state, event):
                if self.is_tick(event):
                    raise MachineFault(TICK_REFUSED)
                return None
            self.steps += 1
            after = self.watchdog.call(self.machine.step, state, event)
        except (KeyboardInterrupt, MachineFault):
            raise
        except BaseException as error:
            return Step(state, True, blamed(self.machine, type(error)), describe(error), True)
        return self.inspect(after)

    def inspect(self, state: State) -> Step:
        """A predicate that raises is not true, so it breaks its property."""
        before = self._snapshot(state) if self._invariants else None
        for name, predicate in self._invariants:
            try:
                if not self.watchdog.call(predicate, state):
                    return Step(state, True, name)
            except (KeyboardInterrupt, MachineFault):
                raise
            except BaseException as error:
                return Step(state, True, name, describe(error))
        if before is not None and before != self._snapshot(state):
            raise InvariantChangesState(
                "an invariant changes the state that it is given, and should change a copy"
            )
        return Step(state)

    def ask(self, question: Callable[..., T], *args: Any) -> T:
        """Call something that has no right to fail, such as `live`."""
        try:
            return self.watchdog.call(question, *args)
        except (KeyboardInterrupt, MachineFault):
            raise
        except BaseException as error:
            raise MachineFault(f"{describe(error)} (outside the machine's step)") from None

    def identities(self, state: State) -> list[Any]:
        return self.ask(self._identities, state)

    def waiting(self, state: State) -> list[bool]:
        """For each live job of a state that follows a tick, whether it waited in that tick."""
        return self.ask(self._waiting, state)

    def marks(self, marks: Marks, before: State, event: Event, after: State) -> int:
        return self.ask(marks.of, before, event, after, self.is_tick(event))

    def outsiders(self, marks: Marks, state: State) -> list[int]:
        return self.ask(lambda: for_each(marks.outsiders, self.machine.live(state)))

    def swift(self, state: State) -> State:
        """The state, which breaks no invariant, in the form from which steps are quickest."""
        return state

    def ordinary(self, state: State) -> State:
        return state

    def is_tick(self, event: Event) -> bool:
        return is_tick(self.machine, event)

    def _is_enabled(self, state: State, event: Event) -> bool:
        return bool(self.enabled(state, event))

    def _identities(self, state: State) -> list[Any]:
        return for_each(self.machine.identity, self.machine.live(state))

    def _waiting(self, state: State) -> list[bool]:
        return list(map(bool, for_each(self.machine.waits, self.machine.live(state))))
