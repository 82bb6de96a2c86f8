"""The machines that `prove` tries to cover at once: any pool, any need and any duration."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from schedspec.environment import can_happen, events_of
from schedspec.events import ATTRIBUTES, Event, Submit
from schedspec.features.tenants import ROOT
from schedspec.grants import accept
from schedspec.machine import Family
from schedspec.premises import of_family
from schedspec.records import State
from schedspec.rules import Rules
from schedspec.scope import Scope
from schedspec.words import in_unit


def family_of(
    initial: State, scope: Scope, rules: Rules, premises: str
) -> Family[State, Event] | None:
    """None where the model fixes sizes, as nodes and kinds of job do."""
    if rules.has_nodes or scope.kinds or scope.allow is not None or rules.has_speeds:
        return None
    memory, notes, overruns, rejects = initial.memory, initial.notes, scope.overruns, rules.rejects
    least = max(sum(tenant.guarantee for tenant in rules.tenants if tenant.parent == ROOT), 1)
    kinds = tuple(dict.fromkeys(map(type, events_of(scope, rules))))
    open_ended = tuple(duration for duration in scope.columns["durations"] if duration < 0)
    others = [each for each in ATTRIBUTES if each.name not in ("need", "duration")]
    is_listed = _all_among([(each.name, scope.columns[each.plural]) for each in others])

    def is_empty_pool(state: State) -> bool:
        is_empty = len(state.jobs) == 0 and state.next_id == 0 and state.wake_in == 0
        is_fresh = state.memory == memory and state.notes == notes and not state.crashed
        return state.gpus >= least and is_empty and is_fresh

    def fits_pool(state: State, event: Event) -> bool:
        if not isinstance(event, Submit):
            return isinstance(event, kinds) and can_happen(state, event)
        return (
            event.need >= 1
            and (rejects or event.need <= state.gpus)
            and (event.duration >= 1 or event.duration in open_ended)
            and (overruns or not 0 < event.estimate < event.duration)
            and is_listed(event)
        )

    return Family(
        starts=is_empty_pool,
        enabled=fits_pool,
        scope=in_unit(of_family(scope, rules, least) + premises, rules.unit),
        accepts=accept,
        is_elaborate=rules.can_stall or rules.eviction_delay > 0,
    )


def _all_among(columns: list[tuple[str, tuple[Any, ...]]]) -> Callable[[Submit], bool]:
    """Whether each named attribute has one of its values. Halves keep the calls shallow."""
    if len(columns) == 1:
        value_in, values = attrgetter(columns[0][0]), columns[0][1]
        return lambda request: value_in(request) in values
    front, back = _all_among(columns[: len(columns) // 2]), _all_among(columns[len(columns) // 2 :])
    return lambda request: front(request) and back(request)
