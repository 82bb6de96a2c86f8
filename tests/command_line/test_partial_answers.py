"""An answer about some runs, jobs or sizes never passes for one about all of them."""

import pytest

COUNTER = """
from schedspec import Always, Machine, NeverRaises

def step(s: int, e: int) -> int:
    {body}

M = Machine(initial=0, events=(1,), step=step, properties={{{properties}}})
"""
QUEUE = """
from schedspec import EveryJobLeaves, Machine

def step(queue: tuple[int, ...], event: int) -> tuple[int, ...]:
    return (*queue, event) if event else tuple(sorted(queue)[1:])

M = Machine(
    initial=(), events=(0, 1, 2), step=step, enabled=lambda queue, event: event not in queue,
    tick=0, live=lambda queue: queue, max_live=2,
    properties={{"first": EveryJobLeaves(among=lambda job: job == 1), {other}}},
)
"""


def own(project, source, rest=""):
    project.write("m.py", source)
    return project.write("m.toml", f'machine = "m.py:M"\n{rest}')


def test_no_invariant_holds_by_one_that_is_unknown(project):
    both = '"soft": Always(lambda s: s <= 100), "hard": Always(lambda s: s <= 200)'
    model = own(project, COUNTER.format(body="return min(s + e, 300)", properties=both))
    ran = project.run("verify", "--json", "--engine", "prove", model)
    assert ran.verdicts == {"soft": "unknown", "hard": "unknown"}


@pytest.mark.parametrize(
    ("other", "status", "words"),
    [
        ('"all": EveryJobLeaves()', 1, "violates all"),
        ("", 0, "only the jobs that first follows"),
        ('"second": EveryJobLeaves(among=lambda job: job == 2)', 2, "each follow only some jobs"),
    ],
)
def test_tune_measures_every_job_or_says_which(project, other, status, words):
    ran = project.run("tune", own(project, QUEUE.format(other=other)), "--max-wait", "3")
    assert ran.status == status
    assert words in ran.out + ran.err


def test_runs_that_end_earlier_are_weaker_than_the_baseline(project):
    def explore(errors, *flags):
        raises = "".join(f"if s == {3 - n}: raise {name}\n    " for n, name in enumerate(errors))
        named = "".join(f', "{name}": NeverRaises({name})' for name in errors)
        source = COUNTER.format(
            body=f"{raises}return (s + e) % 5", properties=f'"no-crash": NeverRaises(){named}'
        )
        expected = "".join(f'expect.{name} = "violated"\n' for name in errors)
        return project.explore(own(project, source, expected), *flags)

    project.write("whole.json", explore([]).out)
    cut = explore(["KeyError"], "--baseline", "whole.json")
    assert cut.status == 1 and "it covered whole runs" in cut.out
    project.write("cut.json", cut.out)
    assert explore(["KeyError"], "--baseline", "cut.json").status == 0
    earlier = explore(["KeyError", "ValueError"], "--baseline", "cut.json")
    assert earlier.status == 1 and "as ValueError is violated" in earlier.out


def test_a_pin_that_is_not_compared_is_named(project):
    model = project.model("fcfs", top="worst_wait = { 1 = 0 }\n", jobs=2)
    ran = project.explore(model, "--property", "no-starvation", "--by", "priority")
    assert ran.status == 0
    assert "not compared" in ran.of("no-starvation")["warnings"][0]


@pytest.mark.parametrize("flags", [(), ("--property", "bounded-wait")])
def test_a_monitor_of_an_own_machine_hides_no_other(project, flags):
    source = """
    from schedspec import Scope, base_machine

    def one(view):
        return view.jobs[:1]

    also = {"work-conserving": {}, "bounded-wait": {"ticks": 1}}
    M = base_machine(one, gpus=2, scope=Scope(jobs=2, needs=[1], durations=[2]), also=also)
    """
    result = project.explore(own(project, source), *flags).of("bounded-wait")
    assert result["verdict"] == "violated"
    assert not any("CPython" in note for note in result["notes"])
    assert project.run("replay", result["trace"]).status == 0


MISLEADING = {
    "equals its tick but differs": """
M = Machine(initial=0, events=((0, 0), (False, 0)), tick=(0, 0), step=lambda s, e: e[0] is False,
            properties={"never": Always(lambda s: not s)})
""",
    "must give a whole number": """
M = Machine(initial=(), events=(0, 1), tick=0, step=lambda queue, e: (e,) if e else (),
            live=lambda queue: queue, job_class=lambda job: 1.5,
            properties={"leaves": EveryJobLeaves()})
""",
    "last value of a loop's variable": """
M = Machine(initial=0, events=(1,), step=lambda s, e: min(s + e, 8),
            properties={f"at-most-{cap}": Always(lambda s: s <= cap) for cap in (4, 8)})
""",
}


@pytest.mark.parametrize("words", MISLEADING)
def test_a_machine_that_would_be_misread_is_refused(project, words):
    ran = project.explore(own(project, f"from schedspec import *{MISLEADING[words]}"))
    assert ran.status == 2
    assert words in ran.out + ran.err


def test_a_loops_variable_may_be_bound_by_a_default(project):
    source = MISLEADING["last value of a loop's variable"].replace(
        "lambda s:", "lambda s, cap=cap:"
    )
    ran = project.explore(own(project, f"from schedspec import *{source}"))
    assert ran.verdicts == {"at-most-4": "violated", "at-most-8": "holds"}


def test_a_helper_of_a_theorem_may_not_bind_late(project):
    script = """
    from schedproof.proofs import theorem

    def grant(need: int) -> int:
        return min(need, 8)

    def within(n):
        return n <= cap

    for cap in (4, 8):
        theorem(f"at-most-{cap}", about=grant, then=[lambda result: within(result)])
    """
    ran = project.run("verify", project.write("proof.py", script))
    assert ran.status == 2
    assert "'cap' in `within`" in ran.out + ran.err


def test_a_trace_whose_event_could_be_several_is_refused(project):
    source = """
    from schedspec import Always, Machine

    class Add:
        def __init__(self, n):
            self.n = n

        def __repr__(self):
            return "Add"

    M = Machine(initial=0, events=(Add(9), Add(0)), step=lambda s, e: min(s + e.n, 9),
                properties={"small": Always(lambda s: s < 5)})
    """
    ran = project.run("replay", project.explore(own(project, source)).of("small")["trace"])
    assert ran.status == 2
    assert "several events" in ran.err


def test_a_default_outside_its_hint_is_no_witness(project):
    script = """
    from dataclasses import dataclass
    from schedproof.proofs import theorem

    @dataclass(frozen=True)
    class Quota:
        limit: int = None

    def raised(quota: Quota) -> int:
        return quota.limit + 1

    theorem("total", about=raised)
    """
    assert project.run("verify", project.write("proof.py", script)).status == 0


@pytest.mark.parametrize(
    "machine",
    [
        """initial=((1,), 0), events=(0, 1), step=lambda s, e: (s[0] if e else (), len(s[0])),
        family=Family(starts=lambda s: s[1] == 0, enabled=lambda s, e: True, scope="any size")""",
        """initial=(0, 0), events=((), (1,)), step=lambda s, e: (0, len(e)),
        family=Family(starts=lambda s: s[1] == 0, enabled=lambda s, e: True, scope="any size")""",
    ],
)
def test_bounded_induction_claims_no_longer_lists_than_it_covered(project, machine):
    few = '{"few": Always(lambda s: s[1] <= 64)}'
    model = own(project, f"from schedspec import *\nM = Machine({machine}, properties={few})")
    result = project.run("verify", "--json", "--engine", "prove", model).of("few")
    assert result["verdict"] == "holds"
    assert ", but no list of more than" in result["scope"]


def test_states_that_no_fair_run_leaves_are_weaker_than_the_baseline(project):
    source = """
    from schedspec import AgainAndAgain, Eventually, Machine

    M = Machine(initial=1, events=(0, 1), tick=0, step=lambda up, fails: 0 if fails else {},
                assumptions={{"it comes back": AgainAndAgain(lambda up: up == 1)}},
                properties={{"up": Eventually(lambda up: up > 0)}})
    """
    project.write("base.json", project.explore(own(project, source.format("1"))).out)
    ran = project.explore(own(project, source.format("up")), "--baseline", "base.json")
    assert ran.status == 1 and "and now from some states" in ran.out
