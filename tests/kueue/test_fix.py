"""`schedproof fix`: its edits of the text, and a repair from end to end."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from kueue.objects import BOTH, CASES, EXAMPLE, GPU, configuration, queue, written
from schedproof.cli import main
from schedproof.kernel.findings import Verdict
from schedproof.project.kueue.cohorts import cohorts_in
from schedproof.project.kueue.manifests import read_manifests
from schedproof.tools.fix.changes import Change, applied, changes_for
from schedproof.tools.fix.command import unified_diff
from schedproof.tools.fix.repair import Mender, Repair
from schedproof.tools.fix.yaml_edits import edited


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def patched(diff):
    subprocess.run(["patch", "-p0", "--quiet"], input=diff, check=True)


SOURCES = {
    "block style, with a ConfigMap": EXAMPLE.read_text(),
    "flow style": (CASES / "late-wake.yaml").read_text(),
    "OpenShift": (CASES / "openshift-fairsharing.yaml").read_text(),
    "v1beta1": [queue("a", version="v1beta1"), queue("b"), configuration("v1beta1")],
    "JSON": json.dumps({"apiVersion": "v1", "kind": "List", "items": [queue("a"), queue("b")]}),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_each_change_gives_text_that_reads_as_that_change(source):
    path = written(source)
    manifests = read_manifests([path])
    (cohort,) = cohorts_in(manifests).values()
    changes = [
        e for e in changes_for(manifests, cohort, ()) if e.queue in ("", cohort.queues[-1].name)
    ]
    assert len(changes) > 7
    for change in changes:
        if wanted := applied(manifests, [change]):
            text = edited(manifests, [change])[path]
            found = read_manifests([path], {path.resolve(): text})
            assert (found.queues, found.fair_sharing) == (wanted.queues, wanted.fair_sharing), text
            assert (found.queues, found.fair_sharing) != (manifests.queues, manifests.fair_sharing)


@pytest.mark.skipif(not shutil.which("patch"), reason="needs patch")
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("last", ["", "\n"])
def test_the_diff_applies_and_keeps_comments_and_line_ends(ending, last):
    text = EXAMPLE.read_text().replace("Cohort: Any", "Cohort: Any  # déjà vu", 1).rstrip() + last
    path = written(("\ufeff" + text).replace("\n", ending), "my queues.yaml")
    changes = [
        Change("vision", "reclaimWithinCohort", "LowerPriority"),
        Change("vision", "lendingLimit", slots=((GPU, "h100"),)),
        Change("", "fairSharing", BOTH[0]),
    ]
    patched(unified_diff(path, edited(read_manifests([path]), changes)[path]))
    wanted = (
        text.replace("Any  #", "LowerPriority  #")
        .replace("nominalQuota: 4}", "nominalQuota: 4, lendingLimit: 0}", 1)
        .replace(f", {BOTH[1]}]", "]")
    )
    assert path.read_bytes().decode().rstrip() == ("\ufeff" + wanted).replace("\n", ending).rstrip()


def test_an_unknown_property_or_setting_is_refused(capsys):
    assert main(["fix", str(EXAMPLE), "--property", "no-lifelock"]) == 2
    assert main(["fix", str(EXAMPLE), "--property", "reclaim", "--keep", "fairsharing"]) == 2
    assert capsys.readouterr().err.count("Did you mean") == 2


@pytest.mark.slow
def test_a_loop_is_mended_by_one_setting_and_no_file_is_changed(capfdbinary):
    text = (CASES / "same-second.yaml").read_text()
    arguments = ["fix", str(written(text)), "--property", "no-livelock", "--seconds", "600"]
    assert main(arguments) == 0
    diff = capfdbinary.readouterr().out
    assert Path("in.yaml").read_text() == text
    assert b"With 1 setting changed, no-livelock holds" in diff
    patched(diff)
    assert main(["verify", "in.yaml", "--property", "no-livelock", "--seconds", "600"]) == 0


@pytest.mark.parametrize("base", ["*shared", "{queueingStrategy: StrictFIFO}"])
def test_a_new_key_comes_after_a_merge_that_kubectl_would_lay_over_it(base):
    shared = "status: &shared {queueingStrategy: StrictFIFO}\n"
    path = written(f"{shared}{yaml.safe_dump(queue('a'))}  <<: {base}\n")
    text = edited(read_manifests([path]), [Change("a", "queueingStrategy", "BestEffortFIFO")])[path]
    assert text.endswith(f"  <<: {base}\n  queueingStrategy: BestEffortFIFO\n")


def test_what_holds_as_it_is_comes_with_its_scope_and_premises(capsys):
    path = written([queue("a", 1, admissionChecks=["provisioning"])])
    assert main(["fix", str(path), "--property", "reclaim"]) == 0
    assert "the admission checks of a pass at once" in " ".join(capsys.readouterr().err.split())


def test_a_cohort_that_turns_unknown_on_the_way_is_not_mended():
    def results(*verdicts):
        cohorts = zip("ab", verdicts, strict=True)
        return {(each, "p"): SimpleNamespace(verdict=v, trace=None) for each, v in cohorts}

    class OnlyTheFirst(Mender):
        def _of_cohort(self, cohort, done):
            after = results(Verdict.HOLDS, Verdict.UNKNOWN)
            return Repair((), {}, after) if cohort == "a" else None

    before = results(Verdict.VIOLATED, Verdict.VIOLATED)
    assert OnlyTheFirst(None, [], "", None, before, "p", (), (), 1, print).repair() is None
