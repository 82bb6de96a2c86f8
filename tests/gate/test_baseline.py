"""Which verdicts, scopes and waits count as weaker than a baseline's."""

import json
from dataclasses import replace

import pytest

from gate.baselines import HOLDS, causes
from schedproof.explain.json_report import json_report
from schedproof.kernel.findings import Verdict
from schedproof.kernel.huge_ints import SHORT_INTS
from schedproof.project.baselines.comparison import read_baseline, weakenings
from schedproof.project.baselines.extent import extent_of
from schedproof.project.runner.results import TESTED_WIDER, Extent, Verification
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model

MODEL = """\
policy = "fcfs"
gpus = 8
#top
[bounded-wait]
ticks = 6
[scope]
jobs = 3
needs = [1, 8]
durations = [1, 2]
#scope
"""
REPR_PREMISE = "assuming that the `repr` of what is not found at m.py:3:1 raises nothing"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, ""),
        ({"verdict": Verdict.PROVED}, ""),
        ({"verdict": Verdict.TESTED}, "the verdict fell from holds to tested"),
        ({"verdict": Verdict.VIOLATED}, "the verdict fell from holds to violated"),
        ({"worst_wait": {1: 3, 8: 99}}, ""),
        ({"worst_wait": {1: 5}}, "the worst wait for need 1 grew from 4 ticks to 5 ticks"),
        ({"worst_wait": {1: None}}, "the worst wait for need 1 grew from 4 ticks to unbounded"),
        ({"worst_wait": None}, "the worst wait for need 1, 4 ticks, is no longer known"),
        ({"classes": "tenant"}, "the worst wait for need 1, 4 ticks, is no longer known"),
        ({"scope": "10 workers"}, ""),
        ({"scope": "2 workers"}, 'the scope went from "3 workers" to "2 workers"'),
        ({"scope": "3 idle workers"}, 'the scope went from "3 workers" to "3 idle workers"'),
        ({"property": "other"}, "it is no longer checked; it was holds"),
    ],
)
def test_what_weakens_a_result(project, change, cause):
    assert causes(project, HOLDS, replace(HOLDS, **change)) == cause


@pytest.mark.parametrize(
    ("before", "after", "cause", "reverse"),
    [
        ("jobs = 3", "jobs = 2", "the scope's jobs went from 3 to 2", ""),
        ("[1, 8]", "[8]", "the scope's needs went from [1, 8] to [8]", ""),
        ("[1, 2]", "[1, 3]", "the scope's durations", "the scope's durations"),
        ("gpus = 8", "gpus = 16", "the scope's gpus", "the scope's gpus"),
        ("#scope", 'events = ["cancel"]', "", "the scope's events"),
        ("#scope", "priorities = [0, 1]", "", "the scope's priorities"),
        ("#scope", 'allow = "rule.py:small"', "it now assumes `request.need < 8`", ""),
        ("#scope", "[[scope.kinds]]\nneeds = [1]", "no longer has every job", ""),
        ("#scope", "[among]\nneeds = [1]", "it now assumes `need in [1]`", ""),
        ("#top", 'preemption = "restart"', "the machine's preemption", "the machine's preemption"),
        ("ticks = 6", "ticks = 7", "its ticks went from 6 to 7", ""),
        ("ticks = 6", "ticks = {1 = 6}", "its ticks", ""),
    ],
)
def test_what_makes_a_scope_smaller(project, before, after, cause, reverse):
    def result(text):
        with assemble(read_model(project.root / project.write("m.toml", text))) as assembly:
            return replace(HOLDS, extent=extent_of(assembly, "bounded-wait"))

    project.write("rule.py", "def small(state, request):\n    return request.need < 8")
    old, new = result(MODEL), result(MODEL.replace(before, after))
    for said, found in ((cause, causes(project, old, new)), (reverse, causes(project, new, old))):
        assert said in found and bool(said) == bool(found)


@pytest.mark.parametrize("kinds", ["", "[[scope.kinds]]\nneeds = [1]"])
def test_a_key_that_an_older_baseline_lacks_stood_at_its_default(project, kinds):
    def result(more):
        text = MODEL.replace("#scope", f"{more}\n{kinds}")
        with assemble(read_model(project.root / project.write("m.toml", text))) as assembly:
            return replace(HOLDS, extent=extent_of(assembly, "bounded-wait"))

    old = result("")
    for table in (old.extent.scope, *old.extent.scope["kinds"]):
        del table["attributes"]
    assert causes(project, old, result("")) == ""
    assert "the scope" in causes(project, old, result("attributes = { team = [1] }"))


@pytest.mark.parametrize("word", ["unknown", "endless"])
def test_a_proof_for_any_duration_says_nothing_of_jobs_that_have_none(project, word):
    def proved(durations):
        path = project.write("m.toml", MODEL.replace("[1, 2]", durations))
        with assemble(read_model(project.root / path)) as assembly:
            extent = extent_of(assembly, "capacity")
        return replace(HOLDS, verdict=Verdict.PROVED, worst_wait=None, extent=extent)

    old = proved(f'[1, "{word}"]')
    assert causes(project, old, proved("[1]")) == f'the scope no longer has the duration "{word}"'
    assert causes(project, old, proved(f'[2, "{word}"]')) == ""


@pytest.mark.parametrize(
    ("before", "after", "is_weaker"),
    [
        ("", ", up to any other exception or endless loop", True),
        ("", "; assuming that durations have a bound", True),
        ("; assuming that durations have a bound", "", False),
        ("; assuming that key at p:2:9 is pure", "; assuming that key at p:1:9 is pure", False),
        ("", f"; assuming that {SHORT_INTS}", False),
    ],
)
def test_a_proof_that_needs_a_new_premise_is_weaker(project, before, after, is_weaker):
    with assemble(read_model(project.root / project.write("m.toml", MODEL))) as assembly:
        extent = extent_of(assembly, "capacity")
    proved = replace(HOLDS, verdict=Verdict.PROVED, engine="prove", worst_wait=None, extent=extent)
    old, new = (replace(proved, scope=f"any number of jobs{each}") for each in (before, after))
    assert bool(causes(project, old, new)) == is_weaker


@pytest.mark.parametrize(
    ("top", "needs", "is_weaker"),
    [("", "[1, 8]", False), ("", "[1, 9]", True), ("reject_oversized = true", "[1, 9]", False)],
)
def test_a_proof_does_not_cover_a_job_larger_than_the_pool(project, top, needs, is_weaker):
    def result(needs, verdict):
        text = MODEL.replace("#top", top).replace("[1, 8]", needs)
        with assemble(read_model(project.root / project.write("m.toml", text))) as assembly:
            extent = extent_of(assembly, "no-crash")
        return replace(HOLDS, verdict=verdict, worst_wait=None, extent=extent)

    found = causes(project, result(needs, Verdict.HOLDS), result("[1]", Verdict.PROVED))
    assert ("the scope's needs" in found) == is_weaker


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ('{\n"format": 1,,', "old.json:2: this is not JSON"),
        ("[]", "no report of verify"),
        ("[" * 100_000, "nested too deeply"),
        ('{"format": 2, "results": []}', "format 2"),
        ('{"format": 1, "results": []}', "holds no results"),
        (
            '{"format": 1, "results": [{"subject": "m", "property": "p", "verdict": "ok"}]}',
            "verdict",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_baseline_that_is_none_is_bad_input(project, text, said):
    ran = project.run(
        "verify", project.model("fcfs"), "--baseline", project.write("old.json", text)
    )
    assert (ran.status, ran.out, said in ran.err) == (2, "", True)


def test_a_property_that_a_model_of_a_folder_does_not_name_is_not_forced_on_it(project):
    project.write("models/bounded.toml", MODEL.replace("jobs = 3", "jobs = 1"))
    project.model("fcfs", "models/plain.toml")
    ran = project.explore("--property", "bounded-wait")
    assert (ran.status, [result["subject"] for result in ran.results]) == (
        0,
        ["models/bounded.toml"],
    )


def test_waits_by_another_class(project):
    model = project.model("fcfs", jobs=2, bottom="priorities = [3, 4]\n[worst_wait]\n8 = 2")
    (result,) = project.explore(model, "--property", "no-starvation", "--by", "priority").results
    assert (result["worst_wait"], result["worst_wait_by"]) == ({"3": 2, "4": 2}, "priority")
    assert result["as_expected"]


ALTERNATING = """
class Alternating:
    def __init__(self):
        self.is_odd = False

    def __call__(self, view):
        self.is_odd = not self.is_odd
        return view.jobs[:1]

policy = Alternating()
"""


def test_waits_of_a_stateful_policy_by_another_class(project):
    project.write("turns.py", ALTERNATING)
    scope = "scope = { jobs = 2, needs = [1], durations = [1], priorities = [3, 4] }"
    model = project.write("turns.toml", f'policy = "turns.py:policy"\ngpus = 1\n{scope}\n')
    (result,) = project.explore(model, "--property", "no-starvation", "--by", "priority").results
    assert (result["worst_wait"], result["worst_wait_by"]) == ({"3": 1, "4": 1}, "priority")


@pytest.mark.parametrize(
    ("bound", "is_weaker"),
    [
        ("D * (Q - 1) + 2", False),
        ("(Q - 1) * D", False),
        ("1 + D * Q", False),
        ("499 + (Q - 1) * D", True),
        ("Q * D * G", True),
        ("max(Q, 1)", True),
        (None, True),
    ],
)
def test_a_proved_bound_may_only_fall(project, bound, is_weaker):
    old = replace(HOLDS, verdict=Verdict.PROVED, worst_wait=None, wait_bound="2 + Q * D")
    assert ("wait bound" in causes(project, old, replace(old, wait_bound=bound))) == is_weaker


@pytest.mark.parametrize(
    "scope",
    [
        "any number of jobs that the family allows, any funds",
        "any number of jobs, any funds; each state is tuple[int, ...]; each event is int",
        "any number of jobs, any funds; apart from the model's own runs, no Job is of a subclass",
        f"any number of jobs, any funds; {REPR_PREMISE}",
    ],
)
def test_a_limit_that_the_first_version_left_unsaid_is_no_weakening(project, scope):
    proved = replace(HOLDS, verdict=Verdict.PROVED, engine="prove", extent=Extent(parts=()))
    old, new = replace(proved, scope="any number of jobs, any funds"), replace(proved, scope=scope)
    first = replace(old, extent=Extent(parts=None))
    assert causes(project, first, new) == ""
    assert "the scope went" in causes(project, old, new)
    assert "the scope went" in causes(
        project, first, replace(new, scope=scope.replace("any f", "f"))
    )


@pytest.mark.parametrize(
    ("before", "now", "is_weaker"),
    [
        ("", " that the family allows", False),
        ("", f"; each event is Take; {REPR_PREMISE}", False),
        (" that the family allows", " that the family allows", False),
        ("; each event is Take | Fail", "; each event is Take", True),
        ("", "; each state is int", True),
        ("", "; assuming that durations have a bound", True),
    ],
)
def test_a_report_with_no_wording_is_compared_by_what_it_could_say(project, before, now, is_weaker):
    proved = replace(HOLDS, verdict=Verdict.PROVED, engine="prove", extent=Extent(parts=()))
    old, new = (replace(proved, scope=f"any number of jobs{each}") for each in (before, now))
    report = json.loads(json_report(Verification(results=(old,)), 0))
    del report["wording"]
    project.write("old.json", json.dumps(report))
    found = weakenings(read_baseline(project.root / "old.json"), Verification(results=(new,)))
    assert bool(found) == is_weaker


@pytest.mark.parametrize(
    ("notes", "is_weaker"), [((), True), (("prove: unknown: out of time",), False)]
)
def test_a_search_does_not_stand_in_for_induction_over_any_pool(project, notes, is_weaker):
    searched = replace(HOLDS, extent=Extent(scope={"jobs": 2}), scope="8 GPUs", worst_wait=None)
    old = replace(searched, engine="prove", scope="at most 2 live jobs, any number of GPUs")
    assert bool(causes(project, old, replace(searched, notes=notes))) == is_weaker


FUZZED = MODEL + "[fuzz]\njobs = 12\n"


@pytest.mark.parametrize(
    ("text", "change", "cause"),
    [
        (FUZZED, {}, ""),
        (FUZZED.replace("12", "20"), {}, ""),
        (FUZZED.replace("12", "5"), {}, "under [fuzz], jobs went from 12 to 5"),
        (MODEL, {"notes": ()}, "it was tested for 12 jobs, and it is no longer tested there"),
        (FUZZED, {"notes": (), "beyond_scope_trace": "t"}, "it is violated beyond the scope"),
        (MODEL, {"notes": (), "verdict": Verdict.PROVED}, ""),
        (MODEL.replace("jobs = 3", "jobs = 12"), {"notes": ()}, ""),
    ],
)
def test_the_random_runs_of_a_wider_scope_are_a_guarantee(project, text, change, cause):
    def result(text):
        with assemble(read_model(project.root / project.write("m.toml", text))) as assembly:
            extent = extent_of(assembly, "capacity")
        return replace(HOLDS, extent=extent, notes=(f"{TESTED_WIDER}12 jobs; 9 random runs",))

    found = causes(project, result(FUZZED), replace(result(text), **change))
    assert cause in found and bool(cause) == bool(found)


@pytest.mark.parametrize(
    ("edited", "cause"),
    [("ours.txt", ""), ("theirs.txt", "the program that it conforms to changed, in theirs.txt")],
)
def test_the_program_that_a_policy_conforms_to_is_part_of_the_statement(project, edited, cause):
    project.write("hello.sh", """read line; echo '{"protocol": 1, "reads": []}'""")
    top = 'command = ["sh", "hello.sh", "ours.txt"]\n'
    top += 'conforms-to.command = ["sh", "hello.sh", "ours.txt", "theirs.txt"]\n'
    model = read_model(project.root / project.write("m.toml", top + project.scope))

    def result(*written, text):
        for name in written:
            project.write(name, text)
        with assemble(model) as assembly:
            return replace(HOLDS, extent=extent_of(assembly, "conforms"))

    old = result("ours.txt", "theirs.txt", text="old")
    assert causes(project, old, result(edited, text="new")) == cause
