"""The library of runs: a bound in a few lines, and never a false one."""

from dataclasses import replace
from functools import partial
from inspect import signature

import pytest

from any_size.proving import prove
from schedproof.guessing.prove import theorems
from schedproof.guessing.prove.diagnosis import false_step
from schedproof.guessing.templates.loops import STATED_ALONE
from schedproof.inputs import BadInput
from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.kernel.cpython.watchdog import Watchdog
from schedproof.kernel.findings import Options
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.interpreter import Raised, interpret
from schedproof.kernel.ir.types import INT
from schedproof.kernel.python import lower
from schedproof.kernel.theorems.proof import claim_of
from schedproof.kernel.theorems.trial import Trial
from schedspec import Decision, Submit, Tick, initial_state
from schedspec.runs import running_jobs_fit

BOUND = """
from schedproof.proofs import reachable, served_in_turn
from schedspec import State
from schedspec.runs import *

def patient(view):
    chosen = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in chosen)
    for job in view.jobs:
        if job.running:
            continue
        if job.need <= free:
            chosen.append(job)
            free -= job.need
        elif {stops}:
            break
    return chosen

def any_run(gpus: int, longest: int, limit: int, history: History) -> State:
    return run(gpus, history, patient, limit)

def on_time(longest, limit, result):
    return all(job.waited <= {extra} + (limit - 1) * longest for job in result.jobs)

given = [positive_sizes, requests_fit]
theorem("bound", about=any_run, given=given, then=[on_time], loops=[{loop}])
"""


def bound(stated, stops="job.waited >= 500", extra=499, loop="served_in_turn(500)"):
    return stated(BOUND.format(stops=stops, extra=extra, loop=loop))


def test_a_bound_needs_only_the_patience(stated):
    assert theorems.check(bound(stated), Options()).finding.verdict == "proved"


@pytest.mark.parametrize(
    ("change", "step"),
    [
        ({"extra": 498}, "the conclusion on_time"),
        pytest.param(
            {"stops": "job.waited >= 500 and len(view.jobs) < 10"},
            "nothing_overtakes_the_overdue",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            {"loop": "served_in_turn(500, rate=2)"}, "waiting_means_work", marks=pytest.mark.slow
        ),
    ],
)
def test_a_false_bound_fails_at_the_step_that_is_false(stated, change, step):
    assert step in prove(claim_of(bound(stated, **change)), 600, STATED_ALONE).failed.title


def test_too_little_patience_is_shown_on_a_real_run(stated):
    history = [Submit(1, 9), Submit(2, 1), Tick(), Submit(1, 1), Tick()]
    inputs = {"gpus": 2, "longest": 9, "limit": 3, "history": history}
    theorem = replace(bound(stated, loop="served_in_turn(lambda limit: limit - 2)"), witness=inputs)
    with Watchdog() as watchdog:
        wrong = false_step(Trial(theorem, watchdog), [inputs])
    assert wrong.startswith("the lemma `nothing_overtakes_the_overdue`")


def test_a_failure_inside_a_loop_shows_the_state_that_is_to_be_ruled_out(stated):
    theorem = bound(stated, loop="reachable(every_job_fits)")
    failed = prove(claim_of(theorem), guesses=STATED_ALONE).failed
    assert failed.title == "OverCapacity is never raised"
    assert not running_jobs_fit(failed.values["gpus"], failed.values["state"])


@pytest.mark.parametrize(
    ("patience", "message"),
    [("2.5", "'patience' must be an int"), ("lambda limt: 1", "takes 'limt'")],
)
def test_a_bad_patience_is_refused(stated, patience, message):
    with pytest.raises(BadInput, match=message):
        bound(stated, loop=f"served_in_turn({patience})")


def counting(view, step=1, *, memory=7):
    return Decision([], memory + step)


def forgetful(view, memory):
    return []


@pytest.mark.parametrize(
    "first_memory",
    [
        lambda n: initial_state(n, policy=counting).memory,
        lambda n: initial_state(n, policy=partial(counting, step=n)).memory,
        lambda n: initial_state(n, policy=lambda view, memory=n + 1: []).memory,
        lambda n: initial_state(n, policy=lambda view: view.jobs[:n]).memory,
        lambda n: initial_state(n, policy=lambda view, *memory: []).memory,
        lambda n: initial_state(n, policy=forgetful).memory,
        lambda n: initial_state(n, policy=lambda view, memory: []).memory,
    ],
)
def test_the_initial_state_compiles_to_what_cpython_gives(first_memory):
    def outcome(function):
        try:
            return function(3)
        except (ValueError, Raised) as error:
            return error.error if isinstance(error, Raised) else type(error)

    program = lower(first_memory, [INT])
    assert outcome(lambda n: interpret(program, [n])) == outcome(first_memory)


def test_an_obstacle_in_python_s_own_library_is_blamed_on_its_caller():
    with pytest.raises(Unsupported) as raised:
        lower(lambda n: len(signature(counting).parameters), [INT])
    assert "test_runs.py" in str(raised.value) and "inspect.py" not in str(raised.value)
    assert "`inspect.signature` is not compiled" in str(raised.value)


def test_a_theorem_about_a_run_can_be_followed_so_that_its_paper_can_be_fresh(stated):
    assert not Reach(bound(stated)).unfollowed
