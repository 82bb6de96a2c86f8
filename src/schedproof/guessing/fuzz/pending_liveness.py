"""What a liveness property still awaits of a run that repeats a pattern."""

from enum import Enum, auto

from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.lasso import LoopJudge
from schedspec.machine import Drains, Eventually, EveryJobLeaves, Property


class Headway(Enum):
    DONE = auto()
    SOME = auto()
    NONE = auto()


class PendingGoal:
    def __init__(self, rule: Property, lassos: LoopJudge, walk: Walk) -> None:
        self._rule, self._lassos, self._walk = rule, lassos, walk
        self._start = self._seen = len(walk.events)
        self._is_about_jobs = isinstance(rule, Drains | EveryJobLeaves)
        self._watched = set(lassos.insiders(walk, self._start) if self._is_about_jobs else ())
        self.is_worth_watching = bool(self._watched) or not self._is_about_jobs

    @property
    def what(self) -> str:
        if self._is_about_jobs:
            return "a job was still live"
        return f"there was no {'goal' if isinstance(self._rule, Eventually) else 'progress'} yet"

    @property
    def was_asked(self) -> bool:
        """Whether the run met the property's premise."""
        lassos, walk = self._lassos, self._walk
        asked = lassos.loops.asked if lassos.loops else 0
        marks = (walk.marks(lassos.marks, index) for index in reversed(range(len(walk.events))))
        return not asked or any(each & asked for each in marks)

    def headway(self, began: int) -> Headway:
        """Of the steps from `began` on."""
        walk, earlier = self._walk, self._watched
        if not self._is_about_jobs:
            if self._lassos.looks_stuck(walk, began):
                return Headway.NONE
            # A run needs some laps to settle into its loop.
            return Headway.SOME if began == self._start else Headway.DONE
        # Every state counts, for a job may leave and another come with the same identity.
        for live in map(walk.live, range(self._seen, len(walk.states))):
            is_everyone = isinstance(self._rule, Drains)
            self._watched = set(live) if is_everyone else self._watched.intersection(live)
            if not self._watched:
                break
        self._seen = len(walk.states)
        if not self._watched:
            return Headway.DONE
        return Headway.NONE if earlier <= self._watched else Headway.SOME
