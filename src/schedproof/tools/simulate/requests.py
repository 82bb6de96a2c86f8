"""The jobs of a workload as columns of ints, one for each attribute, and the way back."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np

from schedproof.tools.simulate.workload import Workload
from schedspec.attributes import Attribute
from schedspec.events import ATTRIBUTES, Submit
from schedspec.features.tenants import ROOT
from schedspec.rules import Rules

if TYPE_CHECKING:
    Requests = Any
else:
    Requests = namedtuple("Requests", ["arrival", *(each.name for each in ATTRIBUTES)])
    """By position in the workload. Jobs that arrive on time come first, then those on standby."""
RequestAt = Callable[[Requests, int], Submit]

_LEFT_AT_DEFAULT = ("deadline", "pinned", "slots", "layout", "grace")
"""To draw these would change old results."""
_NEVER_DRAWN = ("need", "duration", "priority", "estimate", "tenant", *_LEFT_AT_DEFAULT)
"""The workload has the first five."""


class Variety:
    """The attributes that simulated jobs draw from a model's scope, such as their resources."""

    def __init__(self, requests: Sequence[Submit] = (), rules: Rules | None = None) -> None:
        is_tree = rules is not None and any(each.parent != ROOT for each in rules.tenants)
        self._drawn = [
            each
            for each in ATTRIBUTES
            if each.name not in _NEVER_DRAWN or (is_tree and each.name == "tenant")
            if any(getattr(request, each.name) != each.default for request in requests)
        ]
        names = ["need", *(each.name for each in self._drawn)]
        rows = (Submit(**{name: getattr(each, name) for name in names}) for each in requests)
        self.requests = tuple(dict.fromkeys(rows)) if self._drawn else ()

    def draws(self, name: str) -> bool:
        return any(each.name == name for each in self._drawn)

    def tenant_shares(self, needs: Mapping[int, float]) -> dict[int, float]:
        """Each tenant's part of the work under `added_to`, where needs have these weights."""
        total = sum(need * weight for need, weight in needs.items())
        shares = dict.fromkeys(sorted(each.tenant for each in self.requests), 0.0)
        for need, weight in needs.items():
            alike = [each for each in self.requests if each.need == need] or [*self.requests]
            for each in alike:
                shares[each.tenant] += need * weight / total / len(alike)
        return shares

    def added_to(self, workload: Workload) -> Workload:
        """Each job is like one of the scope's, with equal chances: of its own need, if any is."""
        drawn = [each for each in self._drawn if each.name not in workload.more]
        if not drawn:
            return workload
        # The seed follows from the jobs, so that policies with one scope get the same ones.
        random = np.random.default_rng(workload.duration[:8])
        picks = random.integers(len(self.requests), size=len(workload))
        for need in sorted({request.need for request in self.requests}):
            alike = [at for at, request in enumerate(self.requests) if request.need == need]
            picks[workload.need == need] = random.choice(alike, (workload.need == need).sum())
        more = {each.name: np.array(self._codes(each), np.int64)[picks] for each in drawn}
        return replace(workload, more={**workload.more, **more})

    @property
    def request_at(self) -> RequestAt:
        """In the compiled subset."""
        values = self._reader(list(enumerate(ATTRIBUTES, 1)))
        return lambda requests, at: Submit(*values(requests, at))

    def _table(self, attribute: Attribute) -> tuple[Any, ...]:
        """The values that the codes in a column stand for. Empty if they stand for themselves."""
        if attribute.record is not None:
            values = [getattr(request, attribute.name) for request in self.requests]
            return tuple(dict.fromkeys(values)) or (None,)
        if isinstance(attribute.default, Enum):
            return tuple(type(attribute.default))
        return (False, True) if isinstance(attribute.default, bool) else ()

    def _codes(self, attribute: Attribute) -> list[int]:
        values, table = [getattr(r, attribute.name) for r in self.requests], self._table(attribute)
        return list(map(table.index, values)) if table else values

    def _reader(
        self, columns: list[tuple[int, Attribute]]
    ) -> Callable[[Any, int], tuple[Any, ...]]:
        """Halves keep the calls shallow."""
        if len(columns) > 1:
            half = len(columns) // 2
            front, back = self._reader(columns[:half]), self._reader(columns[half:])
            return lambda requests, at: (*front(requests, at), *back(requests, at))
        index, table = columns[0][0], self._table(columns[0][1])
        if len(table) == 1:
            return lambda requests, at: table
        if table:
            return lambda requests, at: (table[requests[index][at]],)
        return lambda requests, at: (requests[index][at],)
