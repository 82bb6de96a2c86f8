"""A theorem's scope names the defaults that its hints leave out."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from schedproof.kernel.ir import Unsupported
from schedproof.kernel.theorems.domains import defaults_left_out, input_type, limits_of
from schedspec import State, View


@dataclass(frozen=True)
class Request:
    need: int = 1
    deadline: int = None
    tenant: int | None = None
    nodes: tuple[int, ...] = ()


class Queue(NamedTuple):
    limit: int = math.inf


def test_a_default_outside_its_hint_is_named():
    assert limits_of(tuple[Request, Queue]) == [
        "Request.deadline is never its default, None",
        "Queue.limit is never its default, inf",
    ]
    (said,) = defaults_left_out(lambda need=1, limit=None: 0, {"need": int, "limit": int})
    assert said.startswith("limit ")
    assert not any("default" in each for each in limits_of(tuple[State, View]))


def test_an_abstract_record_is_no_input():
    @dataclass(frozen=True)
    class Base(ABC):
        @abstractmethod
        def cost(self): ...

    with pytest.raises(Unsupported, match="abstract"):
        input_type(list[Base])
