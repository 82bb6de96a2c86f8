"""Shapes in LaTeX's own `picture` mode, which needs no package. y grows downwards, in points."""

from collections.abc import Sequence

from schedproof.explain.story.data import Story
from schedproof.tools.paper import tex

LETTER = 4.1
"""The width of an average letter in a label."""
_COLOURS = "ABCDEF"


class Picture:
    def __init__(self) -> None:
        self._shapes: list[str] = []

    def fill(self, colour: str, x: float, y: float, width: float, height: float) -> None:
        self._shapes.append(rf"\spFill{{{colour}}}{_numbers(x, -y - height, width, height)}")

    def frame(self, colour: str, x: float, y: float, width: float, height: float) -> None:
        self._shapes.append(rf"\spFrame{{{colour}}}{_numbers(x, -y - height, width, height)}")

    def label(self, x: float, y: float, words: str, colour: str = "black", side: str = "c") -> None:
        """`y` is the middle of the line, and `side` the end of it that is at `x`: l, c or r."""
        place = _numbers(x, -y - 2.4)
        self._shapes.append(rf"\spText{{{colour}}}{place}{{{side}}}{{{tex.text(words)}}}")

    def curve(self, colour: str, start: complex, control: complex, end: complex) -> None:
        points = "".join(f"({p.real:.1f},{-p.imag:.1f})" for p in (start, control, end))
        self._shapes.append(rf"\spCurve{{{colour}}}{points}")

    def latex(self, width: float, height: float) -> str:
        size = f"({width:.1f},{height:.1f})(0,{-height:.1f})"
        return "%\n".join(
            [rf"\spPicture{{\begin{{picture}}{size}", *self._shapes, r"\end{picture}}"]
        )


def colour_of(story: Story, job: str) -> str:
    if job in story.victims:
        return "spVictim"
    names = [card.name for card in story.jobs if card.name not in story.victims]
    return f"sp{_COLOURS[names.index(job) % len(_COLOURS)]}" if job in names else "spIdle"


def fitting(labels: Sequence[str], width: float) -> str:
    """The first of `labels` that there is room for."""
    return next((label for label in labels if len(label) * LETTER <= width), "")


def _numbers(*values: float) -> str:
    return "".join(f"{{{round(value, 1) + 0:g}}}" for value in values)
