"""Small changes to runs and their events, for the shrinker to try."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby
from typing import Any

from schedproof.kernel.any_machine import Event
from schedproof.kernel.cpython.structure import Slot, integers, leaves, map_leaves
from schedproof.kernel.findings import Run


def without(run: Run, places: Sequence[int]) -> Run:
    events = tuple(event for i, event in enumerate(run.events) if i not in places)
    loop = run.loop and run.loop - sum(place < run.loop for place in places)
    return Run(run.initial, events, loop)


def with_event(run: Run, places: Sequence[int], new: Event) -> Run:
    return replace(run, events=tuple(new if i in places else e for i, e in enumerate(run.events)))


def numbers_in(value: Any) -> list[int]:
    return [number for number, _ in integers(value)]


def distance(one: Any, other: Any) -> int:
    return sum(a != b for (a, _), (b, _) in zip(leaves(one), leaves(other), strict=False))


def halved(run: Run) -> Run:
    def halve(leaf: Any, slot: Slot) -> Any:
        return (leaf + 1) // 2 if type(leaf) is int and leaf > 0 and not slot.role else leaf

    return Run(map_leaves(run.initial, halve), map_leaves(run.events, halve), run.loop)


def changes(one: Any, other: Any) -> set[tuple[int, int]]:
    """The numbers of `other` that differ from those of `one`, each with its place."""
    return set(enumerate(numbers_in(other))) - set(enumerate(numbers_in(one)))


def with_smaller_numbers(value: Any) -> Iterator[Any]:
    for place, number in enumerate(numbers_in(value)):
        for smaller in dict.fromkeys((0, 1, 2, number // 2, number - (1 if number > 0 else -1))):
            if abs(smaller) < abs(number):
                yield _with_number(value, place, smaller)


def _with_number(value: Any, place: int, number: int) -> Any:
    places = count()

    def change(leaf: Any, slot: Slot) -> Any:
        return number if type(leaf) is int and next(places) == place else leaf

    return map_leaves(value, change)


def capped(value: Any, place: int, cap: int) -> Any:
    numbers = numbers_in(value)
    return _with_number(value, place, cap) if numbers[place : place + 1] > [cap] else value


def streaks(run: Run) -> list[list[int]]:
    """The places of the events, in groups of equal neighbours that do not straddle the loop."""
    groups = groupby(range(len(run.events)), lambda i: (repr(run.events[i]), i < (run.loop or 0)))
    return [list(group) for _, group in groups]
