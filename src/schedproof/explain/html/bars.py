"""The ticks of a story, joined into the bars of a chart."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Generic, TypeVar

from schedproof.explain.story.data import Span, Step, StepKind, Story

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True)
class TickColumn:
    """A tick, and the events since the one before. Each comes with its index among the steps.

    No column lies partly in the loop: events on the other side of its edge have one with no tick.
    """

    events: tuple[tuple[int, Step], ...]
    tick: Step | None
    index: int
    spans: tuple[Span, ...] = ()
    waiting: tuple[str, ...] = ()
    """With no tick, this and `spans` are what lasts from the tick before to the next."""
    evicted: tuple[str, ...] = ()
    """With no tick, those of the next."""


@dataclass
class Bar(Generic[T]):
    what: T
    start: int
    stop: int


def columns_of(story: Story) -> list[TickColumn]:
    columns, events = list[TickColumn](), list[tuple[int, Step]]()
    steps = (*story.steps, *story.echo)
    for index, step in enumerate(steps):
        if step.kind in (StepKind.TICK, StepKind.GAP):
            spans = step.spans or ()
            columns.append(
                TickColumn(tuple(events), step, index, spans, step.waiting, step.evicted)
            )
            events = []
            continue
        events.append((index, step))
        if index + 1 in (story.loop, len(story.steps)):
            columns.append(TickColumn(tuple(events), None, index))
            events = []
    for place in range(1, len(columns) - 1):
        before, column, after = columns[place - 1 : place + 2]
        if column.tick is None:
            spans = tuple(span for span in before.spans if span in after.spans)
            waiting = tuple(job for job in before.waiting if job in after.waiting)
            columns[place] = replace(column, spans=spans, waiting=waiting, evicted=after.evicted)
    return columns


def stretches_of_ticks(columns: Sequence[TickColumn]) -> list[Bar[bool]]:
    return bars_of([[True] * (column.tick is not None) for column in columns])


def bars_of(contents: Sequence[Sequence[T]]) -> list[Bar[T]]:
    """One bar for each stretch of columns that hold the same thing."""
    bars: list[Bar[T]] = []
    latest: dict[T, Bar[T]] = {}
    for column, things in enumerate(contents):
        for thing in things:
            if thing not in latest or latest[thing].stop < column:
                latest[thing] = Bar(thing, column, column)
                bars.append(latest[thing])
            latest[thing].stop = column + 1
    return bars


def in_rows(bars: list[Bar[str]], first: Sequence[str]) -> Iterator[tuple[int, Bar[str]]]:
    """Each of `first` has a row to itself at the top. The others take the highest that is free."""
    own = [name for name in first if any(bar.what == name for bar in bars)]
    busy_until: dict[int, int] = {}
    for bar in bars:
        free = (row for row in count(len(own)) if busy_until.get(row, 0) <= bar.start)
        row = own.index(bar.what) if bar.what in own else next(free)
        busy_until[row] = bar.stop
        yield row, bar
