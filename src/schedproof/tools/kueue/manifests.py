"""The Kueue objects of some YAML files, checked as Kueue's API checks them."""

import re
from collections import Counter
from dataclasses import dataclass, field
from difflib import get_close_matches
from fractions import Fraction
from pathlib import Path

from schedproof.inputs import shown
from schedproof.tools.kueue.located_yaml import YamlNode, documents
from schedspec.kueue.settings import CHOICES, RULE_LISTS

MAX_QUEUES = 2_000
_VERSIONS = ("v1beta2", "v1beta1", "v1alpha1")
_GROUPS = {
    "ClusterQueue": "kueue.x-k8s.io",
    "Cohort": "kueue.x-k8s.io",
    "ResourceFlavor": "kueue.x-k8s.io",
    "WorkloadPriorityClass": "kueue.x-k8s.io",
    "PriorityClass": "scheduling.k8s.io",
    "Configuration": "config.kueue.x-k8s.io",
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
_OPERATIONAL = (
    *("apiVersion", "kind", "metadata", "namespace", "health", "metrics", "webhook", "tls"),
    *("leaderElection", "controller", "clientConnection", "internalCertManagement"),
    *("integrations", "manageJobsWithoutQueueName", "managedJobsNamespaceSelector"),
    *("pprofBindAddress", "queueVisibility", "visibilityServer", "objectRetentionPolicies"),
)
"""The parts of a Configuration that have no bearing on admission or preemption."""

Slot = tuple[str, str]
"""A resource and a flavor."""


@dataclass(frozen=True, kw_only=True)
class ClusterQueue:
    node: YamlNode
    name: str
    cohort: str
    quotas: dict[Slot, dict[str, Fraction]]
    """Under Kueue's names: nominalQuota, and perhaps borrowingLimit and lendingLimit."""
    policies: dict[str, str | int]
    weight: Fraction | None
    stopped: bool
    left_out: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Cohort:
    node: YamlNode
    parent: str
    quotas: dict[Slot, dict[str, Fraction]]
    left_out: tuple[str, ...]


@dataclass
class Manifests:
    queues: dict[str, ClusterQueue] = field(default_factory=dict)
    cohorts: dict[str, Cohort] = field(default_factory=dict)
    classes: dict[str, int] = field(default_factory=dict)
    default_priority: int = 0
    flavors_with_topology: set[str] = field(default_factory=set)
    has_configuration: bool = False
    fair_sharing: tuple[str, ...] = ()
    left_out: list[str] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)
    """How many objects there were of each other kind."""
    _seen: dict[str, YamlNode] = field(default_factory=dict)

    def read(self, path: Path, text: str) -> None:
        for document in documents(path, text):
            self._add(document)

    def _add(self, node: YamlNode, kind: str = "", version: str = "") -> None:
        """The items of a typed list may leave `kind` and `version` to the list."""
        if not isinstance(node.value, dict) or not (node["kind"] or kind):
            raise node.error("this is no Kubernetes object: it needs an apiVersion and a kind")
        kind = _name(node["kind"]) if node["kind"] else kind
        version = node["apiVersion"].text() if node["apiVersion"] or not version else version
        group, _, release = version.rpartition("/")
        if kind.endswith("List"):
            for item in node["items"].items():
                self._add(item, kind.removesuffix("List"), version)
        elif kind == "ConfigMap" and (held := _configurations(node)):
            for configuration in held:
                self._add(configuration)
        elif _GROUPS.get(kind) == group:
            if kind != "PriorityClass" and release not in _VERSIONS:
                raise node["apiVersion"].error(
                    f"{version} is not supported: use v1beta1 or v1beta2"
                )
            self._add_known(node, kind, release)
        else:
            _refuse_misspelling(node, kind, group)
            self.unread[kind] += 1

    def _add_known(self, node: YamlNode, kind: str, release: str) -> None:
        name = "" if kind == "Configuration" else _name(node["metadata"]["name"])
        title = f"{kind} {name}".strip()
        if first := self._seen.get(title):
            raise node.error(f"{title} is defined twice, first at {shown(first.path)}:{first.line}")
        self._seen[title] = node
        if kind in ("ClusterQueue", "Cohort"):
            node.allow(("apiVersion", "kind", "metadata", "spec", "status"))
        if kind == "ClusterQueue":
            self.queues[name] = _cluster_queue(node, name, release)
            if len(self.queues) > MAX_QUEUES:
                raise node.error(f"there are more ClusterQueues than the limit of {MAX_QUEUES:,}")
        elif kind == "Cohort":
            self.cohorts[name] = _cohort(node)
        elif kind == "Configuration":
            self._configure(node, release)
        elif kind == "ResourceFlavor":
            if node["spec"]["topologyName"]:
                self.flavors_with_topology.add(name)
        elif name.startswith("system-") and kind == "PriorityClass":
            self.unread["system PriorityClass"] += 1
        else:
            self.classes[name if name not in self.classes else title] = node["value"].integer()
            if node["globalDefault"].flag():
                self.default_priority = node["value"].integer()

    def _configure(self, node: YamlNode, release: str) -> None:
        self.has_configuration = True
        fair = node["fairSharing"]
        fair.allow(("enable",) * (release != "v1beta2") + ("preemptionStrategies",))
        rules = tuple(rule.choice(RULE_LISTS[0]) for rule in fair["preemptionStrategies"].items())
        if rules and rules not in RULE_LISTS:
            raise fair["preemptionStrategies"].error(
                f"Kueue takes either strategy alone, or {' and then '.join(RULE_LISTS[0])}"
            )
        if fair if release == "v1beta2" else fair["enable"].flag():
            self.fair_sharing = rules or RULE_LISTS[0]
        others = _other_fields(node, (*_OPERATIONAL, "fairSharing", "featureGates"))
        self.left_out += [f"{key} of the Configuration" for key in others]
        gates = node["featureGates"]
        self.left_out += [
            f"feature gate {gate[:80]}={str(gates[gate].flag()).lower()}"
            for gate in gates.mapping()
        ]


def _refuse_misspelling(node: YamlNode, kind: str, group: str) -> None:
    if kind in ("ClusterQueue", "Cohort", "WorkloadPriorityClass") or (
        kind in _GROUPS and "kueue" in group
    ):
        raise node["apiVersion"].error(f"the API group of a {kind} is {_GROUPS[kind]}")
    close = get_close_matches(kind.lower(), [each.lower() for each in _GROUPS], n=1, cutoff=0.85)
    if close and "kueue" in group:
        meant = next(each for each in _GROUPS if each.lower() == close[0])
        raise node["kind"].error(f"unknown kind '{kind}'. Did you mean '{meant}'?")


def _configurations(config_map: YamlNode) -> list[YamlNode]:
    return [
        document
        for entry in config_map["data"].mapping().values()
        if isinstance(entry.value, str)
        and re.search(r"^[^#\n]*config\.kueue\.x-k8s\.io/", entry.value, re.MULTILINE)
        for document in documents(entry.path, entry.value, entry.line)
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


def _cluster_queue(node: YamlNode, name: str, release: str) -> ClusterQueue:
    spec = node["spec"]
    preemption = spec["preemption"]
    borrowing = preemption["borrowWithinCohort"]
    if spec["cohort"] and release == "v1beta2":
        raise spec["cohort"].error("in v1beta2 this field is called cohortName")
    if spec["cohortName"] and release != "v1beta2":
        raise spec["cohortName"].error(f"in {release} this field is called cohort")
    borrowing.allow(("policy", "maxPriorityThreshold"))
    spec["fairSharing"].allow(("weight",))
    places = {key: preemption[key] for key in CHOICES}
    places |= {
        "queueingStrategy": spec["queueingStrategy"],
        "borrowWithinCohort": borrowing["policy"],
    }
    policies: dict[str, str | int] = {key: at.choice(CHOICES[key]) for key, at in places.items()}
    if policies["borrowWithinCohort"] != "Never":
        if policies["reclaimWithinCohort"] == "Never":
            raise borrowing.error("borrowWithinCohort needs a reclaimWithinCohort other than Never")
        if borrowing["maxPriorityThreshold"]:
            policies["maxPriorityThreshold"] = borrowing["maxPriorityThreshold"].integer()
    left_out = _other_fields(spec, _QUEUE_FIELDS)
    known = tuple(key for key in CHOICES if key != "queueingStrategy")
    left_out += [f"preemption.{key}" for key in _other_fields(preemption, known)]
    if spec["namespaceSelector"].value != {}:
        left_out.append(
            "namespaceSelector" if spec["namespaceSelector"] else "unset namespaceSelector"
        )
    weight = spec["fairSharing"]["weight"]
    cohort = _reference(spec, "cohort", "cohortName")
    return ClusterQueue(
        node=node,
        name=name,
        cohort=cohort,
        quotas=_quotas(spec, may_share=bool(cohort)),
        policies=policies,
        weight=weight.quantity() if weight else None,
        stopped=spec["stopPolicy"].choice(("None", "Hold", "HoldAndDrain")) != "None",
        left_out=tuple(left_out),
    )


def _cohort(node: YamlNode) -> Cohort:
    spec = node["spec"]
    parent = _reference(spec, "parent", "parentName")
    # Its own weight counts only under a parent, and a hierarchy is refused or named.
    left_out = _other_fields(spec, ("parent", "parentName", "resourceGroups", "fairSharing"))
    quotas = _quotas(spec, may_share=bool(parent))
    return Cohort(node=node, parent=parent, quotas=quotas, left_out=tuple(left_out))


def _quotas(spec: YamlNode, *, may_share: bool) -> dict[Slot, dict[str, Fraction]]:
    quotas: dict[Slot, dict[str, Fraction]] = {}
    for group in spec["resourceGroups"].items():
        group.allow(("coveredResources", "flavors"))
        for flavor in group["flavors"].items():
            flavor.allow(("name", "resources"))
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
                if quota.get("lendingLimit", 0) > quota["nominalQuota"]:
                    raise entry["lendingLimit"].error("lendingLimit is above nominalQuota")
    return quotas
