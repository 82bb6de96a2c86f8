"""What is said of each step: its text, its notes, and where each job stands."""

import re

from schedproof.explain.story.data import StepKind
from schedspec import Cancel, Crash, Fail, Recover, Return, Submit
from story.truth.causes import LAYOUTS
from story.truth.endings import places, wanted
from story.truth.grammar import read, says


def check_steps(trace, story):
    ticks = {tick.index: tick for tick in trace.all}
    told = [(step.number - 1, step) for step in story.steps if step.kind is not StepKind.GAP]
    for index, step in (
        told + list(enumerate(story.echo, trace.told))[: len(trace.events) - trace.told]
    ):
        if index in ticks:
            _check_tick(trace, ticks[index], step)
            continue
        context = trace.events[index], trace.states[index], trace.states[index + 1]
        for text in (step.text, *step.notes):
            read(trace, "event", text, *context)
    if story.again:
        read(trace, "closing", story.again)


def _check_tick(trace, tick, step):
    def ids(names):
        return {trace.ids[name] for name in names}

    assert step.tick == tick.number, f"not true: tick {step.tick}"
    for text in (*step.text.split("; "), *step.notes):
        read(trace, "refusal" if tick.error else "note", text, tick)
    for each in step.standings:
        job = trace.ids[each.job]
        read(trace, "refused standing" if tick.error else "standing", each.does, tick, job)
        was = tick.jobs[job]
        is_so = each.waited == was.waited and (
            job in tick.lapsed or each.remaining == was.remaining
        )
        assert is_so, f"not true: {each}"
    if tick.error:
        return
    lists = [ids(step.waiting), ids(step.ended), ids(step.evicted)]
    assert lists == [tick.waiting, tick.ended, tick.evicted], f"not true: {lists}"
    for pair in step.waits_for:
        job, other = (trace.ids[name] for name in pair)
        assert job not in tick.ran and other in tick.occupants - {job}, f"not true: {pair}"
    for part in step.parts:
        if part.label == "memory":
            kept = repr(tick.memory)
            assert re.findall(r"\d+", part.text) == re.findall(r"\d+", kept), f"not true: {part}"
            continue
        tenants = range(len(trace.rules.tenants))
        gpus = [tick.total(n for n in tick.jobs if tick.jobs[n].tenant == t) for t in tenants]
        assert part.text == ", ".join(map(str, gpus)), f"not true: {part}"


@says("closing", "and again, for ever(?:, with <any>)?")
def closing(trace, heirs):
    first, last = trace.states[trace.violation.run.loop], trace.states[trace.told]
    moves = {(b.id, a.id) for a, b in zip(first.jobs, last.jobs, strict=True) if a != b}
    named = re.findall(r"(\w+) in (\w+)'s place", heirs or "")
    more = sum(map(int, re.findall(r"(\d+) more", heirs or "")))
    pairs = {(trace.ids[new], trace.ids[old]) for new, old in named}
    return pairs <= moves and len(pairs) + more == len(moves)


@says(
    "event",
    r"(?:<job> arrives: |a job is rejected \()<n> GPUs?<layout> for <n> ticks?((?:, [\w ]+)*)"
    r"(?:\): .+)?",
)
def arrives(trace, event, before, after, job, need, layout, duration, traits):
    new = after.jobs[-1] if len(after.jobs) > len(before.jobs) else None
    fields = {
        r"declared as (\d+)": "estimate",
        r"tenant (\d+)": "tenant",
        r"priority (\d+)": "priority",
        r"deadline in (\d+)": "deadline",
        r"(\d+) host slots?": "slots",
        r"a grace of (\d+)": "grace",
        r"()pinned": "pinned",
        r"to be stopped after (\d+)": "stop",
        r"promised a wait of at most (\d+)": "promise",
    }
    told = {}
    for trait in traits.split(", ")[1:]:
        found = {name: m[1] for form, name in fields.items() if (m := re.fullmatch(form, trait))}
        assert found, f"not recognised as a trait: {trait}"
        told |= {name: int(value or 1) for name, value in found.items()}
    stop, promise = told.pop("stop", duration), told.pop("promise", -1)
    told.setdefault("estimate", event.estimate * (event.estimate == duration))
    is_asked = event == Submit(need, duration, layout=LAYOUTS[layout], **told)
    if new is None:
        return is_asked and job is None
    return is_asked and (new.id, new.duration, new.start_by) == (job, stop, promise + 1)


def _freed(before, after):
    return {job for job, _ in places(before.holds) - places(after.holds)}


EVENTS = {
    "<job> is cancelled": lambda e, b, a, job: e == Cancel([j.id for j in b.jobs].index(job)),
    "node <n> fails": lambda e, b, a, node: e == Fail(node),
    "node <n> returns": lambda e, b, a, node: e == Return(node),
    "the scheduler crashes": lambda e, b, a: e == Crash(),
    "the scheduler recovers": lambda e, b, a: e == Recover(),
    "<jobs> (?:is|are) frozen there": lambda e, b, a, jobs: jobs.are(
        hold.job for hold in a.holds if hold.node == e.node
    ),
    "it (?:stops|frees the GPUs of) <jobs>": lambda e, b, a, jobs: jobs.are(_freed(b, a)),
    "<job> stays on it with no lease": lambda e, b, a, job: (
        (job, e.node) in places(a.holds) - places(a.leases)
    ),
    "it forgets the unfinished grant to <job>": lambda e, b, a, job: any(
        lease.job == job and not lease.committed for lease in set(b.leases) - set(a.leases)
    ),
}


def _lost(tick, job):
    """A job whose lease expires may start again, and work, in the same tick."""
    left = tick.after[job].remaining if job in tick.after else 0
    return left + (job in tick.ran) - tick.jobs[job].remaining


def _is_overfull(tick, jobs, node):
    here = {e.job: e.gpus for e in tick.midway.holds + tick.midway.leases if e.node == node}
    return jobs.are(here) and sum(here.values()) > tick.before.nodes[node].gpus


def _overrun(tick):
    return {n for n in tick.ran if _work_done(tick, n) == tick.jobs[n].estimate}


def _work_done(tick, job):
    """What it had done as the tick began."""
    left = tick.after[job].remaining if job in tick.after else 0
    return tick.jobs[job].duration - left - 1


def _stale(tick):
    leases, holds = places(tick.midway.leases), places(tick.midway.holds)
    return {job for job, _ in leases if job not in tick.occupants}, {
        job for job, _ in holds - leases
    }


def _more(tick, count, verb):
    jobs = {
        "are evicted": tick.evicted,
        "stall": tick.stalled,
        "are chosen": tick.nominated - tick.exiting,
        "overrun": _overrun(tick),
        "leases expire": {job for job in tick.lapsed if tick.jobs[job].running},
        "linger": set.union(*_stale(tick)),
    }
    return len(jobs[verb]) == count + 3


def _because(tick, job, cause):
    return read(tick.trace, "cause", cause, job, [tick])


NOTES = {
    "nothing runs": lambda t: not t.ran,
    "<jobs> runs?": lambda t, jobs: jobs.are(t.ran),
    "<jobs> stalls?": lambda t, jobs: jobs.are(t.stalled),
    "<jobs> waits?": lambda t, jobs: jobs.are(t.waiting),
    "<jobs> overlap on node <n>": _is_overfull,
    "<n> GPUs? too many": lambda t, excess: t.total(t.jobs) - t.usable == excess,
    "the scheduler is down": lambda t: t.before.crashed,
    "the policy is not asked": lambda t: not t.asked,
    "<job>'s lease expires(?: and it loses <n> ticks? of work)?": lambda t, job, lost: (
        job in t.lapsed and _lost(t, job) == (lost or 0)
    ),
    "<job> is evicted(?: and loses <n> ticks? of work)?": lambda t, job, lost: (
        job in t.evicted and _lost(t, job) == (lost or 0)
    ),
    "<job> overruns its estimate": lambda t, job: job in _overrun(t),
    "<job> stalls: <any>": lambda t, job, why: job in t.stalled and _because(t, job, why),
    "<job> (is chosen, .*)": lambda t, job, why: _because(t, job, f"it {why}"),
    "<job> is gone, but its lease stays": lambda t, job: job in _stale(t)[0],
    "<job> is on GPUs with no lease": lambda t, job: job in _stale(t)[1],
    "<n> more <any>": _more,
}
STANDINGS = {
    "runs( and ends)?": lambda t, job, ends: job in t.ran and (job in t.ended) == bool(ends),
    "is evicted": lambda t, job: job in t.evicted,
    "stalls: <any>": lambda t, job, why: job in t.stalled and _because(t, job, why),
    "waits: <any>": lambda t, job, why: job in t.waiting and _because(t, job, why),
}
REFUSALS = {
    "no decision": lambda t: True,
    "the policy chooses <jobs>": lambda t, jobs: jobs.are(wanted(t)),
    "<n> GPUs? too many": lambda t, excess: sum(wanted(t).values()) - t.usable == excess,
}
REFUSED_STANDINGS = {
    "is given <n> GPUs?": lambda t, job, gpus: wanted(t)[job] == gpus,
    "is left out": lambda t, job: job not in wanted(t),
}
for _part, _table in {
    "event": EVENTS,
    "note": NOTES,
    "standing": STANDINGS,
    "refusal": REFUSALS,
    "refused standing": REFUSED_STANDINGS,
}.items():
    for _pattern, _holds in _table.items():
        says(_part, _pattern)(lambda trace, *values, holds=_holds: holds(*values))
