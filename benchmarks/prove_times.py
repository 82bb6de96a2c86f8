"""Times the proofs for any size of each built-in policy, and of the policies in `tests/any_size`.

One call proves no-crash, capacity and deadlock-free together, with Z3 already imported. `--group
theorems` times those under `proofs/`, with the search for counterexamples that comes first. Prints
a Markdown table of CPU seconds. Each is run once, since terms are remembered and a second run is
quicker.
"""

import argparse
import runpy
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from schedproof.guessing.prove import theorems
from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedproof.project.runner.scripts import theorems_in
from schedspec import Policy, Scope, base_machine
from schedspec.policies import BUILT_IN

PROPERTIES = ["no-crash", "capacity", "deadlock-free"]
SCOPE = Scope(jobs=4, needs=[1, 2, 8], durations=[1, 2], priorities=[0, 1])
ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "tests" / "any_size"


def policies(group: str) -> Mapping[str, Policy]:
    if group == "built-in":
        return BUILT_IN
    names = runpy.run_path(str(EXAMPLES / f"{group}.py"), run_name=group)
    return {
        name: value
        for name, value in names.items()
        if getattr(value, "__module__", "") == group and not name.startswith("_")
    }


def timed(policy: Policy, properties: Sequence[str] = PROPERTIES) -> tuple[float, list[str]]:
    machine = base_machine(policy, gpus=8, scope=SCOPE)
    start = time.process_time()
    findings = prove_any_size(machine, properties, Options(seconds=600))
    seconds = time.process_time() - start
    return seconds, [name for name in findings if findings[name].verdict is Verdict.PROVED]


def time_theorems() -> None:
    for script in sorted((ROOT / "proofs").glob("[!_]*.py")):
        with theorems_in(script, {}) as stated:
            for name, theorem in stated.items():
                start = time.process_time()
                verdict = theorems.check(theorem, Options(seconds=600)).finding.verdict
                print(f"| `{name}` | {verdict} | {time.process_time() - start:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--group",
        choices=["built-in", "styles", "fair_styles", "faults", "starving", "theorems"],
        default="built-in",
    )
    parser.add_argument("--property", action="append", help="prove this in place of the three")
    arguments = parser.parse_args()
    timed(lambda view: view.jobs[:1])
    if arguments.group == "theorems":
        print("| theorem | verdict | CPU seconds |\n|---|---|---|")
        return time_theorems()
    print("| policy | proved | CPU seconds |\n|---|---|---|")
    for name, policy in policies(arguments.group).items():
        seconds, proved = timed(policy, arguments.property or PROPERTIES)
        print(f"| `{name}` | {', '.join(proved) or 'nothing'} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
