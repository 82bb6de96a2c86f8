"""Follows each guide to the letter: its files, its edits, its commands and what they print."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs/guide"
PAGES = [ROOT / "README.md", ROOT / "docs/reference/machine.md", *sorted(GUIDE.glob("*.md"))]
TUTORIAL = GUIDE / "tutorial.md"
OWN_TESTS = {TUTORIAL, GUIDE / "python.md"}
QUICK = {ROOT / "README.md", GUIDE / "own-machine.md", GUIDE / "audit.md"}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def edit(folder, diff):
    header, *lines = diff.splitlines(keepends=True)
    path = folder / header.removeprefix("--- ").strip()
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def run(folder, command):
    plain = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "FORCE_COLOR")}
    plain |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONUTF8": "1"}
    ran = subprocess.run(
        ["bash", "-c", command], cwd=folder, env=plain, capture_output=True, encoding="utf-8"
    )
    assert ran.returncode in (0, 1), f"{command}\n{ran.stdout}{ran.stderr}"
    assert "Traceback" not in ran.stderr, ran.stderr
    return ran


def copy_bundled_files(folder, command):
    """A trace needs its model, and a model its Python, so all the models come along."""
    for name in re.findall(r"\b(?:models|examples|counterexamples)/\S+", command):
        if (ROOT / name).is_file() and not (folder / name).exists():
            for part in {name.split("/")[0]} | ({"models"} if "itf" in name else set()):
                shutil.copytree(ROOT / part, folder / part, dirs_exist_ok=True)


def follow(page, folder):
    """Gives the exit status of each command."""
    statuses = []
    for kind, block in blocks(page):
        if named := re.match(r"(?:#|//) ([\w/-]+\.\w+)\n", block):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(block)
        elif kind == "python":
            with (folder / "example.py").open("a", encoding="utf-8") as script:
                script.write(block)
        elif kind == "diff":
            edit(folder, block)
        elif kind == "console":
            for command, shown in re.findall(
                r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M
            ):
                if command == "echo $?":
                    assert f"{statuses[-1]}\n" == shown
                    continue
                copy_bundled_files(folder, command)
                ran = run(folder, command)
                statuses.append(ran.returncode)
                parts = map(re.escape, re.split(r"\.\.\.\n?", shown))
                assert re.fullmatch(".*?".join(parts), ran.stdout, re.S), f"{command}\n{ran.stdout}"
    if (folder / "example.py").exists():
        statuses.append(run(folder, "python example.py").returncode)
        assert statuses[-1] == 0
    return statuses


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[] if page in QUICK else [pytest.mark.slow])
        for page in PAGES
        if page not in OWN_TESTS and {"console", "python"} & dict(blocks(page)).keys()
    ],
)
def test_the_examples_of(page, tmp_path):
    if "js" in dict(blocks(page)) and not shutil.which("node"):
        pytest.skip("node is not installed")
    assert follow(page, tmp_path)


@pytest.mark.slow
def test_the_tutorial_and_a_paper_about_it(tmp_path):
    assert follow(TUTORIAL, tmp_path).count(1) == 2
    assert '"cached": []' not in (tmp_path / "baseline.json").read_text()
    assert "waits for ever" in (tmp_path / "report.html").read_text("utf-8")

    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/paper.tex").write_text(dict(blocks(GUIDE / "paper.md"))["latex"])
    assert run(tmp_path, "schedproof paper").returncode == 0
    assert run(tmp_path, "schedproof paper --check").returncode == 0
