"""Nothing is passed over in silence, and no older report outlives a run."""

import json

import pytest

from schedproof.project.suite.discovery import passed_over, subjects_at

EXPLORE = 'engines = ["explore"]\n'
ENGINES = ["explore", "prove", "fuzz"]
CHECKS = """
def generator(state):
    return (job.need < 8 for job in state.jobs)

def pair(state):
    return len(state.jobs) < 2, "too long"

def rarely(state):
    if len(state.jobs) == 3 and state.jobs[2].waited == 1:
        return 1
    return True

def as_text(state):
    return len(",".join(str(job.need) for job in state.jobs)) < 9

def forgets(state, request):
    request.need <= state.gpus

def small(state, request):
    return request.need == 1

def small_first(state, request):
    return request.need == 1 or len(state.jobs) == 1

def nothing(state, request):
    return False
"""
THEOREMS = """
from schedproof.proofs import Loop, main, theorem

def double(n: int) -> int:
    return 2 * n

def count(items: list[int]) -> int:
    total = 0
    for _ in items:
        total += 1
    return total
"""
LATER = 'def say(name): theorem(name, about=double)\nsay("b")\n'


@pytest.fixture
def verify(project):
    project.write("checks.py", CHECKS)

    def run(*flags, policy="fcfs", **parts):
        return project.run("verify", "--json", project.model(policy, **parts), *flags)

    return run


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("bottom", "name"),
    [
        ('[invariants]\nmine = "checks.py:generator"', "generator"),
        ('[invariants]\nmine = "checks.py:pair"', "pair"),
        ('[invariants]\nmine = "checks.py:rarely"', "rarely"),
        ('allow = "checks.py:forgets"', "forgets"),
    ],
)
def test_a_predicate_that_gives_no_bool_is_bad_input(verify, engine, bottom, name):
    ran = verify("--engine", engine, bottom=bottom)
    assert ran.status == 2
    assert f"`{name}` (checks.py:" in ran.err and "not a bool" in ran.err


@pytest.mark.parametrize("engine", ["explore", "fuzz"])
def test_so_is_a_goal(verify, engine):
    ran = verify("--engine", engine, bottom='[eventually]\nmine = "checks.py:pair"')
    assert (ran.status, "the `goal` of 'mine'" in ran.err) == (2, True)


@pytest.mark.parametrize("flags", [(), *(("--engine", engine) for engine in ENGINES)])
def test_no_engine_passes_a_scope_in_which_no_job_arrives(verify, flags):
    ran = verify(*flags, bottom='allow = "checks.py:nothing"')
    assert (ran.status, set(ran.verdicts.values())) == (3, {"unknown"})


@pytest.mark.parametrize(("allow", "verdict"), [("small", "unknown"), ("small_first", "holds")])
def test_a_bound_on_jobs_that_are_never_let_in_does_not_hold(verify, allow, verdict):
    bottom = f'allow = "checks.py:{allow}"\n[bounded-wait.ticks]\n8 = 99'
    ran = verify("--property", "bounded-wait", top=EXPLORE, bottom=bottom, jobs=2)
    assert ran.verdicts == {"bounded-wait": verdict}


def test_a_table_of_bounds_holds_for_the_classes_that_are_let_in(verify):
    bottom = 'allow = "checks.py:small"\n[bounded-wait.ticks]\n1 = 99\n8 = 99'
    ran = verify("--property", "bounded-wait", top=EXPLORE, bottom=bottom, jobs=2)
    assert ran.verdicts == {"bounded-wait": "holds"}
    assert ran.of("bounded-wait")["warnings"][-1].endswith("no job has the need 8")


def test_a_kind_of_job_that_is_dropped_whole_is_named(verify):
    kinds = "kinds = [{ needs = [1] }, { needs = [8], durations = [2], estimates = [1] }]"
    ran = verify("--property", "capacity", top=EXPLORE, bottom=f"overruns = false\n{kinds}", jobs=1)
    assert "kind 2 has no job" in ran.err and "kind 1" not in ran.err


def test_an_address_is_no_identity(project):
    made = "Machine(initial=0, events=[0], step=max, identity=id, properties={'p': Always(bool)})"
    project.write("own.py", f"from schedspec import Always, Machine\nM = {made}")
    ran = project.run("verify", project.write("own.toml", 'machine = "own.py:M"'))
    assert (ran.status, "`id` as its `identity`" in ran.err) == (2, True)


def test_an_invariant_outside_the_subset_costs_no_other_verdict(verify):
    flags = "--property", "capacity", "--property", "mine"
    ran = verify(*flags, bottom='[invariants]\nmine = "checks.py:as_text"', jobs=1)
    assert ran.status == 0


def test_running_out_of_memory_is_a_crash_whatever_compiled_code_does(project, verify):
    greedy = "    if len(view.jobs) > 1:\n        [0] * 10**15\n    run = ["
    project.write("policies.py", project.patient.replace("    run = [", greedy))
    ran = verify("--property", "no-crash", policy="policies.py:policy", jobs=2)
    assert (ran.status, ran.verdicts) == (1, {"no-crash": "violated"})


@pytest.mark.parametrize(("debug", "verdict"), [(False, "holds"), (True, "unknown")])
def test_a_clock_counts_only_if_it_is_called(project, verify, debug, verdict):
    source = f"""
    import time
    from schedspec.policies import fcfs

    def policy(view, *, clock=time.monotonic, debug={debug}):
        if debug:
            clock()
        return fcfs(view)
    """
    project.write("policies.py", source)
    assert set(verify(policy="policies.py:policy", top=EXPLORE).verdicts.values()) == {verdict}


def test_loose_subjects_count_and_other_folders_are_named(project):
    project.model("fcfs", "models/fair.toml", top=EXPLORE, jobs=1)
    project.model("first-fit", "loose.toml", top=EXPLORE)
    project.model("fcfs", "models/tox.toml", top=EXPLORE, jobs=1)
    project.model("fcfs", "more/far.toml")
    project.write("netlify.toml", "[build]\ncommand = 'make'\n")
    ran = project.run("verify", "--json")
    subjects = {result["subject"] for result in ran.results}
    assert (ran.status, subjects) == (1, {"loose.toml", "models/fair.toml", "models/tox.toml"})
    skipped = {notice.partition(":")[0] for notice in json.loads(ran.out)["notices"]}
    assert skipped == {"netlify.toml", "more/far.toml"}


def test_saving_a_trace_takes_no_model_out_of_its_folder(project):
    project.model("first-fit", "below/b.toml", top=EXPLORE)
    (project.root / "counterexamples").mkdir()
    assert project.run("verify", ".").status == 1


def test_the_theorems_of_an_imported_module_are_checked(project):
    project.write("_shared.py", THEOREMS + 'theorem("no", about=double, then=[lambda n: n > 0])')
    project.write("p.py", 'from _shared import *\ntheorem("yes", about=double)')
    assert project.run("verify", "--json", "p.py").verdicts == {"yes": "proved", "no": "violated"}


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ('if __name__ == "__main__":\n    theorem("b", about=double)', 2, "never stated"),
        (LATER + 'if __name__ == "__main__":\n    say("c")', 2, "p.py:16: this theorem is never"),
        (LATER + 'if __name__ == "__main__":\n    print(double(1))\n    main()', 0, ""),
        ('def later():\n    theorem("b", about=double)', 2, "never stated"),
        ('try:\n    theorem("a", about=count)\nexcept Exception:\n    pass', 0, "error is caught"),
        ("main()", 2, "p.py:13: a script is imported"),
        ('if False:\n    theorem("b", about=double)', 0, "p.py:14: skipped"),
        ('theorem("b", about=double, then=[lambda n: n != 987654 or 1])', 2, "not a bool"),
        ('theorem("b", about=count, loops=[Loop(count, invariants=[lambda total: 1])])', 2, "bool"),
    ],
)
def test_no_theorem_is_dropped_or_taken_by_truthiness(project, ending, status, said):
    project.write("p.py", f'{THEOREMS}theorem("a", about=double)\n{ending}\n')
    ran = project.run("verify", "p.py")
    assert (ran.status, said in ran.err) == (status, True)


@pytest.mark.parametrize("ending", [KeyboardInterrupt, RuntimeError, "--mistyped", "--html=."])
def test_a_run_that_does_not_finish_leaves_no_older_report(project, monkeypatch, ending):
    def stop(*arguments):
        raise ending

    monkeypatch.setattr("schedproof.tools.verify.command.verify", stop)
    formats = ["junit", "sarif", "summary", *["html"] * (ending != "--html=.")]
    flags = [f"--{name}={project.write(name, 'all green')}" for name in formats]
    extra = [ending] if isinstance(ending, str) else []
    assert project.run("verify", project.model("fcfs"), *flags, *extra).status != 0
    for name in formats:
        assert "did not finish" in (project.root / name).read_text()


IMPORTED = "from schedproof.proofs import theorem\n"
SHARED = IMPORTED + "def total(f):\n    theorem('t', about=f)\n"


@pytest.mark.parametrize("place", ["p.py", "proofs/_p.py", "proofs/sub/p.py"])
@pytest.mark.parametrize(
    ("source", "is_script"),
    [
        (IMPORTED + "for n in 'ab':\n    theorem(n, about=f)", True),
        (IMPORTED + "T = [theorem (n, about=f) for n in 'ab']", True),
        ("from schedproof import (\n    proofs as p,\n)\np.theorem('t', about=f)", True),
        ("from schedproof.proofs import theorem as claim\nclaim('t', about=f)", True),
        ("import schedproof.proofs\nsay = schedproof.proofs.theorem\nsay('t', about=f)", True),
        (SHARED + "total(f)", True),
        ("from _shared import total\ntotal(f)", True),
        ("from _further import twice\n@twice\ndef f(): pass", True),
        (IMPORTED + "theorem('t', about=f", True),
        ("from _shared import other\nother()", False),
        (f"TEXT = '''\n{IMPORTED}theorem('t')'''", False),
    ],
)
def test_a_script_is_found_however_it_is_written(project, place, source, is_script):
    project.write("proofs/plain.py", "")
    project.write("_shared.py", SHARED + "def other(): pass")
    project.write("_further.py", "import _shared\ndef twice(f): _shared.total(f)")
    project.write(place, source)
    subjects = subjects_at(project.root)
    assert {each.label for each in subjects} == {"proofs/plain.py", *[place] * is_script}
    is_named = any(place in notice for notice in passed_over(project.root, subjects))
    assert is_named == (not is_script and "sub" in place)


@pytest.mark.parametrize(
    "top",
    [
        'invariants.x = "checks.py:pair"\neventually.x = "checks.py:pair"',
        'invariants.x = "checks.py:pair"\nmonitors.x = "checks.py:answers"',
        'invariants.conforms = "checks.py:pair"\nconforms-to = "fcfs"',
    ],
)
def test_no_property_takes_the_name_of_another(verify, top):
    ran = verify(top=f"{top}\n")
    assert (ran.status, "Rename one" in ran.err) == (2, True)


@pytest.mark.parametrize("events", ["Tick(), Crash()", "Crash(), Tick()"])
def test_an_event_that_equals_the_tick_is_still_tried(project, events):
    source = f"""
    from typing import NamedTuple
    from schedspec import Always, Machine
    class Tick(NamedTuple): pass
    class Crash(NamedTuple): pass
    def step(up: bool, event: Tick | Crash) -> bool:
        return up and not isinstance(event, Crash)
    rules = {{"up": Always(lambda up: up)}}
    machine = Machine(initial=True, events=({events}), tick=Tick(), step=step, properties=rules)
    """
    project.write("own.py", source)
    ran = project.explore(project.write("m.toml", 'machine = "own.py:machine"'))
    assert ran.verdicts == {"up": "violated"}


@pytest.mark.parametrize("folder", [".", "models"])
def test_yaml_that_no_model_names_is_named(project, folder):
    project.write("models/named.toml", 'kueue = ["../prod"]')
    for name in ("prod/queues.yaml", "models/new.yml"):
        project.write(name, "kind: ClusterQueue")
    project.write("models/ci.yaml", "kind: Job")
    (notice,) = passed_over(project.root / folder, subjects_at(project.root / folder))
    assert notice.startswith("models/new.yml: skipped, as no model names")


@pytest.mark.parametrize("name", ["proofs/sub/lost.py", "counterexamples/lost.json"])
def test_a_file_that_is_not_taken_is_named_whichever_folder_is_given(project, name):
    project.write(name, "")
    for folder in (".", name.partition("/")[0]):
        (notice,) = passed_over(project.root / folder, [])
        assert notice.startswith(f"{name}: skipped")


def test_each_property_that_is_asked_for_is_checked(project):
    project.model("fcfs", "models/m.toml", jobs=1)
    ran = project.explore("--property", "capacity", "--property", "work-conserving")
    assert ran.status == 2 and "no model lists 'work-conserving'" in ran.err


def test_every_engine_that_is_named_runs(project):
    project.model("fcfs", "models/both.toml", jobs=1)
    project.model("fcfs", "models/random.toml", top='engines = ["fuzz", "prove"]\n', jobs=1)
    project.model("fcfs", "models/proof.toml", top='engines = ["prove"]\n', jobs=1)
    ran = project.explore("--engine", "explore", "--engine", "fuzz", "--property", "capacity", "-v")
    both, random = ran.results
    assert (ran.status, both["verdict"], random["verdict"]) == (0, "holds", "tested")
    assert any(note.startswith("fuzz: tested") for note in both["notes"])
    assert "models/proof.toml: skipped, as it is not for explore or fuzz" in ran.err


def test_every_baseline_that_is_named_is_compared(project):
    for name, jobs in (("large.json", 2), ("small.json", 1)):
        project.write(name, project.explore(project.model("fcfs", jobs=jobs)).out)
    ran = project.explore("m.toml", "--baseline", "large.json", "--baseline", "small.json")
    assert ran.status == 1 and "(in large.json)" in ran.out and "small.json" not in ran.out


def test_a_pin_that_the_chosen_engine_cannot_compare_is_named(project):
    model = project.model("fcfs", bottom="[worst_wait]\n1 = 99", jobs=1)
    ran = project.explore(model, "--engine", "fuzz", "--property", "no-starvation")
    assert "it was not compared" in str(ran.of("no-starvation")["warnings"])


def test_a_file_counts_as_named_though_its_folder_comes_first(project):
    model = project.model("fcfs", "models/m.toml")
    ran = project.explore("models", model, "--property", "work-conserving")
    assert ran.verdicts == {"work-conserving": "violated"}


@pytest.mark.parametrize("name", ["proofs", "models/shared"])
def test_a_link_to_a_folder_that_is_not_there_is_named(project, name):
    project.model("fcfs", "models/m.toml")
    for link in (name, "compile_commands"):
        (project.root / link).symlink_to("absent/folder")
    (notice,) = passed_over(project.root, subjects_at(project.root))
    assert notice.endswith("skipped, as it is a link to nothing") and notice.startswith(name)


def test_a_wider_scope_that_no_engine_runs_is_named(verify):
    ran = verify(top=EXPLORE, bottom="[fuzz]\njobs = 9", jobs=1)
    assert (ran.status, "m.toml: [fuzz] is skipped" in ran.err) == (0, True)


def test_a_claim_chooses_the_traces_of_its_property(project):
    top = 'claim.no-starvation = "C1"\nexpect.no-starvation = "violated"\n'
    project.model("first-fit", "models/m.toml", top=top)
    project.explore("--save", "--property", "C1")
    engines = [result["engine"] for result in project.explore("--property", "C1").results]
    assert engines == ["explore", "replay"]


def test_simulated_policies_each_import_their_own_modules(project):
    late = "def policy(view):\n    import rules\n    return rules.pick(view)"
    for folder, body in (("old", "1 // 0"), ("new", "view.jobs[:1]")):
        project.write(f"{folder}/p.py", late)
        project.write(f"{folder}/rules.py", f"def pick(view): return {body}")
    flags = "--policy old/p.py:policy --policy new/p.py:policy --gpus 1 --needs 1 --load 0.5"
    ran = project.run("simulate", *flags.split(), "--jobs", "50", "--seeds", "1")
    assert ran.status == 2 and "ZeroDivisionError" in ran.err


def test_a_claim_chooses_the_traces_of_its_theorem(project):
    script = """\
    from schedproof.proofs import theorem
    def same(x: int) -> int: return x
    theorem("t", claim="T1", about=same, then=[lambda result: result >= 0])
    """
    project.write("proofs/p.py", script)
    project.run("verify", "--save")
    ran = project.run("verify", "counterexamples", "--json", "--property", "T1")
    assert (ran.status, ran.of("t")["engine"]) == (1, "replay")


def test_a_claim_chooses_the_traces_that_its_model_must_survive(project):
    project.model("first-fit", "models/fixed.toml", top='claim.no-starvation = "C2"\n')
    project.model("first-fit", "models/m.toml", top='fixed_by = ["fixed.toml"]\n')
    project.explore("models/m.toml", "--save", "--property", "no-starvation")
    ran = project.explore("counterexamples", "--property", "C2")
    assert (ran.status, len(ran.results)) == (1, 2)


def test_a_named_file_that_lacks_the_chosen_property_is_named(project):
    project.model("fcfs", "a.toml", top='claim.capacity = "C1"\n', jobs=1)
    ran = project.explore("a.toml", project.model("fcfs", "b.toml"), "--property", "C1")
    assert (ran.status, ran.err) == (
        0,
        "note: b.toml: skipped, as it has nothing that --property names\n",
    )


@pytest.mark.parametrize(
    ("bottom", "strays"),
    [
        ("[params]\nslots = 1\nbounded-wait.ticks = 0\n", ["bounded-wait"]),
        ("[resources]\ncpu = 1\neviction_delay = 1\n", ["eviction_delay"]),
        ('[scope.attributes]\nspot = true\nevents = ["cancel"]\n', ["events"]),
        ("attributes = { events = 1 }\n", []),
    ],
)
def test_a_key_of_the_model_under_a_table_that_takes_any_name_is_noted(project, bottom, strays):
    source = "def policy(view, *, slots=0, **options):\n    return view.jobs\n"
    ran = project.explore(project.own(source, bottom=bottom, jobs=1), "--property", "capacity")
    assert ran.status == 0
    assert [notice.split("'")[1] for notice in json.loads(ran.out)["notices"]] == strays


def test_a_bad_lease_counts_though_it_comes_from_a_generator(project):
    source = """
from schedspec import Decision, Lease

def policy(view):
    return Decision(list(view.jobs), leases=(Lease(job.id, 7, 1) for job in view.jobs[1:]))
"""
    project.write("p.py", source)
    scope = "scope = { jobs = 2, needs = [1], durations = [1] }"
    model = project.write("m.toml", f'policy = "p.py:policy"\ngpus = 2\nnodes = [1, 1]\n{scope}\n')
    assert project.explore(model, "--property", "no-crash").verdicts == {"no-crash": "violated"}


def test_what_the_compiler_warns_of_is_noted(project):
    source = 'def policy(view):\n    assert (not view.jobs, "idle")\n    return view.jobs\n'
    ran = project.explore(project.own(source, jobs=1), "--property", "no-crash")
    (notice,) = json.loads(ran.out)["notices"]
    assert "Python warns: assertion is always true" in notice


def test_a_saved_input_that_a_new_premise_leaves_out_says_so(project):
    script = "from schedproof.proofs import theorem\ndef f(x: int) -> int:\n    return 1 // x\n"
    project.write("proofs/t.py", f"{script}theorem('t', about=f)\n")
    assert project.run("verify", "--save").status == 1
    project.write("proofs/t.py", f"{script}theorem('t', about=f, given=[lambda x: x > 0])\n")
    ran = project.run("verify", "--json", "counterexamples")
    assert ran.status == 0
    assert "no longer meets the premises" in ran.of("t")["reason"]
