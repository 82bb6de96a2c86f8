"""Jobs come and go: one joins the queue or is rejected, and one is cancelled or finishes."""

from dataclasses import replace
from operator import attrgetter

from schedspec.events import ATTRIBUTES, Departure, Submit
from schedspec.features.admission import Rejection, promised_wait, queue_refusal
from schedspec.features.growth import last_need
from schedspec.features.kinds import speed_on
from schedspec.features.leases import revoke
from schedspec.features.nodes import Layout
from schedspec.features.open_ended import is_open_ended, on_arrival
from schedspec.records import Job, State
from schedspec.rules import PLAIN, Rules

_asked_in = attrgetter(*(attribute.name for attribute in ATTRIBUTES))


class WronglyRejected(Exception):
    """An empty system turned away a job that fits it. Rejecting everything is no way to pass."""


def admit(state: State, request: Submit, rules: Rules) -> State:
    """A rejected job leaves no mark on the state. `refusal` has the reason for its owner."""
    if refusal(state, request, rules) is not None:
        if len(state.jobs) == 0 and _fits_empty_system(state, request, rules):
            raise WronglyRejected(
                f"an empty pool of {state.gpus} GPUs refused a need of {request.need}"
            )
        return state
    estimate, wait = _declared(request), promised_wait(state, request, rules)
    longest = None if rules.admission is None else rules.admission.longest
    work = request.duration if longest is None else min(request.duration, longest)
    job = Job(
        *_asked_in(replace(request, duration=work, estimate=estimate)),
        id=state.next_id,
        remaining=work,
        estimated_remaining=estimate,
        start_by=0 if wait is None else wait + 1,
    )
    jobs = (*state.jobs, on_arrival(job, rules))
    return replace(state, jobs=jobs, next_id=state.next_id + 1, wake_in=0)


def refusal(state: State, request: Submit, rules: Rules = PLAIN) -> Rejection | None:
    if rules.rejects and _is_oversized(state, request, rules):
        return Rejection.OVERSIZED
    if rules.admission is None:
        return None
    if _declared(request) > rules.admission.longest:
        return Rejection.TOO_LONG
    return queue_refusal(state, request, rules)


def depart(state: State, event: Departure, rules: Rules) -> State:
    gone = leaver(state, event)
    jobs = tuple(job for job in state.jobs if job != gone)
    return revoke(replace(state, jobs=jobs, wake_in=0), [gone.id], rules)


def leaver(state: State, event: Departure) -> Job:
    if event.job is None:
        return state.jobs[event.position]
    for job in state.jobs:
        if job.id == event.job:
            return job
    raise ValueError("no live job has that id")


def _declared(request: Submit) -> int:
    return request.estimate if request.estimate > 0 else request.duration


def _is_oversized(state: State, request: Submit, rules: Rules) -> bool:
    work = _declared(request)
    if rules.admission is not None and is_open_ended(request):
        work = rules.admission.longest
    need = last_need(request, work, rules)
    if rules.has_nodes:
        usable = [n.gpus for n in state.nodes if speed_on(rules.gpu_kinds, request, n) > 0]
        if need > (max(usable, default=0) if request.layout is Layout.ONE_NODE else sum(usable)):
            return True
    if rules.resources is not None:
        pairs = zip(request.resources, rules.resources, strict=True)
        if any(wanted > amount for wanted, amount in pairs):
            return True
    return need > state.gpus or (rules.slots > 0 and request.slots > rules.slots)


def _fits_empty_system(state: State, request: Submit, rules: Rules) -> bool:
    is_short = rules.admission is None or _declared(request) <= rules.admission.longest
    return is_short and not _is_oversized(state, request, rules)
