"""No counterexample is believed until it has replayed on the Python source."""

from dataclasses import dataclass
from typing import Any

from schedproof.guessing.shrinking.shrinker import shrink
from schedproof.kernel.findings import InternalFault, Run
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.replay.violation import Violation
from schedproof.project.runner.settings import Settings, Task
from schedproof.project.suite.assembly import Assembly
from schedproof.project.traces import itf
from schedproof.project.traces.trace_files import write_trace
from schedspec.machine import Machine


@dataclass(frozen=True)
class Told:
    sentence: str = ""
    story: str = ""
    trace: str | None = None
    warnings: tuple[str, ...] = ()
    document: dict[str, Any] | None = None


def confirm(
    machine: Machine[Any, Any], name: str, run: Run, engine: str, *, beyond_scope: bool
) -> Violation:
    """The violation that `run` shows. It counts as within the scope wherever it lies there."""
    violation = _within_scope(machine, name, run) if beyond_scope else judge(machine, name, run)
    if violation is None and beyond_scope:
        violation = judge(machine, name, run, beyond_scope=True)
    if violation is None:
        raise InternalFault(
            f"the counterexample of {engine} to {name} does not replay on the Python source: {run}"
        )
    return violation


def shortened(machine: Machine[Any, Any], violation: Violation) -> Violation:
    violation = shrink(machine, violation)
    if violation.beyond_scope:
        return _within_scope(machine, violation.property, violation.run) or violation
    return violation


def tell(
    assembly: Assembly, violation: Violation, task: Task, settings: Settings, *, counts: bool
) -> Told:
    """Write the trace and put it into words. One that only warns is never saved to the suite."""
    machine, model, narrator = assembly.machine, assembly.model, settings.narrator
    if narrator is None:
        return Told(str(violation.failure or ""))
    sentence, story = narrator.sentence(machine, violation), narrator.story(machine, violation)
    if not model.has_file:
        return Told(sentence, story, document=itf.document_of(machine, violation))
    save = settings.save and counts
    if save and assembly.cohort:
        from schedproof.project.kueue.verdicts import is_worth_saving

        save = is_worth_saving(assembly, settings, violation.property)
    pinned = assembly.cohort and assembly.cohort.pinned
    trace, warnings = write_trace(
        task,
        violation.property + ("" if counts else "-beyond-scope") + "-trial" * settings.trial,
        lambda path: itf.write(
            path,
            machine,
            violation,
            model=model.path,
            survivors=model.fixed_by,
            tuned=itf.Tuned(pinned) if pinned else None,
            kueue=task.subject.kueue,
        ),
        save=save,
    )
    return Told(sentence, story, trace, warnings)


def _within_scope(machine: Machine[Any, Any], name: str, run: Run) -> Violation | None:
    inside = run.initial == machine.initial and all(e in machine.events for e in run.events)
    return judge(machine, name, run) if inside else None
