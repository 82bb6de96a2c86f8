import json
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pytest

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.finite_system import (
    AlikeStatesDiffer,
    Broken,
    DroppedFieldRead,
    FiniteSystem,
    Moved,
    Undecided,
)
from schedspec import Machine, NeverRaises, Preemption, Serial
from schedspec.policies import fcfs, first_fit, greedy_srpt
from specimens import crashes_at_three, everyone, longest_wait_first, patient, pool, shop


def search(machine, reduce=True, limit=0, most=1_000_000):
    """The keys, and every outcome that is no move."""
    with FiniteSystem(machine, reduce=reduce) as system:
        system.saturate_at(limit)
        while True:
            try:
                keys, others = [system.start().key], []
                seen = set(keys)
                for key in keys:
                    for outcome in system.outcomes(key):
                        if not isinstance(outcome, Moved):
                            others.append(outcome)
                        elif outcome.key not in seen and len(seen) < most:
                            seen.add(outcome.key)
                            keys.append(outcome.key)
                return keys, others, system.notes
            except DroppedFieldRead:
                continue


@pytest.mark.parametrize(
    ("policy", "jobs", "states"),
    [
        (fcfs, 3, 3_769),
        (first_fit, 3, 4_165),
        (greedy_srpt, 3, 4_241),
        pytest.param(fcfs, 4, 45_945, marks=pytest.mark.slow),
        pytest.param(first_fit, 4, 57_399, marks=pytest.mark.slow),
        pytest.param(greedy_srpt, 4, 58_893, marks=pytest.mark.slow),
    ],
)
def test_state_counts_agree_with_other_model_checkers(policy, jobs, states):
    keys, others, _ = search(pool(policy, 8, jobs, (1, 2, 4, 8), (1, 2, 3)), reduce=False)
    assert (len(keys), others) == (states, [])


def test_a_field_costs_states_only_once_it_is_read():
    def by_priority(view):
        return sorted(view.jobs, key=lambda job: job.priority)[:1]

    plain = len(search(pool(fcfs, jobs=2))[0])
    assert len(search(pool(fcfs, jobs=2, priorities=(0, 1)))[0]) == plain
    assert len(search(pool(by_priority, jobs=2, priorities=(0, 1)))[0]) > 2 * plain


def test_a_read_cannot_be_swallowed():
    def sly(view):
        try:
            urgent = [job for job in view.jobs if job.priority > 0]
        except BaseException:
            urgent = []
        return view.jobs if urgent else fcfs(view)

    _, others, _ = search(pool(sly, jobs=2, priorities=(0, 1)))
    assert {outcome.property for outcome in others} == {"capacity"}


def test_a_dropped_field_that_flows_into_a_kept_one_is_read():
    machine = pool(greedy_srpt, 1, 2, (1,), (1, 2, 3), preemption=Preemption.RESTART)
    resumed = pool(greedy_srpt, 1, 2, (1,), (1, 2, 3))
    assert len(search(machine)[0]) > len(search(resumed)[0])


def test_a_threshold_is_undecided_only_below_it():
    machine = pool(partial(patient, limit=3), jobs=3)
    _, others, _ = search(machine, limit=2)
    assert {(type(o), o.mutual) for o in others} == {(Undecided, False)}
    assert "specimens.py:" in others[0].where
    assert search(machine, limit=3)[1] == []


def test_two_saturated_counters_compared_say_so():
    _, others, _ = search(pool(longest_wait_first, jobs=2))
    assert others and all(outcome.mutual for outcome in others)


def test_moves_tell_what_became_of_each_job():
    machine = pool(fcfs, needs=(8,), durations=(1,))
    with FiniteSystem(machine, reduce=False) as system:
        while True:
            try:
                one = system.outcomes(system.start().key)[1]
                two = system.outcomes(one.key)[1]
                tick = system.outcomes(two.key)[0]
                break
            except DroppedFieldRead:
                continue
    assert (two.positions, two.waited, two.arrivals) == ((0,), (False,), ((1, 8),))
    assert (tick.positions, tick.waited, tick.arrivals) == ((-1, 0), (False, True), ())
    assert tick.key == one.key


@pytest.mark.parametrize(
    ("machine", "broken"),
    [(pool(everyone), "capacity"), (pool(crashes_at_three), "no-crash"), (shop(True, 2), "roomy")],
)
def test_a_run_ends_with_the_property_that_it_breaks(machine, broken):
    _, others, _ = search(machine)
    assert {(type(o), o.property) for o in others} == {(Broken, broken)}


def test_a_machine_that_is_no_scheduler_is_finite():
    assert len(search(shop(True))[0]) == 8  # four lengths of queue, with and without flags


class Registry(NamedTuple):
    open: frozenset[Serial] = frozenset()
    parents: dict[Serial, Serial] | None = None
    last: Serial = -1
    fresh: Serial = 0


def test_serials_are_ranked_in_sets_dicts_and_named_tuples():
    def step(state, event):
        if event == "close":
            return state._replace(open=frozenset(sorted(state.open)[1:]))
        new = state.fresh
        return Registry(state.open | {new}, {new: state.last}, new, new + 1)

    machine = Machine(
        initial=Registry(),
        events=("open", "close"),
        step=step,
        enabled=lambda state, event: event == "close" or len(state.open) < 2,
        properties={"calm": NeverRaises()},
    )
    keys, others, notes = search(machine, most=100)
    assert (len(keys), others, notes) == (6, [], [])


def test_arithmetic_on_ids_turns_renumbering_off():
    def even_first(view):
        return sorted(view.jobs, key=lambda job: job.id % 2)[:1]

    keys, _, notes = search(pool(even_first, jobs=2), most=300)
    assert len(keys) == 300
    assert "test_system.py" in notes[0] and "Job.id" in notes[0]


def set_order(view):
    first = next(iter({job.id for job in view.jobs}), None)
    return [job for job in view.jobs if job.id == first]


def looks_up_a_constant(view):
    return view.jobs if 40 in {job.id for job in view.jobs} else fcfs(view)


def counts_in_a_file(view, *, file):
    file.write(b".")
    return view.jobs[: file.tell() % 2]


def test_hidden_state_is_caught_by_the_audit(tmp_path):
    refusal = pytest.raises(AlikeStatesDiffer, match="two results")
    with (tmp_path / "calls").open("wb") as file, refusal:
        search(pool(partial(counts_in_a_file, file=file), jobs=2))


@pytest.mark.parametrize("policy", [set_order, looks_up_a_constant])
def test_a_set_that_shows_the_values_of_ids_turns_renumbering_off(policy):
    keys, _, notes = search(pool(policy, jobs=2), most=300)
    assert len(keys) == 300 and "Job.id" in notes[0]


PINNED = {12: "first"}


@pytest.mark.parametrize(
    "trigger",
    [
        lambda job: job.id in {12, 13},
        lambda job: PINNED.get(job.id),
        lambda job: {12: True}.get(job.id),
        lambda job: hash(job.id) == 12,
    ],
)
def test_code_that_could_see_through_a_stand_in_gets_real_integers(trigger):
    def policy(view):
        return view.jobs if any(map(trigger, view.jobs)) else fcfs(view)

    _, others, notes = search(pool(policy, jobs=3, needs=(8,), durations=(2,)), most=400)
    assert {outcome.property for outcome in others} == {"capacity"}
    assert "may never run out" in notes[0]


def test_code_that_refuses_stand_ins_gets_real_integers():
    def by_text(view):
        return sorted(view.jobs, key=lambda job: json.dumps(job.priority))[:1]

    keys, others, _ = search(pool(by_text, jobs=2, priorities=(0, 1)))
    assert (len(keys) > 50, others) == (True, [])


def test_a_set_that_is_only_searched_is_fine():
    def by_membership(view):
        chosen = {job.id for job in fcfs(view)}
        return [job for job in view.jobs if job.id in chosen]

    assert len(search(pool(by_membership, jobs=3))[0]) == len(search(pool(fcfs, jobs=3))[0])


def test_a_faulty_machine_is_reported_with_its_line():
    with pytest.raises(MachineFault, match=r"test_system\.py:\d+: AttributeError"):
        search(replace(shop(True), identity=lambda ticket: ticket.number))
