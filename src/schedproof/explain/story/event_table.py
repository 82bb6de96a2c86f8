"""A run of any machine, as a table of its events and what each one changed."""

import re

from rich.table import Table
from rich.text import Text

from schedproof.explain.story.data import StatePart, StepKind, Story
from schedproof.explain.story.timeline import VICTIM, Glyphs

_MOST_ROWS = 60
_LEAST_FOR_A_COLUMN = 18


def event_table(story: Story, glyphs: Glyphs, width: int) -> Table:
    steps, loop, labels = story.steps, story.loop, story.labels()
    in_columns = story.worded and (len(labels) + 2) * _LEAST_FOR_A_COLUMN <= width
    table = Table(box=None, header_style="dim", pad_edge=False)
    if loop is not None:
        table.add_column("", style="bold", no_wrap=True)
    table.add_column("step", justify="right", no_wrap=True)
    for title in ["event", *(labels if in_columns else ["state, and then what changes"])]:
        table.add_column(Text(title), overflow="fold")

    def add(mark: str, *cells: str, style: str = "") -> None:
        texts = [Text(cell) for cell in (cells if loop is None else (mark, *cells))]
        for victim in story.victims if story.worded else ():
            for text in texts[1 if loop is None else 2 :]:
                text.highlight_regex(rf"(?<![\w-]){re.escape(victim)}(?![\w-])", VICTIM)
        table.add_row(*texts, style=style)

    def state(parts: tuple[StatePart, ...], *, whole: bool = False) -> list[str]:
        if in_columns:
            texts = {part.label: part.text for part in parts}
            return [texts.get(label, "") for label in labels]
        link, comma = (": ", "\n") if story.worded else ("=", ", ")
        told = [p.label + link * bool(p.label) + p.text for p in parts if whole or p.changed]
        return [comma.join(told) or "(no change)"]

    add("", "0", "(start)", *state(story.start, whole=True))
    edge = _MOST_ROWS // 2
    for index, step in enumerate(steps):
        looping = story.is_in_loop(index)
        mark = glyphs.loop_start if index == loop else glyphs.loop_side if looping else ""
        if step.kind is StepKind.GAP or (edge <= index < len(steps) - edge and index != loop):
            if index == edge or index - 1 == loop:
                add(mark, "...", "", "(left out; the trace has them)", style="dim")
        elif step.failed:
            add(mark, str(step.number), step.text, "(no new state)", style="red")
        else:
            add(mark, str(step.number), step.text, *state(step.parts))
    if loop is not None:
        add(glyphs.loop_end, "", *[""] * (not in_columns), story.again, style="bold")
    return table
