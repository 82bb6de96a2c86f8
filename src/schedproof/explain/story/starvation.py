"""Who waits for ever, for what, and why. Each sentence is read off the loop, never off a name."""

from dataclasses import replace

from schedproof.explain.story.causes import (
    NARROWER,
    Cause,
    account,
    blockers,
    cause_of,
    described,
    in_words,
    where,
)
from schedproof.explain.story.facts import RunFacts
from schedproof.explain.story.tick_replay import Round
from schedproof.explain.story.words import doing
from schedspec import Drains, Eventually, Job, Layout, NeverSpins
from schedspec.features.kinds import speed_on
from schedspec.features.open_ended import whole_work
from schedspec.placement import fits, free_gpus
from schedspec.waiting import circular_wait_under
from schedspec.words import counted, listed, plural


def victims_of(facts: RunFacts) -> list[Job]:
    stuck = wait_for_cycle(facts)
    if facts.victim:
        return stuck if facts.victim in stuck else [facts.victim]
    staying = [job for job in facts.last.jobs if facts.stays(job)]
    if isinstance(facts.rule, NeverSpins) and not any(tick.ended for tick in facts.loop):
        return [job for job in staying if any(job in tick.evicted for tick in facts.loop)]
    if isinstance(facts.rule, Drains):
        return stuck or staying[:1]
    return [] if facts.loop else stuck


def why_for_ever(facts: RunFacts) -> str | None:
    victims = victims_of(facts)
    if not victims:
        return None
    victim, loop = victims[0], facts.loop
    if victim in (stuck := wait_for_cycle(facts)):
        return _circular(facts, stuck)
    if not loop:
        return None
    if victim.need > _most_for(facts, victim) or loop[0].lacks(victim, []):
        return _oversized(facts, victim)
    if any(victim in tick.evicted + tick.expired for tick in loop):
        return _restarted(facts, victim)
    if all(victim in tick.holding for tick in loop):
        return _stalled(facts, victim)
    needs = counted(victim.need, "GPU") + where(loop[0].view, victim)
    if any(held := {tick.gpus_of([victim]) for tick in loop}):
        needs += f", of which it holds {'at most ' * (len(held) > 1)}{max(held):,}"
    why = _never_yielded(facts, victim) or _passed_over(facts, victim) or _crowded(facts, victim)
    return f"Job {facts.name(victim)} waits for ever for {needs}: {why}."


def broken_gangs(facts: RunFacts) -> list[Job]:
    """For a goal that is never reached: the jobs that hold a part and wait all the while."""
    jobs = facts.last.jobs if facts.loop and isinstance(facts.rule, Eventually) else ()
    holders = [job for job in jobs if job.held and facts.stays(job)]
    return [job for job in holders if all(t.own(job).held == job.held for t in facts.loop)]


def meanwhile(facts: RunFacts) -> str:
    for job in broken_gangs(facts):
        holds = f"{facts.name(job)} holds {job.held:,} of its {counted(job.need, 'GPU')}"
        return f" Meanwhile {holds} for ever: {account(facts, job, facts.loop)}."
    return ""


def wait_for_cycle(facts: RunFacts) -> list[Job]:
    """The jobs in a circular wait, if that is the fault: it is what was asked about, or lasts.

    GPUs are interchangeable, so each of them waits for all the others.
    """
    stuck = sorted(circular_wait_under(facts.last, facts.rules), key=lambda job: job.id)
    if not facts.loop:
        is_asked = facts.violation.property == "no-circular-wait" and not facts.violation.failure
        return stuck if is_asked else []
    lasts = all(
        facts.stays(job) and all(tick.own(job).held == job.held for tick in facts.loop)
        for job in stuck
    )
    return stuck if lasts else []


def _circular(facts: RunFacts, stuck: list[Job]) -> str:
    holdings = [f"{facts.name(job)} holds {job.held:,} of its {job.need:,}" for job in stuck]
    rest = facts.gpus - sum(job.held for job in stuck)
    others = f"The other {counted(rest, 'GPU')} would complete none of them."
    return f"Jobs {facts.names(stuck)} wait for each other's GPUs: {listed(holdings)}. " + (
        others if rest else "The pool has no more."
    )


def _most_for(facts: RunFacts, job: Job) -> int:
    """The GPUs that an empty system could give it."""
    usable = [n.gpus for n in facts.last.nodes if speed_on(facts.rules.gpu_kinds, job, n) > 0]
    if not facts.last.nodes:
        return facts.gpus
    return max(usable, default=0) if job.layout is Layout.ONE_NODE else sum(usable)


def _left_waiting(facts: RunFacts, victim: Job) -> list[Job]:
    return [
        job
        for job in facts.last.jobs
        if job != victim and job.need <= _most_for(facts, job) and facts.stays(job)
        if all(job in tick.waiting for tick in facts.loop)
    ]


def _oversized(facts: RunFacts, victim: Job) -> str:
    blocked, most = _left_waiting(facts, victim), _most_for(facts, victim)
    view = facts.loop[0].view
    needs = counted(victim.need, "GPU") + where(view, victim)
    is_by_node = most < facts.gpus and victim.layout is Layout.ONE_NODE
    has = f"the {'largest node' if is_by_node else 'pool'} has {most:,}"
    if name := facts.loop[0].lacks(victim, []):
        needs = f"{name} {getattr(victim.resources, name):,}"
        has = f"the cluster has {getattr(view.resources, name):,}"
    elif victim.growth and victim.remaining < whole_work(victim, facts.rules):
        needs += " by now"
    return (
        f"Job {facts.name(victim)} waits for ever: it needs {needs}, {has}, and nothing rejects it."
        + (f" {doing(list(map(facts.name, blocked)), 'waits')} for ever too." if blocked else "")
    )


def _restarted(facts: RunFacts, victim: Job) -> str:
    name, loop = facts.name(victim), facts.loop
    works = any(victim in tick.ran for tick in loop)
    fate = "and loses its work" if works else "before it has made any progress"
    if not any(victim in tick.evicted for tick in loop):
        told = f"Job {name} never finishes: again and again its lease expires, {fate}."
        waits = account(facts, victim, loop) if facts.rules.calm else ""
        return told + f" On each lap, {waits}." * bool(waits)
    rivals = _evictors(loop, victim)
    mutual = [j for j in dict.fromkeys(rivals) if facts.stays(j) and victim in _evictors(loop, j)]
    if mutual:
        worked = {any(job in tick.ran for tick in loop) for job in (victim, *mutual)}
        each = "each loses its work before it can finish, and starts again"
        if worked == {False}:
            each = "each loses its GPUs before it has made any progress"
        elif False in worked:
            each = "each loses its GPUs before it can finish"
        return f"Jobs {facts.names([victim, *mutual])} evict each other for ever: {each}."
    cause = f" for {described(facts, rivals, victim)}" if rivals else ""
    told = f"Job {name} never finishes: again and again it is evicted{cause}, {fate}."
    if rivals and all(job in _left_waiting(facts, victim) for job in rivals):
        never = doing([facts.name(job) for job in dict.fromkeys(rivals)], "never starts")
        told += f" It is all for nothing: {never}, and {name} is given GPUs again."
    return told


def _evictors(loop: list[Round], job: Job) -> list[Job]:
    """The jobs that are chosen anew in the ticks in which `job` is evicted."""
    ticks = [tick for tick in loop if job in tick.evicted]
    return [o for t in ticks for o in t.jobs if o in t.started or (o.nominated and o != job)]


def _stalled(facts: RunFacts, victim: Job) -> str:
    name = facts.name(victim)
    if any(victim in tick.ran for tick in facts.loop):
        return f"Job {name} runs for ever and never finishes."
    behind = [
        job
        for job in _left_waiting(facts, victim)
        if not any(tick.has_room(job, beside=[victim]) for tick in facts.loop)
    ]
    blocked = f" {doing([facts.name(job) for job in behind], 'waits')} for ever for those GPUs."
    keeps = _keeps(facts, victim)
    return (
        f"Job {name} {keeps} for ever and makes no progress: {_why_stalled(facts, victim)}."
        + blocked * bool(behind)
    )


def _keeps(facts: RunFacts, job: Job) -> str:
    return f"{'pins' if job.pinned else 'keeps'} {counted(facts.loop[0].gpus_of([job]), 'GPU')}"


def _why_stalled(facts: RunFacts, job: Job, waiter: Job | None = None) -> str:
    loop = facts.loop
    causes = {cause_of(tick, job) for tick in loop}
    takers = [other for tick in loop for other in blockers(tick, job)]
    if causes == {Cause.NO_SLOTS} and takers:
        if waiter and all(job.priority < other.priority < waiter.priority for other in takers):
            return "the host slots always go to jobs whose priority lies between the two"
        return f"the host slots always go to {described(facts, takers, job)}"
    return (
        in_words(facts, job, causes.pop(), loop) if len(causes) == 1 else account(facts, job, loop)
    )


def _never_yielded(facts: RunFacts, victim: Job) -> str | None:
    """It cannot fit beside the jobs that keep their GPUs throughout."""
    loop = facts.loop
    keepers = [
        job
        for job in loop[0].others(victim)
        if facts.stays(job)
        and all(job in tick.occupants and not tick.own(job).exiting for tick in loop)
    ]
    if not keepers or any(tick.has_room(victim, beside=keepers) for tick in loop):
        return None
    if name := loop[0].lacks(victim, keepers):
        hold = doing([facts.name(job) for job in keepers], "always holds")
        return f"{hold} {name} that it needs"
    for job in keepers:
        if all(job in tick.stalled and not tick.has_room(victim, beside=[job]) for tick in loop):
            below = ", of lower priority," if job.priority < victim.priority else ""
            why = _why_stalled(facts, job, victim)
            return f"{facts.name(job)}{below} {_keeps(facts, job)} and never ends, because {why}"
    kept = {tick.gpus_of(keepers) for tick in loop}
    hold = doing([facts.name(job) for job in keepers], "always holds")
    share = f"{'at least ' * (len(kept) > 1)}{min(kept):,} of the pool's {facts.gpus:,}"
    return f"{hold} {share}, and it does not fit in the rest"


def _passed_over(facts: RunFacts, victim: Job) -> str | None:
    loop = facts.loop
    causes = [cause_of(tick, victim) for tick in loop]
    if {*causes} == {Cause.NOT_ASKED}:
        return "it would fit, but the policy is never asked again"
    if {*causes} == {Cause.NOMINATED} and not any(job.exiting for t in loop for job in t.jobs):
        return f"it is chosen in every tick and finds no room: {_too_few(facts, victim)}"
    if Cause.PASSED_OVER not in causes:
        plain = {*causes} <= {Cause.CROWDED, Cause.SCATTERED}
        return None if plain else f"{account(facts, victim, loop)}; and so on every lap"
    if not any(tick.occupants for tick in loop):
        idle = "every GPU that is up" if any(tick.down for tick in loop) else "the whole pool"
        return f"{idle} is idle, and the policy starts nothing"
    tick = loop[causes.index(Cause.PASSED_OVER)]
    idle = counted(tick.idle, "GPU")
    return f"it is passed over though it fits, as in tick {tick.number}, which leaves {idle} idle"


def _crowded(facts: RunFacts, victim: Job) -> str:
    chances = _chances(facts, victim)
    if chances and all(tick.started for tick in chances):
        rivals = [job for tick in chances for job in tick.started]
        return f"whenever it could start, it is overtaken by {described(facts, rivals, victim)}"
    return account(facts, victim, facts.loop) if chances else _too_few(facts, victim)


def _too_few(facts: RunFacts, victim: Job) -> str:
    """What the policy has to hand out, if it evicts nobody, is never enough."""
    free = [free_gpus(tick.view, _kept(tick, victim)) for tick in facts.laps]
    if _chances(facts, victim):
        return "it finds no room once the jobs before it have been placed"
    most = max(0, *map(sum, free))
    left = f"at most {most:,} {plural(most, 'is', 'are')} ever free at once"
    left = left if most else "none is ever free"
    if any(victim in tick.occupants for tick in facts.loop):
        left += ", counting its own"
    if most >= victim.need:
        widest = max(map(max, free))
        place = f"more than {widest:,} on one node"
        place = place if victim.layout is Layout.ONE_NODE else "enough whole nodes"
        if victim.speeds and 0 in victim.speeds:
            place = f"{victim.need:,}{where(facts.loop[0].view, victim)}"
        if short := {name: 0 for t in facts.laps if (name := t.lacks(victim, _kept(t, victim)))}:
            place = f"with enough {listed(short)}"
        left = f"up to {most:,} are free in all, but never {place}"
    started = [job for tick in facts.loop for job in tick.started]
    if not started:
        return left
    rivals = described(facts, started, victim, [NARROWER])
    if not any(tick.ended for tick in facts.loop):
        evictions = [tick for tick in facts.loop if tick.evicted]
        again = f", because what each eviction frees goes to {rivals} again"
        return left + again * bool(evictions)
    if not all(any(job.running for job in tick.view.jobs) for tick in facts.loop):
        return left
    keep = "keeps" if rivals == facts.name(started[0]) else "keep"
    return f"{left}, because {rivals} {keep} starting before the running ones end"


def _chances(facts: RunFacts, victim: Job) -> list[Round]:
    """The ticks in which it could start with nobody evicted."""
    return [t for t in facts.laps if fits(t.view, replace(victim, held=0), _kept(t, victim))]


def _kept(tick: Round, victim: Job) -> list[Job]:
    """The others that have GPUs as the tick begins."""
    return [
        job for job in tick.view.jobs if job != victim and (job.running or job.held or job.exiting)
    ]
