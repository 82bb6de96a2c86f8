import json

import pytest

STARVES = '[expect]\nno-starvation = "violated"\n'


def test_the_contract_of_json(project):
    top = 'claim.no-starvation = "gang-first-fit"\n'
    project.model("first-fit", "models/first-fit.toml", top=top, bottom=STARVES, jobs=4)
    ran = project.run("verify", "--json")
    assert (ran.status, json.loads(ran.out)["format"], len(ran.results)) == (0, 1, 4)
    promised = {
        "subject": "models/first-fit.toml",
        "claim": "gang-first-fit",
        "verdict": "violated",
        "expected": "violated",
        "engine": "explore",
        "scope": "8 GPUs, at most 4 live jobs, needs {1, 8}, durations {1, 2}, priority 0",
        "worst_wait": {"1": 6, "8": None},
        "trace": ".schedproof/first-fit.no-starvation.itf.json",
    }
    assert ran.of("no-starvation").items() >= promised.items()
    assert ran.of("capacity")["claim"] is None
    replayed = project.run("replay", promised["trace"])
    assert replayed.status == 0
    assert "behaves as recorded" in replayed.out
    assert [path.name for path in (project.root / "models").iterdir()] == ["first-fit.toml"]


@pytest.mark.parametrize(
    ("policy", "expect", "flags", "status", "verdict", "floor"),
    [
        ("fcfs", "", "--engine explore", 0, "holds", "holds"),
        ("first-fit", "", "--engine explore", 1, "violated", "holds"),
        ("fcfs", "violated", "--engine explore", 1, "holds", "violated"),
        ("fcfs", "proved", "--engine explore", 0, "holds", "holds"),
        ("fcfs", "proved", "", 0, "proved", "proved"),
        ("fcfs", "", "--engine fuzz", 0, "tested", "tested"),
        ("fcfs", "violated", "--engine fuzz", 3, "tested", "violated"),
        ("fcfs", "", "--engine explore --states 5", 3, "unknown", "holds"),
        ("first-fit", "violated", "--engine prove", 0, "violated", "violated"),
        ("fcfs", "proved", "--engine prove --seconds 0.01", 3, "unknown", "proved"),
        ("fcfs", "", "--engine prove --seconds 0.01", 3, "unknown", "unknown"),
    ],
)
def test_floors_and_exit_status(project, policy, expect, flags, status, verdict, floor):
    model = project.model(policy, bottom=f'[expect]\nno-starvation = "{expect}"' * bool(expect))
    ran = project.run("verify", "--json", "--property", "no-starvation", *flags.split(), model)
    result = ran.of("no-starvation")
    assert (ran.status, result["verdict"], result["expected"]) == (status, verdict, floor)


def test_an_unknown_that_the_engine_cannot_better_passes_beside_a_verdict(project):
    asked = 'properties = ["capacity", "no-starvation"]\npreemption_cost = 1\n'
    ran = project.run(
        "verify", "--json", "--engine", "prove", project.model("preemptive-priority", top=asked)
    )
    assert (ran.status, ran.verdicts) == (0, {"capacity": "proved", "no-starvation": "unknown"})


def test_a_need_larger_than_the_pool_is_legal_and_deadlocks(project):
    project.write("m.toml", 'policy = "fcfs"\n' + project.scope.replace("[1, 8]", "[1, 9]"))
    ran = project.run("verify", "--json", "m.toml")
    assert (ran.status, ran.verdicts["deadlock-free"]) == (1, "violated")


@pytest.mark.slow
def test_a_violation_beyond_the_scope_warns_unless_proved_was_expected(project):
    for expected, status, verdict in (("holds", 0, "holds"), ("proved", 1, "violated")):
        bottom = f'[fuzz]\njobs = 6\n[expect]\nno-starvation = "{expected}"'
        model = project.model("first-fit", jobs=2, bottom=bottom)
        ran = project.run("verify", "--json", "--property", "no-starvation", model)
        (result,) = ran.results
        assert (ran.status, result["verdict"]) == (status, verdict)
        assert any("beyond the scope" in text for text in result["warnings"]) == (status == 0)
        assert project.run("replay", result["trace"] or result["beyond_scope_trace"]).status == 0


def test_a_pinned_worst_wait_must_be_exact(project):
    waits = project.explore(project.model("fcfs")).of("no-starvation")["worst_wait"]
    for pinned, status in ((waits["8"], 0), (waits["8"] + 1, 3), ('"unbounded"', 3)):
        model = project.model("fcfs", bottom=f"[worst_wait]\n8 = {pinned}")
        assert project.explore(model).status == status


@pytest.mark.parametrize("top", ['properties = ["capacity"]\n', 'engines = ["fuzz"]\n'])
def test_a_pinned_worst_wait_that_nothing_would_compare_is_refused(project, top):
    ran = project.run("verify", project.model("fcfs", top=top, bottom="[worst_wait]\n1 = 99"))
    assert ran.status == 2
    assert "m.toml:9: [worst_wait] would never be compared" in ran.err


@pytest.mark.slow
def test_repairing_a_policy_turns_its_trace_green_and_undoing_that_turns_it_red(project):
    project.model("fcfs", "models/fcfs.toml")
    project.own(project.greedy, "models/m.toml", top='fixed_by = ["fcfs.toml"]\n')
    assert project.explore("--save").status == 1
    trace = "counterexamples/m.no-starvation.itf.json"
    ran = project.explore(trace)
    assert (ran.status, [result["verdict"] for result in ran.results]) == (1, ["violated", "holds"])

    project.write("models/policies.py", project.patient)
    assert project.explore().status == 0
    assert project.run("replay", trace).status == 1
    project.model("policies.py:policy", "models/m.toml", bottom=STARVES)
    assert project.explore(trace).status == 1
    project.write("models/policies.py", project.greedy)
    assert project.explore(trace).status == 0

    (project.root / "models/m.toml").unlink()
    ran = project.explore()
    assert ran.status == 2
    assert "it names the model models/m.toml, which is not there" in ran.err


@pytest.mark.slow
def test_models_of_one_stem_get_traces_of_their_own(project):
    first, second = project.model("first-fit", "a/m.toml"), project.model("first-fit", "b/m.toml")
    together = {r["trace"] for r in project.explore(first, second).results} - {None}
    apart = {project.explore(model).of("no-starvation")["trace"] for model in (first, second)}
    assert len(together) == len(apart) == 2


@pytest.mark.slow
def test_the_order_of_results_does_not_depend_on_the_workers(project):
    for jobs, policy in ((3, "easy"), (1, "fcfs")):
        project.model(policy, f"models/{policy}.toml", jobs=jobs)
    alone, together = (
        project.explore("--property=capacity", "--no-cache", "--workers", n) for n in "12"
    )
    assert [result["subject"] for result in together.results] == [
        "models/easy.toml",
        "models/fcfs.toml",
    ]
    assert alone.out == together.out


def test_engine_passes_over_a_folders_models_that_are_not_for_it(project):
    project.model("fcfs", "models/large.toml", top='engines = ["fuzz"]\n')
    assert project.explore().status == 2
    assert project.explore("models/large.toml").status == 0


@pytest.mark.slow
def test_with_no_suite_the_bundled_one_is_taken_but_not_under_ci(project, monkeypatch):
    flags = ("verify", "--engine", "explore", "--property", "gang-first-fit")
    ran = project.run(*flags)
    assert ran.status == 0
    assert ran.out.startswith("Checking the bundled suite")
    monkeypatch.setenv("CI", "true")
    assert project.run(*flags).status == 2
    assert project.run(*flags, "--bundled", "--json").results[0]["claim"] == "gang-first-fit"


def test_a_suite_with_nothing_in_it_is_no_pass_and_a_loose_model_counts(project):
    project.write("counterexamples/README.md", "")
    project.write("netlify.toml", "[build]")
    assert project.explore().status == 2
    project.model("first-fit")
    assert project.explore().status == 1


def test_deepening_stops_at_the_first_scope_with_a_violation(project):
    model = project.model("first-fit", jobs=1)
    ran = project.explore(model, "--property", "no-starvation", "--deepen", "60")
    (result,) = ran.results
    assert (ran.status, result["verdict"], result["deepest_jobs"]) == (0, "holds", 2)
    assert "at most 2 live jobs" in result["scope"]
    assert project.run("replay", result["beyond_scope_trace"]).status == 0


def test_deepening_into_a_violation_by_an_oversized_job_only_warns(project):
    project.write("policies.py", "def policy(view):\n    return view.jobs[1:]\n")
    scope = project.scope.replace("[1, 8]", "[9]").replace("jobs = 3", "jobs = 1")
    project.write("m.toml", f'policy = "policies.py:policy"\n{scope}')
    ran = project.explore("m.toml", "--property", "capacity", "--deepen", "60")
    assert (ran.status, ran.verdicts) == (0, {"capacity": "holds"})
    assert any("set jobs = 2" in warning for warning in ran.of("capacity")["warnings"])


@pytest.mark.slow
def test_deepening_never_claims_a_scope_that_was_cut_off(project):
    flags = ("--property", "capacity", "--no-reduce", "--states", "600")
    (result,) = project.explore(project.model("fcfs", jobs=1), *flags, "--deepen", "60").results
    jobs = result["deepest_jobs"]
    assert project.explore(project.model("fcfs", jobs=jobs), *flags).status == 0
    assert project.explore(project.model("fcfs", jobs=jobs + 1), *flags).status == 3


def test_a_proof_script_its_trace_and_its_flags(project):
    script = project.write("proofs/halves.py", SCRIPT)
    ran = project.run("verify", "--json", "--save")
    assert (ran.status, ran.verdicts) == (1, {"halves-add-up": "violated"})
    trace = ran.results[0]["trace"]
    assert trace.startswith("counterexamples/")
    assert project.run("replay", trace).status == 0
    assert project.run("verify", trace).status == 1
    assert project.explore(script).status == 2

    project.write(script, SCRIPT.replace("gpus // 2, gpus // 2", "gpus // 2, (gpus + 1) // 2"))
    ran = project.run("verify", "--json", "--recheck", "--export-smt", "out")
    assert (ran.status, [result["verdict"] for result in ran.results]) == (0, ["proved", "holds"])
    assert list(project.root.glob("out/halves/halves-add-up/*.smt2"))


SCRIPT = """
from schedproof.proofs import theorem


def halves(gpus: int) -> tuple[int, int]:
    return gpus // 2, gpus // 2


theorem(
    "halves-add-up",
    about=halves,
    given=[lambda gpus: gpus >= 0],
    then=[lambda gpus, result: result[0] + result[1] == gpus],
)
"""
