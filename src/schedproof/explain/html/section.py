"""One counterexample on the page: its sentence, its chart, each of its steps and the source."""

import json
import re
from collections.abc import Iterator, Sequence

from schedproof.explain.html.chart import Chart
from schedproof.explain.html.graph import in_words, wait_for_graph
from schedproof.explain.html.legend import Legend
from schedproof.explain.html.listing import listing
from schedproof.explain.html.markup import Content, Markup, joined, prose, tag
from schedproof.explain.story.data import StatePart, Step, StepKind, Story, StoryShape
from schedproof.explain.story.words import doing

_CHART_WIDTHS = {"wide": 1200, "narrow": 340}
_BUTTONS = (
    ("first", "⇤", "First step"),
    ("back", "←", "Previous step"),
    ("next", "→", "Next step"),
    ("last", "⇥", "Last step"),
)


def story_section(story: Story, anchor: str, header: Content) -> Markup:
    steps = story.steps
    in_loop = list(filter(story.is_in_loop, range(len(steps))))
    ticks = [n for n in in_loop if steps[n].kind is StepKind.TICK]
    blamed = [n for n, step in enumerate(steps) if _is_blamed(story, step)]
    opening, legend = [*blamed, *ticks, *in_loop, len(steps) - 1][0], Legend(story)
    panels = [_panel(story, legend, index, step) for index, step in enumerate(steps)]
    return tag(
        "article",
        "story",
        header,
        tag("p", "sentence", _with_victims(story, story.sentence)),
        _remarks(story),
        _overview(story),
        _controls(story) if len(steps) > 1 else None,
        tag("div", "columns", tag("div", "steps", panels, aria_live="polite"), _sources(story)),
        id=anchor,
        data_loop=story.loop,
        data_opening=opening,
    )


def table(classes: str, titles: Sequence[str], rows: Content) -> Markup:
    head = tag("thead", "", tag("tr", "", (tag("th", "", title, scope="col") for title in titles)))
    return tag("table", classes, head, tag("tbody", "", rows))


def _is_blamed(story: Story, step: Step) -> bool:
    return step.kind is StepKind.TICK and any(blame.tick == step.tick for blame in story.blames)


def _remarks(story: Story) -> Iterator[Markup]:
    for blame in story.blames:
        place = [_with_victims(story, blame.opening), " ", tag("code", "", blame.where), ": "]
        yield tag("p", "blame", place, prose(blame.text))
    if story.where:
        line = [": ", tag("code", "", story.blamed)] if story.blamed else None
        opening = "The policy is at " if story.shape is StoryShape.POOL and not line else "At "
        yield tag("p", "", opening, tag("code", "", story.where), line)
    yield from (tag("p", "", prose(remark)) for remark in story.remarks)
    if story.cycle:
        yield tag("p", "", "Wait-for cycle: ", " → ".join([*story.cycle, story.cycle[0]]))


def _overview(story: Story) -> Markup | None:
    if story.shape is StoryShape.THEOREM:
        return None
    view = _charts(story) if story.shape is StoryShape.POOL else _event_table(story)
    caption = None
    if story.loop is not None:
        words = (
            f"The loop runs {story.again.removeprefix('and ')}. It really repeats: {story.repeats}."
        )
        if story.assumptions:
            words += f" It meets the assumptions: {'; '.join(story.assumptions)}."
        caption = tag("figcaption", "muted", prose(words))
    scroller = tag(
        "div", f"run {story.shape}", view, tabindex=0, role="group", aria_label="The run"
    )
    return tag("figure", "", scroller, caption)


def _charts(story: Story) -> Iterator[Markup]:
    """One for each width of screen, since a chart that is merely shrunk cannot be read."""
    label = "GPUs and the queue by tick. Each step is told in words below."
    for screen, room in _CHART_WIDTHS.items():
        chart = Chart(story, room, stepping=True)
        size = {"width": chart.width, "height": chart.height}
        box = f"0 0 {chart.width} {chart.height}"
        yield tag("svg", screen, chart.drawing(), viewBox=box, role="img", aria_label=label, **size)


def _event_table(story: Story) -> Markup:
    labels = story.labels()

    def cells(parts: tuple[StatePart, ...]) -> Iterator[Markup]:
        by_label = {part.label: part for part in parts}
        for part in (by_label.get(label, StatePart(label, "")) for label in labels):
            yield tag("td", "changed" if part.changed else "muted", _with_victims(story, part.text))

    rows = [
        tag("tr", "", tag("th", "", 0, scope="row"), tag("td", "", "start"), cells(story.start))
    ]
    for index, step in enumerate(story.steps):
        looping = story.is_in_loop(index)
        number = [step.number, tag("span", "in-loop", " loop") if looping else None]
        raised = tag("td", "victim", "no new state", colspan=len(labels))
        row = [tag("th", "", number, scope="row"), tag("td", "", _with_victims(story, step.text))]
        row += [raised] if step.failed else cells(step.parts)
        rows.append(tag("tr", "target" + " looping" * looping, row, data_step=index))
    titles = ["step", "event", *(label or "state" for label in labels)]
    return table("events" + " raw" * (not story.worded), titles, rows)


def _controls(story: Story) -> Markup:
    buttons = [
        tag("button", "", sign, type="button", data_go=go, aria_label=words, title=words)
        for go, sign, words in _BUTTONS
    ]
    slider = tag("input", "", type="range", min=0, max=len(story.steps) - 1, aria_label="Step")
    keys = [tag("kbd", "", "←"), " ", tag("kbd", "", "→"), " step through the run"]
    return tag("div", "controls", buttons, slider, tag("span", "muted keys", keys))


def _panel(story: Story, legend: Legend, index: int, step: Step) -> Markup:
    title = f"Tick {step.tick}" if step.kind is StepKind.TICK else f"Step {step.number}"
    if story.shape is StoryShape.POOL and step.kind is not StepKind.TICK:
        title = f"After tick {step.tick}" if step.tick else "Before tick 1"
    count = f"step {step.number}" if story.shape is StoryShape.POOL else ""
    marks = [
        tag("span", "muted", f"{count} of {story.steps[-1].number}".strip()),
        tag("span", "badge in-loop", "in the loop") if story.is_in_loop(index) else None,
        tag("span", "badge violated", "it fails here") if step.failed else None,
    ]
    heading = (
        ["The call"] if story.shape is StoryShape.THEOREM else [title, *([" ", m] for m in marks)]
    )
    ends = [doing(step.ended, "ends")] if step.ended else []
    taken = None if step.taken is None else {f"{t.source}:{t.line}": t.times for t in step.taken}
    return tag(
        "section",
        "step",
        tag("h3", "", heading),
        tag("p", "", _with_victims(story, "; ".join([step.text, *ends]))),
        (tag("p", "note", _with_victims(story, note)) for note in step.notes),
        _state(story, legend, step),
        _graph(story, legend, step),
        data_taken=json.dumps(taken, separators=(",", ":")),
    )


def _state(story: Story, legend: Legend, step: Step) -> Content:
    if step.standings:
        asks = {card.name: card.asks for card in story.jobs}
        rows = (
            tag(
                "tr",
                "",
                tag("th", "", tag("span", f"chip {legend.colour(s.job)}", s.job), scope="row"),
                (
                    tag("td", "", cell)
                    for cell in (asks[s.job], s.remaining or "?", s.waited, s.does)
                ),
            )
            for s in step.standings
        )
        jobs = table("jobs", ["job", "asked for", "left", "waited", "in this tick"], rows)
        return [jobs, _parts(story, step.parts)]
    queue = tag("p", "muted", f"Waiting: {', '.join(step.waiting)}") if step.waiting else None
    return [queue, _parts(story, step.parts)]


def _parts(story: Story, parts: tuple[StatePart, ...]) -> Markup | None:
    entries = [
        (tag("dt", "", part.label or "state"), tag("dd", "changed" * part.changed, part.text))
        for part in parts
    ]
    return tag("dl", "parts" + " raw" * (not story.worded), entries) if entries else None


def _graph(story: Story, legend: Legend, step: Step) -> Content:
    if not step.waits_for:
        return None
    words = tag("p", "muted", in_words(step.waits_for), aria_hidden="true")
    graph = wait_for_graph(story, legend, step.waits_for)
    return [tag("h4", "", "Who waits for whom"), graph, words]


def _sources(story: Story) -> Markup | None:
    if not story.sources:
        return None
    blamed = story.where if story.blamed else ""
    marked = [blame.where for blame in story.blames]
    listings = (
        listing(source, index, blamed, marked) for index, source in enumerate(story.sources)
    )
    heading = tag("h3", "", "Source ", tag("span", "muted traced"))
    params = tag("p", "params", "Called with ", tag("code", "", story.params))
    return tag("section", "sources", heading, params if story.params else None, listings)


def _with_victims(story: Story, text: str) -> Markup:
    """A name that is a bare number is left alone, since any number could match it."""
    names = [re.escape(name) for name in story.victims if not name.lstrip("-").isdecimal()]
    if not names:
        return joined(text)
    pieces = re.split(rf"(?<![\w-])({'|'.join(names)})(?![\w-])", text)
    return joined(tag("b", "victim", p) if place % 2 else p for place, p in enumerate(pieces))
