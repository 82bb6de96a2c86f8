"""Evictions that take time. A job that waits for its victims to exit is *nominated*."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from schedspec.attributes import asked, kept, part

if TYPE_CHECKING:
    from schedspec.records import Job, State
    from schedspec.rules import Rules


@part
class Asked:
    __slots__ = ()
    grace: int = asked(0, "graces", needs="eviction_delay", told="a grace of {:,}".format)
    """Ticks that it takes to exit, on top of the eviction delay."""


@kept
class Kept:
    __slots__ = ()
    exiting: int = 0
    """It was evicted, and keeps its GPUs for this many more ticks."""
    nominated: bool = False
    """It was chosen for the last tick, but its GPUs were not free."""


def begin_exits(state: State, evicted: list[int], rules: Rules) -> State:
    jobs = tuple(
        replace(job, exiting=rules.eviction_delay + job.grace) if job.id in evicted else job
        for job in state.jobs
    )
    return replace(state, jobs=jobs)


def in_turn(state: State, chosen: list[int]) -> list[Job]:
    """The chosen jobs in the policy's order, except that nominated ones have first pick."""
    in_order = [job for wanted in chosen for job in state.jobs if job.id == wanted]
    return sorted(in_order, key=lambda job: not job.nominated)


def nominate(state: State, chosen: list[int], started: list[int]) -> State:
    jobs = tuple(
        replace(job, nominated=job.id in chosen and job.id not in started) for job in state.jobs
    )
    return replace(state, jobs=jobs)


def exit_timer(job: Job, rules: Rules, ticks: int) -> Job:
    return job if rules.eviction_delay == 0 else replace(job, exiting=max(job.exiting - ticks, 0))


def exited(state: State, ticks: int) -> list[int]:
    return [job.id for job in state.jobs if 0 < job.exiting <= ticks]
