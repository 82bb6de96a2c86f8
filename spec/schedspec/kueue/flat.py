"""One flat cohort with one resource, from settings that a model file spells out."""

from collections.abc import Mapping, Sequence
from typing import Any

from schedspec.kueue.assembly import MOST_WORKLOADS, Part, can_fill, tree_machine
from schedspec.kueue.properties import OF_WASTE, RECLAIM, properties
from schedspec.kueue.quota import ceiling
from schedspec.kueue.records import Event, State, Submit
from schedspec.kueue.settings import (
    DEFAULT_RELEASE,
    flat_layout,
    gates_of,
    version_in_words,
    whole,
    wholes,
)
from schedspec.machine import Machine
from schedspec.params import BadParam
from schedspec.words import braced, counted

MOST_KINDS = 4_096


def cohort_machine(
    *,
    queues: Mapping[str, Mapping[str, Any]],
    workloads: int,
    priorities: Sequence[int] = (0,),
    cohort_quota: int = 0,
    fair_sharing: Sequence[str] = (),
    unit: str = "GPUs",
    left_out: Sequence[str] = (),
    release: str = DEFAULT_RELEASE,
    feature_gates: Mapping[str, bool] | None = None,
    also: Sequence[str] = (),
) -> Machine[State, Event]:
    """`queues` has each ClusterQueue's settings under Kueue's names, and its workloads' `needs`.

    `also` may name `work-conserving`, `no-inversion` and `minimal-eviction`.
    """
    if whole(workloads, "workloads", least=1) > MOST_WORKLOADS:
        raise BadParam(f"workloads is over the limit of {MOST_WORKLOADS}", "workloads")
    if not isinstance(left_out, list | tuple):
        raise BadParam("left_out must be a list of texts", "left_out")
    if not isinstance(also, list | tuple) or not all(name in OF_WASTE for name in also):
        raise BadParam(f"also must be a list of {', '.join(OF_WASTE)}", "also")
    gates = gates_of(release, feature_gates or {})
    layout = flat_layout(queues, cohort_quota, fair_sharing, gates, unit)
    levels = wholes(priorities, "priorities")
    needs = {
        name: wholes(each.get("needs"), "queues", name, "needs", least=1)
        for name, each in queues.items()
    }
    for queue, (name, sizes) in enumerate(needs.items()):
        if sizes and sizes[-1] > (limit := ceiling(layout.tree, queue)):
            message = f"{name} can never have more than {limit}, so no need of {sizes[-1]}"
            raise BadParam(message, "queues", name, "needs")
    if not 0 < len(levels) * sum(map(len, needs.values())) <= MOST_KINDS:
        raise BadParam(f"needs and priorities must make 1 to {MOST_KINDS:,} kinds of workload")
    # Wide ones first: of equally short counterexamples, those on a full cohort tell the most.
    kinds = tuple(
        Submit(queue, need, priority)
        for queue, sizes in enumerate(needs.values())
        for need in reversed(sizes)
        for priority in levels
    )
    parts = [Part(workloads=workloads, kinds=kinds)]
    unasked = {*OF_WASTE}.difference(also)
    if not any(each["nominalQuota"] for each in queues.values()):
        unasked.add(RECLAIM)
    offered = properties(layout.tree)
    scope = (
        f"{version_in_words(release, gates)} with "
        f"{'fair sharing' if fair_sharing else 'classic preemption'}, "
        f"at most {counted(workloads, 'live workload')} of any duration, "
        f"needing {_needs_in_words(needs, unit)}, priorities {braced(levels)}"
        + ("" if can_fill(layout, parts) else ", which cannot fill the cohort")
        + (f"; left out: {'; '.join(map(str, left_out))}" if left_out else "")
    )
    asked = {name: rule for name, rule in offered.items() if name not in unasked}
    return tree_machine(layout, parts, asked, scope)


def _needs_in_words(needs: Mapping[str, Sequence[int]], unit: str) -> str:
    sharing: dict[Sequence[int], list[str]] = {}
    for name, sizes in needs.items():
        sharing.setdefault(sizes, []).append(name)
    return ", ".join(
        f"{f'{braced(sizes)} {unit}' if sizes else 'nothing'} in {' and '.join(names)}"
        for sizes, names in sharing.items()
    )
