"""A rule of the machine that is broken turns the bundled suite red, through its own property."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHAIN = "chain += _awaited(view, heir, ranked, run)"
SAVED = "saved = done - done % rules.checkpoint_every"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "name", "right", "wrong"),
    [
        ("inversion/chain", "inheritance", CHAIN, f"{CHAIN} if heir == job else []"),
        ("admission/queues", "queue-limit", "waiting >= queue.limit", "waiting > queue.limit"),
        ("priorities/checkpoints", "saved-work", SAVED, "saved = done"),
        ("priorities/checkpoints", "saved-work", SAVED, "saved = 0"),
        ("rules/exits", "bookkeeping", "eviction_delay + job.grace) if", "eviction_delay) if"),
        ("rules/layouts", "well-placed", "and left == view.nodes[index].gpus", "and left > 0"),
    ],
)
def test_the_suite_notices(tmp_path, model, name, right, wrong):
    spec = shutil.copytree(ROOT / "spec", tmp_path / "spec", ignore=lambda *_: ["__pycache__"])
    (path,) = (path for path in spec.rglob("*.py") if right in path.read_text("utf-8"))
    path.write_text(path.read_text("utf-8").replace(right, wrong), "utf-8")
    ran = subprocess.run(
        [sys.executable, "-m", "schedproof", "verify", "--json", ROOT / f"models/{model}.toml"],
        env={**os.environ, "PYTHONPATH": str(spec)},
        cwd=tmp_path,
        capture_output=True,
    )
    verdicts = {each["property"]: each["verdict"] for each in json.loads(ran.stdout)["results"]}
    assert (ran.returncode, verdicts[name]) == (1, "violated")
