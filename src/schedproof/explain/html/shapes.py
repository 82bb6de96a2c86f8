"""The few shapes that charts are made of. A `look` is a list of classes of chart.css."""

from typing import TypeAlias

from schedproof.explain.html.markup import Markup, tag

Area: TypeAlias = tuple[float, float, float, float]
LETTER = 7.2
"""About how wide a letter is. No font is at hand to measure, so this errs on the wide side."""


def box(look: str, x: float, y: float, width: float, height: float, corner: int = 0) -> Markup:
    return tag("rect", look, x=x, y=y, width=width, height=height, rx=corner or None)


def text(look: str, x: float, y: float, words: str) -> Markup:
    return tag("text", look, words, x=x, y=y)


def eviction_mark(right: float, top: float, title: str) -> Markup:
    return tag("path", "alarm", tag("title", "", title), d=f"M{right:.1f} {top:.1f}h-10l10 10z")


def labelled(look: str, area: Area, title: str, labels: list[str], font: str = "name") -> Markup:
    """A box with the first of `labels` that fits, or else the last."""
    x, y, width, height = area
    letter = LETTER * (0.83 if font == "small" else 1.12)
    label = next((words for words in labels if len(words) * letter <= width - 14), labels[-1])
    ink = "alarm" if "victim" in look or "alarm" in look else ""
    anchor, offset = ("middle", width / 2) if width < 48 else ("", 9)
    words = text(f"{font} {ink} {anchor}", x + offset, y + height / 2 + 4.3, label)
    if height < 6:  # An outline, or a least height, would make a node look fuller than it is.
        frame = box(f"{look} thin", x + 1.5, y + height / 8, width - 3, max(height * 0.75, 1))
    else:
        frame = box(look, x + 1.5, y + 1.5, width - 3, height - 3, 4)
    return tag("g", "", tag("title", "", title), frame, words if height >= 13 else None)
