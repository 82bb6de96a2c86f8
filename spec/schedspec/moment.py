"""One tick as a property sees it, and properties that watch every tick."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from schedspec.decision import view_of
from schedspec.features.leases import is_healthy, is_in_force
from schedspec.machine import Objection
from schedspec.records import Job, State, View
from schedspec.rules import Rules


@dataclass(frozen=True, slots=True)
class Moment:
    before: State
    state: State
    """After the decision and before time passes, so `running` still tells of the tick before."""
    holders: list[int]
    """The ids of the jobs that have all their GPUs in this tick."""
    working: list[int]
    """Those of them that make progress."""
    after: State
    rules: Rules

    @property
    def view(self) -> View:
        return view_of(self.state, self.rules)

    @property
    def holding(self) -> list[Job]:
        return [job for job in self.state.jobs if job.id in self.holders]

    @property
    def waiting(self) -> list[Job]:
        return [job for job in self.state.jobs if job.id not in self.holders]

    @property
    def evicted(self) -> list[Job]:
        return [job for job in self.waiting if job.running]

    @property
    def is_healthy(self) -> bool:
        return self.rules.leases is None or is_healthy(self.state)

    def is_in_force(self, job: Job) -> bool:
        return self.rules.leases is None or is_in_force(self.state, job.id)

    @property
    def passed_over(self) -> list[Job]:
        """The waiting jobs that the policy did not choose, other than those that are exiting."""
        if self.state.crashed:
            return []
        return [job for job in self.waiting if not job.nominated and job.exiting == 0]

    @property
    def nominated(self) -> list[Job]:
        return [job for job in self.waiting if job.nominated]

    @property
    def begin_to_exit(self) -> list[Job]:
        """The jobs that are evicted under a delay. The policy could have chosen these too."""
        return self.evicted if self.rules.eviction_delay > 0 else []


class Breach(Exception):
    """`Breach(words, *ids)`. The words have a `{}` for each job, and the first is the victim."""

    @property
    def words(self) -> str:
        return str(self.args[0]) if self.args else "a monitor objects"

    @property
    def jobs(self) -> tuple[int, ...]:
        return self.args[1:]

    def __str__(self) -> str:
        told = self.words.replace("{}", "a job", 1)
        return told.replace("{}", "another job")


@dataclass(frozen=True)
class Monitor:
    """A property that `observe(moment, memory)` checks in each tick, by raising `error`.

    It returns its next memory, which starts as `memory`. If that is None, it returns nothing.
    Whatever a monitor of your own raises counts against it, and nothing that other code raises.
    """

    error: type[Exception]
    observe: Callable[[Moment, Any], Any]
    memory: Any = None
    terms: str = ""
    """Its settings, as they are printed with the scope."""


def as_own(monitor: Monitor) -> Monitor:
    """A user's monitor. It raises a class that no other code has, since blame goes by class."""
    observe, error = monitor.observe, monitor.error
    if observe is ignore or issubclass(error, Objection):
        return monitor
    own = _objection_for(error)

    def objecting(moment: Moment, memory: Any) -> Any:
        try:
            return observe(moment, memory)
        except (Exception, SystemExit, error):
            raise own  # noqa: B904 (`from` is not compiled)

    return replace(monitor, error=own, observe=objecting)


def _objection_for(error: type[Exception]) -> type[Exception]:
    """A subclass, unless `error` allows none that can be made without arguments."""
    members = {"__init__": Exception.__init__, "declared": error}
    try:
        own = type(error.__name__, (Objection, error), members)
        is_usable = type(own()) is own
    except Exception:
        is_usable = False
    return own if is_usable else type(error.__name__, (Objection,), members)


def as_declared(error: type[Exception]) -> type[Exception]:
    return getattr(error, "declared", error) if issubclass(error, Objection) else error


Watch: TypeAlias = Callable[[Moment], State]


def watching(monitors: Sequence[Monitor]) -> tuple[Watch | None, Any]:
    """One `watch` for `step` that runs them all, and the notes that a state starts with."""
    if not monitors:
        return None, None
    whole, *others = map(_forgetful, monitors)
    for monitor in others:
        whole = _both(whole, monitor)
    return partial(_watch, whole=whole, parts=tuple(monitors)), whole.memory


def monitors_of(watch: Watch | None) -> tuple[Monitor, ...]:
    """Those that `watching` made it from."""
    return watch.keywords["parts"] if isinstance(watch, partial) and watch.func is _watch else ()


def _watch(moment: Moment, *, whole: Monitor, parts: tuple[Monitor, ...]) -> State:
    notes = whole.observe(moment, moment.state.notes)
    return moment.after if whole.memory is None else replace(moment.after, notes=notes)


def muted(monitor: Monitor) -> Monitor:
    """It keeps the same notes, and so the same states, but lets a run go on past a breach."""
    observe, error = monitor.observe, monitor.error

    def overlook(moment: Moment, memory: Any) -> Any:
        try:
            return observe(moment, memory)
        except error:
            return memory

    return replace(monitor, observe=ignore if monitor.memory is None else overlook)


def ignore(moment: Moment, memory: None) -> None:
    """The `observe` of a monitor that is muted, or whose error is for the policy to raise."""


def _forgetful(monitor: Monitor) -> Monitor:
    """To drop a count or a verdict in silence would leave a monitor that can never object."""
    observe = monitor.observe

    def returns_nothing(moment: Moment, memory: None) -> None:
        if observe(moment, None) is not None:
            raise TypeError(
                "a monitor with no memory returned a value. Give it a first one, as in "
                "Monitor(..., memory=0). To object, it must raise its error"
            )

    return replace(monitor, observe=returns_nothing) if monitor.memory is None else monitor


def _both(first: Monitor, second: Monitor) -> Monitor:
    one, other = first.observe, second.observe
    if first.memory is None or second.memory is None:
        forgets, keeps = (one, other) if first.memory is None else (other, one)

        def in_turn(moment: Moment, memory: Any) -> Any:
            forgets(moment, None)
            return keeps(moment, memory)

        return Monitor(Breach, in_turn, second.memory if first.memory is None else first.memory)

    def side_by_side(moment: Moment, memory: Any) -> Any:
        return one(moment, memory[0]), other(moment, memory[1])

    return Monitor(Breach, side_by_side, (first.memory, second.memory))
