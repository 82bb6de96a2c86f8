"""Cuts a cluster down to what the model covers, and names all that is cut."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import Any

from schedproof.inputs import BadInput, nearest
from schedproof.tools.kueue.located_yaml import SUFFIXES
from schedproof.tools.kueue.manifests import ClusterQueue, Manifests, Slot
from schedspec.words import listed

MAX_QUOTA = 1_000_000_000
_MOST_NAMED = 7


@dataclass(frozen=True, kw_only=True)
class Selection:
    cohort: str | None = None
    resource: str | None = None
    flavor: str | None = None
    flatten: bool = False


@dataclass(frozen=True, kw_only=True)
class Reduction:
    """One flat cohort, or one ClusterQueue that is in none, with one resource in one flavor."""

    name: str
    resource: str
    flavor: str
    unit: str
    cohort_quota: int
    fair_sharing: tuple[str, ...]
    queues: dict[str, dict[str, Any]]
    """The settings of each, as the model file has them."""
    stopped: frozenset[str]
    left_out: tuple[str, ...]


def reductions(manifests: Manifests, wishes: Selection) -> tuple[list[Reduction], list[str]]:
    """Also the names of the cohorts that have none of the wanted resource."""
    groups: dict[str, list[ClusterQueue]] = {}
    for queue in manifests.queues.values():
        groups.setdefault(_title(manifests, queue), []).append(queue)
    if not groups:
        raise BadInput(None, "the input has no ClusterQueue, so there would be nothing to check")
    if wishes.cohort is not None:
        wanted = _ancestors(manifests, wishes.cohort)[-1]
        if wanted not in groups:
            raise BadInput(None, f"no ClusterQueue is in '{wanted}'. {nearest(wanted, groups)}")
        groups = {wanted: groups[wanted]}
    slots = {name: _slot(queues, wishes) for name, queues in groups.items()}
    if not any(slots.values()):
        raise _no_slot([queue for queues in groups.values() for queue in queues], wishes)
    found = [
        _reduced(manifests, name, groups[name], slot, wishes)
        for name, slot in slots.items()
        if slot
    ]
    return found, [name for name, slot in slots.items() if slot is None]


def name_list(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), _MOST_NAMED, last=", ")


def _title(manifests: Manifests, queue: ClusterQueue) -> str:
    if queue.cohort:
        return _ancestors(manifests, queue.cohort)[-1]
    clashes = queue.name in manifests.cohorts or any(
        other.cohort == queue.name for other in manifests.queues.values()
    )
    return f"{queue.name}_alone" if clashes else queue.name


def _ancestors(manifests: Manifests, name: str) -> list[str]:
    """The cohort itself, and so on up to its root."""
    chain = {name: None}
    while (cohort := manifests.cohorts.get(name)) and (name := cohort.parent):
        if name in chain:
            raise cohort.node.error(f"the parents of the cohorts {name_list(chain)} form a cycle")
        chain[name] = None
    return list(chain)


def _is_gpu(resource: str) -> bool:
    return any(word in resource.lower() for word in ("gpu", "tpu", "gaudi", "neuron", "/mig-"))


def _slot(queues: Sequence[ClusterQueue], wishes: Selection) -> Slot | None:
    """A GPU before cpu before the rest; then the one that most queues have; then the largest."""
    users: Counter[Slot] = Counter()
    sizes: Counter[Slot] = Counter()
    for queue in queues:
        for slot, quota in queue.quotas.items():
            if wishes.resource in (None, slot[0]) and wishes.flavor in (None, slot[1]):
                users[slot] += 1
                sizes[slot] += ceil(quota["nominalQuota"])
    return max(
        users, key=lambda s: (_is_gpu(s[0]), s[0] == "cpu", users[s], sizes[s]), default=None
    )


def _no_slot(queues: Sequence[ClusterQueue], wishes: Selection) -> BadInput:
    slots = [slot for queue in queues for slot in queue.quotas]
    resources = sorted({resource for resource, _ in slots})
    if wishes.resource and wishes.resource not in resources:
        hint = nearest(wishes.resource, resources)
        return BadInput(None, f"no ClusterQueue has the resource '{wishes.resource}'. {hint}")
    if wishes.flavor:
        hint = nearest(wishes.flavor, {f for r, f in sorted(slots) if wishes.resource in (None, r)})
        return BadInput(None, f"no such quota is in the flavor '{wishes.flavor}'. {hint}")
    return queues[0].node.error(f"{queues[0].name} has no resourceGroups, so it admits nothing")


def _reduced(
    manifests: Manifests, name: str, members: Sequence[ClusterQueue], slot: Slot, wishes: Selection
) -> Reduction:
    tree = {n: c for n, c in manifests.cohorts.items() if _ancestors(manifests, n)[-1] == name}
    children = [child for child, cohort in tree.items() if cohort.parent]
    if children and not wishes.flatten:
        raise tree[children[0]].node.error(
            f"{children[0]} has a parent, and the model has no hierarchies. --flatten checks the "
            f"tree of {name} as one flat cohort, which is a different scheduler; "
            "--cohort NAME takes another cohort alone."
        )
    queues = [queue for queue in members if slot in queue.quotas]
    own = sum(
        (c.quotas[slot]["nominalQuota"] for c in tree.values() if slot in c.quotas), Fraction()
    )
    total = own + sum(queue.quotas[slot]["nominalQuota"] for queue in queues)
    # A borrowing limit above all the quota is no limit, however it is spelled.
    quotas = {q.name: {k: v for k, v in q.quotas[slot].items() if v <= total} for q in queues}
    size, unit = _unit(slot[0], [own, *(v for quota in quotas.values() for v in quota.values())])
    if total > MAX_QUOTA * size:
        raise queues[0].node.error(f"{name} has more than the limit of {MAX_QUOTA:,} {unit}")
    settings = {}
    for queue in queues:
        numbers: dict[str, Any] = {key: ceil(v / size) for key, v in quotas[queue.name].items()}
        if queue.weight is not None:
            numbers["weight"] = int(queue.weight) if queue.weight % 1 == 0 else float(queue.weight)
        settings[queue.name] = numbers | queue.policies
    left_out = (
        [f"the hierarchy of {name_list(children)}, flattened into {name}"] if children else []
    )
    left_out += _other_quotas(manifests, members, slot)
    fields: dict[str, list[str]] = {}
    for owner, keys in [(q.name, q.left_out) for q in queues] + [
        (n, c.left_out) for n, c in tree.items()
    ]:
        for key in keys:
            fields.setdefault(key, []).append(owner)
    left_out += [f"{key} of {name_list(owners)}" for key, owners in fields.items()]
    stopped = [queue.name for queue in queues if queue.stopped]
    if stopped:
        left_out.append(f"stopPolicy of {name_list(stopped)}")
    return Reduction(
        name=name,
        resource=slot[0],
        flavor=slot[1],
        unit=unit,
        cohort_quota=ceil(own / size),
        fair_sharing=manifests.fair_sharing,
        queues=settings,
        stopped=frozenset(stopped),
        left_out=(*left_out, *manifests.left_out),
    )


def _other_quotas(manifests: Manifests, queues: Sequence[ClusterQueue], slot: Slot) -> list[str]:
    resource, flavor = slot
    slots = [each for queue in queues for each in queue.quotas]
    others = {
        "quotas of ": name_list(r for r, _ in slots if r != resource),
        f"{resource} in the flavors ": name_list(
            f for r, f in slots if r == resource and f != flavor
        ),
        f"queues with no {resource} in {flavor}: ": name_list(
            queue.name for queue in queues if slot not in queue.quotas
        ),
        "the topology of ": flavor if flavor in manifests.flavors_with_topology else "",
    }
    return [words + names for words, names in others.items() if names]


def _unit(resource: str, amounts: Sequence[Fraction]) -> tuple[Fraction, str]:
    """The largest customary unit in which the amounts are whole. Kueue rounds the rest up."""
    if resource == "cpu":
        return (
            (Fraction(1), "CPUs") if all(a % 1 == 0 for a in amounts) else (SUFFIXES["m"], "mCPUs")
        )
    if max(amounts) >= SUFFIXES["Mi"]:
        for suffix in ("Gi", "G", "Mi", "M", "Ki", "k"):
            if all(amount % SUFFIXES[suffix] == 0 for amount in amounts):
                return SUFFIXES[suffix], f"{suffix} of {resource}"
    return Fraction(1), "GPUs" if resource.lower().endswith("gpu") else resource
