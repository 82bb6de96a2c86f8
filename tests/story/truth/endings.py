"""The opening sentence of a run that ends."""

import re

from schedspec import Cancel, Crash, Fail, Grant, Recover, Return, View
from schedspec.decision import view_of
from schedspec.features.failures import expire
from schedspec.tenants import entitlements
from story.truth.causes import accounts_for, lacks_slots, slot_takers
from story.truth.grammar import read, says


def view(tick):
    """What the policy was shown."""

    return view_of(expire(tick.before, tick.trace.rules), tick.trace.rules)


def wanted(tick):
    """The GPUs that the policy gives to each job, if it gives it any."""
    answer = tick.trace.policy(view(tick))
    items = getattr(answer, "run", answer)
    grants = [item if isinstance(item, Grant) else Grant(item, item.need) for item in items]
    return {grant.job.id: grant.gpus for grant in grants if grant.gpus}


@says("sentence", r"In tick <n>(?:, job| the policy) <any>\.")
def in_a_tick(trace, number, what):
    is_last = trace.last.number == number and trace.last.index == trace.told - 1
    return is_last and read(trace, "fault", what, trace.last)


@says("sentence", r"([\w-]+) is false after tick <n>\.")
def false_invariant(trace, name, number):
    predicate = trace.machine.properties[name].predicate
    is_last = name == trace.violation.property and trace.last.number == number
    return is_last and not predicate(trace.states[trace.last.index + 1])


@says("fault", "hands out <n> GPUs?, and (the pool has|it may use only) <n>: it chooses <any>")
def overcommits(trace, tick, total, limit, usable, choice):
    given = wanted(tick)
    named = re.findall(r"(\w+) \(([\d,]+)\)", choice)
    more = sum(map(int, re.findall(r"(\d+) more", choice)))
    return (
        sum(given.values()) == total > usable == tick.usable
        and ("pool" in limit) == (usable == trace.gpus)
        and all(gpus == f"{given[trace.ids[name]]:,}" for name, gpus in named)
        and len(named) + more == len(given)
    )


@says("fault", "takes GPUs from (?:<job>, which pins|a job that pins) them")
def unpins(trace, tick, named):
    had = {n: job.held or job.need * (n in tick.were_on) for n, job in tick.jobs.items()}
    robbed = {n for n in had if tick.jobs[n].pinned and wanted(tick).get(n, 0) < had[n]}
    return robbed and (named is None or named in robbed)


@says("fault", r"(raises|gives an answer that is refused with) (\w+): <any>")
def raises(trace, tick, verb, name, message):
    try:
        trace.policy(view(tick))
    except Exception:
        return (verb, name, message) == ("raises", type(tick.error).__name__, str(tick.error))
    return verb != "raises" and (name, message) == (type(tick.error).__name__, str(tick.error))


@says("fault", "returned None, which is not a live job(?: or a grant to one)?")
def invents(trace, tick):
    return None in trace.policy(view(tick))


@says(
    "fault",
    r"<job> (?:waits longer than its bound of <n>|does not start within the wait that it was "
    r"promised): <any>(?:\. (?:<jobs>|<n> jobs) arrives? after it and starts? while it waits)?",
)
def late(trace, tick, job, bound, account, named, count):
    later = {n for t in trace.ticks if job in t.waiting for n in t.started if n > job}
    is_late = tick.jobs[job].start_by == 1 if bound is None else tick.after[job].waited == bound + 1
    is_counted = named.are(later) if named else (count or 0) == len(later)
    return is_late and is_counted and accounts_for(trace, job, trace.ticks, account)


@says(
    "fault",
    "<job> misses its deadline of <n>: it has <n> ticks? of work left(?:, because <any>|, "
    "and with <n> in all it could never be in time)",
)
def misses(trace, tick, job, deadline, left, account, work):
    now = tick.after[job]
    if (now.deadline, now.age, now.remaining) != (deadline, deadline, left):
        return False
    if work:
        return now.duration == work > deadline
    return now.duration <= deadline and accounts_for(trace, job, trace.ticks, account)


@says(
    "fault",
    r"<job> waits, though it fits in its tenant's (entitlement|guarantee)(?:, "
    r"of which it has been short for over <n> ticks?)?: tenant <n> is due <n> GPUs? and has <n>"
    r"(?: \(its running jobs need <n>\))?, while (?:<jobs>, (?:of another tenant, "
    r"has|not of that tenant, have) <n>|<n> (?:is|are) idle)",
)
def short(trace, tick, job, what, lag, tenant, due, has, used, others, theirs, idle):
    own = {n for n in tick.jobs if tick.jobs[n].tenant == tenant}
    shares = entitlements(View(trace.gpus, tick.before.jobs, tenants=trace.rules.tenants))
    rest, in_use = tick.occupants - own, sum(tick.jobs[n].need for n in own & tick.on)
    return (
        job in own & tick.waiting
        and due
        == (trace.rules.tenants[tenant].guarantee if what == "guarantee" else shares[tenant])
        and (has, has if used is None else used) == (tick.total(own), in_use)
        and tick.jobs[job].need <= due - in_use
        and (lag or 0) == int(re.findall(r"(\d+) tick", trace.machine.scope)[-1])
        and all(own & t.waiting for t in trace.ticks[-1 - (lag or 0) :])
        and (others.are(rest) and theirs == tick.total(rest) if others else idle == tick.idle)
    )


@says(
    "fault",
    "<job> waits, though it would fit in the idle GPUs: it needs <n>(?:, holds <n>)?, and <n> "
    "(?:is|are) idle(?: while <jobs> waits? too)?",
)
def idles(trace, tick, job, need, held, idle, others):
    return (
        (need, held or 0, idle) == (tick.jobs[job].need, tick.has[job], tick.idle)
        and tick.fits(job)
        and (others.are(tick.waiting - {job}) if others else tick.waiting == {job})
    )


@says(
    "fault",
    "<job> is evicted, though no job needs its GPUs: (?:it would fit beside <jobs>(?: "
    "once <jobs> ha(?:s|ve) exited)?|no other job is chosen)",
)
def evicts(trace, tick, job, beside, leaving):
    held = {n: each.held for n, each in tick.after.items() if each.held}
    chosen = held | {n: tick.jobs[n].need for n in tick.on | tick.nominated}
    chosen.pop(job, None)
    return (
        job in tick.evicted
        and (beside.are(chosen) if beside else not chosen)
        and (not leaving or leaving.are(tick.leaving))
        and sum(chosen.values()) + tick.jobs[job].need <= tick.usable
    )


def _is_below(tick, low, high):
    low, high = tick.jobs[low], tick.jobs[high]
    return low.tenant == high.tenant and low.priority < high.priority


@says("fault", "<job> waits on <job>, which is less urgent and could be preempted")
def inverted(trace, tick, job, low):
    is_in_the_way = low in tick.occupants | tick.nominated
    is_fixed = tick.jobs[low].pinned and low in tick.were_on
    return job in tick.waiting and is_in_the_way and _is_below(tick, low, job) and not is_fixed


@says(
    "fault", "<job> waits on <job>, which pins its GPUs and stalls because <job> has the host slots"
)
def chained(trace, tick, job, low, middle):
    is_stuck = tick.jobs[low].pinned and lacks_slots(tick, low) and middle in slot_takers(tick)
    return job in tick.waiting and is_stuck


@says("fault", "<job> stalls because <job>, which is less urgent, has the host slots")
def denied(trace, tick, job, low):
    return lacks_slots(tick, job) and low in slot_takers(tick) and _is_below(tick, low, job)


def places(leases):
    return {(lease.job, lease.node) for lease in leases}


@says(
    "fault",
    "<job> runs on only a part of its GPUs: node <n> starts it before its grant is committed on "
    "all its nodes",
)
@says(
    "fault",
    r"<job> runs on only a part of its GPUs: ((?:node \d+(?:, "
    r"| and )?){2,}) start it before its grant is committed on all its nodes",
)
def torn(trace, tick, job, nodes):
    state = tick.midway
    started = places(hold for hold in state.holds if hold.committed)
    early = started & places(lease for lease in state.leases if not lease.committed)
    return {n for each, n in early if each == job} == set(map(int, re.findall(r"\d+", str(nodes))))


@says("fault", "<any>: before that, <any>")
def after_mishaps(trace, tick, fault, mishaps):
    mishaps = mishaps.replace("crashed and recovered", "crashed and the scheduler recovered")
    happened = iter(_mishaps(trace))
    is_in_order = all(each in happened for each in re.split(", | and ", mishaps))
    return is_in_order and read(trace, "fault", fault, tick)


def _mishaps(trace):
    names = {job: name for name, job in trace.ids.items()}
    ticks = {tick.index: tick for tick in trace.ticks}
    verbs = {Fail: "failed", Return: "returned", Crash: "crashed", Recover: "recovered"}
    for index, event in enumerate(trace.events):
        if index in ticks:
            yield from (f"{names[job]}'s lease expired" for job in sorted(ticks[index].lapsed))
            yield from (f"{names[job]} ended" for job in sorted(ticks[index].ended))
        elif isinstance(event, Cancel):
            yield f"{names[trace.states[index].jobs[event.position].id]} was cancelled"
        elif type(event) in verbs:
            who = f"node {event.node}" if isinstance(event, Fail | Return) else "the scheduler"
            yield f"{who} {verbs[type(event)]}"


@says("fault", "<job> runs on only a part of its GPUs")
def partly_started(trace, tick, job):
    started = [hold for hold in tick.midway.holds if hold.job == job and hold.committed]
    return 0 < sum(h.gpus for h in started if h.node not in tick.down) < tick.jobs[job].need or (
        0 < sum(hold.gpus for hold in started) < tick.jobs[job].need
    )


@says("fault", "<job> is put on a GPU of node <n> that <job> is still on")
def doubled(trace, tick, job, node, other):
    here = [hold for hold in tick.midway.holds if hold.node == node]
    is_overfull = sum(hold.gpus for hold in here) > tick.before.nodes[node].gpus
    return is_overfull and job != other and {(job, node), (other, node)} <= places(here)


@says("fault", "<job> is gone from node <n>, but its lease stays")
def leaked(trace, tick, job, node):
    return (job, node) in places(tick.midway.leases) and job not in tick.occupants


@says("fault", "<job> keeps GPUs of node <n> with no lease")
def unbooked(trace, tick, job, node):
    return (job, node) in places(tick.midway.holds) - places(tick.midway.leases)


@says("fault", "<job> is lost: it counts as running, but has no GPUs")
def lost(trace, tick, job):
    return job in tick.on and all(lease.job != job for lease in tick.midway.leases)


@says("fault", r"<job> <any>\. In that tick <any>")
def objected_to(trace, tick, job, words, cause):
    """By a monitor of the model's own, in its own words."""
    is_its_words = f"a job {words}" == trace.violation.failure.message
    return is_its_words and job in tick.waiting and read(trace, "cause", cause, job, [tick])
