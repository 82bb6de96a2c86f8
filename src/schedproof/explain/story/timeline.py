"""The GPU timeline: a line for each event and each tick, with the loop marked in the margin."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.text import Text

from schedproof.explain.story.data import GpuUse, Span, Step, StepKind, Story, idle_gpus
from schedproof.explain.story.timeline_grid import Grid, Stretch
from schedproof.explain.story.words import doing
from schedspec.words import counted, in_unit, listed

VICTIM = "bold red"
SEVERAL = "*"
_COLOURS = ("cyan", "green", "yellow", "blue", "magenta")
_LEAST_FOR_WAITING = 7
_MOST_FOR_WAITING = 24
_MOST_LINES = 36  # for each of the way in and the loop
_SIGNS = {
    StepKind.ARRIVAL: "+",
    StepKind.REJECTION: "x",
    StepKind.CANCEL: "-",
    StepKind.FINISH: "-",
    StepKind.GAP: "",
}
_SMALL_LETTERS = {
    GpuUse.HOLDS: "holds while it waits",
    GpuUse.STALLS: "has while it stalls",
    GpuUse.EXITS: "has yet to leave",
    GpuUse.STALE: "should have given up",
}


@dataclass(frozen=True)
class Glyphs:
    idle: str = "·"
    loop_start: str = "┌"
    loop_side: str = "│"
    loop_end: str = "└"
    arrow: str = "→"


ASCII = Glyphs(".", "/", "|", "\\", "->")


class Timeline:
    def __init__(self, story: Story, width: int, glyphs: Glyphs) -> None:
        self._story, self._glyphs = story, glyphs
        self._cards = {card.name: card for card in story.jobs}
        self._order = {name: place for place, name in enumerate(self._cards)}
        ticks = story.ticks()
        self._margin = 0 if story.loop is None else 1
        self._ticks = max(len("tick"), len(str(story.steps[-1].tick)))
        self._room = width - self._margin - self._ticks - 2
        most_cells = max(self._room - _LEAST_FOR_WAITING - 2, 8)
        self._grid = grid = Grid(story.nodes or (story.gpus,), most_cells)
        gpus = story.amount(story.gpus)
        title = gpus + (f" on {len(story.nodes)} nodes" if len(story.nodes) > 1 else "")
        self._title = title if len(title) <= most_cells else gpus
        # An overfull tick is drawn on past the edge of the pool.
        self._past_edge = max(most_cells - grid.width - 1, 1)
        drawn = [len(self._gpus(tick.spans or ())) for tick in ticks]
        self._cells = max([grid.width, len(self._title), *drawn])
        queues = (len(" ".join(tick.waiting)) for tick in ticks)
        wanted = min(max(len("waiting"), *queues, 0), _MOST_FOR_WAITING)
        self._queue = max(min(wanted, self._room - self._cells - 2), len("waits"))

    def lines(self) -> Iterator[Text]:
        story, glyphs = self._story, self._glyphs
        queue = "waiting" if self._queue >= len("waiting") else "waits"
        title = f"{self._title:{self._cells}}  {queue}"
        yield self._line(" ", "tick", Text(title), style="dim")
        for label, text in self._section(story.steps[: story.loop]):
            yield self._line(" ", label, text)
        if story.loop is not None:
            for place, (label, text) in enumerate(self._section(story.steps[story.loop :])):
                yield self._line(glyphs.loop_side if place else glyphs.loop_start, label, text)
            for place, text in enumerate(self._folded(story.again)):
                yield self._line(" " if place else glyphs.loop_end, "", text, style="bold")
        for text in self._folded(self._legend()):
            yield self._line(" ", "", text, style="dim")

    def _legend(self) -> str:
        grid, ticks = self._grid, self._story.ticks()
        spans = [span for tick in ticks for span in tick.spans or ()]
        uses = {span.use for span in spans}
        small = ", or ".join(words for use, words in _SMALL_LETTERS.items() if use in uses)
        rows = [self._gpus(tick.spans or ()).plain for tick in ticks]
        named = {span.job for span in spans if span.job}
        sentences = {
            f"A letter is about {grid.scale:,} GPUs.": grid.scale > 1,
            f"From the left, the nodes are {listed(self._story.node_kinds, 8)}.": (
                len(self._story.node_kinds) > 1
            ),
            "The nodes are drawn as one.": len(grid.sizes) < len(self._story.nodes),
            f"A small letter is a GPU that a job {small}.": small,
            "# is a GPU that is down.": GpuUse.DOWN in uses,
            f"{SEVERAL} stands for several jobs.": any(SEVERAL in row for row in rows),
            "A job such as A2 is drawn by its letter alone.": any(
                job[1:] and job[0] in row.upper() for job in named for row in rows
            ),
        }
        said = " ".join(sentence for sentence, applies in sentences.items() if applies)
        return in_unit(said, self._story.unit)

    def _line(self, mark: str, label: str, text: Text, style: str = "") -> Text:
        line = Text.assemble((mark * self._margin, "bold"), f"{label:>{self._ticks}}  ", text)
        line.rstrip()
        line.stylize_before(style)
        return line

    def _section(self, steps: Sequence[Step]) -> list[tuple[str, Text]]:
        def likeness(step: Step) -> object:
            return (
                self._cards[step.job].asks
                if step.job and step.kind is StepKind.ARRIVAL
                else step.kind
            )

        lines: list[tuple[str, Text]] = []
        for _, group in groupby(steps, likeness):
            alike = list(group)
            if alike[0].kind is StepKind.TICK:
                lines += self._rounds(alike)
            elif alike[0].kind is StepKind.ARRIVAL and len(alike) > 1:
                lines += [("", text) for text in self._arrivals([s.job or "" for s in alike])]
            else:
                lines += [("", text) for step in alike for text in self._event(step)]
        if len(lines) > _MOST_LINES:
            half = _MOST_LINES // 2
            # It resumes at a tick, since a note with no row would seem to be the last one's.
            tail = range(len(lines) - half, len(lines))
            resumes = next((place for place in tail if lines[place][0].isdigit()), tail[0])
            count = f"{resumes - half + 1:,}"
            count = "many" if any(step.kind is StepKind.GAP for step in steps) else count
            gap = self._folded(f"({count} lines left out; the trace has them)", "dim")
            lines[half - 1 : resumes] = [("...", text) for text in gap]
        return lines

    def _event(self, step: Step) -> list[Text]:
        words = "; ".join([step.text, *step.notes])
        lines = self._folded(f"{_SIGNS.get(step.kind, '!')} {words}".strip())
        if step.job and step.text.startswith(step.job):
            lines[0].stylize(self._style(step.job), 2, 2 + len(step.job))
        return lines

    def _arrivals(self, names: list[str]) -> list[Text]:
        who = listed(names) if len(names) <= 4 else f"{len(names)} jobs, {names[0]} to {names[-1]},"
        return self._folded(f"+ {who} arrive: each {self._cards[names[0]].asks}")

    def _rounds(self, ticks: list[Step]) -> Iterator[tuple[str, Text]]:
        def likeness(pair: tuple[Step, list[Text]]) -> object:
            return pair[0].spans, pair[0].waiting, [text.plain for text in pair[1]]

        for _, group in groupby([(step, self._round(step)) for step in ticks], likeness):
            alike = [(step.tick, texts) for step, texts in group]
            for place, (number, texts) in enumerate(alike):
                if len(alike) <= 3 or place in (0, len(alike) - 1):
                    yield from zip([str(number), *[""] * len(texts)], texts, strict=False)
                elif place == 1:
                    yield "...", Text(f"the same for {counted(len(alike) - 2, 'more tick')}", "dim")

    def _round(self, tick: Step) -> list[Text]:
        if tick.spans is None:
            line = Text(f"{'?' * self._grid.width:{self._cells}}  ", VICTIM)
            return self._annotated(line + self._waiting(tick), [tick.text], [])
        line = self._gpus(tick.spans)
        line.pad_right(self._cells + 2 - len(line))
        ends = [doing(tick.ended, "ends")] if tick.ended else []
        ends += [f"{part.label}: {part.text}" for part in tick.parts]
        amounts = [self._amounts(tick.spans)] if self._grid.scale > 1 and tick.spans else []
        return self._annotated(line + self._waiting(tick), [*amounts, *tick.notes], ends)

    def _annotated(self, line: Text, notes: list[str], optional: list[str]) -> list[Text]:
        """Notes go at the end of the line if they fit there, and the vital ones else below it."""
        for shown in (notes + optional[:most] for most in range(len(optional), -1, -1)):
            remark = "  " + "; ".join(shown)
            if not shown or len(line) + len(remark) <= self._room:
                return [line + Text(remark, "dim")]
        return [line, *self._folded("(" + "; ".join(notes) + ")", "dim")]

    def _gpus(self, spans: Sequence[Span]) -> Text:
        nodes = self._grid.nodes(spans, self._story.victims)
        text = Text(" ").join(Text().join(map(self._letters, node)) for node in nodes)
        if beyond := self._grid.beyond(spans, self._past_edge, self._story.victims):
            text += Text("|", VICTIM) + Text().join(map(self._letters, beyond))
        return text

    def _letters(self, cells: Stretch) -> Text:
        if cells.use is None or cells.use is GpuUse.DOWN:
            return Text(("#" if cells.use else self._glyphs.idle) * cells.size, "dim")
        if cells.job is None:
            return Text(SEVERAL * cells.size)
        letter = cells.job[0] if cells.use is GpuUse.RUNS else cells.job[0].lower()
        return Text(letter * cells.size, self._style(cells.job))

    def _amounts(self, spans: Sequence[Span]) -> str:
        """In numbers, what a scaled row can only suggest."""
        gpus = Counter[str]()
        for span in spans:
            gpus.update({span.job: span.count} if span.job and span.use is not GpuUse.DOWN else {})
        shares = [f"{job} has {count:,}" for job, count in gpus.items()]
        shares = shares if len(shares) <= 4 else [f"{len(shares)} jobs have {gpus.total():,}"]
        return ", ".join([*shares, f"{idle_gpus(spans, self._story.gpus):,} idle"])

    def _waiting(self, tick: Step) -> Text:
        jobs = sorted(tick.waiting, key=lambda job: job not in self._story.victims)
        names = [Text(job, self._style(job)) for job in jobs]
        text = Text(" ").join(names)
        while len(text) > self._queue and len(names) > 1:
            names.pop()
            text = Text(" ").join([*names, Text(f"+{len(jobs) - len(names)}")])
        text.pad_right(max(self._queue - len(text), 0))
        return text

    def _folded(self, words: str, style: str = "") -> list[Text]:
        return [Text(line, style) for line in textwrap.wrap(words, max(self._room, 10))]

    def _style(self, job: str) -> str:
        if job in self._story.victims:
            return VICTIM
        return _COLOURS[self._order.get(job, 0) % len(_COLOURS)]
