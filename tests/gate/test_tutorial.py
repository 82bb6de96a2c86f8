"""Follows docs/guide/tutorial.md to the letter: its commands, its edits, and what they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/guide/tutorial.md"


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
    assert ran.returncode in (0, 1), ran.stderr
    return ran


def test_the_tutorial(tmp_path):
    statuses = []
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S):
        if kind == "diff":
            edit(tmp_path, block)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            if command == "echo $?":
                assert f"{statuses[-1]}\n" == shown
            else:
                ran = run(tmp_path, command)
                statuses.append(ran.returncode)
                parts = map(re.escape, re.split(r"\.\.\.\n?", shown))
                assert re.fullmatch(".*?".join(parts), ran.stdout, re.S), (
                    command + "\n" + ran.stdout
                )
    assert statuses.count(1) == 2
    assert '"cached": []' not in (tmp_path / "baseline.json").read_text()
    assert "waits for ever" in (tmp_path / "report.html").read_text("utf-8")

    (example,) = re.findall(
        r"```latex\n(.*?)```", PAGE.with_name("paper.md").read_text("utf-8"), re.S
    )
    (tmp_path / "paper/paper.tex").write_text(example)
    assert run(tmp_path, "schedproof paper").returncode == 0
