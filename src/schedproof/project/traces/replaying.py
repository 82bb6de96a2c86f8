"""Runs a trace exactly as it was recorded."""

from dataclasses import dataclass
from pathlib import Path

from schedproof.inputs import BadInput, shown
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.resources import usable_memory
from schedproof.project.runner.executor import executor
from schedproof.project.runner.settings import REPLAYING, Narrator
from schedproof.project.runner.workers import Link
from schedproof.project.traces.itf import Trace
from schedproof.project.traces.regression import replay
from schedproof.project.traces.saved_trace import model_of, read_saved, theorem_of

_SECONDS = 120.0


@dataclass(frozen=True)
class Replayed:
    heading: str
    story: str
    """As the narrator told it. Empty if nothing is violated."""
    difference: str | None
    """How it departs from the record, if it does."""
    scope: str = ""


def replay_file(path: Path, narrator: Narrator) -> Replayed:
    """In a worker, for a policy that ends its process must not choose our exit status."""

    def work(path: Path, link: Link) -> Replayed:
        link.stage(REPLAYING, _SECONDS)
        try:
            return _replay(path, narrator)
        except MachineFault as error:
            raise BadInput(path, str(error)) from None

    with executor(memory_limit=usable_memory() * 4 // 5) as pool:
        return pool.map(work, [path], if_lost=lambda _, end: Replayed(shown(path), "", end.cause))[
            0
        ]


def _replay(path: Path, narrator: Narrator) -> Replayed:
    trace = read_saved(path)
    if isinstance(trace, Trace):
        with model_of(trace, trace.model, {}, as_recorded=True) as assembly:
            replayed = replay(assembly.machine, trace)
            violation = replayed.violation
            story = narrator.story(assembly.machine, violation) if violation else ""
            family = assembly.machine.family if trace.beyond_scope else None
            scope = family.scope if family else assembly.machine.scope
        heading = f"{shown(trace.model)}: {trace.property}"
        return Replayed(heading, story, replayed.difference, scope)

    from schedproof.project.traces.theorem_traces import replay_trace

    with theorem_of(trace, {}) as theorem:
        on_input = replay_trace(theorem, trace)
        story = narrator.theorem(theorem, on_input.inputs, on_input.story)
    difference = None if on_input.violates else f"the input does not violate {theorem.name}"
    heading = f"{shown(trace.script)}: {theorem.name}"
    return Replayed(heading, story, difference)
