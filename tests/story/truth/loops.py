"""The opening sentence of a run that goes on for ever."""

import re

from schedspec import Layout
from story.truth.causes import LAYOUTS, accounts_for, lacks_slots, slot_takers
from story.truth.grammar import Jobs, numbers, read, says


def _asks(trace, job, need, layout):
    return (trace.jobs[job].need, trace.jobs[job].layout) == (need, LAYOUTS[layout])


def _never_starts(trace, job):
    return trace.stays(job) and all(job in tick.waiting for tick in trace.ever)


def _rivals(trace, job, text, ticks, who):
    return read(trace, "group of rivals", text, job, [(t, r) for t in ticks for r in who(t)])


def _laps(trace):
    size = len(trace.loop)
    return [trace.ever[start : start + size] for start in range(0, len(trace.ever), size)]


@says(
    "sentence",
    r"Jobs <jobs> wait for each other's GPUs: <any>\. "
    r"(?:The pool has no more|The other <n> GPUs? would complete none of them)\.",
)
def circular(trace, jobs, holdings, rest):
    last = {job.id: job for job in trace.states[trace.told].jobs}
    for name, *told in re.findall(r"(\w+) holds ([\d,]*\d) of its ([\d,]*\d)", holdings):
        job = last[trace.ids[name]]
        assert told == [f"{job.held:,}", f"{job.need:,}"], f"not true: {holdings}"
    stuck = {n for n, job in last.items() if job.held and job.need <= trace.gpus}
    while done := {n for n in stuck if last[n].need <= _held_by_none(trace, last, stuck - {n})}:
        stuck -= done
    lasts = all(tick.has.get(job) == last[job].held for tick in trace.ever for job in stuck)
    named = Jobs(trace.ids[name] for name in re.findall(r"(\w+) holds", holdings))
    named.more = sum(map(int, re.findall(r"(\d+) more", holdings)))
    return (
        (lasts if trace.ever else trace.violation.property == "no-circular-wait")
        and jobs.are(stuck)
        and named.are(stuck)
        and (rest or 0) == _held_by_none(trace, last, stuck)
    )


def _held_by_none(trace, jobs, among):
    return trace.gpus - sum(jobs[job].held for job in among)


@says(
    "sentence",
    r"Job <job> waits for ever: it needs <n> GPUs?<layout>, the (pool|largest node) has <n>, "
    r"and nothing rejects it\.(?: <jobs> waits? for ever too\.)?",
)
def oversized(trace, job, need, layout, what, most, others):
    has = trace.gpus if what == "pool" else max(trace.rules.nodes)
    return (
        _asks(trace, job, need, layout)
        and need > most == has
        and (what == "pool" or LAYOUTS[layout] is Layout.ONE_NODE)
        and all(_never_starts(trace, each) for each in (job, *(others or ())))
    )


def _evictors(tick, job):
    return (tick.started | tick.nominated) - {job} if job in tick.evicted else set()


def _works(trace, job):
    return any(job in tick.ran for tick in trace.ever)


@says(
    "sentence",
    r"Jobs <jobs> evict each other for ever: each loses its (work before it can finish, "
    r"and starts again|GPUs before it has made any progress|GPUs before it can finish)\.",
)
def mutual(trace, jobs, fate):
    return all(
        trace.stays(job)
        and all(any(_evictors(tick, job) & jobs for tick in lap) for lap in _laps(trace)[1:])
        and (fate.endswith("can finish") or _works(trace, job) == fate.startswith("work"))
        for job in jobs
    )


@says(
    "sentence",
    r"Job <job> never finishes: again and again it is evicted(?: for <any>)?, "
    r"(and loses its work|before it has made any progress)\.(?: It is all for nothing: "
    r"<jobs> never starts?, and <job> is given GPUs again\.)?",
)
def evicted(trace, job, rivals, fate, in_vain, again):
    return (
        trace.stays(job)
        and all(any(job in tick.evicted for tick in lap) for lap in _laps(trace))
        and _works(trace, job) == ("loses" in fate)
        and (not rivals or _rivals(trace, job, rivals, trace.ever, lambda t: _evictors(t, job)))
        and all(_never_starts(trace, rival) for rival in in_vain or ())
        and again in (None, job)
    )


def _stalls(trace, job, verb, gpus, why, waiter=None):
    return (
        trace.stays(job)
        and all(job in tick.stalled and tick.has[job] == gpus for tick in trace.ever)
        and trace.jobs[job].pinned == (verb == "pins")
        and read(trace, "reason to stall", why, job, waiter)
    )


@says(
    "sentence",
    r"Job <job> (pins|keeps) <n> GPUs? for ever and makes no progress: <any>\.(?: "
    r"<jobs> waits? for ever for those GPUs\.)?",
)
def stalled(trace, job, verb, gpus, why, behind):
    return _stalls(trace, job, verb, gpus, why) and all(
        _never_starts(trace, other) and tick.fits(other, []) and not tick.fits(other, [job])
        for other in behind or ()
        for tick in trace.ever
    )


@says("reason to stall", "the host slots always go to <any>")
def slots_go(trace, job, waiter, rivals):
    if not all(lacks_slots(tick, job) for tick in trace.ever):
        return False
    if rivals != "jobs whose priority lies between the two":
        return _rivals(trace, job, rivals, trace.ever, slot_takers)
    low, high = trace.jobs[job].priority, trace.jobs[waiter].priority
    return all(low < t.jobs[each].priority < high for t in trace.ever for each in slot_takers(t))


@says("reason to stall", "<any>")
def other_stall(trace, job, waiter, text):
    if text.startswith("in "):
        return accounts_for(trace, job, trace.loop, text)
    return read(trace, "cause", text, job, trace.ever)


@says(
    "sentence",
    r"Job <job> waits for ever for <n> GPUs?<layout>(?:, of which it holds (at most )?<n>)?: "
    r"<any>\.",
)
def starved(trace, job, need, layout, varies, held, why):
    holdings = {tick.has[job] for tick in trace.ever}
    return (
        _asks(trace, job, need, layout)
        and _never_starts(trace, job)
        and (max(holdings), len(holdings) > 1) == (held or 0, bool(varies))
        and read(trace, "reason to wait", why, job)
    )


@says(
    "reason to wait",
    "<job>(, of lower priority,)? (pins|keeps) <n> GPUs? and never ends, because <any>",
)
def behind_a_stall(trace, job, keeper, lower, verb, gpus, why):
    return (
        _stalls(trace, keeper, verb, gpus, why, job)
        and bool(lower) == (trace.jobs[keeper].priority < trace.jobs[job].priority)
        and not any(tick.fits(job, [keeper]) for tick in trace.ever)
    )


@says(
    "reason to wait",
    "<jobs> always holds? (at least )?<n> of the pool's <n>, and it does not fit in the rest",
)
def behind_keepers(trace, job, named, varies, gpus, pool):
    keepers = set.intersection(*(t.occupants - t.exiting for t in trace.ever)) - {job}
    holdings = {tick.total(keepers) for tick in trace.ever}
    return (
        named.are(keepers)
        and (min(holdings), len(holdings) > 1, trace.gpus) == (gpus, bool(varies), pool)
        and not any(tick.fits(job, keepers) for tick in trace.ever)
    )


@says("reason to wait", "it would fit, but the policy is never asked again")
def unasked(trace, job):
    return all(tick.fits(job) and not tick.asked for tick in trace.ever)


@says("reason to wait", "it is chosen in every tick and finds no room: <any>")
def chosen(trace, job, why):
    return all(job in t.nominated for t in trace.ever) and read(trace, "reason to wait", why, job)


@says("reason to wait", "it finds no room once the jobs before it have been placed")
def displaced(trace, job):
    chances = [tick for tick in trace.ever if tick.fits_in(job, tick.free_at_first(job))]
    return chances and all(tick.started for tick in chances)


@says("reason to wait", "the whole pool is idle, and the policy starts nothing")
def all_idle(trace, job):
    return all(tick.idle == trace.gpus for tick in trace.ever)


@says(
    "reason to wait",
    "it is passed over though it fits, as in tick <n>, which leaves <n> GPUs? idle",
)
def passed_over(trace, job, number, idle):
    tick = trace.ticks[number - 1]
    is_so = read(trace, "cause", "it is passed over though it fits", job, [tick])
    return is_so and tick in trace.loop and tick.idle == idle


@says("reason to wait", "whenever it could start, it is overtaken by <any>")
def overtaken(trace, job, rivals):
    chances = [tick for tick in trace.ever if tick.fits_in(job, tick.free_at_first(job))]
    is_always = chances and all(tick.started for tick in chances)
    return is_always and _rivals(trace, job, rivals, chances, lambda tick: tick.started)


@says("reason to wait", "(in .*?)(?:; and so on every lap)?")
def tick_by_tick(trace, job, account):
    return accounts_for(trace, job, trace.loop, account)


@says(
    "reason to wait",
    "<any>, because (?:what each eviction frees goes to <any> again|<any> keeps? starting before "
    "the running ones end)",
)
def never_enough(trace, job, shortage, heirs, starters):
    if heirs:
        is_so = any(t.evicted for t in trace.ever) and not any(t.ended for t in trace.ever)
    else:
        is_so = all(tick.were_on for tick in trace.ever)
    return (
        is_so
        and read(trace, "reason to wait", shortage, job)
        and _rivals(trace, job, heirs or starters, trace.ever, lambda tick: tick.started)
    )


@says(
    "reason to wait",
    "(?:at most <n> (?:is|are) ever free at once|none is ever free)(, counting its own)?",
)
def too_few(trace, job, most, own):
    free = max(max(sum(tick.free_at_first(job)), 0) for tick in trace.ever)
    holds = any(tick.has[job] for tick in trace.ever)
    return (most or 0) == free < trace.jobs[job].need and bool(own) == holds


@says(
    "reason to wait",
    "up to <n> are free in all, but never (?:more than <n> on one node|enough whole nodes)",
)
def fragmented(trace, job, most, widest):
    free = [tick.free_at_first(job) for tick in trace.ever]
    return (
        most == max(map(sum, free))
        and widest in (None, max(map(max, free)))
        and trace.jobs[job].layout is (Layout.WHOLE_NODES if widest is None else Layout.ONE_NODE)
        and not any(trace.last.fits_in(job, each) for each in free)
    )


@says("sentence", r"The system spins: <ticks> repeats? for ever, with churn and no progress\.")
def spins(trace, ticks):
    loop = [tick.number for tick in trace.loop]
    is_churn = any(t.evicted for t in trace.ever) and not any(t.ended for t in trace.ever)
    return numbers(ticks, loop) == loop and is_churn
