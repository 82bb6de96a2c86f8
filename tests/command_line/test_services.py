"""A service's scheduler, unchanged behind an adapter, through every command that takes one."""

import json
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

import schedproof
from schedproof.testing import PropertyViolated, state_machine
from schedspec import UNKNOWN, Admission, Eventually, GpuKind, Rules, Scope

CASES = Path(__file__).with_name("cases")
LEAK = ("self.running.pop(name, None) ", "self.free += self.running.pop(name, Job(0, 0)).gpus ")
SKIPS = ("skipped = 1 ", "skipped += 1 ")
MODEL = """\
service = "adapter.py:Cluster"
gpus = 4
scope = {{ jobs = {jobs}, needs = [1, 4], durations = [2], events = {events} }}
"""
BOOKS = """
def books(state, service):
    return service.inner.free == state.gpus - sum(j.need for j in state.jobs if j.running)
"""


def service(project, *repairs, jobs=2, cancels=True, more="", adapter=("", "")):
    source = (CASES / "service.txt").read_text()
    for repair in repairs:
        assert repair[0] in source
        source = source.replace(*repair)
    project.write("service.py", source)
    project.write("adapter.py", (CASES / "adapter.txt").read_text().replace(*adapter) + BOOKS)
    events = '["cancel"]' if cancels else "[]"
    return project.write(
        "m.toml", MODEL.format(jobs=jobs, events=events).replace(", events = []", "") + more
    )


def test_a_leak_is_found_told_and_kept_as_a_trace(project):
    model = service(project, more='invariants.books = "adapter.py:books"\n')
    ran = project.run("verify", "--json", "--property=books", "--save", "--html", "r.html", model)
    assert ran.verdicts["books"] == "violated"
    page = (project.root / "r.html").read_text("utf-8")
    assert "is cancelled" in page and "heapq.heappop" in page
    trace = ran.of("books")["trace"]
    assert "is cancelled" in project.run("replay", trace).out
    assert project.run("verify", trace).status == 1
    service(project, LEAK, more='invariants.books = "adapter.py:books"\n')
    assert project.run("verify", trace).status == 0


def test_the_leak_is_a_deadlock_and_prove_says_why_it_cannot_answer(project):
    model = service(project)
    assert project.explore(model).verdicts["deadlock-free"] == "violated"
    result = project.run("verify", "--json", "--engine=prove", model).of("capacity")
    assert result["verdict"] == "unknown" and "a service is not compiled" in result["reason"]


def test_the_second_fault_starves_a_large_job(project):
    ran = project.explore(service(project, LEAK, jobs=3, cancels=False))
    assert ran.of("no-starvation")["worst_wait"]["4"] is None
    assert [*ran.verdicts.values()] == ["holds", "holds", "holds", "violated"]


def test_all_holds_once_both_are_mended(project):
    ran = project.explore(service(project, LEAK, SKIPS, jobs=3))
    assert ran.status == 0 and {*ran.verdicts.values()} == {"holds"}


@pytest.mark.slow
def test_the_simulator_drives_it_as_it_does_the_same_policy(project):
    assert project.run("init", "--service", "own.py:Queue").status == 0
    assert project.explore().status == 0
    workload = ("--needs", "1=3,8=1", "--load", "0.6", "--jobs", "80", "--gpus", "8", "--json")
    summaries = []
    for policy in ("models/gpu-service.toml", "fcfs"):
        ran = project.run("simulate", "--policy", policy, *workload)
        assert ran.status == 0, ran.err
        summaries.append(json.loads(ran.out)["results"][0])
    assert summaries[0]["mean_jct"] == summaries[1]["mean_jct"] > 0


def test_the_hypothesis_machine_finds_the_leak(project):
    machine = state_machine(
        service(project, more='invariants.books = "adapter.py:books"\n'), "books"
    )
    with pytest.raises(PropertyViolated, match="books"):
        run_state_machine_as_test(
            machine, settings=settings(machine.TestCase.settings, derandomize=True, database=None)
        )


class Newest:
    def __init__(self, gpus, *, most=1):
        self.ids, self.most = [], most

    def submit(self, job):
        self.ids.append(job.id)

    def schedule(self):
        return self.ids[-self.most :]

    def finish(self, job):
        assert job.remaining == 0
        self.ids.remove(job.id)


class ExpectsAge(Newest):
    def finish(self, job):
        assert job.age > 1
        super().finish(job)


@pytest.mark.parametrize(
    ("duration", "rules"),
    [
        (UNKNOWN, Rules(admission=Admission(longest=3))),
        (2, Rules(gpu_kinds=(GpuKind("fast", 1, speed=2),))),
    ],
)
def test_a_job_ends_at_its_true_age(duration, rules):
    scope = Scope(jobs=1, needs=[1], durations=[duration])
    report = schedproof.check(
        ExpectsAge, gpus=1, scope=scope, rules=rules, properties=["no-crash"], engines=["explore"]
    )
    assert report["no-crash"].verdict == "violated"


@pytest.mark.parametrize(("most", "broken"), [(1, "no-starvation"), (2, "capacity")])
def test_check_takes_a_class(most, broken):
    scope = Scope(jobs=2, needs=[1], durations=[1])
    report = schedproof.check(
        Newest, gpus=1, scope=scope, params={"most": most}, engines=["explore"]
    )
    assert report[broken].verdict == "violated" and report["no-crash"].verdict == "holds"


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (("def cancel", "def kill"), "has no method cancel(self, job)"),
        (("def finish(self, job)", "def finish(self)"), "does not take (self, job)"),
        (("def submit", "async def submit"), "does nothing until it is awaited"),
        (("lambda: 0.0", "iter([1])"), "Scheduler.clock holds a builtins.list_iterator"),
        (("Scheduler(gpus,", "Scheduler(gpus / 0,"), "adapter.py:6: ZeroDivisionError"),
    ],
)
def test_a_bad_service_is_bad_input(project, edit, said):
    ran = project.run("verify", service(project, adapter=edit))
    assert ran.status == 2 and said in ran.err


def test_a_real_clock_gives_no_verdict(project):
    ran = project.explore(service(project, LEAK, adapter=(", clock=lambda: 0.0", "")))
    assert {*ran.verdicts.values()} == {"unknown"} and "reads the clock" in ran.results[0]["reason"]


def test_a_check_may_not_read_the_original_of_a_kept_object(project):
    source = (
        CASES / "tiresias.txt"
    ).read_text() + "def small(state):\n    return not policy.acct\n"
    ran = project.explore(project.own(source, top='invariants.small = "policies.py:small"\n'))
    assert ran.status == 2 and "through a global" in ran.err


@pytest.mark.slow
def test_tiresias(project):
    project.write("tiresias.py", (CASES / "tiresias.txt").read_text())
    scope = "scope = { jobs = 3, needs = [1, 4], durations = [1, 3] }"
    ran = project.explore(
        project.write("m.toml", f'policy = "tiresias.py:policy"\ngpus = 4\n{scope}')
    )
    assert {*ran.verdicts.values()} == {"holds"}
    assert ran.of("no-starvation")["worst_wait"] == {"1": 7, "4": 9}
    assert "CPython" not in ran.out


class AllAtOnce:
    def __init__(self, gpus, *, as_set):
        self.live, self.as_set = [], as_set

    def submit(self, job):
        self.live.append(job.id)

    def finish(self, job):
        self.live.remove(job.id)

    def schedule(self):
        return set(self.live) if self.as_set else list(self.live)


@pytest.mark.parametrize(("as_set", "slots"), [(True, 1), (True, 0), (False, 1)])
def test_a_set_for_an_answer_gets_no_pass_where_order_matters(as_set, slots):
    (result,) = schedproof.check(
        AllAtOnce,
        gpus=2,
        scope=Scope(jobs=2, needs=[1], durations=[1], slots=[slots]),
        rules=Rules(slots=slots),
        params={"as_set": as_set},
        properties=["no-starvation"],
        engines=["explore"],
    )
    is_refused = as_set and slots > 0
    assert result.verdict == ("unknown" if is_refused else "holds")
    assert ("the order of a set" in result.reason) == is_refused


@pytest.mark.parametrize(("live", "verdict"), [(0, "holds"), (2, "violated")])
def test_a_goal_is_shown_the_service(live, verdict):
    def has_so_many(state, service=None):
        return service is None or len(service.live) == live

    (result,) = schedproof.check(
        AllAtOnce,
        gpus=1,
        scope=Scope(jobs=1, needs=[1], durations=[1]),
        params={"as_set": False},
        properties={"mine": Eventually(has_so_many)},
        engines=["explore"],
    )
    assert result.verdict == verdict
