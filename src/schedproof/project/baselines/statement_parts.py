"""The parts of what a check states, each with the digests by which a baseline compares it.

The code under check is no part: a policy, the function that a theorem is about, and the `step` of
a machine may change freely, for the check itself says whether they still keep the promise. Only
an `allow` or a `given` that calls them takes them in, as it would then assume what they say.
"""

import ast
import inspect
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

from schedproof.kernel.cpython.reach.homes import name_of
from schedproof.kernel.cpython.reach.syntax import digest, source_of
from schedproof.kernel.cpython.reach.walk import Nameless, Reach
from schedproof.kernel.ir.records import field_hints, is_record
from schedproof.project.baselines.class_members import members_used
from schedproof.project.baselines.predicate_text import as_json, text_of
from schedproof.project.runner.results import RAISERS, Part
from schedproof.project.suite import commands
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.commands import CONFORMS, files_named, is_command, standard_in
from schedproof.project.suite.discovery import import_folders
from schedproof.project.suite.imports import UserCode
from schedproof.project.suite.located_toml import Entry
from schedproof.project.suite.model import Model
from schedproof.project.suite.own_monitors import as_written, monitors_in
from schedproof.project.suite.references import resolve
from schedproof.project.suite.services import settings_in
from schedspec.machine import Drains, EveryJobLeaves, Liveness, Machine, NeverRaises
from schedspec.moment import Monitor, as_declared

if TYPE_CHECKING:
    from schedproof.kernel.theorems.statement import Theorem

TRUSTED = ("schedspec",)
"""Known by name, or each new version of it would weaken every baseline."""
_TENSES = {"invariants": "", "monitors": "", "eventually": "eventually "}
# Any other field is taken to shape the statement, so that no new one can be overlooked.
_NOT_STATED = {"step", "properties", "assumptions", "cost", "essential", "max_live", "scope"}
_NOT_STATED |= {"wording", "events", "family"}
_OF_LIVENESS = {"live", "identity", "waits", "job_class", "repairs"}


def parts_of_theorem(theorem: "Theorem") -> Iterator[Part]:
    checked = _names(theorem.about)
    is_ours = theorem.about.__module__.partition(".")[0] in TRUSTED
    subject = theorem.about.__name__ if is_ours else name_of(inspect.unwrap(theorem.about))
    yield Part(name=f"{subject} as its subject")
    hints = _part("the type hints of its inputs", [list(theorem.hints.items())], checked)
    yield replace(hints, members=tuple(sorted(_fields_in(list(theorem.hints.values()), checked))))
    for each in theorem.given:
        yield _part(f"`{text_of(each)}`", [Nameless(each)], (), is_premise=True)
    # The classes of the inputs are a part already, through the hints.
    classes = _classes_handed(None, theorem.about, only_in_memory=False)
    for each in theorem.then:
        handed = classes if "result" in inspect.signature(each).parameters else ()
        yield _part(f"`{text_of(each)}`", [Nameless(each)], checked, classes=handed)


def _fields_in(hints: list[Any], checked: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each with the digest of its hint. No name in the source leads on from one in quotes."""
    with suppress(RecursionError):
        classes = Reach(hints, checked=checked, trusted=TRUSTED).classes
        for kind in filter(is_record, classes):  # which grows by the classes that are found
            for name, hint in field_hints(kind).items():
                reach = Reach(hint, checked=checked, trusted=TRUSTED)
                classes += [each for each in reach.classes if each not in classes]
                yield name, reach.digest


def stated_by_model(assembly: Assembly, name: str) -> tuple[list[str], list[str], list[Part]]:
    """The premises and the conclusions of a property that are the user's own, and its parts."""
    model = assembly.model
    if model.pool is None and model.kueue is None:
        is_ours = model.reference.text().partition(":")[0].partition(".")[0] in TRUSTED
        return [], [], [] if is_ours else list(_of_machine(assembly.machine, name))
    premises: list[str] = []
    conclusions: list[str] = []
    is_own = _is_users(model.reference)
    is_built_in = not (is_own or is_command(model.reference))
    parts = [] if is_built_in else [Part(name=f"{commands.name_of(model.reference)} as its policy")]
    entries = [model.allow] if model.allow else []
    entries += [entry for entry in model.own if entry.keys[-1] == name]
    standard = standard_in(model.conforms_to)[0] if model.conforms_to and name == CONFORMS else None
    if not (entries or standard):
        return premises, conclusions, parts
    with UserCode(import_folders(model.path)) as code:
        subject = resolve(code, model.reference) if is_own else None
        checked = _names(subject)
        _load_checks(code, model)
        for entry in entries:
            is_premise = entry is model.allow
            for text, found in _predicates(code, entry):
                said = text if is_premise else _TENSES[entry.keys[0]] + text
                (premises if is_premise else conclusions).append(said)
                root = _said(found)
                classes = _classes_handed(root, subject, only_in_memory=not model.is_service)
                free = () if is_premise else checked
                parts.append(
                    _part(f"`{said}`", [root], free, is_premise=is_premise, classes=classes)
                )
        if standard and _is_users(standard):
            parts.append(_part("the policy that it conforms to", [resolve(code, standard)], ()))
    if standard and is_command(standard):
        parts.append(_program_part(standard, model.reference))
    return premises, conclusions, parts


def _program_part(standard: Entry, checked: Entry) -> Part:
    """Only source is compared, since two builds of one program may differ."""
    own = files_named(checked)
    sources = [
        (word, digest(data.hex()))
        for word, data in files_named(standard).items()
        if word not in own and b"\0" not in data
    ]
    return Part(name="the program that it conforms to", sources=tuple(sources))


def _classes_handed(predicate: object, code: object, *, only_in_memory: bool) -> list[type]:
    """Those of the code under check. Of a policy's, the state holds none outside its `memory`."""
    with suppress(RecursionError):
        if not only_in_memory or "memory" in Reach(predicate, trusted=TRUSTED).attributes:
            return Reach(code, trusted=TRUSTED).classes
    return []


def _of_machine(machine: Machine[Any, Any], name: str) -> Iterator[Part]:
    rule, step = machine.properties[name], machine.step
    # `base_machine` hands the policy, the rules and the monitors to schedspec's own step.
    given = settings_in(step)
    checked = _names(given.get("policy", step))

    def of_states(name: str, root: object, *, is_premise: bool = False) -> Part:
        classes = _classes_handed(root, step, only_in_memory=bool(given))
        return _part(name, [root], checked, is_premise=is_premise, classes=classes)

    if policy := _own_policy(given.get("policy")):
        yield Part(name=f"{policy} as its policy")
    if given:
        yield _part("the machine's rules", [given.get("rules")], checked)
    unused = _NOT_STATED if isinstance(rule, Liveness) else _NOT_STATED | _OF_LIVENESS
    for field in fields(machine):
        value = getattr(machine, field.name)
        if field.name not in unused and value is not field.default:
            # It is both, so that it may neither come nor go.
            title, root = f"the machine's `{field.name}`", Nameless(value)
            part = of_states(title, root) if callable(value) else _part(title, [root], checked)
            yield from (part, replace(part, is_premise=True))
    if machine.family:
        yield of_states("the machine's family", _said(machine.family))
    yield _part("the machine's events", machine.events, checked)
    # `work` and `pool` are only hints for the prover.
    if isinstance(rule, EveryJobLeaves):
        rule = replace(rule, work=None, pool=None)
    if isinstance(rule, NeverRaises):
        rule = NeverRaises(as_declared(rule.error))
    yield of_states("the property", Drains if isinstance(rule, Drains) else _said(rule))
    if isinstance(rule, NeverRaises) and rule.error is not Exception:
        reached = Reach(step, checked=checked if given else (), trusted=TRUSTED).functions
        raisers = [Nameless(each) for each in reached if _may_raise(each, rule.error)]
        raisers += [Nameless(None)] if given else []  # How older reports say "no monitors".
        for monitor in monitors_in(machine):
            raisers += [Nameless(as_written(monitor.observe)), Nameless(monitor.memory)]
        yield _part(RAISERS + rule.error.__name__, raisers, checked)
    for words, assumed in machine.assumptions.items() if isinstance(rule, Liveness) else ():
        yield of_states(f"`{words}`", _said(assumed), is_premise=True)


def _part(
    name: str,
    roots: Collection[Any],
    checked: Collection[str],
    *,
    is_premise: bool = False,
    classes: Collection[type] = (),
) -> Part:
    """`classes` are those of the objects that the roots may be handed."""
    try:
        reach = Reach(*roots, checked=checked, trusted=TRUSTED)
        used = list(members_used(list(roots), classes, checked, TRUSTED))
    except RecursionError:
        return Part(name=name, is_premise=is_premise, unfollowed=("values nested too deeply",))
    return Part(
        name=name,
        is_premise=is_premise,
        values=tuple(reach.roots),
        sources=tuple(sorted(reach.definitions)),
        unfollowed=tuple(sorted(reach.unfollowed.union(*(each.unfollowed for _, each in used)))),
        members=tuple(sorted({(member, each.digest) for member, each in used})),
    )


def _said(found: Any) -> Any:
    """A predicate, or one of schedspec's records of predicates, whatever those are called."""
    if not (is_dataclass(found) and type(found).__module__.startswith(TRUSTED)):
        return Nameless(found)
    chosen = (field for field in fields(found) if getattr(found, field.name) is not field.default)
    return type(found), {field.name: Nameless(getattr(found, field.name)) for field in chosen}


def _names(function: object) -> tuple[str, ...]:
    """Its own, if all that a statement can do with it is to call it.

    An object, or a function with attributes, may also hold a statement's helpers and constants.
    """
    while isinstance(function, partial):
        function = function.func
    if not callable(function):
        return ()
    inner = inspect.unwrap(function)
    has_attributes = isinstance(function, FunctionType) and {*vars(function)} - {"__wrapped__"}
    return (name_of(inner),) if isinstance(inner, FunctionType) and not has_attributes else ()


def _own_policy(policy: Any) -> str | None:
    """The name of its function or its class, unless it is one that comes with schedproof."""
    while isinstance(policy, partial):
        policy = policy.func
    if policy is None:
        return None
    inner = inspect.unwrap(policy)
    defined = inner if isinstance(inner, FunctionType) else type(inner)
    is_ours = defined.__module__.partition(".")[0] in (*TRUSTED, "schedproof")
    return None if is_ours else name_of(defined)


def _may_raise(function: FunctionType, error: type[Exception]) -> bool:
    node = source_of(function)
    nodes = list(ast.walk(node)) if node else []
    if any(isinstance(each, ast.Assert) for each in nodes) and issubclass(AssertionError, error):
        return True
    # One that is raised under another name, or as a subclass, is still raised by a `raise`.
    return node is None or any(isinstance(each, ast.Raise) for each in nodes)


def _is_users(reference: Entry) -> bool:
    return not is_command(reference) and ":" in reference.text()


def _load_checks(code: UserCode, model: Model) -> None:
    """All of them, as the check did, since one module may change the constants of another."""
    for entry in (*model.own, *([model.allow] if model.allow else ())):
        for each in _references(entry):
            resolve(code, each)


def _references(entry: Entry) -> list[Entry]:
    return list(entry.entries()) if isinstance(entry.value, dict) else [entry]


def _predicates(code: UserCode, entry: Entry) -> Iterator[tuple[str, Any]]:
    """What a key of the model names, each with its text."""
    for each in _references(entry):
        found, role = resolve(code, each), "" if each is entry else f"{each.keys[-1]}: "
        held = [getattr(found, f.name) for f in fields(found)] if is_dataclass(found) else []
        said = [text_of(p) for p in (found, *held) if isinstance(p, FunctionType | partial)]
        if isinstance(found, Monitor) and found.memory is not None:
            said.append(f"from {as_json(found.memory)}")
        yield role + ("; ".join(said) or each.text()), found
