"""A violation ends its run. No other property may pass for that reason."""

import pytest

CHECKS = """
from schedspec import Breach, Monitor

def alone(state):
    return len(state.jobs) < 2

class Crowded(Breach):
    pass

def _count(moment, ticks):
    if moment.waiting:
        raise Crowded("{} has to wait", moment.waiting[0].id)
    return 1 - (ticks or 0)

COUNTING = Monitor(Crowded, _count, memory=0)
FORGETFUL = Monitor(Crowded, _count)
"""
CRASHES = """
from schedspec.policies import fcfs

def policy(view):
    assert not any(job.waited for job in view.jobs)
    return fcfs(view)
"""


def with_a_fault(project, table, ticks):
    project.write("checks.py", CHECKS)
    top = f"""properties = ["first", "bounded-wait"]
expect.first = "violated"
bounded-wait.ticks = {ticks}
{table}
"""
    return project.model("fcfs", top=top, jobs=2)


@pytest.mark.parametrize(
    "table", ['invariants.first = "checks.py:alone"', 'monitors.first = "checks.py:COUNTING"']
)
def test_an_expected_violation_hides_no_other(project, table):
    ran = project.explore(with_a_fault(project, table, ticks=1))
    assert (ran.status, ran.verdicts) == (1, {"first": "violated", "bounded-wait": "violated"})
    assert not any("CPython" in note for note in ran.of("bounded-wait")["notes"])
    for result in ran.results:
        assert project.run("replay", result["trace"]).status == 0


def test_what_holds_beside_a_violation_holds_for_whole_runs(project):
    model = with_a_fault(project, 'monitors.first = "checks.py:COUNTING"', ticks=2)
    for flags in ([], ["--property", "bounded-wait"]):
        result = project.explore(model, *flags).of("bounded-wait")
        assert (result["verdict"], result["warnings"]) == ("holds", [])


def test_deepening_stops_where_a_violation_would_hide_another(project):
    project.write("checks.py", CHECKS)
    top = 'invariants.first = "checks.py:alone"\nbounded-wait.ticks = 0\n'
    ran = project.explore(project.model("fcfs", top=top, jobs=1), "--deepen", "600")
    assert ran.of("bounded-wait")["deepest_jobs"] == 1


def test_deepening_stops_where_runs_begin_to_end_early(project):
    model = project.own(CRASHES, top='properties = ["capacity"]\n', jobs=1)
    result = project.explore(model, "--deepen", "5").of("capacity")
    assert (result["verdict"], result["deepest_jobs"]) == ("holds", 1)
    assert "at 2: some runs end early in a violation of no-crash" in result["notes"][-1]


def test_a_wider_scope_is_not_called_tested_without_its_crashes(project):
    model = project.own(
        CRASHES, top='properties = ["capacity"]\n', bottom="[fuzz]\njobs = 2\n", jobs=1
    )
    result = project.explore(model, "--engine", "fuzz").of("capacity")
    assert result["warnings"] == [] and "some runs end early" in result["notes"][-1]


def test_a_trace_whose_jobs_have_left_the_scope_is_no_pass(project):
    source = "def policy(view):\n    return view.jobs\n"
    top, bottom = 'properties = ["capacity"]\n', 'events = ["fail"]\n'
    model = project.root / project.own(source, top=top, bottom=bottom, jobs=1)
    trace = project.explore("m.toml").of("capacity")["trace"]
    model.write_text(model.read_text().replace("durations = [1, 2]", "durations = [3]"))
    ran = project.explore(trace)
    assert (ran.status, ran.verdicts) == (3, {"capacity": "unknown"})


def test_a_crash_is_reported_though_the_model_leaves_it_out(project):
    top = 'properties = ["bounded-wait"]\nbounded-wait.ticks = 1\n'
    ran = project.explore(project.own(CRASHES, top=top, jobs=2))
    assert (ran.status, ran.verdicts) == (1, {"bounded-wait": "holds", "no-crash": "violated"})


def test_a_monitor_with_no_memory_cannot_return_one(project):
    project.write("checks.py", CHECKS)
    ran = project.explore(project.model("fcfs", top='monitors.m = "checks.py:FORGETFUL"\n', jobs=1))
    assert ran.status == 2 and "memory=0" in ran.err


@pytest.mark.slow
def test_a_violation_only_in_the_wider_scope_hides_no_other_there(project):
    project.write("checks.py", CHECKS)
    top = """properties = ["first", "bounded-wait"]
engines = ["explore", "fuzz"]
invariants.first = "checks.py:alone"
bounded-wait.ticks = 0
fuzz.jobs = 2
"""
    ran = project.run("verify", "--json", project.model("fcfs", top=top, jobs=1))
    assert (ran.status, ran.verdicts) == (0, {"first": "holds", "bounded-wait": "holds"})
    assert all(result["beyond_scope_trace"] for result in ran.results)


RISING = """
from schedspec import Always, Machine, NeverRaises

def step(s: int, e: int) -> int:
    return min(s + 4 * e, 12)

def failing(s: int, e: int) -> int:
    if s == 2:
        raise ValueError
    return s + 1

def limits(soft: int, hard: int):
    rules = {"soft": Always(lambda s: s <= soft), "hard": Always(lambda s: s <= hard)}
    return Machine(initial=0, events=(1,), step=step, properties=rules)

def errors(first: str):
    error = {"same": ValueError, "wider": Exception, "both": (KeyError, ValueError)}[first]
    rules = {"a": NeverRaises(error), "b": NeverRaises(ValueError)}
    return Machine(initial=0, events=(1,), step=failing, properties=rules)
"""


def own_machine(project, name, rest):
    project.write("own.py", RISING)
    return project.write("m.toml", f'machine = "own.py:{name}"\n{rest}')


@pytest.mark.parametrize(("engine", "soft"), [("explore", 8), ("prove", 4), ("fuzz", 4)])
@pytest.mark.parametrize(
    ("top", "flags"), [("", ()), ("", ("--property", "hard")), ('properties = ["hard"]', ())]
)
def test_no_invariant_of_an_own_machine_hides_another(project, engine, soft, top, flags):
    model = own_machine(project, "limits", f"{top}\nparams = {{ soft = {soft}, hard = 10 }}")
    ran = project.run("verify", "--json", "--engine", engine, model, *flags)
    assert ran.verdicts["hard"] in ("violated", *["unknown"] * (engine == "prove"))


def test_a_true_invariant_holds_past_a_false_one(project):
    ran = project.explore(own_machine(project, "limits", "params = { soft = 4, hard = 12 }"))
    assert ran.verdicts == {"soft": "violated", "hard": "holds"}
    assert not ran.of("hard")["warnings"]


def test_the_trace_of_a_hidden_invariant_replays(project):
    model = own_machine(project, "limits", "params = { soft = 4, hard = 10 }")
    trace = project.explore(model).of("hard")["trace"]
    assert project.run("verify", "--json", trace).verdicts == {"hard": "violated"}


@pytest.mark.parametrize(("first", "said"), [("same", "both 'a' and 'b'"), ("both", "not one")])
def test_each_exception_has_one_property_to_count_against(project, first, said):
    ran = project.explore(own_machine(project, "errors", f'params.first = "{first}"'))
    assert (ran.status, said in ran.err) == (2, True)


def test_an_exception_that_is_left_out_is_reported(project):
    model = own_machine(project, "errors", 'params.first = "wider"\nproperties = ["a"]')
    ran = project.explore(model)
    assert (ran.status, ran.verdicts["b"]) == (1, "violated")
