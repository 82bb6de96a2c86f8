"""The model keys for rules, richer scopes and named properties."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHECKS = """
from schedspec import Breach, Monitor

def at_most_two(state):
    return len(state.jobs) <= 2

def is_empty(state):
    return len(state.jobs) == 0

def has_large(state):
    return any(job.need == 8 and not job.running for job in state.jobs)

def small_only(state, request):
    return request.need == 1

class Busy(Breach):
    pass

def _count(moment, busy_for):
    if moment.holding and busy_for >= 3:
        raise Busy("{} keeps the pool busy for a fourth tick", moment.holding[0].id)
    return busy_for + 1 if moment.holding else 0

RESTS = Monitor(Busy, _count, memory=0)
"""


@pytest.mark.parametrize(
    ("top", "bottom", "complaint"),
    [
        ('preemption = "checkpoint"\n', "", "no 'checkpoint_every'"),
        ("checkpoint_every = 2\n", "", 'm.toml:2: checkpoint_every needs preemption = "checkp'),
        ("poll = 2\n", "", "m.toml:2: poll needs"),
        ("nodes = [4, 3]\n", "", "the nodes have 7 GPUs"),
        ("eviction_delay = 1\n", "mosts = [4]\n", "an eviction delay cannot go with elastic"),
        ("", "resources = { cpu = [1] }\n", "m.toml:8: jobs have resources, so set resources"),
        ("resources = { cpu = 4 }\n", "resources.cup = [1]\n", "m.toml:9: unknown key 'cup'"),
        ("resources = { 'a b' = 4 }\n", "", "m.toml:2: a policy must be able to write 'a b'"),
        ("", "attributes.size = [1, true]\n", "must be of one type"),
        ("", "attributes.size = [[1]]\n", "takes numbers, strings"),
        ("gpu_kinds = [{ name = 'a', gpus = 3 }]\n", "", "the nodes have 3 GPUs"),
        ("nodes = [8]\ngpu_kinds = [{ name = 'a', gpus = 3 }]\n", "", "must fill whole nodes"),
        ("tenants = [{ parent = 'x' }]\n", "", "m.toml:2: the parent 'x' is no tenant"),
        ("tenants = [{ name = 'x' }, { parent = 'x' }]\n", "tenants = ['x']\n", "without children"),
        ("tenants = [{}, { parent = 0, guarantee = 1 }]\n", "", "smaller guarantee than its"),
        ("", "calm = 2\n", 'calm needs failures = "recur"'),
        ("", "events = ['fail']\nfailing = [1]\n", "a node that there is not"),
        ("tenants = [{ wieght = 1 }]\n", "", "weight"),
        ("tenants = [{ guarantee = 9 }]\n", "", "more GPUs than there are"),
        ("tenants = [{ weight = 1 }]\n", "tenants = [1]\n", "a tenant that there is not"),
        ("", "slots = [1]\n", "set slots"),
        ("", 'layouts = ["one-node"]\n', "set nodes"),
        ("", 'events = ["fial"]\n', "m.toml:8: unknown event 'fial'"),
        ("", "kinds = [{ jobs = 1 }]\n", "under [scope]"),
        ("admission = { margin = 1 }\n", "", "no 'longest'"),
        ('properties = ["bounded-wait"]\n', "", "m.toml:2: bounded-wait needs its terms"),
        ("bounded-wait.ticks = { 4 = 1 }\n", "", "no job has the need 4"),
        ("bounded-wait.tics = 1\n", "", "ticks"),
        ('properties = ["no-inversion"]\n', "", "m.toml:2: no-inversion could never fail"),
        ("work-conserving.yields_after = 0\n", "", "could never fail"),
        ('properties = ["no-circular-wait"]\n', "", "set partial_grants"),
        (
            "admission = { longest = 2, queues = [{ priority = 0 }, { priority = 0 }] }\n",
            "",
            "two queues",
        ),
        ("tenants = [{}, {}]\nfair-share.deviation = 8\n", "", "less the deviation"),
        ("among.needs = [4]\n", "", "no job of the scope"),
        ('by = "size"\n', "", "unknown class of jobs"),
        ('invariants.capacity = "checks.py:is_empty"\n', "", "name of a built-in property"),
        ('invariants.few = "checks.py:small_only"\n', "", "must be a function of (state)"),
        ('monitors.rests = "checks.py:is_empty"\n', "", "not a schedspec.Monitor"),
    ],
)
def test_a_misfit_is_refused(project, top, bottom, complaint):
    project.write("checks.py", CHECKS)
    ran = project.run("verify", project.model("fcfs", top=top, bottom=bottom))
    assert ran.status == 2 and complaint in ran.err and "Traceback" not in ran.err


@pytest.mark.parametrize("engine", ["explore", "fuzz"])
@pytest.mark.parametrize(
    "table",
    [
        'invariants.own = "checks.py:at_most_two"',
        'eventually.own = { goal = "checks.py:is_empty", after = "checks.py:has_large" }',
        'monitors.own = "checks.py:RESTS"',
    ],
)
def test_properties_of_ones_own_are_checked(project, table, engine):
    project.write("checks.py", CHECKS)
    model = project.model("fcfs", top=f'properties = ["own"]\n{table}\n')
    ran = project.run("verify", model, "--json", "--engine", engine)
    assert (ran.status, ran.verdicts) == (1, {"own": "violated"})


@pytest.mark.parametrize(
    ("top", "bottom", "words"),
    [
        ("among.needs = [1]\n", "", "waits asked of need 1"),
        ("", 'allow = "checks.py:small_only"\n', "only arrivals that small_only allows"),
    ],
)
def test_a_narrowed_question_says_so_in_its_scope(project, top, bottom, words):
    project.write("checks.py", CHECKS)
    model = project.model("first-fit", top=top, bottom=bottom)
    result = project.run("verify", model, "--json", "--engine", "explore").of("no-starvation")
    assert result["verdict"] == "holds" and words in result["scope"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "line", "without", "broken"),
    [
        ("priorities", "with_inheritance(view, order, plan.run)", "order", "no-inversion"),
        ("gangs", "drain_ends = _room_at(view, job, plan)", "pass", "keeps-promise"),
        ("everything", "gpus = 2\n", "gpus = 2\nleases.fencing = false\n", "gang-atomic"),
    ],
)
def test_the_reference_needs_each_of_its_parts(project, model, line, without, broken):
    source = (ROOT / "spec/schedspec/policies/reference.py").read_text()
    text = (ROOT / f"models/reference/{model}.toml").read_text()
    assert line in source + text
    project.write("edited.py", source.replace(line, without))
    text = text.replace('"reference"', '"edited.py:reference"').replace(line, without)
    ran = project.run("verify", project.write("m.toml", text), "--engine", "explore", "--json")
    assert ran.status == 1 and ran.of(broken)["verdict"] == "violated"


def test_a_property_of_your_own_keeps_a_name_that_a_later_built_in_one_has(project):
    project.write("checks.py", CHECKS)
    model = project.model("fcfs", top='invariants.queue-limit = "checks.py:at_most_two"\n')
    ran = project.run("verify", model, "--property", "queue-limit", "--engine", "explore", "--json")
    assert ran.verdicts == {"queue-limit": "violated"}
