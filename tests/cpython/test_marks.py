"""Native code and CPython read the marks of a record's fields in one way."""

from dataclasses import dataclass
from typing import NamedTuple

import pytest

from schedproof.kernel.cpython.structure import slots_of
from schedproof.kernel.ir.records import role_of
from schedspec.machine import Counter, Serial

JobId = Serial


@dataclass
class Resolved:
    id: JobId | None
    ages: tuple[Counter, ...]
    mixed: tuple[Serial, int]
    need: int


@dataclass
class Unresolved:
    id: "JobId | None"
    ages: "tuple[Counter, ...]"
    mixed: "tuple[Serial, int]"
    need: "OutOfReach"  # noqa: F821


class UnresolvedTuple(NamedTuple):
    id: "JobId | None"
    ages: "tuple[Counter, ...]"
    mixed: "tuple[Serial, int]"
    need: "OutOfReach"  # noqa: F821


@pytest.mark.parametrize("cls", [Resolved, Unresolved, UnresolvedTuple])
def test_marks_are_found_even_if_another_hint_cannot_be_resolved(cls):
    slots = slots_of(cls)
    assert [slot.role for slot in slots] == ["serial", "counter", None, None]
    assert [role_of(cls, slot.name) for slot in slots] == ["serial", "counter", "serial", None]
