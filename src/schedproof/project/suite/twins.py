"""A policy that keeps state on its object, as a function whose memory is plain data.

The machine that CPython runs holds the object frozen, which cannot be compiled. Its twins can.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.objects.trial import trial_of
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.records import within
from schedproof.kernel.python.snapshots import Restore, Snapshot
from schedproof.project.suite.stateful import keeper_in
from schedspec import Decision, Job, Machine, Policy, View

_restore = Restore()


class Twins(NamedTuple):
    """Each has the runs of the frozen machine, wherever its compiled code does not give up."""

    to_search: Machine[Any, Any]
    """It forgets what a table holds about jobs that have left, so that its states repeat."""
    to_prove: Machine[Any, Any]


def twins_of(policy: Any, kept: Policy, frozen: Machine[Any, Any]) -> list[Policy]:
    """The policies of the `Twins`, or none if the object holds what no snapshot can."""
    own = policy.func if type(policy) is partial else policy
    keeper = keeper_in(kept)
    if type(own) is FunctionType or keeper is None:
        return [policy, policy]  # Its memory is plain data already.
    if type(own) is partial or (own is not policy and policy.args):
        return []
    method, subject = keeper.entries[0], own.__self__ if type(own) is MethodType else own
    call = partial(method, **(policy.keywords if own is not policy else {}))
    memory = inspect.signature(policy).parameters.get("memory")
    shared = Lasting(HiddenInputScan((call, keeper.code))).objects.values()
    try:
        return [
            _twin(call, snapshot, snapshot.first((subject, memory and memory.default), shared))
            for snapshot in (Snapshot(_tables_by_id(frozen)), Snapshot())
        ]
    except (Unsupported, MachineFault, RecursionError):
        return []


def _tables_by_id(frozen: Machine[Any, Any]) -> frozenset[str]:
    """Those from which a short run drops an entry."""
    parts = (part for state, _ in trial_of(frozen) for part in within(state))
    return frozenset(p[1] for p in parts if type(p) is tuple and p[:1] == ("forgetful",))


def _twin(call: Callable[..., Any], snapshot: Snapshot, first: Any) -> Policy:
    def policy(view: View, *, memory: Any = first) -> Decision:
        subject, recalled = _restore(memory, tuple([job.id for job in view.jobs]))
        answer = call(subject, view) if recalled is None else call(subject, view, memory=recalled)
        decision = answer if isinstance(answer, Decision) else Decision(answer)
        if decision.memory is not None:
            if recalled is None:
                raise TypeError("the policy returned a memory, but has no parameter `memory`")
            recalled = decision.memory
        run: Any = decision.run
        # A generator runs the policy's code, which may yet change the object.
        run = run if run is None or isinstance(run, Job) else list(run)
        leases = tuple(decision.leases)
        return replace(decision, run=run, leases=leases, memory=snapshot((subject, recalled)))

    return policy
