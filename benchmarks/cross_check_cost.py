"""The share of a run that goes into comparing the IR with CPython.

Each model is checked in a fresh process with no cache. The cross-check's CPU time, with the imports
that it causes, is divided by that of the whole process and its workers. Prints a Markdown table.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SMALL = 'policy = "{}"\ngpus = 8\nscope = {{ jobs = 3, needs = [1, 8], durations = [1, 2] }}\n'
TIMED = """
import sys, time
import schedproof.kernel.crosscheck as crosscheck
from schedproof.cli import main

def timed(*args, check=crosscheck.difference_in):
    start = time.process_time()
    try:
        return check(*args)
    finally:
        with open(sys.argv[1], "a") as log:
            print(time.process_time() - start, file=log)

crosscheck.difference_in = timed
sys.exit(main(["verify", "--no-cache", *sys.argv[2:]]))
"""


def measured(folder: Path, *arguments: str) -> tuple[float, float]:
    log = folder / "log"
    log.write_text("")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-c", TIMED, str(log), *arguments]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True, env=os.environ)
    whole = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return sum(map(float, log.read_text().split())), whole


def main() -> None:
    print("| run | cross-check | whole | share |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = folder / "fcfs.toml"
        small.write_text(SMALL.format("fcfs"))
        runs = {
            "`fcfs`, 3 jobs": [str(small)],
            "the same, `explore` alone": [str(small), "--engine", "explore"],
            "the same, `prove` alone": [str(small), "--engine", "prove"],
            "the bundled suite": [],
        }
        for title, arguments in runs.items():
            own, whole = measured(folder, *arguments)
            print(f"| {title} | {own:.2f} s | {whole:.1f} s | {own / whole:.1%} |", flush=True)


if __name__ == "__main__":
    main()
