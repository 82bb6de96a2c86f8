"""A model's own checks see the state that CPython would give them, or the model is refused."""

from dataclasses import replace
from enum import Enum

import pytest

from schedproof.guessing import prove
from schedproof.inputs import BadInput
from schedproof.kernel import search
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Options, Verdict
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model
from schedspec import Always, Machine, Scope, base_machine
from schedspec.machine import NeverSpins
from schedspec.policies import fcfs

CODE = """\
from schedspec import Decision, Monitor

def remembers_ids(view, *, memory=()):
    return Decision(view.jobs[:1], memory=tuple(job.id for job in view.jobs[:1]))

class Flips:
    flip = False

    def __call__(self, view, *, memory=()):
        self.flip = not self.flip
        return remembers_ids(view)

flips = Flips()

def is_blank(state):
    return not isinstance(state.memory, tuple) or len(state.memory) == 0

def any_request(state, request):
    return state.memory != 3

TICKS = []

def observe(moment, memory):
    TICKS.append(1)

counts = Monitor(ValueError, observe)
"""
BLANK = 'invariants.blank = "code_of_ours.py:is_blank"'


def assembled(tmp_path, policy, more="", scope=""):
    (tmp_path / "code_of_ours.py").write_text(CODE)
    (tmp_path / "model.toml").write_text(
        f'policy = "code_of_ours.py:{policy}"\ngpus = 1\n{more}\n'
        f"[scope]\njobs = 1\nneeds = [1]\ndurations = [1]\n{scope}\n"
    )
    return assemble(read_model(tmp_path / "model.toml"))


def test_an_invariant_sees_the_memory_of_a_function(tmp_path):
    with assembled(tmp_path, "remembers_ids", BLANK) as assembly:
        (finding,) = search.check(assembly.machine, ["blank"], Options())
    assert finding.verdict is Verdict.VIOLATED


@pytest.mark.parametrize(
    ("policy", "more", "scope"),
    [
        ("flips", BLANK, ""),
        ("flips", 'eventually.blank = "code_of_ours.py:is_blank"', ""),
        ("flips", "", 'allow = "code_of_ours.py:any_request"'),
        ("remembers_ids", f'conforms-to = "fcfs"\n{BLANK}', ""),
    ],
)
def test_no_check_is_shown_a_memory_that_holds_more(tmp_path, policy, more, scope):
    refusal = pytest.raises(BadInput, match="a check reads `memory`")
    with refusal, assembled(tmp_path, policy, more, scope):
        pass


def test_a_monitor_is_scanned_for_hidden_state(tmp_path):
    with assembled(tmp_path, "flips", 'monitors.counts = "code_of_ours.py:counts"') as assembly:
        assert "changes `TICKS`" in impurity(assembly.machine)


def test_a_predicate_that_changes_its_state_blinds_no_other():
    def flips(state, event):
        return ([],) if state[0] else ([1],)

    def progress(before, after):
        after[0].clear()
        return False

    spins = NeverSpins(lambda before, after: len(after[0]) > 0, progress)
    machine = Machine(initial=((),), events=(0,), tick=0, step=flips, properties={"spins": spins})
    (finding,) = search.check(machine, ["spins"], Options())
    assert finding.verdict is Verdict.UNKNOWN
    assert "a predicate changes the state" in finding.reason


def test_a_scope_may_be_given_iterators():
    given = Scope(jobs=1, needs=iter([1]), durations=iter([2]), events=iter(["cancel"]))
    assert given == Scope(jobs=1, needs=(1,), durations=(2,), events=("cancel",))


def test_the_events_of_a_machine_may_be_an_enum():
    events = Enum("Event", "ON OFF")
    is_off = {"off": Always(lambda is_on: not is_on)}
    machine = Machine(
        initial=False, events=events, step=lambda _, e: e is events.ON, properties=is_off
    )
    (finding,) = search.check(machine, ["off"], Options())
    assert finding.verdict is Verdict.VIOLATED


@pytest.mark.parametrize("lacks", ["live", "among", "nothing"])
def test_no_proof_is_about_jobs_that_never_exist(lacks):
    machine = base_machine(fcfs, gpus=1, scope=Scope(jobs=1, needs=[1], durations=[1]))
    name = "no-starvation" if lacks == "among" else "deadlock-free"
    if lacks == "live":
        machine = replace(machine, live=Machine.live)
    elif lacks == "among":
        rule = replace(machine.properties[name], among=lambda job: job.need < 0)
        machine = replace(machine, properties={name: rule})
    (finding,) = prove.check(machine, [name], Options())
    assert finding.verdict is (Verdict.PROVED if lacks == "nothing" else Verdict.UNKNOWN)
