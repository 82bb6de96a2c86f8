"""Where no ranking is found: a hunt for starvation at the sizes at which the policy changes.

Each run lets one victim wait behind a first job, and then keeps the pool busy with a stream.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.watchdog import Hang
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.lasso import LoopJudge
from schedspec.machine import EveryJobLeaves

_MOST_STEPS = 12_000
_LAPS = 12
_LARGE = 1_000_003


class Sizes(NamedTuple):
    """The numbers with which the obligation that failed compares each of these."""

    jobs: tuple[int, ...] = ()
    pool: tuple[int, ...] = ()
    work: tuple[int, ...] = ()
    wait: tuple[int, ...] = ()


class _Plan(NamedTuple):
    initial: State
    start: list[Event]
    pattern: list[Event]
    ticks: int
    """How long the victim must stay for a loop to be worth looking for."""


def starving_run(machine: AnyMachine, name: str, sizes: Sizes) -> Run | None:
    """A confirmed lasso of some member of the machine's family, if one turns up."""
    # A machine of one's own need not stand the events that are made up here.
    with suppress(Exception, Hang), Stepper(machine, beyond_scope=True) as stepper:
        lassos = LoopJudge(stepper, name)
        for plan in sorted(_Planner(stepper, name).plans(sizes), key=lambda each: each.ticks):
            if stepper.steps > _MOST_STEPS:
                break
            walk = Walk(stepper, plan.initial)
            walk.follow(plan.start)
            if not walk.skipped and _someone_stays(walk, plan):
                limit = len(walk.events) + _LAPS * len(plan.pattern)
                if violation := lassos.repeat(walk, plan.pattern, limit).violation:
                    return violation.run
    return None


def _someone_stays(walk: Walk, plan: _Plan) -> bool:
    """Of the oldest two, for the first may still be there."""
    staying, ticks = set(walk.live(len(walk.events))[:2]), 0
    while staying and ticks < plan.ticks and not walk.end:
        walk.follow(plan.pattern)
        ticks += sum(map(walk.stepper.is_tick, plan.pattern))
        staying &= set(walk.live(len(walk.events)))
    return bool(staying) and not walk.end


class _Planner:
    """Finds out by trial which fields set the pool, a job's work, and its share of the pool."""

    def __init__(self, stepper: Stepper, name: str) -> None:
        machine = self._machine = stepper.machine
        rule, self._stepper = machine.properties[name], stepper
        assert isinstance(rule, EveryJobLeaves) and rule.work is not None
        work, pool = rule.work, rule.pool or (lambda _: 0)
        self._own_pool = pool(machine.initial)
        self._pools = _fields(machine.initial, lambda state: pool(state) == _LARGE)
        arrivals = [each for each in machine.events if self._jobs(each)]
        self._kinds = list(dict.fromkeys([*arrivals[:1], *arrivals[-1:]]))
        self._works = _fields(arrivals[0], lambda x: _LARGE in map(work, self._jobs(x)))
        free = _fields(arrivals[0], lambda event: bool(self._jobs(event)))
        self._shares = [each for each in free if each not in self._works]

    def _jobs(self, event: Event) -> Sequence[Any]:
        step = self._stepper.advance(_with(self._machine.initial, self._pools, _LARGE), event)
        return () if step is None or step.ended else self._machine.live(step.state)

    def plans(self, sizes: Sizes) -> Iterator[_Plan]:
        tick, longest = self._machine.tick, max([0, *sizes.wait])
        assert tick is not None
        spans = [
            (2, 2),
            *((2 * wait + 4, span) for wait in sizes.wait for span in (2, 2 * wait + 4)),
        ]
        for pool, crowd, work, (first, span), victim, stream, is_wide in product(
            [max(self._own_pool, 2), *(each + 1 for each in sizes.pool)],
            [0, *sizes.jobs],
            [3, *(each + 1 for each in sizes.work)],
            spans,
            self._kinds,
            self._kinds,
            (False, True),
        ):
            # Narrow jobs overlap, so that the pool is never empty. Wide ones follow each other.
            share, gap = (pool, span) if is_wide else (1, span // 2)
            start = [self._job(stream, share, first), tick]
            start += [self._job(victim, pool, work)] * (1 + crowd) + [tick] * (first - span)
            yield _Plan(
                _with(self._machine.initial, self._pools, pool),
                start,
                [self._job(stream, share, span), *[tick] * gap],
                longest + work + crowd + 4 * span,
            )

    def _job(self, kind: Event, share: int, work: int) -> Any:
        return _with(_with(kind, self._shares, share), self._works, work)


def _fields(record: Any, matters: Callable[[Any], bool]) -> list[str]:
    """The integer fields of which `matters` accepts a large value."""
    names = [each.name for each in fields(record)] if is_dataclass(record) else []
    numbers = (name for name in names if type(getattr(record, name)) is int)
    return [name for name in numbers if matters(_with(record, [name], _LARGE))]


def _with(record: Any, names: Sequence[str], value: int) -> Any:
    return replace(record, **dict.fromkeys(names, value)) if names else record
