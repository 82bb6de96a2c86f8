"""What the search asks of a machine, as functions in the subset.

These are compiled as the user's code is, with every check, and they are what the analyses see.
They use no `assert`, which `python -O` would drop.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython import liveness_marks
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.liveness_marks import TICK_REFUSED, Marks, may_have_changed
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.joins import join_all
from schedproof.kernel.ir.records import within
from schedproof.kernel.ir.types import BOOL, INT, NEVER, NONE, Seq, Struct, Type
from schedproof.kernel.native.stand_ins import LIMIT
from schedproof.kernel.python import part
from schedproof.kernel.python.hints import state_type
from schedproof.kernel.python.intrinsics import Conform
from schedproof.kernel.python.value_types import type_of_value
from schedspec.machine import Always

Function = Callable[..., Any]
_FLAGS = Seq(list, BOOL)


def exact(value: int) -> int:
    """Looks at the value, so native code chooses it if it is unchosen, and stops if it is open."""
    return value ^ 0


def invariant_names(machine: AnyMachine) -> list[str]:
    return [name for name, kind in machine.properties.items() if isinstance(kind, Always)]


def first_broken(machine: AnyMachine) -> Callable[[Any], int]:
    """Gives the index of the first invariant that a state breaks, or -1."""

    def chained(index: int, holds: Callable[[Any], bool], rest: Callable[[Any], int]) -> Any:
        return lambda state: rest(state) if holds(state) else index

    def none_broken(state: State) -> int:
        return -1

    check = none_broken
    predicates = [
        kind.predicate for kind in machine.properties.values() if isinstance(kind, Always)
    ]
    for index, predicate in reversed(list(enumerate(predicates))):
        check = chained(index, predicate, check)
    return check


class Observer:
    def __init__(self, machine: AnyMachine, marks: Marks | None) -> None:
        marks = marks or Marks(machine, ())
        self.marks, self.has_outsiders, outside = marks.of, marks.has_outsiders, marks.outsiders
        live, identity, waits = machine.live, machine.identity, machine.waits
        job_class, enabled, lasting = machine.job_class, machine.enabled, marks.lasting
        lacks_identity = marks.lacks_identity

        def is_enabled(state: State, event: Event) -> bool:
            return bool(enabled(state, event))

        def fates(before: State, after: State, waited: list[bool]) -> list[int]:
            """For each job: twice its new position from 1, or 0, plus 1 if it waited."""
            ids = [identity(job) for job in live(after)]
            is_rising = all(ids[at - 1] < ids[at] for at in range(1, len(ids)))
            if not is_rising and len(set(ids)) != len(ids):
                raise AssertionError("two live jobs have one identity")
            found = []
            for job in live(before):
                fate = 0
                for position, other in enumerate(ids):
                    if other == identity(job):
                        fate = 2 * position + (3 if waited and waited[position] else 2)
                        break
                found.append(fate)
            if lacks_identity and may_have_changed(ids, len(found), len(found) - found.count(0)):
                raise AssertionError("a job may have changed")
            return found

        def outsiders(before: State, after: State, fates: list[int]) -> list[int]:
            found = [outside(job) for job in live(before)]
            for position, fate in enumerate(fates):
                if fate and (outside(live(after)[(fate >> 1) - 1]) ^ found[position]) & lasting:
                    raise AssertionError("`among` changes its answer")
            return found

        def classes(state: State) -> list[int]:
            return [job_class(job) for job in live(state)]

        def activity(before: State, after: State) -> int:
            """Of a tick: 1 if some job was live, and 3 if one also waited."""
            jobs: Sequence[Any] = live(after)
            return 3 if any(waits(job) for job in jobs) else 1 if len(live(before)) else 0

        def jobs(before: State, after: State, waited: list[bool]) -> tuple[list[int], ...]:
            """`waited` is empty unless the step was a tick."""
            found = fates(before, after, waited)
            outside = outsiders(before, after, found) if has_outsiders else found
            return found, outside, classes(before), classes(after)

        def waiting(after: State) -> list[bool]:
            return [bool(waits(job)) for job in live(after)]

        has_outsiders, self.waiting = self.has_outsiders, waiting
        self.jobs, self.activity, self.enabled = jobs, activity, is_enabled


def _never_called(*args: Any) -> Any:
    raise AssertionError("the machine has no such event")


class LoweredStep(NamedTuple):
    """All that the search does with a state, in parts that the analyses and native code share."""

    state: Type
    event: Type
    """Of the events other than the tick."""
    first_broken: Function
    tick: Function = _never_called
    activity: Function = _never_called
    enabled: Function = _never_called
    other: Function = _never_called
    jobs: Function = _never_called
    tick_marks: Function = _never_called
    """Also gives who waited."""
    other_marks: Function = _never_called
    follows_jobs: bool = False
    """If not, the search keeps no edges."""
    has_outsiders: bool = False

    @property
    def events(self) -> Seq:
        """The type of a row of the events other than the tick."""
        return Seq(tuple, NONE if self.event is NEVER else self.event)


def lowered_step(machine: AnyMachine) -> LoweredStep:
    if any(type(each) is int and abs(each) >= LIMIT for each in within(list(machine.events))):
        raise Unsupported("an int in an event is too large for native code")
    state = state_type(machine)
    others = liveness_marks.without_ticks(machine, machine.events)
    event = join_all(map(type_of_value, others))
    conform, step, tick, observer = (
        Conform(state),
        machine.step,
        machine.tick,
        Observer(machine, None),
    )

    is_enabled = observer.enabled

    def after_tick(before: State) -> Any:
        if not is_enabled(before, tick):  # type: ignore[arg-type]
            raise MachineFault(TICK_REFUSED)
        return conform(step(before, tick))  # type: ignore[arg-type]

    def after_other(before: State, other: Event) -> Any:
        return conform(step(before, other))

    parts: dict[str, Any] = {}
    if tick is not None:
        parts["tick"] = part(after_tick, [state], state)
        parts["activity"] = part(observer.activity, [state, state], INT)
    if event is not NEVER:
        parts["enabled"] = part(is_enabled, [state, event], BOOL)
        parts["other"] = part(after_other, [state, event], state)
    return LoweredStep(state, event, part(first_broken(machine), [state], INT), **parts)


def following_jobs(machine: AnyMachine, step: LoweredStep, marks: Marks) -> LoweredStep:
    observer, state, has_others = Observer(machine, marks), step.state, step.event is not NEVER
    marks_of, waiting = observer.marks, observer.waiting
    tick: Any = machine.tick

    def tick_marks(before: State, after: State) -> tuple[int, list[bool]]:
        return marks_of(before, tick, after, True), waiting(after)

    def other_marks(before: State, other: Event, after: State) -> int:
        return marks_of(before, other, after, False)

    if has_others:
        step = step._replace(other_marks=part(other_marks, [state, step.event, state], INT))
    return step._replace(
        jobs=part(observer.jobs, [state, state, _FLAGS]),
        tick_marks=part(tick_marks, [state, state], Struct(tuple, (INT, _FLAGS))),
        follows_jobs=True,
        has_outsiders=observer.has_outsiders,
    )
