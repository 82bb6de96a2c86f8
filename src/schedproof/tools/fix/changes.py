"""The settings that a repair may change, and what each change costs the operator.

Nominal quotas and weights say who is owed what, so they are left alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from schedproof.project.kueue.cohorts import Cohort
from schedproof.project.kueue.manifests import ClusterQueue, Manifests
from schedspec.kueue.settings import CHOICES, RULE_LISTS
from schedspec.kueue.tree import Slot

FAIR_SHARING, BORROWING, LENDING = "fairSharing", "borrowingLimit", "lendingLimit"
SETTINGS = (*CHOICES, FAIR_SHARING, BORROWING, LENDING)
_OLD_WORDS = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}
"""v1beta1's words for MayStopSearch."""

# The mildest first: among repairs of one size, the earliest here is shown.
_COSTS = {
    ("whenCanPreempt", "TryNextFlavor"): "tries its later flavors before it preempts",
    ("whenCanPreempt", "MayStopSearch"): "preempts in a flavor even if a later one has room",
    ("whenCanBorrow", "TryNextFlavor"): "tries its later flavors before it borrows",
    ("whenCanBorrow", "MayStopSearch"): "borrows in a flavor even if a later one has room",
    ("preference", "BorrowingOverPreemption"): "would rather borrow than preempt",
    ("borrowWithinCohort", "Never"): "can no longer preempt while it borrows",
    ("reclaimWithinCohort", "Any"): "evicts borrowers of any priority to get its quota back",
    (
        "withinClusterQueue",
        "LowerPriority",
    ): "lets a workload evict just the less urgent ones of its own",
    (
        "borrowWithinCohort",
        "LowerPriority",
    ): "may evict less urgent borrowers even while it borrows",
    (
        "reclaimWithinCohort",
        "LowerPriority",
    ): "takes its quota back just from less urgent borrowers",
    (
        "withinClusterQueue",
        "LowerOrNewerEqualPriority",
    ): "also lets a workload evict newer ones of its priority",
    ("queueingStrategy", "BestEffortFIFO"): "lets later workloads pass one that does not fit",
    ("queueingStrategy", "StrictFIFO"): "starts nothing while its first workload does not fit",
    ("withinClusterQueue", "Never"): "no longer lets urgent workloads evict its own others",
    ("reclaimWithinCohort", "Never"): "can no longer take back the quota that it lends",
}
_MILDNESS = [FAIR_SHARING, *_COSTS, BORROWING, LENDING]


@dataclass(frozen=True, order=True)
class Change:
    queue: str
    """Empty for the Configuration."""
    setting: str
    value: str = ""
    """For fair sharing: the strategies, with spaces between them."""
    slots: tuple[Slot, ...] = ()
    """For a limit: where it becomes 0."""

    @property
    def size(self) -> int:
        """How many values of the YAML it changes."""
        return len(self.slots) or 1

    @property
    def harshness(self) -> int:
        key = (self.setting, self.value)
        return _MILDNESS.index(key if key in _COSTS else self.setting)

    def clashes_with(self, other: "Change") -> bool:
        is_same = (self.queue, self.setting) == (other.queue, other.setting)
        return is_same and (not self.slots or not {*self.slots}.isdisjoint(other.slots))

    def cost(self) -> str:
        if self.setting == FAIR_SHARING and not self.value:
            return (
                "fair sharing is off in the whole cluster: weights no longer count, and a queue "
                "that would borrow can no longer preempt for its share"
            )
        if self.setting == FAIR_SHARING:
            rules = " and then ".join(self.value.split())
            return f"in the whole cluster, a queue preempts for its fair share just by {rules}"
        if self.slots:
            names = ", ".join(dict.fromkeys(resource for resource, _ in self.slots))
            verb = "borrow" if self.setting == BORROWING else "lend"
            return f"{self.queue} can no longer {verb} {names}, so quota may lie idle"
        return f"{self.queue} {_COSTS[self.setting, self.value]}"


def changes_for(manifests: Manifests, cohort: Cohort, kept: Sequence[str]) -> list[Change]:
    found = [
        change for queue in cohort.queues for change in _of_queue(queue, len(cohort.queues) > 1)
    ]
    if manifests.configuration is not None and len(cohort.queues) > 1:
        is_openshift = manifests.configuration["kind"].value == "Kueue"
        lists = [(), *RULE_LISTS[: 1 if is_openshift else None]]
        others = [each for each in [*lists[1:], ()] if each != manifests.fair_sharing]
        found += [Change("", FAIR_SHARING, " ".join(each)) for each in others]
    return [each for each in found if each.setting not in kept]


def _of_queue(queue: ClusterQueue, has_peers: bool) -> Iterator[Change]:
    has_flavors = any(len(group.flavors) > 1 for group in queue.groups)
    for setting, value in _COSTS:
        now = (
            "MayStopSearch"
            if queue.policies[setting] in _OLD_WORDS.values()
            else queue.policies[setting]
        )
        is_moot = (setting in (*_OLD_WORDS, "preference") and not has_flavors) or (
            setting.endswith("WithinCohort") and not has_peers
        )
        if value != now and not is_moot:
            yield Change(queue.name, setting, value)
    for limit in (BORROWING, LENDING) if has_peers else ():
        open_ = [slot for slot, quota in queue.quotas.items() if quota.get(limit) != 0]
        resources = dict.fromkeys(resource for resource, _ in open_)
        for resource in resources:
            yield Change(queue.name, limit, slots=tuple(s for s in open_ if s[0] == resource))
        if len(resources) > 1:
            yield Change(queue.name, limit, slots=tuple(open_))


def spelled(change: Change, version: str) -> str:
    is_old = change.value == "MayStopSearch" and not version.endswith("v1beta2")
    return _OLD_WORDS[change.setting] if is_old else change.value


def applied(manifests: Manifests, changes: Iterable[Change]) -> Manifests | None:
    """None if Kueue would refuse the result."""
    after = replace(manifests, queues=dict(manifests.queues))
    for change in changes:
        if change.setting == FAIR_SHARING:
            after.fair_sharing = tuple(change.value.split())
            continue
        queue = after.queues[change.queue]
        if change.slots:
            zero = {change.setting: Fraction(0)}
            quotas = {s: q | zero if s in change.slots else q for s, q in queue.quotas.items()}
            after.queues[change.queue] = replace(queue, quotas=quotas)
        else:
            value = spelled(change, queue.node["apiVersion"].value or "")  # type: ignore[arg-type]
            policies = queue.policies | {change.setting: value}
            if policies["borrowWithinCohort"] == "Never":
                policies.pop("maxPriorityThreshold", None)
            after.queues[change.queue] = replace(queue, policies=policies)
    return None if any(map(_is_refused, after.queues.values())) else after


def _is_refused(queue: ClusterQueue) -> bool:
    policies = queue.policies
    return policies["borrowWithinCohort"] != "Never" == policies["reclaimWithinCohort"]
