"""A property means the same where jobs grow or move, and where there are kinds or trees."""

from dataclasses import replace
from functools import reduce

import pytest

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.strict_predicates import strict
from schedproof.project.external.conformance import Differs
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model
from schedspec import (
    UNKNOWN,
    Admission,
    Attributes,
    Decision,
    EveryJobLeaves,
    EvictedPinned,
    GpuKind,
    Grant,
    Kind,
    Layout,
    Lease,
    Leases,
    Preemption,
    Resources,
    Rules,
    Scope,
    Speeds,
    Submit,
    Tenant,
    base_machine,
)
from schedspec.events import ATTRIBUTES
from schedspec.features import preemption
from schedspec.policies import fcfs, first_fit, preemptive_priority
from schedspec.properties.gangs import TornGang
from schedspec.properties.inheritance import NotInherited
from schedspec.properties.inversion import Inversion
from schedspec.properties.saved_work import WrongWorkKept
from schedspec.properties.setting import Vacuous
from schedspec.properties.shares import NotReclaimed, UnfairShare
from schedspec.properties.timeliness import WaitedTooLong
from schedspec.properties.waste import CrampedJob, IdleGpus, NeedlessEviction
from specimens import T

TREE = (
    Tenant(guarantee=2, name="research"),
    Tenant(name="vision", parent=0),
    Tenant(name="speech", parent=0),
    Tenant(name="product"),
)
PICKS = """\
from schedspec import Grant

def old(view):
    return [Grant(j, 1 + j.running) if view.elastic else j for j in view.jobs]

def new(view):
    is_alike = view.elastic and not all(j.running for j in view.jobs)
    return old(view) if is_alike else old(view)[::-1]
"""


def played(policy, *events, gpus, also=(), among=None, **rules):
    """A machine whose scope has just the jobs of these events, and its state after them."""
    requests = [event for event in events if isinstance(event, Submit)]
    kinds = [Kind(**{a.plural: [getattr(each, a.name)] for a in ATTRIBUTES}) for each in requests]
    scope = Scope(jobs=len(requests), kinds=kinds)
    machine = base_machine(
        policy, gpus=gpus, scope=scope, rules=Rules(**rules), also=also, among=among
    )
    return machine, reduce(machine.step, events, machine.initial)


def by_priority(view):
    """Pinned jobs keep their GPUs, but inherit nothing. Each job takes all that it can use."""
    run = [Grant(job, job.gpus) for job in view.jobs if job.pinned and job.running]
    for job in sorted(view.jobs, key=lambda job: -job.priority):
        with_it = [*run, Grant(job, max(job.need, job.most))]
        has_cpu = not view.resources or (
            sum(each.job.resources.cpu for each in with_it) <= view.resources.cpu
        )
        if sum(each.gpus for each in with_it) <= view.gpus and has_cpu:
            run = run if job.pinned and job.running else with_it
    run.sort(key=lambda each: -each.job.priority)
    return run if view.elastic else [each.job for each in run]


@pytest.mark.parametrize(("pinned", "error"), [(True, EvictedPinned), (False, NeedlessEviction)])
def test_to_send_a_job_where_there_is_no_room_is_to_evict_it(pinned, error):
    def to_node_0(view):
        return Decision(view.jobs, leases=[Lease(job.id, 0, 1) for job in view.jobs if job.running])

    kinds, job = (GpuKind("fast", 1, speed=2), GpuKind("slow", 1)), Submit(1, 9, pinned=pinned)
    settings = {"gpus": 2, "gpu_kinds": kinds, "also": ["minimal-eviction"]}
    assert played(to_node_0, job, T, T, **settings)[1].jobs[0].running
    with pytest.raises(error):
        played(to_node_0, job, job, T, T, **settings)


def test_a_job_keeps_its_bound_when_its_need_grows():
    urgent, bound = Submit(2, 1, priority=1), {"bounded-wait": {"ticks": {1: 1}}}
    start = (Submit(1, 2, growth=1), T, urgent, T)
    played(preemptive_priority, *start, gpus=2, also=bound)
    with pytest.raises(WaitedTooLong):
        played(preemptive_priority, *start, urgent, T, gpus=2, also=bound)


def test_the_guarantee_of_a_parent_covers_the_jobs_below_it():
    vision, speech, product = (Submit(1, 2, tenant=tenant) for tenant in (1, 2, 3))
    settings = {"gpus": 2, "tenants": TREE, "also": ["reclaim"]}
    played(fcfs, vision, vision, speech, product, T, **settings)
    with pytest.raises(NotReclaimed):
        played(fcfs, vision, product, speech, T, **settings)


def test_to_ask_of_a_parent_is_to_ask_of_the_jobs_below_it():
    jobs = [Submit(1, 2, tenant=tenant) for tenant in (1, 2, 3)]
    settings = {"gpus": 2, "tenants": TREE, "among": {"tenant": [0]}, "also": ["fair-share"]}
    machine, state = played(fcfs, *jobs, **settings)
    assert list(map(machine.properties["no-starvation"].among, state.jobs)) == [True, True, False]
    assert "fair-share of tenants without children" in machine.scope


@pytest.mark.parametrize("nodes", [(), (2,), (1, 1)])
def test_an_elastic_job_that_could_have_shrunk_is_not_evicted(nodes):
    def newest(view):
        return [Grant(job, max(job.need, job.most)) for job in view.jobs[-1:]]

    settings = {"gpus": 2, "nodes": nodes, "also": ["minimal-eviction"]}
    played(newest, Submit(1, 9, most=2), T, Submit(2, 1), T, **settings)
    with pytest.raises(NeedlessEviction):
        played(newest, Submit(1, 9, most=2), T, Submit(1, 1), T, **settings)


def test_saved_work_is_checked_of_unknown_lengths_or_refused(monkeypatch):
    events = (Submit(1, UNKNOWN), T, Submit(1, UNKNOWN, priority=1), T)
    settings = {"gpus": 1, "preemption": Preemption.RESTART, "also": ["saved-work"]}
    with pytest.raises(Vacuous):
        played(preemptive_priority, *events, **settings)
    played(preemptive_priority, *events, admission=Admission(longest=3), **settings)
    monkeypatch.setattr(preemption, "grown", lambda old, new, rules: old)
    with pytest.raises(WrongWorkKept):
        played(preemptive_priority, *events, admission=Admission(longest=3), **settings)


@pytest.mark.parametrize(("elsewhere", "is_free"), [(0, False), (1, True)])
def test_gpus_of_a_kind_that_it_cannot_use_free_no_job_from_a_circular_wait(elsewhere, is_free):
    def one_each(view):
        return [Grant(job, 1) for job in view.jobs]

    job, kinds = Submit(2, 1, speeds=Speeds(a=1, b=elsewhere)), (GpuKind("a", 2), GpuKind("b", 2))
    settings = {"gpu_kinds": kinds, "partial_grants": True, "also": ["no-circular-wait"]}
    machine, state = played(one_each, job, job, T, gpus=4, **settings)
    assert machine.properties["no-circular-wait"].predicate(state) is is_free


def test_an_elastic_job_in_the_scope_excuses_no_torn_gang():
    events = (Submit(2, 2), Submit(1, 2, most=2), T)
    settings = {"gpus": 2, "nodes": (1, 1), "also": ["gang-atomic"]}
    played(fcfs, *events, leases=Leases(), **settings)
    with pytest.raises(TornGang):
        played(fcfs, *events, leases=Leases(transactional=False), **settings)


@pytest.mark.parametrize("scarce", ["gpus", "cpu"])
def test_a_job_depends_on_all_that_a_pinned_job_holds(scarce):
    def run(held):
        def cpu(amount):
            return Resources(cpu=amount) if scarce == "cpu" else None

        most = held if scarce == "gpus" else 0
        low = Submit(1, 9, most=most, pinned=True, slots=1, resources=cpu(held))
        middle = Submit(1, 1, priority=1, slots=1, resources=cpu(0))
        high = Submit(2, 1, priority=2, resources=cpu(2))
        settings = {"gpus": 4, "slots": 1, "resources": cpu(4), "also": ["inheritance"]}
        played(by_priority, low, T, middle, high, T, **settings)

    run(held=1)
    with pytest.raises(NotInherited):
        run(held=3)


def test_no_scope_promises_that_a_job_of_unknown_length_keeps_to_its_estimate():
    scope = Scope(jobs=1, needs=[1], durations=[UNKNOWN], estimates=[2], overruns=False)
    with pytest.raises(ValueError, match="may overrun"):
        base_machine(fcfs, gpus=1, scope=scope)


def test_to_choose_an_urgent_job_and_make_no_room_for_it_is_an_inversion():
    low, high = (Submit(1, 9, priority=each, speeds=Speeds(a=1, b=0)) for each in (0, 1))
    kinds = (GpuKind("a", 1), GpuKind("b", 1))
    settings = {"gpus": 2, "gpu_kinds": kinds, "also": ["no-inversion"]}
    played(fcfs, high, T, low, T, **settings)
    with pytest.raises(Inversion):
        played(fcfs, low, T, high, T, **settings)
    with pytest.raises(Vacuous):
        played(fcfs, low, gpus=2, gpu_kinds=kinds, also=["fastest-free"])


def test_to_grant_more_than_can_be_placed_conserves_no_work():
    settings = {"gpus": 4, "nodes": (2, 2), "also": ["work-conserving"]}
    played(by_priority, Submit(1, 9, most=2, layout=Layout.ONE_NODE), T, **settings)
    with pytest.raises(IdleGpus):
        played(by_priority, Submit(1, 9, most=3, layout=Layout.ONE_NODE), T, **settings)


A_AND_B = {"gpus": 4, "gpu_kinds": (GpuKind("a", 2), GpuKind("b", 2))}
ON_A, ON_B, ON_EITHER = Speeds(a=1, b=0), Speeds(a=0, b=1), Speeds(a=1, b=1)


def test_a_nominated_job_claims_no_gpus_of_a_kind_that_it_cannot_use():
    picky, easy = Submit(2, 9, speeds=ON_A), Submit(2, 9, speeds=ON_EITHER)
    played(first_fit, picky, picky, picky, T, also=["work-conserving"], **A_AND_B)
    with pytest.raises(IdleGpus):
        played(first_fit, picky, picky, easy, T, also=["work-conserving"], **A_AND_B)


def test_a_nominated_job_claims_no_node_that_is_too_small_for_it():
    small, wide = (Submit(need, 9, layout=Layout.ONE_NODE) for need in (1, 2))
    settings = {"gpus": 3, "nodes": (2, 1), "also": ["work-conserving"]}
    with pytest.raises(IdleGpus):
        played(first_fit, small, wide, small, T, **settings)
    # Where it could use either node, the idle GPUs are its own.
    halves = {**settings, "gpus": 6, "nodes": (3, 3)}
    played(first_fit, wide, wide, wide, small, T, **halves)


def test_a_nominated_job_keeps_no_elastic_job_off_gpus_that_it_cannot_use():
    holder, nominee = (Submit(need, 9, speeds=ON_A) for need in (2, 1))
    elastic = Submit(1, 9, most=2, speeds=ON_B)
    with pytest.raises(CrampedJob):
        played(first_fit, holder, nominee, elastic, T, also=["work-conserving"], **A_AND_B)


def test_to_evict_for_a_job_that_cannot_use_the_gpus_is_needless():
    low, high = Submit(2, 9, speeds=ON_B), Submit(2, 9, priority=1, speeds=ON_A)
    settings = {"also": ["minimal-eviction"], **A_AND_B}
    played(preemptive_priority, replace(low, speeds=ON_A), T, high, high, T, **settings)
    with pytest.raises(NeedlessEviction):
        played(preemptive_priority, low, T, high, high, T, **settings)


def test_a_nominated_job_excuses_no_inversion_on_gpus_that_it_cannot_use():
    top = [Submit(need, 9, priority=2, speeds=ON_A) for need in (2, 1)]
    middle, low = Submit(2, 9, priority=1, speeds=ON_B), Submit(1, 9, speeds=ON_B)
    with pytest.raises(Inversion):
        played(by_priority, *top, middle, low, T, also=["no-inversion"], **A_AND_B)


def test_a_pinned_job_inherits_from_the_tick_in_which_it_starts():
    low, middle = Submit(1, 9, pinned=True, slots=1), Submit(1, 9, priority=1, slots=1)
    high, top = Submit(3, 9, priority=2), Submit(1, 9, priority=3)
    settings = {"gpus": 3, "slots": 1, "also": ["inheritance"]}
    played(by_priority, top, replace(high, need=2), middle, low, T, **settings)
    with pytest.raises(NotInherited):
        played(by_priority, top, high, middle, low, T, **settings)


def test_a_tenant_uses_all_the_gpus_of_its_elastic_jobs():
    wide, small, other = Submit(1, 9, most=2), Submit(1, 9), Submit(2, 1, tenant=1)
    settings = {"gpus": 2, "tenants": (Tenant(), Tenant()), "also": ["fair-share"]}
    played(by_priority, wide, small, T, other, **settings)
    with pytest.raises(UnfairShare):
        played(by_priority, wide, replace(small, tenant=1), T, **settings)


def test_attributes_that_are_equal_but_differ_are_refused():
    one, true = (Submit(1, 1, attributes=Attributes(spot=value)) for value in (1, True))
    with pytest.raises(ValueError, match="of one type"):
        played(fcfs, one, true, gpus=1)


@pytest.mark.parametrize(
    ("settings", "scope"),
    [
        ('gpu_kinds = [{name = "a", gpus = 1, speed = 2}, {name = "b", gpus = 3}]', "mosts = [0]"),
        ("nodes = [3, 1]", 'mosts = [2]\nlayouts = ["one-node"]'),
    ],
)
def test_policies_do_not_conform_if_another_job_has_first_pick(tmp_path, settings, scope):
    (tmp_path / "picks.py").write_text(PICKS)
    (tmp_path / "m.toml").write_text(
        f'policy = "picks.py:new"\nconforms-to = "picks.py:old"\ngpus = 4\n{settings}\n'
        f"[scope]\njobs = 2\nneeds = [1]\ndurations = [9]\n{scope}"
    )
    with assemble(read_model(tmp_path / "m.toml")) as assembly:
        machine, job = assembly.machine, assembly.machine.events[1]
        reduce(machine.step, [job, T, T], machine.initial)
        with pytest.raises(Differs):
            reduce(machine.step, [job, job, T, T], machine.initial)


def test_served_must_answer_with_a_bool():
    machine, state = played(fcfs, Submit(1, 2), gpus=1)
    careless = {"leaves": EveryJobLeaves(served=lambda job: [job.running])}
    with pytest.raises(MachineFault, match="not a bool"):
        strict(replace(machine, properties=careless)).properties["leaves"].served(state.jobs[0])
