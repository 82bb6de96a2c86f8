"""A theorem, or a property of a model, as LaTeX built from the objects that were checked."""

import ast
import inspect
import re
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType, UnionType
from typing import Any

from schedproof.kernel.cpython.reach.homes import closure_of, file_of
from schedproof.kernel.cpython.reach.syntax import source_of
from schedproof.kernel.theorems.statement import Theorem
from schedproof.project.suite.asked_properties import predicate
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.commands import name_of
from schedproof.project.suite.discovery import import_folders
from schedproof.project.suite.imports import UserCode
from schedproof.tools.paper import tex
from schedproof.tools.paper.clauses import Clauses, bindings, reference
from schedproof.tools.paper.formulas import NoNotation, identifier
from schedspec import machine as kinds
from schedspec.words import listed

# A premise that raises is not met, so the theorem must not seem to cover that input.
_MAY_RAISE = re.compile(
    r"\\lfloor|\\bmod|\}[_^]\{|m(?:in|ax)\b|m(?:in|ax)_|\\mathrm|\\spOr|spListing"
)
_DEFINED = " each of these, read from left to right, is defined and true:"
_ENDLESS = "in every run with endless ticks"


@dataclass(frozen=True)
class Sentence:
    opening: str
    """For a theorem, its variables. For a model, what is checked. The scope comes next."""
    rest: str
    variables: dict[str, str] = field(default_factory=dict)


def of_theorem(theorem: Theorem, clauses: Clauses) -> Sentence:
    variables = {name: clauses.variable(name) for name in (*theorem.hints, "result")}
    typed = [
        rf"${variables[name]} \in {_type(hint)}$"
        + f" ({tex.text(name)})" * (variables[name] != identifier(name))
        for name, hint in theorem.hints.items()
    ]
    about = theorem.about
    assert isinstance(about, FunctionType)
    arguments = r",\allowbreak ".join(variables[name] for name in theorem.hints)
    call = rf"${variables['result']} = {identifier(about.__name__, 'mathrm')}({arguments})$"
    given, then = (_listed(clauses, each) for each in (theorem.given, theorem.then))
    if "spListing" in then and variables["result"] != identifier("result"):
        call += " (result)"
    if fixed := closure_of(about) | (about.__kwdefaults__ or {}):
        call += f", with {bindings(fixed)},"
    lines = [
        f" such that{_DEFINED * bool(_MAY_RAISE.search(given))}\n{given}\n" if given else ", ",
        f"the call {call} returns",
        f", and\n{then}" if then else ".",
    ]
    opening = f"For all {', '.join(typed)}" if typed else "With no input"
    return Sentence(opening, "".join(lines) + _where(clauses), variables)


def of_property(
    assembly: Assembly, name: str, raisers: Sequence[FunctionType], clauses: Clauses
) -> Sentence:
    model, machine = assembly.model, assembly.machine
    role = "machine" if model.pool is None else model.reference.keys[-1]
    opening = f"Under the {role} {tex.code(name_of(model.reference))}"
    policy = assembly.policy.func if isinstance(assembly.policy, partial) else assembly.policy
    params = (getattr(policy, "__kwdefaults__", None) or {}) | {
        entry.keys[-1]: entry.value for entry in model.params
    }
    params.pop("memory", None)
    if params and model.pool is not None:
        opening += f" with {bindings(params)}"
    elif model.params:
        opening += " with its model's parameters"
    with UserCode(import_folders(model.path)) as code:
        given = ""
        if model.allow:
            allow = _called(clauses, predicate(code, model.allow, "state", "request"), "allow")
            given = f"if a job $q$ arrives in a state $s$ only where ${allow}(s, q)$, then "
        said = _said(clauses, machine, machine.properties[name], raisers)
        return Sentence(opening, given + said + _where(clauses))


def _said(
    clauses: Clauses,
    machine: kinds.Machine[Any, Any],
    rule: kinds.Property,
    raisers: Sequence[FunctionType],
) -> str:
    call, live = partial(_called, clauses), r"\mathit{live}"
    match rule:
        case kinds.NeverRaises():
            return _never_raises(machine, rule.error, raisers)
        case kinds.Always():
            return f"every reachable state $s$ has ${call(rule.predicate, 'invariant')}(s)$."
        case kinds.Drains():
            repairs = ", each after the repairs that are enabled," * bool(machine.repairs)
            formula = rf"\exists n : {live}(\mathit{{tick}}^n(s)) = \emptyset"
            return f"ticks alone{repairs} empty every reachable state $s$: ${formula}$."
        case kinds.EveryJobLeaves():
            among = ""
            if rule.among and "waits asked of" in machine.scope:
                among = " of which waits are asked"
            elif rule.among:
                among = f" with ${call(rule.among, 'among')}(j)$"
            formula = rf"\Box\,(j \in {live} \Rightarrow \Diamond\, j \notin {live})"
            return f"{_ENDLESS}, every job $j${among} leaves: ${formula}$."
        case kinds.Eventually():
            goal = rf"\Diamond\, {call(rule.goal, 'goal')}"
            after = rule.after and rf"({call(rule.after, 'after')} \Rightarrow {goal})"
            return rf"{_ENDLESS}, $\Box\, {after or goal}$."
        case kinds.NeverSpins():
            churn, progress = call(rule.churn, "churn"), call(rule.progress, "progress")
            formula = rf"\Box\Diamond\, {churn} \Rightarrow \Box\Diamond\, {progress}"
            return f"{_ENDLESS}, ${formula}$, of the states before and after a step."
    typing.assert_never(rule)


def _never_raises(
    machine: kinds.Machine[Any, Any], error: type[Exception], raisers: Sequence[FunctionType]
) -> str:
    """An exception counts against the closest class that a property names."""
    named = (r.error for r in machine.properties.values() if isinstance(r, kinds.NeverRaises))
    closer = [tex.code(e.__name__) for e in named if e is not error and issubclass(e, error)]
    but = f" other than {' or '.join(closer)}" if closer else ""
    if error is Exception:
        return f"no step raises an exception{but}."
    files: dict[str, list[str]] = {}
    for each in raisers:
        name = each.__qualname__.replace(".<locals>", "")
        files.setdefault(file_of(each.__globals__), []).append(tex.code(name))
    sites = "; ".join(f"{listed(names)} of {tex.code(file)}" for file, names in files.items())
    return f"no step raises {tex.code(error.__name__)}{but}{sites and f' (see {sites})'}."


def raisers_of(rule: kinds.Property, reached: Sequence[FunctionType]) -> list[FunctionType]:
    """The functions that say what such a property means."""
    if not isinstance(rule, kinds.NeverRaises) or rule.error is Exception:
        return []
    found = {reference(each): each for each in reached if _raises(each, rule.error)}
    return [found[name] for name in sorted(found)]


def _raises(function: FunctionType, error: type[Exception]) -> bool:
    node = source_of(function)
    nodes = [*ast.iter_child_nodes(node)] if node else []
    for each in nodes:
        if isinstance(each, ast.Raise) and each.exc:
            name = ast.unparse(each.exc.func if isinstance(each.exc, ast.Call) else each.exc)
            if function.__globals__.get(name) is error:
                return True
        if isinstance(each, ast.stmt) and not isinstance(each, ast.FunctionDef):
            nodes += ast.iter_child_nodes(each)
    return False


def _called(clauses: Clauses, function: Callable[..., Any], role: str) -> str:
    if isinstance(function, FunctionType):
        for name in (function.__name__, role)[not function.__name__.isidentifier() :]:
            try:
                return clauses.name_of(function, name)
            except NoNotation:
                continue
    if isinstance(function, partial):
        fixed = bindings({f"#{n}": v for n, v in enumerate(function.args, 1)} | function.keywords)
        return rf"\mbox{{({reference(function.func)}, with {fixed})}}"
    return rf"\mbox{{({reference(function)})}}"


def _listed(clauses: Clauses, predicates: Sequence[Callable[..., Any]]) -> str:
    items = []
    for each in predicates:
        latex = clauses.predicate(each)
        is_named = each.__name__.isidentifier() and latex.startswith("$")
        items.append(rf"\item {latex}" + rf"\spTag{{{tex.code(each.__name__)}}}" * is_named)
    return tex.environment("spClauses", *items) if items else ""


def _where(clauses: Clauses) -> str:
    items = [rf"\item {each}" for each in clauses.definitions()]
    return f"\nHere\n{tex.environment('spClauses', *items)}" if items else ""


def _type(hint: Any) -> str:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return _type(parts[0])
    if origin in (typing.Union, UnionType):
        return "(" + r" \cup ".join(map(_type, parts)) + ")"
    if origin is tuple and parts[-1:] != (...,):
        return "(" + r" \times ".join(map(_type, parts)) + ")"
    if origin in (tuple, list, Sequence) and parts:
        return rf"\operatorname{{seq}}{_type(parts[0])}"
    if hint in (int, bool):
        return r"\mathbb{Z}" if hint is int else r"\mathbb{B}"
    if origin is None and inspect.isclass(hint):
        return identifier(hint.__name__, "mathsf")
    return rf"\mbox{{{tex.code(str(hint))}}}"
