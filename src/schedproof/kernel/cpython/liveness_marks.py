"""What liveness asks of each step, as bits. CPython runs these functions, and they compile too.

Every kind of liveness is violated by a loop of steps: none has a *barred* mark, and together they
have each *wanted* one.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.failure import MachineFault, describe
from schedproof.kernel.cpython.structure import in_order
from schedspec.machine import (
    AgainAndAgain,
    Drains,
    Eventually,
    EveryJobLeaves,
    Liveness,
    Machine,
    NeverSpins,
)

TICK, FINITE, ASIDE = 1, 2, 4
"""FINITE is assumed to stop in the end. ASIDE is no step of draining a system that has jobs."""
MOST_MARKS = 27
"""The cost of a tick, where that is asked for, lies above so many bits."""
MOST_COST = (1 << 19) - 1
UNFAIR_STALL = (
    "ticks alone can leave jobs live for ever, but only against the assumptions; "
    "name the events that restore them in the machine's `repairs`"
)
SAME_IDENTITY = "two live jobs have the same identity; `identity` must tell them apart"
NO_IDENTITY = (
    "in one step a job leaves and another arrives, and they may be one job that has changed. Give "
    "the machine an `identity`, such as `lambda job: job.id`, or `lambda job: job` if jobs never "
    "change"
)
TICK_REFUSED = "`enabled` refuses the tick, which must always be enabled"
AMONG_CHANGES = "`among` changes its answer while a job lives; ask it of what never changes"
_COST_OUT_OF_RANGE = f"`cost` must give a whole number from 0 to {MOST_COST:,}"

_Test = Callable[[State, Event, State, bool], Any]


class ViolatingLoops(NamedTuple):
    """The loops that violate a property."""

    barred: int
    wanted: int
    asked: int = 0
    """A step with this mark leads to the loop, and from it on none is barred but by fairness."""
    outsiders: int = 0
    """The bits of `Marks.outsiders` for the jobs that may stay."""


def is_liveness(machine: AnyMachine, name: str) -> bool:
    return isinstance(machine.properties[name], Liveness)


def is_tick(machine: AnyMachine, event: Event) -> bool:
    tick = machine.tick
    # Named tuples of different classes are equal when their fields are.
    return tick is not None and type(event) is type(tick) and bool(event == tick)


def without_ticks(machine: AnyMachine, events: Iterable[Event]) -> list[Event]:
    return [event for event in events if not is_tick(machine, event)]


def for_each(question: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    """Unlike `map`, it does not take a StopIteration from `question` for the end of the jobs."""
    return [question(job) for job in jobs]


def in_fixed_order(jobs: Iterable[Any], identity: Callable[[Any], Any]) -> Sequence[Any]:
    """A job is followed by its position, and a set that is rebuilt may change its order."""
    return in_order(jobs, identity) if isinstance(jobs, set | frozenset) else tuple(jobs)


def may_have_changed(jobs: Sequence[Any], before: int, stayers: int) -> bool:
    """For jobs that are their own identity. One with parts seems to leave whenever one changes."""
    return stayers < min(before, len(jobs)) and have_parts(jobs)


def has_default_identity(machine: AnyMachine) -> bool:
    return machine.identity is vars(Machine)["identity"]


def have_parts(jobs: Sequence[Any]) -> bool:
    return not all(isinstance(job, (int, str, Enum)) for job in jobs)


def repairs_of(machine: AnyMachine) -> list[Any]:
    repairs = machine.repairs
    try:
        return [e for e in machine.events if repairs and not is_tick(machine, e) and repairs(e)]
    except Exception as error:
        raise MachineFault(f"{describe(error)} (in the machine's `repairs`)") from None


def _require_distinct_first_jobs(machine: AnyMachine) -> None:
    """The engines check this of each state that a step gives, which the first is not."""
    try:
        identities = for_each(machine.identity, machine.live(machine.initial))
    except Exception as error:
        raise MachineFault(f"{describe(error)} (outside the machine's step)") from None
    if any(each in identities[:at] for at, each in enumerate(identities)):
        raise MachineFault(SAME_IDENTITY)


def scope_of(machine: AnyMachine, name: str) -> str:
    """The machine's scope, with the premises of a verdict on this property."""
    rule, scope = machine.properties[name], machine.scope
    if isinstance(rule, Drains) and machine.repairs:
        scope += f"; {rule.repairs_in_words}"
    if isinstance(rule, Liveness) and machine.assumptions:
        scope += "; assuming " + ", and ".join(machine.assumptions)
    return scope


class Marks:
    """For the named properties only, since whatever a predicate reads costs states."""

    def __init__(self, machine: AnyMachine, names: Iterable[str], *, costs: bool = False) -> None:
        self.of: Callable[[State, Event, State, bool], int] = _tick_mark
        """Of the state before, the event, the state after, and whether that was a tick."""
        self.outsiders: Callable[[Any], int] = _no_outsider
        """Of a job: a bit for each property whose `among` leaves it out, or that it serves."""
        self.has_outsiders = False
        self.lasting = 0
        """Those bits that stay the same while a job lives: the ones of `among`."""
        self.loops: dict[str, ViolatingLoops] = {}
        self._tests: tuple[tuple[_Test, int], ...] = ()
        self._job_tests: tuple[tuple[Callable[[Any], Any], int], ...] = ()
        self._used = ASIDE.bit_length()
        rules = {name: machine.properties[name] for name in names if is_liveness(machine, name)}
        wanted, stops = TICK, None
        for assumed in machine.assumptions.values() if rules else ():
            if isinstance(assumed, AgainAndAgain):
                wanted |= self._mark(_of_state(assumed.predicate))
            else:
                stops = assumed.matches if stops is None else _either(stops, assumed.matches)
        barred = self._mark(_of_event(stops), FINITE) if stops else 0
        self.fair = ViolatingLoops(barred, wanted)
        """Every loop with a tick that meets the assumptions."""
        if any(isinstance(rule, Drains) for rule in rules.values()):
            self._mark(_aside(machine), ASIDE)
        self.lacks_identity = False
        """Whether a job is followed by its whole value, only because that is the default."""
        if any(isinstance(rule, EveryJobLeaves) for rule in rules.values()):
            _require_distinct_first_jobs(machine)
            self.lacks_identity = has_default_identity(machine)
        for name, rule in rules.items():
            self.loops[name] = self._loops(rule)
        if costs and machine.cost:
            self.of = _with_cost(self.of, machine.cost)

    @property
    def reads_states(self) -> bool:
        return self.of is not _tick_mark

    def _loops(self, rule: object) -> ViolatingLoops:
        barred, wanted, *_ = self.fair
        if isinstance(rule, Drains):
            return ViolatingLoops(barred | ASIDE, wanted)
        if isinstance(rule, Eventually):
            asked = self._mark(_of_state(rule.after)) if rule.after else 0
            return ViolatingLoops(barred | self._mark(_of_state(rule.goal)), wanted, asked)
        if isinstance(rule, NeverSpins):
            progress, churn = self._mark(_of_step(rule.progress)), self._mark(_of_step(rule.churn))
            return ViolatingLoops(barred | progress, wanted | churn)
        assert isinstance(rule, EveryJobLeaves)
        among, served = rule.among, rule.served
        left_out = self._outsider(lambda job: not among(job)) if among else 0
        self.lasting |= left_out
        excused = self._outsider(served) if served else 0
        return ViolatingLoops(barred, wanted, outsiders=left_out | excused)

    def _outsider(self, test: Callable[[Any], Any]) -> int:
        bit = self._new_bit()
        tests = self._job_tests = (*self._job_tests, (test, bit))

        def outsiders(job: Any) -> int:
            bits = 0
            for each, own in tests:
                bits += own if each(job) else 0
            return bits

        self.outsiders, self.has_outsiders = outsiders, True
        return bit

    def _mark(self, test: _Test, bit: int = 0) -> int:
        """Each bit has one test, so they can be added up, which Z3 can do and `|` it cannot."""
        mark = bit or self._new_bit()
        tests = self._tests = (*self._tests, (test, mark))

        def of(before: State, event: Event, after: State, is_tick: bool) -> int:
            marks = _tick_mark(before, event, after, is_tick)
            for each, own in tests:
                marks += own if each(before, event, after, is_tick) else 0
            return marks

        self.of = of
        return mark

    def _new_bit(self) -> int:
        if self._used == MOST_MARKS:
            raise MachineFault(
                f"its assumptions and liveness properties have more than {MOST_MARKS - 3} "
                "predicates; check fewer properties at once"
            )
        self._used += 1
        return 1 << self._used - 1


def _tick_mark(before: State, event: Event, after: State, is_tick: bool) -> int:
    return TICK if is_tick else 0


def _with_cost(marks: _Test, cost: Callable[[Any, Any], int]) -> _Test:
    def of(before: State, event: Event, after: State, is_tick: bool) -> Any:
        wasted = cost(before, after) if is_tick else 0
        if not 0 <= wasted <= MOST_COST:
            raise MachineFault(_COST_OUT_OF_RANGE)
        return marks(before, event, after, is_tick) + (wasted << MOST_MARKS)

    return of


def _no_outsider(job: Any) -> int:
    return 0


def _either(one: Callable[[Any], bool], other: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda event: bool(one(event)) or bool(other(event))


def _of_state(predicate: Callable[[Any], bool]) -> _Test:
    return lambda before, event, after, is_tick: bool(predicate(before))


def _of_event(matches: Callable[[Any], bool]) -> _Test:
    return lambda before, event, after, is_tick: bool(matches(event))


def _of_step(test: Callable[[Any, Any], bool]) -> _Test:
    return lambda before, event, after, is_tick: bool(test(before, after))


def _aside(machine: AnyMachine) -> _Test:
    live, enabled, repairs = machine.live, machine.enabled, machine.repairs
    remedies = tuple(repairs_of(machine))

    def is_aside(before: State, event: Event, after: State, is_tick: bool) -> bool:
        if len(live(before)) == 0:
            return True
        if repairs is None or not remedies:
            return not is_tick
        if is_tick:
            return any(enabled(before, remedy) for remedy in remedies)
        return not repairs(event)

    return is_aside
