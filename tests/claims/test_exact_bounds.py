"""Each bound that a model of the suite states is exact: one less fails."""

import shutil
from pathlib import Path

import pytest

from schedproof.kernel import search
from schedproof.kernel.findings import Options
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model

MODELS = Path(__file__).parents[2] / "models"


def verdict_with(tmp_path, model, name, edited, old, new):
    folder = shutil.copytree((MODELS / model).parent, tmp_path / "models")
    text = (folder / edited).read_text()
    assert text.count(old) == 1
    (folder / edited).write_text(text.replace(old, new))
    with assemble(read_model(folder / Path(model).name)) as assembly:
        (finding,) = search.check(assembly.machine, [name], Options())
    return finding.verdict


def test_the_lag_of_a_minimum_share(tmp_path):
    edit = "low_share.py", "lag=17", "lag=16"
    assert verdict_with(tmp_path, "priorities/min-share.toml", "low-share", *edit) == "violated"


@pytest.mark.parametrize(
    ("model", "old", "new"),
    [
        ("checkpoint.toml", "8 = 6 }", "8 = 5 }"),
        ("checkpoint.toml", "{ 1 = 19", "{ 1 = 18"),
        ("low-priority.toml", "8 = 7 }", "8 = 6 }"),
        pytest.param("low-priority.toml", "{ 1 = 6", "{ 1 = 5", marks=pytest.mark.slow),
        pytest.param("drain.toml", "ticks = 6", "ticks = 5", marks=pytest.mark.slow),
    ],
)
def test_waiting_bounds(tmp_path, model, old, new):
    assert verdict_with(tmp_path, f"gangs/{model}", "bounded-wait", model, old, new) == "violated"


def test_checkpoints_shorten_the_wait_of_the_large_job_in_the_same_scope():
    plain = read_model(MODELS / "gangs/long-small-jobs.toml")
    evicting = read_model(MODELS / "gangs/checkpoint.toml")
    assert plain.pool == evicting.pool
    assert evicting.worst_wait[8] < plain.worst_wait[8]


@pytest.mark.slow
def test_a_drain_by_total_is_enough_for_equal_nodes_that_are_filled_in_order(tmp_path):
    edit = "total-drain.toml", "nodes = [4, 2, 2]", "nodes = [4, 4]"
    assert verdict_with(tmp_path, "topology/total-drain.toml", "no-starvation", *edit) == "holds"
