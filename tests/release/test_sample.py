"""Files that version 0.1.0 read or wrote give the same answers. `sample/` is frozen: never edit it.

Its `baseline.json` is that version's `verify --json`. Only the command line is used here.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLE = Path(__file__).with_name("sample")
THEN = json.loads((SAMPLE / "baseline.json").read_text())


def run(folder, *arguments):
    command = [sys.executable, "-m", "schedproof", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def by_name(report):
    return {(each["subject"], each["property"]): each for each in report["results"]}


@pytest.fixture
def suite(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "suite")


@pytest.fixture(scope="module")
def now(tmp_path_factory):
    suite = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("release") / "suite")
    ran = run(suite, "verify", "--json", "--baseline", "baseline.json", "--workers", "1")
    assert ran.stdout, ran.stderr
    return json.loads(ran.stdout)


def test_models_proofs_and_traces_give_the_same_answers(now):
    results = by_name(now)
    assert len(THEN["results"]) > 30
    for name, then in by_name(THEN).items():
        result = results[name]
        is_stronger = (then["verdict"], result["verdict"]) == ("holds", "proved")
        assert result["verdict"] == then["verdict"] or is_stronger, name
        assert (result["states"] or 0) <= (then["states"] or 0), name
        for key in ("worst_wait", "worst_wait_by", "claim", "as_expected"):
            assert result[key] == then[key], (name, key)


def test_the_json_has_every_key(now):
    assert now["format"] == THEN["format"]
    assert set(THEN) <= set(now)
    for name, then in by_name(THEN).items():
        result = by_name(now)[name]
        assert set(then) <= set(result), name
        assert set(then["extent"] or ()) <= set(result["extent"] or ()), name


def test_its_baseline_finds_nothing_weaker(now):
    assert (now["weakened"], now["errors"], now["faults"]) == ([], [], [])
    assert now["status"] == THEN["status"]


def test_its_baseline_still_finds_a_weakening(suite):
    script = suite / "proofs/halves.py"
    script.write_text(script.read_text().replace("gpus >= 0", "gpus >= 2"))
    ran = run(suite, "verify", "proofs/halves.py", "--json", "--baseline", "baseline.json")
    assert ran.returncode == 1
    assert "it now assumes `gpus >= 2`" in ran.stdout


def test_its_paper_is_fresh_until_the_source_changes(suite):
    ran = run(suite, "paper", "--check")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    script = suite / "proofs/halves.py"
    script.write_text(script.read_text().replace("SLACK = 1", "SLACK = 2"))
    ran = run(suite, "paper", "--check")
    assert ran.returncode == 1
    assert "proofs/halves.py:SLACK changed" in ran.stdout


def test_its_study_is_read_and_gives_the_same_figures(suite):
    said = run(suite, "study", "studies", "--check").stdout
    assert "up to date" in said or "stale: the detector changed" in said
    assert run(suite, "study", "studies", "--workers", "1").returncode == 0
    then, now = (
        json.loads((folder / "studies/small.results.json").read_text())
        for folder in (SAMPLE, suite)
    )
    assert set(then) <= set(now)
    for before, cell in zip(then["cells"], now["cells"], strict=True):
        assert {key: cell[key] for key in before} == pytest.approx(before)
