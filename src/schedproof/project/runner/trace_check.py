"""A saved trace as a regression: it must still violate where that is expected, and only there."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from schedproof.inputs import BadInput, shown
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Verdict
from schedproof.project.baselines.extent import places_of, theorem_places
from schedproof.project.runner.results import REPLAY, Place, Result, Verification
from schedproof.project.runner.settings import REPLAYING, Settings, Task, begin
from schedproof.project.runner.workers import Link
from schedproof.project.suite.discovery import suite_of
from schedproof.project.suite.model import read_model
from schedproof.project.traces.itf import Trace
from schedproof.project.traces.regression import regress
from schedproof.project.traces.saved_trace import model_of, read_saved, theorem_of

if TYPE_CHECKING:
    from schedproof.project.traces.theorem_traces import TheoremTrace


def check_trace(task: Task, settings: Settings, link: Link) -> Verification:
    trace = read_saved(task.subject.path)
    name = trace.property if isinstance(trace, Trace) else trace.theorem
    claims = [] if settings.wants(name) else list(filter(settings.wants, _claims(trace, settings)))
    if not settings.wants(name, *claims):
        return Verification(offered=(name,))
    result = Result(
        subject=task.subject.label,
        property=name,
        claim=next(iter(claims), None),
        verdict=Verdict.UNKNOWN,
        expected=Verdict.HOLDS,
        engine=REPLAY,
        scope="this one trace",
        places=(Place(shown(task.subject.path), 1),),
    )
    if REPLAYING in task.lost:
        results = [replace(result, reason=f"the replay gave no answer: {task.lost[REPLAYING]}")]
    else:
        begin(REPLAYING, task, settings.options, link)
        if isinstance(trace, Trace):
            results = [_on_model(result, trace, trace.model, settings)]
            results += [_on_survivor(result, trace, model, settings) for model in trace.survivors]
        else:
            results = [_on_theorem(result, trace, settings)]
    return Verification(results=tuple(results), offered=(name, *claims))


def _claims(trace: "Trace | TheoremTrace", settings: Settings) -> list[str]:
    """The ids that the trace's theorem has, or its property in any model that it is run on."""
    found = []
    if isinstance(trace, Trace):
        for model, kueue in ((trace.model, trace.kueue), *((m, None) for m in trace.survivors)):
            with suppress(BadInput):
                found.append(read_model(model, kueue).claims.get(trace.property))
    else:
        with suppress(BadInput), theorem_of(trace, settings.edits) as theorem:
            found.append(theorem.claim)
    return [claim for claim in found if claim]


def _on_model(result: Result, trace: Trace, model: Path, settings: Settings) -> Result:
    result = replace(result, scope=f"this one trace, on {_label(model, result)}")
    with model_of(trace, model, settings.edits) as assembly:
        machine = assembly.machine
        if assembly.model.expect.get(trace.property) is Verdict.VIOLATED:
            result = replace(result, expected=Verdict.VIOLATED)
        if cause := impurity(machine):
            return replace(result, reason=cause)
        regression = regress(machine, trace)
        violation, narrator = regression.violation, settings.narrator
        if violation is None:
            verdict = Verdict.HOLDS if regression.settled else Verdict.UNKNOWN
            return replace(result, verdict=verdict, reason=regression.summary)
        return replace(
            result,
            verdict=Verdict.VIOLATED,
            reason=narrator.sentence(machine, violation) if narrator else "",
            story=narrator.story(machine, violation) if narrator else "",
            trace=shown(trace.path),
            places=(*places_of(assembly, trace.property, violation.failure), *result.places),
        )


def _on_survivor(result: Result, trace: Trace, model: Path, settings: Settings) -> Result:
    """It must survive whatever it expects of other runs. Its subject tells it from the first."""
    subject = f"{result.subject} on {_label(model, result)}"
    result = _on_model(result, trace, model, settings)
    return replace(result, subject=subject, expected=Verdict.HOLDS)


def _on_theorem(result: Result, trace: "TheoremTrace", settings: Settings) -> Result:
    from schedproof.project.traces.theorem_traces import replay_trace

    with theorem_of(trace, settings.edits) as theorem:
        replayed, narrator, story = replay_trace(theorem, trace), settings.narrator, ""
        if narrator and replayed.violates:
            story = narrator.theorem(theorem, replayed.inputs, replayed.story)
    result = replace(
        result,
        scope=f"this one input, on {_label(trace.script, result)}",
        places=(*theorem_places(theorem), *result.places),
        expected=Verdict.VIOLATED if theorem.expected is Verdict.VIOLATED else Verdict.HOLDS,
    )
    if not replayed.violates:
        why = "" if replayed.meets_premises else ", as its input no longer meets the premises"
        reason = f"no longer violates {theorem.name}{why}"
        return replace(result, verdict=Verdict.HOLDS, reason=reason)
    return replace(result, verdict=Verdict.VIOLATED, story=story, trace=shown(trace.path))


def _label(path: Path, result: Result) -> str:
    """A path in the same style as the trace's own: from the suite, if that is how it is shown."""
    root = suite_of(path)
    from_suite = root is not None and result.subject.startswith("counterexamples/")
    return path.relative_to(root).as_posix() if root and from_suite else shown(path)
