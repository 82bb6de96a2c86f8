"""The trees of a configuration, each with what the model takes for granted about it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil

from schedproof.inputs import BadInput, nearest
from schedproof.project.kueue.manifests import ClusterQueue, Manifests, Member
from schedproof.project.kueue.sizes import slots_of
from schedspec.kueue.quota import ceiling
from schedspec.kueue.records import Gates, Rule
from schedspec.kueue.settings import GATES, policy_of
from schedspec.kueue.tree import UNLIMITED, Group, Layout, Node, Quota, layout_of
from schedspec.words import listed

_MOST_NAMED = 7
_MANY, _MANY_BYTES = 10**6, 1 << 50
"""From here on, a quota is a way to write that there is no limit."""
_IN_BYTES = re.compile(r"mem|storage|hugepages|disk")
_PREMISES = {
    "admissionChecks": "the admission checks of {} pass at once",
    "admissionChecksStrategy": "the admission checks of {} pass at once",
    "admissionScope": "admissionScope does not reorder the workloads of {}",
    "concurrentAdmissionPolicy": "concurrentAdmissionPolicy moves no workload of {}",
}


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """A root cohort with all below it, or a ClusterQueue that is in none."""

    name: str
    label: str
    queues: tuple[ClusterQueue, ...]
    """Those that can admit workloads."""
    inactive: tuple[ClusterQueue, ...]
    branches: tuple[Member, ...]
    """The Cohort objects. A cohort that is only named has none."""


def name_list(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), _MOST_NAMED, last=", ")


def cohorts_in(manifests: Manifests) -> dict[str, Cohort]:
    """Those in which something can be admitted. There is at least one."""
    if not manifests.queues:
        raise BadInput(None, "the input has no ClusterQueue, so there would be nothing to check")
    groups: dict[str, list[ClusterQueue]] = {}
    for queue in manifests.queues.values():
        groups.setdefault(_title(manifests, queue), []).append(queue)
    found = {}
    for name, queues in groups.items():
        branches = [c for n, c in manifests.cohorts.items() if _ancestors(manifests, n)[-1] == name]
        cohort = Cohort(
            name=name,
            label=f"{'cohort' if queues[0].parent else 'queue'} {name}",
            queues=tuple(queue for queue in queues if not why_inactive(manifests, queue)),
            inactive=tuple(queue for queue in queues if why_inactive(manifests, queue)),
            branches=tuple(branches),
        )
        if cohort.queues and usable_queues(layout_for(manifests, cohort, Gates())):
            found[name] = cohort
    if not found:
        first = next(iter(manifests.queues.values()))
        causes = "; ".join(list(inactive_notes(manifests, {}))[:_MOST_NAMED])
        raise first.node.error(f"no queue can admit anything, so nothing was checked: {causes}")
    return found


def chosen(manifests: Manifests, name: str) -> Cohort:
    """Any cohort of a tree names the whole tree."""
    cohorts = cohorts_in(manifests)
    root = _ancestors(manifests, name)[-1] if name else next(iter(cohorts))
    if not name and len(cohorts) > 1:
        raise BadInput(
            None, f'say which cohort, as in cohort = "{root}". There are {name_list(cohorts)}'
        )
    if root not in cohorts:
        raise BadInput(None, f"no active ClusterQueue is in '{root}'. {nearest(root, cohorts)}")
    return cohorts[root]


def why_inactive(manifests: Manifests, queue: ClusterQueue) -> str:
    if queue.stop_policy != "None":
        return f"its stopPolicy is {queue.stop_policy}"
    if queue.complaint:
        return f"its status says that it is inactive ({queue.complaint})"
    # An input without any ResourceFlavor is taken to have left them out.
    missing = [f for _, f in queue.quotas if manifests.flavors and f not in manifests.flavors]
    if missing:
        return f"it is inactive, as there is no ResourceFlavor {missing[0]}"
    return "" if queue.groups else "it has no resourceGroups"


def inactive_notes(manifests: Manifests, cohorts: Mapping[str, Cohort]) -> Iterator[str]:
    usable = _usable_in(manifests, cohorts)
    for queue in (each for name, each in manifests.queues.items() if name not in usable):
        why = why_inactive(manifests, queue)
        lends = ", and lends its quota" if why and cohorts and queue.parent and queue.quotas else ""
        why = why or "it has no quota to use. If a Cohort holds the quota, give its file too"
        yield f"{queue.name} admits nothing{lends}: {why}"


def usable_names(manifests: Manifests) -> set[str]:
    return _usable_in(manifests, cohorts_in(manifests))


def _usable_in(manifests: Manifests, cohorts: Mapping[str, Cohort]) -> set[str]:
    layouts = (layout_for(manifests, cohort, Gates()) for cohort in cohorts.values())
    return {layout.queues[queue] for layout in layouts for queue in usable_queues(layout)}


def usable_queues(layout: Layout) -> list[int]:
    """Those in which some workload fits. Where pods have a quota, every workload needs one."""

    def is_usable(queue: int) -> bool:
        covered = [name for group in layout.nodes[queue].groups for name in group.resources]
        needed = ["pods"] if "pods" in covered else covered
        slots = (slot for name in needed for slot in slots_of(layout, queue, name))
        return any(ceiling(layout.tree, queue, slot) for slot in slots)

    return list(filter(is_usable, range(len(layout.queues))))


def layout_for(manifests: Manifests, cohort: Cohort, gates: Gates) -> Layout:
    """Kueue counts the quota of an inactive queue as its cohort's, so that is where it goes."""
    queues = [replace(_node(each), policy=policy_of(each.policies)) for each in cohort.queues]
    branches = {each.name: _node(each) for each in cohort.branches}
    for member in (*cohort.queues, *cohort.inactive, *cohort.branches):
        if member.parent:
            branches.setdefault(member.parent, Node(name=member.parent))
    for node in map(_node, cohort.inactive):
        quotas = dict(branches[node.parent].quotas)
        for slot, quota in node.quotas.items():
            lent = quota.nominal if quota.lending_limit is None else quota.lending_limit
            own = quotas.get(slot, Quota(0))
            quotas[slot] = replace(own, nominal=own.nominal + lent)
        branches[node.parent] = replace(branches[node.parent], quotas=quotas)
    rules = tuple(map(Rule, manifests.fair_sharing))
    return layout_of([*queues, *branches.values()], rules, gates)


def in_one_flavor(cohort: Cohort, flavor: str) -> Cohort:
    """Each group that has this flavor loses its others."""

    def cut(queue: ClusterQueue) -> ClusterQueue:
        groups = [Group(g.resources, (flavor,)) if flavor in g.flavors else g for g in queue.groups]
        return replace(queue, groups=tuple(groups))

    return replace(cohort, queues=tuple(map(cut, cohort.queues)))


def amount_of(resource: str, quantity: Fraction) -> int:
    """Of a quota."""
    is_bytes = _IN_BYTES.search(resource.lower()) or quantity % (1 << 20) == 0
    if quantity >= (_MANY_BYTES if is_bytes else _MANY):
        return UNLIMITED
    return counted_amount(resource, quantity)


def counted_amount(resource: str, quantity: Fraction) -> int:
    """As Kueue counts it: cpu in thousandths, and the rest rounded up."""
    return ceil(quantity * 1000 if resource == "cpu" else quantity)


def premises_of(manifests: Manifests, cohort: Cohort, layout: Layout) -> list[str]:
    """All that the input has, that could change a verdict, and that the model has not."""
    owners: dict[str, list[str]] = {}
    for member in (*cohort.queues, *cohort.branches):
        for key in member.left_out:
            words = _PREMISES.get(
                key, key.replace("{", "").replace("}", "") + " of {} has no effect"
            )
            owners.setdefault(words, []).append(member.name)
    for _, flavor in layout.slots:
        if flavor in manifests.flavors_with_topology:
            owners.setdefault("what fits the quota of {} fits its topology", []).append(flavor)
    for queue in (each for each in cohort.inactive if each.stop_policy == "Hold"):
        owners.setdefault("nothing is still running in {}", []).append(queue.name)
    premises = [words.format(name_list(names)) for words, names in owners.items()]
    if layout.tree.flavors > 1:
        premises.append("a workload may use any flavor of its queue")
    used = [("ClusterQueue", queue.name) for queue in cohort.queues]
    used += [("ResourceFlavor", flavor) for _, flavor in layout.slots]
    left_out = [each for key in used for each in manifests.left_out_with.get(key, ())]
    premises += [f"{each} has no effect" for each in dict.fromkeys(manifests.left_out + left_out)]
    return premises + [
        f"the feature gate {name}={str(value).lower()} has no effect"
        for name, value in manifests.feature_gates.items()
        if name not in GATES
    ]


def notes_on(manifests: Manifests, cohorts: Mapping[str, Cohort]) -> Iterator[str]:
    """Of the input as a whole."""
    yield from manifests.notes
    yield from inactive_notes(manifests, cohorts)
    if absent := manifests.absent_queues:
        yield f"{name_list(absent)}: not checked, as only a LocalQueue names this ClusterQueue"
    roots = {_ancestors(manifests, q.parent)[-1] for q in manifests.queues.values() if q.parent}
    if empty := [n for n in manifests.cohorts if _ancestors(manifests, n)[-1] not in roots]:
        yield f"{name_list(empty)}: not checked, as no ClusterQueue is in the tree of this Cohort"
    if closed := [q.name for each in cohorts.values() for q in each.queues if q.selects_nothing]:
        yield (
            f"{name_list(closed)}: without a namespaceSelector, Kueue admits nothing. "
            "It is checked as if it had `namespaceSelector: {}`"
        )
    if manifests.configuration is None and any(len(each.queues) > 1 for each in cohorts.values()):
        weighted = any(queue.weight is not None for queue in manifests.queues.values())
        yield (
            "the input has no Configuration, so fair sharing is taken to be off"
            + (" and the weights do nothing" if weighted else "")
            + ". To include it: kubectl get configmap -n kueue-system kueue-manager-config -o yaml"
        )
    if manifests.unread:
        yield f"not read: {name_list(f'{n} {kind}' for kind, n in manifests.unread.items())}"


def _node(member: Member) -> Node:
    keys = ("nominalQuota", "borrowingLimit", "lendingLimit")
    quotas = {}
    for slot, given in member.quotas.items():
        nominal, *limits = (amount_of(slot[0], given[k]) if k in given else None for k in keys)
        quotas[slot] = Quota(nominal or 0, *limits)
    weight = 1.0 if member.weight is None else float(member.weight)
    return Node(
        name=member.name, parent=member.parent, groups=member.groups, quotas=quotas, weight=weight
    )


def _title(manifests: Manifests, queue: ClusterQueue) -> str:
    if queue.parent:
        return _ancestors(manifests, queue.parent)[-1]
    members = (*manifests.queues.values(), *manifests.cohorts.values())
    clashes = queue.name in manifests.cohorts or any(each.parent == queue.name for each in members)
    return f"{queue.name}_alone" if clashes else queue.name


def _ancestors(manifests: Manifests, name: str) -> Sequence[str]:
    """The cohort itself, and so on up to its root."""
    chain = {name: None}
    while (cohort := manifests.cohorts.get(name)) and (name := cohort.parent):
        if name in chain:
            raise cohort.node.error(f"the parents of the cohorts {name_list(chain)} form a cycle")
        chain[name] = None
    return list(chain)
