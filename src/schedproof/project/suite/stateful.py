"""A policy that keeps state on its object, or ids and counters in its memory, made searchable."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault, NotDeterministic, is_reference
from schedproof.kernel.cpython.finite_system import SET_ORDER
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.objects.keeper import Keeper
from schedproof.kernel.cpython.objects.kinds import CannotKeep
from schedproof.kernel.cpython.objects.serials import tagged, untagged
from schedproof.kernel.cpython.objects.trial import Counters, counters_of, trial_of
from schedproof.kernel.cpython.structure import exact, leaves
from schedproof.kernel.ir.records import within
from schedspec import Decision, Grant, Job, Lease, Machine, Policy, State, View
from schedspec.policies import fcfs

Build = Callable[[Policy], Machine[Any, Any]]


@dataclass
class Kept:
    """All that lasts from one call to the next."""

    policy: Policy
    memory: Any


def with_object_kept(policy: Policy, build: Build, checks: object = ()) -> Policy:
    """One whose object does not change is given back as it is, so that it may be compiled.

    That is a guess. If it misses a change, `purity` objects. Raises `CannotKeep`.
    """
    own = _unbound(policy)
    entry = own.__func__ if isinstance(own, MethodType) else type(own).__call__
    if not isinstance(entry, FunctionType) or type(own).__module__.startswith("schedproof."):
        return policy
    kept = partial(_kept, policy, entry, checks, heeds_order(build))
    try:
        plain = kept({})
    except CannotKeep:
        return policy  # `purity` objects if it changes
    if HiddenInputScan(plain).complaints:
        return plain
    try:
        if not HiddenInputScan(policy).complaints and not _changes(build(plain)):
            return policy
        return kept(counters_of(lambda counters: build(kept(counters))))
    except MachineFault:
        return plain  # The engines will say what is wrong.


def with_memory_kept(policy: Policy, build: Build, checks: object = ()) -> Policy:
    """For a function whose memory has floats, unmarked ids or unmarked endless counters."""
    own = _unbound(policy)
    if not isinstance(own, FunctionType) or is_reference(own.__code__.co_filename):
        return policy
    if keeper_in(policy) or "memory" not in inspect.signature(policy).parameters:
        return policy
    if HiddenInputScan(policy).complaints or _has_marks(build(policy).initial.memory):
        return policy
    kept = partial(_kept, policy, own, checks, heeds_order(build))
    with suppress(MachineFault):  # The engines will say what is wrong.
        plain = kept({})
        try:
            counters = counters_of(lambda counters: build(kept(counters)))
        except NotDeterministic:
            return plain  # The trial has made the change, so only this keeper can still see it.
        # Floats seldom repeat, and only a kept memory can be named as the cause.
        has_floats = any(type(part) is float for part in within(build(policy).initial.memory))
        if counters or has_floats or _holds_ids(build(plain)):
            return kept(counters)
    return policy


def is_reached_by(checks: object, policy: Policy) -> bool:
    """Whether they name the policy's own object, of which only copies are called."""
    own = _unbound(policy)
    subject = own.__self__ if isinstance(own, MethodType) else own
    return id(subject) in Lasting(HiddenInputScan(checks)).objects


def _unbound(policy: Any) -> Any:
    return _unbound(policy.func) if isinstance(policy, partial) else policy


def heeds_order(build: Build) -> bool:
    """Whether the machine does otherwise if a policy lists the same jobs in another order."""
    step = build(fcfs).step
    assert isinstance(step, partial)
    rules = step.keywords["rules"]
    return bool(rules.slots or rules.eviction_delay or rules.has_nodes)


def _kept(
    policy: Policy, entry: FunctionType, checks: object, needs_order: bool, counters: Counters
) -> Policy:
    memory = inspect.signature(policy).parameters.get("memory")
    if memory and (memory.default is memory.empty or memory.default is None):
        raise CannotKeep("the policy's `memory` has no default")
    keeper = Keeper(Kept(policy, memory and memory.default), [entry], counters, checks)
    return as_policy(partial(_decide, needs_order=needs_order), keeper, keeper.initial)


def as_policy(
    decide: Callable[[Keeper, View, Any], Decision], keeper: Keeper, first: Any
) -> Policy:
    """The scans do not look into this tool's objects, so the user's code is an argument too."""

    def policy(keeper: Keeper, code: object, view: View, *, memory: Any = first) -> Decision:
        return decide(keeper, view, memory)

    # Stories and reports point at what is wrapped.
    vars(policy).update(__signature__=inspect.signature(policy), __wrapped__=keeper.entries[0])
    return partial(policy, keeper, keeper.code)


def keeper_in(policy: object) -> Keeper | None:
    first = policy.args[0] if isinstance(policy, partial) and policy.args else None
    return first if isinstance(first, Keeper) else None


def _decide(keeper: Keeper, view: View, memory: Any, *, needs_order: bool) -> Decision:
    def ask(kept: Kept) -> Decision:
        recalled = {} if kept.memory is None else {"memory": kept.memory}
        answer: Any = kept.policy(with_tags(view), **recalled)
        decision = answer if isinstance(answer, Decision) else Decision(answer)
        if decision.memory is not None:
            if kept.memory is None:
                raise TypeError("the policy returned a memory, but has no parameter `memory`")
            kept.memory = decision.memory
        if needs_order:
            refuse_set(decision.run)
        leases = [replace(lease, job=untagged(lease.job)) for lease in decision.leases]
        # A generator runs the policy's code, which may yet change the object.
        return replace(decision, run=_without_tags(decision.run), leases=leases)

    decision, after = keeper.call(memory, ask, ids_in(view))
    return replace(decision, memory=after)


def ids_in(view: View | State) -> list[Any]:
    return [*(job.id for job in view.jobs), *(lease.job for lease in view.leases)]


def with_tag(job: Job) -> Job:
    return replace(job, id=tagged(job.id))


def with_tags(view: Any) -> Any:
    """Of a view or a state."""
    leases = tuple(Lease(tagged(e.job), e.node, e.gpus, e.committed) for e in view.leases)
    return replace(view, jobs=tuple(map(with_tag, view.jobs)), leases=leases)


def _without_tags(run: Any) -> Any:
    """What is no list of jobs is left for the machine to refuse."""
    return list(map(_untagged, in_sequence(run))) if isinstance(run, Iterable) else run


def _untagged(item: Any) -> Any:
    if isinstance(item, Grant):
        return replace(item, job=_untagged(item.job))
    return replace(item, id=untagged(item.id)) if isinstance(item, Job) else item


def refuse_set(answer: object) -> None:
    if isinstance(answer, set | frozenset) and len(answer) > 1:
        raise NotDeterministic(SET_ORDER)


def in_sequence(answer: Iterable[Any]) -> list[Any]:
    """The order of a set is no choice of the scheduler's, so that of arrival takes its place."""
    if not isinstance(answer, set | frozenset):
        return list(answer)
    jobs = {item: item.job if isinstance(item, Grant) else item for item in answer}
    return sorted(answer, key=lambda item: jobs[item].id if type(jobs[item]) is Job else item)


def _changes(machine: Machine[Any, Any]) -> bool:
    def of_object(state: Any) -> object:
        return exact(state.memory.value[2].policy)

    return any(of_object(state) != of_object(machine.initial) for state, _ in trial_of(machine))


def _has_marks(memory: Any) -> bool:
    return any(slot.role in ("serial", "counter") for _, slot in leaves(memory))


def _holds_ids(machine: Machine[Any, Any]) -> bool:
    states: list[Any] = [state for state, _ in trial_of(machine)]
    return any(_has_marks(state.memory) for state in states)
