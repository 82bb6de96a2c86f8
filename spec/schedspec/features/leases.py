"""Grants of GPUs on nodes. Where workers can fail, a grant is a transaction among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from schedspec.features.nodes import Lease

if TYPE_CHECKING:
    from schedspec.records import State
    from schedspec.rules import Rules


@dataclass(frozen=True, kw_only=True)
class Leases:
    """How grants survive failures. Each switch is there to show what it prevents."""

    ticks: int = 1
    """How long a worker may be silent before its leases expire."""
    transactional: bool = True
    fencing: bool = True
    reconcile: bool = True


def issue(state: State, leases: Sequence[Lease], rules: Rules) -> State:
    if not rules.has_nodes:
        return state
    state = replace(state, leases=_in_order([*state.leases, *leases]))
    if rules.leases is None:
        return state
    # A worker that is given a job afresh stops any older copy of it.
    return replace(state, holds=tuple(hold for hold in state.holds if not covered(hold, leases)))


def revoke(state: State, jobs: Sequence[int], rules: Rules) -> State:
    """These jobs give up all their GPUs."""
    if not rules.has_nodes:
        return state
    return release(state, [lease for lease in state.leases if lease.job in jobs], rules)


def release(state: State, ended: Sequence[Lease], rules: Rules) -> State:
    """These leases end. A silent worker and a dead scheduler do not learn of it."""
    kept = tuple(lease for lease in state.leases if not covered(lease, ended))
    if rules.leases is None:
        return replace(state, leases=kept)
    heard = [lease for lease in ended if state.nodes[lease.node].up]
    holds = tuple(hold for hold in state.holds if not covered(hold, heard))
    return replace(state, leases=state.leases if state.crashed else kept, holds=holds)


def advance_grants(state: State, holders: Sequence[int], rules: Rules) -> State:
    """In each tick, one more worker of a gang sets GPUs aside. The last one commits them all."""
    if rules.leases is None or state.crashed:
        return state
    for job in holders:
        pending = [lease for lease in state.leases if lease.job == job and not lease.committed]
        if len(pending) == 0 or not all(state.nodes[lease.node].up for lease in pending):
            continue
        unprepared = [lease for lease in pending if not covered(lease, state.holds)]
        if len(unprepared) > 0:
            hold = replace(unprepared[0], committed=not rules.leases.transactional)
            state = replace(state, holds=_in_order([*state.holds, hold]))
        if len(unprepared) <= 1:
            leases, holds = _committed(state.leases, pending), _committed(state.holds, pending)
            state = replace(state, leases=leases, holds=holds)
    return state


def is_in_force(state: State, job: int) -> bool:
    """Whether the job's grant is committed, and all its workers answer."""
    leases = [lease for lease in state.leases if lease.job == job]
    return len(leases) > 0 and all(each.committed and state.nodes[each.node].up for each in leases)


def is_healthy(state: State) -> bool:
    return not state.crashed and all(node.up for node in state.nodes)


def covered(lease: Lease, others: Sequence[Lease]) -> bool:
    return any(other.job == lease.job and other.node == lease.node for other in others)


def _committed(leases: Sequence[Lease], gang: Sequence[Lease]) -> tuple[Lease, ...]:
    return tuple(replace(each, committed=True) if covered(each, gang) else each for each in leases)


def _in_order(leases: Sequence[Lease]) -> tuple[Lease, ...]:
    return tuple(sorted(leases, key=lambda lease: (lease.job, lease.node)))
