"""Integrals over time, and samples of them at a pace that halves as a run grows. Compiled too."""

from typing import Any, NamedTuple

Memory = Any
SAMPLES = 512
"""A run of at least half as many ticks ends with between half and all of these."""


class Meters(NamedTuple):
    ticks: int
    busy: int
    """GPUs whose jobs make progress."""
    running: int
    waiting: int


WIDTH = len(Meters._fields)
TAKEN, PERIOD = WIDTH * SAMPLES, WIDTH * SAMPLES + 1
SAMPLE_WORDS = PERIOD + 1


def advanced(meters: Meters, rates: Meters, ticks: int) -> Meters:
    return Meters(
        meters.ticks + ticks,
        meters.busy + rates.busy * ticks,
        meters.running + rates.running * ticks,
        meters.waiting + rates.waiting * ticks,
    )


def note(rows: Memory, row: int, meters: Meters) -> None:
    at = row * WIDTH
    rows[at], rows[at + 1], rows[at + 2], rows[at + 3] = meters


def sample(rows: Memory, meters: Meters, rates: Meters, until: int) -> None:
    """Row i is for the time i * period. The period starts as 1."""
    while rows[TAKEN] * rows[PERIOD] <= until:
        taken = rows[TAKEN]
        if taken == SAMPLES:
            for at in range(SAMPLES // 2 * WIDTH):
                rows[at] = rows[2 * at - at % WIDTH]
            rows[TAKEN], rows[PERIOD] = SAMPLES // 2, 2 * rows[PERIOD]
        else:
            note(rows, taken, advanced(meters, rates, taken * rows[PERIOD] - meters.ticks))
            rows[TAKEN] = taken + 1
