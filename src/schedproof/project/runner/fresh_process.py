"""Runs `schedproof verify` in a new interpreter.

What the calling program has imported or patched must not count: a module that it loaded before an
edit would be checked in place of the file, and the cache would keep that verdict.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from schedproof.project.runner.results import Verification


@dataclass(frozen=True)
class Ran:
    status: int
    output: str
    errors: str
    found: Verification | None
    """None if the command refused its arguments, or did not finish."""


def run_verify(words: Sequence[str], folder: Path | None = None) -> Ran:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "results")
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "schedproof", "verify", f"--pickle-to={file}", *words],
            cwd=folder,
            env={**os.environ, "COLUMNS": "", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        ) as process:
            try:
                output, errors = process.communicate()
            finally:
                process.terminate()  # Killed, it could not stop its workers.
        found = pickle.loads(file.read_bytes()) if file.exists() else None
    return Ran(process.returncode, output, errors, found)
