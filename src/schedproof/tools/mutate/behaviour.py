"""What a subject's code decides on a fixed sample of runs, and which functions take part.

Two versions of the code with the same digests made the same decisions in every sampled step.
"""

import random
import sys
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from types import CodeType, FrameType
from typing import Any
from zlib import crc32

from schedproof.kernel.cpython.random_runs import random_event, steps_along
from schedproof.kernel.cpython.stepper import Step, Stepper
from schedproof.project.runner.settings import Task
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.discovery import Kind
from schedproof.project.suite.model import read_model
from schedspec.machine import Machine

RUNS, FEW_RUNS, EVENTS, INPUTS = 120, 10, 40, 600
Function = tuple[Path, str]


def digests(task: Task, edits: Mapping[Path, str], runs: int) -> Generator[int, None, None]:
    """One for each run of a model or each input of a theorem, so a comparison can stop early."""
    is_model = task.subject.kind is Kind.MODEL
    with closing(_of_model(task, edits, runs) if is_model else _of_theorem(task, edits)) as sample:
        yield from (crc32(repr(each).encode(errors="replace")) for each in sample)


@contextmanager
def functions_called() -> Iterator[set[Function]]:
    """The set is filled when the block ends, with the outermost function around each call."""
    codes: set[CodeType] = set()
    called: set[Function] = set()

    def note(frame: FrameType, event: str, argument: object) -> None:
        codes.add(frame.f_code)

    sys.settrace(note)
    try:
        yield called
    finally:
        sys.settrace(None)
    for code in codes:
        name = code.co_qualname.partition(".<locals>")[0].rpartition(".")[2]
        called.add((Path(code.co_filename).resolve(), name))


def _of_model(task: Task, edits: Mapping[Path, str], runs: int) -> Generator[object, None, None]:
    with assemble(read_model(task.subject.path), edits) as assembly:
        machine = assembly.machine
        with Stepper(machine) as stepper:
            for run in range(runs):
                seen = []
                numbers: dict[Any, int] = {}
                for _, _, step in steps_along(stepper, _events(machine, random.Random(run))):
                    seen.append(step and _visible(stepper, step, numbers))
                    if step and step.hung:
                        return
                yield seen


def _events(machine: Machine[Any, Any], draw: random.Random) -> Iterator[Any]:
    """Some runs keep the queue full and some let it drain; some use only a few kinds of job."""
    ticks = 0.0 if machine.tick is None else draw.uniform(0.2, 0.7)
    kinds = draw.sample(list(machine.events), draw.randint(1, len(machine.events)))
    return (random_event(machine, draw, ticks, kinds) for _ in range(EVENTS))


def _visible(stepper: Stepper, step: Step, numbers: dict[Any, int]) -> object:
    """Who stays and who waits. A field that nothing reads may differ without deciding anything.

    Jobs are numbered as the run meets them, since other ids alone are no other decision.
    """
    machine, ask = stepper.machine, stepper.ask
    if step.ended:
        return step.broken
    if machine.tick is None or machine.live is vars(Machine)["live"]:
        return step.state
    return [
        (
            numbers.setdefault(ask(machine.identity, job), len(numbers)),
            ask(machine.job_class, job),
            ask(machine.waits, job),
        )
        for job in ask(machine.live, step.state)
    ]


def _of_theorem(task: Task, edits: Mapping[Path, str]) -> Generator[object, None, None]:
    from schedproof.guessing.prove.theorems import small_results
    from schedproof.project.runner.scripts import theorems_in

    with theorems_in(task.subject.path, edits) as theorems:
        for name in task.theorems:
            yield from small_results(theorems[name], INPUTS)
