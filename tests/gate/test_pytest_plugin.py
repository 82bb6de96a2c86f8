import os
import subprocess
import sys

import pytest

EXPLORE = 'engines = ["explore"]\nproperties = ["no-starvation"]\n'
LOADED = """
import sys

def test_little_is_loaded():
    ours = {name for name in sys.modules if name.startswith("sched")}
    assert ours == {"schedproof", "schedproof.pytest_plugin"}
"""


@pytest.fixture
def run_pytest(project):
    project.model("fcfs", "models/fair.toml", top=EXPLORE, jobs=1)
    project.model("first-fit", "models/greedy.toml", top=EXPLORE)
    project.write("proofs/p.py", "raise SystemExit('collecting must not run it')")
    project.write("counterexamples/t.itf.json", "")
    project.write("tests/test_own.py", LOADED)

    def run(settings, *arguments):
        project.write("pytest.ini", f"[pytest]\ntestpaths = tests\n{settings}")
        command = [sys.executable, "-m", "pytest", "-q", "-p", "schedproof.pytest_plugin"]
        alone = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        ran = subprocess.run([*command, *arguments], capture_output=True, text=True, env=alone)
        return ran.returncode, ran.stdout + ran.stderr

    return run


def test_a_project_that_does_not_opt_in_is_left_alone(run_pytest):
    status, out = run_pytest("", ".")
    assert (status, "1 passed" in out) == (0, True)


def test_every_subject_is_an_item_and_arguments_choose_among_them(run_pytest):
    def items(*arguments):
        out = run_pytest("schedproof = .", "--collect-only", *arguments)[1]
        return [line.partition("::")[0] for line in out.splitlines() if "::verify" in line]

    models = ["models/fair.toml", "models/greedy.toml"]
    assert items() == [*models, "proofs/p.py", "counterexamples/t.itf.json"]
    assert items("models", "tests") == models


def test_a_violation_fails_its_item_with_the_story(run_pytest):
    status, out = run_pytest("", "--schedproof", "models", "-m", "schedproof")
    assert (status, "1 failed, 1 passed" in out) == (1, True)
    assert "waits for ever" in out


def test_a_path_with_nothing_to_check_is_an_error(run_pytest):
    status, out = run_pytest("schedproof = modles")
    assert (status, "Did you mean 'models'?" in out) == (4, True)


def test_what_pytest_would_not_enter_is_collected_or_named(project, run_pytest):
    project.model("fcfs", "models/more/build/deep.toml")
    project.model("fcfs", "elsewhere/far.toml")
    out = run_pytest("schedproof = .", "--collect-only", "models/more", "models/fair.toml")[1]
    assert "models/more/build/deep.toml::verify" in out and "models/greedy.toml: skipped" in out
    assert "elsewhere/far.toml: skipped" in out and "proofs/p.py: skipped" in out


def test_a_proof_script_keeps_the_tests_that_it_holds(project, run_pytest):
    project.write("proofs/test_both.py", "def test_unit(): pass")
    out = run_pytest("schedproof = proofs", "--collect-only", "proofs")[1]
    assert "test_both.py::verify" in out and "test_both.py::test_unit" in out
