"""The report of `audit`, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from schedproof.explain.table import table
from schedproof.explain.terminal import Terminal
from schedproof.tools.audit.auditing import CAVEAT, Audit
from schedproof.tools.audit.checks import CheckResult, in_words

_MEASURED = "measured"
_STYLES = {"holds": "green", "violated": "red", "unknown": "yellow", _MEASURED: "blue"}
_MOST_ROWS = 15
_INDENT = 4


def audit_text(audit: Audit, terminal: Terminal) -> Iterator[str]:
    first, *rest = audit.history.summary()
    yield from terminal.lines(first, style="bold")
    for line in (*rest, f"scope: {audit.scope}"):
        yield from terminal.indented(line.strip())
    for name, check in audit.checks.items():
        yield ""
        verdict = _verdict(check)
        yield f"{terminal.paint(name, 'bold')}: {terminal.paint(verdict, _STYLES[verdict])}"
        yield from terminal.indented(check.reason)
        for evidence in check.evidence:
            for at, line in enumerate(terminal.lines(evidence.text, _INDENT)):
                yield f"{'' if at else '- ':>{_INDENT}}{line}"
    if audit.classes:
        yield ""
        yield from _classes(audit, terminal)
    yield ""
    yield from terminal.lines(CAVEAT, style="dim")
    yield from terminal.lines(_summary(audit), style="red" if audit.status() else "green")


def audit_json(audit: Audit) -> dict[str, Any]:
    results = [
        {
            "property": name,
            "verdict": _verdict(check),
            "reason": check.reason,
            **check.figures,
            "evidence": [{**evidence.facts, "text": evidence.text} for evidence in check.evidence],
        }
        for name, check in audit.checks.items()
    ]
    return {
        "format": 1,
        "history": audit.history.as_json(),
        "scope": audit.scope,
        "caveat": CAVEAT,
        "results": results,
        "by": audit.by,
        "classes": [asdict(figures) for figures in audit.classes],
    }


def _verdict(check: CheckResult) -> str:
    return check.verdict.value if check.verdict else _MEASURED


def _summary(audit: Audit) -> str:
    verdicts = Counter(map(_verdict, audit.checks.values()))
    tally = ", ".join(f"{verdicts[name]} {name}" for name in _STYLES if verdicts[name])
    if audit.status() == 3:
        return f"FAILED: {tally}; unknown is no pass. --property chooses the checks to make"
    return f"{'FAILED' if audit.status() else 'OK'}: {tally}"


def _classes(audit: Audit, terminal: Terminal) -> Iterator[str]:
    shown = audit.classes
    if len(shown) > _MOST_ROWS and audit.by == "tenant":
        ranked = sorted(shown, key=lambda figures: -figures.wait_max)
        widest = max(ranked, key=lambda figures: figures.largest_need)
        shown = [each for at, each in enumerate(ranked) if at < _MOST_ROWS or each is widest]
    rows = [(audit.by, "jobs", "unstarted", "wait p50", "p95", "max", "most overtaken")]
    rows += [
        (
            figures.name[:30],
            f"{figures.jobs:,}",
            f"{figures.never_started:,}",
            *(in_words(figures.wait_p50), in_words(figures.wait_p95), in_words(figures.wait_max)),
            f"{figures.most_overtaken:,}",
        )
        for figures in shown
    ]
    yield from table(rows, terminal)
    if audit.unlisted:
        yield audit.unlisted
    if len(shown) < len(audit.classes):
        more = len(audit.classes) - len(shown)
        yield f"and {more:,} more, with no longer wait and no larger job; --json has them all"
