"""Where a workload could run, whatever the scheduler does. The properties ask this."""

from collections.abc import Sequence
from dataclasses import replace

from schedspec.kueue.cycle import Decision, is_ahead
from schedspec.kueue.quota import (
    Portion,
    available,
    group_of,
    holdings_in,
    request,
    slot_of,
    unused,
    usage_of,
)
from schedspec.kueue.records import Phase, Tree, Workload

FREE, NOMINAL, EITHER, BOTH = 1, 2, 4, 8
"""Bits for the kinds of room: quota that nobody uses, and the queue's unused nominal quota."""
_ALL = FREE | NOMINAL | EITHER | BOTH


def room_for(tree: Tree, used: Sequence[int], queue: int, portion: Portion) -> int:
    is_free = portion.amount <= available(tree, used, queue, portion.slot)
    if portion.amount <= unused(tree, used, queue, portion.slot):
        return _ALL if is_free else NOMINAL | EITHER
    return FREE | EITHER if is_free else 0


def room_of(tree: Tree, used: Sequence[int], workload: Workload) -> int:
    """Each kind of room that every resource group has, in some flavor, for all that it asks."""
    queue, room = workload.queue, _ALL
    for group in range(tree.resources if tree.flavors > 1 else 1):
        in_any = 0
        for flavor in range(tree.flavors):
            in_this = _ALL
            for resource in range(tree.resources):
                amount = request(tree, workload, resource)
                if amount == 0 or (tree.flavors > 1 and group_of(tree, queue, resource) != group):
                    continue
                slot = slot_of(tree, queue, resource, flavor)
                in_this &= room_for(tree, used, queue, Portion(slot, amount)) if slot >= 0 else 0
            in_any |= in_this
        room &= in_any
    return room


def assessed(tree: Tree, workloads: Sequence[Workload], is_at_rest: bool) -> tuple[Workload, ...]:
    """A workload that is first in its queue is entitled if it fits its unused nominal quota, or if
    only nominal quota that others have borrowed keeps it from starting."""
    queued = [each for each in workloads if not each.holds]
    holdings = holdings_in(tree, workloads if len(queued) > 0 else ())
    marked = []
    for each in workloads:
        is_first = not each.holds and not any(is_ahead(tree, other, each) for other in queued)
        # StrictFIFO is meant to keep the others behind its head.
        is_due = is_at_rest and (is_first or not (each.holds or tree.policies[each.queue].strict))
        views = [holdings] if is_first or is_due else []
        if is_due and tree.ranked[each.queue]:
            views.append([held for held in holdings if not _outranks(each, held.holder)])
        rooms = [room_of(tree, usage_of(tree, view), each) for view in views]
        now, without_lower = (rooms[0], rooms[-1]) if len(rooms) > 0 else (0, 0)
        has_right = now & NOMINAL != 0 or now & (EITHER | FREE) == EITHER
        entitled, idle = is_first and has_right, is_due and now & FREE != 0
        kept_out = is_due and now & FREE == 0 and without_lower & BOTH != 0
        if (entitled, idle, kept_out) != (each.is_entitled, each.is_left_idle, each.is_kept_out):
            each = replace(each, is_entitled=entitled, is_left_idle=idle, is_kept_out=kept_out)
        marked.append(each)
    return tuple(marked)


def _outranks(one: Workload, other: Workload) -> bool:
    return one.queue == other.queue and one.priority > other.priority


def is_needless(tree: Tree, workloads: Sequence[Workload], decision: Decision) -> bool:
    """Whether it evicts one that it could spare, and borrow no more for that.

    That is also so if it could start at once, within nominal quota, in other flavors.
    """
    evicted = [each for each in decision.victims if each.phase is Phase.RUNNING]
    if len(evicted) == 0:
        return False
    holdings = holdings_in(tree, workloads)
    staying = [each for each in holdings if each.holder not in decision.victims]
    spared = [[*staying, each] for each in holdings if each.holder in evicted]
    usages = [usage_of(tree, each) for each in [holdings, staying, *spared]]
    if tree.flavors > 1 and room_of(tree, usages[0], decision.head) & BOTH:
        return True
    rooms = []
    for used in usages[1:]:
        room = _ALL
        for portion in decision.assignment.portions:
            room &= room_for(tree, used, decision.head.queue, portion)
        rooms.append(room)
    return any(room & FREE and room & BOTH == rooms[0] & BOTH for room in rooms[1:])
