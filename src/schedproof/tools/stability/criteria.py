"""When runs show that a backlog stays bounded, and when that it grows.

Each needs evidence of its own. Failing to show one is never taken for the other.
"""

import math
from collections.abc import Sequence

from schedproof.tools.stability.observation import BLOCKS
from schedproof.tools.stability.verdicts import ClassVerdict, Course, Observation, Rate, Stability

FEWEST_ARRIVALS = 64
FEWEST_JOBS = 250_000
"""In the run that shows a whole system stable, since a slow leak hides in a short one."""
_SHORTEST_TIME = 10 * BLOCKS
_POOLED_RUNS = 3
_SURE = 5.0
"""Standard errors. It is high because we look many times, and stop when we like what we see."""
_LIKELY = 3.0
_FADING = 0.7
_SMALLEST_PILE = 20


def fates_of(runs: Sequence[Observation]) -> dict[int, ClassVerdict]:
    last, all_grows = runs[-1], grows(runs, None)

    def fate(value: int, course: Course) -> ClassVerdict:
        if course.rises and (all_grows or grows(runs, value)):
            return ClassVerdict.GROWING
        return ClassVerdict.STABLE if _recurs(last, course) else ClassVerdict.UNDETERMINED

    return {value: fate(value, course) for value, course in last.classes.items()}


def verdict_of(last: Observation, fates: dict[int, ClassVerdict]) -> Stability:
    seen = set(fates.values())
    if ClassVerdict.GROWING not in seen:
        is_calm = seen == {ClassVerdict.STABLE} and last.jobs >= FEWEST_JOBS and not last.overflowed
        return Stability.STABLE if is_calm else Stability.UNDETERMINED
    if ClassVerdict.STABLE in seen:
        return Stability.CLASS_STARVED
    common = (v for v, course in last.classes.items() if course.arrivals >= FEWEST_ARRIVALS)
    spares_none = all(fates[value] is ClassVerdict.GROWING for value in common)
    return Stability.OVERLOADED if spares_none else Stability.UNDETERMINED


def grows(runs: Sequence[Observation], value: int | None) -> bool:
    """Of one class, or of all jobs together."""
    recent = runs[-_POOLED_RUNS:]
    courses = [run.overall if value is None else run.classes[value] for run in recent]
    # One giant job piles up a backlog as steadily as an overload does, until it ends.
    if len(recent) < _POOLED_RUNS or recent[-1].time < 4 * recent[-1].longest_duration:
        return False
    if not courses[-1].rises or courses[-1].backlog < _SMALLEST_PILE:
        return False
    times = [run.time for run in recent]
    shortfalls = [course.shortfall for course in courses if course.shortfall]
    drifts = [course.drift for course in courses]
    measures = [drifts, shortfalls] if shortfalls else [drifts]
    return any(_is_positive(rates, times) for rates in measures) and not any(map(_fades, measures))


def _is_positive(rates: Sequence[Rate], times: Sequence[float]) -> bool:
    total = sum(rate.value * time for rate, time in zip(rates, times, strict=True))
    error = math.hypot(*(rate.error * time for rate, time in zip(rates, times, strict=True)))
    *_, before, last = rates
    return total > _SURE * error and last.value > _LIKELY * last.error and before.value > 0


def _fades(rates: Sequence[Rate]) -> bool:
    """As it does on the way to a large but bounded backlog."""
    *_, before, last = rates
    return _FADING * before.value - last.value > math.hypot(_FADING * before.error, last.error)


def _recurs(run: Observation, course: Course) -> bool:
    """Even with no drift at all, a random walk seldom comes back in every block."""
    return (
        course.returns == BLOCKS
        and course.longest_delay <= run.time / 8
        and course.arrivals >= FEWEST_ARRIVALS
        and run.time >= _SHORTEST_TIME
    )
