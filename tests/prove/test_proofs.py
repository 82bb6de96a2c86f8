"""Proofs for any size: the suite's own, the manual's, and what is said when one fails."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import programs
import schedspec.allocation
from prove.scripts import ROOT, load
from schedproof.guessing.prove import theorems
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Options


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("fairness", "wfq-weak-by-weight"),
        ("fairness", "wfq-strict-repaired"),
        ("fairness", "wfq-strict-largest-remainder"),
        ("fairness", "wfq-conserves"),
        ("fairness", "wfq-edges"),
        ("deadlock", "deadlock-free-priority"),
        ("inversion", "inversion-preemptive"),
        ("policy_promises", "server-filling-fills"),
        ("drain_bound", "gang-drain"),
        ("aging_bound", "aging-single"),
        pytest.param("tree_fairness", "tree-fairness-depth", marks=pytest.mark.slow),
        pytest.param("aging_bound", "aging-any-need", marks=pytest.mark.slow),
        pytest.param("inheritance_bound", "inheritance-bound", marks=pytest.mark.slow),
    ],
)
def test_the_central_theorems_are_proved(script, name):
    finding = theorems.check(load(ROOT / f"proofs/{script}.py")[name], Options()).finding
    assert finding.verdict == "proved", finding.reason
    assert finding.notes[0].startswith("the premises are met by gpus = ")


@pytest.mark.parametrize(
    ("right", "wrong", "name"),
    [
        ("if leftovers > 0 and", "if leftovers >= 0 and", "wfq-conserves"),
        ("if leftovers > 0 and", "if leftovers > 1 and", "wfq-conserves"),
        ("gpus - sum(shares) if", "gpus - sum(shares) + 1 if", "wfq-conserves"),
        ("gpus * weight // max(total, 1)", "-(-gpus * weight // max(total, 1))", "wfq-conserves"),
        ("% total != 0", "% total >= 0", "wfq-strict-repaired"),
    ],
)
def test_a_fault_in_the_allocator_gives_a_concrete_input(monkeypatch, right, wrong, name):
    source = Path(schedspec.allocation.__file__).read_text()
    assert source.count(right) == 1
    faulty = programs.compiled(source.replace(right, wrong), wrong)
    monkeypatch.setitem(sys.modules, "schedspec.allocation", SimpleNamespace(**faulty))
    settled = theorems.check(load(ROOT / "proofs/fairness.py")[name], Options())
    assert settled.finding.verdict == "violated"
    assert len(settled.counterexample.inputs["weights"]) <= 3


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("result.ticks <= sum", "result.ticks < sum"),
        ("positive_requests]", "lambda history: all(e == Tick() or e.need >= 1 for e in history)]"),
    ],
)
def test_the_time_bound_can_fail(tmp_path, right, wrong):
    text = (ROOT / "proofs/deadlock.py").read_text()
    assert text.count(right) == 1
    (tmp_path / "deadlock.py").write_text(text.replace(right, wrong))
    theorem = load(tmp_path / "deadlock.py")["deadlock-free-priority"]
    assert theorems.check(theorem, Options()).finding.verdict == "violated"


@pytest.fixture
def manual(tmp_path, monkeypatch):
    """Settles a theorem of the manual's example, after some edits."""
    blocks = re.findall(
        r"```python\n# (\S+)\n(.*?)```", (ROOT / "docs/guide/proofs.md").read_text(), re.S
    )

    def settle(name, *edits, **options):
        files = dict(blocks)
        for old, new in edits:
            assert any(old in text for text in files.values())
            files = {file: text.replace(old, new) for file, text in files.items()}
        for file, text in files.items():
            (tmp_path / file).write_text(text)
        module = SimpleNamespace(**runpy.run_path(str(tmp_path / "admission.py")))
        monkeypatch.setitem(sys.modules, "admission", module)
        return theorems.check(load(tmp_path / "admission_proof.py")[name], Options(**options))

    return settle


@pytest.mark.parametrize("name", ["admit-fits", "rounds-up"])
def test_the_manual_is_right(manual, name, tmp_path):
    finding = manual(name, export=tmp_path / "smt", recheck=True).finding
    assert finding.verdict == "proved", finding.reason
    count = len(list((tmp_path / "smt" / name).glob("*.smt2")))
    assert count >= 2
    assert f"cvc5 confirmed {count} of {count} obligations" in finding.notes


def test_a_weak_invariant_is_not_called_a_counterexample(manual):
    finding = manual("rounds-up", ("[accounted_for, ", "[")).finding
    assert finding.verdict == "unknown"
    assert re.search(r"Not shown.*rounds_up.*admission_proof.py:\d+.*work = .*weak", finding.reason)


def test_a_false_invariant_is_shown_on_a_real_run(manual):
    finding = manual("rounds-up", ("left > -rate", "left >= 0")).finding
    assert finding.verdict == "unknown"
    pattern = r"real run.*overshoots.*admission_proof.py:\d+.*admission.py:12.*left = -\d"
    assert re.search(pattern, finding.reason)


def test_a_false_lemma_about_a_lap_is_shown_on_a_real_run(manual):
    lemma = "lemmas=[lambda left, old_left, entry_left: entry_left == old_left > left], ranking="
    finding = manual("rounds-up", ("ranking=", lemma)).finding
    assert re.search(r"real run: the lemma.* after 2 laps.*old_left = ", finding.reason)


def test_a_false_ranking_is_shown_on_a_real_run(manual):
    finding = manual("rounds-up", ("lambda left: left", "lambda count: count")).finding
    assert re.search(r"real run: the ranking.* goes from 0 to 1", finding.reason)


def test_a_lemma_is_never_assumed(manual):
    finding = manual("admit-fits", ("then=[fits]", "then=[fits], lemmas=[lambda: False]")).finding
    assert (finding.verdict, "the lemma" in finding.reason) == ("unknown", True)


def test_a_fault_on_long_lists_only_is_never_proved(manual):
    edit = ("if need <= free:", "if need <= free or len(admitted) == 40:")
    assert manual("admit-fits", edit).finding.verdict in ("unknown", "violated")


def test_a_loop_that_is_not_there_is_bad_input(manual):
    with pytest.raises(BadInput, match="no loop number 2"):
        manual("rounds-up", ("            rounds,\n", "            rounds, 2,\n"))
