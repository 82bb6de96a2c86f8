"""A blamed test or ordering in words, with the values that it had."""

import linecache
from numbers import Number
from typing import Any

from schedproof.explain.story.blame.job_records import JobRecords
from schedproof.explain.story.blame.recorder import Ordering, Site, Test
from schedproof.explain.story.data import Blame, BlameKind
from schedproof.explain.story.executed_lines import label_of
from schedproof.explain.story.tick_replay import Round
from schedproof.explain.story.words import one_line
from schedspec.words import listed


def blame(kind: BlameKind, tick: Round, job: str, site: Site, text: str) -> Blame:
    source = one_line(linecache.getline(site.function.co_filename, site.line).strip(), 300)
    file = one_line(label_of(site.function.co_filename))
    return Blame(kind, tick.number, job, file, site.line, source, one_line(text, 600))


def _as_written(site: Site) -> str:
    line = linecache.getline(site.function.co_filename, site.line).encode()
    return line[site.start : site.end].decode() if site.end else site.code


def of_test(test: Test) -> str:
    jobs = [f"`{code}` is {job}" for job, code in test.about.items() if code]
    text = _outcome(test) + (f", where {listed(jobs)}." if jobs else ".")
    if (last := test.last) and not test.signs:
        text += f" Its last comparison: {_outcome(last)}."
    return text


def _outcome(test: Test) -> str:
    pairs = zip(("", *test.signs), test.operands, strict=False)
    values = "".join(f" {sign} {value}" if sign else f": {value}" for sign, value in pairs)
    return f"`{_as_written(test.site)}` is {str(test.outcome).lower()}{values}"


def of_ordering(
    ordering: Ordering, ahead: int, behind: int, victim: str, records: JobRecords
) -> str:
    def entry(index: int) -> str:
        item, key = ordering.items[index], ordering.keys[index]
        spelled = records.spelled(key)
        return item if spelled == item or "<" in spelled else f"{item} (key {spelled})"

    text = f"`{_as_written(ordering.site)}` puts {entry(ahead)} before {entry(behind)}."
    text += _tie(ordering.keys[ahead], ordering.keys[behind], records)
    return text + f" The other way round, {victim} is chosen." * (ordering.jobs[behind] is None)


def _tie(first: Any, second: Any, records: JobRecords) -> str:
    def ties(one: Any, other: Any) -> bool:
        if type(one) is type(other) is tuple:
            return len(one) == len(other) and all(map(ties, one, other))
        return isinstance(one, Number | str) and bool(one == other)

    if ties(first, second):
        return " The keys tie."
    if not (isinstance(first, tuple) and isinstance(second, tuple)):
        return ""
    for index, pair in enumerate(zip(first, second, strict=False)):
        if not ties(*pair):
            if not index or not isinstance(pair[0], Number | str):
                break
            shared = ", ".join(map(records.spelled, first[:index]))
            one, other = map(records.spelled, pair)
            return f" They tie on {shared}, so {one} against {other} decides."
    return ""
