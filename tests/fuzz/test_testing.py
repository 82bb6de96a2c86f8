import random
import sys
from functools import partial
from types import SimpleNamespace

import hypothesis
import pytest
from hypothesis.stateful import run_state_machine_as_test

from schedproof.proofs import theorem
from schedproof.testing import Inconclusive, PropertyViolated, state_machine
from schedspec import Always, Machine, NeverRaises
from schedspec.policies import fcfs, first_fit
from specimens import everyone, pool, shop, starving_run


def run(rules):
    settings = hypothesis.settings(rules.TestCase.settings, database=None, max_examples=60)
    run_state_machine_as_test(hypothesis.seed(0)(rules), settings=settings)


TestAShopThatIsFair = hypothesis.seed(0)(state_machine(shop(False))).TestCase
TestAShopThatIsFair.settings = hypothesis.settings(
    TestAShopThatIsFair.settings, database=None, max_examples=20
)


def test_a_failure_carries_the_shrunk_run_and_its_story():
    machine = pool(first_fit)
    with pytest.raises(PropertyViolated, match="no-starvation is violated") as caught:
        run(state_machine(machine))
    expected = starving_run(machine)
    assert (caught.value.events, caught.value.loop) == (expected.events, expected.loop)
    assert "Job B waits for ever for 8 GPUs" in "\n".join(caught.value.__notes__)


def test_a_model_file_with_a_policy_of_its_own(tmp_path):
    (tmp_path / "mine.py").write_text("def greedy(view):\n    return view.jobs\n")
    model = tmp_path / "mine.toml"
    model.write_text(
        'policy = "mine.py:greedy"\ngpus = 2\n[scope]\njobs = 3\nneeds = [1]\ndurations = [1]\n'
    )
    with pytest.warns(UserWarning, match="end early in a violation of capacity"):
        run(state_machine(model, ["no-crash"]))
    with pytest.raises(PropertyViolated) as caught:
        run(state_machine(str(model)))
    assert (caught.value.name, len(caught.value.events)) == ("capacity", 4)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (everyone, "cut short by a violation of capacity"),
        (partial(lambda view: fcfs(view) if random.random() else []), "not deterministic"),
    ],
)
def test_what_cannot_be_checked_does_not_pass(policy, cause):
    with pytest.raises(Inconclusive, match=cause):
        run(state_machine(pool(policy), ["no-starvation"]))


@pytest.mark.parametrize(
    ("names", "complaint"), [(["capacty"], "Did you mean 'capacity'"), ([], "nothing would be")]
)
def test_bad_arguments_are_refused(names, complaint):
    with pytest.raises(ValueError, match=complaint):
        state_machine(pool(fcfs), names)


CHECKS = """
def crashes(view): return view.missing
def greedy(view): return view.jobs
def late(view):
    import helper
    return helper.pick(view)
def empty(state): return not state.jobs
def never(state, request): return False
"""


@pytest.mark.parametrize(
    ("policy", "line", "names", "said"),
    [
        ("crashes", 'properties = ["capacity"]', None, "no-crash is violated"),
        ("crashes", "", ["capacity"], "capacity: nothing was checked: some runs end early"),
        ("greedy", 'invariants.empty = "mine.py:empty"', ["capacity"], "capacity is violated"),
        ("greedy", 'scope.allow = "mine.py:never"', ["capacity"], "no job was ever live"),
        ("late", "", ["capacity"], "capacity is violated"),
    ],
)
def test_what_verify_fails_does_not_pass(tmp_path, monkeypatch, policy, line, names, said):
    monkeypatch.setattr("schedproof.testing._TRIAL_RUNS", 3)
    (tmp_path / "mine.py").write_text(CHECKS)
    (tmp_path / "helper.py").write_text("def pick(view): return view.jobs")
    scope = "scope.jobs = 3\nscope.needs = [2]\nscope.durations = [1]"
    (tmp_path / "m.toml").write_text(f'policy = "mine.py:{policy}"\ngpus = 2\n{scope}\n{line}')
    with pytest.raises((PropertyViolated, Inconclusive), match=said):
        run(state_machine(tmp_path / "m.toml", names))
    assert "helper" not in sys.modules


def test_a_property_given_as_to_check_is_not_dropped_for_the_machines_own():
    machine = Machine(
        initial=0, events=[1], step=lambda n, _: n, properties={"small": Always(lambda n: n < 9)}
    )
    with pytest.raises(ValueError, match="takes only names"):
        state_machine(machine, {"small": Always(lambda n: n < 0)})


def climber(properties, step=lambda count, event: min(count + 1, 5)):
    return Machine(initial=0, events=["up"], step=step, properties=properties)


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ({"small": lambda count: count < 2}, "'small' that is no Always"),
        ({"no-crash": NeverRaises}, "'no-crash' that is no Always"),
        ({f"below-{n}": Always(lambda count: count < n) for n in (2, 9)}, "last value"),  # noqa: B023
    ],
)
def test_a_property_that_would_be_passed_over_is_refused(properties, cause):
    with pytest.raises(ValueError, match=cause):
        state_machine(climber(properties))


def test_runs_that_end_in_an_exception_get_a_warning():
    machine = climber({"small": Always(lambda count: count < 3)}, lambda count, _: (1, 2)[count])
    with pytest.warns(UserWarning, match="some runs end early in .*IndexError"):
        run(state_machine(machine))


def test_asserts_that_python_drops_get_a_warning(monkeypatch):
    flags = SimpleNamespace(flags=SimpleNamespace(optimize=1))
    monkeypatch.setattr("schedproof.testing.sys", flags)
    with pytest.warns(UserWarning, match="python -O drops the asserts"):
        state_machine(climber({"no-crash": NeverRaises()}))


def test_a_theorem_within_a_test_gets_a_warning(monkeypatch):
    monkeypatch.setattr("schedproof.proofs.statement.declare", lambda *args, **parts: None)
    with pytest.warns(UserWarning, match="nothing is checked within a test"):
        theorem("stated", about=abs)
