"""Which job a value of the user's stands for, and values as words."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import fields
from enum import Enum
from numbers import Number
from typing import Any

from schedspec import Job

_IDENTIFIER = re.compile(r"(?:^|_)(?:id|uid|name|key)$")
_JOB = re.compile("job|task|request|workload|pod", re.IGNORECASE)
_MOST_ITEMS = 6


class JobRecords:
    def __init__(self, names: Mapping[Job, str]) -> None:
        self._live = {job.id: (job, name) for job, name in names.items()}
        self._misleading: set[type] = set()

    def name_of(self, value: Any, depth: int = 2) -> str | None:
        """That of the job which `value` is, or alone holds, or is the user's own record of."""
        if isinstance(value, Job):
            return self._live[value.id][1] if value.id in self._live else None
        parts = _attributes(value)
        if own := self._recorded(type(value), parts):
            return own
        inside = value if isinstance(value, tuple) else [*parts.values()]
        is_queue = type(value) is tuple and all(isinstance(each, Job) for each in value)
        # What holds a collection is a scheduler or a tenant, whichever job it has in hand.
        if not depth or is_queue or any(isinstance(each, list | dict | deque) for each in inside):
            return None
        found = {self.name_of(each, depth - 1) for each in inside} - {None}
        return found.pop() if len(found) == 1 else None

    def _recorded(self, kind: type, parts: Mapping[Any, Any]) -> str | None:
        """A record is called a job, and bears a job's id and need. So must all of its class."""
        labels = {
            field: str(label)
            for field, label in parts.items()
            if isinstance(label, int | str) and _IDENTIFIER.search(field)
        }
        if kind in self._misleading or not _JOB.search(f"{kind.__name__} {labels}"):
            return None
        ids = (re.fullmatch(r"\D*(\d+)", label) for label in labels.values())
        live = filter(None, (self._live.get(int(found[1])) for found in ids if found))
        amounts = [part for part in parts.values() if type(part) is int]
        names = {name for job, name in live if job.need in amounts}
        if not names:
            self._misleading.add(kind)
        return names.pop() if len(names) == 1 else None

    def spelled(self, value: Any, depth: int = 3) -> str:
        """It calls no `repr` of the user's, which could hold an address or change something."""
        if isinstance(value, Enum):
            return str(value.name)
        if value is None or isinstance(value, Number):
            return str(value)
        if isinstance(value, str):
            return repr(value)
        if name := self._recorded(type(value), _attributes(value)):
            return name
        if isinstance(value, tuple | list | deque | set | frozenset) and depth:
            items = [self.spelled(item, depth - 1) for item in value]
            ends = "()" if isinstance(value, tuple) else "[]"
            if isinstance(value, set | frozenset):
                items, ends = sorted(items), "{}"
            items[_MOST_ITEMS:] = ["..."] * (len(items) > _MOST_ITEMS)
            return ends[0] + ", ".join(items) + ends[1]
        return self.name_of(value) or f"<{type(value).__name__}>"


def compared(value: Any) -> Any:
    """The fields by which a dataclass with `order=True` is compared, or else `value` itself."""
    if getattr(getattr(type(value), "__dataclass_params__", None), "order", False):
        return tuple(getattr(value, field.name) for field in fields(value) if field.compare)
    return value


def _attributes(value: Any) -> Mapping[Any, Any]:
    if type(value) is dict:
        return value if all(type(key) is str for key in value) else {}
    if callable(value) or isinstance(value, Number | str | list | type(re)):
        return {}
    names = getattr(type(value), "_fields", None) or getattr(type(value), "__slots__", ())
    return {name: getattr(value, name, None) for name in names} or getattr(value, "__dict__", {})
