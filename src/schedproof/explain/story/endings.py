"""The sentence of a run of the GPU machine that ends: in a breach, a refusal or an exception."""

from schedproof.explain.story.causes import account, cause_of, in_words
from schedproof.explain.story.facts import RunFacts
from schedproof.explain.story.incidents import mishap
from schedproof.explain.story.tick_replay import Round
from schedproof.explain.story.words import doing
from schedspec import Breach, EvictedPinned, Job, NotLive, OverCapacity
from schedspec.features.kinds import gang_speed
from schedspec.features.open_ended import is_open_ended
from schedspec.features.resources import overdrawn
from schedspec.features.tenants import lineage
from schedspec.named import names_in
from schedspec.properties.gangs import Leak, TornGang
from schedspec.properties.shares import NotReclaimed, UnfairShare, owed_below
from schedspec.properties.timeliness import BrokenPromise, MissedDeadline, WaitedTooLong
from schedspec.properties.waste import CrampedJob, IdleGpus, NeedlessEviction, SlowGpus
from schedspec.tenants import entitlements
from schedspec.words import counted, listed, plural

REFUSALS = (NotLive, OverCapacity, EvictedPinned)
"""The machine raises these, but the fault is the policy's."""


def is_built_in(error: type[BaseException]) -> bool:
    """Whether it is the breach of a built-in property, so that no line of the user's raises it."""
    return issubclass(error, Breach) and error.__module__.startswith(("schedspec.", "schedproof."))


def why_it_ends(facts: RunFacts) -> str | None:
    failure, victim = facts.violation.failure, facts.victim
    tick = facts.happenings[-1] if facts.happenings else None
    if not isinstance(tick, Round) or facts.loop:
        return None
    if failure is None:
        if victim is None:
            return None
        waits = f"Job {facts.name(victim)} waits {counted(victim.waited, 'tick')}"
        return ": ".join(filter(None, [waits, account(facts, victim, facts.rounds)])) + "."
    if tick.breach:
        return _breach(facts, tick, tick.breach)
    opening = f"In tick {tick.number} the policy"
    if issubclass(failure.error, OverCapacity) and tick.decided:
        if tick.gpus_of(tick.jobs) <= tick.view.gpus and (told := _overdraft(facts, tick)):
            return f"{opening} {told}."
        shares = {job: tick.gpus_of([job]) for job in tick.occupants}
        chosen = [f"{facts.name(job)} ({gpus:,})" for job, gpus in shares.items()]
        has = "the pool has" if tick.view.gpus == facts.gpus else "it may use only"
        return (
            f"{opening} hands out {counted(sum(shares.values()), 'GPU')}, "
            f"and {has} {tick.view.gpus:,}: it chooses {listed(chosen)}."
        )
    if tick.decided:
        return None
    if failure.hung:
        return f"{opening} {failure.message or 'did not return'}.".replace("did not", "does not")
    if issubclass(failure.error, EvictedPinned):
        pinners = [job for job in tick.view.jobs if job.pinned and (job.running or job.held)]
        who = f"{facts.names(pinners)}, which pins" if len(pinners) == 1 else "a job that pins"
        return f"{opening} takes GPUs from {who} them."
    if issubclass(failure.error, NotLive):
        return f"In tick {tick.number} {failure.message}."
    fault = "gives an answer that is refused with" if tick.answered else "raises"
    return f"{opening} {fault} {failure.what.removesuffix('.')}."


def _overdraft(facts: RunFacts, tick: Round) -> str | None:
    if (index := overdrawn(tick.view, tick.holding)) < 0:
        return None
    chosen = [f"{facts.name(job)} ({job.resources[index]:,})" for job in tick.holding]
    name, total = (
        names_in(tick.view.resources)[index],
        sum(j.resources[index] for j in tick.holding),
    )
    return (
        f"hands out {total:,} of {name}, and the cluster has {tick.view.resources[index]:,}: "
        f"it chooses {listed(chosen)}"
    )


def _breach(facts: RunFacts, tick: Round, breach: Breach) -> str | None:
    try:
        words = breach.words.format(*map(facts.name, breach.jobs)).removesuffix(".")
    except Exception:  # a user's monitor may put anything there
        return None
    subject = "job " * breach.words.startswith("{}")
    detail = _detail(facts, tick, breach, facts.victim) if facts.victim else ""
    told = f"In tick {tick.number}, {subject}{words}{': ' * bool(detail)}{detail}."
    victim = facts.victim
    # What a user's monitor objects to is unknown, so this is put beside it and not as its cause.
    if victim and victim in tick.waiting and not is_built_in(type(breach)):
        told += f" In that tick {in_words(facts, victim, cause_of(tick, victim), [tick])}."
    return told


def _detail(facts: RunFacts, tick: Round, breach: Breach, victim: Job) -> str:
    match breach:
        case WaitedTooLong() | BrokenPromise():
            return account(facts, victim, facts.rounds) + _overtakers(facts, victim)
        case MissedDeadline():
            left = next(job.remaining for job in tick.moment.after.jobs if job == victim)
            work = f"it has {facts.amount_of_work(left)} left"
            work = "it has not finished" if is_open_ended(victim) else work
            if victim.duration > victim.deadline and not facts.rules.has_speeds:
                return f"{work}, and with {victim.duration:,} in all it could never be in time"
            waits = account(facts, victim, facts.rounds)
            return f"{work}, because {waits}" if waits else work
        case UnfairShare() | NotReclaimed():
            return _shares(facts, tick, victim, guaranteed=isinstance(breach, NotReclaimed))
        case CrampedJob():
            return (
                f"it has {tick.gpus_of([victim]):,}, could use {victim.most:,}, and {_idle(tick)}"
            )
        case SlowGpus():
            speed = gang_speed(tick.moment.state, tick.own(victim), facts.rules)
            return f"it does {facts.work(speed)} in a tick there"
        case IdleGpus():
            held = tick.gpus_of([victim])
            needs = f"it needs {victim.need:,}{f', holds {held:,}' * bool(held)}, and {_idle(tick)}"
            also = [facts.name(job) for job in tick.waiting if job != victim]
            return needs + (f" while {doing(also, 'waits')} too" if also else "")
        case NeedlessEviction():
            others = [job for job in tick.jobs if job != victim]
            chosen = [job for job in others if job in tick.holding or job.nominated or job.held]
            leaving = [facts.name(job) for job in tick.view.jobs if job.exiting]
            once = f" once {doing(leaving, 'has', 'have')} exited" if leaving else ""
            fits = f"it would fit beside {facts.names(chosen)}{once}"
            return fits if chosen else "no other job is chosen"
        case TornGang() | Leak():
            if early := tick.started_early(victim):
                nodes = doing([f"node {node}" for node in early], "starts")
                return f"{nodes} it before its grant is committed on all its nodes"
            return _mishaps(facts, breach.jobs)
    return ""


def _overtakers(facts: RunFacts, victim: Job) -> str:
    ticks = [tick for tick in facts.rounds if victim in tick.waiting]
    later = list({facts.name(job): 0 for t in ticks for job in t.started if job.id > victim.id})
    starts = plural(len(later), "starts", "start")
    arrive = doing(later, "arrives") if len(later) <= 5 else f"{len(later)} jobs arrive"
    return f". {arrive} after it and {starts} while it waits" if later else ""


def _shares(facts: RunFacts, tick: Round, victim: Job, *, guaranteed: bool) -> str:
    view, tenant = tick.moment.view, victim.tenant
    for above in lineage(view.tenants, tenant) if guaranteed else ():
        if victim in owed_below(tick.moment, above, view.tenants[above].guarantee):
            tenant = above
            break
    due = view.tenants[tenant].guarantee if guaranteed else entitlements(view)[tenant]
    own = [job for job in tick.jobs if tenant in lineage(view.tenants, job.tenant)]
    words = f"{facts.tenant(tenant)} is due {counted(due, 'GPU')} and has {tick.gpus_of(own):,}"
    if (counts := sum(job.need for job in tick.holding if job in own)) != tick.gpus_of(own):
        words += f" (its running jobs need {counts:,})"
    if holders := [
        job for job in tick.occupants if tenant not in lineage(view.tenants, job.tenant)
    ]:
        whose = plural(len(holders), "of another tenant, has", "not of that tenant, have")
        return f"{words}, while {facts.names(holders)}, {whose} {tick.gpus_of(holders):,}"
    return f"{words}, while {_idle(tick)}"


def _idle(tick: Round) -> str:
    return f"{tick.idle:,} {plural(tick.idle, 'is', 'are')} idle"


def _mishaps(facts: RunFacts, jobs: tuple[int, ...]) -> str:
    """The failures that came before, and what they did to these jobs."""
    told = []
    for happening in facts.happenings:
        if isinstance(happening, Round):
            told += [f"{facts.name(j)}'s lease expired" for j in happening.expired if j.id in jobs]
            ended = happening.ended if happening.moment.state.crashed else []
            told += [f"{facts.name(job)} ended" for job in ended if job.id in jobs]
        else:
            told += filter(None, [mishap(facts, happening, jobs)])
    words = listed(told[-5:]).replace("crashed and the scheduler", "crashed and")
    return f"before that, {words}" if told else ""
