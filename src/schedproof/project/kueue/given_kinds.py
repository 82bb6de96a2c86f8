"""Kinds of workload that `[params]` spell out, in the place of chosen ones."""

from collections.abc import Iterator, Sequence
from typing import Any

from schedproof.inputs import nearest
from schedproof.project.kueue import cohorts, sizes
from schedproof.project.kueue.located_yaml import YamlNode
from schedproof.project.kueue.scope import Choice, Kind
from schedproof.project.suite.located_toml import Entry
from schedspec.kueue.amounts import quantity
from schedspec.kueue.flat import MOST_KINDS
from schedspec.kueue.tree import Layout

_TOO_MANY = f"there are over {MOST_KINDS:,} kinds of workload"


def priority_in(entry: Entry) -> int:
    return entry.integer(-(2**31), 2**31 - 1)


def of_needs(
    entry: Entry, layout: Layout, queues: Sequence[int], main: str, priorities: Sequence[int]
) -> Iterator[Kind]:
    """Each need in each queue and at each priority."""
    if len(entry.items()) * len(queues) * len(priorities) > MOST_KINDS:
        raise entry.error(f"with these needs, queues and priorities {_TOO_MANY}")
    for item in entry.items():
        amounts = _amounts(item, layout, main)
        requests = {queue: sizes.request_of(layout, queue, amounts) for queue in queues}
        if not any(requests.values()):
            raise item.error(f"no queue could ever admit a need of {item.value}")
        for queue, request in requests.items():
            yield from (Kind(queue, request, level) for level in priorities if request)


def of_kinds(entry: Entry, layout: Layout, main: str) -> Iterator[Kind]:
    if len(entry.items()) > MOST_KINDS:
        raise entry.error(_TOO_MANY)
    for item in entry.items():
        item.allow(("queue", "need", "priority"))
        name = item.require("queue", 'queue = "team-a"').choice(layout.queues, "queue")
        queue, need = layout.queues.index(name), item.require("need", "need = 8")
        request = sizes.request_of(layout, queue, _amounts(need, layout, main))
        if request is None:
            raise item.error(f"{name} could never admit a need of {need.value}")
        yield Kind(queue, request, priority_in(level) if (level := item.get("priority")) else 0)


def as_params(choice: Choice, layout: Layout) -> dict[str, Any]:
    """Those that give this part and no other."""

    def need(kind: Kind) -> dict[str, str]:
        amounts = zip(layout.resources, kind.request, strict=True)
        return {name: quantity(name, amount) for name, amount in amounts if amount}

    kinds = [
        {"queue": layout.queues[each.queue], "need": need(each), "priority": each.priority}
        for each in choice.kinds
    ]
    return {"workloads": choice.workloads, "calm": choice.is_calm, "kinds": kinds}


def _amounts(need: Entry, layout: Layout, main: str) -> dict[str, int]:
    """A need is a table of requests, or an amount of the main resource."""
    amounts = {}
    for name, value in need.value.items() if isinstance(need.value, dict) else [(main, need.value)]:
        if name not in layout.resources:
            raise need.error(f"no queue has '{name}'. {nearest(name, layout.resources)}")
        written = YamlNode(need.path, need.line or 1, str(value), need.name)
        amounts[name] = cohorts.counted_amount(name, written.quantity())
    return amounts
