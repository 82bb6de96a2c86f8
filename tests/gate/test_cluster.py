import json
import sys

import pytest

from command_line.test_verify import SCRIPT
from schedproof.project.cache.facts import Aspect, Facts, answer
from schedproof.project.cluster import client as far_side
from schedproof.project.cluster.shipping import as_seen_here


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_and_traces(project, cluster):
    project.own(f"import helper\n{project.greedy}", "models/m.toml", top='engines = ["explore"]\n')
    project.write("src/helper.py", "")
    project.write("proofs/halves.py", SCRIPT)
    there = project.run("verify", "--json", "--cluster", cluster)
    traces = {path: path.read_text() for path in (project.root / ".schedproof").iterdir()}
    assert (there.status, len(traces), "checked here" in there.err) == (1, 2, False)
    assert len(json.loads(project.run("verify", "--json").out)["cached"]) == 5
    here = project.run("verify", "--json", "--no-cache")
    assert there.results == here.results
    assert traces == {path: path.read_text() for path in traces}


def test_a_check_that_would_see_other_files_there_runs_here(project, cluster):
    source = (
        "import os\nN = 1 + os.path.exists('flag')\ndef policy(view):\n    return view.jobs[:N]"
    )
    project.own(source, "models/m.toml", jobs=2)
    project.write("flag", "")
    ran = project.explore("--property", "capacity", "--cluster", cluster)
    assert ran.verdicts == {"capacity": "violated"}
    assert "checked here" in ran.err


def test_a_check_whose_import_fails_only_there_runs_here(
    project, cluster, tmp_path_factory, monkeypatch
):
    installed = tmp_path_factory.mktemp("installed")
    (installed / "bursting.py").write_text("N = 2\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(installed)])
    source = "try:\n    from bursting import N\nexcept ImportError:\n    N = 1\n"
    project.own(f"{source}def policy(view):\n    return view.jobs[:N]", "models/m.toml", jobs=2)
    ran = project.explore("--property", "capacity", "--cluster", cluster)
    assert ran.verdicts == {"capacity": "violated"}
    assert "checked here" in ran.err


@pytest.mark.parametrize(
    ("missing", "is_alike"),
    [("nowhere", True), ("nowhere.x", True), ("yaml.nowhere", True), ("yaml.loader", False)],
)
def test_an_answer_counts_only_if_its_failed_imports_fail_here(missing, is_alike):
    facts = Facts({}, frozenset(), frozenset({missing}))
    assert (as_seen_here(facts, []) is not None) == is_alike


def test_a_package_that_only_a_worker_has_is_not_ours_on_a_shared_disk(tmp_path):
    module = tmp_path / "site-packages" / "bursting.py"
    module.parent.mkdir()
    module.write_text("")
    questions = [(Aspect.MODULES, str(module.parent)), (Aspect.CONTENT, str(module))]
    assert as_seen_here(Facts({q: answer(q) for q in questions}, frozenset()), []) is None


def test_another_version_on_the_workers_is_refused(project, cluster, monkeypatch):
    digests = iter("ab")
    monkeypatch.setattr(far_side, "source_digest", lambda: next(digests))
    monkeypatch.setattr("distributed.Client.run", lambda self, function: {"w": function()})
    ran = project.explore(project.model("fcfs"), "--cluster", cluster)
    assert (ran.status, "another version of schedproof" in ran.err) == (2, True)


@pytest.mark.parametrize(("address", "said"), [("", "not an address"), (None, "[dask]")])
def test_a_bad_address_and_a_missing_extra(project, cluster, monkeypatch, address, said):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "distributed", None)
        ran = project.explore(
            project.model("fcfs"), "--cluster", cluster if address is None else ""
        )
    assert (ran.status, said in ran.err) == (2, True)
