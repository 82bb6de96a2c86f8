import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from schedproof.explain import job_summary as markdown
from schedproof.explain.junit import junit_report
from schedproof.explain.sarif import sarif_report
from schedproof.explain.terminal import Terminal
from schedproof.explain.verdict_table import text_report
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Extent, Place, Result, Verification, Weakening

FLAGS = ("--junit", "out/j.xml", "--sarif", "out/s.sarif", "--summary", "out/s.md")
ODD = "a|b <img src=x> *c* `d` [e](f) {0} &amp; \x1b[31m \udcff ]]>"
HOLDS = Result(
    subject="models/m.toml",
    property="capacity",
    verdict=Verdict.HOLDS,
    expected=Verdict.HOLDS,
    engine="explore",
    scope="8 GPUs, at most 3 live jobs, and so on",
    extent=Extent(scope={"gpus": 8, "jobs": 3}),
    places=(Place("models/m.toml", 1),),
)
UNKNOWN = replace(HOLDS, verdict=Verdict.UNKNOWN)


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_a_red_gate_in_every_format(project, monkeypatch):
    source = (
        "def first(view):\n    return view.jobs[0]\n\ndef policy(view):\n    return [first(view)]"
    )
    project.write(".git/HEAD", "")
    project.own(source, "my suite/models/m.toml", jobs=1)
    monkeypatch.chdir("my suite")
    assert project.explore("--property", "no-crash", "--property", "capacity", *FLAGS).status == 1
    out = project.root / "my suite/out"

    root = ElementTree.parse(out / "j.xml").getroot()
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["2", "1", "0"]
    failure = root.find("testsuite[@name='models/m.toml']/testcase[@name='no-crash']/failure")
    assert failure.get("message") == "no-crash is violated, expected holds"
    assert "IndexError" in failure.text

    (run,) = json.loads((out / "s.sarif").read_text())["runs"]
    (alert,) = (each for each in run["results"] if each["level"] == "error")
    assert run["tool"]["driver"]["rules"][alert["ruleIndex"]]["id"] == alert["ruleId"] == "no-crash"
    assert list(map(place, alert["locations"] + alert["relatedLocations"])) == [
        ("my%20suite/models/policies.py", 2),
        ("my%20suite/models/policies.py", 4),
        ("my%20suite/models/m.toml", 1),
    ]

    page = (out / "s.md").read_text()
    assert page.startswith("## schedproof: failed")
    assert "| ok | models/m.toml | capacity | holds | 8 GPUs, at most 1 live job" in page


@pytest.mark.parametrize(
    "outcome",
    [
        Verification(results=(UNKNOWN,)),
        Verification(results=(replace(UNKNOWN, expected=Verdict.UNKNOWN),)),
        Verification(results=(replace(HOLDS, mismatch="expected another wait"),)),
        Verification(results=(HOLDS,), weakenings=(Weakening("gone.toml", "p", "gone", ()),)),
        Verification(results=(HOLDS,), faults=("two engines disagree",)),
        Verification(errors=(BadInput(None, "nothing to check"),)),
        Verification(results=(HOLDS,)),
    ],
)
def test_no_format_looks_green_unless_the_run_was(outcome):
    root = ElementTree.fromstring(junit_report(outcome, 1).encode())
    (run,) = json.loads(sarif_report(outcome, "old.json"))["runs"]
    assert {
        root.get("failures") == root.get("errors") == "0",
        not run["results"] and run["invocations"][0]["executionSuccessful"],
        "passed" in markdown.job_summary(outcome, 1),
    } == {outcome.status() == 0}


def test_github_tells_two_models_on_one_line_apart_and_follows_each():
    def identities(line, *subjects):
        results = [replace(UNKNOWN, subject=s, places=(Place("p.py", line),)) for s in subjects]
        (run,) = json.loads(sarif_report(Verification(results=tuple(results)), None))["runs"]
        return [alert["partialFingerprints"]["primaryLocationLineHash"] for alert in run["results"]]

    first = identities(3, "a.toml", "b.toml", "b.toml")
    assert len(set(first)) == 3
    assert identities(40, "b.toml") == first[1:2]


def test_users_text_stays_text():
    result = replace(UNKNOWN, subject=ODD, property=ODD, reason=ODD, places=(Place(ODD, 1),))
    outcome, spelled = Verification(results=(result,)), ODD.encode("unicode_escape").decode()
    case = ElementTree.fromstring(junit_report(outcome, 1).encode()).find(".//testcase")
    assert case.get("name") == spelled

    (alert,) = json.loads(sarif_report(outcome, None).encode())["runs"][0]["results"]
    assert "{{0}}" in alert["message"]["text"] and "[e](f)" not in alert["message"]["text"]
    assert re.fullmatch(r"[\w%./-]+", place(alert["locations"][0])[0])

    html = MarkdownIt("commonmark").enable("table").render(markdown.job_summary(outcome, 1))
    assert not re.search("<(img|em|code|a)", html)
    assert html.count("<td>") == 5


def test_a_summary_keeps_to_its_limit(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_BYTES", 2000)
    page = markdown.job_summary(Verification(results=(UNKNOWN,) * 100), 1)
    assert len(page) < 2100 and "left out" in page


def test_a_run_that_cannot_start_still_replaces_the_reports(project, monkeypatch):
    project.write("out/j.xml", "green from yesterday")
    project.write("out/s.md", "an earlier step's words\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "out/s.md")
    assert project.run("verify", "absent.toml", *FLAGS).status == 2
    assert ElementTree.parse("out/j.xml").getroot().get("errors") == "1"
    assert (project.root / "out/s.md").read_text().startswith("an earlier step's words\n## sched")


@pytest.mark.parametrize(
    "flags", ["--junit m.toml", "--sarif .", "--junit a --sarif a", "--baseline a --summary ./a"]
)
def test_a_report_never_takes_the_place_of_an_input(project, flags):
    model = project.root / project.model("fcfs")
    text = model.read_text()
    assert project.run("verify", "m.toml", *flags.split()).status == 2
    assert (model.read_text(), list(project.root.iterdir())) == (text, [model])


@pytest.mark.parametrize("width", [None, 40, 80])
def test_a_large_suite_takes_a_line_a_model_and_ends_with_its_surprises(width):
    results = [
        replace(HOLDS, subject=f"models/{folder}/m{number}.toml", property=name)
        for folder in "ab"
        for number in range(65)
        for name in ("capacity", "no-crash")
    ]
    results[0] = replace(results[0], verdict=Verdict.UNKNOWN, reason="the reason in full")
    lines = list(text_report(Verification(results=tuple(results)), Terminal(width), verbose=False))
    assert lines[-1].strip() == "the reason in full"
    assert max(map(len, lines)) <= (width or 100)
    if width != 40:
        assert len(lines) < 142
        assert "  m64  8 GPUs, 3 jobs  2 hold" in lines


def test_every_format_names_what_was_skipped(project):
    project.model("fcfs", "models/m.toml", jobs=1)
    project.model("fcfs", "more/far.toml")
    assert project.explore("--property", "capacity", "--html", "out/p.html", *FLAGS).status == 0
    for name in ("j.xml", "s.sarif", "s.md", "p.html"):
        assert "more/far.toml: skipped" in (project.root / "out" / name).read_text()
