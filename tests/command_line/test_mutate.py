import ast
import json
from pathlib import Path

import pytest

import schedspec
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Result, Verification
from schedproof.project.runner.settings import Task
from schedproof.project.suite.discovery import subjects_at
from schedproof.tools.mutate.behaviour import digests
from schedproof.tools.mutate.mutants import mutants_of
from schedproof.tools.mutate.trial import Fate, _fate

REFERENCE = Path(schedspec.__file__).parent
ONE_AT_A_TIME = """\
def policy(view):
    if len(view.jobs) > 50:
        return []
    return view.jobs[:1]
"""
EXPLORED = 'engines = ["explore"]\n'


def fates(ran):
    return {
        mutant["diff"].rpartition("\n+")[2].strip(): (mutant["fate"], mutant["changes_a_decision"])
        for mutant in json.loads(ran.out)["mutants"]
    }


@pytest.mark.parametrize("files", ["a*.py", pytest.param("*.py", marks=pytest.mark.slow)])
def test_every_mutant_of_the_reference_compiles_differs_and_keeps_its_line_numbers(files):
    mutants = [m for path in REFERENCE.rglob(files) for m in mutants_of(path, path.read_text())]
    assert len(mutants) > 100
    for mutant in mutants:
        text = mutant.text()
        compile(text, "mutant", "exec")
        assert ast.dump(ast.parse(text)) != ast.dump(ast.parse(mutant.source))
        assert text.count("\n") == mutant.source.count("\n")


def test_a_change_keeps_its_precedence_after_wide_characters():
    source = "def f(a, b, c):\n    return 'é', c - a * b\n"
    assert "+    return 'é', c - (a + b)" in [m.diff()[1] for m in mutants_of(Path(), source)]


def test_a_users_policy(project):
    model = project.own(ONE_AT_A_TIME, top=EXPLORED, jobs=2)
    ran = project.run("mutate", model, "--json", "--deciding-only")
    assert ran.status == 0
    assert fates(ran) == {
        "if len(view.jobs) >= 50:": ("not run", False),
        "if len(view.jobs) > 51:": ("not run", False),
        "if len(view.jobs) > 49:": ("not run", False),
        "if len(view.jobs) <= 50:": ("caught", True),
        "return view.jobs[:2]": ("caught", True),
        "return view.jobs[:0]": ("caught", True),
    }
    assert sorted(path.name for path in project.root.iterdir()) == ["m.toml", "policies.py"]
    assert (project.root / "policies.py").read_text() == ONE_AT_A_TIME


@pytest.mark.slow
def test_a_weak_gate_has_survivors_which_are_shown_with_their_diffs(project):
    source = "def policy(view):\n    return view.jobs[:1]\n"
    model = project.own(source, top=EXPLORED + 'properties = ["no-crash"]\n', jobs=2)
    ran = project.run("mutate", "policies.py", model)
    assert ran.status == 1
    assert "Survivors that change a decision (1)" in ran.out
    assert "-    return view.jobs[:1]\n    +    return view.jobs[:0]" in ran.out


@pytest.mark.slow
def test_the_reference_scheduler_is_changed_in_the_worker_only(project):
    model = project.model("fcfs", top=EXPLORED, jobs=2, bottom="[worst_wait]\n8 = 2")
    source = f"--source={REFERENCE / 'transition.py'}"
    ran = project.run("mutate", model, "--json", "--sample=2", source)
    assert ("caught", True) in fates(ran).values()
    assert project.explore(model).status == 0


def test_a_mutant_with_which_no_machine_can_be_built_is_caught(project, monkeypatch):
    path = REFERENCE / "transition.py"
    fatal = [m for m in mutants_of(path, path.read_text()) if "if memory or memory[0]" in m.text()]
    monkeypatch.setattr("schedproof.tools.mutate.campaign.mutants_of", lambda *_: fatal)
    ran = project.run(
        "mutate", project.model("fcfs", top=EXPLORED, jobs=2), "--json", f"--source={path}"
    )
    assert (ran.status, list(fates(ran).values())) == (0, [("caught", True)])
    assert "IndexError" in ran.out


def test_a_gate_that_is_red_already_is_refused(project):
    ran = project.run("mutate", project.own(project.greedy, top=EXPLORED))
    assert ran.status == 2
    assert "The gate must pass" in ran.err


def test_running_out_of_time_catches_nothing():
    late = Result(
        subject="m.toml",
        property="no-starvation",
        verdict=Verdict.UNKNOWN,
        expected=Verdict.HOLDS,
        engine="explore",
        scope="",
        mismatch="expected a worst wait of 3 ticks for need 1",
    )
    assert _fate(Verification(results=(late,)))[0] is Fate.UNDECIDED


@pytest.mark.slow
def test_every_mutant_can_count_and_only_searches_that_reach_it_are_run(project):
    source = ONE_AT_A_TIME.replace("return []", "return view.jobs[:3]")
    model = project.own(source, jobs=2)
    report = json.loads(
        project.run("mutate", model, "--json", "--count-all", "--engine=explore").out
    )
    details = {m["detail"] for m in report["mutants"] if m["line"] == 3}
    assert details == {"no check reaches it"} and report["percent_caught"] == 100 * 3 / 8
    ran = project.run("mutate", model, "--count-all", "--mutant-seconds=0.000001", "--sample=1")
    assert ran.status == 1 and "All count (1 undecided): 0.0% caught" in ran.out


def test_a_function_under_another_statement_is_changed_too():
    source = "try:\n    from fast import f\nexcept ImportError:\n    def f(): return True\n"
    assert [mutant.replacement for mutant in mutants_of(Path(), source)] == ["False"]


def test_a_model_that_is_left_out_is_named(project):
    project.own(ONE_AT_A_TIME, "models/m.toml", top=EXPLORED, jobs=1)
    project.model("fcfs", "models/other.toml", top='engines = ["prove"]\n')
    project.model("fcfs", "elsewhere/far.toml")
    ran = project.run("mutate", "--engine", "explore", "--sample", "1", "--deciding-only")
    assert "models/other.toml: skipped" in ran.err and "elsewhere/far.toml: skipped" in ran.err


@pytest.mark.parametrize("live", ["", "live=lambda queue: queue,"])
def test_a_change_in_who_leaves_a_machine_of_ones_own_is_a_decision(project, live):
    source = f"""\
    from schedspec import Always, Machine
    def step(queue, event):
        return (7, 5) if event else tuple(sorted(queue))[1:]
    machine = Machine(
        initial=(), events=(0, 1), tick=0, step=step, {live}
        properties={{"few": Always(lambda queue: len(queue) < 3)}},
    )
    """
    path = project.root / project.write("own.py", source)
    (subject,) = subjects_at(Path(project.write("m.toml", 'machine = "own.py:machine"')))
    mutant = {path.resolve(): path.read_text().replace("sorted", "list")}
    before, after = (list(digests(Task(subject, ()), edits, runs=5)) for edits in ({}, mutant))
    assert before != after


BY_PATH = """\
spec = importlib.util.spec_from_file_location("rules", FILE)
rules = importlib.util.module_from_spec(spec)
spec.loader.exec_module(rules)
first = rules.first
"""


@pytest.mark.parametrize(
    ("loading", "fate"),
    [(BY_PATH, "caught"), ("first = runpy.run_path(FILE)['first']\n", "undecided")],
    ids=["importlib", "runpy"],
)
def test_a_change_to_a_file_that_is_loaded_by_its_path_counts(project, loading, fate):
    project.write("site-rules.py", "def first(jobs):\n    return jobs[:1]\n")
    project.write("limits.py", "MOST = 3\n")
    head = f"import importlib.util, runpy\nFILE = {str(project.root / 'site-rules.py')!r}\n"
    source = f"{head}{loading}def policy(view):\n    return first(view.jobs)\n"
    model = project.own(source, top=EXPLORED, jobs=2)
    flags = ("--sample", "1", "--json")
    ran = project.run("mutate", model, "site-rules.py", "limits.py", *flags)
    assert list(fates(ran).values()) == [(fate, True)]
    assert "limits.py: it has no function" in ran.err
