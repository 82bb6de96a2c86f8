import math

import pytest

CELL = "stability --gpus 64 --theta 0.4 --load 0.85"
SMALL = "stability --gpus 4 --needs 1 --load 0.5"


@pytest.mark.parametrize(("flag", "method"), [("", "exact"), ("--no-exact", "statistical")])
def test_fcfs_is_overloaded(command, flag, method):
    ran = command(f"{CELL} --policy fcfs --json {flag}")
    assert (ran.status, ran.json["verdict"], ran.json["method"]) == (0, "overloaded", method)


def test_greedy_srpt_starves_the_whole_pool_class(command):
    found = command(f"{CELL} --policy greedy-srpt --json").json
    assert found["verdict"] == "class-starved"
    verdicts = {need: each["verdict"] for need, each in found["classes"].items()}
    assert verdicts == dict.fromkeys(["1", "2", "4", "8", "16", "32"], "stable") | {"64": "growing"}
    drift = found["classes"]["64"]["drift"]
    assert drift["value"] > drift["margin"] > 0


def test_by_tenant_with_a_policy_of_ones_own(command):
    source = """
        def policy(view, *, shun: int = -1):
            return [job for job in view.jobs if job.tenant != shun][: view.gpus]
    """
    flags = "--policy p.py:policy --param shun=1 --tenants 0=99,1=1 --by tenant --expect stable"
    ran = command(f"{SMALL} {flags}", {"p.py": source})
    assert ran.status == 1
    assert "class-starved" in ran.out
    assert "the backlog of tenant 1 grows" in ran.out


def test_an_expectation_is_not_met_by_undetermined(command):
    assert command(f"{SMALL} --policy fcfs --expect stable").status == 0
    assert command(f"{SMALL} --policy fcfs --expect stable --no-exact --effort 0.01").status == 3


def test_the_load_is_stated_as_it_was_drawn(command):
    coarse = "stability --policy fcfs --gpus 8 --needs 1 --effort 0.01"
    # An exponential with a mean of 2, rounded and at least 1, has this mean.
    drawn = 0.95 * (math.exp(-0.25) / (1 - math.exp(-0.5)) + 1 - math.exp(-0.25)) / 2
    found = command(f"{coarse} --load 0.95 --scale 2 --json").json
    assert (found["load"], found["load_as_drawn"]) == (0.95, pytest.approx(drawn, abs=1e-3))
    assert "at load 1.046 as drawn" in found["scope"]
    assert (found["verdict"], found["method"]) == ("overloaded", "exact")
    down = command(f"{coarse} --load 1.1 --scale 1.4 --durations constant").out
    assert "turns the load of 1.1 into 0.7857" in down and "overloaded" not in down


def test_the_largest_of_many_needs_is_shown(command):
    needs = ",".join(map(str, range(1, 31)))
    out = command(f"stability --policy fcfs --gpus 64 --needs {needs} --load 0.3").out
    assert "17 to 29 (13 classes)" in out and "\n30 " in out


def test_a_trace_is_resampled(command):
    rows = "".join(f"{1000 * at},2,{1500 + 100 * (at % 5)}\n" for at in range(50))
    ran = command(
        "stability --policy fcfs --gpus 3 --trace t.csv --json",
        {"t.csv": "submit,gpus,duration\n" + rows},
    )
    assert ran.json["verdict"] == "overloaded"
    assert "drawn at random from the trace's 50" in ran.json["scope"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--policy fcfs --jobs 100", "--jobs is for simulate"),
        ("--policy fcsf", "Did you mean 'fcfs'"),
        ("--policy fcfs --param x", "NAME=VALUE"),
        ("--policy first-fit --param spare=1 --param spare=2", "twice"),
    ],
)
def test_bad_input(command, flags, words):
    ran = command(f"{SMALL} {flags}")
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_the_scope_states_the_scale(command):
    ran = command("stability --policy fcfs --gpus 4 --needs 1 --load 0.5 --json")
    assert "durations with a mean of 1,000,000 ticks" in ran.json["scope"]


def test_what_the_jobs_of_a_model_have_and_simulated_ones_lack_is_named(command):
    scope = "scope = { jobs = 1, needs = [1], durations = [1], slots = [1] }\n"
    files = {"m.toml": f'policy = "fcfs"\ngpus = 8\nslots = 2\n{scope}'}
    ran = command("stability --policy m.toml --needs 1 --load 0.8", files)
    assert "jobs without the slots of the model's scope" in ran.err


ONE_SIZE = 'policy = "fcfs"\ngpus = 2\n{}\n[scope]\njobs = 1\nneeds = [1]\ndurations = [1]\n{}\n'


def test_priorities_of_a_model_are_named_unless_a_flag_gives_some(command):
    line = "stability --policy m.toml --needs 1 --load 0.8"
    ran = command(line, {"m.toml": ONE_SIZE.format("", "priorities = [0, 1]")})
    assert "without the priorities of the model's scope. See --priorities" in ran.err
    assert "note" not in command(f"{line} --priorities 0,1").err


def test_each_tenant_that_jobs_draw_from_a_tree_is_a_class(command):
    tree = 'tenants = [{name = "a"}, {name = "b"}, {name = "c", parent = "b"}]'
    line = "stability --policy m.toml --needs 1 --load 0.5 --by tenant --no-exact --effort 0.01"
    ran = command(f"{line} --json", {"m.toml": ONE_SIZE.format(tree, "")})
    assert list(ran.json["classes"]) == ["0", "2"]
    assert all(abs(each["shortfall"]["value"]) < 0.05 for each in ran.json["classes"].values())


def test_a_flag_that_takes_one_value_says_when_it_drops_another(command):
    line = "stability --policy fcfs --gpus 4 --needs 1 --load 0.5"
    assert "--load is given again" in command(f"{line} --load 0.4").err
    assert command(f"{line} --load 0.5").err == ""
