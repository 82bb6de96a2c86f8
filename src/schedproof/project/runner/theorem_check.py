"""Checks the theorems of a proof script, each as a task of its own unless one uses another."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from schedproof.guessing.prove import theorems
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Finding, InternalFault, Verdict
from schedproof.kernel.theorems.proof import Shown
from schedproof.kernel.theorems.statement import Theorem
from schedproof.kernel.theorems.trial import data_of
from schedproof.project.baselines.extent import theorem_extent, theorem_places
from schedproof.project.luck.subjects import luck_of_theorems
from schedproof.project.runner.results import SETTLED, Result, Verification
from schedproof.project.runner.scripts import theorems_in
from schedproof.project.runner.settings import LOADING, Settings, Task, begin
from schedproof.project.runner.workers import Link
from schedproof.project.traces import theorem_traces
from schedproof.project.traces.trace_files import write_trace


def check_script(task: Task, settings: Settings, link: Link) -> Verification:
    if task.theorems:
        results = list(_results(task, settings, link))
        options = begin(LOADING, task, settings.options, link)
        luck = luck_of_theorems(task.subject.path, settings.edits, task.theorems, options)
        return Verification(results=tuple(_vetted(r, luck.get(r.property)) for r in results))
    subject = task.subject
    notices: list[str] = []
    with theorems_in(subject.path, settings.edits, notices) as stated:
        if not stated:
            advice = "" if subject.named else " If proofs only import it, begin its name with _."
            raise BadInput(subject.path, f"nothing to check: it states no theorem.{advice}")
    return Verification(
        offered=(*stated, *(theorem.claim for theorem in stated.values() if theorem.claim)),
        notices=tuple(notices),
        pending=_batches(
            [each for each in stated.values() if settings.wants(each.name, each.claim)]
        ),
    )


def _results(task: Task, settings: Settings, link: Link) -> Iterator[Result]:
    """Each theorem is about the script as it was imported, whatever the one before it changed."""
    names = deque(task.theorems)
    while names:
        with theorems_in(task.subject.path, settings.edits) as stated:
            shown: list[Shown] = []
            data = data_of(stated[name] for name in names)
            while names:
                yield _check(stated[names.popleft()], task, settings, link, shown)
                if data.change():
                    break


def _vetted(result: Result, luck: str | None) -> Result:
    is_sample = luck and result.verdict in SETTLED
    return replace(result, verdict=Verdict.UNKNOWN, reason=str(luck)) if is_sample else result


def _batches(wanted: list[Theorem]) -> tuple[tuple[str, ...], ...]:
    """In their order, and parted wherever no proof is needed on both sides."""
    needs = [set(map(id, each.with_those_used())) for each in wanted]
    cuts = [
        at
        for at in range(len(wanted) + 1)
        if set().union(*needs[:at]).isdisjoint(set().union(*needs[at:]))
    ]
    return tuple(tuple(each.name for each in wanted[start:end]) for start, end in pairwise(cuts))


def _check(
    theorem: Theorem, task: Task, settings: Settings, link: Link, shown: list[Shown]
) -> Result:
    if "prove" in task.lost:
        reason = f"prove gave no answer: {task.lost['prove']}"
        finding = Finding(
            property=theorem.name, verdict=Verdict.UNKNOWN, engine="prove", scope="", reason=reason
        )
        return _result(theorem, finding, task)
    settled = theorems.check(theorem, begin("prove", task, settings.options, link), shown)
    result, found = _result(theorem, settled.finding, task), settled.counterexample
    if result.verdict is not Verdict.VIOLATED:
        return result
    if found is None:
        raise InternalFault(f"prove violates {theorem.name} with no counterexample")
    if settings.narrator is None:
        return result
    trace, warnings = write_trace(
        task,
        theorem.name,
        lambda path: theorem_traces.write_trace(path, theorem, found, script=task.subject.path),
        save=settings.save,
    )
    story = settings.narrator.theorem(theorem, found.inputs, found.story)
    return replace(result, trace=trace, story=story, warnings=result.warnings + warnings)


def _result(theorem: Theorem, finding: Finding, task: Task) -> Result:
    return Result(
        subject=task.subject.label,
        property=theorem.name,
        claim=theorem.claim,
        verdict=finding.verdict,
        expected=theorem.expected,
        engine=finding.engine,
        scope=finding.scope or "no input",
        reason=finding.reason,
        notes=finding.notes,
        warnings=finding.warnings,
        extent=theorem_extent(theorem),
        places=theorem_places(theorem),
    )
