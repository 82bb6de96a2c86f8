"""Circular wait. GPUs are interchangeable, so a cycle in the wait-for graph is not enough."""

from schedspec.decision import view_of
from schedspec.placement import blocks
from schedspec.records import Job, State
from schedspec.rules import Rules


def circular_wait(state: State) -> list[Job]:
    """The jobs that hold GPUs and cannot proceed even after all the others have finished.

    A job larger than the pool waits for nobody, so it counts among the others.
    """
    holders = [job for job in state.jobs if job.held > 0 and job.need <= state.gpus]
    free = state.gpus - sum(job.held for job in holders)
    stuck = []
    for job in sorted(holders, key=shortfall):
        if shortfall(job) <= free:
            free += job.held
        else:
            stuck.append(job)
    return stuck


def circular_wait_under(state: State, rules: Rules) -> list[Job]:
    """On nodes, a layout or a kind may keep a job off GPUs that are free."""
    if not rules.has_nodes:
        return circular_wait(state)
    view = view_of(state, rules)
    stuck = [job for job in state.jobs if job.held > 0]
    for _ in state.jobs:
        stuck = [job for job in stuck if blocks(view, stuck, job)]
    return stuck


def shortfall(job: Job) -> int:
    return job.need - job.held
