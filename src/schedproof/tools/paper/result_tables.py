"""Verdicts and bounds as tables. Each row carries its scope."""

from collections.abc import Sequence

from schedproof.tools.paper import tex
from schedproof.tools.paper.entries import PaperEntry


def tables_of(entries: Sequence[PaperEntry]) -> dict[str, str]:
    """A table with no rows is left out."""
    claims = sorted((e for e in entries if e.statement.claim), key=lambda entry: entry.title)
    measured = [entry for entry in entries if entry.result.worst_wait]
    verdicts = {"verdict": 0.1, "scope": 0.62}
    tables = {
        "verdicts": _table({"result": 0.28, **verdicts}, [_verdict(e.key, e) for e in entries]),
        "claims": _table({"claim": 0.28, **verdicts}, [_verdict(e.title, e) for e in claims]),
        "others": _table(
            {"result": 0.28, **verdicts},
            [_verdict(e.key, e) for e in entries if claims and not e.statement.claim],
        ),
        "bounds": _table(
            {"result": 0.3, "worst wait (ticks)": 0.22, "scope": 0.48},
            [[_name(e.key), _waits(e), e.typeset_wait_scope] for e in measured],
        ),
    }
    return {name: table for name, table in tables.items() if table}


def _verdict(name: str, entry: PaperEntry) -> list[str]:
    return [_name(name), rf"\spVerdict{{{entry.result.verdict}}}", entry.typeset_scope]


def _name(name: str) -> str:
    return tex.text(name).replace(".", r".\spBreak{}")


def _waits(entry: PaperEntry) -> str:
    waits, classes = entry.result.worst_wait or {}, entry.result.classes
    cells = [
        ("" if classes == "class" and list(waits) == [0] else f"{tex.text(classes)} ${group}$: ")
        + ("unbounded" if wait is None else tex.number(wait))
        for group, wait in sorted(waits.items())
    ]
    return r"\newline ".join(cells)


def _table(widths: dict[str, float], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    columns = "".join(f"{{{width}}}" for width in widths.values())
    lines = [" & ".join(row) + r" \spRow" for row in rows]
    return tex.environment("sptable", *lines, arguments=f"{columns}{{{' & '.join(widths)}}}")
