"""The event loop in CPython, for policies outside the subset and as the judge of failures."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from schedproof.kernel.cpython.watchdog import Watchdog
from schedproof.tools.simulate.horizon import FOR_EVER
from schedproof.tools.simulate.loop import event_loop
from schedproof.tools.simulate.loop_memory import JobLists, ResultArrays, RunLimits
from schedproof.tools.simulate.policy_traits import CLOCKS, Traits
from schedproof.tools.simulate.requests import RequestAt, Requests
from schedspec.records import Decision, Job, Policy, State
from schedspec.rules import Rules


class NewTrait(BaseException):
    """The policy did something that the run was not set up for, so it must start again."""

    def __init__(self, traits: Traits) -> None:
        self.traits = traits


class _Records:
    """The jobs at some addresses."""

    def __init__(self, addresses: list[int], records: dict[int, Job]) -> None:
        self._addresses, self._at = addresses, records.__getitem__

    def __getitem__(self, where: int | slice) -> Any:
        if isinstance(where, slice):
            return tuple(map(self._at, self._addresses[where]))
        return self._at(self._addresses[where])


def interpret(
    policy: Policy,
    rules: Rules,
    initial: State,
    traits: Traits,
    request_at: RequestAt,
    arguments: tuple[RunLimits, Requests, ResultArrays],
    watch: Callable[[], None],
) -> int:
    """Raises what the policy or the machine raises, or `NewTrait`."""
    limits, requests, results = arguments
    records: dict[int, Job] = {}
    live, active, dormant, as_of, vacant = ([0] * limits.total for _ in range(5))
    lists = JobLists(
        live,
        _Records(live, records),
        active,
        _Records(active, records),
        dormant,
        as_of,
        vacant,
        1,
        1,
    )
    with Watchdog() as watchdog:

        def ask(*args: Any, **memory: Any) -> Any:
            watch()
            with _clock_reads(unless=traits.reads_clocks) as reads:
                answer = watchdog.call(lambda: _in_whole_ticks(_spent(policy(*args, **memory))))
            wakes = isinstance(answer, Decision) and answer.wake_after != 0
            seen = traits._replace(
                reads_clocks=traits.reads_clocks or bool(reads),
                names_wake_ups=traits.names_wake_ups or wakes,
            )
            if seen != traits:
                raise NewTrait(seen)
            return answer

        run = event_loop(ask, rules, initial, traits, request_at, records.__setitem__)
        # Through a memoryview, NumPy's values come as Python's own ints.
        views = Requests(*(a.data for a in requests)), ResultArrays(*(a.data for a in results))
        return run(limits, *views, lists)


def _spent(answer: Any) -> Any:
    """A generator's code is the policy's too."""
    if isinstance(answer, Decision) and isinstance(answer.run, Iterator):
        return Decision(list(answer.run), answer.memory, answer.wake_after, answer.leases)
    return list(answer) if isinstance(answer, Iterator) else answer


def _in_whole_ticks(answer: Any) -> Any:
    """The machine counts a wake-up down by the tick, so a fraction lasts until the next."""
    if isinstance(answer, Decision) and answer.wake_after >= 0:
        return replace(answer, wake_after=math.ceil(min(answer.wake_after, FOR_EVER)))
    return answer


@contextmanager
def _clock_reads(unless: bool) -> Iterator[list[str]]:
    reads: list[str] = []
    slots = {} if unless else {name: vars(Job)[name] for name in CLOCKS}
    for name, slot in slots.items():

        def read(job: Job, name: str = name, slot: Any = slot) -> Any:
            reads.append(name)
            return slot.__get__(job)

        setattr(Job, name, property(read, slot.__set__))
    try:
        yield reads
    finally:
        for name, slot in slots.items():
            setattr(Job, name, slot)
