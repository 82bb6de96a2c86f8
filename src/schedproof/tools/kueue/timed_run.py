"""A recorded workload through the Kueue machine that `verify` checks, with a clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from schedspec.kueue.records import Cycle, Event, Phase, Release, State, Submit, Tree, Wake
from schedspec.kueue.transition import changed, moves

WAKE_SECONDS = 1.0
_LET_GO, _WAKE, _ARRIVE = range(3)


class Arrival(NamedTuple):
    time: float
    event: Submit
    duration: float


@dataclass
class Fate:
    """Of one workload, up to the end of the run."""

    left: float
    """Its work still to do."""
    since: float
    """When it last joined its queue, or started."""
    waited: float = 0.0
    evictions: int = 0
    lost: float = 0.0
    """The time for which it held quota to no purpose."""
    is_finished: bool = False


@dataclass
class KueueRun:
    """Cycles take no time, so after each event the scheduler runs until it is at rest."""

    tree: Tree
    arrivals: Sequence[Arrival]
    """In order of time, so that a workload's id is its place here."""
    exit_seconds: float
    restarts: bool
    until: float = inf
    fates: list[Fate] = field(default_factory=list)
    now: float = 0.0
    _state: State = field(default_factory=State)
    _agenda: list[tuple[float, int, int, int]] = field(default_factory=list)
    """When, what, to which workload, and after how many of its evictions."""

    def run(self) -> list[Fate]:
        self._agenda = [(each.time, _ARRIVE, n, 0) for n, each in enumerate(self.arrivals)]
        # With no arrival and no finish for this long, only a loop of evictions can be left.
        patience = max(each.duration for each in self.arrivals) + 100 * (self.exit_seconds + 1)
        progress = self.arrivals[-1].time
        while self._agenda and self._agenda[0][0] <= min(self.until, progress + patience):
            self.now, what, number, evictions = heappop(self._agenda)
            if what == _ARRIVE:
                self.fates.append(Fate(self.arrivals[number].duration, self.now))
                self._do(self.arrivals[number].event)
            elif what == _WAKE:
                self._do(Wake())
            elif evictions == self.fates[number].evictions:
                self._let_go(number)
                progress = max(progress, self.now) if self.fates[number].is_finished else progress
            if not self._agenda or self._agenda[0][0] > self.now:
                self._schedule()
        self.now = self.until if self._agenda and self.until < progress + patience else self.now
        for each in self._state.workloads:
            self.fates[each.id].waited += 0 if each.holds else self.now - self.fates[each.id].since
        return self.fates

    def _do(self, event: Event) -> None:
        before, self._state = self._state, changed(self._state, event, tree=self.tree)
        if self._state.wake_is_due and not before.wake_is_due:
            heappush(self._agenda, (self.now + WAKE_SECONDS, _WAKE, 0, 0))

    def _let_go(self, number: int) -> None:
        holder = next(each for each in self._state.workloads if each.id == number)
        fate = self.fates[number]
        fate.is_finished, fate.since = holder.phase is Phase.RUNNING, self.now
        self._do(Release(holder.turn, wakes_later=True))

    def _schedule(self) -> None:
        # A head may pass through each of its flavors before it starts.
        idle, patience = 0, self.tree.flavors
        while idle < patience and any(e.phase is Phase.WAITING for e in self._state.workloads):
            before = self._state
            self._do(Cycle())
            idle = 0 if moves(before, self._state) else idle + 1
            for old, new in zip(before.workloads, self._state.workloads, strict=True):
                if new.phase is not old.phase and new.holds:
                    self._note(new.id, is_evicted=new.phase is Phase.EXITING)

    def _note(self, number: int, *, is_evicted: bool) -> None:
        fate = self.fates[number]
        spent, fate.since = self.now - fate.since, self.now
        if is_evicted:
            fate.evictions += 1
            fate.lost += self.exit_seconds + spent * self.restarts
            fate.left -= 0 if self.restarts else spent
        else:
            fate.waited += spent
        then = self.now + (self.exit_seconds if is_evicted else fate.left)
        heappush(self._agenda, (then, _LET_GO, number, fate.evictions))
