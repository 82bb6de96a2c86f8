"""One random run, and what it has checked and found. Hypothesis chooses the moves."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random

from schedproof.guessing.fuzz.event_kinds import EventKinds
from schedproof.guessing.fuzz.pending_liveness import Headway, PendingGoal
from schedproof.guessing.fuzz.swarm import EventMix
from schedproof.kernel.any_machine import Event, ticks_of
from schedproof.kernel.cpython.liveness_marks import UNFAIR_STALL, is_liveness
from schedproof.kernel.cpython.stepper import Step, Stepper
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.lasso import LoopJudge
from schedproof.kernel.replay.violation import Violation
from schedspec.machine import Drains

_PATIENCE = 3_000
_PATIENCE_PER_JOB = 60
_FIRST_WINDOW = 10
_SURVEYED = 6
_FEW = 6
_STAMINA = 60
"""About how many events `wander` makes."""
_SAFETY_EVENTS = 24


@dataclass
class Tally:
    """Adds up over the runs of a campaign."""

    events: int = 0
    moves: int = 0
    """The events that broke nothing."""
    ticks: int = 0
    """The ticks among those that had a live job to decide on."""
    most_live: int = 0
    longest_stall: int = 0
    """The most ticks with no headway that ended by themselves. Only more suggest a loop."""
    saw_jobs: bool = False
    someone_waited: bool = False
    followed: Counter[str] = field(default_factory=Counter)
    """For each liveness property, how often a run was followed until what was due had come."""
    saw_fair_run: bool = False
    doubts: dict[str, str] = field(default_factory=dict)
    """For a liveness property that seemed stuck with no loop to show for it, what was seen."""
    endings: list[Step] = field(default_factory=list)
    found: dict[str, Violation] = field(default_factory=dict)


class RandomRun:
    def __init__(
        self,
        stepper: Stepper,
        properties: Sequence[str],
        tally: Tally,
        heartbeat: Callable[[], None] = lambda: None,
        salt: str = "",
        stamina: int = _STAMINA,
    ) -> None:
        """Hypothesis often draws the same seed again. With another `salt`, it gives new events."""
        self._salt, self._stamina = salt, stamina
        self._stepper, self._machine = stepper, stepper.machine
        self._tally, self._heartbeat = tally, heartbeat
        self._event_kinds = stepper.ask(EventKinds, self._machine)
        tally.saw_fair_run |= not self._machine.assumptions
        self._lassos = {
            name: LoopJudge(stepper, name)
            for name in properties
            if is_liveness(self._machine, name)
        }
        self.walk = Walk(stepper, self._machine.initial)
        self._note_end(self.walk)
        self._speed_up(self.walk)

    def follow(self, events: Iterable[Event]) -> None:
        self._extend(self.walk, events)
        if self._machine.tick is not None and len(self.walk.live(len(self.walk.events))) <= _FEW:
            self.drain()  # so cheap that it need not wait for its turn

    def flood(self, palette: Sequence[Event], ticks_in_ten: int, length: int, seed: int) -> None:
        """Many events from one draw, since queues would never fill one draw at a time."""
        random, tick = Random(f"{self._salt} {seed}"), self._machine.tick
        draw = (
            partial(random.choice, palette) if palette else partial(self._event_kinds.draw, random)
        )
        self.follow(
            tick if tick is not None and random.randrange(10) < ticks_in_ten else draw()
            for _ in range(length)
        )

    def drain(self, lead: Sequence[Event] = ()) -> None:
        """On a copy of the run, repair and tick until no job is live."""
        self._pursue(lead, None)

    def repeat(self, lead: Sequence[Event], pattern: Sequence[Event]) -> None:
        """On a copy of the run, repeat `pattern` until the state recurs or the jobs have left."""
        self._pursue(lead, pattern)

    def survey(self, seed: int) -> None:
        """Several short tries from the initial state, where each is cheap and no queue hides it."""
        random, tick = Random(f"{self._salt} {seed}"), self._machine.tick
        if tick is None:
            return
        draw = partial(self._event_kinds.draw, random)
        for _ in range(_SURVEYED):
            pattern = [*(draw() for _ in range(random.choice((1, 1, 2)))), tick]
            pattern += [tick] * random.choice((0, 0, 1))
            self._pursue([*pattern, draw()], pattern, self.walk.branch(0))
        for _ in range(_SURVEYED // 2):
            lead = [tick if random.random() < 0.35 else draw() for _ in range(16)]
            self._pursue(lead, None, self.walk.branch(0))

    def wander(self, seed: int) -> None:
        """Whole runs from the initial state, each with a mix of events, then a pattern of it."""
        random, tick = Random(f"{self._salt} {seed}"), self._machine.tick
        enough = self._tally.events + self._stamina
        for _ in range(self._stamina):
            walk, mix = self.walk.branch(0), EventMix(self._event_kinds, tick, random)
            for _ in range(random.choice((6, 12, 24, 64))):
                if walk.end or not mix.take_turn(partial(self._apply, walk)):
                    break
            if tick is not None and self._lassos:
                self._pursue([], mix.pattern(), walk)
                self._pursue([], None, walk)
            if self._tally.events >= enough or walk.end:
                return

    def _pursue(
        self, lead: Sequence[Event], pattern: Sequence[Event] | None, origin: Walk | None = None
    ) -> None:
        """With no pattern, drain."""
        tally, repairs = self._tally, self._event_kinds.repairs
        names = [
            name
            for name in self._lassos
            if isinstance(self._machine.properties[name], Drains) == (pattern is None)
            and name not in tally.found
            and name not in tally.doubts
        ]
        origin = origin or self.walk
        if origin.end:
            return
        walk = origin.branch(len(origin.events))
        self._extend(walk, [*lead, *(pattern or ())])
        is_long = pattern is not None
        if pattern is None:
            pattern = [*repairs, *ticks_of(self._machine)]
        elif names or (self._lassos and not tally.saw_fair_run):
            pattern = self._event_kinds.lasting(pattern)
        if not names:  # safety is still worth checking along a pattern
            self._extend(
                walk, list(pattern) * max(3, _SAFETY_EVENTS // (len(pattern) or 1) * is_long)
            )
        for name in names if pattern else ():
            is_fair = self._watch(name, walk.branch(len(walk.events)), pattern)
            if repairs and not is_fair:
                self._watch(name, walk.branch(len(walk.events)), [*repairs, *pattern])
        if self._lassos and pattern and not tally.saw_fair_run:
            self._goes_on_fairly(next(iter(self._lassos.values())), walk, [*repairs, *pattern])

    def _watch(self, name: str, walk: Walk, pattern: Sequence[Event]) -> bool:
        """Repeat `pattern` until what is due has come. False if it breaks the assumptions.

        Looking for a recurrence is dear, so it starts only once the run seems stuck.
        """
        tally, lassos, start = self._tally, self._lassos[name], len(walk.events)
        rule = self._machine.properties[name]
        if walk.end or not (due := PendingGoal(rule, lassos, walk)).is_worth_watching:
            return True
        window, stall = max(_FIRST_WINDOW, 2 * len(pattern)), 0
        patience = max(_PATIENCE, _PATIENCE_PER_JOB * tally.most_live)
        fewest = len(walk.live(start))
        while len(walk.events) - start < patience:
            began = len(walk.events)
            self._extend(walk, list(pattern) * (window // len(pattern)))
            if walk.end:
                return True
            headway = due.headway(began)
            if headway is Headway.NONE:
                stall += max(sum(map(self._stepper.is_tick, walk.events[began:])), 1)
            else:
                tally.longest_stall, stall = max(tally.longest_stall, stall), 0
            if headway is Headway.DONE:
                is_known = tally.followed[name] or isinstance(rule, Drains)
                is_fair = bool(is_known) or self._goes_on_fairly(lassos, walk, pattern)
                tally.followed[name] += is_fair and due.was_asked
                return is_fair
            if not isinstance(rule, Drains) and not lassos.looks_fair(walk, began):
                return False
            length = len(walk.events) - start
            is_odd = stall > tally.longest_stall or (stall and length > patience // 4)
            # Jobs may also take each other's places for ever, but not while ever fewer are left.
            live = len(walk.live(len(walk.events)))
            is_emptying, fewest = live < fewest, min(live, fewest)
            if is_odd or (isinstance(rule, Drains) and length > 8 * window and not is_emptying):
                before = len(walk.events)
                walk.states[-1] = self._stepper.ordinary(walk.states[-1])
                ending = lassos.repeat(walk, pattern, before + window)
                stall += sum(map(self._stepper.is_tick, walk.events[before:]))
                self._speed_up(walk)
                tally.events += len(walk.events) - before
                self._note_end(walk)
                if ending.violation:
                    tally.found[name] = ending.violation
                if ending.violation or walk.end:
                    return True
                if ending.settled and not ending.is_fair and due.headway(before) is Headway.NONE:
                    if isinstance(rule, Drains):
                        tally.doubts[name] = UNFAIR_STALL
                    return isinstance(rule, Drains)
                window = min(window * 3 // 2, patience // 8)
        tally.doubts[name] = (
            f"{due.what} after {len(walk.events) - start:,} events, but no loop could be shown "
            "to repeat: a long wait, and perhaps an endless one; try `explore`"
        )
        return True

    def _goes_on_fairly(self, lassos: LoopJudge, walk: Walk, pattern: Sequence[Event]) -> bool:
        if not self._machine.assumptions:
            return True
        laps = list(pattern) * max(_FIRST_WINDOW // len(pattern), 2)
        self._extend(walk, laps)
        began = len(walk.events)
        self._extend(walk, laps)
        is_fair = not walk.end and lassos.looks_fair(walk, began)
        self._tally.saw_fair_run |= is_fair
        return is_fair

    def _apply(self, walk: Walk, event: Event) -> bool:
        length = len(walk.events)
        self._extend(walk, [event])
        return len(walk.events) > length

    def _extend(self, walk: Walk, events: Iterable[Event]) -> None:
        if walk.end:
            return
        tally = self._tally
        for event in events:
            self._heartbeat()
            if not walk.apply(event):
                continue
            tally.events += 1
            if walk.end:
                self._note_end(walk)
                return
            tally.moves += 1
            if not tally.saw_jobs and self._machine.tick is not None:
                tally.saw_jobs = bool(walk.live(len(walk.events)))
            if self._stepper.is_tick(event):
                live = len(walk.live(len(walk.events) - 1))
                tally.ticks += live > 0
                tally.most_live = max(tally.most_live, live)
                if not tally.someone_waited:
                    tally.someone_waited = any(self._stepper.waiting(walk.states[-1]))

    def _speed_up(self, walk: Walk) -> None:
        if not walk.end:
            walk.states[-1] = self._stepper.swift(walk.states[-1])

    def _note_end(self, walk: Walk) -> None:
        if walk.end:
            self._tally.endings.append(walk.end)
            violation = walk.broken()
            known = violation and self._tally.found.get(violation.property)
            if violation and not (known and len(known.states) <= len(violation.states)):
                self._tally.found[violation.property] = violation
