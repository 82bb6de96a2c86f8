"""Source code, with a place on each line for the script to mark it as taken."""

import keyword
import re
from collections.abc import Collection

from schedproof.explain.html.markup import Content, Markup, tag
from schedproof.explain.story.data import Source

_TOKEN = re.compile(
    r"(?P<comment>#.*)"
    r"""|(?P<string>(?s:\"{3}.*?\"{3}|'{3}.*?'{3})|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
    rf"|(?P<keyword>\b(?:{'|'.join(keyword.kwlist)})\b)"
    r"|\w+|(?s:.)"
)


def listing(source: Source, index: int, blamed: str, marked: Collection[str]) -> Markup:
    """`blamed` is the file and line of an exception, and `marked` those of a story's blames."""
    lines: list[list[Content]] = [[]]
    for token in _TOKEN.finditer("\n".join(source.lines)):
        for place, piece in enumerate(token[0].split("\n")):
            lines += [[]] * (place > 0)
            lines[-1].append(tag("span", token.lastgroup, piece) if token.lastgroup else piece)
    rows = (
        tag(
            "div",
            "line"
            + " blamed"
            * (
                f"/{blamed}".endswith(f"/{source.file}:{number}")
                or f"{source.file}:{number}" in marked
            ),
            tag("span", "number", number, aria_hidden="true"),
            tag("span", "times"),
            tag("code", "", line),
            data_line=f"{index}:{number}",
        )
        for number, line in enumerate(lines, source.first_line)
    )
    where = tag("span", "muted", f"{source.file}:{source.first_line}")
    title = tag("summary", "", tag("code", "", source.name), " ", where)
    return tag("details", "source", title, tag("div", "lines", rows), open=True)
