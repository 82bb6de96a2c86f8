"""One pure call from a state and an event to the next state and the actions."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from schedspec.arrival import refusal
from schedspec.events import Cancel, Departure, Event, Finish, Submit, Tick
from schedspec.fitting import completed, flaws_of_rules
from schedspec.moment import Moment
from schedspec.placement import leased
from schedspec.records import Job, Policy, State
from schedspec.rules import PLAIN, Rules
from schedspec.service.actions import Accept, Action, Reject, Start, changes
from schedspec.service.saving import dumps, loads
from schedspec.service.validation import InvalidEvent, validate
from schedspec.transition import initial_state, step

_VERSION = 1


@dataclass(frozen=True, slots=True)
class ServiceState:
    state: State
    """That of the specification: `step` alone leads to it."""
    placed: tuple[Start, ...] = ()
    """The jobs that are on GPUs once every action so far has been carried out."""


class Scheduler:
    """A policy under its rules. It keeps nothing between calls."""

    def __init__(self, policy: Policy, *, gpus: int, rules: Rules = PLAIN) -> None:
        if type(gpus) is not int or gpus < 1:
            raise ValueError(f"gpus must be a whole number from 1 up, not {gpus!r}")
        # A scope switches these two on as needed. Without such jobs they change nothing.
        self.rules = completed(replace(rules, pinning=True, open_ended=True), gpus, ())
        for flaw in flaws_of_rules(self.rules, gpus):
            raise ValueError(flaw)
        self.policy = policy
        self.initial = ServiceState(initial_state(gpus, policy=policy, rules=self.rules))

    def handle(self, before: ServiceState, event: Event) -> tuple[ServiceState, list[Action]]:
        """Raises `InvalidEvent`, what the policy raises, or a refusal of the policy's decision."""
        validate(before.state, event, self.rules)
        if isinstance(event, Submit):
            reason = refusal(before.state, event, self.rules)
            answer = Accept(before.state.next_id) if reason is None else Reject(reason)
            return replace(before, state=self._step(before.state, event)), [answer]
        if isinstance(event, Tick):
            return self._tick(before)
        if isinstance(event, Cancel | Finish):
            return self._depart(before, event)
        state = self._step(before.state, event)
        return replace(before, state=state), []

    def save(self, state: ServiceState) -> str:
        """JSON text. Raises TypeError if the policy's memory is not plain data."""
        return dumps({"version": _VERSION, "settings": self._settings, "state": state})

    def restore(self, text: str, types: Iterable[type] = ()) -> ServiceState:
        """`types` are the classes in the policy's memory. Raises ValueError."""
        saved = loads(text, (ServiceState, *types))
        if not isinstance(saved, dict) or not isinstance(saved.get("state"), ServiceState):
            raise ValueError("this is not a saved state")
        if saved.get("version") != _VERSION:
            raise ValueError(f"the state has version {saved.get('version')}, not {_VERSION}")
        if saved.get("settings") != self._settings:
            raise ValueError("the state was saved with another pool or under other rules")
        state: ServiceState = saved["state"]
        return state

    @property
    def _settings(self) -> dict[str, Any]:
        """Rules at their defaults are left out, so that a later rule invalidates no saved state."""
        rules = {each.name: getattr(self.rules, each.name) for each in fields(Rules)}
        chosen = {name: rule for name, rule in rules.items() if rule != getattr(PLAIN, name)}
        return {"gpus": self.initial.state.gpus, **chosen}

    def _step(self, state: State, event: Event) -> State:
        return step(state, event, policy=self.policy, rules=self.rules)

    def _tick(self, before: ServiceState) -> tuple[ServiceState, list[Action]]:
        moments: list[Moment] = []

        def watch(moment: Moment) -> State:
            moments.append(moment)
            return moment.after

        after = step(before.state, Tick(), policy=self.policy, rules=self.rules, watch=watch)
        (moment,) = moments
        placed = _placed(moment, {each.job for each in before.placed})
        # A job whose lease has just expired is started afresh, even if it is chosen again at once.
        expired = {job.id for job in moment.holding if not job.running}
        going_on = [each for each in before.placed if each.job not in expired]
        live = {job.id for job in before.state.jobs}
        actions = changes(before.placed, going_on, live) + changes(going_on, placed, live)
        return ServiceState(after, placed), actions

    def _depart(self, before: ServiceState, event: Departure) -> tuple[ServiceState, list[Action]]:
        placed = tuple(each for each in before.placed if each.job != event.job)
        is_live = any(job.id == event.job for job in before.state.jobs)
        if placed == before.placed and not is_live:
            raise InvalidEvent(f"there is no live job {event.job}")
        if placed == before.placed and isinstance(event, Finish):
            raise InvalidEvent(f"job {event.job} is not running, so it cannot finish")
        # A job in the last tick of its time is on its GPUs, but has left the specification's queue.
        state = self._step(before.state, event) if is_live else before.state
        actions = changes(before.placed, placed, set()) if isinstance(event, Cancel) else []
        return ServiceState(state, placed), actions


def _placed(moment: Moment, already: set[int]) -> tuple[Start, ...]:
    """A job starts once its grant is committed, and stays for as long as it holds its GPUs."""

    def start(job: Job) -> Start:
        nodes = tuple(leased(moment.view, job, moment.state.leases))
        return Start(job.id, sum(nodes) or job.need + job.extra, nodes)

    return tuple(
        start(job)
        for job in moment.holding
        if (job.id in already and job.running) or moment.is_in_force(job)
    )
