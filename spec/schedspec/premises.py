"""A scope and its rules, in the words that are printed with each verdict."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from schedspec.records import Layout
from schedspec.rules import Admission, Decisions, Leases, Preemption, Rules
from schedspec.scope import Kind, Scope
from schedspec.words import braced, counted

_USUAL = Kind().columns
_SINGULAR = {"priorities": "priority", "slots": "host slots"}
_ZERO_MEANS = {"estimates": ("exact estimates", "exact"), "deadlines": ("no deadline", "none")}
_DISTURBANCES = {
    "cancel": "owners cancel jobs",
    "fail": "workers fail",
    "crash": "the scheduler crashes",
}


def of_scope(gpus: int, scope: Scope, rules: Rules) -> str:
    kinds = scope.kinds or [scope]
    named = _named_traits(kinds, rules)
    each = [", ".join([_sizes(kind), *_traits(kind, named)]) for kind in kinds]
    asks = " or ".join(f"({kind})" for kind in each) if scope.kinds else each[0]
    size = f"{counted(gpus, 'GPU')}, at most {counted(scope.jobs, 'live job')}"
    return ", ".join([size, asks, *_environment(scope)])


def of_family(scope: Scope, rules: Rules, least_gpus: int) -> str:
    gpus = "any number of GPUs" + f" from {least_gpus:,} up" * (least_gpus > 1)
    need = "any need" if rules.rejects else "any need that fits them"
    traits = [*_traits(scope, _named_traits([scope], rules)), *_environment(scope)]
    return ", ".join([gpus, need, "any duration", *traits])


def of_rules(rules: Rules) -> list[str]:
    between_events = f", and every {counted(rules.poll, 'tick')}" if rules.poll else ""
    clauses = {
        "preempted jobs restart": rules.preemption is Preemption.RESTART,
        f"checkpoints every {counted(rules.checkpoint_every, 'tick')}": (
            rules.preemption is Preemption.CHECKPOINT
        ),
        f"preemption costs {counted(rules.preemption_cost, 'tick')}": rules.preemption_cost,
        f"eviction takes {counted(rules.eviction_delay, 'tick')}": rules.eviction_delay,
        f"a pool of {counted(rules.slots, 'host slot')}": rules.slots,
        "oversized jobs rejected": rules.rejects,
        "partial grants": rules.partial_grants,
        f"weights {_by_index([t.weight for t in rules.tenants])}": rules.tenants,
        f"guarantees {_by_index([t.guarantee for t in rules.tenants])}": any(
            tenant.guarantee for tenant in rules.tenants
        ),
        f"nodes of {_by_index(rules.nodes)} GPUs": rules.nodes,
        f"decisions at events{between_events}": rules.decisions is Decisions.EVENTS,
    }
    said = [clause for clause, applies in clauses.items() if applies]
    return [*said, *_admission(rules.admission), *_leases(rules.leases)]


def _as_set(values: Sequence[Any]) -> str:
    if len(values) > 4 and all(b - a == 1 for a, b in pairwise(values)):
        return f"{values[0]} to {values[-1]}"
    return braced(v.value if isinstance(v, Layout) else v for v in values)


def of_values(name: str, values: Sequence[Any]) -> str:
    if name == "pinned":
        return "pinned or not" if len(values) > 1 else "pinned" if values[0] else "not pinned"
    if name in _ZERO_MEANS and 0 in values:
        alone, beside = _ZERO_MEANS[name]
        rest = [value for value in values if value]
        return f"{of_values(name, rest)} or {beside}" if rest else alone
    if len(values) > 1:
        return f"{'host slots' if name == 'slots' else name} {_as_set(values)}"
    return f"{_SINGULAR.get(name, name[:-1])} {_as_set(values)[1:-1]}"


def _sizes(kind: Kind) -> str:
    return f"needs {_as_set(kind.columns['needs'])}, durations {_as_set(kind.columns['durations'])}"


def _named_traits(kinds: Sequence[Kind], rules: Rules) -> set[str]:
    """Where one kind or the machine offers a choice, silence would read as any value."""
    offered = {
        "priorities": True,
        "tenants": len(rules.tenants) > 1,
        "layouts": len(rules.nodes) > 1,
        "slots": rules.slots,
        "pinned": rules.pinning,
    }
    return {
        name
        for name, usual in _USUAL.items()
        if usual and (offered.get(name) or any(kind.columns[name] != usual for kind in kinds))
    }


def _traits(kind: Kind, named: set[str]) -> list[str]:
    return [of_values(name, values) for name, values in kind.columns.items() if name in named]


def _environment(scope: Scope) -> list[str]:
    clauses = [_DISTURBANCES[event] for event in scope.events]
    if not scope.overruns:
        clauses.append("no job overruns its estimate")
    if scope.allow is not None:
        clauses.append(f"only arrivals that {getattr(scope.allow, '__name__', 'a rule')} allows")
    return clauses


def _admission(admission: Admission | None) -> list[str]:
    if admission is None:
        return []
    clauses = [f"jobs of over {counted(admission.longest, 'tick')} rejected or stopped"]
    for queue in admission.queues:
        if queue.limit is not None:
            clauses.append(f"at most {queue.limit} waiting at priority {queue.priority}")
        if queue.promise is not None:
            clauses.append(f"promises of up to {queue.promise} at priority {queue.priority}")
    return [*clauses, *([f"a margin of {admission.margin}"] if admission.margin else [])]


def _leases(leases: Leases | None) -> list[str]:
    if leases is None:
        return []
    switches = {
        "no transactions": leases.transactional,
        "no fencing": leases.fencing,
        "no reconciliation": leases.reconcile,
    }
    return [f"leases of {counted(leases.ticks, 'tick')}", *(s for s in switches if not switches[s])]


def _by_index(values: Sequence[int]) -> str:
    return "(" + ", ".join(map(str, values)) + ")"
