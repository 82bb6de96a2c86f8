"""The events that a scope allows, when each can happen, and what is assumed of them."""

from collections.abc import Callable

from schedspec.events import Cancel, Crash, Event, Fail, Finish, Recover, Return, Submit, Tick
from schedspec.features.leases import is_healthy
from schedspec.features.open_ended import UNKNOWN, can_finish, is_open_ended, is_round_over
from schedspec.machine import AgainAndAgain, Assumption, FinitelyOften
from schedspec.records import State
from schedspec.rules import Rules
from schedspec.scope import Scope
from schedspec.words import counted


def events_of(scope: Scope, rules: Rules) -> tuple[Event, ...]:
    events: list[Event] = [Tick(), *scope.requests]
    if any(map(is_open_ended, scope.requests)):
        events += [Finish(position=position) for position in range(scope.jobs)]
    if "cancel" in scope.events:
        events += map(Cancel, range(scope.jobs))
    if "fail" in scope.events:
        failing = sorted({*scope.failing}) or range(len(rules.nodes))
        events += [kind(node) for kind in (Fail, Return) for node in failing]
    if "crash" in scope.events:
        events += [Crash(), Recover()]
    return tuple(events)


def enabled_in(scope: Scope) -> Callable[[State, Event], bool]:
    limit, allow = scope.jobs, scope.allow

    def enabled(state: State, event: Event) -> bool:
        if isinstance(event, Submit):
            return len(state.jobs) < limit and (allow is None or allow(state, event))
        return can_happen(state, event)

    return enabled


def can_happen(state: State, event: Event) -> bool:
    if isinstance(event, Cancel):
        return event.job is None and 0 <= event.position < len(state.jobs)
    if isinstance(event, Finish):
        is_live = event.job is None and 0 <= event.position < len(state.jobs)
        return is_live and can_finish(state.jobs[event.position])
    if isinstance(event, Fail | Return):
        return state.nodes[event.node].up == isinstance(event, Fail)
    if isinstance(event, Crash | Recover):
        return state.crashed == isinstance(event, Recover)
    return True


def assumptions_of(scope: Scope) -> dict[str, Assumption]:
    assumed: dict[str, Assumption] = {}
    if any(request.duration == UNKNOWN for request in scope.requests):
        assumed["a job of unknown length ends if it keeps running"] = AgainAndAgain(is_round_over)
    if "fail" in scope.events or "crash" in scope.events:
        assumed |= _of_failures(scope)
    return assumed


def _of_failures(scope: Scope) -> dict[str, Assumption]:
    """With no assumption at all, failures could keep every job from ever doing any work."""
    calm = scope.calm
    if scope.failures == "recur":
        words = (
            f"again and again nothing is down for {counted(calm, 'tick')}{' in a row' * (calm > 1)}"
        )
        return {words: AgainAndAgain(lambda state: state.calm >= calm)}
    assumed: dict[str, Assumption] = {"failures stop in the end": FinitelyOften(is_failure)}
    if scope.failures == "stop":
        assumed["what fails comes back"] = AgainAndAgain(is_healthy)
    elif "crash" in scope.events:
        assumed["the scheduler comes back"] = AgainAndAgain(lambda state: not state.crashed)
    return assumed


def repairs_in(scope: Scope, rules: Rules) -> Callable[[Event], bool] | None:
    """The events that `deadlock-free` may count on."""
    if not (rules.open_ended or "fail" in scope.events or "crash" in scope.events):
        return None
    return _is_sure_repair if scope.failures == "last" else is_repair


def is_failure(event: Event) -> bool:
    return isinstance(event, Fail | Crash)


def is_repair(event: Event) -> bool:
    return isinstance(event, Return | Recover | Finish)


def _is_sure_repair(event: Event) -> bool:
    return isinstance(event, Recover | Finish)
