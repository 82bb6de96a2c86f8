"""Turns a seed into a function, and draws inputs for it."""

import linecache
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from fractions import Fraction
from random import Random

from programs import grammar, library
from programs.library import Color, Item
from schedproof.kernel.python.hints import type_of_hint

HINTS = {
    "a": int,
    "b": int,
    "flag": bool,
    "given": tuple[int, ...],
    "stock": tuple[Item, ...],
    "maybe": int | None,
    "color": Color,
}
PARAMS = tuple(map(type_of_hint, HINTS.values()))
"""The IR types of the parameters of every generated function."""
LONGEST = 3

_START = {
    "c": "1",
    "xs": "list(given)",
    "ys": "[b]",
    "items": "list(stock)",
    "one": "Item(a, b, flag)",
    "pair": "(b, a)",
    "row": "given",
    "table": "{1: a, b: 2}",
    "seen": "{a, 0}",
}
_HOLE = re.compile(r"([$@%])([a-z]+)")
_BINDING = re.compile(r"(?:for|lambda|case) (.*?)(?: in |:| if )")
_RESULT = "<result>"


@dataclass(frozen=True)
class Generated:
    function: Callable
    source: str
    argument: Callable | None = None
    """Makes a last argument from the others, if the function takes one more."""


def generate(seed, statements=4):
    writer = _Writer(Random(seed))
    body = "\n".join(writer.block(_Place(), statements))
    used = set(re.findall(r"\w+", body))
    start = [f"    {name} = {value}" for name, value in _START.items() if name in used]
    shown = [name for names in grammar.VARIABLES.values() for name in names if name in used]
    result = f"({', '.join(['a', *shown])},)".replace("seen", "sorted(seen)")
    lines = [f"def generated({', '.join(HINTS)}):", *start, body, f"    return {_RESULT}", ""]
    source = "\n".join(lines).replace(_RESULT, result)
    return Generated(compiled(source, f"seed {seed} of {statements}")["generated"], source)


def compiled(source, name):
    """The names that `source` defines, with the text left where the front end looks for it."""
    file = f"<generated {name}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    namespace = {key: value for key, value in vars(library).items() if not key.startswith("__")}
    namespace["__name__"] = "generated"
    exec(compile(source, file, "exec"), namespace)
    return namespace


def inputs(random):
    """Arguments for any generated function. No sequence has more than `LONGEST` items."""

    def number():
        return random.randint(-4, 4) if random.random() < 0.4 else random.randint(0, 2)

    def some(make):
        return tuple(make() for _ in range(random.randint(0, LONGEST)))

    return (
        number(),
        number(),
        random.random() < 0.5,
        some(number),
        some(lambda: Item(number(), number(), random.random() < 0.5)),
        random.choice([None, number()]),
        random.choice(list(Color)),
    )


def outcome(function, args):
    """What CPython returns, or the class of what it raises."""
    try:
        return function(*args)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return type(error)


def plain(value):
    """The classes and contents of a value, read without its own `==` or `repr`."""
    cls = type(value)
    if isinstance(value, Enum):
        return cls, value._name_, repr(value._value_)
    if issubclass(cls, tuple | list):
        items = (tuple if issubclass(cls, tuple) else list).__iter__(value)
        return cls, *map(plain, items)
    if cls is dict:
        return cls, *map(plain, value.items())
    if cls in (set, frozenset):
        return cls, frozenset(map(plain, value))
    if is_dataclass(cls):
        return cls, *(plain(getattr(value, each.name, None)) for each in fields(cls))
    if cls in (int, bool, float, Fraction, str, type(None)):
        return repr(value)
    return getattr(value, "__name__", None), id(value)


@dataclass(frozen=True)
class _Place:
    indent: int = 1
    bound: frozenset = frozenset()
    in_loop: bool = False
    may_mutate: bool = True

    def inside(self, header, **changes):
        return replace(self, indent=self.indent + 1, bound=self.bound | _bound(header), **changes)


def _bound(form):
    return {n for found in _BINDING.findall(form) for n in re.findall(r"\b(?:x|y|it)\b", found)}


class _Writer:
    def __init__(self, random):
        self.random = random
        self.loops = 0

    def fill(self, form, bound, depth=2):
        def hole(match):
            mark, type_ = match.groups()
            if mark == "%":
                return self.random.choice(grammar.VARIABLES[type_])
            return self.expression(type_, bound | _bound(form) if mark == "@" else bound, depth)

        return _HOLE.sub(hole, form)

    def expression(self, type_, bound, depth):
        random = self.random
        if depth and random.random() < 0.35 * depth:
            return self.fill(random.choice(grammar.EXPRESSIONS[type_]), bound, depth - 1)
        near = {"int": ["x", "y", "it.size", "it.rank"], "item": ["it"], "bool": ["it.live"]}
        names = [name for name in near.get(type_, []) if name.split(".")[0] in bound]
        if type_ == "bool" and random.random() < 0.6:
            return self.fill("($int < $int)", bound, 0)
        if names and random.random() < 0.7:
            return random.choice(names)
        if type_ in grammar.CONSTANTS and random.random() < 0.25:
            return random.choice(grammar.CONSTANTS[type_])
        return random.choice(grammar.VARIABLES[type_])

    def block(self, place, count):
        return [line for _ in range(count) for line in self.statement(place)]

    def line(self, place, form):
        return "    " * place.indent + self.fill(form, place.bound)

    def suite(self, place, header, **changes):
        body = self.block(place.inside(header, **changes), self.random.randint(1, 2))
        return [self.line(place, header), *body]

    def statement(self, place):
        random = self.random
        if random.random() < 0.3 * place.indent + 0.2:
            mutate = place.may_mutate and random.random() < 0.45
            forms = grammar.MUTATIONS if mutate else grammar.ASSIGNMENTS
            return [self.line(place, random.choice(forms))]
        kinds = [self.branch, self.leave, self.for_, self.while_, self.match, self.try_]
        return random.choices(kinds, [3, 2 + 4 * place.in_loop, 4, 2, 2, 1])[0](place)

    def branch(self, place):
        headers = ["if $bool:", *self.random.choice([[], ["else:"], ["elif $bool:", "else:"]])]
        return [line for header in headers for line in self.suite(place, header)]

    def leave(self, place):
        ways = [f"return {_RESULT}", f"raise {self.random.choice(grammar.ERRORS)}()"]
        way = self.random.choice(ways + ["break", "continue"] * 2 * place.in_loop)
        return [self.line(place, "if $bool:"), self.line(place.inside(""), way)]

    def for_(self, place):
        # A list that grows while it is being visited might never end.
        mutate = place.may_mutate and self.random.random() < 0.5
        header = self.random.choice(grammar.LOOPS_OVER_COPIES if mutate else grammar.LOOPS)
        lines = self.suite(place, header, in_loop=True, may_mutate=mutate)
        return lines + (self.suite(place, "else:") if self.random.random() < 0.2 else [])

    def while_(self, place):
        self.loops += 1
        fuel = f"fuel{self.loops}"
        header, *body = self.suite(place, f"while {fuel} > 0 and $bool:", in_loop=True)
        burn = self.line(place.inside(""), f"{fuel} -= 1")
        return [self.line(place, f"{fuel} = $int % 4"), header, burn, *body]

    def match(self, place):
        header, *cases = self.random.choice(grammar.MATCHES)
        lines = [line for case in cases for line in self.suite(place.inside(""), case)]
        return [self.line(place, header), *lines]

    def try_(self, place):
        handler = f"except {self.random.choice(grammar.ERRORS)}:"
        return self.suite(place, "try:") + self.suite(place, handler)
