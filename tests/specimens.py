"""Small machines and policies with known faults, for the tests of traces, fuzz and stories."""

from dataclasses import dataclass, fields, replace
from enum import Enum

from schedproof.kernel.findings import Run
from schedspec import (
    Always,
    Counter,
    Drains,
    EveryJobLeaves,
    Grant,
    Machine,
    NeverRaises,
    Rules,
    Scope,
    Serial,
    Submit,
    Tick,
    base_machine,
)
from schedspec.policies import fcfs, first_fit

T = Tick()


def pool(policy, gpus=8, jobs=4, needs=(1, 8), durations=(1, 2), priorities=(0,), **settings):
    scope = Scope(jobs=jobs, needs=needs, durations=durations, priorities=priorities)
    rules = {f.name: settings.pop(f.name) for f in fields(Rules) if f.name in settings}
    return base_machine(policy, gpus=gpus, scope=scope, **{"rules": Rules(**rules), **settings})


def large_pool(policy, **settings):
    return pool(policy, 64, 36, (1, 2, 4, 8, 16, 32, 64), (1, 2, 3, 5), **settings)


def run_of(machine, prefix, loop=None):
    """A pair stands for the submission of a need and a duration."""
    events = [Submit(*e) if type(e) is tuple else e for e in (*prefix, *(loop or ()))]
    return Run(machine.initial, tuple(events), len(prefix) if loop else None)


def starving_run(machine):
    """Under first-fit, the second job never starts."""
    return run_of(machine, [(1, 1), (machine.initial.gpus, 1), (1, 2), T], [(1, 2), T])


def everyone(view):
    return view.jobs


def crashes_at_three(view):
    return fcfs(view)[: 9 // (3 - len(view.jobs))]


def idles_at_two(view):
    return [] if len(view.jobs) == 2 else fcfs(view)


def patient(view, *, limit):
    """First-fit, until some job has waited `limit` ticks."""
    overdue = any(job.waited >= limit and not job.running for job in view.jobs)
    return fcfs(view) if overdue else first_fit(view)


def longest_wait_first(view):
    return sorted(view.jobs, key=lambda job: -job.waited)[:1]


def hold_and_wait(view):
    free = view.gpus - sum(job.held for job in view.jobs)
    grants = []
    for job in sorted(view.jobs, key=lambda job: -job.priority):
        more = min(free, job.need - job.held)
        grants.append(Grant(job, job.held + more))
        free -= more
    return grants


class Door(Enum):
    ENTER = "enter"
    SERVE = "serve"


@dataclass(frozen=True)
class Shop:
    queue: tuple[Serial, ...] = ()
    next_ticket: Serial = 0
    served: Counter = 0
    note: str | None = None
    flags: frozenset[int] = frozenset()


def shop(newest_first, most=3):
    """A machine that is no scheduler. Serving the newest customer first starves the oldest."""

    def step(state, event):
        if event is Door.ENTER:
            queue = (*state.queue, state.next_ticket)
            return replace(state, queue=queue, next_ticket=state.next_ticket + 1)
        queue = state.queue[:-1] if newest_first else state.queue[1:]
        return replace(state, queue=queue, served=state.served + 1, flags=frozenset({1, 2}))

    return Machine(
        initial=Shop(),
        events=tuple(Door),
        step=step,
        enabled=lambda state, event: event is Door.SERVE or len(state.queue) < 3,
        tick=Door.SERVE,
        live=lambda state: state.queue,
        properties={
            "calm": NeverRaises(),
            "roomy": Always(lambda state: len(state.queue) <= most),
            "closes": Drains(),
            "fair": EveryJobLeaves(),
        },
    )
