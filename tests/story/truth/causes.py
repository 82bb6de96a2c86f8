"""Why a job makes no progress in some ticks, and who its rivals are."""

import re

from schedspec import Layout
from story.truth.grammar import numbers, read, says

LAYOUTS = {
    "": Layout.ANYWHERE,
    " on one node": Layout.ONE_NODE,
    " as whole nodes": Layout.WHOLE_NODES,
}


def _nodes(tick, job):
    return [lease for lease in tick.midway.leases if lease.job == job]


def _could_start(tick, job):
    return job in tick.waiting - tick.exiting and tick.fits(job)


IN_EACH_TICK = {
    "it is still recovering from a preemption": lambda t, j: (
        j in t.stalled and (t.jobs[j].setup or j in t.lapsed)
    ),
    "a node that it is on is down": lambda t, j: any(e.node in t.down for e in _nodes(t, j)),
    "it has no lease": lambda t, j: j in t.stalled and not _nodes(t, j),
    "its grant is not yet committed": lambda t, j: any(not e.committed for e in _nodes(t, j)),
    "the scheduler is down": lambda t, j: t.before.crashed,
    "it is still exiting after an eviction": lambda t, j: j in t.exiting,
    "it would fit, but the policy is not asked": lambda t, j: _could_start(t, j) and not t.asked,
    "it is passed over though it fits": lambda t, j: (
        _could_start(t, j) and t.asked and j not in t.nominated
    ),
    "the nodes that are up are too small for it": lambda t, j: t.down and not t.fits(j, []),
    "even an empty pool could not hold it": lambda t, j: not t.down and not t.fits(j, []),
    "there are too few host slots": lambda t, j: t.jobs[j].slots > t.trace.rules.slots,
    "it is chosen, but finds no room": lambda t, j: j in t.nominated,
}
for _words, _holds in IN_EACH_TICK.items():
    says("cause", _words)(lambda _, job, ticks, holds=_holds: all(holds(t, job) for t in ticks))


def _are(named, count, expected):
    return named.are(expected) if named else count == len(expected)


@says("cause", "(?:<jobs>|<n> other jobs) ha(?:s|ve) GPUs that it needs")
def crowded(trace, job, ticks, named, count):
    others = {other for tick in ticks for other in tick.occupants - {job}}
    is_crowded = all(job in t.waiting and t.fits(job, []) and not t.fits(job) for t in ticks)
    return is_crowded and _are(named, count, others)


def slot_takers(tick):
    return {job for job in tick.ran if tick.jobs[job].slots}


def lacks_slots(tick, job):
    taken = sum(tick.jobs[other].slots for other in tick.ran)
    slots = tick.trace.rules.slots
    return job in tick.stalled and slots - taken < tick.jobs[job].slots <= slots


@says("cause", "(?:<jobs>|<n> other jobs) ha(?:s|ve) the host slots")
def no_slots(trace, job, ticks, named, count):
    takers = {other for tick in ticks for other in slot_takers(tick)}
    return all(lacks_slots(tick, job) for tick in ticks) and _are(named, count, takers)


@says("cause", "it is chosen, but <jobs> (?:is|are) still exiting")
def nominated(trace, job, ticks, named):
    is_held_up = all(job in tick.nominated and tick.exiting - {job} for tick in ticks)
    return is_held_up and named.are({other for tick in ticks for other in tick.exiting - {job}})


@says("cause", "enough GPUs are idle, but not<layout>")
def scattered(trace, job, ticks, layout):
    asks = trace.jobs[job]
    is_scattered = all(tick.idle >= asks.need and not tick.fits(job) for tick in ticks)
    return layout and LAYOUTS[layout] is asks.layout and is_scattered


def accounts_for(trace, job, ticks, text):
    """Each tick in which `job` made no progress is named once, with a cause that is true of it."""
    left = {tick.number: tick for tick in ticks if job in tick.jobs and job not in tick.ran}
    clauses = [re.fullmatch(r"in (.*?\d), (\D.*|\d+ other.*)", each) for each in text.split("; ")]
    assert all(clauses), f"not recognised as an account: {text}"
    for when, cause in sorted((c.groups() for c in clauses), key=lambda c: " from " in c[0]):
        among = left
        if " from " in when:
            among = [n for n in left if _could_be(trace, job, left[n], cause)]
        named = numbers(when, among)
        assert set(named) <= left.keys(), f"not true: {text}"
        read(trace, "cause", cause, job, [left.pop(number) for number in named])
    return not left


def _could_be(trace, job, tick, cause):
    """Which ticks a mere count may stand for."""
    if cause in IN_EACH_TICK:
        return IN_EACH_TICK[cause](tick, job)
    if "host slots" in cause or "chosen" in cause:
        return job in (tick.stalled if "host slots" in cause else tick.nominated - tick.exiting)
    is_free = job in tick.waiting - tick.exiting - tick.nominated
    is_enough = tick.idle + tick.has[job] >= tick.jobs[job].need
    return is_free and tick.fits(job, []) and not tick.fits(job) and is_enough == ("idle" in cause)


TRAITS = {
    None: lambda rival, job: True,
    " of another tenant": lambda rival, job: rival.tenant != job.tenant,
    " of higher priority": lambda rival, job: rival.priority > job.priority,
    " of lower priority": lambda rival, job: rival.priority < job.priority,
    " that name a deadline": lambda rival, job: rival.deadline and not job.deadline,
    " with less work left": lambda rival, job: rival.remaining < job.remaining,
    " that need fewer GPUs": lambda rival, job: rival.need < job.need,
    " that need more GPUs": lambda rival, job: rival.need > job.need,
}


@says("group of rivals", "<jobs>")
def named_rivals(trace, job, meetings, named):
    """`meetings` are pairs of a tick and a rival in it."""
    return named.are(rival for _, rival in meetings) and all(map(trace.stays, named))


@says("group of rivals", f"(later|other) jobs({'|'.join(filter(None, TRAITS))})?")
def alike_rivals(trace, job, meetings, age, trait):
    return meetings and all(
        (age == "other" or rival > job) and TRAITS[trait](tick.jobs[rival], tick.jobs[job])
        for tick, rival in meetings
    )
