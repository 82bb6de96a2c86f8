"""Bounds on waiting that come from the command line, and the runs that pass them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, State
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.violation import Violation
from schedspec.machine import EveryJobLeaves

MAX_WAIT = "max-wait"
"""Stands in the place of a property's name. No machine need have it."""


@dataclass(frozen=True)
class WaitLimits:
    """The most ticks that a job may wait, by the class that it arrives with."""

    of_all: int | None = None
    by_class: Mapping[int, int] = field(default_factory=dict)

    def of(self, job_class: int) -> int | None:
        return self.by_class.get(job_class, self.of_all)

    def as_json(self) -> dict[str, int]:
        named = {str(job_class): most for job_class, most in self.by_class.items()}
        return named if self.of_all is None else {"all": self.of_all} | named


def leaving_property(machine: AnyMachine) -> str | None:
    """The property whose jobs have their waits measured: one that follows all jobs, if any does."""
    rules = leaving_rules(machine)
    return min(rules, key=lambda name: rules[name].among is not None, default=None)


def leaving_rules(machine: AnyMachine) -> dict[str, EveryJobLeaves]:
    return {n: rule for n, rule in machine.properties.items() if isinstance(rule, EveryJobLeaves)}


def judge_wait(
    machine: AnyMachine, limits: WaitLimits, run: Run, only: Any = None
) -> Violation | None:
    with Stepper(machine) as stepper:
        walk = Walk(stepper, run.initial)
        walk.follow(run.events)
        return None if walk.skipped else overdue(walk, limits, only)


def overdue(walk: Walk, limits: WaitLimits, only: Any = None) -> Violation | None:
    """The walk as far as the tick in which a job, or `only` one, first waits too long."""
    stepper, machine = walk.stepper, walk.stepper.machine
    rule = machine.properties.get(leaving_property(machine) or "")
    among = rule.among if isinstance(rule, EveryJobLeaves) else None

    def limits_in(state: State) -> list[int | None]:
        jobs = machine.live(state)
        return [limits.of(machine.job_class(j)) if not among or among(j) else None for j in jobs]

    left: dict[Any, int | None] = {}
    for index, state in enumerate(walk.states[: -1 if walk.end else None]):
        live, earlier = walk.live(index), left
        fresh = zip(live, stepper.ask(limits_in, state), strict=True)
        left = {job: earlier.get(job, limit) for job, limit in fresh}
        if not index or not stepper.is_tick(walk.events[index - 1]):
            continue
        for job, waited in zip(live, stepper.waiting(state), strict=True):
            if waited and only in (None, job) and (ticks := earlier.get(job)) is not None:
                if ticks == 0:
                    return replace(walk.branch(index).violation(MAX_WAIT), victim=job)
                left[job] = ticks - 1
    return None
