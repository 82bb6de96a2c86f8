"""Decisions that fall only at events. In between, the last decision stands."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schedspec.records import State
    from schedspec.rules import Rules


class Decisions(Enum):
    """When the policy is asked."""

    TICKS = "ticks"
    EVENTS = "events"


def is_due(state: State, rules: Rules) -> bool:
    if rules.leases is not None and state.crashed:
        return False
    return rules.decisions is Decisions.TICKS or state.wake_in == 0


def as_before(state: State, rules: Rules) -> list[int]:
    """Jobs that had their host slots come first, and so keep them."""
    chosen = [job for job in state.jobs if job.running or (job.nominated and not state.crashed)]
    if rules.slots > 0:
        chosen = sorted(chosen, key=lambda job: job.stalled)
    return [job.id for job in chosen]


def sleep(state: State, wake_after: int, rules: Rules) -> State:
    if wake_after < 0:
        raise ValueError(f"the policy asked to wake after {wake_after} ticks")
    if rules.decisions is Decisions.TICKS:
        return state
    return replace(state, wake_in=wake_after or rules.poll or -1)


def wake_timer(state: State, freed: list[int], rules: Rules, ticks: int) -> State:
    """The policy is woken at once by jobs that have `freed` GPUs, and by a need that has grown."""
    if rules.decisions is Decisions.TICKS:
        return state
    has_grown = rules.growth and any(job.extra < 0 for job in state.jobs)
    countdown = max(state.wake_in - ticks, 0) if state.wake_in >= 0 else -1
    return replace(state, wake_in=0 if len(freed) > 0 or has_grown else countdown)
