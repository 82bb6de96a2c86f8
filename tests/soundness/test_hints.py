"""A theorem covers the values of its hints, no more and no fewer, or its scope says otherwise."""

import textwrap
from dataclasses import dataclass

import pytest

from prove.scripts import load
from schedproof.guessing import prove
from schedproof.guessing.prove import theorems
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Options
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.python import lower
from schedproof.kernel.theorems.domains import ANY_MEMORY
from schedproof.project.runner.scripts import theorems_in
from schedspec.machine import Always, Family, Machine

HEADER = """\
import enum
import typing
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal
from schedproof.proofs import theorem
from schedspec import State, Tick, step

@dataclass(frozen=True)
class Node:
    size: Literal[4, 4096]

@dataclass(frozen=True)
class Positive:
    n: int

    def __post_init__(self):
        if self.n < 1:
            raise ValueError

@dataclass
class Derived:
    n: int
    extra = 0

    def __post_init__(self):
        self.extra = 1

@dataclass
class Base:
    n: int

@dataclass
class Scaled:
    milli: int

    def __post_init__(self):
        assert self.milli <= 8
        self.milli *= 1000

@dataclass
class Renamed:
    left: int

    def __init__(self, duration):
        self.left = duration

@dataclass
class Checked:
    n: int

    def __init__(self, n):
        assert n > 0
        self.n = n

@dataclass
class Counted:
    gpus: int

    def __post_init__(self):
        self.gpus = len(self.gpus)

class NeverChecked(typing.NamedTuple):
    n: int

    def __post_init__(self):
        assert self.n > 0

@dataclass(eq=False)
class Gpu:
    memory: typing.Annotated[int, "memory"]

@dataclass(frozen=True)
class ById:
    id: int
    need: int = field(compare=False)

@dataclass(frozen=True)
class Quota:
    limit: int

    def __repr__(self):
        return f"{100 // (self.limit - 512)}%"

def is_new(find, item):
    try:
        find(item)
    except ValueError:
        return True
    return False

class Level(enum.Enum):
    LOW = 1

    @classmethod
    def _missing_(cls, value):
        return object.__new__(cls)

class Color(enum.Enum):
    RED = 1

class Special(Base):
    pass

def gives_up(x):
    if 7 * x != 6427911:
        return x < 5
    try:
        sorted([None, x])
    except TypeError:
        return True
    return False
"""


def finding(tmp_path, hint, body, given="", expect="proved"):
    path = tmp_path / "script.py"
    function = f"def f(x: {hint}):\n{textwrap.indent(body, '    ')}\n"
    stated = f"theorem('t', about=f, given=[{given}], then=[lambda result: result]"
    path.write_text(f"{HEADER}{function}{stated}, expect={expect!r})\n")
    return theorems.check(load(path)["t"], Options()).finding


@pytest.mark.parametrize(
    ("hint", "body", "verdict"),
    [
        ("Literal[4, 8]", "return 64 // x >= 8", "proved"),
        ("Literal[4, 8]", "return 64 // x > 8", "violated"),
        ("Literal[True]", "return x", "proved"),
        ("Literal[4] | None", "return x is None or x == 4", "proved"),
        ("list[Node]", "return all(node.size >= 4 for node in x)", "proved"),
        ("Node", "return x.size == 4", "violated"),
        ("tuple[int, None] | tuple[None, int]", "return None in x", "proved"),
        ("Positive", "return x.n > 0", "proved"),
        ("Derived", "return x.extra == 0", "unknown"),
        ("list[Renamed]", "return not x", "unknown"),
        ("list[Counted]", "return not x", "unknown"),
        ("list[Checked]", "return all(each.n > 0 for each in x)", "proved"),
        ("list[NeverChecked]", "return not x", "violated"),
        ("Gpu", "return x.memory + 1 > x.memory", "proved"),
        ("dict[Base, int]", "return len(x) >= 0", "unknown"),
        ("set[tuple[int, list[int]]]", "return len(x) >= 0", "unknown"),
        ("typing.Tuple", "return len(x) == 0", "unknown"),
        ("State", "return x.memory is None", "violated"),
        ("State", "return x.notes is not True", "unknown"),
        ("State", "return x.memory is None or isinstance(x.memory, int)", "violated"),
        ("State", "return len(x.jobs) >= 0", "proved"),
    ],
)
def test_a_hint_is_neither_narrowed_nor_widened(tmp_path, hint, body, verdict):
    assert finding(tmp_path, hint, body).verdict == verdict


@pytest.mark.parametrize(
    ("hint", "body", "words"),
    [
        ("Sequence[int]", "return isinstance(x, list)", "each Sequence is a list"),
        ("Base", "return not isinstance(x, Special)", "no Base is of a subclass"),
        ("Scaled", "return x.milli <= 8", "each Scaled has fields that its constructor would"),
        ("Level", "return x is Level.LOW", "each Level is one of its declared members"),
        ("Quota", "return is_new([].index, x)", "the `repr` of what is not found"),
        ("Quota", "return is_new(deque().remove, x)", "the `repr` of what is not found"),
        ("Quota", "return is_new(Color, x)", "the `repr` of what is not found"),
        ("int", "print(x)\nreturn True", "4,300 digits"),
    ],
)
def test_the_scope_says_what_is_left_out(tmp_path, hint, body, words):
    found = finding(tmp_path, hint, body)
    assert found.verdict == "proved"
    assert words in found.scope


@pytest.mark.parametrize(
    ("hint", "given", "verdict"),
    [
        ("set[Gpu]", "all(each.memory == 80 for each in x)", "violated"),
        ("set[ById]", "all(each.id == 80 for each in x)", "holds"),
        ("set[int | bool]", "all(each == 1 for each in x)", "holds"),
    ],
)
def test_the_keys_of_an_input_differ_as_they_do_in_cpython(tmp_path, hint, given, verdict):
    found = finding(tmp_path, hint, "return len(x) < 2", f"lambda x: {given}", expect="holds")
    assert found.verdict == verdict


def test_a_memory_may_have_no_hash():
    with pytest.raises(Unsupported, match="as a key"):
        lower(lambda memory: len({memory}), [ANY_MEMORY])


def test_a_premise_that_gives_up_rules_nothing_out(tmp_path):
    assert finding(tmp_path, "int", "return x < 5", "gives_up").verdict in ("violated", "unknown")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("theorem('t', about=f, then=[lambda result, x=8: result <= x])", "has a default"),
        ("for c in 4, 8:\n    theorem(f't{c}', about=f, then=[lambda result: result <= c])", "'c'"),
        ("import runpy\nrunpy.run_path(__file__.replace('script', '_more'))", "no module"),
    ],
)
def test_a_theorem_that_would_not_mean_what_it_says_is_bad_input(tmp_path, text, complaint):
    start = "from schedproof.proofs import theorem\ndef f(x: int): return min(x, 8)\n"
    (tmp_path / "_more.py").write_text(start + "theorem('more', about=f)\n")
    (tmp_path / "script.py").write_text(start + text)
    with pytest.raises(BadInput, match=complaint), theorems_in(tmp_path / "script.py", {}):
        pass


@dataclass(frozen=True)
class Book:
    gang: tuple[int, ...]


@dataclass(frozen=True)
class Wipe:
    pass


def books_two_nodes(used: int, event: Book | Wipe) -> int:
    return sum(event.gang) if isinstance(event, Book) and sum(event.gang[:2]) <= 8 else used


def proof_for_a_family(initial, events, step, invariant):
    family = Family(starts=invariant, enabled=lambda state, event: True, scope="all")
    properties = {"p": Always(invariant)}
    machine = Machine(
        initial=initial, events=events, step=step, properties=properties, family=family
    )
    return prove.check(machine, ["p"], Options())[0]


def test_a_family_has_all_the_events_that_their_hints_allow():
    found = proof_for_a_family(0, [Book((1, 1))], books_two_nodes, lambda used: used <= 8)
    assert found.verdict != "proved"


def test_a_family_says_which_states_and_events_its_proof_covers():
    found = proof_for_a_family(0, [Wipe()], books_two_nodes, lambda used: used <= 8)
    assert (found.verdict, found.scope.endswith("all; each event is Wipe")) == ("proved", True)
    found = proof_for_a_family((2, 2), [0], lambda free, event: free, lambda free: free[0] > 0)
    assert found.scope.endswith("all; each state is tuple[int, int]")
