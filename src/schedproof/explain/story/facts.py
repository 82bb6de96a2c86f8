"""A run of the GPU machine as the things that happen in it: ticks, and the events between them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, cast, get_args

from schedproof.explain.story.any_machine import ends_in_a_failed_step
from schedproof.explain.story.tick_replay import Round, round_of, settings_of
from schedproof.kernel.cpython.watchdog import Watchdog
from schedproof.kernel.replay.violation import Violation
from schedspec import Event, Job, Machine, Rules, State, Tick
from schedspec.features.tenants import name_of
from schedspec.words import counted, listed

_ECHO_TICKS = 4


@dataclass(frozen=True)
class Incident:
    """Any event but a tick."""

    event: Event
    before: State
    after: State


class RunFacts:
    """`happenings[i]` is event i of the violation's run, and `echo` follows them."""

    def __init__(self, machine: Machine[Any, Any], violation: Violation, dog: Watchdog) -> None:
        self.violation = violation
        self.rule = machine.properties.get(violation.property)
        self.rules: Rules = settings_of(machine).get("rules", Rules())
        self.states = cast(tuple[State, ...], violation.states)  # `apply_to` has checked it
        self.last = self.states[-1]
        self.gpus: int = self.last.gpus
        states, events = _with_echo(machine, violation, dog)
        self._names: dict[int, str] = {}
        for state in states:
            for job in state.jobs:
                lap, letter = divmod(len(self._names), len(ascii_uppercase))
                self._names.setdefault(job.id, ascii_uppercase[letter] + str(lap + 1) * (lap > 0))
        happenings: list[Incident | Round] = []
        ticks = 0
        for event, before, after in zip(events, states, states[1:], strict=False):
            if isinstance(event, Tick):
                ticks += 1
                failed = len(happenings) == len(events) - 1 and ends_in_a_failed_step(violation)
                # To run a hang again would take as long again.
                if failed and violation.failure and violation.failure.hung:
                    machine = replace(machine, step=lambda state, event: state)
                happenings.append(round_of(machine, ticks, before, None if failed else after, dog))
            else:
                happenings.append(Incident(event, before, after))
        self.happenings = happenings[: len(violation.run.events)]
        self.echo = happenings[len(self.happenings) :]
        self.rounds = [tick for tick in self.happenings if isinstance(tick, Round)]
        lap_of = [] if violation.run.loop is None else self.happenings[violation.run.loop :]
        self.loop = [tick for tick in lap_of if isinstance(tick, Round)]
        # The first lap may begin with other partial grants than the later ones do.
        self.laps = self.loop + [tick for tick in self.echo if isinstance(tick, Round)]

    @staticmethod
    def apply_to(machine: Machine[Any, Any], violation: Violation) -> bool:
        kinds = {*map(type, violation.run.events)}
        initial: object = violation.run.initial
        if type(initial) is not State or not kinds <= {*get_args(Event)}:
            return False
        # Under another `step`, the states alone do not show what happens on nodes.
        return bool(settings_of(machine)) or not initial.nodes

    def name(self, job: Job | int) -> str:
        number = job.id if isinstance(job, Job) else job
        return self._names.get(number, f"#{number}")

    def names(self, jobs: Iterable[Job]) -> str:
        return listed([self.name(job) for job in jobs])

    def tenant(self, index: int) -> str:
        return f"tenant {name_of(self.rules.tenants, index)}"

    def amount_of_work(self, amount: int) -> str:
        return f"{counted(amount, 'unit' if self.rules.has_speeds else 'tick')} of work"

    def work(self, amount: int) -> str:
        """In ticks, where every job does one unit of work in a tick."""
        return self.amount_of_work(amount) if self.rules.has_speeds else counted(amount, "tick")

    @property
    def victim(self) -> Job | None:
        """The job that the engine or a monitor names, as it was last seen."""
        breach = self.rounds[-1].breach if self.rounds else None
        number = breach.jobs[0] if breach and breach.jobs else self.violation.victim
        jobs = (job for state in reversed(self.states) for job in state.jobs)
        return None if number is None else next((job for job in jobs if job.id == number), None)

    def stays(self, job: Job) -> bool:
        """Whether it is live on every lap of the loop, since it outlasts one in its own place."""
        first = self.states[self.violation.run.loop or 0]
        return (job, job) in zip(first.jobs, self.last.jobs, strict=False)


def _with_echo(
    machine: Machine[Any, Any], violation: Violation, watchdog: Watchdog
) -> tuple[list[State], list[Any]]:
    """The states and events of the run, and of a few more laps if they are short."""
    states: list[Any] = list(violation.states)
    events: list[Any] = list(violation.run.events)
    loop = violation.run.loop
    lap = [] if loop is None else events[loop:]
    ticks = lap.count(Tick())
    laps = max(_ECHO_TICKS // ticks, 1) if 0 < ticks <= 2 * _ECHO_TICKS else 0
    for event in lap * laps:
        states.append(watchdog.call(machine.step, states[-1], event))
        events.append(event)
    return states, events
