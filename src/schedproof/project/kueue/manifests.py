"""The Kueue objects of some YAML files, checked as Kueue's API checks them."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fractions import Fraction
from functools import reduce
from operator import getitem
from pathlib import Path

from schedproof.inputs import BadInput, read_text, shown
from schedproof.project.kueue.located_yaml import MAX_BYTES, YamlNode, documents
from schedproof.project.kueue.source import files_in
from schedspec.kueue.settings import CHOICES, RULE_LISTS
from schedspec.kueue.tree import Group, Slot

MAX_QUEUES = 2_000
_VERSIONS = ("v1beta2", "v1beta1", "v1alpha1")
_GROUPS = {
    "ClusterQueue": "kueue.x-k8s.io",
    "Cohort": "kueue.x-k8s.io",
    "ResourceFlavor": "kueue.x-k8s.io",
    "WorkloadPriorityClass": "kueue.x-k8s.io",
    "PriorityClass": "scheduling.k8s.io",
    "Configuration": "config.kueue.x-k8s.io",
    "Kueue": "kueue.openshift.io",
}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/-]{0,316}")
_QUEUE_FIELDS = (
    "cohort",
    "cohortName",
    "resourceGroups",
    "queueingStrategy",
    "preemption",
    "fairSharing",
    "namespaceSelector",
    "flavorFungibility",
    "stopPolicy",
)
_ENVELOPE = ("apiVersion", "kind", "metadata", "spec", "status")
_PRIORITY_FIELDS = ("value", "description", "globalDefault", "preemptionPolicy")
_SPEC_FIELDS = {
    "ResourceFlavor": ("topologyName", "nodeLabels", "nodeTaints", "tolerations"),
    "LocalQueue": ("clusterQueue", "stopPolicy", "fairSharing"),
    "Kueue": ("config", "managementState", "logLevel", "operatorLogLevel", "observedConfig"),
    "PriorityClass": (),
    "WorkloadPriorityClass": (),
}
"""Those that are read, have no bearing, or are covered by another premise: labels and taints by
that on flavors, and a LocalQueue's weight by that on `admissionScope`."""
_OPERATIONAL = (
    *("apiVersion", "kind", "metadata", "namespace", "health", "metrics", "webhook", "tls"),
    *("leaderElection", "controller", "clientConnection", "internalCertManagement"),
    *("integrations", "manageJobsWithoutQueueName", "managedJobsNamespaceSelector"),
    *("pprofBindAddress", "queueVisibility", "visibilityServer", "objectRetentionPolicies"),
)
"""The parts of a Configuration that have no bearing on admission or preemption."""

_STOP_POLICIES = ("None", "Hold", "HoldAndDrain")
_MOST_GROUPS, _MOST_FLAVORS = 16, 64
_LOOKS_LIKE_KUEUE = re.compile(r"kueue\.(x-k8s|openshift)\.io/v|resourceGroups|ClusterQueue")

PLACES = {
    "queueingStrategy": ("queueingStrategy",),
    "withinClusterQueue": ("preemption", "withinClusterQueue"),
    "reclaimWithinCohort": ("preemption", "reclaimWithinCohort"),
    "borrowWithinCohort": ("preemption", "borrowWithinCohort", "policy"),
    "whenCanBorrow": ("flavorFungibility", "whenCanBorrow"),
    "whenCanPreempt": ("flavorFungibility", "whenCanPreempt"),
    "preference": ("flavorFungibility", "preference"),
}
"""Where each setting of a ClusterQueue is, under its `spec`."""


@dataclass(frozen=True, kw_only=True)
class Member:
    """A Cohort, and what a ClusterQueue has in common with one."""

    node: YamlNode = field(compare=False)
    name: str
    parent: str
    groups: tuple[Group, ...]
    quotas: dict[Slot, dict[str, Fraction]]
    """Under Kueue's names: nominalQuota, and perhaps borrowingLimit and lendingLimit."""
    weight: Fraction | None
    left_out: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ClusterQueue(Member):
    policies: dict[str, str | int]
    stop_policy: str
    complaint: str
    """Why its status says that it is not active."""
    selects_nothing: bool


@dataclass
class Manifests:
    queues: dict[str, ClusterQueue] = field(default_factory=dict)
    cohorts: dict[str, Member] = field(default_factory=dict)
    classes: dict[str, int] = field(default_factory=dict)
    default_priority: int = 0
    flavors_with_topology: set[str] = field(default_factory=set)
    flavors: set[str] = field(default_factory=set)
    configuration: YamlNode | None = None
    """Kueue's own, or OpenShift's object that stands for it."""
    feature_gates: dict[str, bool] = field(default_factory=dict)
    fair_sharing: tuple[str, ...] = ()
    left_out: list[str] = field(default_factory=list)
    left_out_with: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """What matters only where this ClusterQueue or ResourceFlavor is used, by kind and name."""
    unread: Counter[str] = field(default_factory=Counter)
    """How many objects there were of each other kind."""
    notes: list[str] = field(default_factory=list)
    texts: dict[Path, str] = field(default_factory=dict)
    _local: dict[str, set[str]] = field(default_factory=dict)
    _seen: dict[str, YamlNode] = field(default_factory=dict)

    def read(self, path: Path, text: str, *, is_named: bool = True) -> None:
        """A folder may hold the files of other tools too. One that is named must be ours."""
        self.texts[path] = text
        notes: list[str] = []
        try:
            for document in documents(path, text, notes=notes):
                self._add(document)
            self.notes += notes
        except BadInput:
            if is_named or _LOOKS_LIKE_KUEUE.search(text) or "PriorityClass" in text:
                raise
            self.notes.append(f"{shown(path)}: skipped, as it holds no Kubernetes objects")

    def _add(self, node: YamlNode, kind: str = "", version: str = "") -> None:
        """The items of a typed list may leave `kind` and `version` to the list."""
        if not isinstance(node.value, dict) or not (node["kind"] or kind):
            raise node.error("this is no Kubernetes object: it needs an apiVersion and a kind")
        kind = _name(node["kind"]) if node["kind"] else kind
        version = node["apiVersion"].text() if node["apiVersion"] or not version else version
        group, _, release = version.rpartition("/")
        if kind.removesuffix("List") in ("", "LocalQueue", *_GROUPS) and kind.endswith("List"):
            node.allow(("apiVersion", "kind", "metadata", "items"))
        if kind.endswith("List") and node.mapping().keys() & {"items"}:
            for item in node["items"].items():
                self._add(item, kind.removesuffix("List"), version)
        elif kind == "ConfigMap" and (held := _configurations(node, self.notes)):
            for configuration in held:
                self._add(configuration)
        elif (kind, group) == ("LocalQueue", _GROUPS["ClusterQueue"]) and node["spec"][
            "clusterQueue"
        ]:
            self._add_local(node)
        elif _GROUPS.get(kind) == group:
            if kind not in ("PriorityClass", "Kueue") and release not in _VERSIONS:
                raise node["apiVersion"].error(
                    f"{version} is not supported: use v1beta1 or v1beta2"
                )
            self._add_known(node, kind, release)
        else:
            if not kind.endswith("List"):
                _refuse_misspelling(node, kind, group)
            self.unread[kind] += 1

    def _add_local(self, node: YamlNode) -> None:
        """Namespaces may each have one of the same name. That name then stands for no queue."""
        name, home = node["metadata"]["name"].text(), node["spec"]["clusterQueue"].text()
        self._local.setdefault(name, set()).add(home)
        others = _unread_fields(node, "LocalQueue")
        if node["spec"]["stopPolicy"].choice(_STOP_POLICIES) != "None":
            others.append("stopPolicy")
        left_out = self.left_out_with.setdefault(("ClusterQueue", home), [])
        left_out += [f"{key} of the LocalQueue {name[:80]}" for key in others]

    @property
    def absent_queues(self) -> list[str]:
        """The ClusterQueues that LocalQueues name and the input lacks."""
        return sorted(name[:80] for name in set().union(*self._local.values()) - self.queues.keys())

    @property
    def local_queues(self) -> dict[str, str]:
        return {name: min(homes) for name, homes in self._local.items() if len(homes) == 1}

    def _add_known(self, node: YamlNode, kind: str, release: str) -> None:
        configures = kind in ("Configuration", "Kueue")
        name = "" if configures else _name(node["metadata"]["name"])
        title = "Configuration" if configures else f"{kind} {name}"
        if first := self._seen.get(title):
            raise node.error(f"{title} is defined twice, first at {shown(first.path)}:{first.line}")
        self._seen[title] = node
        if kind in ("ClusterQueue", "Cohort"):
            node.allow(_ENVELOPE)
        elif kind == "ResourceFlavor":
            others = _unread_fields(node, kind)
            self.left_out_with[kind, name] = [f"{key} of the flavor {name}" for key in others]
        elif kind in _SPEC_FIELDS:
            owner = f"the {kind} {name or 'object'}"
            self.left_out += [f"{key} of {owner}" for key in _unread_fields(node, kind)]
        if kind == "ClusterQueue":
            self.queues[name] = _cluster_queue(node, name, release)
            if len(self.queues) > MAX_QUEUES:
                raise node.error(f"there are more ClusterQueues than the limit of {MAX_QUEUES:,}")
        elif kind == "Cohort":
            self.cohorts[name] = _cohort(node, name)
        elif kind == "Configuration":
            self._configure(node, release)
        elif kind == "Kueue":
            self._configure_openshift(node)
        elif kind == "ResourceFlavor":
            self.flavors.add(name)
            if node["spec"]["topologyName"]:
                self.flavors_with_topology.add(name)
        elif name.startswith("system-") and kind == "PriorityClass":
            self.unread["system PriorityClass"] += 1
        else:
            self.classes[name if name not in self.classes else title] = node["value"].integer()
            if node["globalDefault"].flag():
                self.default_priority = node["value"].integer()

    def _configure(self, node: YamlNode, release: str) -> None:
        self.configuration = node
        fair = node["fairSharing"]
        fair.allow(("enable",) * (release != "v1beta2") + ("preemptionStrategies",))
        rules = tuple(rule.choice(RULE_LISTS[0]) for rule in fair["preemptionStrategies"].items())
        if rules and rules not in RULE_LISTS:
            raise fair["preemptionStrategies"].error(
                f"Kueue takes either strategy alone, or {' and then '.join(RULE_LISTS[0])}"
            )
        if fair and not rules and release == "v1beta2":
            raise fair.error(
                "Kueue refuses a fairSharing without preemptionStrategies. "
                f"Add, for example: preemptionStrategies: [{', '.join(RULE_LISTS[0])}]"
            )
        if fair if release == "v1beta2" else fair["enable"].flag():
            self.fair_sharing = rules or RULE_LISTS[0]
        others = _other_fields(node, (*_OPERATIONAL, "fairSharing", "featureGates"))
        is_off = release != "v1beta2" and not node["waitForPodsReady"]["enable"].flag()
        others = [key for key in others if not (key == "waitForPodsReady" and is_off)]
        self.left_out += [f"{key} of the Configuration" for key in others]
        gates = node["featureGates"]
        self.feature_gates = {gate[:80]: gates[gate].flag() for gate in gates.mapping()}

    def _configure_openshift(self, node: YamlNode) -> None:
        self.configuration = node
        config = node["spec"]["config"]
        config["preemption"].allow(("preemptionPolicy",))
        if (
            config["preemption"]["preemptionPolicy"].choice(("Classical", "FairSharing"))
            != "Classical"
        ):
            self.fair_sharing = RULE_LISTS[0]
        others = _other_fields(config, ("preemption", "integrations", "workloadManagement"))
        self.left_out += [f"{key} of the Kueue object" for key in others]


def read_manifests(paths: Sequence[Path], edits: Mapping[Path, str] | None = None) -> Manifests:
    """`edits` has texts that stand in for files, by their resolved paths."""
    manifests = Manifests()
    named = {path.resolve() for path in paths}
    files: dict[Path, Path] = {}
    for path in paths:
        found, notes = files_in(path) if os.path.isdir(path) else ([path], [])  # noqa: PTH112
        if not found:
            raise BadInput(path, "this folder has no .yaml, .yml or .json file")
        files |= {file.resolve(): file for file in found}
        manifests.notes += notes
    for real, file in files.items():
        text = edits[real] if edits and real in edits else read_text(file, MAX_BYTES)
        manifests.read(file, text, is_named=real in named)
    return manifests


def _refuse_misspelling(node: YamlNode, kind: str, group: str) -> None:
    if kind in ("ClusterQueue", "Cohort", "WorkloadPriorityClass") or (
        kind in _GROUPS and "kueue" in group
    ):
        raise node["apiVersion"].error(f"the API group of a {kind} is {_GROUPS[kind]}")
    close = get_close_matches(kind.lower(), [each.lower() for each in _GROUPS], n=1, cutoff=0.85)
    if close and "kueue" in group:
        meant = next(each for each in _GROUPS if each.lower() == close[0])
        raise node["kind"].error(f"unknown kind '{kind}'. Did you mean '{meant}'?")


def _configurations(config_map: YamlNode, notes: list[str]) -> list[YamlNode]:
    return [
        document
        for entry in config_map["data"].mapping().values()
        if isinstance(entry.value, str)
        and re.search(r"^[^#\n]*config\.kueue\.x-k8s\.io/", entry.value, re.MULTILINE)
        for document in documents(entry.path, entry.value, entry.line, notes)
        if document["kind"].value == "Configuration"
    ]


def _name(node: YamlNode) -> str:
    if not _NAME.fullmatch(node.text()):
        raise node.error(f"{node.text()[:80]!r} is no valid Kubernetes name")
    return node.text()


def _reference(spec: YamlNode, *keys: str) -> str:
    """The name under whichever version's key is there."""
    names = {_name(spec[key]) for key in keys if spec[key].value not in (None, "")}
    if len(names) > 1:
        raise spec[keys[0]].error(f"{' and '.join(keys)} differ")
    return next(iter(names), "")


def _other_fields(node: YamlNode, known: tuple[str, ...]) -> list[str]:
    """The fields that are set and that the model does not know, unless they look like slips."""
    others = [key for key, value in node.mapping().items() if key not in known and value.value]
    for key in others:
        close = get_close_matches(key[:80].lower(), [k.lower() for k in known], n=1, cutoff=0.85)
        if close:
            meant = next(each for each in known if each.lower() == close[0])
            raise node[key].error(f"unknown field '{key[:80]}'. Did you mean '{meant}'?")
    return [key[:80] for key in others]


def _unread_fields(node: YamlNode, kind: str) -> list[str]:
    """Of an object and of its `spec`. A wrong indent puts a field in the other of the two."""
    own = _PRIORITY_FIELDS if kind.endswith("PriorityClass") else ()
    inner = _other_fields(node["spec"], _SPEC_FIELDS[kind])
    return [*_other_fields(node, (*_ENVELOPE, *own)), *(f"spec.{key}" for key in inner)]


def _cluster_queue(node: YamlNode, name: str, release: str) -> ClusterQueue:
    spec = node["spec"]
    preemption = spec["preemption"]
    borrowing = preemption["borrowWithinCohort"]
    if spec["cohort"] and release == "v1beta2":
        raise spec["cohort"].error("in v1beta2 this field is called cohortName")
    if spec["cohortName"] and release != "v1beta2":
        raise spec["cohortName"].error(f"in {release} this field is called cohort")
    borrowing.allow(("policy", "maxPriorityThreshold"))
    spec["namespaceSelector"].allow(("matchLabels", "matchExpressions"))
    spec["fairSharing"].allow(("weight",))
    spec["flavorFungibility"].allow(("whenCanBorrow", "whenCanPreempt", "preference"))
    policies: dict[str, str | int] = {
        key: reduce(getitem, place, spec).choice(CHOICES[key]) for key, place in PLACES.items()
    }
    if policies["borrowWithinCohort"] != "Never":
        if policies["reclaimWithinCohort"] == "Never":
            raise borrowing.error("borrowWithinCohort needs a reclaimWithinCohort other than Never")
        if borrowing["maxPriorityThreshold"]:
            policies["maxPriorityThreshold"] = borrowing["maxPriorityThreshold"].integer()
    left_out = _other_fields(spec, _QUEUE_FIELDS)
    known = tuple(place[1] for place in PLACES.values() if place[0] == "preemption")
    left_out += [f"preemption.{key}" for key in _other_fields(preemption, known)]
    complaints = [
        each["reason"].text()[:80] if each["reason"] else "no reason given"
        for each in node["status"]["conditions"].items()
        if each["type"].value == "Active" and each["status"] and each["status"].text() == "False"
    ]
    weight = spec["fairSharing"]["weight"]
    cohort = _reference(spec, "cohort", "cohortName")
    return ClusterQueue(
        node=node,
        name=name,
        parent=cohort,
        groups=_groups(spec),
        quotas=_quotas(spec, may_share=bool(cohort), is_queue=True),
        weight=weight.quantity() if weight else None,
        left_out=tuple(left_out),
        policies=policies,
        stop_policy=spec["stopPolicy"].choice(_STOP_POLICIES),
        complaint=next(iter(complaints), ""),
        selects_nothing=not spec["namespaceSelector"],
    )


def _cohort(node: YamlNode, name: str) -> Member:
    spec = node["spec"]
    spec["fairSharing"].allow(("weight",))
    parent, weight = _reference(spec, "parent", "parentName"), spec["fairSharing"]["weight"]
    left_out = _other_fields(spec, ("parent", "parentName", "resourceGroups", "fairSharing"))
    return Member(
        node=node,
        name=name,
        parent=parent,
        groups=_groups(spec),
        quotas=_quotas(spec, may_share=bool(parent), is_queue=False),
        weight=weight.quantity() if weight else None,
        left_out=tuple(left_out),
    )


def _groups(spec: YamlNode) -> tuple[Group, ...]:
    groups: list[Group] = []
    for group in spec["resourceGroups"].items():
        group.allow(("coveredResources", "flavors"))
        flavors = group["flavors"].items()
        covered = [_name(each) for each in group["coveredResources"].items()]
        for flavor in flavors:
            flavor.allow(("name", "resources"))
            listed = [_name(entry["name"]) for entry in flavor["resources"].items()]
            covered = covered or listed
            if odd := sorted({*listed} ^ {*covered}):
                raise flavor.error(
                    f"the flavor {_name(flavor['name'])} and its group's coveredResources "
                    f"differ in {odd[0]}"
                )
        if twice := [name for each in groups for name in each.resources if name in covered]:
            raise group.error(f"{twice[0]} is covered by two resource groups")
        if not 0 < len(flavors) <= _MOST_FLAVORS or len(groups) == _MOST_GROUPS:
            raise group.error(
                f"Kueue takes up to {_MOST_GROUPS} resource groups, "
                f"each with 1 to {_MOST_FLAVORS} flavors"
            )
        groups.append(Group(tuple(covered), tuple(_name(each["name"]) for each in flavors)))
    return tuple(groups)


def _quotas(spec: YamlNode, *, may_share: bool, is_queue: bool) -> dict[Slot, dict[str, Fraction]]:
    quotas: dict[Slot, dict[str, Fraction]] = {}
    for group in spec["resourceGroups"].items():
        for flavor in group["flavors"].items():
            for entry in flavor["resources"].items():
                entry.allow(("name", "nominalQuota", "borrowingLimit", "lendingLimit"))
                slot = _name(entry["name"]), _name(flavor["name"])
                if slot in quotas:
                    raise entry.error(f"{slot[0]} has two quotas in the flavor {slot[1]}")
                quotas[slot] = quota = {"nominalQuota": entry["nominalQuota"].quantity()}
                for limit in filter(None, (entry["borrowingLimit"], entry["lendingLimit"])):
                    if not may_share:
                        raise limit.error(f"{limit.name} needs a cohort above, to share quota with")
                    quota[limit.name] = limit.quantity()
                # A Cohort also lends what its children do.
                if is_queue and quota.get("lendingLimit", 0) > quota["nominalQuota"]:
                    raise entry["lendingLimit"].error("lendingLimit is above nominalQuota")
    return quotas
