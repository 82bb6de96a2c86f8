"""What it costs to search a policy as people write it, against its twin in integers.

Each search is a fresh process with no cache, and its CPU time counts with that of its workers. The
twins must give the same verdicts and waits. Prints a Markdown table.
"""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MODELS = {
    "levels": "scope = {{ jobs = {jobs}, needs = [1, 4], durations = [1, 3] }}",
    "shares": "tenants = [{{ weight = 2 }}, {{ weight = 1 }}]\n"
    "scope = {{ jobs = {jobs}, needs = [1, 2, 4], durations = [1, 2] }}",
}
SIZES = {"levels": (3, 5), "shares": (3, 6)}


def searched(folder: Path, policy: str, settings: str) -> tuple[float, int, object]:
    model = folder / "model.toml"
    model.write_text(f'policy = "natural_policies.py:{policy}"\ngpus = 4\n{settings}\n')
    command = [sys.executable, "-m", "schedproof", "verify", str(model), "--engine", "explore"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    flags = ["--no-cache", "--json", "--seconds", "600"]
    ran = subprocess.run([*command, *flags], cwd=folder, capture_output=True, text=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    results = json.loads(ran.stdout)["results"]
    assert "CPython" not in ran.stdout and all(each["verdict"] != "unknown" for each in results)
    answers = [(each["verdict"], each["worst_wait"]) for each in results]
    return seconds, max(each["states"] or 0 for each in results), answers


def main() -> None:
    print("| policy | jobs | natural | in integers | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(Path(__file__).with_name("natural_policies.py"), folder)
        for policy, sizes in SIZES.items():
            for jobs in sizes:
                settings = MODELS[policy].format(jobs=jobs)
                natural, twin = (
                    searched(folder, policy + x, settings) for x in ("", "_in_integers")
                )
                assert natural[2] == twin[2], (natural, twin)
                cells = (f"{each[0]:.1f} s, {each[1]:,} states" for each in (natural, twin))
                ratio = natural[0] / twin[0]
                print(f"| `{policy}` | {jobs} | {' | '.join(cells)} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
