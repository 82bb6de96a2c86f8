"""The policy decides. A bad decision is refused, never mended."""

from collections.abc import Sequence
from dataclasses import replace

from schedspec.features.nodes import Lease
from schedspec.features.wake_ups import as_before, is_due, sleep
from schedspec.grants import NotLive, accept, grant
from schedspec.records import Decision, Job, MixedView, Policy, State, View
from schedspec.rules import Rules


def decide(state: State, policy: Policy, rules: Rules) -> tuple[State, list[int], Sequence[Lease]]:
    """The ids of the jobs that are to hold GPUs in the coming tick, and where they should go."""
    if not is_due(state, rules):
        return state, as_before(state, rules), ()
    view = view_of(state, rules)
    answer = policy(view) if state.memory is None else policy(view, memory=state.memory)
    run = answer.run if isinstance(answer, Decision) else answer
    if rules.resizes:
        jobs, chosen = grant(view, run, rules)
        state = replace(state, jobs=jobs)
    else:
        chosen = accept(view, rules.pinning, run)
    if not isinstance(answer, Decision):
        return sleep(state, 0, rules), chosen, ()
    # Each job looks through the leases, so a generator would serve only the first.
    places = tuple(answer.leases) if rules.has_nodes else ()
    # Such a lease would match no job, and the scheduler's own placement would be checked instead.
    if any(isinstance(lease.job, Job | str) for lease in places):
        raise NotLive("a lease takes the id of a job, as in Lease(job.id, node, gpus)")
    return sleep(_remember(state, answer), answer.wake_after, rules), chosen, places


def view_of(state: State, rules: Rules) -> View:
    view = View(state.gpus, state.jobs, rules.slots, rules.tenants)
    if rules.resources is not None or len(rules.gpu_kinds) > 0 or rules.elastic:
        mix = (rules.resources, rules.gpu_kinds, rules.elastic)
        view = MixedView(view.gpus, view.jobs, view.slots, view.tenants, (), (), *mix)
    if not rules.has_nodes:
        return view
    # A silent node's GPUs count only for as long as a lease on them stands.
    usable = sum(node.gpus for node in state.nodes if node.up)
    usable += sum(lease.gpus for lease in state.leases if not state.nodes[lease.node].up)
    return replace(view, gpus=usable, nodes=state.nodes, leases=state.leases)


def _remember(state: State, decision: Decision) -> State:
    if state.memory is None:
        if decision.memory is not None:
            raise TypeError("the policy returned a memory, but has no parameter `memory`")
        return state
    if decision.memory is None:
        return state
    return replace(state, memory=decision.memory)
