"""A scope and its rules, in the words that are printed with each verdict."""

from collections.abc import Sequence
from enum import Enum
from itertools import pairwise
from typing import Any

from schedspec.events import ATTRIBUTES
from schedspec.features.leases import Leases
from schedspec.features.preemption import Preemption
from schedspec.features.tenants import ROOT, name_of
from schedspec.features.wake_ups import Decisions
from schedspec.named import in_words
from schedspec.rules import PLAIN, Rules
from schedspec.scope import Kind, Scope
from schedspec.words import braced, counted, listed, plural

_BY_PLURAL = {attribute.plural: attribute for attribute in ATTRIBUTES}
_SIZES = ("needs", "durations")
_DISTURBANCES = {
    "cancel": "owners cancel jobs",
    "fail": "workers fail",
    "crash": "the scheduler crashes",
}


def of_scope(gpus: int, scope: Scope, rules: Rules) -> str:
    kinds = scope.kinds or [scope]
    named = _named_traits(kinds, rules)
    each = [", ".join([_sizes(kind), *_traits(kind, named, rules)]) for kind in kinds]
    asks = " or ".join(f"({kind})" for kind in each) if scope.kinds else each[0]
    size = f"{counted(gpus, 'GPU')}, at most {counted(scope.jobs, 'live job')}"
    return ", ".join([size, asks, *_environment(scope)])


def of_family(scope: Scope, rules: Rules, least_gpus: int) -> str:
    gpus = "any number of GPUs" + f" from {least_gpus:,} up" * (least_gpus > 1)
    need = "any need" if rules.rejects else "any need that fits them"
    traits = [*_traits(scope, _named_traits([scope], rules), rules), *_environment(scope)]
    words = _BY_PLURAL["durations"].words
    duration = " or ".join(["any duration", *(w for w in words if words[w] in scope.durations)])
    return ", ".join([gpus, need, duration, *traits])


def of_rules(rules: Rules) -> list[str]:
    between_events = f", and every {counted(rules.poll, 'tick')}" if rules.poll else ""
    clauses = {
        "preempted jobs restart": rules.preemption is Preemption.RESTART,
        f"checkpoints every {_work(rules.checkpoint_every, rules)}": (
            rules.preemption is Preemption.CHECKPOINT
        ),
        f"preemption costs {counted(rules.preemption_cost, 'tick')}": rules.preemption_cost,
        f"eviction takes {counted(rules.eviction_delay, 'tick')}": rules.eviction_delay,
        f"a pool of {counted(rules.slots, 'host slot')}": rules.slots,
        "oversized jobs rejected": rules.rejects,
        "partial grants": rules.partial_grants,
        f"a cluster with {rules.resources and in_words(rules.resources)}": rules.resources,
        f"weights {_by_index(_weights(rules))}": rules.tenants,
        f"guarantees {_by_index([t.guarantee for t in rules.tenants])}": any(
            tenant.guarantee for tenant in rules.tenants
        ),
        f"nodes of {_by_index(rules.nodes)} GPUs": rules.nodes,
        listed(
            (
                f"{kind.gpus:,} of kind {kind.name} at speed {kind.speed}"
                for kind in rules.gpu_kinds
            ),
            most=len(rules.gpu_kinds),
        ): rules.gpu_kinds,
        f"work by size {_by_index(rules.speedups)}": rules.speedups,
        f"decisions at events{between_events}": rules.decisions is Decisions.EVENTS,
    }
    said = [clause for clause, applies in clauses.items() if applies]
    return [*said, *_admission(rules), *_leases(rules.leases)]


def of_values(name: str, values: Sequence[Any], rules: Rules = PLAIN) -> str:
    """`name` is the plural of an attribute."""
    attribute = _BY_PLURAL[name]
    one, several = attribute.nouns or (name.removesuffix("s"), name)
    if isinstance(attribute.default, bool):
        return f"{name} or not" if len(values) > 1 else name if values[0] else f"not {name}"
    if attribute.usual and attribute.default in values:
        alone, beside = attribute.usual
        rest = [value for value in values if value != attribute.default]
        return f"{of_values(name, rest)} or {beside}" if rest else alone
    if name == "tenants" and any(tenant.name for tenant in rules.tenants):
        values = [name_of(rules.tenants, index) for index in values]
    shown = _as_set(name, values)
    return f"{several} {shown}" if len(values) > 1 else f"{one} {shown[1:-1]}"


def _as_set(name: str, values: Sequence[Any]) -> str:
    words = [word for word, value in _BY_PLURAL[name].words.items() if value in values]
    values = [value for value in values if value not in _BY_PLURAL[name].words.values()]
    is_long = len(values) > 4 and all(type(value) is int for value in values)
    if is_long and all(b - a == 1 for a, b in pairwise(values)):
        return " or ".join([f"{values[0]} to {values[-1]}", *words])
    return braced([*map(_shown, values), *words])


def _shown(value: Any) -> object:
    if isinstance(value, tuple):
        return f"({in_words(value)})"
    return value.value if isinstance(value, Enum) else value


def _sizes(kind: Kind) -> str:
    return ", ".join(f"{name} {_as_set(name, kind.columns[name])}" for name in _SIZES)


def _named_traits(kinds: Sequence[Kind], rules: Rules) -> set[str]:
    """Where one kind or the machine offers a choice, silence would read as any value."""
    return {
        name
        for name, attribute in _BY_PLURAL.items()
        if name not in _SIZES
        if attribute.is_offered(rules)
        or any(kind.columns[name] != (attribute.default,) for kind in kinds)
    }


def _traits(kind: Kind, named: set[str], rules: Rules) -> list[str]:
    return [of_values(name, each, rules) for name, each in kind.columns.items() if name in named]


def _weights(rules: Rules) -> list[str]:
    return [
        f"{tenant.name} " * bool(tenant.name)
        + str(tenant.weight)
        + f" under {name_of(rules.tenants, tenant.parent)}" * (tenant.parent != ROOT)
        for tenant in rules.tenants
    ]


def _environment(scope: Scope) -> list[str]:
    clauses = [_DISTURBANCES[event] for event in scope.events]
    if failing := sorted({*scope.failing}):
        nodes = listed(map(str, failing), most=len(failing))
        clauses.append(f"only {plural(len(failing), 'node')} {nodes} can fail")
    if scope.failures != "stop":
        clauses.append("failures recur" if scope.failures == "recur" else "a node may stay down")
    if not scope.overruns:
        clauses.append("no job overruns its estimate")
    if scope.allow is not None:
        clauses.append(f"only arrivals that {getattr(scope.allow, '__name__', 'a rule')} allows")
    return clauses


def _work(amount: int, rules: Rules) -> str:
    """A unit of work takes a tick, unless jobs have speeds."""
    return f"{counted(amount, 'unit')} of work" if rules.has_speeds else counted(amount, "tick")


def _admission(rules: Rules) -> list[str]:
    if (admission := rules.admission) is None:
        return []
    clauses = [f"jobs of over {_work(admission.longest, rules)} rejected or stopped"]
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


def _by_index(values: Sequence[object]) -> str:
    return "(" + ", ".join(map(str, values)) + ")"
