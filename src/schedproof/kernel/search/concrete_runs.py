"""From a path whose parameters are chosen late, to a run whose events have them all along."""

from collections.abc import Sequence
from typing import NamedTuple

from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.findings import Run
from schedproof.kernel.native.choices import FRESH_SLOT, MAX_PARAMETERS
from schedproof.kernel.search.late_choice import LateChoices


class PathStep(NamedTuple):
    template: Event
    picks: dict[int, int]
    """For each name that the step narrowed, the least value that is left."""
    origins: list[int]
    """For each slot after the step, the slot that its stand-ins had before, or -1."""


def concrete_run(
    initial: State,
    choices: LateChoices,
    prefix: Sequence[PathStep],
    rest: Sequence[PathStep],
    loops: bool,
) -> Run:
    # What arrives in one lap may be read some laps later, and every lap chooses alike.
    laps = 2 + max(len(step.origins) for step in rest) if loops else 1
    sent: list[tuple[Event, dict[int, int]]] = []
    picks_of_slot: dict[int, dict[int, int]] = {}
    for template, picks, origins in (*prefix, *[*rest] * laps):
        picks_of_slot[FRESH_SLOT] = {}
        sent.append((template, picks_of_slot[FRESH_SLOT]))
        for name, value in picks.items():
            slot, parameter = divmod(name, MAX_PARAMETERS)
            picks_of_slot[slot][parameter] = value
        # A step that ends its run packs nothing, so its origins mean nothing.
        picks_of_slot = {slot: picks_of_slot.get(old, {}) for slot, old in enumerate(origins)}
    events = tuple(choices.filled(*each) for each in sent[: len(prefix) + len(rest)])
    return Run(initial, events, len(prefix) if loops else None)
