import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from gate.conftest import cluster  # noqa: F401
from schedproof.project.suite.located_toml import read_toml
from schedproof.tools.study.expectations import (
    Expectation,
    ExpectedValue,
    Match,
    compare,
    read_expectation,
)

STUDIES = Path(__file__).parents[2] / "studies"
STUDY = """\
[settings]
policy = "fcfs"
gpus = 4
needs = "1"
load = [0.5, 0.8]
jobs = 2500
seeds = "1..8"
"""
EXPECT = """
[expect.erlang]
source = "Erlang's C formula"
tolerance = 0.15
columns = ["load", "mean-jct", "verdict"]
rows = [[0.8, 1.74554, "stable"]]
"""
OWN = "def policy(view, *, spare: int = 0):\n    return view.jobs[: view.gpus - spare]\n"
OWN_STUDY = (
    STUDY.replace('"fcfs"', '"p.py:policy"').replace("[0.5, 0.8]", "0.5")
    + 'measure = ["figures"]\nparams.spare = [0, 1]\n'
)


def cells(name="s"):
    return json.loads(Path(f"{name}.results.json").read_text())["cells"]


def test_a_miss_fails_unless_it_is_not_binding(command):
    ran = command("study s.toml", {"s.toml": STUDY + EXPECT})
    assert (ran.status, [cell["load"] for cell in cells()]) == (0, [0.5, 0.8])
    assert command("study s.toml --check").status == 0
    missed = STUDY + EXPECT.replace("1.74554", "3.5")
    assert "the study changed" in command("study s.toml --check", {"s.toml": missed}).out
    ran = command("study s.toml")
    assert ran.status == 1
    assert "1 MISSED" in ran.out
    assert command("study s.toml --check").status == 1
    ran = command("study s.toml", {"s.toml": missed + "binding = false\n"})
    assert ran.status == 0
    assert "not 3.5" in ran.out


@pytest.mark.parametrize(
    ("column", "source", "clean", "others"),
    [
        ("growing", "verdict", "stable", ["undetermined", "overloaded"]),
        ("adversary-starves", "adversary", "holds", ["unknown", "violated"]),
    ],
)
def test_classes_that_are_not_known_do_not_pass_for_none(column, source, clean, others):
    rows = [{column: "", source: verdict} for verdict in (clean, *others)]
    claims = [ExpectedValue(cell, column, "") for cell in range(len(rows))]
    found = compare(Expectation("e", "", 0.01, True, claims), rows)
    assert [each.match for each in found] == [Match.AGREES, Match.DIFFERS, Match.DIFFERS]


def test_one_growing_class_may_be_expected_as_a_number():
    expectation = Expectation("e", "", 0.01, True, [ExpectedValue(0, "growing", n) for n in (8, 4)])
    found = compare(expectation, [{"growing": "8"}])
    assert [each.match for each in found] == [Match.AGREES, Match.DIFFERS]


def test_it_resumes_but_not_once_the_policy_has_changed(command):
    failing = OWN.replace("    return", "    assert spare < 2\n    return")
    files = {"s.toml": OWN_STUDY.replace("[0, 1]", "[0, 2]"), "p.py": failing}
    ran = command("study s.toml --workers 1", files)
    assert ran.status == 2
    assert "params.spare 2" in ran.err
    assert "2 cells, 1 of them from" in command("study s.toml", {"s.toml": OWN_STUDY}).out
    before = cells()
    ran = command("study s.toml", {"p.py": OWN.replace("- spare", "- 1 + spare")})
    assert "earlier run" not in ran.out
    assert [cell["mean-jct"] for cell in cells()] == [cell["mean-jct"] for cell in before[::-1]]


def test_an_edit_to_what_a_policy_reads_makes_cells_and_results_stale(command):
    policy = "SPARE = int(open('spare.txt').read())\n" + OWN.replace("- spare", "- SPARE")
    files = {"s.toml": OWN_STUDY.replace("[0, 1]", "0"), "p.py": policy, "spare.txt": "0"}
    assert command("study s.toml", files).status == 0
    before = cells()
    assert "1 of them from an earlier run" in command("study s.toml").out
    Path("p.py").write_bytes(policy.replace("\n", "\r\n").encode())
    assert command("study s.toml --check", {"unrelated.py": ""}).status == 0
    ran = command("study s.toml --check", {"p.py": policy.replace("- SPARE", "- 1")})
    assert (ran.status, ran.out) == (1, "s.toml: stale: p.py changed\n")
    Path("unrelated.py").unlink()
    ran = command("study s.toml --check", {"p.py": policy, "spare.txt": "1"})
    assert "stale: spare.txt changed" in ran.out
    assert "earlier run" not in command("study s.toml").out
    assert cells() != before


@pytest.mark.parametrize("test", ["any(Path('conf').glob('*.on'))", "Path('conf/a.on').exists()"])
def test_so_does_a_new_file_that_a_policy_looked_for(command, test):
    policy = f"from pathlib import Path\nSPARE = {test}\n" + OWN.replace("- spare", "- SPARE")
    Path("conf").mkdir()
    study = OWN_STUDY.replace("[0, 1]", "0").replace("2500", "50").replace("1..8", "1..2")
    assert command("study s.toml", {"s.toml": study, "p.py": policy}).status == 0
    assert command("study s.toml --check").status == 0
    Path("conf/a.on").touch()
    assert "stale: conf" in command("study s.toml --check").out
    assert "earlier run" not in command("study s.toml").out


def test_an_edited_trace_makes_results_stale_and_an_absent_one_does_not(command):
    study = '[settings]\npolicy = "fcfs"\ngpus = 2\ntrace = "t.csv"\nmeasure = ["figures"]\n'
    trace = "submit,need,duration\n0,1,5\n3,2,4\n"
    assert command("study s.toml", {"s.toml": study, "t.csv": trace}).status == 0
    assert command("study s.toml --check").status == 0
    assert "t.csv changed" in command("study s.toml --check", {"t.csv": trace + "9,1,1\n"}).out
    Path("t.csv").unlink()
    assert command("study s.toml --check").status == 0


def test_the_figures_and_the_verdict_of_a_cell_have_one_scale(command):
    policy = "def policy(view):\n    return [j for j in view.jobs if j.duration < 10**8][:4]\n"
    study = OWN_STUDY.partition("measure")[0].replace("1..8", "1")
    command("study s.toml", {"s.toml": study, "p.py": policy})
    assert [(cell["verdict"], cell["stopped"]) for cell in cells()] == [("stable", 0)]


def test_a_phase_diagram_hides_no_verdict(command):
    study = STUDY.replace('"1"', '["3", "1"]').replace("[0.5, 0.8]", "0.8")
    study += 'measure = ["stability"]\n[plot.map]\nkind = "phases"\nx = "load"\ny = "gpus"\n'
    ran = command("study s.toml", {"s.toml": study})
    assert ran.status == 2
    assert "is both overloaded and stable. Add to its panel: needs" in ran.err
    assert not Path("s.map.svg").exists()


def test_a_logarithmic_axis_may_have_no_figure(command):
    study = STUDY + 'measure = ["stability"]\n[plot.p]\nx = "verdict"\ny = "mean-jct"\nlog = "xy"\n'
    assert command("study s.toml", {"s.toml": study}).status == 0


def test_a_cluster_gives_the_same_results(command, cluster):  # noqa: F811
    files = {"in/s.toml": OWN_STUDY.replace("[0, 1]", "1"), "in/p.py": OWN}
    here = command("study in --json", files).json
    assert list(here["studies"][0]["sha256"]["sources"]) == ["p.py"]
    assert command(f"study in --json --fresh --cluster {cluster}").json == here


def test_an_absent_trace_is_skipped(command):
    study = '[settings]\npolicy = "fcfs"\ngpus = 1\ntrace = "t.csv"\nmeasure = ["figures"]\n'
    files = {"s.toml": study, "data/t.csv": "submit,gpus,duration\n0,1,10\n5,1,10\n"}
    ran = command("study s.toml", files)
    assert ran.status == 0
    assert "skipped s.toml: t.csv" in ran.err
    assert not Path("s.results.json").exists()
    assert command("study s.toml --data data").status == 0
    assert cells()[0]["mean-jct"] == 12.5
    expect = '[expect.x]\nsource = "x"\ncolumns = ["mean-jct"]\nrows = [[12.5]]\n'
    assert command("study s.toml", {"s.toml": study + expect}).status == 3


def test_pictures_and_the_adversary(command):
    study = f"""title = '100% of $x_1$ & \\\\relax'\n{STUDY}
        [sweep.mixed]
        needs = "1=1,4=1"
        load = 0.3
        policy = ["fcfs", "first-fit"]
        effort = 0.01
        [adversary]
        jobs = 3
        [plot.map]
        kind = "phases"
        x = "load"
        y = "gpus"
        panel = "policy"
        [plot.curve]
        x = "policy"
        y = "mean-jct"
    """
    assert command("study s.toml --latex f.tex", {"s.toml": study}).status == 0
    assert [(c["adversary"], c["adversary-starves"]) for c in cells()] == [
        ("holds", ""),
        ("violated", "4"),
    ]
    assert "adversary: starves need 4" in Path("s.map.svg").read_text()
    outputs = [Path(name) for name in ("f.tex", "s.map.svg", "s.curve.svg", "s.results.json")]
    first = [path.read_bytes() for path in outputs]
    command("study s.toml --latex f.tex")
    assert [path.read_bytes() for path in outputs] == first
    if shutil.which("pdflatex"):
        packages = r"\documentclass{article}\usepackage{xcolor,booktabs}"
        Path("d.tex").write_text(packages + r"\begin{document}\input{f}\end{document}")
        subprocess.run(["pdflatex", "-halt-on-error", "d.tex"], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("gpus = 4", "gpsu = 4", "s.toml:3: unknown key 'gpsu'"),
        ("0.5, 0.8", "0.5, -1", "s.toml:5: load: '-1' is not a number"),
        ("0.5, 0.8", "[0.5]", "s.toml:5: settings.load takes a number"),
        ('"fcfs"', '"fcsf"', "s.toml:2: unknown policy"),
        ('"fcfs"', '"q.py:f"', "s.toml:2: there is no file 'q.py'"),
        ('"1"', '"8"', "s.toml:1: in [settings]: a need of 8 cannot fit"),
        ("[0.8, 1.7", "[0.9, 1.7", "s.toml:13: row 1 fits no cell"),
        ("[0.8, 1.7", "[[0.8, 0.9], 1.7", "s.toml:13: in row 1, load = 0.9 fits no cell"),
        (', "stable"]', "]", "s.toml:13: row 1 of [expect.erlang] needs 3 values"),
        ("[expect.erlang]", "[[expect]]", "as in [expect.first]"),
        ("[expect.erlang]", '[plot."../x"]\n[expect.erlang]', "a plot's name"),
        ("jobs = 2500", f"jobs = {[*range(1, 6000)]}", "limit of 10,000"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_studies(command, old, new, words):
    ran = command("study s.toml", {"s.toml": (STUDY + EXPECT).replace(old, new)})
    assert ran.status == 2
    assert words in ran.err


def test_check_compares_each_trace_and_names_what_it_cannot(command):
    for month in ("jan", "feb"):
        Path(month).mkdir()
        Path(month, "jobs.csv").write_text("submit,gpus,duration\n0,1,10\n1,1,10\n")
    study = '[settings]\npolicy = "p.py:policy"\ngpus = 2\nmeasure = ["figures"]\n'
    study += 'trace = ["jan/jobs.csv", "feb/jobs.csv"]'
    policy = f"import os\nMODE = os.environ.get('MODE')\n{OWN}"
    assert command("study s.toml", {"s.toml": study, "p.py": policy}).status == 0
    Path("jan/jobs.csv").unlink()
    ran = command("study s.toml --check")
    assert ran.status == 0 and "not compared: jan/jobs.csv, which is absent; $MODE" in ran.out
    Path("feb/jobs.csv").write_text("submit,gpus,duration\n0,2,10\n")
    assert "stale: feb/jobs.csv changed" in command("study s.toml --check").out


@pytest.mark.parametrize(
    ("written", "match"),
    [("1.7", Match.ROUNDS), ("1.70", Match.DIFFERS), ("17.0e-1", Match.DIFFERS)],
)
def test_the_last_zeros_of_an_expected_figure_count(tmp_path, written, match):
    path = tmp_path / "s.toml"
    path.write_text(f'[expect.e]\nsource = ""\ncolumns = ["mean-jct"]\nrows = [[{written}]]')
    (table,) = read_toml(path).get("expect").entries()
    expectation = read_expectation(table, [SimpleNamespace(settings={})])
    assert compare(expectation, [{"mean-jct": 1.738}])[0].match is match


def test_a_study_in_a_folder_below_is_named(command):
    Path("more").mkdir()
    ran = command("study . --check", {"s.toml": STUDY, "more/t.toml": STUDY})
    assert "skipped more/t.toml" in ran.err


def test_traces_with_different_pools_do_not_share_the_adversarys_verdict(command):
    jobs = "".join(f"{n} {n}00 0 10 {n} -1 -1 {n} 10 -1 1 1 1 1 1 1 -1 -1\n" for n in (1, 2))
    files = {f"t{gpus}.swf": f"; MaxProcs: {gpus}\n{jobs}" for gpus in (2, 64)}
    files["s.toml"] = (
        "adversary = { jobs = 3, durations = [2] }\n"
        '[settings]\npolicy = "first-fit"\ntrace = ["t2.swf", "t64.swf"]\nmeasure = ["figures"]\n'
    )
    assert command("study s.toml", files).status == 0
    assert [cell["adversary"] for cell in cells()] == ["violated", "holds"]


def test_a_module_that_a_policy_failed_to_import_makes_the_results_stale_once_it_is_there(command):
    policy = f"try:\n    import local_settings\nexcept ImportError:\n    pass\n{OWN}"
    study = OWN_STUDY.replace("[0, 1]", "0").replace("2500", "50").replace("1..8", "1..2")
    assert command("study s.toml", {"s.toml": study, "p.py": policy}).status == 0
    assert command("study s.toml --check").status == 0
    ran = command("study s.toml --check", {"local_settings.py": ""})
    assert "stale: local_settings.py" in ran.out


def test_settings_that_a_measure_or_the_adversary_does_not_use_are_named(command):
    more = 'measure = ["figures"]\nseed = 3\npriorities = "0,1"\n[adversary]\njobs = 1\n'
    study = STUDY.replace("[0.5, 0.8]", "0.5").replace("2500", "50").replace("1..8", "1") + more
    ran = command("study s.toml", {"s.toml": study})
    assert "seed has no effect" in ran.err and "seeds has" not in ran.err
    assert "the adversary's jobs have no priorities" in ran.out


def test_so_does_a_module_that_comes_before_one_which_was_found(command):
    study = OWN_STUDY.replace("[0, 1]", "0").replace("2500", "50").replace("1..8", "1..2")
    assert command("study s.toml", {"s.toml": study, "p.py": f"import colorsys\n{OWN}"}).status == 0
    assert command("study s.toml --check", {}).status == 0
    assert command("study s.toml --check", {"colorsys.py": ""}).status == 1


@pytest.mark.parametrize(("when", "verdict"), [("ticks", "holds"), ("events", "violated")])
def test_the_adversary_asks_a_policy_when_its_model_says(command, when, verdict):
    scope = "scope = { jobs = 1, needs = [1], durations = [1] }"
    files = {
        "p.py": "def late(view):\n    return [job for job in view.jobs[:1] if job.age > 0]\n",
        "m.toml": f'policy = "p.py:late"\ngpus = 1\ndecisions = "{when}"\n{scope}\n',
        "s.toml": 'adversary.jobs = 1\n[settings]\npolicy = "m.toml"\nneeds = "1"\nload = 0.2\n'
        'jobs = 50\nseeds = "1"\nmeasure = ["figures"]\n',
    }
    command("study s.toml", files)
    assert [cell["adversary"] for cell in cells()] == [verdict]
