"""Times `schedproof verify --no-cache` beside an earlier version and SPIN, whole process for whole.

SPIN's time includes generating and compiling its verifier. Needs `spin`, `gcc` and a quiet POSIX
machine. Prints a Markdown table, a row at a time.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SUITE = ("models", "proofs", "counterexamples")
SPIN_POLICIES = {"fcfs": 0, "first-fit": 1, "greedy-srpt": 2}
SECONDS_TO_REPEAT = 5
MODEL = """\
policy = "{policy}"
gpus = 8
scope = {{ jobs = {jobs}, needs = [1, 2, 4, 8], durations = [1, 2, 3] }}
"""


@dataclass(frozen=True)
class Work:
    title: str
    arguments: tuple[str, ...] = ()
    policy: str = ""
    jobs: int = 0
    has_spin: bool = False
    has_release: bool = True


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.megabytes:,.0f} MB"


def pool(policy, jobs, words, *flags, **more):
    return Work(f"`{policy}`, {jobs} jobs, {words}", ("model.toml", *flags), policy, jobs, **more)


def peers(jobs, **more):
    for policy in SPIN_POLICIES:
        names = ["capacity", "no-starvation"] if policy == "fcfs" else ["capacity"]
        flags = ["--engine=explore", *(f"--property={name}" for name in names)]
        yield pool(policy, jobs, " and ".join(names), *flags, has_spin=True, **more)


def works(fewer):
    return [
        pool("fcfs", max(3 - fewer, 2), "all engines"),
        pool("fcfs", max(3 - fewer, 2), "`explore`", "--engine=explore"),
        *peers(6 - fewer),
        pool("reference", 5 - fewer, "`explore`", "--engine=explore"),
        pool("drain", 6 - fewer, "`explore`", "--engine=explore"),
        Work("`easy-64-gpus.toml`, `fuzz`", ("models/easy-64-gpus.toml",)),
        Work("the suite", SUITE),
        *peers(7 - fewer, has_release=False),
    ]


def compile_bytecode():
    """As `make install` does. Bytecode that a later commit has outdated would count as start-up."""
    command = [sys.executable, "-m", "compileall", "-q"]
    subprocess.run([*command, ROOT / "src"], check=True)
    subprocess.run([*command, "-f", "--invalidation-mode=checked-hash", ROOT / "spec"], check=True)


def once(commands, folder):
    """The peak is that of the largest single process."""
    start, peak, output = time.perf_counter(), 0, ""
    for command in commands:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, text=True, **pipes) as job:
            output = job.stdout.read()
            _, status, usage = os.wait4(job.pid, 0)
        # schedproof gives 1 for a violation and 3 for `unknown`, which the table shows.
        if os.waitstatus_to_exitcode(status) not in ((0, 1, 3) if "verify" in command else (0,)):
            sys.exit(f"{' '.join(command)} failed:\n{output}")
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return Cost(time.perf_counter() - start, peak / 2**20, output)


def costs(rivals, folder, repeats):
    """Of each list of commands. They take turns, since a computer's speed drifts."""
    runs = [[once(commands, folder)] for commands in rivals]
    for _ in range(repeats - 1):
        for commands, own in zip(rivals, runs, strict=True):
            if own[0].seconds < SECONDS_TO_REPEAT:
                own.append(once(commands, folder))
    return list(map(typical, runs))


def typical(runs):
    seconds = statistics.median(run.seconds for run in runs)
    return Cost(seconds, max(run.megabytes for run in runs), runs[0].output)


def of_spin(work, folder, repeats):
    shutil.copy(ROOT / "benchmarks/pool.pml", folder)
    defines = [f"-DN={work.jobs}", f"-DPOLICY={SPIN_POLICIES[work.policy]}"]
    flags = ["-O2", "-DNOREDUCE", "-DNOFAIR", "-DNOBOUNDCHECK", "-DMEMLIM=18000"]
    # Each job makes about twelve times the states.
    growth = max(work.jobs - 6, 0)
    if work.policy == "fcfs":
        defines, search = [*defines, "-DLIVE=2"], ["-a", f"-w{25 + 3 * growth}"]
        depth = 3_000_000 * 3**growth
    else:
        flags, search = [*flags, "-DSAFETY"], [f"-w{24 + 3 * growth}"]
        depth = 1_000_000 * 3**growth
    commands = [
        ["spin", *defines, "-a", "pool.pml"],
        ["gcc", *flags, "-o", "pan", "pan.c"],
        ["./pan", "-n", *search, f"-m{depth}"],
    ]
    (found,) = costs([commands], folder, repeats)
    is_cut = re.search("too small|not completed|out of memory", found.output)
    if is_cut or not re.search(r"errors: 0\b", found.output):
        print(f"SPIN did not settle {work.title}:\n{found.output}", file=sys.stderr)
        return None
    return found


def of_schedproof(pythons, work, folder, repeats):
    (folder / "model.toml").write_text(MODEL.format(policy=work.policy, jobs=work.jobs))
    words = ["-m", "schedproof", "verify", "--no-cache", "--json", *work.arguments]
    return costs([[[str(python), *words]] for python in pythons], folder, repeats)


def outcome(found):
    results = json.loads(found.output)["results"]
    verdicts = Counter(result["verdict"] for result in results)
    words = [f"{count} {verdict}" for verdict, count in verdicts.most_common()]
    states = results[0]["states"] if len({each["subject"] for each in results}) == 1 else None
    return ", ".join(words) + (f"; {states:,} states" if states else "")


def row(work, folder, release, repeats):
    if release and work.has_release:
        pythons = sys.executable, release / ".venv/bin/python"
        ours, earlier = of_schedproof(pythons, work, folder, repeats)
    else:
        (ours,), earlier = of_schedproof([sys.executable], work, folder, repeats), None
    spin = of_spin(work, folder, repeats) if work.has_spin else None
    ratios = [f"{each.seconds / ours.seconds:.1f}" if each else "" for each in (earlier, spin)]
    described = f"{earlier}; {outcome(earlier)}" if earlier else ""
    return [
        work.title,
        f"{ours}; {outcome(ours)}",
        described,
        ratios[0],
        str(spin or "not settled" * work.has_spin),
        ratios[1],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="its checkout, after `make install`")
    parser.add_argument("--rows", type=int, nargs="+", help="only these, counted from 1")
    parser.add_argument("--repeats", type=int, default=5, help="of a run that takes under 5 s")
    parser.add_argument("--fewer", type=int, default=0, choices=range(4), help="jobs, for a trial")
    options = parser.parse_args()
    every, release = works(options.fewer), options.release and options.release.absolute()
    if not set(options.rows or ()) <= set(range(1, len(every) + 1)):
        parser.error(f"the rows are 1 to {len(every)}")
    if missing := [tool for tool in ("spin", "gcc") if not shutil.which(tool)]:
        sys.exit(f"install {' and '.join(missing)} first")
    compile_bytecode()
    print(
        "| work | now | the release | times as fast | SPIN | times as fast |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        # Both versions get the same suite, which is the earlier one's.
        for name in SUITE:
            shutil.copytree((release or ROOT) / name, Path(folder, name))
        for work in [every[number - 1] for number in options.rows] if options.rows else every:
            print(
                f"| {' | '.join(row(work, Path(folder), release, options.repeats))} |", flush=True
            )


if __name__ == "__main__":
    main()
