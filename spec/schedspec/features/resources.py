"""Resources besides GPUs, such as cores and memory. Each is one pool for the whole cluster."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from schedspec.attributes import asked, part
from schedspec.named import Named, Resources, names_in

if TYPE_CHECKING:
    from schedspec.records import Job, View


@part
class Asked:
    __slots__ = ()
    resources: Named = asked(
        None,
        "resources",
        record=Resources,
        parts=lambda rules: names_in(rules.resources),
        needs="resources",
        nouns=("resources", "resources"),
    )
    """What it holds of each resource whenever it has its GPUs."""


def overdrawn(view: View, jobs: Sequence[Job]) -> int:
    """The index of a resource that these jobs need more of than there is, or -1."""
    if view.resources is not None:
        for index, amount in enumerate(view.resources):
            if sum(job.resources[index] for job in jobs) > amount:
                return index
    return -1
