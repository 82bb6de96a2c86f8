"""Forgetting, packing again and giving way change what is stored, and no answer."""

import pytest

from schedproof.kernel import search
from schedproof.kernel.findings import GAVE_WAY, Options
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.search import native_space, reductions
from schedproof.project.runner.inquiry import Inquiry
from schedspec import Always, Eventually, Machine
from schedspec.policies import drain
from specimens import pool


def clock(hours, **more):
    """Each hour is a state, and the last needs the widest field."""
    properties = {"wraps": Eventually(lambda hour: hour == 0), "fits": Always(lambda h: h < hours)}
    step = lambda hour, event: (hour + 1) % hours  # noqa: E731
    return Machine(initial=0, events=[0], tick=0, step=step, properties=properties | more)


def test_the_waits_of_running_jobs_are_forgotten_under_drain(monkeypatch):
    machine = pool(drain, gpus=4, jobs=3, needs=(1, 4), durations=(2, 3))
    (forgetful,) = search.check(machine, ["no-starvation"], Options())
    monkeypatch.setattr(reductions, "guesses_in", lambda *args: iter(()))
    (whole,) = search.check(machine, ["no-starvation"], Options())
    assert forgetful.worst_wait == whole.worst_wait and forgetful.states < whole.states


def rewards_a_long_wait(view):
    has_waited = any(job.running and job.waited == 3 for job in view.jobs)
    return view.jobs if has_waited and len(view.jobs) == 3 else drain(view)


@pytest.mark.parametrize("trial", [0, 1000])
def test_a_rare_look_at_what_was_forgotten_is_not_missed(trial, monkeypatch):
    monkeypatch.setattr(native_space, "TRIAL_STATES", trial)
    machine = pool(rewards_a_long_wait, gpus=4, jobs=3, needs=(4,), durations=(2, 3))
    (finding,) = search.check(machine, ["capacity"], Options())
    assert judge(machine, "capacity", finding.counterexample)


def test_a_field_that_grows_late_keeps_the_states_and_their_edges(monkeypatch):
    starts, first_key = [], native_space.NativeSpace.first_key
    monkeypatch.setattr(
        native_space.NativeSpace, "first_key", lambda *args: starts.append(1) or first_key(*args)
    )
    machine = clock(1100, never=Eventually(lambda hour: hour < 0))
    wraps, never = search.check(machine, ["wraps", "never"], Options())
    assert (wraps.verdict, wraps.states, starts) == ("holds", 1100, [1])
    assert len(never.counterexample.events) == 1100


def test_a_search_that_gave_way_goes_on_if_nothing_else_settles_it(monkeypatch):
    monkeypatch.setattr(native_space, "_STATES_TO_GIVE_WAY", 0)
    machine = clock(600)
    (brief,) = search.check(machine, ["wraps"], Options(gives_way=True))
    assert brief.verdict == "unknown" and GAVE_WAY in brief.reason
    inquiry = Inquiry(machine, lambda stage: Options())
    found = inquiry.settle(["wraps"], ["explore", "prove"], needs_waits=False)["wraps"]
    assert (found.verdict, found.states) == ("holds", 600)
