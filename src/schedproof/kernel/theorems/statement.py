"""What a proof script states, checked for sense as it is stated."""

import inspect
import re
import typing
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import starmap
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any, TypeAlias, TypeVar

from schedproof.inputs import BadInput, nearest, shown
from schedproof.kernel.findings import Verdict
from schedspec.machine import IF_SET

Predicate: TypeAlias = Callable[..., Any]
_Note = TypeVar("_Note")
_REGISTER = "__theorems__"
_REFUSED = "__refused_theorems__"
_REACHED = "__theorem_lines__"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
_listeners: ContextVar[tuple[Callable[[Any], None], ...]] = ContextVar("theorems", default=())
_EXPECTATIONS = ("proved", "holds", "violated")


@dataclass(frozen=True)
class Loop:
    """The argument for one `for` or `while` statement of `function`, counted from 1.

    `invariants` are true before every lap and after the last. `ranking` shows that a `while` loop
    ends: it is never negative before a lap, and each lap lowers it. `lemmas` are about the end of
    a lap, where `old_x` is what `x` was at its start; they are proved in order and then used.
    `where` gives names for all these to use: to ints, or to functions of the theorem's parameters.
    """

    function: Callable[..., Any]
    number: int = 1
    _: KW_ONLY
    invariants: Sequence[Predicate] = ()
    lemmas: Sequence[Predicate] = ()
    ranking: Callable[..., int] | None = None
    where: Mapping[str, int | Callable[..., int]] = field(default_factory=dict, metadata=IF_SET)


@dataclass(frozen=True, kw_only=True)
class Theorem:
    name: str
    claim: str | None
    expected: Verdict
    about: Callable[..., Any]
    hints: Mapping[str, Any]
    """The parameters that it is stated for, in order."""
    given: tuple[Predicate, ...]
    then: tuple[Predicate, ...]
    lemmas: tuple[Predicate, ...]
    loops: tuple[Loop, ...]
    witness: Mapping[str, Any] | None
    file: str
    line: int
    uses: "tuple[Theorem, ...]" = field(default=(), metadata=IF_SET)

    def with_those_used(self) -> "list[Theorem]":
        """Each once, and after all that it uses."""
        every = (each for used in self.uses for each in used.with_those_used())
        return [*{id(each): each for each in every}.values(), self]

    @cached_property
    def premises(self) -> tuple[Predicate, ...]:
        """What the hints ask beyond their IR types, and then `given`. Raises `Unsupported`."""
        from schedproof.kernel.theorems.domains import premise_of

        return (*filter(None, starmap(premise_of, self.hints.items())), *self.given)

    def error(self, message: str) -> BadInput:
        return BadInput(self.file, f"theorem '{self.name}': {message}", self.line)


def theorems_of(module: ModuleType) -> list[Theorem]:
    return list(vars(module).get(_REGISTER, {}).values())


def refusals_in(module: ModuleType) -> list[str]:
    """A module that was imported whole has caught each of these errors."""
    return list(vars(module).get(_REFUSED, ()))


def note_call(caller: FrameType) -> None:
    caller.f_globals.setdefault(_REACHED, set()).add(caller.f_lineno)


def lines_reached(module: ModuleType) -> set[int]:
    """Where the module's own text has called `theorem`."""
    return set(vars(module).get(_REACHED, ()))


def names_of(predicate: Predicate) -> tuple[str, ...]:
    """The parameters that pick a value. One with a default keeps it."""
    code = predicate.__code__
    return code.co_varnames[: code.co_argcount - len(predicate.__defaults__ or ())]


def title(predicate: Predicate) -> str:
    """Such as "`is_fair` (proofs/fairness.py:12)"."""
    code = predicate.__code__
    return f"`{code.co_name}` ({shown(Path(code.co_filename))}:{code.co_firstlineno})"


def declare(
    script: FrameType, *, name: str, expect: str, claim: str | None, **parts: Any
) -> Theorem:
    """Theorems are kept with the script, so that one which is given no variable still counts."""
    file, line = script.f_code.co_filename, script.f_lineno
    declared = script.f_globals.setdefault(_REGISTER, {})
    try:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValueError("a name is up to 100 letters, digits, '-' and '_'")
        if name.lower() in declared:
            raise ValueError(f"line {declared[name.lower()].line} uses this name already")
        if claim is not None and not isinstance(claim, str):
            raise ValueError("`claim` must be a string")
        if expect not in _EXPECTATIONS:
            raise ValueError(f"cannot expect {expect!r}. {nearest(str(expect), _EXPECTATIONS)}")
        hints = _hints(parts["about"])
        for key in ("given", "lemmas", "then"):
            known = [*hints, "result"] if key == "then" else hints
            parts[key] = _predicates(key, parts[key], known)
        parts["loops"] = _loops(parts["loops"], hints)
        parts["uses"] = _uses(parts["uses"])
        witness = parts["witness"]
        if witness is not None and (not isinstance(witness, Mapping) or {*witness} != {*hints}):
            raise ValueError(f"`witness` must be a dict with the keys {', '.join(hints)}")
    except ValueError as error:
        refusal = BadInput(file, f"theorem {str(name)[:100]!r}: {error}", line)
        script.f_globals.setdefault(_REFUSED, []).append(str(refusal))
        raise refusal from None
    declared[name.lower()] = theorem = Theorem(
        name=name, claim=claim, expected=Verdict(expect), hints=hints, file=file, line=line, **parts
    )
    for listener in _listeners.get():
        listener(theorem)
    return theorem


@contextmanager
def recording_theorems(note: Callable[[Theorem], _Note]) -> Iterator[list[_Note]]:
    """Collects a note of each theorem that is stated meanwhile, made at that moment."""
    notes: list[_Note] = []
    token = _listeners.set((*_listeners.get(), lambda theorem: notes.append(note(theorem))))
    try:
        yield notes
    finally:
        _listeners.reset(token)


def _hints(function: object) -> dict[str, Any]:
    if not isinstance(function, FunctionType):
        raise ValueError("`about` must be a function written with `def`; wrap anything else in one")
    try:
        hints = typing.get_type_hints(function, include_extras=True)
    except Exception as error:
        raise ValueError(f"the type hints of {title(function)} are broken: {error}") from None
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.default is not parameter.empty:
            continue
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            raise ValueError(f"'{name}' of {title(function)} must be a positional parameter")
        if name == "result":
            raise ValueError(f"{title(function)} has a parameter named 'result'; rename it")
        if name not in hints:
            raise ValueError(f"'{name}' of {title(function)} needs a type hint")
        found[name] = hints[name]
    return found


def _predicates(key: str, given: object, known: Collection[str] | None) -> tuple[Predicate, ...]:
    if not isinstance(given, list | tuple) or not all(isinstance(p, FunctionType) for p in given):
        raise ValueError(f"`{key}` must be a list of functions")
    for predicate in given:
        if inspect.isgeneratorfunction(predicate) or inspect.iscoroutinefunction(predicate):
            raise ValueError(f"{title(predicate)} must return a bool")
        code = predicate.__code__
        if code.co_kwonlyargcount or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise ValueError(f"{title(predicate)} must have plain parameters only")
        for name in code.co_varnames[len(names_of(predicate)) : code.co_argcount]:
            if known is not None and name in known:
                problem = f"'{name}' of {title(predicate)} has a default"
                raise ValueError(f"{problem}, so it would not be the theorem's. Remove it")
        for name in names_of(predicate):
            if known is not None and name not in known:
                problem = f"{title(predicate)} takes '{name}', which `{key}` does not have"
                raise ValueError(f"{problem}. {nearest(name, known)}")
    return tuple(given)


def _loops(loops: object, parameters: Collection[str]) -> tuple[Loop, ...]:
    if not isinstance(loops, list | tuple) or not all(isinstance(loop, Loop) for loop in loops):
        raise ValueError("`loops` must be a list of Loop(...)")
    for loop in loops:
        if not isinstance(loop.function, FunctionType):
            raise ValueError("a Loop names the function that the loop is in")
        if type(loop.number) is not int or loop.number < 1:
            raise ValueError("the loops of a function are numbered from 1")
        _predicates("invariants", loop.invariants, None)
        _predicates("lemmas", loop.lemmas, None)
        if loop.ranking is not None and not isinstance(loop.ranking, FunctionType):
            raise ValueError("`ranking` must be a function")
        if not isinstance(loop.where, Mapping):
            raise ValueError("`where` must be a dict")
        for name, value in loop.where.items():
            if type(value) is not int and not isinstance(value, FunctionType):
                raise ValueError(f"{name!r} must be an int, or a function that gives one")
            _predicates("about", [] if type(value) is int else [value], parameters)
    if len({(loop.function, loop.number) for loop in loops}) < len(loops):
        raise ValueError("two Loops name the same loop; put the invariants in one")
    return tuple(loops)


def _uses(used: object) -> tuple[Theorem, ...]:
    if not isinstance(used, list | tuple) or not all(isinstance(each, Theorem) for each in used):
        raise ValueError("`uses` must be a list of what calls of `theorem` return")
    for each in used:
        if each.expected is not Verdict.PROVED:
            raise ValueError(f"it uses '{each.name}', which is not expected to be proved")
    return tuple(used)
