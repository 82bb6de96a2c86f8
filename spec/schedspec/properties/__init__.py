"""What is asked of a policy. Each property is defined once, here, for all engines."""

from collections.abc import Callable, Mapping

from schedspec.arrival import WronglyRejected
from schedspec.features.open_ended import served_under
from schedspec.grants import OverCapacity
from schedspec.machine import Always, Drains, EveryJobLeaves, NeverRaises, Property
from schedspec.moment import Monitor
from schedspec.properties.bookkeeping import bookkeeping
from schedspec.properties.gangs import gang_atomic, no_leak
from schedspec.properties.inheritance import inheritance
from schedspec.properties.inversion import no_inversion
from schedspec.properties.placed import well_placed
from schedspec.properties.queues import queue_limit
from schedspec.properties.saved_work import saved_work
from schedspec.properties.setting import Setting, require
from schedspec.properties.shares import fair_share, reclaim
from schedspec.properties.timeliness import bounded_wait, deadlines, keeps_promise
from schedspec.properties.waste import fastest_free, minimal_eviction, no_livelock, work_conserving
from schedspec.records import Job, State
from schedspec.rules import Rules
from schedspec.waiting import circular_wait_under


def work_left(state: State) -> int:
    return sum(job.remaining for job in state.jobs)


def _remaining(job: Job) -> int:
    return job.remaining


def _gpus(state: State) -> int:
    return state.gpus


def _drains(rules: Rules) -> Drains:
    if not rules.open_ended:
        return Drains(work_left)
    words = "assuming that each job of unknown length finishes once it has worked"
    return Drains(work_left, words + ", and repairs come before ticks" * (rules.leases is not None))


def default_properties(setting: Setting) -> dict[str, Property]:
    properties: dict[str, Property] = {
        "no-crash": NeverRaises(),
        "capacity": NeverRaises(OverCapacity),
        "deadlock-free": _drains(setting.rules),
        "no-starvation": EveryJobLeaves(
            among=setting.concerns if setting.among else None,
            work=_remaining,
            pool=_gpus,
            served=served_under(setting.rules),
        ),
    }
    if setting.rules.rejects:
        properties["admits-what-fits"] = NeverRaises(WronglyRejected)
    return properties


def no_circular_wait(setting: Setting) -> Always:
    require(setting.rules.partial_grants, "no job holds GPUs while it waits; set partial_grants")
    rules = setting.rules
    return Always(lambda state: len(circular_wait_under(state, rules)) == 0)


NAMED_PROPERTIES: Mapping[str, Callable[..., Property | Monitor]] = {
    "bounded-wait": bounded_wait,
    "no-inversion": no_inversion,
    "no-livelock": no_livelock,
    "work-conserving": work_conserving,
    "fair-share": fair_share,
    "reclaim": reclaim,
    "minimal-eviction": minimal_eviction,
    "fastest-free": fastest_free,
    "gang-atomic": gang_atomic,
    "no-leak": no_leak,
    "deadlines": deadlines,
    "keeps-promise": keeps_promise,
    "no-circular-wait": no_circular_wait,
    "inheritance": inheritance,
    "queue-limit": queue_limit,
    "saved-work": saved_work,
    "bookkeeping": bookkeeping,
    "well-placed": well_placed,
}
"""Checked only when asked for. Each is made from the `Setting`, and from terms of its own."""

RESERVED_NAMES = frozenset(
    {"bounded-wait", "no-inversion", "no-livelock", "work-conserving", "fair-share", "reclaim"}
    | {"minimal-eviction", "gang-atomic", "no-leak", "deadlines", "keeps-promise"}
    | {"no-circular-wait"}
)
"""Any other name gives way to a model's own property, so that a new one breaks no old model."""
