"""Opens a trace of either kind, and loads the model or the theorem that it names."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from schedproof.inputs import BadInput, nearest, shown
from schedproof.kernel.cpython.objects.frozen import Frozen
from schedproof.project.kueue.source import REPLACED_BY
from schedproof.project.runner.scripts import theorems_in
from schedproof.project.suite.assembly import Assembly, assemble
from schedproof.project.suite.model import read_model
from schedproof.project.suite.variants import variant, with_params
from schedproof.project.traces import itf

if TYPE_CHECKING:
    from schedproof.kernel.theorems.statement import Theorem
    from schedproof.project.traces.theorem_traces import TheoremTrace


def read_saved(path: Path) -> "itf.Trace | TheoremTrace":
    meta = itf.load(path).get("#meta")
    if isinstance(meta, dict) and meta.get("kind") == "theorem":
        from schedproof.project.traces.theorem_traces import read_trace

        return read_trace(path)
    return itf.read(path)


@contextmanager
def model_of(
    trace: itf.Trace, model: Path, edits: Mapping[Path, str], *, as_recorded: bool = False
) -> Iterator[Assembly]:
    """A trace of `tune` replays with its own params, and as a regression with the model's."""
    kueue = trace.kueue if model == trace.model else None
    if kueue is None:
        _require(trace.path, "model", model)
    read, tuned = read_model(model, kueue), trace.tuned
    if read.kueue:
        # They name the trace's workloads, in the place of any that the model has been given since.
        replaced = (*REPLACED_BY["kinds"], "resource") if tuned.params else ()
        kept = [entry for entry in read.params if entry.keys[-1] not in replaced]
        read = with_params(replace(read, params=tuple(kept)), tuned.params, trace.path)
    elif tuned != itf.Tuned():
        read = variant(read, tuned.params if as_recorded else {}, tuned.by)
    alone = [trace.property]
    with assemble(read, edits, also=alone, heeds=alone.__contains__) as assembly:
        if assembly.twins and Frozen.__name__ not in str(trace.states[:1]):
            assembly = replace(assembly, machine=assembly.twins.to_prove)  # as it was recorded
        yield assembly


@contextmanager
def theorem_of(trace: "TheoremTrace", edits: Mapping[Path, str]) -> Iterator["Theorem"]:
    _require(trace.path, "proof script", trace.script)
    with theorems_in(trace.script, edits) as theorems:
        if trace.theorem not in theorems:
            absent = f"{shown(trace.script)} has no theorem '{trace.theorem}'"
            raise BadInput(trace.path, f"{absent}. {nearest(trace.theorem, theorems)}")
        yield theorems[trace.theorem]


def _require(trace: Path, noun: str, named: Path) -> None:
    if os.path.isdir(named):  # noqa: PTH112 (it never raises)
        raise BadInput(trace, f"it names the {noun} {shown(named)}, which is a folder")
    if not os.path.isfile(named):  # noqa: PTH113 (it never raises)
        others = sorted(path.name for path in named.parent.glob("*") if path.suffix == named.suffix)
        hint = nearest(named.name, others) if others else "Its path is relative to the trace."
        raise BadInput(trace, f"it names the {noun} {shown(named)}, which is not there. {hint}")
