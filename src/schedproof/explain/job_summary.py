"""A Markdown page for a CI job: the surprises in full, then every verdict with its scope."""

import re
from collections.abc import Iterator

from schedproof.explain.failures import headline, particulars
from schedproof.explain.story.narrator import printed
from schedproof.explain.terminal import Terminal
from schedproof.explain.verdict_table import conclusion
from schedproof.inputs import printable
from schedproof.project.runner.results import Result, Status, Verification, on_waits

MAX_BYTES = 1_000_000
"""GitHub drops a step's summary that is over 1 MiB."""
_OPEN_UP_TO = 20


def job_summary(outcome: Verification, seconds: float) -> str:
    blocks, room = [], MAX_BYTES
    for block in _blocks(outcome, seconds):
        room -= len(block.encode()) + 2
        if room < 0:
            blocks.append("The rest is left out for its size. `--json` has all of it.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _blocks(outcome: Verification, seconds: float) -> Iterator[str]:
    yield f"## schedproof: {'failed' if outcome.status() else 'passed'}"
    yield _text(conclusion(outcome, seconds))
    for title, lines in (
        ("Internal faults", outcome.faults),
        ("Bad input", outcome.errors),
        ("Weaker than the baseline", outcome.weakenings),
        ("Notices", outcome.notices),
    ):
        if lines:
            yield f"### {title}"
            yield "\n".join(f"- {_text(str(line))}" for line in lines)
    told = set()
    for result in outcome.results:
        if result.status() is not Status.AS_EXPECTED or result.beyond_scope_trace:
            yield f"### {_text(f'{result.subject}: {headline(result)}')}"
            yield "\n".join(f"- {_text(line)}" for line in particulars(result))
            if result.story and result.story not in told:
                told.add(result.story)
                yield _fenced(printed(result.story, Terminal()))
    if outcome.results:
        opening = "<details open>" if len(outcome.results) <= _OPEN_UP_TO else "<details>"
        head = ["| | subject | property | verdict | scope |", "|---|---|---|---|---|"]
        table = "\n".join([*head, *map(_row, outcome.results)])
        yield f"{opening}<summary>All results</summary>\n\n{table}\n\n</details>"


def _row(result: Result) -> str:
    scope = [result.scope, *map(" ".join, on_waits(result))]
    scope += [f"warning: {warning}" for warning in result.warnings]
    cells = map(_text, (result.subject, result.property, result.verdict, "; ".join(scope)))
    mark = "ok" if result.status() is Status.AS_EXPECTED else "**FAIL**"
    return f"| {mark} | {' | '.join(cells)} |"


def _text(text: str) -> str:
    """On one line, and with nothing that Markdown or HTML would act on."""
    line = printable(text).replace("\n", " ")
    return re.sub(r"[\\`*_\[\]<>|~&#$@]|^[-+]|(?<=\d)[.)](?= )|:(?=//)", r"\\\g<0>", line)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
