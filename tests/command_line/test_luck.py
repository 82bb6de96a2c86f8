"""No pass rests on data that the next process may build differently."""

import json

import pytest

START = """\
import itertools, random, time
from collections import defaultdict
from dataclasses import dataclass

TEAMS = {"red", "green", "blue"}
"""
POLICY = """
def policy(view):
    return [job for job in view.jobs[:1] if {test}]
"""
SERVICE = """
class Service:
    def __init__(self, gpus):
        self.jobs = []
        {setting}

    def submit(self, job):
        self.jobs.append(job.id)

    def finish(self, job):
        self.jobs.remove(job.id)

    def schedule(self):
        return self.jobs[:1] if {test} else []
"""
INHERITED = """
class Base:
    def __init__(self, teams):
        teams.add("grey")
    def __hash__(self):
        return hash("red")
class Pool(Base):
    def __init__(self):
        super().__init__(TEAMS)
assert hash(Pool()) and "grey" in TEAMS
"""
MACHINE = """
from schedspec import Always, Machine

def machine():
    return Machine(
        initial={initial},
        events=tuple(TEAMS),
        step=lambda state, event: state,
        properties={{team: Always(lambda state, team=team: True) for team in TEAMS}},
    )
"""


def of_policy(project, setting, test):
    model = project.own(START + setting + POLICY.format(test=test), jobs=2)
    return project.explore(model, "--property", "capacity").of("capacity")


@pytest.mark.parametrize(
    "setting",
    [
        "ORDER = list(TEAMS)",
        "ORDER = [team.upper() for team in TEAMS]",
        "ORDER, *_ = TEAMS",
        "ORDER = ','.join(TEAMS - {'red'})",
        "ORDER = f'{TEAMS}'",
        "ORDER = set(TEAMS).pop()",
        "ORDER = max(TEAMS, key=lambda team: 1)",
        "ORDER = []\nORDER += dict.fromkeys('ab').keys() | TEAMS",
        "ORDER = tuple(itertools.permutations(TEAMS, 2))",
        "by = defaultdict(set)\nfor t in 'abc': by[0].add(t)\nORDER = [*by[0]]",
        "def more(s): s.add('x')\nS = {'y', 'x'} - {'x'}\nmore(S)\nORDER = tuple(S)",
        "ORDER = {team: rank for rank, team in enumerate(TEAMS)}",
        "QUOTA = {team: 1 for team in TEAMS}\nORDER = next(iter(QUOTA))",
        "QUOTA = {team: 1 for team in TEAMS}\nSAME = (lambda: QUOTA)()\nORDER = QUOTA",
        "ORDER = 1 + (list(TEAMS)[1] == 'blue')",
        "class Teams(set): pass\nORDER = list(Teams(TEAMS))",
        "ORDER = [one for one, other in [TEAMS - {'red'}]]",
        "BOTH = ORDER, other = TEAMS - {'red'}",
        "ORDER = []\nORDER[:] = TEAMS",
        "ORDER = '%s' % TEAMS",
        "ORDER = next(TEAMS.__iter__())",
        "ORDER = 1 + hash('red') % 2**32",
        "seed = None\nORDER = random.Random(seed).random()",
        "ORDER = random.choice('ab')",
        "ORDER = random.choice('ab')\nrandom.seed(4)",
        "random.seed(4)\nrandom.seed()\nORDER = random.choice('ab')",
        "random.seed(4)\nORDER = random.SystemRandom().random()",
        "ORDER = sorted('abcd', key=hash)",
        "ORDER = list(map(hash, 'ab'))",
        "ORDER = defaultdict(random.Random)[0].random()",
        "ORDER = random.Random().sample(range(9), 9)",
    ],
)
def test_data_that_came_out_by_luck_is_a_sample(project, setting):
    result = of_policy(project, setting, "ORDER")
    assert result["verdict"] == "tested"
    assert any(
        "`ORDER` changes from run to run" in n and "policies.py:" in n for n in result["notes"]
    )


@pytest.mark.parametrize(
    ("setting", "test"),
    [
        ("ORDER = sorted(TEAMS)\nUNUSED = list(TEAMS)", "ORDER"),
        ("QUOTA = {team: len(team) for team in TEAMS}", "QUOTA['red'] and len(QUOTA)"),
        ("QUOTA = {}\nfor team in TEAMS: QUOTA[team] = 2", "QUOTA.get('red')"),
        ("ORDER = sorted(TEAMS)\nSTARTED = time.time()", "ORDER and STARTED"),
        ("random.seed(4)\nDRAWN = random.random() + random.Random(1).random()", "DRAWN"),
        ("def make(): return dict.fromkeys(TEAMS, 1)\nQUOTA = make()", "sum(QUOTA.values())"),
        ("import types\nQUOTA = types.MappingProxyType({t: 1 for t in TEAMS})", "QUOTA['red']"),
        ("ALL = []\nALL.append(TEAMS)\nset.add(TEAMS, 'x')\nassert 'x' in ALL[0]", "ALL"),
        ("import pickle\nassert type(TEAMS) is set\nKEPT = pickle.dumps(TEAMS)", "TEAMS"),
        (INHERITED, "TEAMS"),
        ("import tempfile\nFOLDER = tempfile.mkdtemp(dir='.')\nA = sorted(TEAMS)", "FOLDER"),
        ("SUM = 1" + " + 1" * 400, "SUM"),
        ("NEEDS = list({1, 2, 4})", "NEEDS"),
        ("NEEDS = sorted([4, 1], key=hash)\nassert not isinstance(1, random.Random)", "NEEDS"),
    ],
)
def test_data_that_is_the_same_in_any_order_keeps_its_verdict(project, setting, test):
    assert of_policy(project, setting, test)["verdict"] == "holds"


@pytest.mark.parametrize(("start", "verdict"), [(START, "tested"), ("", "holds")])
def test_code_that_loads_only_once_is_in_doubt_if_it_has_a_set(project, start, verdict):
    model = project.own(start + ONCE + POLICY.format(test="True"), jobs=2)
    assert project.explore(model, "--property", "capacity").verdicts == {"capacity": verdict}


INSTALLED = "import sys\nsys.path.append('env/site-packages')\n"
BY_PATH = """
from importlib.util import module_from_spec, spec_from_file_location
spec = spec_from_file_location("real", "elsewhere/real.py")
spec.loader.exec_module(real := module_from_spec(spec))
policy = real.policy
"""
ONCE = "import math\nassert not hasattr(math, 'loaded')\nmath.loaded = True\n"


@pytest.mark.parametrize(
    ("setting", "verdict"), [("ORDER = list(TEAMS)", "tested"), ("ORDER = sorted(TEAMS)", "holds")]
)
@pytest.mark.parametrize("way", ["named", "imported", "by path"])
def test_a_policy_that_lies_elsewhere_is_loaded_again(project, monkeypatch, way, setting, verdict):
    folder = "elsewhere" if way == "by path" else "env/site-packages"
    project.write(f"{folder}/real.py", START + setting + POLICY.format(test="ORDER"))
    if way == "named":
        monkeypatch.syspath_prepend(project.root / folder)
        model = project.write("m.toml", f'policy = "real:policy"\n{project.scope}')
    else:
        model = project.own(BY_PATH if way == "by path" else INSTALLED + "from real import policy")
    assert project.explore(model, "--property", "capacity").verdicts == {"capacity": verdict}


def test_an_installed_package_need_not_load_twice(project):
    project.write("env/site-packages/real.py", START + ONCE + POLICY.format(test="TEAMS"))
    model = project.own(INSTALLED + "from real import policy", jobs=2)
    assert project.explore(model, "--property", "capacity").verdicts == {"capacity": "holds"}


def test_a_theorem_about_an_installed_function(project):
    lucky = "SIZE = len(list(TEAMS)[0])\ndef cap(need: int) -> int:\n    return min(need, SIZE)"
    project.write("env/site-packages/real.py", START + lucky)
    stated = "from real import cap\ntheorem('low', about=cap, then=[lambda result: result <= 5])"
    script = project.write(
        "proof.py", f"{INSTALLED}from schedproof.proofs import theorem\n{stated}"
    )
    assert project.run("verify", "--json", script).verdicts == {"low": "unknown"}


@pytest.mark.parametrize("module", ["random", "numpy.random"])
def test_code_that_seeds_a_shared_generator_is_not_loaded_a_dozen_times(project, module):
    counted = "with open('loads', 'a') as file: file.write('x')"
    setting = f"import numpy\n{counted}\n{module}.seed(4)\nDRAWN = {module}.random()"
    assert of_policy(project, setting, "DRAWN")["verdict"] == "holds"
    assert len((project.root / "loads").read_text()) < 6


@pytest.mark.parametrize("seeds", ["", "random.seed(4)\n"])
def test_a_library_may_draw_from_a_shared_generator(project, seeds):
    drawn = f"import numpy\n{seeds}DRAWN = numpy.random.rand()"
    result = of_policy(project, drawn + "\nnumpy.random.seed(4)" * bool(seeds), "DRAWN")
    assert result["verdict"] == "tested"
    assert any("shared random generator" in note for note in result["notes"])


def test_a_load_that_hangs_the_second_time_is_stopped(project, monkeypatch):
    monkeypatch.setattr("schedproof.project.luck.reloading._SPARE_SECONDS", -4.8)
    once = "import math\ntime.sleep(getattr(math, 'pause', 0))\nmath.pause = 99\n"
    model = project.own(START + once + POLICY.format(test="True"), jobs=2)
    ran = project.explore(model, "--property", "capacity", "--seconds", "5", "--no-cache")
    result = ran.of("capacity")
    assert result["verdict"] == "tested"
    assert any("cannot be loaded again" in note and "stopped" in note for note in result["notes"])


def test_a_package_whose_second_load_crashes_gets_no_pass(project):
    once = "import math, os\nif hasattr(math, 'seen'): os._exit(1)\nmath.seen = True\n"
    project.write("env/site-packages/real.py", START + once + POLICY.format(test="True"))
    model = project.own(INSTALLED + "from real import policy", jobs=2)
    assert project.explore(model, "--property", "capacity").verdicts == {"capacity": "tested"}


@pytest.mark.parametrize(("need", "verdict"), [("1", "holds"), ("0.1", "tested")])
def test_the_order_of_a_sum_counts_if_it_is_rounded(project, need, verdict):
    result = of_policy(project, f"QUOTA = dict.fromkeys(TEAMS, {need})", "sum(QUOTA.values())")
    assert result["verdict"] == verdict


def test_the_adversary_of_a_study_does_not_rest_on_luck(project):
    project.write("p.py", START + "ORDER = list(TEAMS)" + POLICY.format(test="ORDER"))
    settings = 'policy = "p.py:policy"\ngpus = 1\nneeds = "1"\nload = 0.3\njobs = 20\n'
    study = f'[settings]\n{settings}measure = ["figures"]\n[adversary]\njobs = 2\n'
    assert project.run("study", project.write("s.toml", study)).status == 0
    (cell,) = json.loads((project.root / "s.results.json").read_text())["cells"]
    assert cell["adversary"] == "tested"


def test_a_proof_does_not_rest_on_luck(project):
    model = project.own(START + "SIZE = len(list(TEAMS)[0])" + POLICY.format(test="SIZE"), jobs=2)
    ran = project.run("verify", "--json", model, "--property", "capacity")
    assert (ran.status, ran.verdicts) == (3, {"capacity": "tested"})


@pytest.mark.parametrize(
    ("setting", "test", "verdict"),
    [
        ("self.order = list(TEAMS - {'red'})", "self.order[0]", "tested"),
        ("self.used = dict.fromkeys(TEAMS, 1)", "min(self.used, key=self.used.get)", "tested"),
        ("self.used = dict.fromkeys(TEAMS, 1)", "self.used['red']", "holds"),
    ],
)
def test_what_a_service_starts_with(project, setting, test, verdict):
    project.write("s.py", START + SERVICE.format(setting=setting, test=test))
    model = project.write("m.toml", f'service = "s.py:Service"\n{project.scope}')
    assert project.explore(model, "--property", "capacity").verdicts == {"capacity": verdict}


@pytest.mark.parametrize(("initial", "verdict"), [("tuple(TEAMS)", "tested"), ("0", "holds")])
def test_the_order_of_events_and_properties_does_not_count(project, initial, verdict):
    project.write("own.py", START + MACHINE.format(initial=initial))
    ran = project.explore(project.write("m.toml", 'machine = "own.py:machine"\n'))
    assert set(ran.verdicts.values()) == {verdict}


def test_only_the_theorem_that_rests_on_luck_is_unknown(project):
    script = """
from schedproof.proofs import theorem
SIZE = len(list(TEAMS)[0])
def lucky(need: int) -> int:
    return min(need, SIZE)
def plain(need: int) -> int:
    return min(need, 5)
theorem("lucky", about=lucky, then=[lambda result: result <= 5])
theorem("plain", about=plain, then=[lambda result: result <= 5])
"""
    ran = project.run("verify", "--json", project.write("proof.py", START + script))
    assert ran.verdicts == {"lucky": "unknown", "plain": "proved"}
