"""One policy held against another. This is in the compiled subset, so every engine checks it."""

from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

from schedspec import Breach, Decision, Grant, Job, Lease, Monitor, Policy, View
from schedspec.features.wake_ups import Decisions
from schedspec.moment import ignore
from schedspec.rules import Rules


class Differs(Breach):
    """`Differs(words, *ids, decision)`. Only the story gets to see that decision."""

    @property
    def jobs(self) -> tuple[int, ...]:
        return self.args[1:-1]

    @property
    def decision(self) -> Any:
        return self.args[-1]


@dataclass(frozen=True)
class _Words:
    more: str
    less: str
    runs: str
    waits: str
    placed: str
    order: str
    starts: str
    wakes: str


def conforming(
    policy: Policy, other: Policy, name: str, rules: Rules, *, is_heeded: bool = True
) -> tuple[Policy, Monitor]:
    """`policy`, made to raise where `other` would decide otherwise, and the property for that.

    Unless that `is_heeded`, a difference ends no run. The states stay the same, so traces replay.
    """
    who = name.replace("{", "{{").replace("}", "}}")
    words = _Words(
        more=f"{{}} gets more GPUs than {who} would give it",
        less=f"{{}} gets fewer GPUs than {who} would give it",
        runs=f"the policy runs {{}}, and {who} would not",
        waits=f"the policy does not run {{}}, and {who} would",
        placed=f"{{}} is placed on other nodes than {who} would choose",
        order=f"the chosen jobs get their host slots in another order than under {who}",
        starts=f"the jobs that are to start get their GPUs in another order than under {who}",
        wakes=f"the policy asks to be woken at another time than {who} would",
    )
    memories = _first_memory(policy), _first_memory(other)
    parts: dict[str, Any] = {"policy": policy, "other": other, "words": words, "rules": rules}
    both = partial(_forgetful, **parts) if is_heeded else policy
    if memories != (None, None):
        both = partial(_remembering, **parts, is_heeded=is_heeded, memory=memories)
    # Decisions are compared as they are made, on the very view that the policy saw.
    return both, Monitor(Differs, ignore, terms=f"is checked against {name}")


def own_policy(policy: Any) -> Any:
    """The model's policy, without what `conforming` put around it."""
    is_wrapped = isinstance(policy, partial) and policy.func in (_forgetful, _remembering)
    return policy.keywords["policy"] if is_wrapped else policy


def _first_memory(policy: Policy) -> Any:
    memory = signature(policy).parameters.get("memory")
    if memory is not None and (memory.default is memory.empty or memory.default is None):
        raise ValueError("a policy's `memory` needs a default other than None, such as 0 or ()")
    return None if memory is None else memory.default


def _forgetful(
    view: View, *, policy: Policy, other: Policy, words: _Words, rules: Rules
) -> Decision:
    ours = _decision(policy, view, None)
    _compare(view, ours, _decision(other, view, None), words, rules)
    return ours


def _remembering(
    view: View,
    *,
    policy: Policy,
    other: Policy,
    words: _Words,
    rules: Rules,
    is_heeded: bool,
    memory: Any,
) -> Decision:
    ours, theirs = _decision(policy, view, memory[0]), _decision(other, view, memory[1])
    if is_heeded:
        _compare(view, ours, theirs, words, rules)
    kept = _next(memory[0], ours), _next(memory[1], theirs)
    return Decision(ours.run, kept, ours.wake_after, ours.leases)


def _decision(policy: Policy, view: View, memory: Any) -> Decision:
    answer = policy(view) if memory is None else policy(view, memory=memory)
    if isinstance(answer, Decision):
        return Decision(list(answer.run), answer.memory, answer.wake_after, list(answer.leases))
    return Decision(list(answer))


def _next(memory: Any, decision: Decision) -> Any:
    if decision.memory is None:
        return memory
    if memory is None:
        raise TypeError("a policy returned a memory, but has no parameter `memory`")
    return decision.memory


def _compare(view: View, ours: Decision, theirs: Decision, words: _Words, rules: Rules) -> None:
    for job in view.jobs:
        given, due = _share(job, ours), _share(job, theirs)
        if given > due:
            raise Differs(words.runs if given == job.need else words.more, job.id, ours)
        if given < due:
            raise Differs(words.waits if due == job.need else words.less, job.id, ours)
    for one, another in ((ours, theirs), (theirs, ours)):
        for lease in one.leases:
            if _times(lease, one) != _times(lease, another):
                raise Differs(words.placed, lease.job, ours)
    if view.slots > 0 and _order(ours) != _order(theirs):
        raise Differs(words.order, ours)
    # Where a chosen job may find no room, or a choice of nodes, the first has first pick.
    has_picks = rules.eviction_delay > 0 or rules.has_nodes
    if has_picks and _starting(view, ours, rules) != _starting(view, theirs, rules):
        raise Differs(words.starts, ours)
    if rules.decisions is Decisions.EVENTS and ours.wake_after != theirs.wake_after:
        raise Differs(words.wakes, ours)


def _share(job: Job, decision: Decision) -> int:
    """As in the machine, the largest counts of a job that is named twice."""
    share = 0
    for item in decision.run:
        if isinstance(item, Grant):
            if item.job.id == job.id:
                share = max(share, item.gpus)
        elif item.id == job.id:
            share = max(share, job.need)
    return share


def _order(decision: Decision) -> list[int]:
    return [item.job.id if isinstance(item, Grant) else item.id for item in decision.run]


def _starting(view: View, decision: Decision, rules: Rules) -> list[int]:
    """The jobs that take GPUs. A running one does if it grows or moves."""
    running = [job.id for job in view.jobs if job.running]
    if rules.reshapes:
        takers = [job.id for job in view.jobs if _share(job, decision) > job.gpus]
        takers += [lease.job for lease in decision.leases]
        running = [each for each in running if each not in takers]
    return [chosen for chosen in _order(decision) if chosen not in running]


def _times(lease: Lease, decision: Decision) -> int:
    """A lease that is named twice asks for twice the GPUs."""
    return len([other for other in decision.leases if other == lease])
