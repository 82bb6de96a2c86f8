"""A story as an SVG file. It has a background of its own, so it reads on any page."""

import textwrap

from schedproof.explain.html.chart import Chart
from schedproof.explain.html.markup import Markup, joined, tag
from schedproof.explain.html.style import picture_style
from schedproof.explain.story.data import Story, StoryShape
from schedproof.explain.terminal import Terminal

_WIDTH, _PAD = 820, 20


def picture(story: Story) -> str:
    if story.shape is StoryShape.POOL:
        chart = Chart(story, _WIDTH - _PAD)
        body, width, height = chart.drawing(), chart.width, chart.height
    else:
        body, width, height = _as_text(story)
    width = max(width + _PAD, _WIDTH)
    lines = textwrap.wrap(story.sentence, 84)
    top = _PAD + 22 * len(lines) + 12
    height += top + _PAD // 2
    content = [
        tag("title", "", story.sentence),
        tag("style", "", Markup(picture_style())),
        tag("rect", "card", x=0.5, y=0.5, width=width - 1, height=height - 1, rx=8),
        *(tag("text", "headline", t, x=_PAD, y=_PAD + 14 + 22 * n) for n, t in enumerate(lines)),
        tag("g", "", body, transform=f"translate({_PAD // 2} {top})"),
    ]
    size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
    spaced = (["\n", part] for part in content)
    return (
        tag("svg", "", spaced, "\n", xmlns="http://www.w3.org/2000/svg", role="img", **size) + "\n"
    )


def _as_text(story: Story) -> tuple[Markup, int, int]:
    from schedproof.explain.story.event_table import event_table
    from schedproof.explain.story.timeline import Glyphs

    terminal = Terminal(98)
    if story.shape is StoryShape.THEOREM:
        parts = [f"{part.label} = {part.text}" for part in story.steps[0].parts]
        lines = terminal.lines("\n".join([*parts, "", *story.remarks]))
    else:
        lines = terminal.render(event_table(story, Glyphs(), 98)).splitlines()
    keep = {"xml:space": "preserve"}
    texts = (tag("text", "mono", t, x=10, y=14 + 18 * n, **keep) for n, t in enumerate(lines))
    return joined(texts), _WIDTH - _PAD, 18 * len(lines) + 8
