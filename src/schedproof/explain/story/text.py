"""A story for the terminal."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.text import Text

from schedproof.explain.story.data import Story, StoryShape
from schedproof.explain.story.event_table import event_table
from schedproof.explain.story.timeline import ASCII, Glyphs, Timeline


@dataclass(frozen=True)
class StoryText:
    story: Story

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        story, glyphs = self.story, ASCII if options.ascii_only else Glyphs()
        yield Text(story.sentence, "bold")
        if story.blamed:
            yield Text(f"  at {story.where}", overflow="fold")
            yield Text(f"    {story.blamed}", "yellow")
        elif story.where:
            opening = "The policy is at" if story.shape is StoryShape.POOL else "  at"
            yield Text(f"{opening} {story.where}", overflow="fold")
        for blame in story.blames:
            yield Text(f"{blame.opening} {blame.where}", overflow="fold")
            yield Text(f"    {blame.source}", "yellow")
            yield Padding(Text(blame.text, overflow="fold"), (0, 0, 0, 2), expand=False)
        yield from map(Text, story.remarks)
        if story.cycle:
            yield Text(
                "Wait-for cycle: " + f" {glyphs.arrow} ".join([*story.cycle, story.cycle[0]])
            )
        yield Text()
        if story.shape is StoryShape.POOL:
            yield from Timeline(story, options.max_width, glyphs).lines()
        else:
            yield event_table(story, glyphs, options.max_width)
        if story.repeats:
            yield Text()
            yield Text(f"It really repeats: {story.repeats}.", "dim")
        if story.assumptions:
            yield Text(f"It meets the assumptions: {'; '.join(story.assumptions)}.", "dim")
