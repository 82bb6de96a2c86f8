"""The events between ticks, in words."""

from schedproof.explain.story.causes import LAYOUTS
from schedproof.explain.story.data import JobCard, Step, StepKind
from schedproof.explain.story.facts import Incident, RunFacts
from schedproof.explain.story.words import doing
from schedproof.inputs import printable
from schedspec import (
    ENDLESS,
    UNKNOWN,
    Cancel,
    Crash,
    Fail,
    Finish,
    Job,
    Recover,
    Return,
    State,
    Submit,
    refusal,
)
from schedspec.arrival import leaver
from schedspec.events import ATTRIBUTES
from schedspec.features.leases import covered
from schedspec.features.open_ended import is_open_ended
from schedspec.words import counted, listed

_LENGTHS = {UNKNOWN: "an unknown time", ENDLESS: "a time that may have no end"}
_WORDED_ABOVE = ("need", "layout", "duration", "estimate", "tenant", "priority")


class Incidents:
    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts
        events = [h.event for h in facts.happenings + facts.echo if isinstance(h, Incident)]
        requests = [event for event in events if isinstance(event, Submit)]
        self._priorities = any(request.priority for request in requests)
        tenants = max([len(facts.rules.tenants), *(request.tenant + 1 for request in requests)])
        self.tenants = tuple(map(facts.tenant, range(tenants))) if tenants > 1 else ()
        self.cards = [
            JobCard(
                facts.name(job),
                job.need,
                self._ticks(job),
                f"{counted(job.need, 'GPU')} from the start",
            )
            for job in facts.states[0].jobs
        ]

    def step(self, incident: Incident, ticks: int) -> Step:
        facts, before, after = self._facts, incident.before, incident.after
        job, notes = None, list[str]()
        match incident.event:
            case Submit() as request if len(after.jobs) > len(before.jobs):
                card = self._card(request, after)
                kind, job, text = StepKind.ARRIVAL, card.name, f"{card.name} arrives: {card.asks}"
            case Submit() as request:
                why = refusal(before, request, facts.rules)
                text = f"a job is rejected ({self._asks(request)})" + (
                    f": {why.value}" if why else ""
                )
                kind = StepKind.REJECTION
            case Finish() as end:
                job = facts.name(leaver(before, end))
                kind, text = StepKind.FINISH, f"{job} finishes"
            case Cancel() as cancel:
                job = facts.name(leaver(before, cancel))
                kind, text = StepKind.CANCEL, f"{job} is cancelled"
            case Fail(node):
                kind, text = StepKind.FAIL, f"node {node} fails"
                if on_it := [facts.name(hold.job) for hold in before.holds if hold.node == node]:
                    notes = [f"{doing(on_it, 'is', 'are')} frozen there"]
            case Return(node):
                kind, text = StepKind.RETURN, f"node {node} returns"
                notes = self._dropped(before, after, "it stops")
                left = [h for h in after.holds if h.node == node and not covered(h, after.leases)]
                notes += [f"{facts.name(hold.job)} stays on it with no lease" for hold in left]
            case Crash():
                kind, text = StepKind.CRASH, "the scheduler crashes"
                lost = {
                    facts.name(each.job): 0 for each in before.leases if each not in after.leases
                }
                notes = [f"it forgets the unfinished grant to {name}" for name in lost]
            case _:
                kind, text = StepKind.RECOVER, "the scheduler recovers"
                notes = self._dropped(before, after, "it frees the GPUs of")
        waiting = tuple(facts.name(job) for job in after.jobs if not job.running)
        return Step(kind=kind, tick=ticks, text=text, job=job, notes=tuple(notes), waiting=waiting)

    def _dropped(self, before: State, after: State, verb: str) -> list[str]:
        gone = {self._facts.name(hold.job): 0 for hold in before.holds if hold not in after.holds}
        return [f"{verb} {listed(list(gone))}"] if gone else []

    def _card(self, request: Submit, after: State) -> JobCard:
        job, asks = after.jobs[-1], self._asks(request)
        if job.remaining < request.duration or (is_open_ended(job) and job.remaining):
            asks += f", to be stopped after {job.remaining:,}"
        if job.start_by:
            asks += f", promised a wait of at most {job.start_by - 1:,}"
        tenant = self.tenants[job.tenant] if self.tenants and job.tenant >= 0 else ""
        self.cards.append(
            JobCard(self._facts.name(job), job.need, self._ticks(job), asks, tenant, job.priority)
        )
        return self.cards[-1]

    def _ticks(self, job: Job) -> int:
        return 0 if self._facts.rules.has_speeds else max(job.duration, 0)

    def _asks(self, request: Submit) -> str:
        gpus = counted(request.need, "GPU") + LAYOUTS[request.layout]
        length = _LENGTHS.get(request.duration) or self._facts.work(request.duration)
        traits = {
            f"{gpus} for {length}": True,
            f"declared as {request.estimate:,}": request.estimate not in (0, request.duration),
            self._facts.tenant(request.tenant): self.tenants,
            f"priority {request.priority}": self._priorities,
        }
        told = [words for words, applies in traits.items() if applies]
        for attribute in ATTRIBUTES:
            value = getattr(request, attribute.name)
            if attribute.name not in _WORDED_ABOVE and value != attribute.default:
                told.append(printable(attribute.in_a_story(value)))
        return ", ".join(told)


def mishap(facts: RunFacts, incident: Incident, jobs: tuple[int, ...]) -> str | None:
    """In the past tense. None for an arrival, and if a job other than `jobs` is cancelled."""
    match incident.event:
        case Cancel() | Finish() as event if (gone := leaver(incident.before, event)).id in jobs:
            return (
                f"{facts.name(gone)} {'finished' if isinstance(event, Finish) else 'was cancelled'}"
            )
        case Fail(node):
            return f"node {node} failed"
        case Return(node):
            return f"node {node} returned"
        case Crash():
            return "the scheduler crashed"
        case Recover():
            return "the scheduler recovered"
    return None
