"""One shrinker for the counterexamples of every engine. It is deterministic and bounded."""

from dataclasses import replace
from itertools import groupby, product
from typing import Any

from schedproof.guessing.shrinking import edits
from schedproof.kernel.any_machine import AnyMachine, Event, ticks_of
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import exact
from schedproof.kernel.cpython.watchdog import SECONDS
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.replay.lasso import LoopJudge
from schedproof.kernel.replay.violation import Violation
from schedproof.kernel.replay.wait_limits import WaitLimits, overdue

_MOST_STEPS = 25_000
_MOST_PUMPS = 25
_HANG_SECONDS = 0.05
_MOST_HANGS = 12
_TINY = 8
_SHORT = 24  # runs up to this long can afford the quadratic passes


def shrink(
    machine: AnyMachine, violation: Violation, limits: WaitLimits | None = None
) -> Violation:
    """A violation of the same property, or `limits`, that is as simple as could be found."""
    hung = violation.failure is not None and violation.failure.hung
    seconds = _HANG_SECONDS if hung else SECONDS
    with Stepper(machine, beyond_scope=violation.beyond_scope, seconds=seconds) as stepper:
        best = _Shrinker(stepper, violation, limits).run()
    if hung and best is not violation:  # the short limit may have mistaken a slow step for a hang
        confirmed = judge(machine, best.property, best.run, beyond_scope=best.beyond_scope)
        return confirmed or violation
    return best


class _Shrinker:
    def __init__(self, stepper: Stepper, violation: Violation, limits: WaitLimits | None) -> None:
        self._stepper, self._machine, self._limits = stepper, stepper.machine, limits
        pumps = _MOST_PUMPS if violation.pumped else 0
        self._lassos = LoopJudge(stepper, violation.property, pumps=pumps)
        self._places: dict[str, int] = {}
        for place, event in enumerate(self._machine.events):
            self._places.setdefault(repr(event), place)
        self._tried: set[str] = set()
        self._hangs = 0
        self._adopt(violation)

    def run(self) -> Violation:
        self._adopt(self._rotated(self._best))
        self._start_afresh()
        moves = (
            self._drop_chunks,
            self._scale_down,
            self._level,
            self._simplify,
            self._shorten_loop,
            self._rearrange,
        )
        while True:
            before = self._best
            for move in moves:
                move()
            if self._best is before or self._spent():
                return self._best

    def _start_afresh(self) -> None:
        """A long lasso often has a tiny one among its own events: one job, and then a stream."""
        run = self._best.run
        if run.loop is None or len(run.events) <= _TINY:
            return
        used = [event for event in run.events if not self._stepper.is_tick(event)]
        fields = {field for event in used for field in enumerate(edits.numbers_in(event))}
        kin = [e for e in self._machine.events if used and type(e) is type(used[0])]
        # The simplest event, and those that take a single field from an event of the run.
        plain = [
            event
            for event in kin
            if edits.distance(event, kin[0]) <= 1
            and fields.issuperset(edits.changes(kin[0], event))
        ]
        events = list({repr(event): event for event in (*plain[:4], *plain[-4:], *used)}.values())
        for ticks, first, second in product((1, 2), events[:12], events[:12]):
            if self._attempt(
                Run(run.initial, (first, second, *ticks_of(self._machine, ticks)), 1), most=_TINY
            ):
                return

    def _drop_chunks(self) -> None:
        size = max(len(self._best.run.events) // 2, 1)
        while size and not self._spent():
            # From the back, because what comes before a change need not be run again.
            end = len(self._best.run.events)
            while end > 0:
                self._attempt(edits.without(self._best.run, range(max(end - size, 0), end)))
                end = min(end - size, len(self._best.run.events))
            size = size // 2 if size > 4 else size - 1

    def _level(self) -> None:
        """Cap one field in all events at once, and squeeze the repeats that it had called for."""
        own = {repr(event): event for event in self._machine.events}
        fields = sorted(
            {field for event in own.values() for field in enumerate(edits.numbers_in(event))}
        )
        for place, values in groupby(fields, lambda field: field[0]):
            for _, cap in list(values)[:3]:
                run = self._best.run
                events = (own.get(repr(edits.capped(e, place, cap)), e) for e in run.events)
                run = replace(run, events=tuple(events))
                squeezed = (
                    [i for s in edits.streaks(run) for i in s[keep:]] for keep in (1, 2, 99)
                )
                if any(self._attempt(edits.without(run, places)) for places in squeezed):
                    break

    def _simplify(self) -> None:
        """Put a simpler event in the place of every use of one, and then of each single use."""
        for old in {repr(event): event for event in self._best.run.events}.values():
            run = self._best.run
            uses = [i for i, event in enumerate(run.events) if exact(event) == exact(old)]
            any(self._attempt(edits.with_event(run, uses, new)) for new in self._simpler(old))
        for index in reversed(range(len(self._best.run.events))):
            run = self._best.run
            if index < len(run.events) <= 4 * _SHORT:
                simpler = self._simpler(run.events[index])
                any(self._attempt(edits.with_event(run, [index], new)) for new in simpler)

    def _scale_down(self) -> None:
        """Beyond the scope, the start shrinks too. Numbers that must balance shrink together."""
        family = self._machine.family
        if not family or not self._best.beyond_scope:
            return
        while family.starts((run := edits.halved(self._best.run)).initial) and self._attempt(run):
            continue
        starts = filter(family.starts, edits.with_smaller_numbers(self._best.run.initial))
        any(self._attempt(replace(self._best.run, initial=start)) for start in starts)

    def _shorten_loop(self) -> None:
        """Repeat a few neighbouring events in place of the loop, right where they stand."""
        run = self._best.run
        if run.loop is None:
            return
        for size in range(1, min(len(run.events) - run.loop, 4) + 1):
            for start in range(len(run.events) - size + 1):
                if self._attempt(Run(run.initial, run.events[: start + size], start)):
                    return

    def _rearrange(self) -> None:
        """Ways out of a local minimum: drop two events, swap two, or change one and drop some."""
        run = self._best.run
        if len(run.events) > _SHORT:
            return
        places = range(len(run.events))
        if any(self._attempt(edits.without(run, (i, j))) for j in places for i in range(j)):
            return
        drops = [s[keep:] for s in edits.streaks(run) for keep in sorted({0, 1, len(s) - 1})]
        for i in places:
            swapped = edits.with_event(
                edits.with_event(run, [i], run.events[i - 1]), [i - 1], run.events[i]
            )
            if i and self._attempt(swapped):
                return
            for new in self._neighbours(run.events[i]):
                changed = edits.with_event(run, [i], new)
                if any(self._attempt(edits.without(changed, d)) for d in drops if d and i not in d):
                    return

    def _simpler(self, event: Event) -> list[Event]:
        if self._best.beyond_scope:
            return list(edits.with_smaller_numbers(event))
        earlier = self._machine.events[: self._places.get(repr(event), 0)]
        kin = [other for other in earlier if type(other) is type(event)]
        if len(kin) <= 8:
            return kin
        near = [other for other in kin if edits.distance(other, event) == 1]
        return [kin[0], *(near if len(near) <= 16 else near[:8] + near[8 :: len(near) // 8])]

    def _neighbours(self, event: Event) -> list[Event]:
        """Of the events that differ from this one in a single field, the extremes and the next."""
        kin = [other for other in self._machine.events if type(other) is type(event)]
        near = [other for other in kin if edits.distance(other, event) == 1]
        place = self._places.get(repr(event), 0)
        below = [other for other in near if self._places[repr(other)] < place]
        if len(near) <= 6:
            return near
        return [*below[:5], *below[-2:], *near[len(below) :][:2], near[-1]]

    def _attempt(self, run: Run, most: int | None = None) -> bool:
        if self._spent() or run.loop == len(run.events) or (name := repr(run)) in self._tried:
            return False
        self._tried.add(name)
        walk = self._walk_to(run)
        if run.loop is None:
            found = overdue(walk, self._limits) if self._limits else walk.broken()
            self._hangs += bool(walk.end and walk.end.hung)
        else:
            loop = run.events[run.loop :]
            limit = (most or len(self._best.run.events)) + len(loop)
            found = self._lassos.repeat(walk, loop, limit).violation
            found = found and self._rotated(found)
        if found is None or _fault(found) != _fault(self._best):
            return False
        if self._cost(found.run) >= self._cost(self._best.run):
            return False
        self._adopt(found)
        return True

    def _walk_to(self, run: Run) -> Walk:
        """Walk the run up to its loop, reusing the start that it shares with the best one."""
        events = run.events[: run.loop]
        if run.initial is not self._best.run.initial:
            walk, shared = Walk(self._stepper, run.initial), 0
        else:
            known = self._best.run.events[:-1]
            pairs = enumerate(zip(events, known, strict=False))
            shared = next((i for i, (a, b) in pairs if a is not b), min(len(events), len(known)))
            walk = self._walk.branch(shared)
        walk.follow(events[shared:])
        return walk

    def _rotated(self, violation: Violation) -> Violation:
        """Start the loop as early as it can, which shortens the run by as much."""
        events, loop = violation.run.events, violation.run.loop
        if loop is None:
            return violation
        period = len(events) - loop
        earliest = loop
        while earliest and exact(events[earliest - 1]) == exact(events[earliest - 1 + period]):
            earliest -= 1
        walk = self._as_walk(violation)
        while earliest < loop:  # a loop that repeats from one state does so from each later one
            middle = (earliest + loop) // 2
            if found := self._lassos.confirm(walk.branch(middle + period), middle):
                violation, loop = found, middle
            else:
                earliest = middle + 1
        return violation

    def _adopt(self, violation: Violation) -> None:
        self._best = violation
        self._walk = self._as_walk(violation)

    def _as_walk(self, violation: Violation) -> Walk:
        walk = Walk(self._stepper, violation.run.initial)
        walk.states, walk.events = list(violation.states), list(violation.run.events)
        return walk

    def _cost(self, run: Run) -> tuple[Any, ...]:
        if self._best.beyond_scope:
            sizes = [sum(map(abs, edits.numbers_in(value))) for value in (run.initial, *run.events)]
        else:
            sizes = [self._places.get(repr(event), 0) for event in run.events]
        return len(run.events), -(run.loop or 0), sum(sizes), sizes

    def _spent(self) -> bool:
        return self._stepper.steps > _MOST_STEPS or self._hangs > _MOST_HANGS


def _fault(violation: Violation) -> object:
    """Shrinking must not slip from one fault to another."""
    failure = violation.failure
    return violation.property, failure and (failure.error, failure.hung or failure.line)
