"""No unfair loop counts, whichever engine offers it."""

from dataclasses import dataclass, replace

import pytest

from schedproof.guessing import fuzz, prove
from schedproof.kernel import search
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Options, Run
from schedproof.kernel.replay.judge import judge
from schedspec import (
    AgainAndAgain,
    Counter,
    Eventually,
    EveryJobLeaves,
    Machine,
    Scope,
    Submit,
    Tick,
    base_machine,
)
from schedspec.events import Fail, Return
from schedspec.policies import fcfs, first_fit
from specimens import pool

T, JOB = Tick(), Submit(1, 2)
FRAGILE = base_machine(fcfs, gpus=1, scope=Scope(jobs=1, needs=[1], durations=[2], events=["fail"]))


@pytest.mark.parametrize(
    ("loop", "assumed"),
    [((T,), "what fails comes back"), ((Return(0), Fail(0), T), "failures stop in the end")],
)
def test_a_loop_counts_only_without_the_assumption_that_it_breaks(loop, assumed):
    run = Run(FRAGILE.initial, (JOB, Fail(0), T, T, *loop), 4)
    others = {words: each for words, each in FRAGILE.assumptions.items() if words != assumed}
    assert len(others) == 1
    assert judge(FRAGILE, "no-starvation", run) is None
    assert judge(replace(FRAGILE, assumptions=others), "no-starvation", run)


def test_a_failed_worker_is_no_deadlock_where_it_can_be_repaired():
    run = Run(FRAGILE.initial, (JOB, Fail(0)))
    assert judge(FRAGILE, "deadlock-free", run) is None
    assert judge(replace(FRAGILE, assumptions={}, repairs=None), "deadlock-free", run)


@pytest.mark.parametrize("engine", [search, fuzz])
def test_with_no_repairs_the_stall_is_neither_a_violation_nor_a_pass(engine):
    (finding,) = engine.check(replace(FRAGILE, repairs=None), ["deadlock-free"], Options(runs=30))
    assert finding.verdict == "unknown" and "`repairs`" in finding.reason


def test_a_wait_with_no_bound_can_still_end():
    (finding,) = search.check(FRAGILE, ["no-starvation"], Options())
    assert (finding.verdict, finding.worst_wait) == ("holds", {1: None})
    assert "ends in every fair run" in finding.notes[0]
    assert finding.scope.endswith("assuming failures stop in the end, and what fails comes back")


def test_prove_leaves_alone_what_it_does_not_cover():
    findings = prove.check(FRAGILE, ["deadlock-free", "no-starvation"], Options())
    assert [finding.verdict for finding in findings] == ["unknown"] * 2


@dataclass(frozen=True)
class Clock:
    now: Counter = 0


def clock(goal, **assumptions):
    return Machine(
        initial=Clock(),
        events=("tick",),
        tick="tick",
        step=lambda state, event: Clock(state.now + 1),
        properties={"comes": Eventually(goal)},
        assumptions=assumptions,
    )


def test_the_first_laps_do_not_speak_for_all():
    run = Run(Clock(), ("tick",), 0)
    assert judge(clock(lambda state: state.now < 0), "comes", run)
    assert judge(clock(lambda state: state.now > 10**6), "comes", run) is None
    early = AgainAndAgain(lambda state: state.now < 10**6)
    assert judge(clock(lambda state: state.now < 0, early=early), "comes", run) is None


def test_an_among_that_changes_its_answer_is_refused():
    rule = EveryJobLeaves(lambda job: not job.running)
    machine = replace(pool(first_fit, jobs=2), properties={"fickle": rule})
    with pytest.raises(MachineFault, match="`among` changes"):
        search.check(machine, ["fickle"], Options())


@pytest.mark.parametrize("engine", [search, fuzz])
def test_premises_that_nothing_meets_are_no_pass(engine):
    vacuous = {
        "among": EveryJobLeaves(lambda job: job.need == 3),
        "after": Eventually(lambda state: False, after=lambda state: len(state.jobs) > 2),
    }
    machine = replace(pool(fcfs, jobs=2), properties=vacuous)
    for finding in engine.check(machine, list(vacuous), Options(runs=10)):
        assert finding.verdict == "unknown" and f"`{finding.property}`" in finding.reason
