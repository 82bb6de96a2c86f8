"""Reads the keys of a model that set the rules of the machine."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from schedproof.project.suite.attribute_values import part_name, parts_in
from schedproof.project.suite.located_toml import MAX_INTEGER, Entry
from schedspec.features.admission import Admission, Queue
from schedspec.features.kinds import GpuKind
from schedspec.features.leases import Leases
from schedspec.features.preemption import Preemption
from schedspec.features.tenants import Tenant
from schedspec.features.wake_ups import Decisions
from schedspec.named import Resources
from schedspec.rules import Rules

MAX_MEMBERS = 64
"""Of tenants, of nodes, of kinds and of queues."""
MAX_NAME = 40

_Reader = Callable[[Entry], Any]


def _at_least(least: int) -> _Reader:
    return lambda entry: entry.integer(least)


def _member(enum: type[Enum], noun: str) -> _Reader:
    return lambda entry: enum(entry.choice([member.value for member in enum], noun))


def _record(cls: type, readers: Mapping[str, _Reader], required: str = "") -> _Reader:
    def read(table: Entry) -> Any:
        table.allow(readers)
        if required:
            table.require(required, f"{required} = 1")
        return cls(**_settings(table, readers))

    return read


def _list_of(reader: _Reader) -> _Reader:
    def read(entry: Entry) -> tuple[Any, ...]:
        if len(entry.items()) > MAX_MEMBERS:
            raise entry.error(f"{entry.name} is over the limit of {MAX_MEMBERS}")
        return tuple(map(reader, entry.items()))

    return read


def _settings(table: Entry, readers: Mapping[str, _Reader]) -> dict[str, Any]:
    return {key: read(entry) for key, read in readers.items() if (entry := table.get(key))}


def _word(entry: Entry) -> str:
    if not (entry.text().isprintable() and 0 < len(entry.text().strip()) <= MAX_NAME):
        raise entry.error(f"{entry.name} takes from 1 to {MAX_NAME} printable characters")
    # `strip` would make plain text of a member of a StrEnum.
    return entry.text() if isinstance(entry.value, Enum) else entry.text().strip()


def _tenants(entry: Entry) -> tuple[Tenant, ...]:
    """A parent is given by its name or its number, and comes before its children."""
    tenants: list[Tenant] = []

    def parent(entry: Entry) -> int:
        names = {each.name: index for index, each in enumerate(tenants) if each.name}
        if entry.value in ([*names] if isinstance(entry.value, str) else range(len(tenants))):
            return names[entry.value] if isinstance(entry.value, str) else entry.integer(0)
        raise entry.error(f"the parent {entry.value!r:.60} is no tenant that is listed before")

    keys = {"weight": _at_least(0), "guarantee": _at_least(0), "name": _word, "parent": parent}
    for table in _list_of(lambda each: each)(entry):
        tenants.append(_record(Tenant, keys)(table))
    return tuple(tenants)


def _resources(table: Entry) -> Any:
    return Resources(**{name: entry.integer(0) for name, entry in parts_in(table).items()})


def _gpu_kind(table: Entry) -> GpuKind:
    table.require("name", 'name = "V100"')
    keys = {"name": lambda entry: part_name(entry, entry.text()), "gpus": _at_least(1)}
    kind: GpuKind = _record(GpuKind, {**keys, "speed": _at_least(1)}, required="gpus")(table)
    return kind


_QUEUE = _record(
    Queue,
    {"priority": _at_least(-MAX_INTEGER), "limit": _at_least(1), "promise": _at_least(0)},
    required="priority",
)
_READERS: Mapping[str, _Reader] = {
    "preemption": _member(Preemption, "preemption"),
    "checkpoint_every": _at_least(1),
    "preemption_cost": _at_least(0),
    "eviction_delay": _at_least(0),
    "slots": _at_least(0),
    "partial_grants": Entry.flag,
    "reject_oversized": Entry.flag,
    "admission": _record(
        Admission,
        {"longest": _at_least(1), "queues": _list_of(_QUEUE), "margin": _at_least(0)},
        required="longest",
    ),
    "tenants": _tenants,
    "nodes": _list_of(_at_least(1)),
    "leases": _record(
        Leases,
        {
            "ticks": _at_least(1),
            **dict.fromkeys(("transactional", "fencing", "reconcile"), Entry.flag),
        },
    ),
    "decisions": _member(Decisions, "time of decisions"),
    "poll": _at_least(0),
    "resources": _resources,
    "gpu_kinds": _list_of(_gpu_kind),
    "speedups": _list_of(_at_least(1)),
    "unit": _word,
}
RULE_KEYS = tuple(_READERS)


def read_rules(top: Entry) -> Rules:
    rules = Rules(**_settings(top, _READERS))
    if rules.preemption is Preemption.CHECKPOINT:
        top.require("checkpoint_every", "checkpoint_every = 2")
    elif entry := top.get("checkpoint_every"):
        raise entry.error('checkpoint_every needs preemption = "checkpoint"')
    if rules.decisions is Decisions.TICKS and (entry := top.get("poll")):
        raise entry.error('poll needs decisions = "events"')
    return rules
