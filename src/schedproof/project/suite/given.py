"""A model made of Python objects, where a file would name them.

The objects are laid out as the tables of a model file and read by `model_in`, so the two kinds of
model have one set of rules and limits. Only objects that the reader builds again as they were are
taken apart. Any other stays as it is, so that it reaches the user's code itself or is refused.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from schedproof.kernel.cpython.structure import exact
from schedproof.project.suite.discovery import Kind as SubjectKind
from schedproof.project.suite.discovery import Subject
from schedproof.project.suite.located_toml import Entry
from schedproof.project.suite.model import model_in
from schedproof.project.suite.references import Given
from schedspec import Always, Eventually, Kind, Machine, Monitor, Preemption, Rules, Scope
from schedspec.events import ATTRIBUTES
from schedspec.named import Attributes, names_in
from schedspec.properties import NAMED_PROPERTIES

NO_FILE = Path("<arguments>")
_SWITCHES = ("open_ended", *(each.turns_on for each in ATTRIBUTES if each.turns_on))
"""Rules for which a file has no key: there only the scope's jobs turn them on."""
_SCOPE = "Scope(jobs=4, needs=[1, 8], durations=[1, 2])"


def argument(name: str, value: object) -> Entry:
    return Entry(NO_FILE, "", (name,), _plain(value))


def given_subject(
    subject: object,
    *,
    gpus: object = None,
    scope: object = None,
    rules: object = None,
    params: object = None,
    properties: object = None,
    **keys: object,
) -> Subject:
    """`subject` is a policy or its name, a service or a machine. `keys` are as in a model."""
    label = _name(subject)
    top: dict[str, Any] = {key: _plain(value) for key, value in keys.items() if value is not None}
    if isinstance(subject, Machine):
        for name, value in {"gpus": gpus, "scope": scope, "rules": rules}.items():
            if value is not None:
                raise argument(name, None).error(f"a Machine brings its own {name}: leave it out")
        top["machine"] = Given.of(label, subject)
    elif callable(subject) or isinstance(subject, str):
        key = "service" if isinstance(subject, type) and hasattr(subject, "schedule") else "policy"
        top[key] = subject if isinstance(subject, str) else Given.of(label, subject)
        if gpus is None or scope is None:
            wanted = f"a policy needs a pool and a scope, as in gpus=8, scope={_SCOPE}"
            raise argument("scope", None).error(wanted)
        top |= {"gpus": _plain(gpus), "scope": _scope(scope), **_rules(rules)}
    else:
        wanted = "a policy, the name of a built-in one, or a schedspec.Machine"
        raise argument("the subject", subject).mistyped(wanted)
    if params is not None:
        top["params"] = _by_name("params", params)
    if properties is not None:
        top |= _properties(properties, is_machine=isinstance(subject, Machine))
    model = model_in(Entry(NO_FILE, "", (), top))
    if isinstance(rules, Rules):
        switches: dict[str, Any] = {n: argument(n, getattr(rules, n)).flag() for n in _SWITCHES}
        model = replace(model, rules=replace(model.rules, **switches))
    return Subject(NO_FILE, SubjectKind.MODEL, label, named=True, model=model)


def _name(subject: object) -> str:
    while isinstance(subject, partial):
        subject = subject.func
    if isinstance(subject, str | Machine):
        return subject if isinstance(subject, str) else "machine"
    return str(getattr(subject, "__name__", type(subject).__name__))


def _plain(value: Any) -> Any:
    """As TOML would give it. A record leaves out the fields that are at their defaults."""
    cls = type(value)
    is_ours = cls.__module__.partition(".")[0] in ("schedspec", "schedproof")
    if isinstance(value, Enum):
        return value.value if is_ours else value
    if names_in(value):
        is_amounts = is_ours and cls.__name__ != Attributes.__name__
        return _plain(value._asdict()) if is_amounts else value._make(map(_whole, value))
    if isinstance(value, list | tuple | range | set | frozenset):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if is_ours and is_dataclass(cls):
        pairs = ((field, _plain(getattr(value, field.name))) for field in fields(value))
        return {f.name: item for f, item in pairs if exact(item) != exact(_plain(f.default))}
    return _whole(value)


def _whole(value: Any) -> Any:
    """An integer such as NumPy's becomes an int."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool | Enum)
    return int(value) if is_whole else value


def _scope(scope: object) -> dict[str, Any]:
    if type(scope) is not Scope:
        raise argument("scope", None).error(f"scope takes a schedspec.{_SCOPE}, not {scope!r:.60}")
    table: dict[str, Any] = _plain(replace(scope, allow=None))
    # In a file a kind inherits from the scope, and jobs are of all the tenants unless it says less.
    if scope.kinds:
        if not isinstance(table["kinds"], list) or {*map(type, scope.kinds)} != {Kind}:
            raise argument("scope.kinds", scope.kinds).mistyped("a list of schedspec.Kind")
        table = {key: table[key] for key in table.keys() - {each.name for each in fields(Kind)}}
    for each in table["kinds"] if scope.kinds else [table]:
        each.setdefault("tenants", [0])
        for attribute in ATTRIBUTES:
            if attribute.words and isinstance(column := each.get(attribute.plural), list):
                words = {value: word for word, value in attribute.words.items()}
                each[attribute.plural] = [words.get(v, v) if type(v) is int else v for v in column]
    return table | ({} if scope.allow is None else {"allow": _given(scope.allow)})


def _rules(rules: object) -> dict[str, Any]:
    if rules is None:
        return {}
    if type(rules) is not Rules:
        raise argument("rules", None).error(f"rules takes a schedspec.Rules, not {rules!r:.60}")
    table: dict[str, Any] = _plain(rules)
    table = {key: value for key, value in table.items() if key not in _SWITCHES}
    if table.get("preemption") == Preemption.CHECKPOINT.value:
        table["checkpoint_every"] = rules.checkpoint_every
    return table


def _properties(properties: object, *, is_machine: bool) -> dict[str, Any]:
    if is_machine or not isinstance(properties, Mapping):
        return {"properties": _plain(properties)}
    tables: dict[str, Any] = {"properties": list(properties)}
    for name, rule in _by_name("properties", properties).items():
        match rule:
            case Always(predicate):
                tables.setdefault("invariants", {})[name] = _given(predicate)
            case Eventually(goal, after):
                parts = {"goal": _given(goal)} | ({"after": _given(after)} if after else {})
                tables.setdefault("eventually", {})[name] = parts
            case Monitor():
                tables.setdefault("monitors", {})[name] = Given.of(name, rule)
            case Mapping() if not rule or name in NAMED_PROPERTIES:
                tables |= {name: _plain(rule)} if rule else {}
            case _:
                raise argument(f"properties[{name!r}]", rule).mistyped(
                    "{}, the terms of a named property, or an Always, Eventually or Monitor"
                )
    return tables


def _by_name(name: str, value: object) -> dict[str, Any]:
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise argument(name, None).error(f"{name} takes a dict by name, not {value!r:.60}")
    return dict(value)


def _given(function: object) -> Given:
    return Given.of(_name(function), function)
