"""A monitor only watches, and objects only by raising."""

import pytest

EXPLORE = 'engines = ["explore"]\n'
CHECKS = """
from schedspec import Decision, Monitor, Scope, base_machine
from schedspec.policies import fcfs

short = Monitor(KeyError, lambda moment: None)
answers = Monitor(KeyError, lambda moment, memory: len(moment.holders) < 2)
says = Monitor(KeyError, lambda moment, n: "full" if len(moment.holders) > 1 else 0, memory=0)
hands = Monitor(KeyError, lambda moment, n: KeyError() if len(moment.holders) > 1 else 0, memory=0)
names = Monitor(KeyError, lambda moment, n: KeyError if len(moment.holders) > 1 else 0, memory=0)
broken = Monitor(KeyError, lambda moment, memory: len(moment.holders) + "")

def one_at_a_time(moment, memory):
    assert len(moment.holding) < 2

empties = Monitor(KeyError, lambda moment, memory: moment.working.clear())
alone = Monitor(AssertionError, one_at_a_time)

def machine():
    scope = Scope(jobs=2, needs=[1], durations=[1])
    return base_machine(fcfs, gpus=2, scope=scope, own={"empties": empties, "alone": alone})

def counting():
    scope = Scope(jobs=2, needs=[1], durations=[1])
    counts = Monitor(KeyError, lambda moment, n: len(moment.holders) < 2, memory=0)
    return base_machine(fcfs, gpus=2, scope=scope, own={"counts": counts})

def remembers(view, memory=()):
    assert len(memory) < 2
    return Decision(fcfs(view), memory=[job.need for job in view.jobs])

def pop_all(moment, memory):
    needs = moment.after.memory
    while needs:
        assert needs.pop() > 0

def read_all(moment, memory):
    assert len(moment.after.memory) < 2

pops, reads = Monitor(KeyError, pop_all), Monitor(KeyError, read_all)
"""


@pytest.fixture
def verify(project):
    project.write("checks.py", CHECKS)

    def run(*flags, policy="fcfs", **parts):
        return project.run("verify", "--json", project.model(policy, **parts), *flags)

    return run


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("short", 2, "(moment, memory)"),
        ("answers", 2, "must raise"),
        ("says", 2, "returned a verdict"),
        ("hands", 2, "returned a verdict"),
        ("names", 2, "returned a verdict"),
        ("broken", 1, "TypeError"),
    ],
)
def test_a_faulty_monitor_shows_its_fault(verify, name, status, said):
    top = EXPLORE + 'properties = ["mine"]\n'
    ran = verify(top=top, bottom=f'[monitors]\nmine = "checks.py:{name}"')
    assert (ran.status, said in ran.out) == (status, True)


@pytest.mark.parametrize("is_own_machine", [False, True])
def test_a_monitor_that_changes_its_moment_blinds_no_other(project, verify, is_own_machine):
    flags = "--engine", "fuzz", "--property", "empties", "--property", "alone"
    if is_own_machine:
        project.write("own.toml", 'machine = "checks.py:machine"')
        ran = project.run("verify", "--json", "own.toml", *flags)
    else:
        monitors = '[monitors]\nempties = "checks.py:empties"\nalone = "checks.py:alone"'
        ran = verify(*flags, bottom=monitors)
    assert ran.verdicts == {"empties": "tested", "alone": "violated"}


@pytest.mark.parametrize("engine", ["explore", "prove", "fuzz"])
def test_a_verdict_is_no_memory_in_an_own_machine_either(project, verify, engine):
    project.write("own.toml", 'machine = "checks.py:counting"')
    ran = project.run("verify", "own.toml", "--engine", engine, "--property", "counts")
    assert (ran.status, "the monitor 'counts', returned a verdict" in ran.err) == (2, True)


@pytest.mark.parametrize(("monitor", "broken"), [("pops", "no-crash"), ("reads", "mine")])
def test_a_monitor_sees_the_memory_of_a_policy_but_cannot_change_it(verify, monitor, broken):
    bottom = f'[monitors]\nmine = "checks.py:{monitor}"'
    ran = verify(top=EXPLORE, policy="checks.py:remembers", bottom=bottom, jobs=2)
    assert ran.verdicts[broken] == "violated"


MONITORS = """
from schedspec import Monitor
from schedspec.policies import fcfs

def asserts(view):
    assert len(view.jobs) < 2
    return fcfs(view)

def roomy(moment, memory):
    assert len(moment.holders) < 9, f"{len(moment.holders)} jobs run"

def divides(moment, memory):
    assert 6 // (2 - len(moment.holders)) > 0

ROOMY, DIVIDES = Monitor(AssertionError, roomy), Monitor(AssertionError, divides)
"""


@pytest.mark.parametrize("engine", ["explore", "prove"])
@pytest.mark.parametrize(
    ("policy", "monitor", "blamed", "said"),
    [
        ("mine.py:asserts", "ROOMY", "no-crash", "AssertionError (mine.py:6)"),
        ("fcfs", "DIVIDES", "second", "ZeroDivisionError"),
    ],
)
def test_blame_goes_by_who_raised(project, verify, engine, policy, monitor, blamed, said):
    project.write("mine.py", MONITORS)
    top = 'properties = ["no-crash", "first", "second"]\n'
    bottom = f'[monitors]\nfirst = "mine.py:ROOMY"\nsecond = "mine.py:{monitor}"'
    ran = verify("--engine", engine, policy=policy, top=top, bottom=bottom, jobs=2)
    assert [name for name, verdict in ran.verdicts.items() if verdict == "violated"] == [blamed]
    assert said in ran.of(blamed)["reason"]


@pytest.mark.parametrize(
    ("error", "arguments"), [("ExceptionGroup", "'busy', [KeyError()]"), ("Coded", "7")]
)
def test_a_monitor_may_name_a_class_that_takes_arguments(project, verify, error, arguments):
    objects = f"""
class Coded(Exception):
    def __new__(cls, code):
        return super().__new__(cls, code)

def objects(moment, memory):
    raise {error}({arguments})

OBJECTS = Monitor({error}, objects)
"""
    project.write("mine.py", MONITORS + objects)
    top, bottom = 'properties = ["mine"]\n', '[monitors]\nmine = "mine.py:OBJECTS"'
    ran = verify("--engine", "explore", policy="fcfs", top=top, bottom=bottom, jobs=2)
    assert ran.verdicts == {"mine": "violated"}


def test_a_monitor_that_sorts_a_shared_list_is_proved(project, verify):
    sorts = """
def sorts(moment, memory):
    groups = [[job.need for job in moment.holding], [1]]
    first = groups[0]
    first.sort()
    assert len(groups) == 2

SORTS = Monitor(AssertionError, sorts)
"""
    project.write("mine.py", MONITORS + sorts)
    top, bottom = 'properties = ["mine"]\n', '[monitors]\nmine = "mine.py:SORTS"'
    ran = verify("--engine", "prove", policy="fcfs", top=top, bottom=bottom, jobs=2)
    assert ran.verdicts == {"mine": "proved"}
