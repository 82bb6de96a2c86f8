"""From a path whose parameters are chosen late, to a run whose events have them all along."""

from collections.abc import Sequence
from typing import NamedTuple

from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.findings import Run
from schedproof.kernel.search.late_choice import FRESH_SLOT, MAX_PARAMETERS, LateChoices
from schedproof.kernel.search.rows import FIELD_BITS, FIELD_MASK


class PathStep(NamedTuple):
    code: int
    origins: list[int]
    """For each slot after the step, the slot that its stand-ins had before, or -1."""


def concrete_run(
    initial: State,
    templates: Sequence[Event],
    choices: LateChoices | None,
    prefix: Sequence[PathStep],
    rest: Sequence[PathStep],
    loops: bool,
) -> Run:
    def events_in(steps: Sequence[PathStep]) -> int:
        return sum(step.code <= FIELD_MASK for step in steps)

    start, end = events_in(prefix), events_in(prefix) + events_in(rest)
    if choices is None:
        events = tuple(templates[step.code] for step in (*prefix, *rest))
        return Run(initial, events, start if loops else None)
    # What arrives in one lap may be read some laps later, and every lap chooses alike.
    laps = 2 + max(len(step.origins) for step in rest) if loops else 1
    sent: list[tuple[Event, dict[int, int]]] = []
    picks_of_slot: dict[int, dict[int, int]] = {}
    for code, origins in (*prefix, *[*rest] * laps):
        if code > FIELD_MASK:
            slot, parameter = divmod((code >> FIELD_BITS & FIELD_MASK) - 1, MAX_PARAMETERS)
            picks_of_slot[slot][parameter] = code >> 2 * FIELD_BITS
        else:
            picks_of_slot[FRESH_SLOT] = {}
            sent.append((templates[code], picks_of_slot[FRESH_SLOT]))
        picks_of_slot = {slot: picks_of_slot[old] for slot, old in enumerate(origins) if old >= 0}
    events = tuple(choices.filled(template, picks) for template, picks in sent[:end])
    return Run(initial, events, start if loops else None)
