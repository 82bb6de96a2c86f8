"""Verdicts as the output of a notebook's cell: a table, then a picture of each counterexample.

It shares a page with the notebook, so it has no script and no style sheet, and a picture is an
image, whose styles stay inside it.
"""

import base64
from collections.abc import Iterator
from itertools import groupby

from schedproof.explain.html.markup import Content, Markup, prose, tag
from schedproof.explain.html.matrix import is_expected
from schedproof.explain.html.picture import picture
from schedproof.explain.story.data import Story
from schedproof.explain.story.narrator import printed
from schedproof.explain.terminal import Terminal
from schedproof.explain.verdict_table import details_of, summary
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Result, Verification

_MOST_OPEN = 3
_CELL = "text-align:left;vertical-align:top"
_RED, _GREEN, _AMBER = "#d1373f", "#23863f", "#a87400"
"""Each can be read on a light page and on a dark one, and under white text."""
_COLOURS = {
    Verdict.PROVED: _GREEN,
    Verdict.HOLDS: _GREEN,
    Verdict.TESTED: "#6b7682",
    Verdict.VIOLATED: _RED,
    Verdict.UNKNOWN: _AMBER,
}
_STYLES = {
    "": None,
    "bold": "font-weight:600",
    "dim": "opacity:.7",
    "red": f"color:{_RED};font-weight:600",
    "yellow": f"color:{_AMBER}",
}


def cell_output(found: Verification, *, is_whole: bool) -> str:
    """Only a whole report is summed up."""
    colour = _RED if found.status() else _GREEN
    conclusion = tag("b", "", summary(found, Terminal(), None), style=f"color:{colour}")
    remarks = [f"Weaker than the baseline: {each}" for each in found.weakenings or ()]
    remarks += [f"Note: {notice}" for notice in found.notices]
    return str(
        tag(
            "div",
            "tex2jax_ignore mathjax_ignore",
            tag("p", "", conclusion) if is_whole else None,
            (tag("p", "", remark) for remark in remarks),
            tag(
                "table", "", tag("tbody", "", _rows(found)), style="margin-left:0;table-layout:auto"
            ),
            _stories(found),
        )
    )


def _rows(found: Verification) -> Iterator[Markup]:
    for subject, results in groupby(found.results, lambda result: result.subject):
        yield tag("tr", "", tag("th", "", subject, colspan=3, style=_CELL))
        said: set[str] = set()
        for result in results:
            details = [each for each in details_of(result, verbose=False) if each[0] not in said]
            said.update(text for text, style in details if style in ("dim", "yellow"))
            lines = (tag("div", "", prose(text), style=_STYLES[style]) for text, style in details)
            cells: list[Content] = [result.property, _badge(result.verdict)]
            short = (tag("td", "", cell, style=f"{_CELL};white-space:nowrap") for cell in cells)
            yield tag("tr", "", short, tag("td", "", lines, style=f"{_CELL};max-width:none"))


def _badge(verdict: Verdict) -> Markup:
    shape = "color:#fff;font-weight:600;padding:1px 8px;border-radius:9px"
    return tag("span", "", verdict.value, style=f"background-color:{_COLOURS[verdict]};{shape}")


def _stories(found: Verification) -> Iterator[Markup]:
    told: dict[str, Result] = {}
    for result in sorted(found.results, key=is_expected):
        if result.story:
            told.setdefault(result.story, result)
    for place, (text, result) in enumerate(told.items()):
        story = Story.from_json(text)
        image = "data:image/svg+xml;base64," + base64.b64encode(picture(story).encode()).decode()
        beyond = "" if result.verdict is Verdict.VIOLATED else ", beyond the scope"
        words = tag("pre", "", printed(text, Terminal()))
        yield tag(
            "details",
            "",
            tag("summary", "", tag("b", "", f"{result.subject}: {result.property}{beyond}")),
            tag("img", "", src=image, alt=story.sentence, style="max-width:100%;margin:6px 0"),
            tag("details", "", tag("summary", "", "The story in words"), words),
            open=place < _MOST_OPEN,
        )
