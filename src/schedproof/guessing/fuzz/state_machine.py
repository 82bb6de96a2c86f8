"""The Hypothesis state machine: which moves a random run is made of."""

from collections.abc import Callable
from typing import Any

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from schedproof.guessing.fuzz.event_kinds import EventKinds
from schedproof.guessing.fuzz.random_run import RandomRun
from schedproof.kernel.any_machine import AnyMachine, Event, ticks_of

Move = Callable[[RandomRun], None]
Player = Callable[[Move], None]

_MOVES_PER_RUN = 8
_ROOM_IF_UNKNOWN = 16


def base_settings(parent: settings | None = None, **changes: Any) -> settings:
    """One move may take thousands of steps, so no deadline or health check on speed applies."""
    return settings(
        parent,
        deadline=None,
        stateful_step_count=_MOVES_PER_RUN,
        suppress_health_check=list(HealthCheck),
        **changes,
    )


def rules_for(machine: AnyMachine, start: Callable[[], Player]) -> type[RuleBasedStateMachine]:
    """`start` is called once for each run, and what it returns makes that run's moves."""
    tick = machine.tick
    event_kinds = EventKinds(machine)
    # The extremes of a scope, such as its widest job, are the likeliest to starve.
    kinds = [st.sampled_from(k) | st.sampled_from([*k[:3], *k[-3:]]) for k in event_kinds.kinds]
    weighted = [index for index, weight in enumerate(event_kinds.weights) for _ in range(weight)]
    events = kinds[0] if len(kinds) == 1 else st.sampled_from(weighted).flatmap(lambda i: kinds[i])
    room = machine.max_live or _ROOM_IF_UNKNOWN
    counts = st.sampled_from([1, 1, 1, 2, 3, max(room // 2, 1), room])
    ticks = st.sampled_from([1, 1, 1, 2, 3, 5] if tick is not None else [0])
    # A beat is an event, how often it comes, and whether ticks follow.
    beats = st.lists(st.tuples(events, counts, st.booleans()), min_size=1, max_size=3)

    def spelled(beats: list[tuple[Event, int, bool]], ticks: int) -> list[Event]:
        pattern = []
        for event, count, pause in beats[:-1]:
            pattern += [event] * count + ticks_of(machine, pause)
        return pattern + [beats[-1][0]] * beats[-1][1] + ticks_of(machine, ticks)

    class Scheduler(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self._play = start()

        @rule(event=events, count=counts, ticks=st.just(0) | ticks)
        def happen(self, event: Event, count: int, ticks: int) -> None:
            self._play(lambda trial: trial.follow([event] * count + ticks_of(machine, ticks)))

        @rule(
            palette=st.lists(events, max_size=4),
            ticks_in_ten=st.sampled_from([0, 1, 3, 5]),
            length=st.sampled_from([4, room, 2 * room + 8]),
            seed=st.integers(0, 2**16),
        )
        def flood(self, palette: list[Event], ticks_in_ten: int, length: int, seed: int) -> None:
            self._play(lambda trial: trial.flood(palette, ticks_in_ten, length, seed))

        @rule(beats=beats, ticks=ticks, intruder=st.none() | events)
        def repeat(
            self, beats: list[tuple[Event, int, bool]], ticks: int, intruder: Event | None
        ) -> None:
            """The intruder arrives once the pattern is under way, as a would-be victim."""
            pattern = spelled(beats, ticks)
            lead = [] if intruder is None else [*pattern, intruder]
            self._play(lambda trial: trial.repeat(lead, pattern))

        @rule(event=events, ticks=ticks, intruders=st.lists(events, min_size=1, max_size=2))
        def stream(self, event: Event, ticks: int, intruders: list[Event]) -> None:
            """The commonest cause of starvation, a steady stream, deserves a rule of its own."""
            pattern = [event, *ticks_of(machine, ticks)]
            self._play(lambda trial: trial.repeat([*pattern, *intruders], pattern))

        @rule(seed=st.integers(0, 2**16))
        def survey(self, seed: int) -> None:
            self._play(lambda trial: trial.survey(seed))

        @rule(seed=st.integers(0, 2**16))
        def wander(self, seed: int) -> None:
            self._play(lambda trial: trial.wander(seed))

        @rule(arrivals=st.lists(events, max_size=3))
        def drain(self, arrivals: list[Event]) -> None:
            if tick is not None:
                self._play(lambda trial: trial.drain(arrivals))

    return Scheduler
