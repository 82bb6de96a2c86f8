"""What an output stream can show: its width, colours and characters."""

import io
import os
import textwrap
from dataclasses import dataclass
from typing import Any, TextIO

from schedproof.inputs import printable

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "1;33", "blue": "36"}
_STORY_WIDTH = 100
_NARROWEST = 30


@dataclass(frozen=True)
class Terminal:
    width: int | None = None
    """None for a pipe or a file, where lines stay whole for grep."""
    colour: bool = False
    encoding: str = "utf-8"

    @classmethod
    def of(cls, stream: TextIO) -> "Terminal":
        is_terminal = stream.isatty()
        columns = os.environ.get("COLUMNS", "")
        width = int(columns) if columns.isdecimal() else 0
        if not width and is_terminal:
            width = os.get_terminal_size(stream.fileno()).columns or 80
        capable = is_terminal and os.environ.get("TERM") != "dumb"
        colour = not os.environ.get("NO_COLOR") and (capable or bool(os.environ.get("FORCE_COLOR")))
        return cls(max(width, _NARROWEST) if width else None, colour, stream.encoding or "utf-8")

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    def lines(self, text: str, indent: int = 0, style: str = "") -> list[str]:
        """Users' text made harmless, and folded to fit after `indent` columns."""
        lines = printable(text).split("\n")
        if self.width is not None:
            room = max(self.width - indent, 10)
            lines = [
                part
                for line in lines
                for part in textwrap.wrap(line, room, break_on_hyphens=False) or [""]
            ]
        return [self.paint(line, style) for line in lines]

    def indented(self, text: str, style: str = "", *, by: int = 2) -> list[str]:
        return [" " * by + line for line in self.lines(text, by, style)]

    def render(self, renderable: Any) -> str:
        """A Rich renderable as it would be printed here."""
        from rich.console import Console

        page = io.TextIOWrapper(io.BytesIO(), self.encoding, "backslashreplace", newline="")
        console = Console(
            file=page,
            width=self.width or _STORY_WIDTH,
            height=25,
            force_terminal=self.colour,
            color_system="standard" if self.colour else None,
            force_jupyter=False,  # or else it would draw in the notebook, and not on the page
            highlight=False,
        )
        console.print(renderable)
        page.seek(0)
        return "\n".join(line.rstrip() for line in page.read().splitlines())
