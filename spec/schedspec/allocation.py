"""Weighted fair allocation: tenant i gets floor(gpus * w[i] / sum(w)), and then the leftovers.

The four rules differ only in who gets the leftovers; ties go to the earlier tenant. With no
tenant of positive weight, nothing is handed out. Negative inputs raise ValueError.
"""

from collections.abc import Sequence

from schedspec.features.tenants import ROOT


def allocate(gpus: int, weights: Sequence[int]) -> list[int]:
    """The reference rule: one each, heaviest first, passing over quotas that are whole."""
    shares, leftovers = _round_down(gpus, weights)
    total = sum(weights)
    for tenant in _heaviest_first(weights):
        if leftovers > 0 and gpus * weights[tenant] % total != 0:
            shares[tenant] += 1
            leftovers -= 1
    return shares


def by_weight(gpus: int, weights: Sequence[int]) -> list[int]:
    """One each, heaviest first."""
    shares, leftovers = _round_down(gpus, weights)
    return _one_each(shares, leftovers, _heaviest_first(weights))


def all_to_heaviest(gpus: int, weights: Sequence[int]) -> list[int]:
    """All of them to the heaviest tenant."""
    shares, leftovers = _round_down(gpus, weights)
    if leftovers > 0:
        shares[_heaviest_first(weights)[0]] += leftovers
    return shares


def largest_remainder(gpus: int, weights: Sequence[int]) -> list[int]:
    """One each, to the tenants that lost most by rounding down."""
    shares, leftovers = _round_down(gpus, weights)
    if leftovers == 0:
        return shares
    total = sum(weights)
    order = sorted(range(len(weights)), key=lambda tenant: -(gpus * weights[tenant] % total))
    return _one_each(shares, leftovers, order)


def allocate_tree(
    gpus: int, parents: Sequence[int], weights: Sequence[int], guarantees: Sequence[int]
) -> list[int]:
    """The reference rule, level by level: siblings divide what their parent got.

    `parents[i]` is `ROOT`, or the index of an earlier tenant.
    """
    shares: list[int] = []
    for tenant, parent in enumerate(parents):
        pool = gpus if parent == ROOT else shares[parent]
        shares.append(_among_siblings(tenant, pool, parents, weights, guarantees))
    return shares


def allocate_level(gpus: int, weights: Sequence[int], guarantees: Sequence[int]) -> list[int]:
    """Guarantees are met first, in order and as far as the GPUs go. The rest goes by weight."""
    spare, met = gpus, []
    for guarantee in guarantees:
        met.append(min(guarantee, spare))
        spare -= min(guarantee, spare)
    return [own + share for own, share in zip(met, allocate(spare, weights), strict=True)]


def _among_siblings(
    tenant: int,
    pool: int,
    parents: Sequence[int],
    weights: Sequence[int],
    guarantees: Sequence[int],
) -> int:
    parent = parents[tenant]
    level = _of_children(parent, parents, weights), _of_children(parent, parents, guarantees)
    return allocate_level(pool, *level)[tenant]


def _of_children(parent: int, parents: Sequence[int], amounts: Sequence[int]) -> list[int]:
    return [amounts[tenant] if parents[tenant] == parent else 0 for tenant in range(len(parents))]


def _round_down(gpus: int, weights: Sequence[int]) -> tuple[list[int], int]:
    if gpus < 0 or any(weight < 0 for weight in weights):
        raise ValueError("gpus and weights must not be negative")
    total = sum(weights)
    shares = [gpus * weight // max(total, 1) for weight in weights]
    return shares, gpus - sum(shares) if total > 0 else 0


def _heaviest_first(weights: Sequence[int]) -> list[int]:
    return sorted(range(len(weights)), key=lambda tenant: -weights[tenant])


def _one_each(shares: list[int], leftovers: int, order: Sequence[int]) -> list[int]:
    for tenant in order:
        if leftovers > 0:
            shares[tenant] += 1
            leftovers -= 1
    return shares
