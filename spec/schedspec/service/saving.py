"""States, events and actions as JSON. Reading builds only listed classes, and imports nothing."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, get_args

from schedspec.events import Event
from schedspec.features.admission import Admission, Queue, Rejection
from schedspec.features.kinds import GpuKind
from schedspec.features.leases import Leases
from schedspec.features.nodes import Layout, Lease, Node
from schedspec.features.preemption import Preemption
from schedspec.features.tenants import Tenant
from schedspec.features.wake_ups import Decisions
from schedspec.named import Attributes, Resources, Speeds, names_in
from schedspec.records import Job, State
from schedspec.service.actions import Action

_CONTAINERS = (list, set, frozenset, dict)
_KNOWN = (
    *(*get_args(Event), *get_args(Action), Rejection),
    *(State, Job, Node, Lease, Layout, Attributes, Resources, Speeds),
    *(Admission, Decisions, GpuKind, Leases, Preemption, Queue, Tenant),
)


def dumps(value: Any) -> str:
    """One line of JSON. A tuple is an array, and any other value `{"ItsClass": its parts}`."""
    return json.dumps(_encoded(value))


def loads(text: str, types: Iterable[type] = ()) -> Any:
    """What `dumps` was given. `types` are your own classes in it. Raises ValueError."""
    makers = {each.__name__: each for each in (*_KNOWN, *types, *_CONTAINERS)}
    try:
        return _decoded(json.loads(text), makers)
    except (TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(f"this is not what `dumps` writes: {error!r:.200}") from None


def _encoded(value: Any) -> Any:
    cls = type(value)
    if value is None or cls in (bool, int, float, str):
        return value
    if cls is tuple:
        return list(map(_encoded, value))
    if cls in _CONTAINERS:
        return {cls.__name__: list(map(_encoded, value.items() if cls is dict else value))}
    if isinstance(value, Enum):
        return {cls.__name__: value.name}
    if names_in(value):
        return {cls.__name__: {name: _encoded(item) for name, item in value._asdict().items()}}
    if is_dataclass(value) and all(each.init for each in fields(value)):
        return {cls.__name__: {f.name: _encoded(getattr(value, f.name)) for f in fields(value)}}
    raise TypeError(f"a {cls.__name__} cannot be saved: use tuples, dataclasses and plain values")


def _decoded(data: Any, makers: Mapping[str, Any]) -> Any:
    if isinstance(data, list):
        return tuple(_decoded(item, makers) for item in data)
    if not isinstance(data, dict):
        return data
    ((name, parts),) = data.items()
    if name not in makers:
        raise ValueError(f"it holds a {name:.80}, so name that class in `types`")
    if makers[name] in _CONTAINERS:
        return makers[name](_decoded(item, makers) for item in parts)
    if isinstance(parts, str):
        return makers[name][parts]
    return makers[name](**{key: _decoded(item, makers) for key, item in parts.items()})
