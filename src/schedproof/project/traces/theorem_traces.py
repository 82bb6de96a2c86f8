"""A theorem's counterexample as an ITF trace of one state, whose variables are the arguments."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from schedproof.kernel.cpython.watchdog import Watchdog
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.records import build, field_names
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union, Unit
from schedproof.kernel.theorems.domains import input_type
from schedproof.kernel.theorems.statement import Theorem
from schedproof.kernel.theorems.trial import Counterexample, Stuck, Trial, listed
from schedproof.project.traces import itf, itf_values
from schedproof.project.traces.itf import TraceError
from schedproof.project.traces.itf_values import BadValue


@dataclass(frozen=True)
class TheoremTrace:
    path: Path
    script: Path
    theorem: str
    inputs: Mapping[str, Any]
    """Still encoded, since only the theorem knows their types."""


@dataclass(frozen=True)
class Replayed:
    violates: bool
    story: str
    inputs: Mapping[str, Any]
    meets_premises: bool = True


def write_trace(
    path: Path, theorem: Theorem, counterexample: Counterexample, *, script: Path
) -> None:
    meta = {"format": "ITF", "source": "schedproof", "version": itf.VERSION, "kind": "theorem"}
    state = {name: itf_values.encode(value) for name, value in counterexample.inputs.items()}
    document = {
        "#meta": meta | {"theorem": theorem.name, "script": itf.relative(script, path)},
        "vars": list(state),
        "states": [{"#meta": {"index": 0}} | state],
    }
    itf.save(path, document)


def read_trace(path: Path) -> TheoremTrace:
    document = itf.load(path)
    match document.get("#meta"):
        case {"version": version} if type(version) is not int or version != itf.VERSION:
            found = repr(version)[:20]
            raise TraceError(path, f"trace version {found}; this schedproof reads {itf.VERSION}")
        case {"version": _, "kind": "theorem", "theorem": str(name), "script": str(script)}:
            pass
        case _:
            raise TraceError(path, "#meta must give the version, kind, theorem and script")
    match document:
        case {"vars": list(names), "states": [dict(state)]}:
            inputs = {key: value for key, value in state.items() if key != "#meta"}
        case _:
            raise TraceError(path, "the trace of a theorem has vars, and exactly one state")
    if sorted(map(str, names)) != sorted(inputs):
        raise TraceError(path, "the state must give a value to each of vars, and to nothing else")
    try:
        for value in inputs.values():
            itf_values.check(value)
        return TheoremTrace(path, (path.resolve().parent / script).resolve(), name, inputs)
    except BadValue as error:
        raise TraceError(path, f"states[0]: {error}") from None
    except (ValueError, OSError, RuntimeError):
        raise TraceError(path, "#meta.script is not a path") from None


def replay_trace(theorem: Theorem, trace: TheoremTrace) -> Replayed:
    if {*trace.inputs} != {*theorem.hints}:
        raise TraceError(trace.path, f"'{theorem.name}' now takes {', '.join(theorem.hints)}")
    inputs = {}
    for name, hint in theorem.hints.items():
        try:
            inputs[name] = _decode(input_type(hint), trace.inputs[name])
        except (BadValue, Unsupported):
            raise TraceError(trace.path, f"{name} does not have its declared type") from None
    try:
        with Watchdog() as watchdog:
            trial = Trial(theorem, watchdog)
            if found := trial.counterexample(inputs):
                return Replayed(True, found.story, inputs)
            applies = trial.meets_premises(inputs)
    except Stuck as stuck:
        raise TraceError(trace.path, f"cannot be replayed: {stuck}") from None
    fate = "holds" if applies else "does not apply"
    return Replayed(False, f"For {listed(inputs)}, '{theorem.name}' {fate}.", inputs, applies)


def _decode(type_: Type, data: Any) -> Any:
    match type_, data:
        case Unit(), _ if itf_values.encode(type_.value) == data:
            return type_.value
        case Union(), _:
            for member in type_.members:
                try:
                    return _decode(member, data)
                except BadValue:
                    continue
        case Struct(cls, fields), list(items) | {"#tup": items} if cls is tuple:
            if len(items) == len(fields):
                return tuple(map(_decode, fields, items))
        case Struct(cls, fields), {"tag": tag, "value": dict(parts)} if tag == cls.__name__:
            if cls is not tuple and {*parts} == {*field_names(cls)}:
                return build(cls, [*map(_decode, fields, map(parts.get, field_names(cls)))])
        case Seq(cls, item), list(items) | {"#tup": items} | {"#set": items} | {"#map": items}:
            return cls(_decode(item, each) for each in items)
        case _, {"#bigint": digits} if type_ is INT:
            return int(digits)
        case _, bool() if type_ is BOOL:
            return data
    raise BadValue
