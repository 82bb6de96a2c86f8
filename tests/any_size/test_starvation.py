"""`no-starvation` is proved with its bound from the policy alone, and never where it is false."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from random import Random

import pytest

import programs
import schedproof
from any_size import fair_styles, starving
from any_size.test_policies import cases, policies_in
from schedproof.guessing import prove
from schedproof.guessing.templates import rankings
from schedproof.kernel import search
from schedproof.kernel.findings import InternalFault, Options, Verdict
from schedproof.kernel.induction.machines.ranking import Ranking, Served
from schedproof.project.runner.wait_bounds import value_of
from schedspec import (
    EveryJobLeaves,
    Machine,
    Preemption,
    Rules,
    Scope,
    State,
    Submit,
    Tick,
    base_machine,
    step,
)
from schedspec.machine import Counter as Clock
from schedspec.machine import Family, Serial
from schedspec.policies import BUILT_IN, drain, fcfs

NAME = "no-starvation"
SCOPE = Scope(jobs=3, needs=[1, 2, 4], durations=[1, 2], priorities=[0, 2])
PATIENT = Options(seconds=600)
OTHERS = "(Q - 1) * D"


def machine_of(policy, scope=SCOPE, **settings):
    return base_machine(policy, gpus=4, scope=scope, **settings)


def proof_of(machine):
    return prove.check(machine, [NAME], PATIENT)[0]


def worst_wait(machine):
    waits = search.check(machine, [NAME], PATIENT)[0].worst_wait.values()
    return None if None in waits else max(waits)


def bound_of(policy, scope=SCOPE, **settings):
    """The bound that is proved, which the exact waits of the scope must respect."""
    machine = machine_of(policy, scope, **settings)
    finding = proof_of(machine)
    assert finding.verdict is Verdict.PROVED, finding.reason
    assert worst_wait(machine) <= value_of(finding.wait_bound, jobs=3, duration=2, gpus=4)
    return finding.wait_bound


BOUNDS = {
    "fcfs": OTHERS,
    "drain": f"3 + {OTHERS}",
    "aging": f"3 + {OTHERS}",
    "edf": f"6 + {OTHERS}",
}


@pytest.mark.parametrize("name", cases(BOUNDS, {"aging"}))
def test_built_in_policies(name):
    scope = replace(SCOPE, deadlines=[0, 2]) if name == "edf" else SCOPE
    assert bound_of(BUILT_IN[name], scope) == BOUNDS[name]


STYLES = {
    "tutorial": f"1 + {OTHERS}",
    "while_with_index": f"5 + {OTHERS}",
    "with_a_flag": f"2 + {OTHERS}",
    "with_helpers": f"9 + {OTHERS}",
    "shortest_first_unless_starving": f"5 + {OTHERS}",
    "guards_the_head": f"Q * (3 + {OTHERS}) + {OTHERS}",
    "picks_the_most_urgent": f"5 + {OTHERS}",
    "priority_by_steps": f"9 + {OTHERS}",
    "patient_for_500": f"499 + {OTHERS}",
}
NOT_SHOWN_SAFE = {"one_comprehension", "picks_the_most_urgent"}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({*policies_in(fair_styles)} - NOT_SHOWN_SAFE))
def test_other_styles(name):
    assert bound_of(getattr(fair_styles, name)) == STYLES.get(name, OTHERS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scope", "rules"),
    [
        (replace(SCOPE, events=["cancel"]), Rules()),
        (SCOPE, Rules(preemption=Preemption.RESTART)),
        (SCOPE, Rules(reject_oversized=True)),
    ],
)
def test_other_events_and_rules(scope, rules):
    assert bound_of(drain, scope, rules=rules) == f"3 + {OTHERS}"


def test_the_result_has_the_bound_its_premises_and_the_exact_waits():
    policy = partial(drain, threshold=2)
    result = schedproof.check(policy, gpus=4, scope=SCOPE, properties=[NAME])[NAME]
    assert (result.verdict, result.ok, result.wait_bound) == ("proved", True, f"1 + {OTHERS}")
    assert result.scope.startswith("any number of jobs") and "priorities {0, 2}" in result.scope
    assert max(result.worst_wait.values()) == 5
    assert result._found.bound_in_scope == "where a replayed run reaches the bound"


def test_a_bound_that_explore_refutes_is_a_fault(monkeypatch):
    monkeypatch.setattr(Ranking, "wait_bound", "Q - 1")
    with pytest.raises(InternalFault, match="explore finds a longer one"):
        schedproof.check(fcfs, gpus=4, scope=SCOPE, properties=[NAME])


def stream(victim, crowd=0, delay=1):
    """Two GPUs are never free at once. `crowd` more jobs wait behind the victim."""
    start = [Submit(1, delay + 1), Tick(), victim, *[victim] * crowd, *[Tick()] * (delay - 1)]
    return [*start, *[Submit(1, 2), Tick()] * 600]


# For each: the pool, and a run in which the second job waits for as long as the run goes on.
STARVING = {
    "backfills_in_a_crowd": (2, stream(Submit(2, 1), crowd=9)),
    "gives_up_after_500": (2, stream(Submit(2, 1), delay=502)),
    "forgets_wide_jobs": (65, stream(Submit(65, 1))),
    "forgets_long_jobs": (2, stream(Submit(2, 100))),
    "preempts_the_very_old": (2, stream(Submit(2, 1), delay=502)[:520]),
}


@pytest.mark.parametrize("name", cases(STARVING, {"backfills_in_a_crowd", "gives_up_after_500"}))
def test_starvation_beyond_small_scopes_is_never_proved(name):
    policy, (gpus, events) = getattr(starving, name), STARVING[name]
    state = State(gpus)
    for event in events:
        state = step(state, event, policy=policy)
    assert (state.jobs[0].id, state.jobs[0].waited) == (1, events.count(Tick()) - 1)
    machine = machine_of(policy)
    assert worst_wait(machine) is not None
    finding = proof_of(machine)
    assert (finding.verdict, finding.wait_bound) == (Verdict.UNKNOWN, None)
    assert "the oldest job, once it has waited long" in finding.reason


def guess(monkeypatch, **changes):
    found = rankings._ranking
    monkeypatch.setattr(rankings, "_ranking", lambda *args: found(*args)._replace(**changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"patience": 3},
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ({"patience": -1}, {"clocks": ()}, {"served": Served.AT_ONCE_IF_FIRST})
        ),
    ],
)
def test_a_ranking_that_is_guessed_wrongly_gives_no_proof(monkeypatch, changes):
    guess(monkeypatch, **changes)
    assert proof_of(machine_of(drain)).verdict is Verdict.UNKNOWN


@dataclass(frozen=True)
class Ticket:
    id: Serial
    left: int = 2
    waited: Clock = 0
    served: bool = False


@dataclass(frozen=True)
class Desk:
    line: tuple[Ticket, ...] = ()
    next_id: Serial = 0


def desk(*, joins_last=True, clock_rate=1, effort=1, forgets=False, opens=True):
    """Event 0 serves the first ticket, and event 1 issues one."""

    def serve(state: Desk, event: int) -> Desk:
        if event == 1:
            old = tuple(replace(t, left=2) for t in state.line) if forgets else state.line
            new = (Ticket(state.next_id),)
            return (
                Desk(old + new if joins_last else new + old, state.next_id + 1) if opens else state
            )
        line = [
            replace(ticket, left=ticket.left - effort, served=True)
            if place == 0
            else replace(ticket, waited=ticket.waited + clock_rate, served=False)
            for place, ticket in enumerate(state.line)
        ]
        return Desk(tuple(ticket for ticket in line if ticket.left > 0), state.next_id)

    return Machine(
        initial=Desk(),
        events=[0, 1],
        step=serve,
        tick=0,
        enabled=lambda state, event: event == 0 or len(state.line) < 3,
        live=lambda state: state.line,
        identity=lambda ticket: ticket.id,
        waits=lambda ticket: not ticket.served,
        properties={NAME: EveryJobLeaves(work=lambda ticket: ticket.left)},
        family=Family(
            starts=lambda state: len(state.line) == 0,
            enabled=lambda state, event: 0 <= event <= 1,
            scope="any line",
        ),
    )


def test_a_machine_of_ones_own():
    assert proof_of(desk()).wait_bound == OTHERS


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"joins_last": False}, "could not show"),
        ({"clock_rate": 0}, "a job works, or waits"),
        ({"effort": 0}, "lowers the work"),
        ({"forgets": True}, "only a tick changes a job"),
        ({"opens": False}, "no run was found with a job"),
    ],
)
def test_each_law_of_the_queue_is_checked(flaw, reason):
    finding = proof_of(desk(**flaw))
    assert finding.verdict is Verdict.UNKNOWN and reason in finding.reason


POLICY = """
def policy(view):
    run = {start}
    free = view.gpus - sum(job.need for job in run)
    for job in {queue}:
        if job in run:
            continue
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif {stops}:
            {how}
    return run
"""
CHOICES = {
    "start": [
        *["[job for job in view.jobs if job.running]"] * 3,
        "[]",
        "[job for job in view.jobs if job.running and job.waited < 2]",
    ],
    "queue": [
        *["view.jobs"] * 3,
        "reversed(view.jobs)",
        "sorted(view.jobs, key=lambda job: -job.waited)",
        "sorted(view.jobs, key=lambda job: -job.waited - job.priority)",
        "sorted(view.jobs, key=lambda job: -min(job.waited, 1) - job.priority)",
        "sorted(view.jobs, key=lambda job: job.need - job.age)",
        "sorted(view.jobs, key=lambda job: (job.waited < 2, job.id))",
        "sorted(view.jobs, key=lambda job: (job.waited < 2, job.remaining))",
    ],
    "stops": [
        "True",
        "job.waited >= 1",
        "job.waited > 2",
        "job.age >= 2",
        "job.waited == 2",
        "job.waited % 4 < 3",
        "job.waited >= 2 and job.priority > 0",
        "job.waited >= job.need",
        "job == view.jobs[0]",
    ],
    "how": ["break", "return run", "free = 0", "free = min(free, 1)"],
}


@pytest.mark.slow
def test_generated_policies_against_explore():
    seen = Counter()
    for seed in range(60):
        random = Random(seed)
        source = POLICY.format(**{part: random.choice(each) for part, each in CHOICES.items()})
        machine = machine_of(programs.compiled(source, f"policy {seed}")["policy"])
        finding = proof_of(machine)
        searched = search.check(machine, [NAME], Options(states=300_000))[0]
        seen[finding.verdict, searched.verdict] += 1
        if finding.verdict is Verdict.PROVED:
            assert searched.verdict is not Verdict.VIOLATED, source
            bound = value_of(finding.wait_bound, jobs=3, duration=2, gpus=4)
            assert all(wait <= bound for wait in (searched.worst_wait or {}).values()), source
    print(seen)
    assert seen[Verdict.PROVED, Verdict.HOLDS] >= 8
    assert seen[Verdict.UNKNOWN, Verdict.VIOLATED] >= 8
