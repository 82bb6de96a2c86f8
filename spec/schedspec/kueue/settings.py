"""From Kueue's own words for its settings to the model's. Mistakes raise `BadParam`."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from math import inf
from typing import Any

from schedspec.kueue.records import Gates, Policy, Reach, Rule, Tree
from schedspec.kueue.tree import Group, Layout, Node, Quota, layout_of
from schedspec.params import BadParam

CHOICES: Mapping[str, tuple[str, ...]] = {
    "queueingStrategy": ("BestEffortFIFO", "StrictFIFO"),
    "withinClusterQueue": ("Never", "LowerPriority", "LowerOrNewerEqualPriority"),
    "reclaimWithinCohort": ("Never", "LowerPriority", "Any"),
    "borrowWithinCohort": ("Never", "LowerPriority"),
    "whenCanBorrow": ("MayStopSearch", "TryNextFlavor", "Borrow"),
    "whenCanPreempt": ("TryNextFlavor", "MayStopSearch", "Preempt"),
    "preference": ("BorrowingOverPreemption", "PreemptionOverBorrowing"),
}
"""The first of each is the default. Borrow and Preempt are v1beta1's words for MayStopSearch."""
RULE_LISTS = (
    (Rule.FINAL_SHARE.value, Rule.INITIAL_SHARE.value),
    (Rule.FINAL_SHARE.value,),
    (Rule.INITIAL_SHARE.value,),
)
GATES = {
    "RecomputeAssignmentUponPreemptionTargetsOverlap": "searches_again",
    "SchedulingEquivalenceHashing": "parks_equals",
    "PrioritySortingWithinCohort": "sorts_by_priority",
    "FairSharingPreemptWithinNominal": "reclaims_within_nominal",
    "FairSharingPrioritizeNonBorrowing": "borrowers_last",
    "FlavorFungibilityPreserveScanProgress": "keeps_scan",
    "PrioritizePreemptorWorkloads": "preemptors_first",
}
RELEASES = {"0.19": Gates(), "ff69552": Gates(searches_again=True)}
"""The second is a commit between 0.19.2 and 0.20, from which the tests' runs were recorded."""
DEFAULT_RELEASE = "0.19"
_KEYS = (
    "nominalQuota",
    "borrowingLimit",
    "lendingLimit",
    "weight",
    "maxPriorityThreshold",
    "needs",
    *CHOICES,
)
_LEAST_PRIORITY = -(2**31)


def cohort_of(
    queues: Mapping[str, Mapping[str, Any]],
    *,
    cohort_quota: int = 0,
    fair_sharing: Sequence[str] = (),
    usages: Collection[int] = (),
) -> Tree:
    """A flat cohort with one resource. `usages` has no effect: shares are always Kueue's floats."""
    return flat_layout(queues, cohort_quota, fair_sharing, RELEASES[DEFAULT_RELEASE]).tree


def flat_layout(
    queues: Mapping[str, Mapping[str, Any]],
    cohort_quota: int,
    fair_sharing: Sequence[str],
    gates: Gates,
    unit: str = "GPUs",
) -> Layout:
    if not isinstance(queues, Mapping) or not queues:
        raise _bad("must be tables by name, as in [params.queues.team-a]", "queues")
    if fair_sharing and tuple(fair_sharing) not in RULE_LISTS:
        lists = " or ".join(str(list(rules)) for rules in RULE_LISTS)
        raise _bad(f"must be empty or {lists}", "fair_sharing")
    root = Node(name="the cohort", quotas={(unit, ""): Quota(whole(cohort_quota, "cohort_quota"))})
    nodes = [_queue(name, settings, root.name, unit) for name, settings in queues.items()]
    return layout_of([*nodes, root], tuple(map(Rule, fair_sharing)), gates)


def policy_of(settings: Mapping[str, Any]) -> Policy:
    """Of settings that are valid."""
    return Policy(
        strict=settings.get("queueingStrategy") == "StrictFIFO",
        within=Reach(settings.get("withinClusterQueue", "Never")),
        reclaim=Reach(settings.get("reclaimWithinCohort", "Never")),
        preempts_to_borrow=settings.get("borrowWithinCohort", "Never") != "Never",
        threshold=settings.get("maxPriorityThreshold", -_LEAST_PRIORITY),
        stops_to_borrow=settings.get("whenCanBorrow") != "TryNextFlavor",
        stops_to_preempt=settings.get("whenCanPreempt", "TryNextFlavor") != "TryNextFlavor",
        prefers_preempting=settings.get("preference") == "PreemptionOverBorrowing",
    )


def gates_of(release: str, feature_gates: Mapping[str, bool]) -> Gates:
    if release not in RELEASES:
        raise _bad(f"must be {' or '.join(map(repr, RELEASES))}, not {release!r}", "release")
    if not isinstance(feature_gates, Mapping):
        raise _bad("must be a table of true and false by name", "feature_gates")
    values = {part: getattr(RELEASES[release], part) for part in GATES.values()}
    for name, value in feature_gates.items():
        if name not in GATES:
            close = get_close_matches(name, GATES, n=1) or GATES
            raise _bad(f"is not modelled. Try {', '.join(close)}", "feature_gates", name)
        if type(value) is not bool:
            raise _bad("must be true or false", "feature_gates", name)
        values[GATES[name]] = value
    return Gates(**values)


def version_in_words(release: str, gates: Gates) -> str:
    changed = [
        f"{name}={str(getattr(gates, part)).lower()}"
        for name, part in GATES.items()
        if getattr(gates, part) != getattr(RELEASES[release], part)
    ]
    but = f" but {', '.join(changed)}" if changed else ""
    return f"Kueue {release} (default feature gates{but})"


def whole(value: object, *keys: str, least: int = 0) -> int:
    if type(value) is not int or value < least:
        found = "nothing" if value is None else repr(value)
        raise _bad(f"takes whole numbers of at least {least}, not {found}", *keys)
    return value


def wholes(values: object, *keys: str, least: int = _LEAST_PRIORITY) -> tuple[int, ...]:
    if not isinstance(values, list | tuple):
        raise _bad("must be a list of whole numbers", *keys)
    return tuple(sorted({whole(value, *keys, least=least) for value in values}))


def _bad(complaint: str, *keys: str) -> BadParam:
    return BadParam(f"{' of '.join(reversed(keys[-2:]))} {complaint}", *keys)


def _check_keys(name: str, settings: object) -> None:
    if not isinstance(settings, Mapping):
        raise _bad(f"must be a table, as in [params.queues.{name}]", "queues", name)
    for key, value in settings.items():
        if key not in _KEYS:
            close = get_close_matches(key, _KEYS, n=1) or _KEYS
            raise _bad(f"is an unknown key. Try {', '.join(close)}", "queues", name, key)
        if key in CHOICES and value not in CHOICES[key]:
            raise _bad(f"must be {' or '.join(CHOICES[key])}, not {value!r}", "queues", name, key)


def _queue(name: str, settings: Mapping[str, Any], parent: str, unit: str) -> Node:
    def number(key: str, least: int = 0) -> int | None:
        return whole(settings[key], "queues", name, key, least=least) if key in settings else None

    _check_keys(name, settings)
    nominal = whole(settings.get("nominalQuota"), "queues", name, "nominalQuota")
    quota = Quota(nominal, number("borrowingLimit"), number("lendingLimit"))
    number("maxPriorityThreshold", _LEAST_PRIORITY)
    policy, weight = policy_of(settings), settings.get("weight", 1)
    if (quota.lending_limit or 0) > nominal:
        raise _bad("is above its nominalQuota", "queues", name, "lendingLimit")
    if policy.preempts_to_borrow and policy.reclaim is Reach.NEVER:
        raise _bad("needs a reclaimWithinCohort", "queues", name, "borrowWithinCohort")
    if type(weight) not in (int, float) or not 0 <= weight < inf:
        raise _bad(f"must be a number of at least 0, not {weight!r}", "queues", name, "weight")
    return Node(
        name=name,
        parent=parent,
        groups=(Group((unit,), ("",)),),
        quotas={(unit, ""): quota},
        weight=float(weight),
        policy=policy,
    )
