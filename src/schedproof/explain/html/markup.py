"""HTML and SVG elements. Whatever is not itself markup is escaped, so users' text stays text."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from schedproof.inputs import printable

Content: TypeAlias = "str | int | Iterable[Content] | None"
_VOID = frozenset({"img", "input", "meta", "link"})


class Markup(str):
    __slots__ = ()


def joined(*content: Content) -> Markup:
    return Markup("".join(map(_written, content)))


def tag(element: str, classes: str = "", /, *content: Content, **attributes: object) -> Markup:
    """In a keyword `_` stands for `-`. An attribute that is None or False is left out."""
    opening = element + "".join(
        f' {name.replace("_", "-")}="{_value(value)}"'
        for name, value in {"class": " ".join(classes.split()) or None, **attributes}.items()
        if value is not None and value is not False
    )
    return Markup(f"<{opening}>" + ("" if element in _VOID else f"{joined(*content)}</{element}>"))


def prose(text: str) -> Markup:
    """Words between backticks become code."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0:
        return joined(text)
    return joined(tag("code", "", p) if place % 2 else p for place, p in enumerate(pieces))


def _written(content: Content) -> str:
    if content is None or isinstance(content, Markup):
        return content or ""
    if isinstance(content, str | int):
        return escape(printable(str(content)), quote=False)
    return "".join(map(_written, content))


def _value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0")
    return "" if value is True else escape(printable(str(value)))
