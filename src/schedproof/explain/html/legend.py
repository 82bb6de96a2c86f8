"""What the colours and outlines of one story mean."""

from schedproof.explain.html.markup import Markup, joined
from schedproof.explain.html.shapes import LETTER, box, eviction_mark, text
from schedproof.explain.html.style import JOB_COLOURS
from schedproof.explain.story.data import GpuUse, JobCard, Story

_USES = {
    GpuUse.HOLDS: "holds GPUs while it waits",
    GpuUse.STALLS: "has its GPUs but stalls",
    GpuUse.EXITS: "is leaving its GPUs",
    GpuUse.STALE: "should have given up its GPUs",
    GpuUse.DOWN: "down",
}


class Legend:
    """Colours go by tenant, or else by priority, or else by job. Victims have their own."""

    def __init__(self, story: Story) -> None:
        self._story = story
        others = [card for card in story.jobs if card.name not in story.victims]
        ordered = sorted(story.jobs, key=lambda card: (card.tenant, card.priority))
        groups = list(dict.fromkeys(map(_group, ordered)))
        self._groups = groups if 1 < len(groups) <= JOB_COLOURS else []
        self._colours = dict.fromkeys(story.victims, "victim")
        for place, card in enumerate(others):
            number = groups.index(_group(card)) if self._groups else place % JOB_COLOURS
            self._colours[card.name] = f"job{number}"

    def colour(self, job: str | None) -> str:
        return self._colours.get(job or "", "plain")

    def drawing(self, left: float, top: float, right: float) -> tuple[Markup, float]:
        """The drawing, and where it ends."""
        story = self._story
        steps = story.steps + story.echo
        uses = {span.use for step in steps for span in step.spans or ()}
        entries = []
        if self._groups:
            colours = {f"job{number}": group for number, group in enumerate(self._groups)}
            entries = [entry for entry in colours.items() if entry[0] in self._colours.values()]
            victims = [card for card in story.jobs if card.name in story.victims]
            entries += [("victim", f"{card.name}: {_group(card)}") for card in victims[:3]]
        looks = {
            use: "down" if use is GpuUse.DOWN else f"plain {use}" for use in _USES if use in uses
        }
        entries += [(look, _USES[use]) for use, look in looks.items()]
        entries += [("", "evicted")] * any(step.evicted for step in steps)
        shapes, x, y = [], left, top + 8
        for look, words in entries:
            width = 42 + 0.9 * LETTER * len(words)
            if x > left and x + width > right:
                x, y = left, y + 20
            shapes += [box(look, x, y, 20, 13, 3) if look else eviction_mark(x + 16, y + 2, words)]
            shapes += [text("axis", x + 26, y + 11, words)]
            x += width
        return joined(shapes), y + 18 if entries else top


def _group(card: JobCard) -> str:
    return card.tenant or f"priority {card.priority}"
