"""Weighted fair allocation in a tree of tenants, of any shape and size.

A tenant's exact share is its parent's exact share, times its weight, over the weight of all its
parent's children. Each level rounds once, by less than one GPU, and passes on a part of the error
above it. So a tenant at depth d is less than d GPUs from its exact share. The errors do add up:
the bound of one GPU, which holds for one level, fails for two.

`entitlements` is one call of `allocate_tree`, or of `allocate_level` if the tree has one level. In
both, an idle tenant has a weight of 0.
"""

from typing import NamedTuple

from _shares import one_share_each

from schedproof.proofs import Loop, main, theorem
from schedspec.allocation import (
    ROOT,
    _among_siblings,
    _of_children,
    allocate,
    allocate_level,
    allocate_tree,
)


def is_near(share: int, pool: int, weight: int, total: int) -> bool:
    """`share` is less than one GPU from pool * weight / total."""
    return share >= 0 and 0 <= weight <= total and -total < share * total - pool * weight < total


# One level. A tenant that is idle, or is not among the siblings, has a weight of 0.


def nothing_negative(gpus: int, weights: list[int]) -> bool:
    return gpus >= 0 and all(weight >= 0 for weight in weights)


def no_weight_above_the_total(weights: list[int]) -> bool:
    return all(weights[i] <= sum(weights) for i in range(len(weights)))


def rounded_down(gpus: int, weights: list[int], tenant: int) -> int:
    return gpus * weights[tenant] // max(sum(weights), 1)


def rest_are_rounded_down(
    gpus: int, weights: list[int], shares: list[int], ahead: list[int]
) -> bool:
    return all(shares[tenant] == rounded_down(gpus, weights, tenant) for tenant in ahead)


def all_are_near(gpus: int, weights: list[int], shares: list[int]) -> bool:
    total = max(sum(weights), 1)
    return all(is_near(shares[i], gpus, weights[i], total) for i in range(len(weights)))


def no_leftovers_without_weight(leftovers: int, total: int) -> bool:
    return leftovers <= 0 or total > 0


def each_is_near_its_quota(gpus: int, weights: list[int], result: list[int]) -> bool:
    """There is one share a tenant, and it is less than one GPU from the tenant's quota."""
    return one_share_each(weights, result) and all_are_near(gpus, weights, result)


def none_guaranteed(weights: list[int], guarantees: list[int]) -> bool:
    return len(guarantees) == len(weights) and all(each == 0 for each in guarantees)


def none_met(gpus: int, spare: int, met: list[int], lap: int) -> bool:
    return spare == gpus and len(met) == lap and all(each == 0 for each in met)


ONE_LEVEL = theorem(
    "one-level",
    about=allocate_level,
    given=[nothing_negative, none_guaranteed],
    then=[each_is_near_its_quota],
    lemmas=[no_weight_above_the_total],
    loops=[
        Loop(allocate_level, invariants=[none_met]),
        Loop(
            allocate,
            invariants=[
                one_share_each,
                no_leftovers_without_weight,
                rest_are_rounded_down,
                all_are_near,
            ],
        ),
    ],
)

# One tenant among its siblings.


def a_tree(parents: list[int], weights: list[int]) -> bool:
    has_weights = len(weights) == len(parents) and all(weight >= 0 for weight in weights)
    return has_weights and all(ROOT <= parents[i] < i for i in range(len(parents)))


def weight_of_siblings(tenant: int, parents: list[int], weights: list[int]) -> int:
    """The tenant's own included. Where all are 0 it counts as 1, so that their shares are 0."""
    return max(sum(_of_children(parents[tenant], parents, weights)), 1)


def one_of_its_tenants(parents: list[int], tenant: int) -> bool:
    return 0 <= tenant < len(parents)


def a_pool(pool: int) -> bool:
    return pool >= 0


def near_its_part_of_the_pool(
    tenant: int, pool: int, parents: list[int], weights: list[int], result: int
) -> bool:
    """The tenant is less than one GPU from its part of what its parent got."""
    return is_near(result, pool, weights[tenant], weight_of_siblings(tenant, parents, weights))


SIBLINGS = theorem(
    "among-siblings",
    about=_among_siblings,
    given=[a_tree, none_guaranteed, one_of_its_tenants, a_pool],
    then=[near_its_part_of_the_pool],
    uses=[ONE_LEVEL],
)

# Every tenant, against what its parent got.


def no_debt(gpus: int) -> bool:
    return gpus >= 0


def got(tenant: int, gpus: int, shares: list[int]) -> int:
    return gpus if tenant == ROOT else shares[tenant]


def near_so_far(gpus: int, parents: list[int], weights: list[int], shares: list[int]) -> bool:
    return all(
        near_its_part_of_the_pool(i, got(parents[i], gpus, shares), parents, weights, shares[i])
        for i in range(len(shares))
    )


def each_is_near_its_part(
    gpus: int, parents: list[int], weights: list[int], result: list[int]
) -> bool:
    """There is one share a tenant, less than one GPU from its part of what its parent got."""
    return one_share_each(weights, result) and near_so_far(gpus, parents, weights, result)


EACH_LEVEL = theorem(
    "each-level",
    about=allocate_tree,
    given=[no_debt, a_tree, none_guaranteed],
    then=[each_is_near_its_part],
    uses=[SIBLINGS],
    loops=[
        Loop(
            allocate_tree,
            invariants=[lambda shares, lap: len(shares) == lap, near_so_far],
        )
    ],
)

# From one level to the next. `part / whole` of what a tenant got is owed to one below it.


def one_level_up(
    share: int, part: int, whole: int, depth: int, below: int, pool: int, weight: int, total: int
) -> tuple[int, int]:
    """The part of `pool` that is owed, where the tenant got `below` of it.

    The other arguments are for the theorem alone.
    """
    return part * weight, whole * total


def is_within(depth: int, share: int, pool: int, part: int, whole: int) -> bool:
    """`share` is less than `depth` GPUs from pool * part / whole, or is exact at depth 0."""
    error = abs(share * whole - pool * part)
    return 0 <= part <= whole and whole >= 1 and (error < depth * whole or error == depth == 0)


def bounded_below(depth: int, share: int, below: int, part: int, whole: int) -> bool:
    return is_within(depth, share, below, part, whole)


def rounded_once(below: int, pool: int, weight: int, total: int) -> bool:
    return is_near(below, pool, weight, total)


def the_old_error_scales(
    share: int, part: int, whole: int, depth: int, below: int, total: int
) -> bool:
    return abs((share * whole - below * part) * total) <= depth * whole * total


def the_new_error_is_small(
    part: int, whole: int, below: int, pool: int, weight: int, total: int
) -> bool:
    return abs((below * total - pool * weight) * part) < whole * total


def one_more_gpu_off(share: int, depth: int, pool: int, result: tuple[int, int]) -> bool:
    """A level adds less than one GPU to the error."""
    return is_within(depth + 1, share, pool, result[0], result[1])


ERRORS_ADD_UP = theorem(
    "errors-add-up",
    about=one_level_up,
    given=[bounded_below, rounded_once],
    then=[one_more_gpu_off],
    lemmas=[the_old_error_scales, the_new_error_is_small],
)

# Any tenant, against its exact share of the whole.


class Standing(NamedTuple):
    """A tenant at `depth` got `share` GPUs, and its exact share is `part / whole` of them all."""

    share: int
    part: int
    whole: int
    depth: int


def standing(gpus: int, parents: list[int], weights: list[int], tenant: int) -> Standing:
    shares = allocate_tree(gpus, parents, weights, [0 for _ in parents])
    share, above, part, whole, depth = shares[tenant], tenant, 1, 1, 0
    while above != ROOT:
        pool, total = got(parents[above], gpus, shares), weight_of_siblings(above, parents, weights)
        level = (shares[above], pool, weights[above], total)
        part, whole = one_level_up(share, part, whole, depth, *level)
        above, depth = parents[above], depth + 1
    return Standing(share, part, whole, depth)


def on_the_way_up(tenant: int, above: int, depth: int) -> bool:
    return ROOT <= above <= tenant and depth >= (above != tenant)


def one_gpu_a_level(
    gpus: int, shares: list[int], share: int, above: int, part: int, whole: int, depth: int
) -> bool:
    return is_within(depth, share, got(above, gpus, shares), part, whole)


def less_than_its_depth_off(gpus: int, result: Standing) -> bool:
    """A tenant at depth d is less than d GPUs away from its exact share."""
    return abs(result.share * result.whole - gpus * result.part) < result.depth * result.whole


theorem(
    "tree-fairness-depth",
    about=standing,
    given=[no_debt, a_tree, one_of_its_tenants],
    then=[less_than_its_depth_off],
    uses=[EACH_LEVEL, ERRORS_ADD_UP],
    loops=[
        Loop(standing, invariants=[on_the_way_up, one_gpu_a_level], ranking=lambda above: above)
    ],
    claim="tree-fairness-depth",
)

# The bound of one GPU fails already for two tenants, the first of which has two children.


def last_of_four(gpus: int, weights: tuple[int, int, int, int]) -> Standing:
    return standing(gpus, [ROOT, ROOT, 0, 0], list(weights), 3)


def all_have_weight(weights: tuple[int, int, int, int]) -> bool:
    return min(weights) >= 1


def less_than_one_gpu_off(gpus: int, result: Standing) -> bool:
    """The tenant is less than one GPU away from its exact share."""
    return abs(result.share * result.whole - gpus * result.part) < result.whole


theorem(
    "tree-fairness-strict",
    about=last_of_four,
    given=[no_debt, all_have_weight],
    then=[less_than_one_gpu_off],
    expect="violated",
    claim="tree-fairness-strict",
)

if __name__ == "__main__":
    main()
