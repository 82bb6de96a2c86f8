"""The whole model of Kueue, for a given few workloads that never finish."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from schedspec import Machine, NeverSpins
from schedspec.kueue import cohort_machine
from schedspec.kueue.properties import LIVELOCK, comes_or_goes, evicts
from schedspec.kueue.records import Cycle, Event, Phase, Release, State, Submit


def roster(
    *,
    queues: Mapping[str, Any],
    workloads: Sequence[Mapping[str, Any]],
    any_order: bool,
    **cohort: Any,
) -> Machine[State, Event]:
    """Each of `workloads` has a `queue`, a `need` and a `priority`, and no two are alike.

    `no-ping-pong` says that workloads of the last queue cannot be evicted for ever.
    """
    asks = [Submit(list(queues).index(w["queue"]), w["need"], w["priority"]) for w in workloads]
    machine = cohort_machine(
        queues={
            name: {**settings, "needs": [w["need"] for w in workloads if w["queue"] == name]}
            for name, settings in queues.items()
        },
        workloads=len(asks),
        priorities=[ask.priority for ask in asks],
        **cohort,
    )
    may_happen, last = machine.enabled, len(queues) - 1

    def last_is_evicted(before: State, after: State) -> bool:
        return evicts(before, State(tuple([w for w in after.workloads if w.queue == last])))

    def enabled(state: State, event: Event) -> bool:
        if not may_happen(state, event):
            return False
        if isinstance(event, Release):
            return any(w.turn == event.turn and w.phase is Phase.EXITING for w in state.workloads)
        if isinstance(event, Submit):
            return event not in [Submit(w.queue, w.need, w.priority) for w in state.workloads]
        return True

    listed = ", ".join(
        f"{w['need']} at priority {w['priority']} in {w['queue']}" for w in workloads
    )
    order = "arriving at any time" if any_order else "arriving in this order, a cycle apart"
    opening = [event for ask in asks for event in (Cycle(), ask)]
    others = [each for each in machine.events if not isinstance(each, Submit)]
    return replace(
        machine,
        initial=machine.initial if any_order else reduce(machine.step, opening, machine.initial),
        events=(*others, *asks) if any_order else tuple(others),
        enabled=enabled,
        properties={
            LIVELOCK: machine.properties[LIVELOCK],
            "no-ping-pong": NeverSpins(churn=last_is_evicted, progress=comes_or_goes),
        },
        scope=f"{machine.scope.partition(', at most')[0]}, endless workloads of {listed}, {order}",
    )
