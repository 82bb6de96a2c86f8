"""What the tests of baselines share."""

from schedproof.explain.json_report import json_report
from schedproof.kernel.findings import Verdict
from schedproof.project.baselines.comparison import read_baseline, weakenings
from schedproof.project.runner.results import Result, Verification

HOLDS = Result(
    subject="m.toml",
    property="no-starvation",
    verdict=Verdict.HOLDS,
    expected=Verdict.UNKNOWN,
    engine="explore",
    scope="3 workers",
    worst_wait={1: 4, 8: None},
    classes="need",
)


def causes(project, old, *new):
    project.write("old.json", json_report(Verification(results=(old,)), 0))
    found = weakenings(read_baseline(project.root / "old.json"), Verification(results=new))
    return "; ".join(each.cause for each in found)
