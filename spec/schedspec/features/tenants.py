"""Teams that share the pool, side by side or in a tree. `schedspec.tenants` says what is due."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from schedspec.attributes import asked, part
from schedspec.machine import IF_SET
from schedspec.named import Named

ROOT = -1


@part
class Asked:
    __slots__ = ()
    tenant: int = asked(0, "tenants", is_offered=lambda rules: len(rules.tenants) > 1)


@dataclass(frozen=True, slots=True)
class Tenant:
    weight: int = 1
    guarantee: int = 0
    name: Named = field(default=None, metadata=IF_SET)
    parent: int = field(default=ROOT, metadata=IF_SET)
    """The index of an earlier tenant, whose due it shares with that one's other children."""


def leaves(tenants: Sequence[Tenant]) -> tuple[int, ...]:
    """The tenants that may have jobs."""
    parents = {tenant.parent for tenant in tenants}
    return tuple(index for index in range(len(tenants)) if index not in parents)


def lineage(tenants: Sequence[Tenant], index: int) -> tuple[int, ...]:
    """The tenant, its parent, and so on up."""
    parent = tenants[index].parent if 0 <= index < len(tenants) else ROOT
    return (index, *lineage(tenants, parent)) if 0 <= parent < index else (index,)


def name_of(tenants: Sequence[Tenant], index: int) -> str:
    return str(tenants[index].name or index) if 0 <= index < len(tenants) else str(index)


def flaws(tenants: Sequence[Tenant], gpus: int) -> Iterator[str]:
    names = [tenant.name for tenant in tenants if tenant.name]
    if len(set(names)) < len(names):
        yield "two tenants have the same name"
    if any(not ROOT <= tenant.parent < index for index, tenant in enumerate(tenants)):
        yield "a tenant's parent must be a tenant that is listed before it"
    if sum(tenant.guarantee for tenant in tenants if tenant.parent == ROOT) > gpus:
        yield "the guarantees come to more GPUs than there are"
    for index, parent in enumerate(tenants):
        if sum(each.guarantee for each in tenants if each.parent == index) > parent.guarantee:
            yield f"tenant {name_of(tenants, index)} has a smaller guarantee than its children"
