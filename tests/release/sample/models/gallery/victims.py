"""Victim selection, as most of the gallery's schedulers do it."""

from collections.abc import Callable

from schedspec import Job, View
from schedspec.placement import fits


def making_room(
    view: View, job: Job, run: list[Job], may_evict: Callable[[Job, list[Job]], bool]
) -> list[Job]:
    """`run` less victims, youngest first, until `job` fits. `may_evict` also gets those left."""
    staying = list(run)
    for other in reversed(view.jobs):
        is_candidate = other.running and other in staying and not fits(view, job, staying)
        if is_candidate and may_evict(other, staying):
            staying = [each for each in staying if each != other]
    return staying


def less_urgent_than(job: Job) -> Callable[[Job, list[Job]], bool]:
    return lambda other, staying: other.priority < job.priority
