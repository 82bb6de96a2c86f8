"""GPUs by time: the events above, the pool in the middle and the queue below."""

from collections.abc import Iterator
from itertools import accumulate

from schedproof.explain.html.bars import bars_of, columns_of, in_rows, stretches_of_ticks
from schedproof.explain.html.legend import Legend
from schedproof.explain.html.markup import Markup, joined, tag
from schedproof.explain.html.shapes import LETTER, Area, box, eviction_mark, labelled, text
from schedproof.explain.story.data import GpuUse, Span, Step, StepKind, Story, idle_gpus
from schedspec.words import counted

_LEFT, _RIGHT = 66, 22
_ROW, _LANE_GAP, _NODE_GAP = 22, 10, 8
_MOST_EVENTS, _MOST_QUEUE_ROWS = 6, 8
_EVENTS = {
    StepKind.REJECTION: ("rejected", "x"),
    StepKind.FAIL: ("failure", "!"),
    StepKind.RETURN: ("return", "↑"),
    StepKind.CRASH: ("crash", "!"),
    StepKind.RECOVER: ("recovery", "↑"),
}


class Chart:
    def __init__(self, story: Story, room: int, *, stepping: bool = False) -> None:
        """`room` is the width to aim for. With `stepping`, each step has a target to click."""
        self._story, self._stepping, self._legend = story, stepping, Legend(story)
        self._cards = {card.name: card for card in story.jobs}
        self._columns = columns = columns_of(story)
        self._pitch = min(max((room - _LEFT - _RIGHT) // len(columns), 30), 168)
        self.width = max(self._x(len(columns)) + _RIGHT, 330)
        spans = [span for column in columns for span in column.spans]
        self._drawn = max([story.gpus, *(span.first + span.count for span in spans)])
        self._nodes = story.nodes or (story.gpus,)
        height = max(300, 24 * len(self._nodes))
        self._unit = min(34.0 if self._drawn <= 4 else 22.0, height / self._drawn)
        self._firsts = list(accumulate(self._nodes, initial=0))
        # What is past the edge is the fault itself, so it shows however little it is.
        self._unit_past = max(self._unit, 16 / max(self._drawn - story.gpus, 1))
        self._is_scaled = self._unit < 6
        waits = bars_of([column.waiting for column in columns])
        self._queue = list(in_rows(waits, story.victims))
        rows = min(max([row + 1 for row, _ in self._queue] + [1]), _MOST_QUEUE_ROWS + 1)
        self._ticks_top = 0 if story.loop is None else 26
        self._events_top = self._ticks_top + _ROW + 2
        stacked = min(max(len(column.events) for column in columns), _MOST_EVENTS)
        self._pool_top = self._events_top + stacked * _ROW + _LANE_GAP // 2
        pool_end = self._y(self._drawn - 1) + self._unit_at(self._drawn - 1)
        self._queue_top = pool_end + _LANE_GAP + _ROW * self._is_scaled
        self._bottom = self._queue_top + rows * _ROW + 4
        self._legend_drawing, end = self._legend.drawing(_LEFT, self._bottom, self.width)
        self.height = round(end) + 2

    def drawing(self) -> Markup:
        parts = (self._loop, self._frame, self._pool, self._idle, self._waiting, self._events)
        return joined(
            ([shape, "\n"] for part in (*parts, self._targets) for shape in part()),
            self._legend_drawing,
        )

    def _x(self, column: int) -> int:
        return _LEFT + column * self._pitch

    def _y(self, gpu: int) -> float:
        gaps = sum(first <= gpu for first in self._firsts[1:])
        past = max(gpu - self._story.gpus, 0)
        return (
            self._pool_top + (gpu - past) * self._unit + past * self._unit_past + gaps * _NODE_GAP
        )

    def _unit_at(self, gpu: int) -> float:
        return self._unit if gpu < self._story.gpus else self._unit_past

    def _loop(self) -> Iterator[Markup]:
        story = self._story
        if story.loop is None:
            return
        lap = [n for n, c in enumerate(self._columns) if story.is_in_loop(c.index)]
        left, right, end = self._x(lap[0]), self._x(lap[-1] + 1), self._x(len(self._columns))
        yield box("loop-wash", left, 20, right - left, self._bottom - 20)
        yield tag("path", "loop-line", d=f"M{left} 26v-6H{right}v6")
        if end > right:
            yield tag("path", "loop-line again", d=f"M{right} 20H{end}")
            yield text("loop-ink", end + 4, 24, "…")
        if end - right >= 130 and right - left >= 30:
            name = "the loop" if right - left > 60 else "loop"
            yield text("loop-ink middle", (left + right) / 2, 13, name)
            yield text("loop-ink middle", (right + end) / 2, 13, "and again, for ever")
        else:
            yield text("loop-ink", min(left, self.width - 170), 13, "the loop, again for ever")

    def _frame(self) -> Iterator[Markup]:
        story, columns = self._story, self._columns
        stretches = stretches_of_ticks(columns)
        width = max((each.stop for each in stretches), default=0) * self._pitch
        yield text("axis end", _LEFT - 10, self._ticks_top + 15, "tick")
        if any(column.events for column in columns):
            yield text("axis end", _LEFT - 10, self._events_top + 15, "events")
        yield text("axis end", _LEFT - 10, self._queue_top + 15, "waiting")
        for node, (first, size) in enumerate(zip(self._firsts, self._nodes, strict=False)):
            top, height = self._y(first), size * self._unit
            for each in stretches:
                across = (each.stop - each.start) * self._pitch
                yield box("idle", self._x(each.start), top, across, height, 3)
            rows = () if self._is_scaled else range(1, size)
            lines = [f"M{_LEFT} {top + row * self._unit:.1f}h{width}" for row in rows]
            lines += [f"M{self._x(n)} {top:.1f}v{height:.1f}" for n in range(1, len(columns))]
            yield tag("path", "grid", d="".join(lines) or None)
            labels = [story.node_label(node)] * (len(self._nodes) > 1) + [story.amount(size)]
            labels = labels[:1] if height < 30 else labels
            if len(labels[-1]) > 9:
                labels[-1:] = [f"{size:,}" if size < 10**7 else f"≈{size:.2g}", f"{story.unit}s"]
            for line, label in enumerate(labels):
                middle = top + height / 2 + 11 + 14 * line - 7 * len(labels)
                yield text("axis end", _LEFT - 10, middle, label)
        for place, column in enumerate(columns):
            if tick := column.tick:
                middle = self._x(place) + self._pitch / 2
                number = "…" if tick.kind is StepKind.GAP else str(tick.tick)
                if tick.quiet and self._pitch >= LETTER * (len(tick.quiet) + 3):
                    number += f": {tick.quiet}"
                look = "alarm name" if tick.failed else "axis"
                yield text(f"{look} middle", middle, self._ticks_top + 15, number)
                if tick.kind is StepKind.TICK and tick.spans is None:
                    top, height = self._pool_top, self._y(story.gpus) - self._pool_top - _NODE_GAP
                    area = self._x(place), top, self._pitch, height
                    yield labelled("alarm-wash", area, tick.text, [tick.text, "?"])
        if self._drawn > story.gpus:
            edge = self._y(story.gpus) - _NODE_GAP / 2
            yield tag("path", "limit", d=f"M{_LEFT} {edge:.1f}h{width}")
            yield text("alarm small end", _LEFT - 8, edge + 18, "too many")

    def _pool(self) -> Iterator[Markup]:
        for bar in bars_of([column.spans for column in self._columns]):
            span: Span = bar.what
            area = (
                self._x(bar.start),
                self._y(span.first),
                (bar.stop - bar.start) * self._pitch,
                span.count * self._unit_at(span.first),
            )
            if span.job is None or span.use is GpuUse.DOWN:
                labels = [f"down, {span.job} frozen"] * bool(span.job) + ["down", "#"]
                yield labelled("down", area, labels[0], labels)
                continue
            job, does = span.job, "" if span.use is GpuUse.RUNS else f" {span.use}"
            does = does if span.overfills is None else f" on node {span.overfills}"
            title = f"{job}{does}: {self._cards[job].asks}"
            look = f"{self._legend.colour(job)} {span.use}"
            amount = [f"{job}{does}: {span.count:,}"] * self._is_scaled
            yield labelled(look, area, title, [*amount, job + does, job])
            after = self._columns[bar.stop] if bar.stop < len(self._columns) else None
            if after and job in after.evicted and span.use is not GpuUse.EXITS:
                yield eviction_mark(area[0] + area[2] - 1.5, area[1] + 1.5, f"{job} is evicted")

    def _idle(self) -> Iterator[Markup]:
        """In numbers, where the GPUs are too many to count or to see."""
        gpus, y = self._story.gpus, self._queue_top - _LANE_GAP
        if self._is_scaled:
            yield text("axis end", _LEFT - 10, y, "idle")
        for place, column in enumerate(self._columns if self._is_scaled else ()):
            if column.tick and column.tick.spans is not None:
                idle = f"{idle_gpus(column.spans, gpus):,}"
                if len(idle) * LETTER <= self._pitch + 6:
                    yield text("axis small middle", self._x(place) + self._pitch / 2, y, idle)

    def _waiting(self) -> Iterator[Markup]:
        hidden = [0] * len(self._columns)
        for row, bar in self._queue:
            if row >= _MOST_QUEUE_ROWS:
                hidden[bar.start : bar.stop] = [n + 1 for n in hidden[bar.start : bar.stop]]
                continue
            job, card = bar.what, self._cards[bar.what]
            width = (bar.stop - bar.start) * self._pitch
            area = self._x(bar.start), self._queue_top + row * _ROW, width, _ROW
            gpus = self._story.amount(self._story.need_of(job, self._columns[bar.start].tick))
            labels = [f"{job} needs {gpus}", job]
            if self._story.victims == (job,):
                labels.insert(0, f"{job}, the victim, waits for {gpus}")
            look = f"{self._legend.colour(job)} waits"
            yield labelled(look, area, f"{job} waits: {card.asks}", labels)
        for place, count in enumerate(hidden):
            if count:
                y = self._queue_top + _MOST_QUEUE_ROWS * _ROW + 15
                yield text("axis middle", self._x(place) + self._pitch / 2, y, f"+{count}")

    def _events(self) -> Iterator[Markup]:
        for place, column in enumerate(self._columns):
            for row, (_, step) in enumerate(column.events[:_MOST_EVENTS]):
                area = self._slot(place, row)
                if row == _MOST_EVENTS - 1 and (rest := len(column.events) - row) > 1:
                    more = f"{rest} more"
                    yield labelled("plain", area, more, [more, "…"], "small")
                    continue
                arrives = step.job if step.kind is StepKind.ARRIVAL else None
                look = self._legend.colour(arrives)
                yield labelled(f"{look} waits", area, step.text, self._names(step), "small")

    def _names(self, step: Step) -> list[str]:
        if step.kind is StepKind.ARRIVAL and step.job:
            card = self._cards[step.job]
            gpus = f"+ {card.name}: {self._story.amount(card.need)}"
            # The pitch chooses, so that all arrivals say as much.
            whole = [f"{gpus}, {counted(card.duration, 'tick')}"] * (
                self._pitch >= 150 and card.duration > 0
            )
            return [*whole, *[gpus] * (self._pitch >= 90), f"+ {card.name}", card.name]
        if step.kind is StepKind.FINISH and step.job:
            return [step.text, f"{step.job} ends", f"-{step.job}"]
        if step.kind is StepKind.CANCEL and step.job:
            return [step.text, f"cancel {step.job}", f"-{step.job}"]
        return [step.text, *_EVENTS.get(step.kind, ("event", "!"))]

    def _slot(self, place: int, row: int) -> Area:
        return self._x(place), self._events_top + row * _ROW, self._pitch, _ROW

    def _targets(self) -> Iterator[Markup]:
        def target(index: int, step: Step, x: float, y: float, w: float, h: float) -> Markup:
            title = tag("title", "", step.text)
            return tag("rect", "target", title, x=x, y=y, width=w, height=h, rx=4, data_step=index)

        for place, column in enumerate(self._columns if self._stepping else ()):
            if column.tick and column.index < len(self._story.steps):
                top = self._pool_top - 3
                area = self._x(place), top, self._pitch, self._bottom - top
                yield target(column.index, column.tick, *area)
            for row, (index, step) in enumerate(column.events):
                if index < len(self._story.steps):
                    yield target(index, step, *self._slot(place, min(row, _MOST_EVENTS - 1)))
