"""Jobs of unknown length, elastic and growing jobs, resources, kinds of GPU and trees."""

import pickle
import shutil
import subprocess
import sys
from functools import partial, reduce
from pathlib import Path

import pytest

import schedproof
from schedspec import (
    ENDLESS,
    UNKNOWN,
    Admission,
    Attributes,
    Cancel,
    Decision,
    Fail,
    Finish,
    GpuKind,
    Grant,
    Lease,
    Leases,
    OverCapacity,
    Preemption,
    Rejection,
    Resources,
    Rules,
    Scope,
    Speeds,
    Submit,
    Tenant,
    View,
    initial_state,
    refusal,
    step,
)
from schedspec.fitting import completed
from schedspec.policies import fcfs, preemptive_priority
from schedspec.premises import of_rules
from schedspec.tenants import entitlements
from specimens import T

ROOT = Path(__file__).parents[2]
KINDS = (GpuKind("fast", 1, speed=3), GpuKind("slow", 3))


def after(*events, policy=fcfs, gpus=4, **rules):
    requests = [event for event in events if isinstance(event, Submit)]
    rules = completed(Rules(**rules), gpus, requests)
    start = initial_state(gpus, policy=policy, rules=rules)
    return reduce(partial(step, policy=policy, rules=rules), events, start)


def all_it_can_use(view):
    return [Grant(job, min(max(job.most, job.need), view.gpus)) for job in view.jobs[:1]]


def test_a_job_of_unknown_length_stays_until_it_finishes_or_admission_stops_it():
    assert after(Submit(1), T, T, T).jobs[0].running
    assert not after(Submit(1), T, Finish(job=0)).jobs
    assert after(Submit(1), T, admission=Admission(longest=2)).jobs[0].remaining == 1
    assert not after(Submit(1), T, T, admission=Admission(longest=2)).jobs


def test_a_cancellation_goes_by_id_or_by_position():
    three = (Submit(1, 1), Submit(1, 2), Submit(1, 2), T)
    assert [job.id for job in after(*three, Cancel(job=1)).jobs] == [2]
    assert [job.id for job in after(*three, Cancel(1)).jobs] == [1]


def test_an_elastic_job_works_by_its_size():
    job = Submit(2, 50, most=5)
    assert after(job, T, policy=all_it_can_use, gpus=5).jobs[0].remaining == 48
    assert after(job, T, policy=all_it_can_use, speedups=(4, 7, 9)).jobs[0].remaining == 41
    with pytest.raises(ValueError, match="granted 4 GPUs"):
        after(Submit(1, 9, most=3), T, policy=lambda view: [Grant(view.jobs[0], 4)])
    with pytest.raises(ValueError, match="partial_grants is not set"):
        after(job, T, policy=lambda view: [Grant(view.jobs[0], 1)])


@pytest.mark.parametrize(("need", "partial_grants", "has"), [(2, False, 3), (4, True, 3)])
def test_a_gang_keeps_what_is_on_the_nodes_that_answer(need, partial_grants, has):
    events = Submit(need, 50, most=4), T, T, Fail(0), T, T
    rules = {"nodes": (1, 3), "leases": Leases(), "partial_grants": partial_grants}
    state = after(*events, policy=all_it_can_use, **rules)
    assert (state.jobs[0].gpus, state.jobs[0].running) == (has, has >= need)
    assert [(lease.node, lease.gpus) for lease in state.leases] == [(1, 3)]


def test_a_need_grows_with_work_and_shrinks_with_work_that_is_lost():
    events = Submit(1, 4, growth=1), T, T
    (job,) = after(*events).jobs
    assert (job.need, job.gpus) == (3, 2)
    for preemption, need in {Preemption.RESUME: 3, Preemption.RESTART: 1}.items():
        urgent = Submit(4, 1, priority=1), T
        state = after(*events, *urgent, policy=preemptive_priority, preemption=preemption)
        assert state.jobs[0].need == need


def test_resources_are_counted_also_while_a_job_exits():
    jobs = [Submit(1, 5, priority, resources=Resources(cpu=2)) for priority in (0, 1)]
    with pytest.raises(OverCapacity):
        after(*jobs, T, resources=Resources(cpu=3))
    rules = {"resources": Resources(cpu=3), "eviction_delay": 1}
    state = after(jobs[0], T, jobs[1], T, policy=lambda view: view.jobs[-1:], **rules)
    assert state.jobs[1].nominated


def test_a_gang_works_at_its_slowest_kind_and_keeps_off_kinds_that_it_cannot_use():
    assert after(Submit(1, 9), T, gpu_kinds=KINDS).jobs[0].remaining == 6
    assert after(Submit(4, 9), T, gpu_kinds=KINDS).jobs[0].remaining == 8
    picky = Submit(1, 9, speeds=Speeds(fast=0, slow=2))
    assert after(picky, T, gpu_kinds=KINDS).leases == (Lease(0, 1, 1),)


def test_the_policy_can_move_a_job_to_another_kind():
    def hopping(view):
        (job,) = view.jobs
        return Decision([job], leases=[Lease(job.id, job.age % 2, 1)])

    assert after(Submit(1, 9), T, T, T, policy=hopping, gpu_kinds=KINDS).jobs[0].remaining == 2


@pytest.mark.parametrize(
    ("fits", "does_not", "rules"),
    [
        (Submit(2, 3, growth=1), Submit(2, 4, growth=1), {}),
        (
            Submit(1, 1, speeds=Speeds(fast=1, slow=0)),
            Submit(2, 1, speeds=Speeds(fast=1, slow=0)),
            {"gpu_kinds": KINDS},
        ),
        (
            Submit(1, 1, resources=Resources(cpu=2)),
            Submit(1, 1, resources=Resources(cpu=3)),
            {"resources": Resources(cpu=2)},
        ),
    ],
)
def test_a_job_that_could_never_fit_is_oversized(fits, does_not, rules):
    rules = completed(Rules(reject_oversized=True, **rules), 4, [fits])
    state = initial_state(4, rules=rules)
    assert [refusal(state, job, rules) for job in (fits, does_not)] == [None, Rejection.OVERSIZED]


def test_entitlements_go_down_the_tree_to_tenants_with_work():
    tree = (Tenant(2), Tenant(1), Tenant(1, parent=0), Tenant(3, parent=0))

    def due(*busy):
        jobs = after(*(Submit(1, 1, tenant=tenant) for tenant in busy)).jobs
        return entitlements(View(12, jobs, tenants=tree))

    assert due(1, 2, 3) == [8, 4, 2, 6]
    assert due(1, 2) == [8, 4, 8, 0]
    assert due(1) == [0, 12, 0, 0]


def test_a_named_value_survives_the_way_to_another_process():
    value = Attributes(model="bert", spot=True)
    assert type(pickle.loads(pickle.dumps(value))) is type(value)


def by_turns(view):
    return sorted(view.jobs, key=lambda job: job.running)[:1]


@pytest.mark.parametrize(
    ("policy", "duration", "preemption", "verdict"),
    [
        (fcfs, UNKNOWN, Preemption.RESTART, "holds"),
        (fcfs, ENDLESS, Preemption.RESUME, "violated"),
        (by_turns, UNKNOWN, Preemption.RESUME, "holds"),
        (by_turns, UNKNOWN, Preemption.RESTART, "violated"),
        (lambda view: view.jobs[-1:], UNKNOWN, Preemption.RESUME, "violated"),
    ],
)
def test_liveness_assumes_of_unknown_lengths_only_what_it_prints(
    policy, duration, preemption, verdict
):
    result = schedproof.check(
        policy,
        gpus=1,
        scope=Scope(jobs=2, needs=[1], durations=[duration]),
        rules=Rules(preemption=preemption),
        properties=["no-starvation"],
        engines=["explore"],
    )["no-starvation"]
    assert result.verdict == verdict
    assert ("ends if it keeps running" in result.scope) == (duration == UNKNOWN)


@pytest.mark.slow
def test_one_line_in_one_module_adds_an_attribute_everywhere(tmp_path):
    shutil.copytree(ROOT / "spec/schedspec", tmp_path / "spec/schedspec")
    module = tmp_path / "spec/schedspec/features/own_attributes.py"
    module.write_text(module.read_text() + '    heat: int = asked(0, "heats")\n')
    (tmp_path / "p.py").write_text(
        "def cool(view):\n    return [j for j in view.jobs if not j.heat][:1]\n"
    )
    scope = "{ jobs = 1, needs = [1], durations = [1], heats = [0, 7] }"
    (tmp_path / "m.toml").write_text(f'policy = "p.py:cool"\ngpus = 1\nscope = {scope}\n')

    def output(words):
        command = [sys.executable, "-m", "schedproof", *words.split()]
        environment = {"PYTHONPATH": str(tmp_path / "spec"), "COLUMNS": "200"}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        ).stdout

    told = output("verify m.toml --engine explore --property no-starvation")
    assert "heats {0, 7}" in told and "A arrives: 1 GPU for 1 tick, heat 7" in told
    assert '"heat"' in next(tmp_path.glob(".schedproof/*.itf.json")).read_text()
    assert "unfinished" in output("simulate --policy m.toml --needs 1=1 --load 0.1 --jobs 50")


@pytest.mark.slow
def test_the_published_cluster_policies_are_short_and_get_their_verdicts():
    folder = ROOT / "examples/cluster-policies"
    assert all(len(path.read_text().splitlines()) < 30 for path in folder.glob("*.py"))
    assert schedproof.verify(folder, ROOT / "examples/service").ok


@pytest.mark.parametrize(("speedups", "unit"), [((), "ticks"), ((2,), "units of work")])
def test_work_is_printed_as_ticks_only_where_jobs_have_no_speeds(speedups, unit):
    saving = {"preemption": Preemption.CHECKPOINT, "checkpoint_every": 2}
    said = of_rules(Rules(**saving, admission=Admission(longest=3), speedups=speedups))
    assert {f"checkpoints every 2 {unit}", f"jobs of over 3 {unit} rejected or stopped"} <= {*said}
