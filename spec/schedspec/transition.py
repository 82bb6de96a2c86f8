"""The scheduler's one transition function."""

from schedspec.arrival import admit, depart
from schedspec.decision import decide
from schedspec.events import Cancel, Event, Finish, Submit, Tick
from schedspec.features.failures import disturb, expire
from schedspec.features.kinds import nodes_of
from schedspec.features.leases import advance_grants
from schedspec.features.nodes import Node
from schedspec.features.wake_ups import Decisions, is_due
from schedspec.handover import evict, start
from schedspec.machine import default_of
from schedspec.moment import Moment, Watch
from schedspec.policies import fcfs
from schedspec.progress import able_to_work, elapse
from schedspec.records import Policy, State
from schedspec.rules import PLAIN, Rules


def initial_state(gpus: int, *, policy: Policy = fcfs, rules: Rules = PLAIN) -> State:
    """An empty system. A policy's memory starts as the default of its parameter `memory`."""
    memory = default_of(policy, "memory")
    if memory and memory[0] is None:
        raise ValueError("the policy's `memory` needs a default other than None, such as 0 or ()")
    if rules.has_nodes and sum(rules.nodes) != gpus:
        raise ValueError(f"the nodes have {sum(rules.nodes)} GPUs in all, and not {gpus}")
    if rules.leases is not None and not rules.has_nodes:
        raise ValueError("leases need nodes")
    nodes = nodes_of(rules) if rules.gpu_kinds else tuple(Node(size) for size in rules.nodes)
    return State(gpus, nodes=nodes, memory=memory[0] if memory else None)


def step(
    state: State,
    event: Event,
    *,
    policy: Policy = fcfs,
    rules: Rules = PLAIN,
    watch: Watch | None = None,
) -> State:
    """The state after `event`. Raises what the policy raises, or a refusal of its decision."""
    if isinstance(event, Submit):
        return admit(state, event, rules)
    if isinstance(event, Cancel | Finish):
        return depart(state, event, rules)
    if not isinstance(event, Tick):
        return disturb(state, event, rules)
    planned, holders = schedule(state, policy, rules)
    working = able_to_work(planned, holders, rules)
    after = elapse(planned, holders, working, rules)
    if watch is None:
        return after
    return watch(Moment(state, planned, holders, working, after, rules))


def schedule(state: State, policy: Policy, rules: Rules) -> tuple[State, list[int]]:
    """The first half of a tick. Gives the ids of the jobs that hold GPUs, in the policy's order."""
    state = expire(state, rules)
    is_asked = rules.decisions is Decisions.TICKS or is_due(state, rules)
    state, chosen, places = decide(state, policy, rules)
    state = evict(state, chosen, rules)
    state, holders = start(state, chosen, places, rules, is_asked=is_asked)
    return advance_grants(state, holders, rules), holders
