"""The policy decides. A bad decision is refused, never mended."""

from collections.abc import Sequence
from dataclasses import replace

from schedspec.grants import accept, grant, keep_pinned
from schedspec.records import Decision, Lease, Policy, State, View
from schedspec.rules import Decisions, Rules


def decide(state: State, policy: Policy, rules: Rules) -> tuple[State, list[int], Sequence[Lease]]:
    """The ids of the jobs that are to hold GPUs in the coming tick, and where they should go."""
    if not is_due(state, rules):
        return state, _as_before(state, rules), ()
    view = view_of(state, rules)
    answer = policy(view) if state.memory is None else policy(view, memory=state.memory)
    run = answer.run if isinstance(answer, Decision) else answer
    if rules.partial_grants:
        jobs, chosen = grant(view, run)
        state = replace(state, jobs=jobs)
        if rules.pinning:
            keep_pinned(view.jobs, jobs, chosen)
    else:
        chosen = accept(view, rules.pinning, run)
    if not isinstance(answer, Decision):
        return _sleep(state, 0, rules), chosen, ()
    return _sleep(_remember(state, answer), answer.wake_after, rules), chosen, answer.leases


def view_of(state: State, rules: Rules) -> View:
    if not rules.has_nodes:
        return View(state.gpus, state.jobs, rules.slots, rules.tenants)
    # A silent node's GPUs count only for as long as a lease on them stands.
    usable = sum(node.gpus for node in state.nodes if node.up)
    usable += sum(lease.gpus for lease in state.leases if not state.nodes[lease.node].up)
    return View(usable, state.jobs, rules.slots, rules.tenants, state.nodes, state.leases)


def is_due(state: State, rules: Rules) -> bool:
    if rules.leases is not None and state.crashed:
        return False
    return rules.decisions is Decisions.TICKS or state.wake_in == 0


def _as_before(state: State, rules: Rules) -> list[int]:
    """The last decision stands. Jobs that had their host slots come first, and so keep them."""
    chosen = [job for job in state.jobs if job.running or (job.nominated and not state.crashed)]
    if rules.slots > 0:
        chosen = sorted(chosen, key=lambda job: job.stalled)
    return [job.id for job in chosen]


def _remember(state: State, decision: Decision) -> State:
    if state.memory is None:
        if decision.memory is not None:
            raise TypeError("the policy returned a memory, but has no parameter `memory`")
        return state
    if decision.memory is None:
        return state
    return replace(state, memory=decision.memory)


def _sleep(state: State, wake_after: int, rules: Rules) -> State:
    if wake_after < 0:
        raise ValueError(f"the policy asked to wake after {wake_after} ticks")
    if rules.decisions is Decisions.TICKS:
        return state
    return replace(state, wake_in=wake_after or rules.poll or -1)
