"""Why a job makes no progress in a tick, and in several. Only what those ticks show is said."""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from schedproof.explain.story.facts import RunFacts
from schedproof.explain.story.tick_replay import Round
from schedproof.explain.story.words import doing
from schedspec import Job, Layout, View
from schedspec.waiting import shortfall
from schedspec.words import counted, listed, plural


class Cause(Enum):
    RESTORING = auto()
    SILENT_NODE = auto()
    NO_LEASE = auto()
    UNCOMMITTED = auto()
    NO_SLOTS = auto()
    CRASHED = auto()
    EXITING = auto()
    NOMINATED = auto()
    NOT_ASKED = auto()
    PASSED_OVER = auto()
    SCATTERED = auto()
    NODES_DOWN = auto()
    OVERSIZED = auto()
    CROWDED = auto()
    NO_RESOURCE = auto()


_WORDS = {
    Cause.RESTORING: "it is still recovering from a preemption",
    Cause.SILENT_NODE: "a node that it is on is down",
    Cause.NO_LEASE: "it has no lease",
    Cause.UNCOMMITTED: "its grant is not yet committed",
    Cause.CRASHED: "the scheduler is down",
    Cause.EXITING: "it is still exiting after an eviction",
    Cause.NOT_ASKED: "it would fit, but the policy is not asked",
    Cause.PASSED_OVER: "it is passed over though it fits",
    Cause.NODES_DOWN: "the nodes that are up are too small for it",
    Cause.OVERSIZED: "even an empty pool could not hold it",
}
LAYOUTS = {
    Layout.ANYWHERE: "",
    Layout.ONE_NODE: " on one node",
    Layout.WHOLE_NODES: " as whole nodes",
}
Trait = tuple[str, Callable[[Job, Job], bool]]
NARROWER: Trait = (" that need fewer GPUs", lambda rival, victim: rival.need < victim.need)
_TRAITS: tuple[Trait, ...] = (
    (" of another tenant", lambda rival, victim: rival.tenant != victim.tenant),
    (" of higher priority", lambda rival, victim: rival.priority > victim.priority),
    (" of lower priority", lambda rival, victim: rival.priority < victim.priority),
    (" that name a deadline", lambda rival, victim: rival.deadline > victim.deadline == 0),
    (" with less work left", lambda rival, victim: 0 < rival.remaining < victim.remaining),
    NARROWER,
    (" that need more GPUs", lambda rival, victim: rival.need > victim.need),
)


def cause_of(tick: Round, job: Job) -> Cause:
    job = tick.own(job)
    if job in tick.holding:
        return _of_stall(tick, job)
    if job.exiting:
        return Cause.EXITING
    if job.nominated and not tick.moment.state.crashed:
        return Cause.NOMINATED
    if tick.has_room(job):
        if tick.moment.state.crashed:
            return Cause.CRASHED
        return Cause.PASSED_OVER if tick.asked else Cause.NOT_ASKED
    if not tick.has_room(job, beside=[]):
        return Cause.NODES_DOWN if tick.down else Cause.OVERSIZED
    if tick.idle < shortfall(job):
        return Cause.CROWDED
    return Cause.NO_RESOURCE if tick.lacks(job, tick.others(job)) else Cause.SCATTERED


def blockers(tick: Round, job: Job) -> list[Job]:
    """The jobs that have what `job` lacks in this tick."""
    cause = cause_of(tick, job)
    if cause is Cause.NO_SLOTS:
        return [other for other in tick.ran if other.slots and job.slots <= tick.view.slots]
    if cause is Cause.NO_RESOURCE:
        name = str(tick.lacks(job, tick.others(job)))
        return [
            each for each in tick.others(job) if getattr(each.resources, name) and not each.held
        ]
    if cause is Cause.NOMINATED:
        return [other for other in tick.others(job) if other.exiting] or tick.others(job)
    return tick.others(job) if cause in (Cause.CROWDED, Cause.SCATTERED) else []


def in_words(facts: RunFacts, job: Job, cause: Cause, ticks: Sequence[Round]) -> str:
    """`cause` is that of each of `ticks`."""
    others = sorted({o for tick in ticks for o in blockers(tick, job)}, key=lambda o: o.id)
    names = [facts.name(other) for other in others]
    have = doing(names, "has", "have") if len(names) <= 5 else f"{len(names)} other jobs have"
    match cause:
        case Cause.NO_SLOTS:
            return f"{have} the host slots" if others else "there are too few host slots"
        case Cause.NOMINATED if all(any(o.exiting for o in tick.others(job)) for tick in ticks):
            return f"it is chosen, but {doing(names, 'is', 'are')} still exiting"
        case Cause.NOMINATED:
            return "it is chosen, but finds no room"
        case Cause.SCATTERED:
            return f"enough GPUs are idle, but not{where(ticks[0].view, job)}"
        case Cause.NO_RESOURCE:
            short = {str(tick.lacks(job, tick.others(job))): 0 for tick in ticks}
            return f"{have} {listed(short, last=' or ')} that it needs"
        case Cause.CROWDED:
            return f"{have} GPUs that it needs"
    return _WORDS[cause]


def where(view: View, job: Job) -> str:
    """Such as " on one node", or " of kind V100" for a job that cannot run on every kind."""
    speeds = zip(view.gpu_kinds, job.speeds, strict=True) if job.speeds else ()
    usable = [kind.name for kind, speed in speeds if speed > 0]
    kinds = f" of kind {listed(usable, last=' or ')}" * (0 < len(usable) < len(view.gpu_kinds))
    return kinds + LAYOUTS[job.layout]


def account(facts: RunFacts, job: Job, ticks: Sequence[Round]) -> str:
    """Such as "in ticks 1 to 3 A has GPUs that it needs, and in tick 4 the scheduler is down"."""
    by_cause: dict[Cause, list[Round]] = {}
    for tick in ticks:
        if job in tick.jobs and job not in tick.ran and tick.decided:
            by_cause.setdefault(cause_of(tick, job), []).append(tick)
    clauses = [
        f"in {numbered(some)}, {in_words(facts, job, cause, some)}"
        for cause, some in by_cause.items()
    ]
    return "; ".join(clauses)


def numbered(ticks: Sequence[Round]) -> str:
    numbers = [tick.number for tick in ticks]
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"ticks {numbers[0]} to {numbers[-1]}"
    if len(numbers) > 4:
        return f"{counted(len(numbers), 'tick')} from {numbers[0]} to {numbers[-1]}"
    return f"{plural(len(numbers), 'tick')} {listed(map(str, numbers))}"


def described(
    facts: RunFacts, rivals: Sequence[Job], victim: Job, traits: Sequence[Trait] = _TRAITS
) -> str:
    """Rivals in a loop: by name if they stay, and else by what they all have in common."""
    if all(map(facts.stays, rivals)):
        return facts.names(sorted(set(rivals), key=lambda rival: rival.id))
    later = "later" if all(rival.id > victim.id for rival in rivals) else "other"
    shared = (text for text, test in traits if all(test(rival, victim) for rival in rivals))
    return f"{later} jobs{next(shared, '')}"


def _of_stall(tick: Round, job: Job) -> Cause:
    if not tick.moment.is_in_force(job):
        nodes = [lease.node for lease in tick.moment.state.leases if lease.job == job.id]
        if not nodes:
            return Cause.NO_LEASE
        return Cause.SILENT_NODE if {*nodes} & {*tick.down} else Cause.UNCOMMITTED
    return Cause.RESTORING if job.setup else Cause.NO_SLOTS
