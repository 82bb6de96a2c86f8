"""The requests that a queue's workloads might make, the most telling first. These are guesses."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from math import gcd
from typing import TypeAlias

from schedspec.kueue.quota import cell_of
from schedspec.kueue.records import Cell, Workload
from schedspec.kueue.room import FREE, NOMINAL, room_of
from schedspec.kueue.tree import UNLIMITED, Layout

Request: TypeAlias = tuple[int, ...]
"""An amount of each resource."""

LARGEST_IF_UNLIMITED = UNLIMITED // 32
"""It takes 32 such requests to reach what stands for no limit."""
_MOST_SIZES = 256
_FINE = 12
"""A large quota is cut into at least so many steps."""
_ACCELERATORS = ("gpu", "tpu", "gaudi", "neuron", "/mig-", "cuda")


def slots_of(layout: Layout, queue: int, resource: str) -> list[int]:
    groups = [group for group in layout.nodes[queue].groups if resource in group.resources]
    return [layout.slots.index((resource, flavor)) for each in groups for flavor in each.flavors]


def _cells(layout: Layout, queue: int, resource: str) -> list[Cell]:
    return [cell_of(layout.tree, queue, slot) for slot in slots_of(layout, queue, resource)]


def largest(layout: Layout, queue: int, resource: str) -> int:
    """The largest request that could fit. A flavor that has no room for its pod does not count."""
    tops = {cell.ceiling for cell in _cells(layout, queue, resource)} - {0}
    capped = (top if top < UNLIMITED // 2 else LARGEST_IF_UNLIMITED for top in tops)
    return max((top for top in capped if request_of(layout, queue, {resource: top})), default=0)


def is_unlimited(layout: Layout, queue: int, resource: str) -> bool:
    return any(cell.ceiling >= UNLIMITED // 2 for cell in _cells(layout, queue, resource))


def limits_of(layout: Layout, resource: str) -> list[int]:
    """Every amount that the scheduler compares a usage of this resource with."""
    slots = [number for number, slot in enumerate(layout.slots) if slot[0] == resource]
    cells = [
        cell_of(layout.tree, node, slot) for node in range(len(layout.nodes)) for slot in slots
    ]
    found = {amount for cell in cells for amount in (cell.nominal, cell.kept, cell.ceiling)}
    return sorted(amount for amount in found if 0 < amount < UNLIMITED // 2)


def leads(layout: Layout, queues: Sequence[int]) -> list[str]:
    """The resources that can run out in these queues: accelerators, then cpu, then the rest."""

    def rank(resource: str) -> tuple[bool, bool, bool]:
        is_accelerator = any(word in resource.lower() for word in _ACCELERATORS)
        return (
            not is_accelerator or "mem" in resource.lower(),
            resource != "cpu",
            resource == "pods",
        )

    usable = [r for r in layout.resources if any(largest(layout, queue, r) for queue in queues)]
    limited = [each for each in usable if limits_of(layout, each)]
    return sorted(limited or usable, key=rank)[: None if limited else 1]


def proportions(layout: Layout, resource: str) -> tuple[tuple[float, ...], ...]:
    """The same for two resources whose quotas differ only in scale."""
    scale = max(limits_of(layout, resource), default=1)
    return tuple(
        tuple(min(amount / scale, 2) for cell in _cells(layout, queue, resource)
              for amount in (cell.nominal, cell.kept, cell.ceiling))
        for queue in range(len(layout.queues))
    )  # fmt: skip


def grain(layout: Layout, resource: str) -> int:
    """The step between sizes: 1 where the quotas are small, and else a round part of them."""
    limits = limits_of(layout, resource)
    if not limits:
        return 1000 if resource == "cpu" else 1
    bases = [digit * 10**power for digit in (1, 2, 5) for power in range(16)]
    bases += [unit << power for unit in (1, 1000) for power in range(50)]
    steps = [step for step in bases if gcd(*limits) % step == 0 and limits[-1] >= _FINE * step]
    return max(steps, default=1) if limits[-1] > 4 * _FINE else 1


def sizes(layout: Layout, queue: int, resource: str) -> list[int]:
    """Those at and around its limits first, and then ever finer ones between them."""
    step, limits = grain(layout, resource), limits_of(layout, resource)
    beyond = 2 * limits[-1] if limits else step
    around = []
    tops = []
    for cell in _cells(layout, queue, resource):
        top = cell.ceiling if cell.ceiling < UNLIMITED // 2 else beyond
        own = min(cell.nominal, top)
        lent, half = top - own, top // step // 2 * step
        near = [own, lent, top, half, own + step, step, half + step, own - step, top - step]
        near += [top - limit for limit in limits] + [limit + step for limit in limits]
        around.append([size for size in near if 0 < size <= top])
        tops.append(top)
    first = filter(None, chain.from_iterable(zip_longest(*around)))
    finer = (count * step for count in islice(_spread(max(tops, default=0) // step), _MOST_SIZES))
    return list(dict.fromkeys([*first, *finer]))


def _spread(count: int) -> Iterator[int]:
    """1 to `count`, each in the middle of one of the widest gaps so far."""
    gaps = [(0, count + 1)]
    for low, high in gaps:
        if high - low > 1:
            yield (middle := (low + high) // 2)
            gaps += [(low, middle), (middle, high)]


def request_of(layout: Layout, queue: int, amounts: dict[str, int]) -> Request | None:
    """None if it could never fit. Where pods have a quota, Kueue counts at least one."""
    if any(not slots_of(layout, queue, resource) for resource in amounts):
        return None
    pods = {"pods": 1} if slots_of(layout, queue, "pods") else {}
    request = tuple((pods | amounts).get(resource, 0) for resource in layout.resources)
    return request if any(request) and _room(layout, queue, request) & FREE else None


def fits_own_quota(layout: Layout, queue: int, request: Request) -> bool:
    return bool(_room(layout, queue, request) & NOMINAL)


def is_owner(layout: Layout, queue: int, resources: Sequence[str]) -> bool:
    """Whether a request for one of these fits its nominal quota. If any does, the least does."""
    least = (request_of(layout, queue, {resource: 1}) for resource in resources)
    return any(fits_own_quota(layout, queue, request) for request in least if request)


def _room(layout: Layout, queue: int, request: Request) -> int:
    tree = layout.with_shapes([request]).tree
    return room_of(tree, [0] * len(tree.cells), Workload(id=0, queue=queue, need=1))


def lean_requests(layout: Layout, queue: int, resource: str) -> list[Request]:
    asks = (request_of(layout, queue, {resource: size}) for size in sizes(layout, queue, resource))
    return list(filter(None, asks))


def mixed_requests(layout: Layout, queue: int) -> list[Request]:
    """All resources in proportion, and then one within nominal quota and another beyond it."""
    ranked = {r: found for r in layout.resources if (found := sizes(layout, queue, r))}
    main, *others = leads(layout, [queue])
    cells = {resource: _cells(layout, queue, resource) for resource in ranked}

    def beyond(resource: str) -> int:
        return cells[resource][0].nominal + grain(layout, resource)

    def whole(rank: int) -> dict[str, int]:
        return {r: found[min(rank, len(found) - 1)] for r, found in ranked.items()}

    wanted = [whole(0), {main: max(ranked[main])}]
    wanted += [{main: ranked[main][0], other: beyond(other)} for other in others]
    wanted += [whole(1), *({other: max(ranked[other])} for other in others), whole(2)]
    wanted += [{other: ranked[other][0], main: beyond(main)} for other in others]
    for rank in range(3, 8):
        wanted.append(whole(rank))
        wanted += [{main: whole(rank)[main], other: whole(rank - 2)[other]} for other in others]
    return list(dict.fromkeys(filter(None, (request_of(layout, queue, each) for each in wanted))))
