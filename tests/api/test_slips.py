"""Slips that would leave a check with less to do than its author meant."""

from dataclasses import replace

import pytest

import schedproof
from schedproof.testing import state_machine
from schedspec import (
    Always,
    Decision,
    EveryJobLeaves,
    Lease,
    Machine,
    Monitor,
    NeverRaises,
    Rules,
    Scope,
    base_machine,
)
from schedspec.policies import fcfs

SCOPE = Scope(jobs=2, needs=[1, 2], durations=[1])
COUNTER = Machine(
    initial=0,
    events=("up",),
    step=lambda count, event: min(count + 1, 2) if event == "up" else count,
    properties={"small": Always(lambda count: count < 3)},
)
AGEING = Machine(
    initial=(("job", 0),),
    events=("tick",),
    tick="tick",
    step=lambda jobs, event: tuple((name, 1 - flag) for name, flag in jobs),
    live=lambda jobs: jobs,
    properties={"leaves": EveryJobLeaves()},
)


def explored(subject, **arguments):
    return schedproof.check(subject, gpus=2, scope=SCOPE, engines=["explore"], **arguments)


def monitors_of_a_loop():
    monitors = {}
    for cap in (0, 9):

        def observe(moment, memory):
            assert len(moment.holding) <= cap  # noqa: B023

        monitors[f"at-most-{cap}"] = Monitor(AssertionError, observe, terms=f"of {cap}")
    return monitors


def test_a_lease_must_name_its_job_by_id():
    def policy(view):
        run = fcfs(view)
        return Decision(run, leases=[Lease(job, 0, job.need) for job in run])

    result = explored(policy, rules=Rules(nodes=(1, 1)), properties=["no-crash"])["no-crash"]
    assert result.verdict == "violated"
    assert "Lease(job.id" in result.reason


def test_an_exception_that_holds_an_id_is_a_crash_of_the_service():
    class Forgetful:
        def __init__(self, gpus):
            self.queue, self.needs = [], {}

        def submit(self, job):
            self.queue.append(job.id)

        def schedule(self):
            return self.queue[:1]

        def finish(self, job):
            del self.needs[job.id]

    assert explored(Forgetful, properties=["no-crash"])["no-crash"].verdict == "violated"


def test_monitors_that_see_the_last_value_of_their_loop_are_refused():
    with pytest.raises(schedproof.InvalidArgument, match="last value"):
        explored(fcfs, properties=monitors_of_a_loop())
    with pytest.raises(ValueError, match="last value"):
        state_machine(base_machine(fcfs, gpus=2, scope=SCOPE, own=monitors_of_a_loop()))


def test_only_a_variable_that_the_nearest_loop_leaves_unbound_is_noted():
    for slack in (1,):
        half, whole = {}, {}
        for floor, cap in ((0, 1), (-1, 9)):
            half[f"to-{cap}"] = Always(lambda n, floor=floor: floor <= n <= cap)  # noqa: B023
            whole[f"to-{cap}"] = Always(lambda n, cap=cap: n <= cap + slack)  # noqa: B023
        noted, plain = (
            schedproof.check(replace(COUNTER, properties=each), engines=["explore"])
            for each in (half, whole)
        )
        assert ["`cap=cap`" in notice for notice in noted.notices] == [True]
        assert plain.ok
        assert not plain.notices


@pytest.mark.parametrize("engine", ["explore", "prove"])
def test_a_machine_that_never_moves_gets_a_warning(engine):
    (result,) = schedproof.check(replace(COUNTER, events="up"), engines=[engine])
    assert ["no event changes" in warning for warning in result.warnings] == [True]
    assert not schedproof.check(COUNTER, engines=[engine])["small"].warnings


def test_random_runs_note_a_record_that_leaves_by_changing():
    result = schedproof.check(AGEING, engines=["fuzz"])["leaves"]
    assert any("`identity`" in note for note in result.notes)
    with pytest.warns(UserWarning, match="`identity`"):
        state_machine(AGEING)()


def test_a_state_machine_refuses_a_tuple_of_exceptions():
    with pytest.raises(ValueError, match="not one exception class"):
        state_machine(replace(COUNTER, properties={"sound": NeverRaises((KeyError, OSError))}))
