"""Forgetting, packing again and giving way change what is stored, and no answer."""

from dataclasses import replace
from typing import NamedTuple

import pytest

from schedproof.kernel import search
from schedproof.kernel.findings import GAVE_WAY, Options
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.search import native_space, reductions
from schedproof.kernel.search.observations import lowered_step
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


class Dial(NamedTuple):
    limit: int = 3
    steady: int = 7
    lap: int = 0
    level: float = 1.0
    reading: int = 0


def turned(dial, event):
    lap = 0
    for lap in range(dial.limit):  # noqa: B007
        pass
    level = dial.level + 2**-50 if dial.level == 1.0 else dial.level
    return Dial(dial.limit, event, lap, level, dial.steady + dial.lap + (dial.level > 1.0))


def test_only_fields_that_nothing_changes_are_taken_for_constants():
    """A loop's index and the low half of a float change with no operation of their own."""
    rules = {"low": Always(lambda dial: dial.reading < 10)}
    machine = Machine(initial=Dial(), events=[7], step=turned, properties=rules)
    plan = reductions.plan_for(machine, lowered_step(machine), reduce=True)
    assert plan.constants == {0: 3, 1: 7}
    (low,) = search.check(machine, list(rules), Options())
    assert not low.notes and len(low.counterexample.events) == 2
    other = replace(machine, events=[7, 8])
    assert reductions.plan_for(other, lowered_step(other), reduce=True).constants == {0: 3}
