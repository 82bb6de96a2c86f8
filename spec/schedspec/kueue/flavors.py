"""Flavor assignment: in which flavor of each resource group a workload would run."""

from collections.abc import Sequence
from dataclasses import dataclass

from schedspec.kueue.preemption import Target, targets
from schedspec.kueue.quota import (
    Holding,
    Portion,
    available,
    cell_of,
    flavor_in,
    group_of,
    lender,
    request,
    slot_of,
    without,
)
from schedspec.kueue.records import FLAVOR_BITS, Reach, Reason, Tree, Workload

NO_FIT, NO_VICTIMS, PREEMPT, RECLAIM, FIT = range(5)
"""How well a request fits, from worst to best."""
_LEVELS = 1 << 12


@dataclass(frozen=True, slots=True)
class Assignment:
    portions: tuple[Portion, ...] = ()
    """Empty if some group has no flavor in which it fits or may look for victims."""
    flavors: int = 0
    height: int = 0
    """Of the highest cohort that it would borrow from, once its victims have gone."""
    resume: int = 0
    """For each group, the flavor after the last one that was tried, or else the first."""
    seems_to_fit: bool = True
    """Kueue goes by the worst portion of each group. Under PreemptionOverBorrowing, one that
    borrows is worse than one that is short, so the head may look for no victims and be skipped."""
    targets: tuple[Target, ...] = ()
    """For its last portion alone."""


def assign(
    tree: Tree, holdings: Sequence[Holding], used: Sequence[int], head: Workload, only: int
) -> Assignment:
    """Each group is scanned from where the head left off, or held to `only` unless that is -1."""
    whole = Assignment()
    for group in range(tree.resources):
        asked = [
            resource
            for resource in range(tree.resources)
            if group_of(tree, head.queue, resource) == group and request(tree, head, resource) > 0
        ]
        if len(asked) > 0:
            first = flavor_in(tree, head.flavors if only < 0 else only, group)
            found = _scan(tree, holdings, used, head, asked, first, only >= 0)
            if len(found.portions) == 0:
                return Assignment()
            whole = Assignment(
                (*whole.portions, *found.portions),
                whole.flavors + (found.flavors << FLAVOR_BITS * group),
                max(whole.height, found.height),
                whole.resume + (found.resume << FLAVOR_BITS * group),
                whole.seems_to_fit and found.seems_to_fit,
                found.targets,
            )
    return whole


def has_flavor(tree: Tree, queue: int, resource: int, flavor: int) -> bool:
    return flavor < tree.flavors and slot_of(tree, queue, resource, flavor) >= 0


def _scan(
    tree: Tree,
    holdings: Sequence[Holding],
    used: Sequence[int],
    head: Workload,
    asked: Sequence[int],
    flavor: int,
    is_held: bool,
) -> Assignment:
    """The first flavor that `flavorFungibility` is content with, or else the best."""
    own = tree.policies[head.queue]
    best, best_merit = Assignment(), 0
    while has_flavor(tree, head.queue, asked[0], flavor):
        portions: list[Portion] = []
        chosen: list[Target] = []
        worst, worst_height, merit, height = FIT, 0, 2 * _LEVELS * _LEVELS, 0
        for resource in asked:
            slot, amount = (
                slot_of(tree, head.queue, resource, flavor),
                request(tree, head, resource),
            )
            mode, level, chosen = _fit_of(tree, holdings, used, head, Portion(slot, amount, True))
            portions.append(Portion(slot, amount, mode != FIT))
            height = max(height, level)
            if (its := _merit(own.prefers_preempting, mode, level)) < merit:
                worst, worst_height, merit = mode, level, its
            if worst == NO_FIT:
                break
        is_content = (worst == FIT or (worst > NO_VICTIMS and own.stops_to_preempt)) and (
            worst_height == 0 or own.stops_to_borrow
        )
        if is_content or merit > best_merit:
            has_more = is_content and has_flavor(tree, head.queue, asked[0], flavor + 1)
            resume = flavor + 1 if has_more and tree.flavors > 1 else 0
            best = Assignment(tuple(portions), flavor, height, resume, worst == FIT, tuple(chosen))
            best_merit = merit
        flavor = tree.flavors if is_held or is_content else flavor + 1
    return best


def _merit(prefers_preempting: bool, mode: int, height: int) -> int:
    if mode == NO_FIT:
        return 0
    low = _LEVELS - 1 - height
    rank = low * _LEVELS + mode if prefers_preempting else mode * _LEVELS + low
    return rank + (_LEVELS * _LEVELS if mode > NO_VICTIMS else 0)


def _fit_of(
    tree: Tree, holdings: Sequence[Holding], used: Sequence[int], head: Workload, portion: Portion
) -> tuple[int, int, list[Target]]:
    """How one portion fits if it were all that the head asks for, and how high it borrows."""
    queue, own = head.queue, tree.policies[head.queue]
    source, cell = lender(tree, used, queue, portion), cell_of(tree, queue, portion.slot)
    if portion.amount <= available(tree, used, queue, portion.slot):
        return FIT, source.height, []
    may_look = (
        portion.amount <= cell.nominal
        or source.above >= 0
        or own.preempts_to_borrow
        or (len(tree.rules) > 0 and own.reclaim is not Reach.NEVER)
    )
    if not may_look or portion.amount > cell.ceiling:
        return NO_FIT, 0, []
    if not _weighs_victims(tree):
        return NO_VICTIMS, source.height, []
    chosen = targets(tree, holdings, used, head, [portion])
    if len(chosen) == 0:
        return NO_VICTIMS, source.height, chosen
    left = without(tree, used, [each.holding for each in chosen])
    mode = PREEMPT if any(each.reason is Reason.IN_QUEUE for each in chosen) else RECLAIM
    return mode, lender(tree, left, queue, portion).height, chosen


def _weighs_victims(tree: Tree) -> bool:
    """Whether the victims of one portion can matter. They choose between flavors, and they give
    the height, which under fair sharing only a head that holds room back ever reads."""
    is_moot = tree.flavors == 1 and len(tree.rules) > 0 and not tree.holds_back
    return tree.resources == 1 or not is_moot
