"""Trace files, in the Informal Trace Format. docs/reference/traces.md describes their content."""

import difflib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, nearest, read_text, write_atomically
from schedproof.kernel.cpython.structure import exact
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.violation import Violation
from schedproof.kernel.replay.wait_limits import MAX_WAIT, WaitLimits
from schedproof.project.kueue.source import KueueSource
from schedproof.project.traces.itf_values import BadValue, Decoder, check, encode
from schedspec.machine import Machine

VERSION = 1
MOST_BYTES = 32 << 20
MOST_STATES = 50_000
MOST_DEPTH = 100
_NO_EVENT = {"tag": "Start", "value": {}}
_META: dict[str, tuple[type, str]] = {
    "format": (str, "a string"),
    "format-description": (str, "a string"),
    "description": (str, "a string"),
    "source": (str, "a string"),
    "version": (int, "a number"),
    "kind": (str, "a string"),
    "property": (str, "a string"),
    "model": (str, "a path"),
    "survivors": (list, "a list of paths"),
    "scope": (str, "a string"),
    "beyond-scope": (bool, "true or false"),
    "victim": (object, "an ITF value"),
    "error": (str, "a string"),
    "params": (dict, "an object"),
    "by": (str, "a string"),
    "max-wait": (dict, "an object"),
    "kueue": (dict, "an object"),
}


class TraceError(BadInput):
    """A trace is damaged, or does not belong to its model."""


@dataclass(frozen=True)
class Tuned:
    """What `tune` or the search of every size set, in the place of the model's own settings."""

    params: Mapping[str, Any] = field(default_factory=dict)
    by: str | None = None
    limits: WaitLimits | None = None
    """Only in a trace of `max-wait`."""


@dataclass(frozen=True, kw_only=True)
class Trace:
    """A trace as read. Its values stay encoded, since only a machine can give them meaning."""

    path: Path
    property: str
    model: Path
    survivors: tuple[Path, ...]
    victim: Any
    error: str | None
    beyond_scope: bool
    states: tuple[Any, ...]
    events: tuple[Any, ...]
    loop: int | None
    tuned: Tuned = field(default_factory=Tuned)
    kueue: KueueSource | None = None
    """If it is a run of YAML that no model names."""

    def run(self, machine: Machine[Any, Any]) -> Run:
        """The recorded events, as this machine's values."""
        own: dict[str, list[Any]] = {}
        for event in machine.events:
            own.setdefault(json.dumps(encode(event), sort_keys=True), []).append(event)
        decoder = Decoder([machine.initial, *machine.events])
        events, initial, index = [], machine.initial, 0
        try:
            if self.beyond_scope:
                initial = decoder.decode(self.states[0])
                if type(initial) is not type(machine.initial):
                    raise BadValue("this is not a state of the machine")
            for index, data in enumerate(self.events, 1):  # noqa: B007 (the error names it)
                text = json.dumps(data, sort_keys=True)
                if text not in own:
                    own[text] = [_as_event(machine, decoder.decode(data))]
                event, *alike = own[text]
                if any(exact(other) != exact(event) for other in alike):
                    raise BadValue(
                        f"several events of the machine are written as {event!r}, so the trace "
                        "cannot tell which it was. Make them dataclasses, or give each its own repr"
                    )
                events.append(event)
        except BadValue as error:
            raise TraceError(self.path, f"states[{index}]: {error}") from None
        return Run(initial, tuple(events), self.loop)


def _as_event(machine: Machine[Any, Any], value: Any) -> Any:
    kin = [event for event in machine.events if type(event) is type(value)]
    if not kin:
        raise BadValue(f"the machine has no event of type {type(value).__name__}")
    return next((event for event in kin if exact(event) == exact(value)), value)


def write(
    path: Path,
    machine: Machine[Any, Any],
    violation: Violation,
    *,
    model: Path,
    survivors: Sequence[Path] = (),
    tuned: Tuned | None = None,
    kueue: KueueSource | None = None,
) -> None:
    others = [relative(survivor, path) for survivor in survivors]
    document = document_of(machine, violation, relative(model, path), others, tuned)
    if kueue:
        files = [relative(each, path) for each in kueue.paths]
        document["#meta"]["kueue"] = {**vars(kueue), "paths": files}
    save(path, document)


def document_of(
    machine: Machine[Any, Any],
    violation: Violation,
    model: str | None = None,
    survivors: Sequence[str] = (),
    tuned: Tuned | None = None,
) -> dict[str, Any]:
    meta: dict[str, Any] = {
        "format": "ITF",
        "source": "schedproof",
        "version": VERSION,
        "kind": "run",
        "property": violation.property,
        **({"model": model} if model else {}),
        "scope": machine.scope,
    }
    if survivors:
        meta["survivors"] = survivors
    if violation.beyond_scope and machine.family:
        meta |= {"scope": machine.family.scope, "beyond-scope": True}
    if tuned:
        meta |= {"params": dict(tuned.params)} | ({"by": tuned.by} if tuned.by else {})
    if tuned and tuned.limits:
        meta["max-wait"] = tuned.limits.as_json()
    if violation.victim is not None:
        meta["victim"] = encode(violation.victim)
    if violation.failure:
        meta["error"] = violation.failure.error.__name__
    events = [_NO_EVENT, *map(encode, violation.run.events)]
    document: dict[str, Any] = {"#meta": meta, "vars": ["event", "state"]}
    if violation.run.loop is not None:
        document["loop"] = violation.run.loop
    document["states"] = [
        {"#meta": {"index": index}, "event": event, "state": encode(state)}
        for index, (event, state) in enumerate(zip(events, violation.states, strict=True))
    ]
    return document


def save(path: Path, document: dict[str, Any]) -> None:
    """Write atomically, with one state a line so that a diff shows which ones changed."""
    parts = []
    for key, value in document.items():
        if key == "states":
            text = "[\n" + ",\n".join(f"  {json.dumps(state)}" for state in value) + "\n]"
        else:
            text = json.dumps(value, indent=2 if isinstance(value, dict) else None)
        parts.append(f"  {json.dumps(key)}: " + text.replace("\n", "\n  "))
    write_atomically(path, "{\n" + ",\n".join(parts) + "\n}\n")


def load(path: Path) -> dict[str, Any]:
    """The JSON object in a file, within the limits of size and nesting."""
    too_deep = TraceError(path, f"nested more than {MOST_DEPTH} levels deep")
    try:
        document = json.loads(read_text(path, MOST_BYTES))
    except BadInput as error:
        raise TraceError(path, error.message, error.line) from None
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at column {error.colno}: {error.msg}"
        raise TraceError(path, cause, error.lineno) from None
    except ValueError:
        raise TraceError(path, "holds a number with too many digits") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(document, dict):
        raise TraceError(path, "not a trace: expected a JSON object with #meta, vars and states")
    level: list[Any] = [document]
    for _ in range(MOST_DEPTH):
        inner = (value.values() if type(value) is dict else value for value in level)
        level = [item for items in inner for item in items if type(item) in (dict, list)]
    if level:
        raise too_deep
    return document


def read(path: Path) -> Trace:
    document = load(path)
    try:
        meta = _meta(document)
        states, loop = _states(document), document.get("loop")
        if "loop" in document and (type(loop) is not int or not 0 <= loop < len(states) - 1):
            raise BadValue("loop must be the index of a state before the last one")
        unknown = sorted(document.keys() - {"#meta", "vars", "params", "states", "loop"})
        if unknown:
            raise BadValue(_unknown_key(unknown[0], ["vars", "states", "loop"]))
        return Trace(
            path=path,
            property=meta["property"],
            model=_resolved(meta["model"], path),
            survivors=tuple(_resolved(name, path) for name in meta.get("survivors", ())),
            victim=meta.get("victim"),
            error=meta.get("error"),
            beyond_scope=meta.get("beyond-scope", False),
            states=tuple(state["state"] for state in states),
            events=tuple(state["event"] for state in states[1:]),
            loop=loop,
            tuned=Tuned(meta.get("params", {}), meta.get("by"), _limits(meta)),
            kueue=_kueue(meta, path),
        )
    except BadValue as error:
        raise TraceError(path, str(error)) from None


def _meta(document: dict[str, Any]) -> dict[str, Any]:
    meta = document.get("#meta")
    if not isinstance(meta, dict) or "version" not in meta:
        raise BadValue("not a schedproof trace: it has no #meta with a version")
    if type(meta["version"]) is not int or meta["version"] != VERSION:
        found = repr(meta["version"])[:20]
        raise BadValue(f"trace version {found}; this schedproof reads version {VERSION}")
    for key, value in meta.items():
        # A mistyped `survivors` would quietly check less, but other tools may add their own keys.
        if key not in _META and difflib.get_close_matches(key[:100], _META, cutoff=0.75):
            raise BadValue(f"#meta: {_unknown_key(key, list(_META))}")
        if key in _META and not isinstance(value, _META[key][0]):
            raise BadValue(f"#meta.{key} must be {_META[key][1]}")
    if meta.get("kind") != "run":
        raise BadValue('#meta.kind must be "run" in the trace of a model')
    for key in ("property", "model"):
        if not meta.get(key):
            raise BadValue(f"#meta names no {key}")
    return meta


def _kueue(meta: dict[str, Any], trace: Path) -> KueueSource | None:
    match meta.get("kueue"):
        case None:
            return None
        case {"paths": [_, *_] as paths, "cohort": str(cohort), "release": str(release)}:
            return KueueSource(tuple(_resolved(each, trace) for each in paths), cohort, release)
    raise BadValue("#meta.kueue must give paths, a cohort and a release")


def _limits(meta: dict[str, Any]) -> WaitLimits | None:
    given = meta.get("max-wait")
    if given is None:
        return None
    is_class = re.compile(r"all|-?[0-9]{1,18}").fullmatch
    if not given or not all(is_class(k) and type(n) is int and n >= 0 for k, n in given.items()):
        raise BadValue('#meta.max-wait must give ticks by class, as in {"all": 12, "8": 20}')
    if meta["property"] != MAX_WAIT:
        raise BadValue(f'#meta.max-wait goes only with the property "{MAX_WAIT}"')
    return WaitLimits(given.get("all"), {int(key): n for key, n in given.items() if key != "all"})


def _states(document: dict[str, Any]) -> list[dict[str, Any]]:
    states, names = document.get("states"), document.get("vars")
    if not isinstance(states, list) or not states:
        raise BadValue("states must be a list of at least one state")
    if len(states) > MOST_STATES:
        raise BadValue(f"more than {MOST_STATES:,} states, the limit for a trace")
    if names not in (["event", "state"], ["state", "event"]):
        raise BadValue('vars must be ["event", "state"]')
    for index, state in enumerate(states):
        try:
            for name in names:
                if not isinstance(state, dict) or name not in state:
                    raise BadValue(f"it has no {name}")
                check(state[name])
        except BadValue as error:
            raise BadValue(f"states[{index}]: {error}") from None
    return states


def _unknown_key(key: str, valid: list[str]) -> str:
    return f"unknown key {key[:60]!r}. {nearest(key, valid)}"


def relative(target: Path, trace: Path) -> str:
    try:
        return Path(os.path.relpath(target.resolve(), trace.resolve().parent)).as_posix()
    except ValueError:  # another drive
        return target.resolve().as_posix()


def _resolved(name: object, trace: Path) -> Path:
    try:
        return (trace.resolve().parent / name).resolve()  # type: ignore[operator]
    except (TypeError, ValueError, OSError, RuntimeError):
        raise BadValue(f"#meta: {repr(name)[:60]} is not a path") from None
