"""A trace as a figure: GPUs by time for a pool, and a table of steps for any other machine."""

import re
from collections.abc import Sequence
from itertools import accumulate

from schedproof.explain.html.bars import (
    TickColumn,
    bars_of,
    columns_of,
    in_rows,
    stretches_of_ticks,
)
from schedproof.explain.story.data import GpuUse, Step, StepKind, Story, StoryShape
from schedproof.tools.paper import tex
from schedproof.tools.paper.entries import placeless
from schedproof.tools.paper.picture import Picture, colour_of, fitting

_LEFT, _ROOM, _ROW, _GAP = 40, 330, 11, 4
_MOST_COLUMNS, _MOST_BANDS, _MOST_ROWS, _MOST_STEPS, _MOST_PARTS = 20, 3, 6, 40, 5
_MOST_LETTERS = 12
"""A longer word in a table may break anywhere after this many."""


def chart_of(story: Story) -> str:
    if story.shape is not StoryShape.POOL:
        return _steps(story)
    columns, picture, top = columns_of(story), Picture(), 0.0
    if len(columns) > _MOST_COLUMNS * _MOST_BANDS:
        half = _MOST_COLUMNS * _MOST_BANDS // 2
        columns[half : 1 - half] = [TickColumn((), Step(kind=StepKind.GAP), columns[half].index)]
    bands = -(-len(columns) // _MOST_COLUMNS)
    across = -(-len(columns) // max(bands, 1)) or 1
    pitch = min(_ROOM // across, 66)
    for first in range(0, len(columns), across):
        top = _Band(story, picture, columns[first : first + across], pitch).draw(top) + 2 * _GAP
    return picture.latex(_LEFT + max(across * pitch, 110), top - _GAP)


class _Band:
    """As many ticks as fit side by side."""

    def __init__(
        self, story: Story, picture: Picture, columns: list[TickColumn], pitch: int
    ) -> None:
        self._story, self._picture, self._columns, self._pitch = story, picture, columns, pitch
        self._cards = {card.name: card for card in story.jobs}

    def draw(self, top: float) -> float:
        for lane in (self._loop, self._ticks, self._events, self._pool, self._queue):
            top = lane(top)
        return top

    def _x(self, column: float) -> float:
        return _LEFT + column * self._pitch

    def _loop(self, top: float) -> float:
        story, picture = self._story, self._picture
        lap = [place for place, c in enumerate(self._columns) if story.is_in_loop(c.index)]
        if not lap:
            return top
        left, right, end = self._x(lap[0]), self._x(lap[-1] + 1), self._x(len(self._columns))
        picture.fill("spLoop", left, top + _ROW, right - left, 0.8)
        for x in (left, right - 0.8):
            picture.fill("spLoop", x, top + _ROW, 0.8, 4)
        if end - right >= 75 or len(story.steps) - 1 > self._columns[-1].index:
            picture.label((left + right) / 2, top + 5, "loop", "spLoop")
            picture.label(
                (right + end) / 2, top + 5, "and again, for ever" * (end > right), "spLoop"
            )
        else:
            picture.label(max(right, _LEFT + 90), top + 5, "this repeats for ever", "spLoop", "r")
        for x in range(round(right) + 2, round(end) - 1, 5):
            picture.fill("spLoop", x, top + _ROW, 2, 0.5)
        return top + _ROW + 2

    def _ticks(self, top: float) -> float:
        self._heading(top, "tick")
        for place, column in enumerate(self._columns):
            if tick := column.tick:
                number = "…" if tick.kind is StepKind.GAP else str(tick.tick)
                ink = "spAlarm" if tick.failed else "spAxis"
                self._picture.label(self._x(place + 0.5), top + _ROW / 2, number, ink)
        return top + _ROW

    def _events(self, top: float) -> float:
        rows = min(max(len(column.events) for column in self._columns), _MOST_ROWS)
        if rows:
            self._heading(top, "events")
        for place, column in enumerate(self._columns):
            for row, (index, step) in enumerate(column.events[:rows]):
                rest = len(column.events) - row
                labels = [f"{rest} more", "…"] if row == rows - 1 and rest > 1 else self._says(step)
                ink = "spLoop" if self._story.is_in_loop(index) else "black"
                y = top + (row + 0.5) * (_ROW - 2)
                self._picture.label(self._x(place + 0.5), y, fitting(labels, self._pitch - 6), ink)
        return top + rows * (_ROW - 2) + _GAP

    def _says(self, step: Step) -> list[str]:
        if step.kind is StepKind.ARRIVAL and step.job:
            card = self._cards[step.job]
            size = f"{card.name} {card.need}" + f"\u00d7{card.duration}" * (card.duration > 0)
            has_priorities = any(other.priority for other in self._story.jobs)
            ranked = [f"{size} p{card.priority}"] * (has_priorities and self._pitch >= 46)
            return [*ranked, size, card.name]
        return [placeless(step.text), f"{step.kind} {step.job or ''}".strip(), "!"]

    def _pool(self, top: float) -> float:
        story, picture, columns = self._story, self._picture, self._columns
        spans = [column.spans for column in columns]
        drawn = max([story.gpus, *(span.first + span.count for each in spans for span in each)])
        unit = min(14.0, 76 / max(drawn, 1))
        nodes = story.nodes or (story.gpus,)
        firsts = list(accumulate(nodes, initial=0))
        gap = min(_GAP, 24 / len(nodes))
        stretches = stretches_of_ticks(columns)
        width = max((each.stop for each in stretches), default=0) * self._pitch

        def y(gpu: int) -> float:
            return top + gpu * unit + gap * sum(first <= gpu for first in firsts[1:])

        for node, size in enumerate(nodes):
            for each in stretches:
                across = (each.stop - each.start) * self._pitch
                picture.fill("spIdle", self._x(each.start), y(firsts[node]), across, size * unit)
            if size * unit >= 7:
                name = story.node_label(node) if len(nodes) > 1 else story.amount(size)
                self._heading(y(firsts[node]) + (size * unit - _ROW) / 2, name)
        if drawn > story.gpus:
            picture.fill("spAlarm", _LEFT, y(story.gpus) - gap / 2 - 0.4, width, 0.8)
            picture.label(_LEFT - 4, y(story.gpus) + 4, "too many", "spAlarm", "r")
        for place, column in enumerate(columns):
            if column.tick and column.tick.kind is StepKind.TICK and column.tick.spans is None:
                words = fitting(["no decision", "?"], self._pitch)
                picture.label(self._x(place + 0.5), top + story.gpus * unit / 2, words, "spAlarm")
        for bar in bars_of(spans):
            span, job = bar.what, bar.what.job or ""
            area = self._x(bar.start), y(span.first), (bar.stop - bar.start) * self._pitch
            # What is past the edge is the fault itself, so it shows however little it is.
            height = max(span.count * unit, 2 * (span.first >= story.gpus))
            if span.use is GpuUse.DOWN or not job:
                self._box("spDown", *area, height, [f"{job} {span.use}".strip(), job])
            elif span.use is GpuUse.RUNS:
                after = columns[bar.stop] if bar.stop < len(columns) else None
                evicted = [f"{job}, evicted", f"{job}*"] if after and job in after.evicted else []
                self._box(colour_of(story, job), *area, height, [*evicted, job])
            else:
                labels = [f"{job} {span.use}", f"({job})"]
                self._box(f"{colour_of(story, job)}!35", *area, height, labels)
        return y(drawn - 1) + unit + _GAP

    def _queue(self, top: float) -> float:
        story, rows = self._story, 0
        waits = bars_of([column.waiting for column in self._columns])
        for row, bar in in_rows(waits, story.victims):
            rows = max(rows, row + 1)
            if row < _MOST_ROWS:
                job, width = bar.what, (bar.stop - bar.start) * self._pitch
                need = self._story.need_of(job, self._columns[bar.start].tick)
                labels = [f"{job} waits for {self._story.amount(need)}", job]
                area = self._x(bar.start), top + row * _ROW, width, _ROW
                self._box(f"{colour_of(story, job)}!35", *area, labels)
        if rows:
            self._heading(top, "waiting")
        if rows > _MOST_ROWS:
            self._picture.label(_LEFT, top + (_MOST_ROWS + 0.5) * _ROW, "and others", side="l")
        return top + min(rows, _MOST_ROWS + 1) * _ROW

    def _heading(self, top: float, words: str) -> None:
        self._picture.label(_LEFT - 4, top + _ROW / 2, words, "spAxis", "r")

    def _box(
        self, colour: str, x: float, y: float, width: float, height: float, labels: Sequence[str]
    ) -> None:
        if height < 2:  # A frame, or a least height, would make a node look fuller than it is.
            self._picture.fill(colour, x + 0.5, y, width - 1, max(height, 0.1))
            return
        area = x + 0.5, y + 0.5, width - 1, height - 1
        self._picture.fill(colour, *area)
        self._picture.frame("spAlarm" if colour.startswith("spVictim") else "spAxis", *area)
        if height >= 7:
            self._picture.label(x + width / 2, y + height / 2, fitting(labels, width - 1))


def _steps(story: Story) -> str:
    labels = list(dict.fromkeys(part.label for step in story.steps for part in step.parts))
    shown, rows = labels[:_MOST_PARTS], []
    longest = [len(label) + 4 for label in ("event", *shown)]
    words = [_longest_word(label) for label in ("event", *shown)]

    def row(step: Step) -> str:
        parts = {part.label: part.text for part in step.parts}
        cells = [placeless(text) for text in (step.text, *(parts.get(n, "") for n in shown))]
        longest[:] = [min(max(n, len(c) + 4), 60) for n, c in zip(longest, cells, strict=True)]
        words[:] = map(max, words, map(_longest_word, cells))
        return " & ".join([str(step.number or ""), *map(_breakable, cells)]) + r" \\"

    if any(part.text for part in story.start):
        rows.append(row(Step(kind=StepKind.EVENT, text="(start)", parts=story.start)))
    for index, step in enumerate(story.steps):
        if index == story.loop:
            rows.append(r"\midrule")
        if _MOST_STEPS // 2 <= index < len(story.steps) - _MOST_STEPS // 2:
            rows += [r"& \dots\\"] * (index == _MOST_STEPS // 2)
            continue
        rows.append(row(step))
    if story.again:
        again = rf"\color{{spLoop}}{tex.text(story.again)}"
        rows.append(rf"& \multicolumn{{{len(shown) + 1}}}{{l@{{}}}}{{{again}}} \\")
    columns = "".join(
        rf">{{\spCell}}p{{\spColumn{{{0.94 * size / sum(longest):.2f}}}{{{word}}}}}"
        for size, word in zip(longest, words, strict=True)
    )
    heads = " & ".join(map(_breakable, ["", "event", *shown]))
    return tex.environment("spsteps", *rows, arguments=f"{{{columns}}}{{{heads}}}")


def _longest_word(text: str) -> int:
    return min(max(map(len, text.split()), default=0), _MOST_LETTERS)


def _breakable(text: str) -> str:
    pieces = re.split(rf"(?<=\S{{{_MOST_LETTERS}}})(?=\S)", text)
    return r"\spBreak{}".join(map(tex.text, pieces))
