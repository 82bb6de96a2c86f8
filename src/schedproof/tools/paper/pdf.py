"""Builds a document with pdflatex, and leaves nothing beside it but the PDF."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from schedproof.inputs import write_atomically

MISSING = (
    "no PDF, as pdflatex is not installed. On Debian or Ubuntu: "
    "apt-get install texlive-latex-base texlive-latex-recommended"
)
_SECONDS = 300
_MOST_PASSES = 4
_UNDATED = r"\pdfinfoomitdate=1 \pdftrailerid{}"


class BuildFailed(Exception):
    """With LaTeX's own complaint."""


def has_latex() -> bool:
    return shutil.which("pdflatex") is not None


def build(document: Path) -> Path:
    """A build that fails takes the old PDF away, for it may show what is no longer true."""
    target = document.with_suffix(".pdf")
    target.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / document.name
        command = [
            *("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-file-line-error"),
            *("-no-shell-escape", f"-output-directory={scratch}", f"-jobname={document.stem}"),
            rf"{_UNDATED}\input{{{document.name}}}",
        ]
        for number in range(_MOST_PASSES):
            log = _run(command, document.parent, document.parent)
            if number == 0 and b"\\bibdata" in output.with_suffix(".aux").read_bytes():
                _run(["bibtex", document.stem], output.parent, document.parent)
            elif not re.search("Rerun|undefined references" if number < 2 else "Rerun", log):
                break
        if undefined := re.search(r"Reference `sp:([^']*)'", log):
            raise BuildFailed(
                f"\\spRef refers to '{undefined[1]}', which the document does not set"
            )
        if not output.with_suffix(".pdf").exists():
            raise BuildFailed("it has no pages")
        write_atomically(target, output.with_suffix(".pdf").read_bytes())
    return target


def _run(command: list[str], folder: Path, sources: Path) -> str:
    paths = {
        k: f"{sources.resolve()}{os.pathsep}{os.getenv(k, '')}" for k in ("BIBINPUTS", "BSTINPUTS")
    }
    try:
        ran = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **paths, "max_print_line": "1000"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BuildFailed(f"{command[0]} gave no answer: {error}") from None
    if ran.returncode != 0:
        first = re.search(r"^(?:\S+:\d+: |! ).*", ran.stdout, re.MULTILINE)
        complaint = first[0].removeprefix("./") if first else (ran.stdout + ran.stderr)[-400:]
        if re.search(r"\.(sty|cls)' not found", complaint):
            complaint += " The fragments need texlive-latex-base and texlive-latex-recommended."
        raise BuildFailed(complaint)
    return ran.stdout
