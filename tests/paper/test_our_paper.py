import shutil
import subprocess
from pathlib import Path

from schedproof.tools.paper import pdf

ROOT = Path(__file__).parents[2]


def test_our_paper_builds_from_the_committed_fragments(tmp_path, latex):
    shutil.copytree(ROOT / "paper", tmp_path / "paper", ignore=shutil.ignore_patterns("smt"))
    built = pdf.build(tmp_path / "paper/paper.tex")
    text = subprocess.run(["pdftotext", built, "-"], capture_output=True, encoding="utf-8").stdout
    assert "(wfq-strict-repaired)" in text
    assert "??" not in text
