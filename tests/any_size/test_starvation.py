"""`no-starvation` is proved with its bound from the policy alone, and never where it is false."""

from dataclasses import dataclass, fields, replace
from functools import partial

import pytest

import schedproof
from any_size import fair_styles, starving
from any_size.test_policies import cases, policies_in
from schedproof.guessing import prove
from schedproof.guessing.templates import rankings
from schedproof.kernel import search
from schedproof.kernel.findings import InternalFault, Options, Run, Verdict
from schedproof.kernel.induction.machines.invariants import Field
from schedproof.kernel.induction.machines.ranking import Patience, Ranking, Service
from schedproof.kernel.replay.judge import judge
from schedproof.project.runner.wait_bounds import value_of
from schedspec import (
    Drains,
    EveryJobLeaves,
    Job,
    Machine,
    Preemption,
    Rules,
    Scope,
    Submit,
    Tick,
    base_machine,
)
from schedspec.machine import Counter as Clock
from schedspec.machine import Family, Serial
from schedspec.policies import BUILT_IN, drain, fcfs

NAME = "no-starvation"
SCOPE = Scope(jobs=3, needs=[1, 2, 4], durations=[1, 2], priorities=[0, 2])
PATIENT = Options(seconds=600)
OTHERS = "(Q - 1) * D"
CLEARING = f"Q * (D - 1) + {OTHERS}"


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
    "easy": CLEARING,
    "reference": f"4 * Q + {OTHERS}",
}


@pytest.mark.parametrize("name", cases(BOUNDS, set()))
def test_built_in_policies(name):
    scope = replace(SCOPE, deadlines=[0, 2]) if name == "edf" else SCOPE
    assert bound_of(BUILT_IN[name], scope) == BOUNDS[name]


STYLES = {
    "spares_what_the_blocked_job_needs": f"Q * (D - 1) + {OTHERS}",
    "tutorial": f"1 + {OTHERS}",
    "while_with_index": f"5 + {OTHERS}",
    "with_a_flag": f"2 + {OTHERS}",
    "with_helpers": f"9 + {OTHERS}",
    "shortest_first_unless_starving": f"5 + {OTHERS}",
    "guards_the_head": f"Q * (3 + D) + {OTHERS}",
    "picks_the_most_urgent": f"6 + {OTHERS}",
    "priority_by_steps": f"9 + {OTHERS}",
    "patient_for_500": f"499 + {OTHERS}",
    "shortest_with_aging": f"D + {OTHERS}",
    "narrowest_with_aging": f"2 * G + {OTHERS}",
    "patience_by_size": f"2 * D + {OTHERS}",
    "takes_turns": f"{OTHERS} * D",
    "preemptive_aging": f"7 + {OTHERS} * D",
    "evicts_for_the_starving": f"5 * Q + {OTHERS}",
    "in_batches": CLEARING,
    "oldest_by_max": f"3 + {OTHERS}",
    "reserves_for_the_head": f"Q * (2 + {OTHERS}) + {OTHERS}",
    "with_a_class": f"3 + {OTHERS}",
    "short_backfill": CLEARING,
    "shadow_backfill": CLEARING,
    "any_starving": f"3 + {OTHERS}",
    "by_next": f"Q * (2 + D) + {OTHERS}",
    "with_a_window": f"Q * (2 + D) + {OTHERS}",
    "partitions_in_a_loop": f"4 + {OTHERS}",
    "decorated": f"3 + {OTHERS}",
}
NOT_SHOWN_SAFE = {"one_comprehension"}


@pytest.mark.parametrize(
    "name", cases(sorted({*policies_in(fair_styles)} - NOT_SHOWN_SAFE), {"in_batches"})
)
def test_other_styles(name):
    assert bound_of(getattr(fair_styles, name)) == STYLES.get(name, OTHERS)


@pytest.mark.slow
def test_a_patience_that_grows_with_the_work_prints_its_premise():
    finding = proof_of(machine_of(fair_styles.shortest_with_aging))
    assert finding.scope.endswith("; assuming that durations have a bound")
    assert "assuming" not in proof_of(machine_of(fair_styles.narrowest_with_aging)).scope


@pytest.mark.slow
def test_a_reservation_by_estimates_that_may_be_wrong_is_not_proved():
    machine = machine_of(BUILT_IN["easy"], replace(SCOPE, estimates=[1, 3]))
    assert proof_of(machine).verdict is Verdict.UNKNOWN


@pytest.mark.slow
def test_the_bound_covers_priorities_that_random_runs_seldom_meet():
    machine = machine_of(BUILT_IN["aging"], replace(SCOPE, needs=[1], priorities=range(61)))
    assert proof_of(machine).wait_bound == f"119 + {OTHERS}"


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


@pytest.mark.slow
@pytest.mark.parametrize("kept", [Preemption.RESTART, Preemption.CHECKPOINT])
def test_work_that_is_lost_before_a_job_is_overdue(kept):
    rules = Rules(preemption=kept, checkpoint_every=2)
    assert bound_of(fair_styles.evicts_for_the_starving, rules=rules) == f"5 * Q + 6 * {OTHERS}"
    assert proof_of(machine_of(fair_styles.takes_turns, rules=rules)).verdict is Verdict.UNKNOWN


@pytest.mark.slow
def test_a_monitor_that_holds_only_in_the_scope_does_not_cost_the_proof():
    asked = {NAME: {}, "bounded-wait": {"ticks": 4}}
    report = schedproof.check(fcfs, gpus=4, scope=SCOPE, properties=asked)
    assert (report["bounded-wait"].verdict, report[NAME].verdict) == ("holds", "proved")
    assert not any("no proof" in note for note in report[NAME].notes)


def test_the_result_has_the_bound_its_premises_and_the_exact_waits():
    policy = partial(drain, threshold=2)
    result = schedproof.check(policy, gpus=4, scope=SCOPE, properties=[NAME])[NAME]
    assert (result.verdict, result.ok, result.wait_bound) == ("proved", True, f"1 + {OTHERS}")
    assert result.scope.startswith("any number of jobs") and "priorities {0, 2}" in result.scope
    assert max(result.worst_wait.values()) == 5
    assert result._found.proof_sketch[0] == "Call a job overdue once it has waited 2 ticks."
    assert result._found.bound_in_scope == "where a replayed run reaches the bound"


@pytest.mark.slow
def test_a_bound_that_explore_refutes_is_a_fault(monkeypatch):
    monkeypatch.setattr(Ranking, "wait_bound", "Q - 1")
    with pytest.raises(InternalFault, match="explore finds a longer one"):
        schedproof.check(fcfs, gpus=4, scope=SCOPE, properties=[NAME])


@pytest.mark.parametrize(
    "name",
    cases(sorted({*policies_in(starving)} - {"backfills_a_tick_too_long"}), {"forgets_wide_jobs"}),
)
def test_starvation_beyond_small_scopes_is_found_and_never_proved(name):
    machine = machine_of(getattr(starving, name))
    assert worst_wait(machine) is not None
    finding = proof_of(machine)
    assert (finding.verdict, finding.wait_bound) == (Verdict.UNKNOWN, None)
    assert "the oldest job, once it has waited long" in finding.reason
    assert judge(machine, NAME, finding.beyond_scope, beyond_scope=True)


@pytest.mark.slow
def test_a_reservation_that_slips_is_not_proved():
    policy = starving.backfills_a_tick_too_long
    assert proof_of(machine_of(policy)).verdict is Verdict.UNKNOWN
    machine = base_machine(policy, gpus=21, scope=SCOPE)
    start, lap = (Submit(1, 20), Tick(), Submit(21, 1)), (Submit(1, 20), Tick())
    run = Run(machine.initial, start + lap * 30, len(start + lap * 29))
    assert judge(machine, NAME, run, beyond_scope=True)


@pytest.mark.slow
def test_a_lasso_beyond_the_scope_is_a_warning():
    policy = starving.backfills_in_a_crowd
    result = schedproof.check(policy, gpus=4, scope=SCOPE, properties=[NAME])[NAME]
    assert result.verdict == "holds"
    assert result.warnings[0].startswith("no-starvation is violated beyond the scope")


def guess(monkeypatch, **changes):
    found = rankings._Search.best
    monkeypatch.setattr(rankings._Search, "best", lambda self: found(self)._replace(**changes))


WRONG_GUESSES = {
    "impatient": (drain, {"patience": Patience(3)}),
    "negative": (drain, {"patience": Patience(5, -1)}),
    "no clocks": (drain, {"clocks": ()}),
    "at once": (drain, {"service": Service.AT_ONCE}),
    "after elders": (drain, {"service": Service.AFTER_ELDERS}),
    "when clear": (drain, {"service": Service.WHEN_CLEAR}),
    "not only the first": (fair_styles.guards_the_head, {"only_first": False}),
    "never interrupted": (fair_styles.takes_turns, {"interrupted": False}),
    "setbacks in turn": (drain, {"set_back_to": Field("number", ((2, False),))}),
    "no sized field": (fair_styles.shortest_with_aging, {"sized": ()}),
    "too small a share": (fair_styles.narrowest_with_aging, {"patience": Patience(99, 0, 1)}),
}


@pytest.mark.parametrize("name", cases(WRONG_GUESSES, {"impatient"}))
def test_a_ranking_that_is_guessed_wrongly_gives_no_proof(monkeypatch, name):
    policy, changes = WRONG_GUESSES[name]
    guess(monkeypatch, **changes)
    assert proof_of(machine_of(policy)).verdict is Verdict.UNKNOWN


@pytest.mark.slow
@pytest.mark.parametrize(("part", "reason"), [("sized", "longest work"), ("weight", "the pool")])
def test_the_fields_that_a_ranking_names_are_checked(monkeypatch, part, reason):
    names = [field.name for field in fields(Job)]
    need, duration = (Field("number", ((names.index(x), False),)) for x in ("need", "duration"))
    guess(monkeypatch, **{part: (need,) if part == "sized" else duration})
    assert reason in proof_of(machine_of(fcfs)).reason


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


def desk(*, joins_last=True, clock_rate=1, effort=1, forgets=False, opens=True, most=0):
    """Event 0 serves the first ticket, and event 1 issues one. A line over `most` is not served."""

    def serve(state: Desk, event: int) -> Desk:
        if event == 1:
            old = tuple(replace(t, left=2) for t in state.line) if forgets else state.line
            new = (Ticket(state.next_id),)
            return (
                Desk(old + new if joins_last else new + old, state.next_id + 1) if opens else state
            )
        line = [
            replace(ticket, left=ticket.left - effort, served=True)
            if place == 0 and not 0 < most < len(state.line)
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


def test_a_job_that_comes_only_after_a_long_warm_up_is_still_a_job():
    def step(state, event):
        warmth, left = state
        return (warmth, 2) if event else (min(warmth + 1, 40), max(left - 1, 0))

    def enabled(state, event):
        return event == 0 or state == (40, 0)

    machine = Machine(
        initial=(0, 0),
        events=(0, 1),
        tick=0,
        step=step,
        enabled=enabled,
        live=lambda state: (1,) if state[1] > 0 else (),
        properties={NAME: Drains(lambda state: max(state[1], 0))},
        family=Family(starts=lambda state: state == (0, 0), enabled=enabled, scope="any"),
    )
    assert proof_of(machine).verdict is Verdict.PROVED


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"joins_last": False}, "could not show"),
        ({"clock_rate": 0}, "job works, or waits"),
        ({"effort": 0}, "job works, or waits"),
        ({"most": 9}, "lowers the work"),
        ({"forgets": True}, "only a tick changes a job"),
        ({"opens": False}, "no run was found with a job"),
    ],
)
def test_each_law_of_the_queue_is_checked(flaw, reason):
    finding = proof_of(desk(**flaw))
    assert finding.verdict is Verdict.UNKNOWN and reason in finding.reason
