import json
import shutil
import subprocess
from pathlib import Path

import pytest

from schedproof.tools.paper import pdf

SCRIPT = """\
from schedproof.proofs import theorem

SLACK = 0


def half(n: int) -> int:
    return n // 2


def unrelated() -> int:
    return 1


def no_more(n: int, result: int) -> bool:
    return 2 * result <= n + SLACK


theorem("halves", about=half, given=[lambda n: n >= 0], then=[no_more])
theorem("exact", about=half, then=[lambda n, result: 2 * result == n], expect="violated")
"""
EXPLORED = 'engines = ["explore"]\nproperties = ["capacity", "no-starvation"]\n'
GENERATED = Path("paper/generated")


@pytest.fixture
def suite(project):
    project.write("proofs/sums.py", SCRIPT)
    project.own(
        project.greedy, "models/m.toml", top=f'{EXPLORED}expect.no-starvation = "violated"\n'
    )
    return project


def paper(project, *flags):
    return project.run("paper", "--no-pdf", *flags)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def written(folder=GENERATED):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def document(project, body, options=""):
    head = f"\\documentclass[{options}]{{article}}\\input{{generated/schedproof}}"
    project.write("paper/paper.tex", f"{head}\\begin{{document}}{body}\\end{{document}}")


def typeset(project, body, options=""):
    document(project, body, options)
    built = pdf.build(Path("paper/paper.tex"))
    text = subprocess.run(["pdftotext", built, "-"], capture_output=True, encoding="utf-8").stdout
    return " ".join(text.split())


@pytest.mark.slow
def test_each_verdict_has_its_folder_and_two_runs_give_the_same_bytes(suite, monkeypatch):
    assert paper(suite).status == 0
    first = written()
    assert {p.as_posix() for p in first if p.parts[0] not in ("smt", "source") and p.parts[1:]} == {
        "theorems/sums.halves.tex",
        "bounded/m.capacity.tex",
        "counterexamples/sums.exact.tex",
        "counterexamples/m.no-starvation.tex",
        "traces/m.no-starvation.tex",
        "wait-for/m.no-starvation.tex",
        "tables/verdicts.tex",
        "tables/bounds.tex",
    }
    assert b"(check-sat)" in next((GENERATED / "smt/sums.halves").glob("*.smt2")).read_bytes()
    assert "z3" in json.loads(first[Path("manifest.json")])["tools"]
    assert paper(suite).status == 0
    assert written() == first

    elsewhere = suite.root / ".another folder"
    for name in ("models", "proofs"):
        shutil.copytree(name, elsewhere / name)
    monkeypatch.chdir(elsewhere)
    for name in ("proofs/sums.py", "models/policies.py", "models/m.toml"):
        Path(name).write_text(f"# a comment\n\n{Path(name).read_text()}")
    assert paper(suite, "--no-cache", "--workers", "1").status == 0
    assert written() == first


@pytest.mark.slow
def test_check_names_what_is_stale_and_nothing_else(suite, monkeypatch):
    assert "manifest.json: it is missing" in paper(suite, "--check").out
    paper(suite)
    monkeypatch.setattr("schedproof.tools.paper.generation.verify", None)
    theorem, manifest = GENERATED / "theorems/sums.halves.tex", GENERATED / "manifest.json"
    for name, old, new, stale in [
        ("proofs/sums.py", "return 1", "return 2", None),
        ("models/policies.py", "# skip", "# pass over", None),
        ("models/m.toml", "gpus = 8", "gpus = 8  # a node", None),
        (manifest, '"python": "', '"python": "9', None),
        (theorem, "\n", "\r\n", None),
        ("proofs/sums.py", "SLACK = 0", "SLACK = 1", "(halves): proofs/sums.py:SLACK changed"),
        ("proofs/sums.py", "n // 2", "n // 3", "(halves, exact): proofs/sums.py:half changed"),
        ("proofs/sums.py", '"halves"', '"whole"', "(halves): no longer stated"),
        ("proofs/sums.py", '"halves"', '"whole"', "(whole): not in the fragments yet"),
        ("models/policies.py", "> free", ">= free", "models/policies.py:policy changed"),
        ("models/m.toml", "jobs = 3", "jobs = 4", "models/m.toml"),
        (theorem, r"\le", "<", "sums.halves.tex: it was edited"),
        (manifest, '"holds"', '"proved"', "manifest.json: it was edited"),
        (manifest, "{", "[", "manifest.json: it is damaged"),
    ]:
        original = Path(name).read_bytes()
        edit(name, old, new)
        ran = paper(suite, "--check")
        assert (ran.status, (stale or "is fresh") in ran.out) == (bool(stale), True), ran.out
        Path(name).write_bytes(original)
    shutil.rmtree(GENERATED / "smt")
    assert paper(suite, "--check").status == 0
    theorem.rename(theorem.with_name("forged.tex"))
    ran = paper(suite, "--check")
    assert "halves.tex: it is missing" in ran.out
    assert "forged.tex: no result made it" in ran.out


@pytest.mark.slow
def test_only_what_is_proved_can_be_set_as_a_theorem(suite, latex):
    assert suite.run("paper").out.endswith("catalogue.pdf\n")
    body = r"\spTheorem{halves} \spResult{m.capacity} \spCounterexample{exact} See \spRef{halves}."
    text = typeset(suite, body + r" Waits \spValue{m.no-starvation}{wait.1}. \spTable{bounds}")
    assert "Theorem 1 (halves)" in text
    assert "Bounded result 2 (m.capacity)" in text
    assert "at most 3 live jobs" in text
    assert "See Theorem 1. Waits 4." in text
    assert "unbounded" in typeset(suite, r"\spTable{bounds}\spTrace{m.no-starvation}", "twocolumn")
    for body, complaint in [
        (r"\spTheorem{m.capacity}", "asked for as proved, but it is holds"),
        (r"\spResult{exact}", "but it is violated"),
        (r"\spTheorem{absent}", "it is no result"),
        (r"\spValue{m.no-starvation}{wait.8}", "has no value"),
        (r"\spRef{halves}", "does not set"),
    ]:
        with pytest.raises(pdf.BuildFailed, match=complaint):
            typeset(suite, body)

    typeset(suite, r"\spTheorem{halves}")
    shutil.copy(GENERATED / "theorems/sums.halves.tex", "paper/kept.tex")
    edit("proofs/sums.py", "n // 2", "(n + 1) // 2")
    ran = suite.run("paper")
    assert ran.status == 1
    assert "'halves' is asked for as proved, but it is violated" in ran.err
    assert not Path("paper/paper.pdf").exists()
    assert not (GENERATED / "theorems").exists()
    assert not (GENERATED / "smt/sums.halves").exists()
    with pytest.raises(pdf.BuildFailed, match="but it is violated"):
        typeset(suite, r"\input{kept}")


def test_users_text_stays_text(project, latex):
    claim = r"\input{x} 5% & #1 $a^b$ ~ <|> -- é 中 ]"
    raising = f"def policy(view):\n    raise ValueError({claim!r})\n"
    top = f"{EXPLORED.replace('capacity', 'no-crash')}claim.no-crash = '{claim}'\n"
    top = top.replace(', "no-starvation"', "") + 'expect.no-crash = "violated"\n'
    project.own(raising, "models/a b%{é}.toml", top=top)
    assert project.run("paper").status == 0
    assert all(data.isascii() for path, data in written().items() if path.suffix == ".tex")
    text = typeset(project, r"\spCounterexample{a-b-.no-crash}")
    assert text.replace(" ", "").count(r"\input{x}5%&#1$a^b$~<|>--") == 2
    assert "[U+4E2D]" in text


def test_a_theorem_may_need_no_obligation(project):
    source = "def one() -> int:\n    return 1\ntheorem('one', about=one)\n"
    project.write("proofs/one.py", f"from schedproof.proofs import theorem\n{source}")
    assert paper(project).out == "wrote paper/generated: 1 theorem\n"


def test_a_premise_that_may_raise_is_said_to_be_defined(project):
    project.write("proofs/sums.py", SCRIPT.replace("n >= 0", "1 // n == 7 or n == 0 or n == 1"))
    paper(project)
    assert "is defined and true" in (GENERATED / "theorems/sums.halves.tex").read_text()


def test_without_latex_the_fragments_are_still_written(suite, monkeypatch):
    monkeypatch.setenv("PATH", "")
    ran = suite.run("paper")
    assert ran.status == 0
    assert "texlive-latex-recommended" in ran.out
    assert (GENERATED / "theorems/sums.halves.tex").exists()


def test_the_plan_chooses_results_and_symbols(project):
    project.write("proofs/sums.py", SCRIPT)
    project.model("nonsense", "models/left-out.toml")
    plan = '[only]\n"proofs" = ["halves"]\n[symbols]\nresult = "rho"\n'
    project.write("paper/paper.toml", plan)
    assert paper(project).out.startswith("wrote paper/generated: 1 theorem and")
    assert r"2 \cdot {\rho} \le n + 0" in (GENERATED / "theorems/sums.halves.tex").read_text()
    edit("paper/paper.toml", "rho", "n")
    assert "its symbols changed" in paper(project, "--check").out
    paper(project)
    assert r"\mathit{result} \le n" in (GENERATED / "theorems/sums.halves.tex").read_text()


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        ('subject = ["proofs"]', "paper.toml:1: unknown key 'subject'. Did you mean 'subjects'?"),
        ('subjects = ["prooofs"]', "paper.toml:1: prooofs: there is no such file"),
        ('only.proofs = ["halve"]', "Did you mean 'halves'?"),
        ("symbols.n = '\\input{x}'", "takes one letter"),
        ("claims = true", "nothing to put in a paper"),
    ],
)
def test_a_bad_plan_writes_nothing(project, plan, complaint):
    project.write("proofs/sums.py", SCRIPT)
    project.write("paper/paper.toml", plan)
    ran = paper(project)
    assert (ran.status, complaint in ran.err, GENERATED.exists()) == (2, True, False), ran.err


def test_outside_a_suite_nothing_passes(project):
    assert paper(project, "--check").status == 2


def test_a_statement_that_cannot_be_followed_is_never_fresh(project):
    spare = "def most():\n    return int(open('spare').read())\n"
    source = project.greedy.replace("    return run", "    return run if view else run[: most()]")
    project.own(spare + source, "models/m.toml", top=EXPLORED)
    paper(project)
    ran = paper(project, "--check")
    assert (ran.status, "it reaches open, which cannot be followed" in ran.out) == (1, True)


COUNTING = """\
from schedproof.proofs import Loop, theorem


def count(n: int) -> int:
    total = 0
    for _ in range(n):
        total += 2
    return total


theorem("even", about=count, loops=[Loop(count, invariants=[lambda total, lap: total == 2 * lap])])
"""


def test_a_theorem_with_a_loop_has_the_digest_that_the_release_gave_it(project):
    project.write("proofs/c.py", COUNTING)
    paper(project)
    [result] = json.loads((GENERATED / "manifest.json").read_text())["results"].values()
    assert result["source"] == "2130508e3474bbbb"


def test_a_result_says_that_runs_end_early_and_what_is_skipped_is_named(project):
    source = project.patient.replace(
        "    return run", "    assert len(view.jobs) < 2\n    return run"
    )
    top = 'engines = ["explore"]\nproperties = ["capacity"]\n'
    project.own(source, "models/m.toml", top=top, jobs=2)
    project.model("fcfs", "team/models/other.toml")
    assert "team/models/other.toml: skipped" in paper(project).err
    assert "some runs end early" in (GENERATED / "bounded/m.capacity.tex").read_text()


def test_a_name_under_only_must_be_in_its_own_subject(project):
    project.write("proofs/sums.py", SCRIPT)
    project.write("proofs/other.py", SCRIPT.replace('"halves"', '"halved"'))
    plan = '[only]\n"proofs/sums.py" = ["halves"]\n"proofs/other.py" = ["halves"]'
    project.write("paper/paper.toml", plan)
    ran = paper(project, "--check")
    assert ran.status == 2
    assert "no subject under [only] has 'halves' in proofs/other.py" in ran.err


def test_what_a_chosen_folder_leaves_out_is_named(project):
    project.write("proofs/sums.py", SCRIPT)
    project.write("proofs/more/unseen.py", "")
    project.write("paper/paper.toml", 'subjects = ["proofs"]')
    assert "proofs/more/unseen.py: skipped" in paper(project, "--check").err
