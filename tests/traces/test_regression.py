from functools import partial

import pytest

from schedproof.kernel.replay.judge import judge
from schedproof.project.traces import itf
from schedproof.project.traces.regression import regress, replay
from schedspec.policies import easy, fcfs, first_fit
from specimens import T, crashes_at_three, everyone, patient, pool, run_of, starving_run


def trace_of(folder, machine, property, run):
    path = folder / "it.itf.json"
    itf.write(path, machine, judge(machine, property, run), model=folder / "it.toml")
    return itf.read(path)


@pytest.fixture
def starvation(tmp_path):
    machine = pool(first_fit)
    return trace_of(tmp_path, machine, "no-starvation", starving_run(machine))


def test_the_fault_shows_until_it_is_repaired(starvation):
    assert regress(pool(first_fit), starvation).violation.victim == 1
    for repaired in (fcfs, easy, partial(patient, limit=3), partial(patient, limit=200)):
        result = regress(pool(repaired), starvation)
        assert (result.violation, result.other, result.settled) == (None, None, True)


def test_disabled_events_are_skipped(starvation):
    result = regress(pool(first_fit, jobs=2), starvation)
    assert (result.violation, result.settled) == (None, True)
    assert result.skipped and "skipped" in result.summary


def test_a_fault_that_needs_more_laps_now_still_shows(starvation):
    def relents_for_a_while(view):
        blocked = any(5 <= job.waited <= 6 and job.need == 8 for job in view.jobs)
        return [job for job in view.jobs if job.need == 1][:1] if blocked else first_fit(view)

    violation = regress(pool(relents_for_a_while), starvation).violation
    assert violation.victim == 1
    assert len(violation.run.events) > 14


def test_a_run_that_shows_nothing_is_not_settled(starvation):
    endless = regress(pool(partial(patient, limit=10**9)), starvation)
    assert (endless.violation, endless.settled) == (None, False)
    assert "no state recurred" in endless.summary
    crashed = regress(pool(crashes_at_three), starvation)
    assert (crashed.violation, crashed.settled, crashed.other.property) == (None, False, "no-crash")
    foreign = regress(pool(fcfs, needs=(3,)), starvation)
    assert (foreign.violation, foreign.settled) == (None, False)


def test_a_safety_trace(tmp_path):
    machine = pool(everyone)
    trace = trace_of(tmp_path, machine, "capacity", run_of(machine, [(1, 1), (8, 1), T]))
    assert regress(machine, trace).violation.property == "capacity"
    assert regress(pool(fcfs), trace).summary == "no longer violates capacity"
    assert replay(machine, trace).difference is None
    assert "event 3" in replay(pool(fcfs), trace).difference


def test_replay_insists_on_the_recorded_behaviour(starvation):
    assert replay(pool(first_fit), starvation).difference is None
    for machine, difference in [
        (pool(fcfs), "event 4, Tick(), now leads to another state"),
        (
            pool(first_fit, jobs=2),
            "event 3, Submit(need=1, duration=2), is now disabled",
        ),
        (pool(first_fit, gpus=9), "starts in another state"),
        (pool(crashes_at_three), "now ends the run: no-crash is violated"),
        (pool(partial(patient, limit=50)), "does not violate no-starvation"),
    ]:
        assert difference in replay(machine, starvation).difference


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ('"waited": {"#bigint": "2"}', '"waited": {"#bigint": "3"}', "another state"),
        ('"victim": {\n      "#bigint": "1"', '"victim": {"#bigint": "0"', "the victim is job 1"),
        ('"loop": 4', '"loop": 5', "does not violate"),
    ],
)
def test_replay_notices_an_edited_trace(starvation, old, new, difference):
    text = starvation.path.read_text()
    assert old in text
    starvation.path.write_text(text.replace(old, new))
    assert difference in replay(pool(first_fit), itf.read(starvation.path)).difference


def test_a_field_added_since_does_not_spoil_a_trace(starvation):
    text = starvation.path.read_text()
    older = text.replace(', "held": {"#bigint": "0"}', "")
    starvation.path.write_text(older.replace(', "priority": {"#bigint": "0"}', ""))
    assert older != text
    assert replay(pool(first_fit), itf.read(starvation.path)).difference is None
