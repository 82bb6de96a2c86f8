"""JUnit XML: a test suite for each subject, and a test case for each property."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from schedproof.explain.failures import account, headline, particulars
from schedproof.inputs import printable, shown
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Result, Status, Verification

_RUN = "schedproof"
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_report(outcome: Verification, seconds: float) -> str:
    cases: dict[str, list[Element]] = defaultdict(list)
    for result in outcome.results:
        cases[result.subject].append(_of_result(result))
    for each in outcome.weakenings or ():
        case = _case(cases, each.subject, f"{each.property} against the baseline")
        _add(case, "failure", each.cause, str(each), type="weakened")
    for number, error in enumerate(outcome.errors, 1):
        case = _case(cases, shown(Path(error.path)) if error.path else _RUN, f"input {number}")
        _add(case, "error", error.message, str(error), type="bad input")
    for number, fault in enumerate(outcome.faults, 1):
        _add(_case(cases, _RUN, f"fault {number}"), "error", "internal fault", fault, type="fault")
    for subject in outcome.skipped:
        _add(_case(cases, subject, "all properties"), "skipped", "not for this engine")
    told = tuple(f"{subject}: skipped, as it is not for " for subject in outcome.skipped)
    for number, notice in enumerate((n for n in outcome.notices if not n.startswith(told)), 1):
        _add(_case(cases, _RUN, f"notice {number}"), "skipped", notice)
    if outcome.results and outcome.settles_nothing():
        _add(_case(cases, _RUN, "any verdict"), "failure", "nothing was settled", type="unknown")
    root = Element("testsuites", name=_RUN, time=f"{seconds:.3f}")
    for subject, own in cases.items():
        suite = SubElement(root, "testsuite", name=printable(subject))
        suite.extend(own)
        suite.attrib |= _counts(suite)
    # The schema has no count of skipped tests at the root.
    root.attrib |= {key: count for key, count in _counts(root).items() if key != "skipped"}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _of_result(result: Result) -> Element:
    case = Element("testcase", classname=printable(result.subject), name=printable(result.property))
    if result.status() is not Status.AS_EXPECTED:
        _add(case, "failure", headline(result), account(result), type=result.verdict.value)
    elif result.verdict is Verdict.UNKNOWN:
        _add(case, "skipped", f"unknown: {result.reason}")
    else:
        text = "\n".join([headline(result), *particulars(result)])
        SubElement(case, "system-out").text = printable(text)
    return case


def _case(cases: dict[str, list[Element]], subject: str, name: str) -> Element:
    cases[subject].append(Element("testcase", classname=printable(subject), name=printable(name)))
    return cases[subject][-1]


def _add(case: Element, tag: str, message: str, text: str = "", **more: str) -> None:
    """XML cannot hold control characters at all, so they are spelled out."""
    SubElement(case, tag, {"message": printable(message), **more}).text = printable(text)


def _counts(element: Element) -> dict[str, str]:
    return {key: str(len(list(element.iter(tag)))) for key, tag in _COUNTS.items()}
