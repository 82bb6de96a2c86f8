import base64
import gc
import importlib
import os
import re
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

import schedproof
from schedproof import InvalidArgument, check
from schedproof.project.runner.warming import preload
from schedproof.project.suite.given import given_subject
from schedspec import (
    Admission,
    Always,
    Eventually,
    Kind,
    Layout,
    Leases,
    Machine,
    Monitor,
    Preemption,
    Queue,
    Rules,
    Scope,
    Tenant,
    base_machine,
)
from schedspec.policies import first_fit

SCOPE = Scope(jobs=3, needs=[1, 8], durations=[1, 2])
SEARCH = {"gpus": 8, "scope": SCOPE, "engines": ["explore"]}
OLDEST = "def policy(view):\n    return list(view.jobs[:1])\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    preload(None)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def starving():
    return check("first-fit", **SEARCH)


def oldest(view, *, count=1):
    return list(view.jobs[:count])


@dataclass(frozen=True)
class Count:
    n: int


def counter(**properties):
    step = lambda state, event: Count(min(state.n + 1, 3))  # noqa: E731
    return Machine(initial=Count(0), events=["up"], step=step, properties=properties)


def test_a_function_of_a_test_is_proved_and_no_file_is_written(tmp_path, monkeypatch):
    def local(view):
        assert view.gpus > 0
        return list(view.jobs[:1])

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    report = check(local, gpus=8, scope=SCOPE, properties=["capacity", "no-crash"])
    assert report["capacity"].verdict == "proved"
    assert report and report.ok and len(report) == 2
    assert report["capacity"].story is None and report["capacity"].trace is None
    assert not list(tmp_path.iterdir())


def test_a_trace_is_a_run_of_the_machine(starving):
    trace = starving["no-starvation"].trace
    machine = base_machine(first_fit, gpus=8, scope=SCOPE)
    assert trace.states[0] == machine.initial and trace.path is None
    assert tuple(map(machine.step, trace.states, trace.events)) == trace.states[1:]
    assert 0 < trace.loop < len(trace.events)


def test_a_failed_report_is_false_and_says_why(starving):
    assert not starving and not starving["no-starvation"] and starving["capacity"]
    assert "no-starvation is violated, expected holds" in repr(starving)
    assert starving["no-starvation"].story in str(starving)
    assert "capacity" in starving and "starvation" not in starving
    with pytest.raises(KeyError, match="Did you mean 'no-starvation'"):
        starving["no_starvation"]
    with pytest.raises(TypeError, match="takes a property"):
        starving[0]


def test_a_notebook_gets_a_table_and_a_picture_in_which_names_stay_text(starving):
    image = re.search(r'src="data:image/svg\+xml;base64,(.*?)"', starving._repr_html_())
    assert "waits for ever" in base64.b64decode(image[1]).decode()
    report = check(counter(**{"<script>": Always(lambda s: s.n < 2)}), engines=["explore"])
    assert report["<script>"].trace.states == (Count(0), Count(1), Count(2))
    for html in (report._repr_html_(), report["<script>"]._repr_html_()):
        assert "<table" in html and "&lt;script&gt;" in html and "<script" not in html


def test_params_expectations_and_own_properties():
    def objects(moment, memory):
        raise LookupError

    properties = {
        "capacity": {},
        "alone": Always(lambda state: len(state.jobs) < 3),
        "idle": Eventually(lambda state: not state.jobs),
        "content": Monitor(LookupError, objects),
    }
    expect = dict.fromkeys(["capacity", "alone", "content"], "violated")
    report = check(oldest, **SEARCH, params={"count": 2}, properties=properties, expect=expect)
    assert {result.property for result in report if result.ok} == {*expect}


@pytest.mark.parametrize(
    ("scope", "rules"),
    [
        (replace(SCOPE, priorities=range(2), estimates=(1,), overruns=False), Rules(pinning=True)),
        (SCOPE, Rules(tenants=(Tenant(), Tenant(weight=2)), preemption=Preemption.CHECKPOINT)),
        (
            replace(SCOPE, priorities=[5], kinds=[Kind(needs=[2], durations=[3], pinned=[True])]),
            Rules(admission=Admission(longest=3, queues=(Queue(priority=0, limit=1),))),
        ),
        (
            replace(SCOPE, events=["fail"], layouts=list(Layout)),
            Rules(nodes=(4, 4), leases=Leases()),
        ),
    ],
)
def test_a_scope_and_rules_mean_what_they_do_to_schedspec(scope, rules):
    model = given_subject("fcfs", gpus=8, scope=scope, rules=rules).model
    assert model.rules == rules
    assert model.pool.requests == scope.requests
    assert model.pool.events == tuple(scope.events)


@pytest.mark.parametrize(
    ("subject", "arguments", "message"),
    [
        (3, {}, "takes a policy, the name of a built-in one, or a schedspec.Machine, not 3"),
        ("fcfz", {}, "Did you mean 'fcfs'"),
        (lambda: [], {}, "must take one argument, the View"),
        (oldest, {"scope": None}, "needs a pool and a scope"),
        (oldest, {"scope": {"jobs": 3}}, "scope takes a schedspec.Scope"),
        (oldest, {"scope": replace(SCOPE, needs=[-8])}, "scope.needs must be at least 1, not -8"),
        (oldest, {"scope": replace(SCOPE, needs=8)}, "scope.needs takes a list"),
        (oldest, {"scope": replace(SCOPE, kinds=[1])}, "a list of schedspec.Kind"),
        (oldest, {"scope": replace(SCOPE, allow=1)}, "must be a function of"),
        (oldest, {"gpus": True}, "gpus takes a whole number"),
        (oldest, {"rules": Rules(preemption="restrat")}, "Did you mean 'restart'"),
        (oldest, {"params": {"cuont": 1}}, "Did you mean 'count'"),
        (oldest, {"params": [1]}, "params takes a dict"),
        (oldest, {"properties": []}, "nothing to check"),
        (oldest, {"properties": {}}, "nothing to check"),
        (oldest, {"properties": "capacity"}, "properties takes a list"),
        (oldest, {"properties": ["capasity"]}, "Did you mean 'capacity'"),
        (oldest, {"properties": ["bounded-wait"]}, "needs its terms"),
        (oldest, {"properties": {"mine": len}}, "Always, Eventually or Monitor"),
        (oldest, {"engines": ["z3"]}, "unknown engine 'z3'"),
        (oldest, {"expect": {"capacity": "fine"}}, "unknown verdict"),
        (oldest, {"seconds": float("nan")}, "seconds takes a number above 0"),
        (oldest, {"states": 0}, "states must be at least 1"),
        (counter(), {}, "brings its own gpus"),
        (counter(), {"gpus": None, "scope": None}, "has no properties"),
    ],
)
def test_a_bad_argument_is_named(subject, arguments, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)) as caught:
        check(subject, **SEARCH | arguments)
    assert "<arguments>" not in str(caught.value)


@settings(max_examples=1, deadline=None, database=None)
@given(strategies.just(2))
def test_fuzz_runs_within_a_hypothesis_test(limit):
    report = check(counter(small=Always(lambda state: state.n < limit)), engines=["fuzz"])
    assert report["small"].verdict == "violated"


def test_a_search_that_is_cut_off_is_not_ok():
    report = check("fcfs", **SEARCH, states=5)
    assert not report.ok and {result.verdict for result in report} == {"unknown"}


def test_a_function_with_no_source_is_only_tested():
    names = {}
    exec(compile(OLDEST, "<stdin>", "exec"), names)
    result = check(names["policy"], **SEARCH)["capacity"]
    assert (result.verdict, result.ok) == ("tested", False)
    assert "source of policy cannot be read" in str(result)


def test_the_function_is_checked_and_not_its_file_as_edited_since(tmp_path, monkeypatch):
    Path("edited.py").write_text(OLDEST.replace("[:1]", "[: 1 + (len(view.jobs) > 2)]"))
    monkeypatch.syspath_prepend(tmp_path)
    policy = importlib.import_module("edited").policy
    del sys.modules["edited"]
    Path("edited.py").write_text(OLDEST)
    assert check(policy, **SEARCH, properties=["capacity"])["capacity"].verdict == "violated"


def test_a_policy_that_ends_its_process_leaves_the_caller_as_it_was(capfd):
    def dies(view):
        print("noise")
        os.chdir("/")
        os.kill(os.getpid(), signal.SIGKILL)

    def condition():
        handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        collector = gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        return handlers, mask, collector, sys.stdout, sys.stdin, Path.cwd(), [*sys.meta_path]

    before, modules, reports = condition(), dict(sys.modules), []
    thread = threading.Thread(target=lambda: reports.append(check(dies, **SEARCH)))
    thread.start()
    thread.join()
    for report in (*reports, check(dies, **SEARCH)):
        assert {result.verdict for result in report} == {"unknown"} and not report.ok
    assert condition() == before and modules.items() <= sys.modules.items() and reports
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_a_policy_that_hangs_is_a_violation():
    def spins(view):
        while view.jobs:
            pass
        return []

    result = check(spins, **SEARCH | {"engines": ["fuzz"]}, properties=["no-crash"])["no-crash"]
    assert result.verdict == "violated" and "does not return" in result.story


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_importing_the_package_loads_nothing_else():
    loaded = "import sys; old = {*sys.modules}; import schedproof; print({*sys.modules} - old)"
    assert python("-c", loaded).stdout == "{'schedproof'}\n"
    assert all(getattr(schedproof, name) and name in dir(schedproof) for name in schedproof.__all__)


@pytest.mark.parametrize("flag", ["-O", "-Xno_debug_ranges"])
def test_flags_that_drop_what_verdicts_rest_on_are_refused(flag):
    ran = python("-B", flag, "-c", "import schedproof; schedproof.check('fcfs')")
    assert "InvalidArgument: verdicts rest on asserts" in ran.stderr


def test_values_of_a_scope_that_no_kind_has_are_named():
    scope = Scope(jobs=1, needs=[1], priorities=[0, 1], kinds=[Kind(needs=[1], durations=[1])])
    report = schedproof.check("fcfs", gpus=1, scope=scope, engines=["explore"])
    assert [notice.partition(" were")[0] for notice in report.notices] == [
        "the scope's own priorities"
    ]
