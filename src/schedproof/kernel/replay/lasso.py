"""Finding and confirming the loops that break liveness."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from schedproof.kernel.any_machine import Event
from schedproof.kernel.cpython.liveness_marks import FINITE, Marks, ViolatingLoops
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.lap import Lap
from schedproof.kernel.replay.loop_fixpoint import Region, recurring_region, region_of
from schedproof.kernel.replay.pumping import Pumping
from schedproof.kernel.replay.violation import Violation
from schedspec.machine import Drains, EveryJobLeaves

_REHEARSED_LAPS = 3
_FREE_ATTEMPTS = 3
_PERIODS_TRIED = 4
_EARLIER_LAPS = 256


class Repetition(NamedTuple):
    """What came of repeating a pattern. Unless `settled`, no state was seen to recur."""

    violation: Violation | None
    settled: bool
    is_fair: bool = False
    """The run ends in a loop with a tick that meets the assumptions."""


class LoopJudge:
    """Judges loops for one property. For a safety property, it only tells whether they recur."""

    def __init__(self, stepper: Stepper, property: str, *, pumps: int = 6) -> None:
        self._stepper, self._property = stepper, property
        self._rule = stepper.machine.properties.get(property)
        self.marks = stepper.ask(Marks, stepper.machine, [property] if self._rule else [])
        self.loops = self.marks.loops.get(property)
        self._growth = Pumping(stepper, pumps)

    def confirm(self, walk: Walk, loop: int) -> Violation | None:
        """The violation, if `walk.events[loop:]` can repeat for ever and that is one."""
        if walk.end or not self.looks_stuck(walk, loop):
            return None
        first, last = walk.states[loop], walk.states[-1]
        start, end = region_of(first), region_of(last)
        victim = (
            self._victim(walk, loop) if isinstance(self._rule, Drains | EveryJobLeaves) else None
        )
        if start.form != end.form or (victim is None and isinstance(self._rule, EveryJobLeaves)):
            return None
        lap = self._lap(walk, loop, victim)
        ahead = self._rehearse(walk, lap)
        if ahead is None:
            return None
        if region := recurring_region(self._stepper, first, last, lap):
            return walk.violation(self._property, loop, victim=victim, repeats=_why(start, region))
        if growth := self._growth.prove([*walk.states[loop:-1], *ahead.states], lap):
            return walk.violation(self._property, loop, victim=victim, repeats=growth, pumped=True)
        return None

    def repeat(self, walk: Walk, pattern: Sequence[Event], most_events: int) -> Repetition:
        """Extend the walk by `pattern`, less what is disabled, until a state recurs."""
        for loop in _recurrences(walk, pattern, most_events):
            if loop == len(walk.events):
                return Repetition(None, True)
            if self.looks_stuck(walk, loop):
                if violation := self.confirm(walk, loop):
                    return Repetition(violation, True, True)
                continue
            first, last = walk.states[loop], walk.states[-1]
            if recurring_region(self._stepper, first, last, self._lap(walk, loop, None)):
                return Repetition(None, True, self.looks_fair(walk, loop))
        return Repetition(None, walk.end is not None)

    def looks_fair(self, walk: Walk, loop: int) -> bool:
        return self._has_marks(walk, loop, self.marks.fair)

    def looks_stuck(self, walk: Walk, loop: int) -> bool:
        """Whether it would be a violation if the steps from `loop` on went on just so."""
        if self.loops is None or not self._has_marks(walk, loop, self.loops):
            return False
        if isinstance(self._rule, EveryJobLeaves):
            return bool(self._staying_inside(walk, loop))
        return not self.loops.asked or self._is_asked(walk, self.loops)

    def insiders(self, walk: Walk, index: int) -> list[Any]:
        """The live jobs that the property is about."""
        if not self.marks.has_outsiders:
            return walk.live(index)
        outsiders = self._stepper.outsiders(self.marks, walk.states[index])
        return [job for job, bits in zip(walk.live(index), outsiders, strict=True) if not bits]

    def _staying_inside(self, walk: Walk, loop: int) -> list[Any]:
        stayers = _stayers(walk, loop)
        for index in range(loop, len(walk.states)) if self.marks.has_outsiders else ():
            insiders = set(self.insiders(walk, index) if stayers else ())
            stayers = [job for job in stayers if job in insiders]
        return stayers

    def _has_marks(self, walk: Walk, loop: int, loops: ViolatingLoops) -> bool:
        seen = 0
        for index in range(loop, len(walk.events)):
            seen |= walk.marks(self.marks, index)
            if seen & loops.barred:
                return False
        return seen & loops.wanted == loops.wanted

    def _is_asked(self, walk: Walk, loops: ViolatingLoops) -> bool:
        for index in reversed(range(len(walk.events))):
            marks = walk.marks(self.marks, index)
            if marks & loops.barred & ~FINITE:
                break
            if marks & loops.asked:
                return True
        return False

    def _lap(self, walk: Walk, loop: int, victim: Any) -> Lap:
        expected = [walk.marks(self.marks, index) for index in range(loop, len(walk.events))]
        return Lap(walk.events[loop:], self.marks, expected, victim)

    def _victim(self, walk: Walk, loop: int) -> Any:
        """Of the jobs that end the lap where they began it, the first that waits longest."""
        before, after = walk.live(loop), walk.live(len(walk.events))
        stayers = self._staying_inside(walk, loop)
        waits = {job: 0 for job in stayers if before.index(job) == after.index(job)}
        for index in range(loop + 1, len(walk.states)):
            if self._stepper.is_tick(walk.events[index - 1]):
                waiting = self._stepper.waiting(walk.states[index])
                for job, waited in zip(walk.live(index), waiting, strict=True):
                    if job in waits:
                        waits[job] += waited
        return max(waits, key=waits.__getitem__, default=None)

    def _rehearse(self, walk: Walk, lap: Lap) -> Walk | None:
        """A few more laps on plain integers: a cheap test, and a check on the proofs."""
        ahead = Walk(self._stepper, walk.states[-1])
        steps = list(zip(lap.events, lap.expected, strict=True)) * _REHEARSED_LAPS
        for index, (event, marks) in enumerate(steps):
            if not ahead.apply(event) or ahead.end or ahead.marks(self.marks, index) != marks:
                return None
            if lap.victim is not None and lap.victim not in self.insiders(ahead, index + 1):
                return None
        return ahead


def _stayers(walk: Walk, loop: int) -> list[Any]:
    stayers = walk.live(loop)
    for index in reversed(range(loop + 1, len(walk.states))):
        live = set(walk.live(index))
        stayers = [job for job in stayers if job in live]
        if not stayers:
            break
    return stayers


def _why(start: Region, region: Region) -> str:
    pairs = zip(start.slots, start.bounds, region.bounds, strict=True)
    names = list(dict.fromkeys(f"`{slot.name}`" for slot, was, now in pairs if was != now))
    if not names:
        return "each lap ends in the state in which it began"
    return f"laps differ only in {', '.join(names)}, and no decision can tell"


class _LapEnd(NamedTuple):
    lap: int
    length: int
    numbers: tuple[int, ...]


def _recurrences(walk: Walk, pattern: Sequence[Event], most_events: int) -> Iterator[int]:
    """Make lap after lap, and name the earlier states that the latest one may be repeating."""
    alike: dict[Hashable, list[_LapEnd]] = defaultdict(list)
    same: dict[Hashable, int] = {}
    next_try: dict[int, int] = {}
    lap = attempts = 0
    while not walk.end:
        region = region_of(walk.states[-1])
        now = _LapEnd(lap, len(walk.events), tuple(low for low, _ in region.bounds))
        try:
            earlier = alike[region.form]
        except TypeError:  # the state holds something unhashable, so nothing can be said
            return
        if (region.form, now.numbers) in same:
            yield same[region.form, now.numbers]
        else:
            for then in _likely_starts(earlier[-_EARLIER_LAPS:], now, attempts < _FREE_ATTEMPTS):
                period = lap - then.lap
                if lap >= next_try.get(period, 0):
                    # A counter may still be short of a threshold, so try again, but ever later.
                    next_try[period] = lap + 1 + lap // 3
                    attempts += 1
                    yield then.length
        earlier.append(now)
        # The earliest, so that the loop grows until no job seems to stay only because it is short.
        same.setdefault((region.form, now.numbers), now.length)
        if len(walk.events) >= most_events:
            return
        walk.follow(pattern)
        if len(walk.events) == now.length:
            yield now.length
            return
        lap += 1


def _likely_starts(earlier: list[_LapEnd], now: _LapEnd, eager: bool) -> list[_LapEnd]:
    """Those since which the same numbers moved the same way as in the period before."""
    by_lap = {end.lap: end for end in earlier}
    starts = []
    for then in reversed(earlier):
        before = by_lap.get(2 * then.lap - now.lap)
        if before is None and not eager:
            continue
        trend = _trend(then, now)
        if (eager and -1 not in trend) or (before and _trend(before, then) == trend):
            starts.append(then)
            if len(starts) == _PERIODS_TRIED:
                break
    return starts


def _trend(then: _LapEnd, now: _LapEnd) -> list[int]:
    return [(b > a) - (b < a) for a, b in zip(then.numbers, now.numbers, strict=True)]
