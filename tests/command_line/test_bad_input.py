import json

import pytest

from schedproof.project.suite.model import read_model

GOOD = 'policy = "first-fit"\ngpus = 8\n[scope]\njobs = 2\nneeds = [1, 8]\ndurations = [1]\n'


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("gpus", "gpu", "m.toml:2: unknown key 'gpu'. Did you mean 'gpus'?"),
        ("needs", "neds", "m.toml:5: unknown key 'neds' in [scope]. Did you mean 'needs'?"),
        ("[scope]\n", "", "m.toml:3: unknown key 'jobs'. It belongs under [scope]."),
        (
            "[1]\n",
            '[1]\npreemption = "resume"',
            "m.toml:7: unknown key 'preemption' in [scope]. It",
        ),
        ("first-fit", "firstfit", "m.toml:1: unknown policy 'firstfit'. Did you mean 'first-fit'?"),
        ("first-fit", "schedspec.policies:esy", "has no 'esy'. Did you mean 'easy'?"),
        ("first-fit", "schedspec.polices:easy", "Did you mean 'schedspec.policies'?"),
        ("first-fit", "absent.py:f", "m.toml:1: there is no file absent.py"),
        ("[1, 8]", "[]", "m.toml:5: scope.needs is empty"),
        ("[1, 8]", "[0]", "m.toml:5: scope.needs must be at least 1, not 0"),
        ("[1, 8]", "8", "m.toml:5: scope.needs takes a list"),
        ("[1, 8]", str(list(range(1, 5000))), "4,999 kinds of job, and the limit is 4,096"),
        ("[1, 8]", "[" * 5000 + "]" * 5000, "nested deeper than the limit"),
        ("jobs = 2", "jobs = 0", "m.toml:4: scope.jobs must be at least 1"),
        ("jobs = 2", "jobs = 1001", "m.toml:4: scope.jobs is over the limit of 1,000"),
        ("jobs = 2\n", "", "m.toml:3: [scope] has no 'jobs'"),
        ("= 8", "= true", "m.toml:2: gpus takes a whole number, not true"),
        ("= 8", "= 8.0", "m.toml:2: gpus takes a whole number, not 8.0"),
        ("= 8", "= ", "m.toml:2: this is not valid TOML"),
        ("= 8", "= 8\n#" + "-" * 300_000, "larger than the limit of 256 KiB"),
        ("= 8", '= 8\npreemption = "restrat"', "m.toml:3: unknown preemption 'restrat'. Did you"),
        ("= 8", '= 8\nengines = ["fuz"]', "Did you mean 'fuzz'?"),
        ("= 8", '= 8\nmachine = "a.py:b"', "m.toml:1: 'policy' cannot go with 'machine'"),
        ("= 8", '= 8\nfixed_by = ["n.toml"]', "m.toml:3: there is no model 'n.toml'"),
        ("= 8", '= 8\n"\\u001b[2J" = 1', "unknown key '\\x1b[2J'"),
        ("[1]\n", '[1]\n[expect]\nstarvation = "holds"', "m.toml:8: unknown property 'starvation'"),
        ("[1]\n", '[1]\n[expect]\ncapacity = "hold"', "m.toml:8: unknown verdict 'hold'. Did you"),
        ("[1]\n", "[1]\n[params]\nspar = 1", "m.toml:8: 'first-fit' has no parameter 'spar'. Did"),
        ("[1]\n", '[1]\n[params]\nspare = "1"', "m.toml:8: params.spare takes a whole number"),
        ("[1]\n", '[1]\n[expect]\n"a.b" = "holds"', "m.toml:8: unknown property 'a.b'"),
        ("[1]\n", "[1]\n[expect]\n'a=]' = 'holds'", "m.toml:8: unknown property 'a=]'"),
        ("[1]\n", '[1]\n[claim]\ncapacity = """\nx = ["""\n"\\u0078" = 1', "m.toml:10: claim.x"),
        ("[1]\n", "[1]\n[params]\nx = [\n[1],\n[2]\n]\n[claim]\ny = 1", "m.toml:13: claim.y"),
        ('policy = "first-fit"', 'command = ["true"]\nparams.x = [inf]', "m.toml:2: params.x can"),
        ("[1]\n", "[1]\n[worst_wait]\n1 = 0\n01 = 1", "m.toml:9: [worst_wait] names the class 1"),
        ("[1]\n", "[1]\n[fuzz]\nneeds = [9]", "m.toml:8: under [fuzz], every need must fit"),
        ("[1]\n", '[1]\n[fuzz]\ndurations = ["endless"]', "only if [scope] has it too"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_model_names_file_line_and_cause(project, old, new, said):
    ran = project.run("verify", project.write("m.toml", GOOD.replace(old, new)))
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def policy(view)\n    return []\n", "policies.py:1: syntax error"),
        ("\nimport absent_package\n", "policies.py:2: ModuleNotFoundError while importing"),
        ("from schedspec import Veiw\n", "Did you mean 'View'?"),
        ("import sys\nsys.exit(0)\n", "policies.py:2: SystemExit while importing"),
        ("import os\nos._exit(0)\n", "m.toml: its Python could not be loaded"),
        ("def polcy(view): return []\n", "has no 'policy'. Did you mean 'polcy'?"),
        ("policy = 3\n", "is not a plain function"),
        ("def policy(): return []\n", "must take one argument, the View"),
        ("def policy(view, *, period): return []\n", "needs a value for 'period' under [params]"),
    ],
)
def test_bad_python_names_file_line_and_cause(project, source, said):
    ran = project.run("verify", project.own(source))
    assert ran.status == 2
    assert said in ran.err
    assert "Traceback" not in ran.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "give a command"),
        (("verfy",), "Did you mean 'verify'?"),
        (("verify", "--egnine", "fuzz"), "Did you mean '--engine'?"),
        (("--verson",), "Did you mean '--version'?"),
        (("audit", "--gpu", "8", "log.csv"), "Did you mean '--gpus'?"),
        (("audit", "a.csv", "--json", "b.csv"), "one argument too many: 'b.csv'"),
        (("verify", "m.toml", "--seed", "1", "late.toml"), "late.toml: there is no such file"),
        (("verify", "--", "-m.toml"), "-m.toml: there is no such file"),
        (("verify", "--engine", "explor"), "Did you mean 'explore'?"),
        (("verify", "--memory", "12"), "a size with a unit"),
        (("verify", "--seconds", "nan"), "not a number of seconds"),
        (("verify", "m.tom"), "no such file or folder. Did you mean 'm.toml'?"),
        (("verify", "m.toml", "--property", "capcity"), "Did you mean 'capacity'?"),
        (("verify", "empty"), "nothing to check"),
        (("verify", "empty/notes.txt"), "this is no model"),
        (("verify", "m.toml", "--deepen", "1", "--engine", "fuzz"), "cannot go with"),
        (("verify", "--bundled", "--save"), "would write into the bundled suite"),
        (("verify", "t.itf.json"), "t.itf.json"),
        (("replay", "t.itf.json"), "t.itf.json"),
        (("replay", "m.toml"), "replay takes one trace"),
    ],
)
def test_bad_arguments(project, arguments, said):
    project.write("m.toml", GOOD)
    project.write("empty/notes.txt", "")
    project.write("t.itf.json", '{"vars": [')
    ran = project.run(*arguments)
    assert ran.status == 2
    assert said in ran.err


def test_bad_input_outranks_a_violation_and_hides_no_result(project):
    ran = project.explore(project.model("first-fit"), project.write("bad.toml", "gpus = 8"))
    assert ran.status == 2
    assert ran.verdicts["no-starvation"] == "violated"
    assert [error["file"] for error in json.loads(ran.out)["errors"]] == ["bad.toml"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_saved_on_windows_read_like_clean_ones(project, encoding):
    project.own("# naïve\n" + project.patient)
    clean = project.explore("m.toml")
    for name in ("m.toml", "policies.py"):
        path = project.root / name
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert read_model(project.root / "m.toml").pool.needs == (1, 8)
    assert (clean.status, clean.out) == (0, project.explore("m.toml").out)


def test_a_module_of_the_suite_with_the_name_of_a_standard_one_is_refused(project):
    project.write("statistics.py", "def mean(a: int) -> int:\n    return a\n")
    ran = project.run("verify", project.write("proofs/p.py", "from statistics import mean\n"))
    assert ran.status == 2
    assert "proofs/p.py:1: statistics.py has the name of a module" in ran.err


def test_a_working_folder_that_is_gone(project, monkeypatch, tmp_path):
    (folder := tmp_path / "gone").mkdir()
    monkeypatch.chdir(folder)
    folder.rmdir()
    outcome = project.run("verify")
    assert (outcome.status, outcome.err) == (2, "error: the working folder no longer exists\n")
