"""A theorem, or a property of a model, as LaTeX built from the objects that were checked."""

import ast
import inspect
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType, UnionType
from typing import Any

from schedproof.kernel.cpython.reach.homes import closure_of, file_of
from schedproof.kernel.cpython.reach.syntax import source_of, statements_of
from schedproof.kernel.theorems.statement import Theorem
from schedproof.project.suite.asked_properties import predicate
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.commands import name_of
from schedproof.project.suite.discovery import import_folders
from schedproof.project.suite.imports import UserCode
from schedproof.tools.paper import meanings, sketches, tex
from schedproof.tools.paper.clauses import Clauses, bindings, reference
from schedproof.tools.paper.formulas import NoNotation, identifier
from schedspec import machine as kinds
from schedspec import runs
from schedspec.moment import as_declared
from schedspec.words import listed, plural

NEVER = "it never happens that"
_ITEM = r"\item "
_KINDS = {
    r"\mathbb{Z}": "an integer",
    r"\mathbb{B}": "a truth value",
    r"\operatorname{seq}\mathbb{Z}": "a sequence of integers",
}
_ENDLESS = "in every run with endless ticks"


@dataclass(frozen=True, kw_only=True)
class Sentence:
    opening: str
    """It names a theorem's variables, or what a model checks."""
    premises: tuple[str, ...] = ()
    """Those of a model come after its scope."""
    claim: str
    """What follows "Then"."""
    definitions: str
    stated: frozenset[str] = frozenset()
    """The clauses of the scope that the rest says already."""
    meaning: str = ""
    """The words of the claim that come from a docstring."""
    defined_by: str = ""
    """The code that raises what the claim forbids."""
    job: str = "job"
    """The noun for a job that the claim, and any figure for waits, is about."""
    domain: str = ""
    """A theorem's variables and premises, in short."""
    sketch: str = ""
    variables: dict[str, str] = field(default_factory=dict)


def of_theorem(theorem: Theorem, clauses: Clauses) -> Sentence:
    variables = {name: clauses.variable(name) for name in (*theorem.hints, "result")}
    given = [clauses.predicate(each) for each in theorem.given]
    domain = _domain(theorem, variables, None if clauses.helpers else given)
    then = [_tagged(each, clauses.predicate(each)) for each in theorem.then]
    result = f"${variables['result']}$"
    if "spListing" in "".join(then) and variables["result"] != identifier("result"):
        result += " (result)"
    claim = _returns(theorem, variables, result if then else "")
    if then:
        claim += f"\n{tex.environment('spClauses', *(_ITEM + each for each in then))}"
    return Sentence(
        opening=_declared(theorem, variables),
        premises=tuple(map(_tagged, theorem.given, given)),
        claim=claim,
        sketch=sketches.of_script(theorem, clauses),
        definitions=_where(clauses),
        domain=domain,
        variables=variables,
    )


def _declared(theorem: Theorem, variables: Mapping[str, str]) -> str:
    """Such as "Let $G$ (gpus) and $n$ be integers, and let $w$ (weights) be in ..."."""
    by_type: dict[str, list[str]] = {}
    for name, hint in theorem.hints.items():
        gloss = f" ({tex.text(name)})" * (variables[name] != identifier(name))
        by_type.setdefault(_kind(hint), []).append(f"${variables[name]}${gloss}")
    groups = [
        f"{listed(names, len(names))} be {_plural(kind) if names[1:] else kind}"
        for kind, names in by_type.items()
    ]
    return f"Let {listed(groups, len(groups), ', and ')}." if groups else ""


def _kind(hint: Any) -> str:
    if hint == runs.History:
        return "a sequence of submissions and ticks"
    return _KINDS.get(_type(hint), f"in ${_type(hint)}$")


def _plural(kind: str) -> str:
    return re.sub(r"^an? (truth value|\w+)", r"\1s", kind)


def _domain(theorem: Theorem, variables: Mapping[str, str], given: Sequence[str] | None) -> str:
    """With formulas for the premises if they stand alone, and otherwise with their names."""
    names = [f"${variables[name]}$" for name in theorem.hints]
    domain = f"all {listed(names, len(names))}" if names else "no input"
    if not theorem.given:
        return domain
    if given is not None and all(each.startswith("$") for each in given):
        return rf"{domain} such that\newline " + r"\newline ".join(given)
    titles = [tex.code(each.__name__) for each in theorem.given]
    premises = plural(len(titles), "premise")
    return f"{domain} that meet the {premises} {listed(titles, len(titles))}"


def _returns(theorem: Theorem, variables: Mapping[str, str], result: str) -> str:
    about = theorem.about
    assert isinstance(about, FunctionType)
    fixed = closure_of(about) | (about.__kwdefaults__ or {})
    if result and not fixed and (run := _as_run(about, variables)):
        return f"{run} ends without error in a state {result} such that"
    arguments = r",\allowbreak ".join(variables[name] for name in theorem.hints)
    call = rf"${identifier(about.__name__, 'mathrm')}({arguments})$"
    call += f", with {bindings(fixed)}," * bool(fixed)
    return f"{call} returns a value {result} such that" if result else f"{call} returns."


def _as_run(about: FunctionType, variables: Mapping[str, str]) -> str | None:
    """In words, if all that the function does is to hand its arguments to `runs.run`."""
    node = source_of(about)
    match statements_of(node) if node and not getattr(node, "decorator_list", None) else []:
        case [ast.Return(ast.Call(ast.Name(callee), [gpus, history, policy, *limit], []))]:
            names = [getattr(each, "id", "") for each in (gpus, history, *limit)]
            is_run = callee not in variables and about.__globals__.get(callee) is runs.run
            if is_run and len(limit) < 2 and {*names} <= variables.keys() - {"result"}:
                pool, events, *most = (f"${variables[name]}$" for name in names)
                shown = policy.body if isinstance(policy, ast.Lambda) else policy
                source = tex.code(ast.unparse(shown))
                full = "".join(f", with room for {each} live jobs," for each in most)
                return f"the run of {events} on {pool} GPUs under the policy {source}{full}"
    return None


def of_property(
    assembly: Assembly, name: str, raisers: Sequence[FunctionType], clauses: Clauses
) -> Sentence:
    model, machine = assembly.model, assembly.machine
    role = "machine" if model.pool is None else model.reference.keys[-1]
    subject = f"the {role} {tex.code(name_of(model.reference))}"
    params = _keywords_of(assembly.policy) | {e.keys[-1]: e.value for e in model.params}
    params.pop("memory", None)
    if params and model.pool is not None:
        subject += f" with {bindings(params)}"
    opening = f"Let {subject} schedule the jobs." if model.pool else f"Consider {subject}."
    rule, parts = machine.properties[name], machine.scope.split("; ")
    with UserCode(import_folders(model.path)) as code:
        job = _followed(clauses, machine, rule)
        premises, stated = [], []
        if model.allow:
            rule_of_arrivals = predicate(code, model.allow, "state", "request")
            allow = _called(clauses, rule_of_arrivals, "allow")
            premises.append(f"a job $q$ arrives in a state $s$ only if ${allow}(s, q)$")
            stated += re.findall(r"only arrivals that .*? allows", machine.scope)
        meaning = ""
        if isinstance(rule, kinds.NeverRaises):
            own = [each for each in parts[1:] if model.pool and each.startswith(f"{name} ")]
            terms = "".join(each.removeprefix(f"{name} ") for each in own)
            pool = model.pool if all(entry.keys[-1] != name for entry in model.own) else None
            claim = meanings.built_in(name, terms, job, pool.events) if pool else None
            if claim is None:
                meaning = meanings.occasion_of(as_declared(rule.error))
                claim = _never_raises(machine, rule.error, meaning)
                claim += f" ({tex.prose(own[0])})" if own else ""
            claim, stated = f"{claim}.", stated + own
        else:
            claim = _said(clauses, machine, rule, job)
        return Sentence(
            opening=opening,
            premises=tuple(premises),
            claim=claim,
            definitions=_where(clauses),
            stated=frozenset(stated),
            meaning=meaning,
            defined_by=_sites(raisers),
            job=job,
        )


def _keywords_of(policy: Any) -> dict[str, Any]:
    """The values that its keywords have when it is called. A `partial` overrides a default."""
    if isinstance(policy, partial):
        return _keywords_of(policy.func) | policy.keywords
    return dict(getattr(policy, "__kwdefaults__", None) or {})


def _followed(clauses: Clauses, machine: kinds.Machine[Any, Any], rule: kinds.Property) -> str:
    if "waits asked of" in machine.scope:
        return "job of which waits are asked"
    if isinstance(rule, kinds.EveryJobLeaves) and rule.among:
        return f"job $j$ with ${_called(clauses, rule.among, 'among')}(j)$"
    return "job"


def _said(
    clauses: Clauses,
    machine: kinds.Machine[Any, Any],
    rule: kinds.Always | kinds.Liveness,
    job: str,
) -> str:
    call = partial(_called, clauses)
    match rule:
        case kinds.Always():
            return f"every reachable state $s$ has ${call(rule.predicate, 'invariant')}(s)$."
        case kinds.Drains():
            repairs = ", each after the repairs that are enabled," * bool(machine.repairs)
            return f"from every reachable state, finitely many ticks{repairs} leave no job live."
        case kinds.EveryJobLeaves():
            unless = ", or is served again and again" * bool(rule.served)
            # To leave is then to drop out of `live`, and the job may well go on waiting.
            has_others = machine.wording is not None and machine.wording.has_other_jobs
            where = f" that enters ${call(machine.live, 'live')}(s)$" if has_others else ""
            return f"{_ENDLESS}, every {job}{where} leaves{' it' * has_others}{unless}."
        case kinds.Eventually():
            goal = f"a state $s$ with ${call(rule.goal, 'goal')}(s)$"
            if rule.after:
                start = f"each state $r$ with ${call(rule.after, 'after')}(r)$"
                return f"{_ENDLESS}, {goal} comes at or after {start}."
            return f"{_ENDLESS}, {goal} comes again and again."
        case kinds.NeverSpins():
            churn, progress = call(rule.churn, "churn"), call(rule.progress, "progress")
            return (
                f"{_ENDLESS}, if infinitely many steps from $s$ to $s'$ have ${churn}(s, s')$, "
                f"then infinitely many have ${progress}(s, s')$."
            )
    typing.assert_never(rule)


def _never_raises(machine: kinds.Machine[Any, Any], error: type[Exception], meaning: str) -> str:
    """An exception counts against the closest class that a property names."""
    named = (r.error for r in machine.properties.values() if isinstance(r, kinds.NeverRaises))
    closer = [tex.code(e.__name__) for e in named if e is not error and issubclass(e, error)]
    but = f" other than {' or '.join(closer)}" if closer else ""
    if meaning and not but:
        return f"{NEVER} {tex.text(meaning)}"
    return (
        f"no step raises {'an exception' if error is Exception else tex.code(error.__name__)}{but}"
    )


def _sites(raisers: Sequence[FunctionType]) -> str:
    files: dict[str, list[str]] = {}
    for each in raisers:
        name = each.__qualname__.replace(".<locals>", "")
        files.setdefault(file_of(each.__globals__), []).append(tex.code(name))
    return "; ".join(f"{listed(names)} of {tex.code(file)}" for file, names in files.items())


def raisers_of(rule: kinds.Property, reached: Sequence[FunctionType]) -> list[FunctionType]:
    """The functions that say what such a property means."""
    if not isinstance(rule, kinds.NeverRaises) or rule.error is Exception:
        return []
    found = {reference(each): each for each in reached if _raises(each, as_declared(rule.error))}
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


def _tagged(function: Callable[..., Any], latex: str) -> str:
    is_named = function.__name__.isidentifier() and latex.startswith("$")
    return latex + rf"\spTag{{{tex.code(function.__name__)}}}" * is_named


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
