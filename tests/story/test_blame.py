"""A story names the line that passes the victim over, however the policy is spelled."""

import importlib.util
import json
from textwrap import dedent

import pytest

import schedproof
from schedproof.explain.html import replay_page
from schedproof.explain.json_report import json_report
from schedproof.explain.sarif import sarif_report
from schedproof.explain.story.telling import story_of
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.judge import judge
from schedproof.project.runner.results import Verification
from schedspec import Scope, Submit, Tick, base_machine
from story.truth import check

SCOPE = Scope(jobs=2, needs=[1, 8], durations=[1])
IMPORTS = "import heapq, itertools, os, queue; from dataclasses import dataclass, field\n"
FILL = """
def fill(jobs, free):
    for job in jobs:
        if job.need <= free:
            free -= job.need
            yield job
"""
PASSED = "`job.need <= free` is false: 8 <= 7, where `job` is A."


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(source):
        (tmp_path / "mine.py").write_text(IMPORTS + dedent(source) + FILL)
        spec = importlib.util.spec_from_file_location("mine", tmp_path / "mine.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


def overtaken(policy):
    """A needs the whole pool, and B, which comes after it, one GPU."""
    machine = base_machine(policy, gpus=8, scope=SCOPE, also={"bounded-wait": {"ticks": 0}})
    small, wide = (each for each in machine.events if isinstance(each, Submit))
    violation = judge(machine, "bounded-wait", Run(machine.initial, (wide, small, Tick())))
    return machine, violation, story_of(machine, violation)


def texts(policy):
    return [blame.text for blame in overtaken(policy)[2].blames]


@pytest.mark.parametrize(
    ("body", "ordering"),
    [
        ("jobs.sort(key=need)", "`jobs.sort(key=need)` puts B (key 1) before A (key 8)."),
        ("by = sorted; jobs = by(jobs, key=lambda j: -j.need, reverse=True)", "B (key -1) before"),
        ("jobs = heapq.nsmallest(2, jobs, key=need)", "puts B (key 1) before A (key 8)."),
        ("jobs = sorted(jobs[::-1], key=lambda j: j.priority)", "A (key 0). The keys tie."),
        ("jobs = [jobs[i] for _, i in sorted((j.need, i) for i, j in enumerate(jobs))]", "(8, 0)"),
        (
            "heap = sorted((0, j.need, j) for j in jobs); "
            "jobs = [heapq.heappop(heap)[2] for _ in jobs]",
            "`heapq.heappop(heap)` puts (0, 1, B) before (0, 8, A). They tie on 0, so 1 against 8",
        ),
        (
            "q = queue.PriorityQueue(); [q.put((j.need, j.id, j)) for j in jobs]; "
            "jobs = [q.get()[2] for _ in jobs]",
            "`q.get()` puts (1, 1, B) before (8, 0, A).",
        ),
        (
            "import numpy; jobs = [jobs[i] for i in numpy.argsort([j.need for j in jobs])]",
            "puts 1 before 0 (key 8). The other way round, A is chosen.",
        ),
    ],
)
def test_any_spelling_of_an_order(load, body, ordering):
    module = load(f"""
    need = lambda job: job.need
    def policy(view):
        jobs = list(view.jobs)
        {body}
        return list(fill(jobs, view.gpus))
    """)
    behind, passed = texts(module.policy)
    assert ordering in behind and passed == PASSED


def test_a_least_job_needs_no_test(load):
    module = load("""
    def policy(view):
        return [min(view.jobs, key=lambda job: job.need)] if view.jobs else []
    """)
    machine, violation, story = overtaken(module.policy)
    check(machine, violation, story)
    assert [(blame.line, blame.kind) for blame in story.blames] == [(4, "is put behind")]


def test_a_heap_of_tenants_shows_the_tie(load):
    module = load("""
    from fractions import Fraction
    def policy(view):
        pending = {int(job.need > 1): job for job in view.jobs}
        heap, free, run = [(Fraction(0), t) for t in pending], view.gpus, []
        heapq.heapify(heap)
        while heap:
            _, t = heapq.heappop(heap)
            job = pending[t]
            if any(d > f for d, f in zip([job.need], [free])):
                break
            run.append(job)
            free -= job.need
        return run
    """)
    machine, violation, story = overtaken(module.policy)
    check(machine, violation, story)
    behind, passed = story.blames
    assert "puts (0, 0) before (0, 1). They tie on 0, so 0 against 1 decides." in behind.text
    assert passed.text.endswith("`job` is A. Its last comparison: `d > f` is true: 8 > 7.")


RECORDS = """
@dataclass(order=True)
class {kind}:
    gpus: int
    name: str = field(compare=False)

def schedule(waiting, free):
    for each in sorted(waiting):
        if each.gpus <= free:
            free -= each.gpus
            yield each.name

def policy(view):
    names = {{f"n{{job.id + {shift}}}": job for job in view.jobs}}
    started = list(schedule([{kind}(job.need, name) for name, job in names.items()], view.gpus))
    return [job for name, job in names.items() if name in started]
"""


def test_the_victim_is_followed_through_the_users_own_records(load):
    assert texts(load(RECORDS.format(kind="Task", shift=0)).policy) == [
        "`sorted(waiting)` puts B (key (1)) before A (key (8)).",
        "`each.gpus <= free` is false: 8 <= 7, where `each` is A.",
    ]


@pytest.mark.parametrize(("kind", "shift"), [("Node", 0), ("Task", 1)])
def test_what_may_be_no_record_of_a_job_gets_no_name(load, kind, shift):
    behind, passed = texts(load(RECORDS.format(kind=kind, shift=shift)).policy)
    assert f"puts <{kind}> (key (1)) before <{kind}> (key (8))" in behind
    assert passed == "`each.gpus <= free` is false: 8 <= 7."


def test_the_scheduler_is_blamed_before_the_adapter_around_it(load):
    module = load("""
    class Cluster:
        def schedule(self, view):
            given = {job.id: job.need for job in fill(view.jobs[::-1], view.gpus)}
            return [job for job in view.jobs if given.get(job.id, 0) > 0]
    """)
    assert texts(module.Cluster().schedule) == [PASSED]


def test_nothing_is_said_where_no_line_decides(load):
    module = load("""
    def policy(view):
        waiting = [job for job in view.jobs if not job.running]
        return [job for job in view.jobs if job.running] + waiting[1:2]
    """)
    assert texts(module.policy) == []


def test_the_other_way_changes_nothing_outside(load, tmp_path):
    module = load("""
    spoiled = []
    def policy(view):
        for job in view.jobs:
            if job.need > 100:
                spoiled.append(job)
                open("spoiled", "w").close()
        return list(view.jobs[1:2])
    """)
    code = module.policy.__code__
    assert texts(module.policy) == []
    assert not module.spoiled and not (tmp_path / "spoiled").exists()
    assert module.policy.__code__ is code


def test_every_report_points_at_the_line(load):
    module = load("""
    def policy(view):
        return list(fill(sorted(view.jobs, key=lambda job: job.need), view.gpus))
    """)
    report = schedproof.check(module.policy, gpus=8, scope=SCOPE, engines=["explore"])
    result = report["no-starvation"]
    assert "A is passed over at mine.py:8\n" in result.story and PASSED in result.story
    outcome = Verification(results=(result._found,))
    _, blame = json.loads(json_report(outcome, 0))["results"][0]["blame"]
    assert (blame["file"], blame["line"], blame["text"]) == ("mine.py", 8, PASSED)
    (alert,) = json.loads(sarif_report(outcome, None))["runs"][0]["results"]
    assert alert["locations"][0]["physicalLocation"]["region"] == {"startLine": 8}
    assert PASSED in alert["message"]["text"]
    page = replay_page("", "", overtaken(module.policy)[2], None)
    assert "<code>job.need &lt;= free</code> is false" in page and 'class="line blamed"' in page
