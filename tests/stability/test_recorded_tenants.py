"""A log's tenants and rows, as `tune`, `study` and a model's policy get them."""

import json
from pathlib import Path

import pytest

from schedproof.tools.histories.formats import read_history
from schedproof.tools.simulate.tenant_numbers import numbered_as
from schedspec.features.tenants import Tenant

SCOPE = "gpus = 8\nscope = { jobs = 2, needs = [8], durations = [1] }\n"
NAMED = (Tenant(name="research"), Tenant(name="prod"))
TREE = (Tenant(name="lab"), Tenant(name="b", parent=0), Tenant(name="a", parent=0))
HEAVIEST_FIRST = """\
def policy(view):
    running = [job for job in view.jobs if job.running]
    return running or sorted(view.jobs, key=lambda job: -view.tenants[job.tenant].weight)[:1]
"""


def log(*tenants):
    """Jobs of 100 s that each fill the pool. All but the first arrive together."""
    rows = [f"{min(at, 1)},100,8,{tenant}" for at, tenant in enumerate(tenants)]
    return "\n".join(["submit,duration,gpus,team", *rows, ""])


@pytest.mark.parametrize(
    ("labels", "tenants", "numbers", "note"),
    [
        (["prod", "research"], NAMED, [1, 0], ""),
        (["1"], NAMED, [1], ""),
        (["1", "2"], NAMED, [0, 1], "1 as research and 2 as prod"),
        (["a", "b", "research"], NAMED, [1, 2, 0], "a as prod and b as none of them"),
        (["a", "x"], TREE, [2, 1], "x as b"),
    ],
)
def test_a_tenant_gets_the_number_that_the_model_gives_it(tmp_path, labels, tenants, numbers, note):
    (tmp_path / "log.csv").write_text(log(*labels))
    history = numbered_as(read_history(tmp_path / "log.csv").workload(8), tenants)
    assert history.tenant.tolist() == numbers
    assert [history.tenants[number] for number in numbers] == labels
    said = "".join(count.what for count in history.counts if count.key == "tenant-unnamed")
    assert note in said and bool(note) == bool(said)


def test_a_bound_is_for_the_tenant_that_the_log_names(command):
    files = {"m.toml": f'policy = "fcfs"\n{SCOPE}', "log.csv": log("2", "1") + "2,100,16,1\n"}
    tune = "tune m.toml --trace log.csv --by tenant --max-p99"
    ran = command(f"{tune} 1=10s", files)
    assert ran.status == 1 and "the p99 wait of tenant 1 is over 10s" in ran.out
    assert "2 jobs a run" in ran.out and "1 left out: needs more than the 8 GPUs" in ran.out
    ran = command(f"{tune} 0=10s")
    assert ran.status == 2 and "no simulated job has the tenant '0'" in ran.err


def test_a_policy_finds_the_weight_of_the_tenant_that_the_log_names(command):
    tenants = 'tenants = [{ name = "research", weight = 9 }, { name = "prod" }]\n'
    files = {
        "m.toml": f'policy = "p.py:policy"\n{tenants}{SCOPE}',
        "p.py": HEAVIEST_FIRST,
        "log.csv": log("prod", "prod", "research"),
    }
    ran = command("tune m.toml --trace log.csv --by tenant --max-p99 prod=100s --json", files)
    waits = {key: p99["value"] for key, p99 in ran.json["trials"][0]["p99_wait"].items()}
    assert (ran.status, waits) == (1, {"0": 99, "1": 199})
    assert ran.json["p99_classes"] == {"0": "research", "1": "prod"}


def test_a_study_and_a_tuning_name_what_they_leave_out(command):
    scope = SCOPE.replace("[1] }", '[1], events = ["cancel"] }')
    admission = "admission = { longest = 1000, queues = [{ priority = 0, limit = 1 }] }\n"
    files = {
        "m.toml": f'policy = "fcfs"\n{admission}{scope}',
        "log.csv": log("a", "a", "a", "a") + "2,100,16,a\n",
        "s.toml": '[settings]\npolicy = "m.toml"\ntrace = "log.csv"\nmeasure = ["figures"]\n',
    }
    ran = command("study s.toml", files)
    (cell,) = json.loads(Path("s.results.json").read_text())["cells"]
    assert cell["rejected"] == 0.5 and all(f"note: {note}" in ran.out for note in cell["notes"])
    for words in ("1 left out: needs more than", "without the events", "rejected jobs count in no"):
        assert words in ran.out
    assert "without the events" in command("tune m.toml --trace log.csv --max-p99 1h").out


def test_a_system_that_rejects_every_job_is_not_called_stable(command):
    model = 'policy = "fcfs"\ngpus = 8\nadmission.longest = 1\n'
    model += "scope = { jobs = 1, needs = [1], durations = [1] }\n"
    ran = command("stability --policy m.toml --needs 1 --load 3 --effort 0.01", {"m.toml": model})
    assert (ran.status, "jobs are rejected" in ran.err) == (2, True)
