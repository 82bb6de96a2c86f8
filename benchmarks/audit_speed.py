"""The CPU time and the peak memory of `schedproof audit` on a long log, in each format.

    python benchmarks/audit_speed.py [--rows N] [--keep FOLDER] [FORMAT ...]

The log is made up, from a fixed seed: a year of jobs with waits of up to a day, 40 accounts and
1,000 priorities. Every check is made, with bounds. Each run is a process of its own.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

FORMATS = ("sacct", "csv", "swf")
FLAGS = ("--gpus", "2048", "--max-wait", "12h", "--max-overtaken", "100", "--json")
HEADERS = {
    "sacct": "JobID|Account|Partition|Submit|Eligible|Start|End|Elapsed|Timelimit|AllocTRES|ReqTRES"
    "|Priority|State",
    "csv": "job_id,user,gpus,priority,submit_time,start_time,end_time",
    "swf": "; MaxProcs: 2048",
}


def write_log(path, kind, rows):
    random = np.random.default_rng(0)
    submit = np.sort(random.integers(365 * 86400, size=rows))
    wait = np.minimum(random.lognormal(4, 2.5, rows), 86400).astype(int)
    took = np.minimum(random.lognormal(7, 1.8, rows), 86399).astype(int) + 1
    need = random.choice([1, 2, 4, 8, 16, 64], rows, p=[0.6, 0.15, 0.1, 0.1, 0.04, 0.01])
    owner, priority = random.integers(40, size=rows), random.integers(1000, size=rows)
    first = np.datetime64("2024-01-01T00:00:00")
    dates = [(first + time).astype(str) for time in (submit, submit + wait, submit + wait + took)]
    columns = zip(submit, wait, took, need, owner, priority, *dates, strict=True)
    with path.open("w") as file:
        print(HEADERS[kind], file=file)
        for job, (at, waited, ran, gpus, who, urgency, came, began, ended) in enumerate(columns, 1):
            if kind == "sacct":
                elapsed = f"{ran // 3600:02}:{ran // 60 % 60:02}:{ran % 60:02}"
                tres = f"billing={8 * gpus},cpu={8 * gpus},gres/gpu={gpus},mem={64 * gpus}G,node=1"
                line = f"{job}|lab{who}|gpu|{came}|{came}|{began}|{ended}|{elapsed}|1-00:00:00"
                line += f"|{tres}|{tres}|{urgency}|COMPLETED"
            elif kind == "csv":
                line = f"{job},user{who},{gpus},{urgency},{came},{began},{ended}"
            else:
                line = f"{job} {at} {waited} {ran} {gpus} -1 -1 {gpus} 86400 -1 1 {who}" + " -1" * 6
            print(line, file=file)


def measure(path):
    """CPU seconds and megabytes."""
    command = [sys.executable, "-m", "schedproof", "audit", str(path), *FLAGS]
    with path.with_suffix(".json").open("w") as report:
        _, status, used = os.wait4(subprocess.Popen(command, stdout=report).pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1, "the log breaks its bounds"
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder for the logs, which are then reused")
    arguments = parser.parse_args()
    print("| format | file, MB | CPU s | peak memory, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for kind in arguments.formats or FORMATS:
            path = (arguments.keep or Path(scratch)) / f"{kind}-{arguments.rows}.log"
            if not path.exists():
                # Apart, since a child's peak memory starts at that of its parent.
                job = (path, kind, arguments.rows)
                writer = multiprocessing.Process(target=write_log, args=job)
                writer.start()
                writer.join()
            seconds, megabytes = measure(path)
            print(
                f"| {kind} | {path.stat().st_size / 2**20:.0f} | {seconds:.1f} | {megabytes:.0f} |"
            )


if __name__ == "__main__":
    main()
