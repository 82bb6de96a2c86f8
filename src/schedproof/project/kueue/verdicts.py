"""A cohort's results as an operator needs them: each cause once, and no failure by design."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from shlex import quote

from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Result
from schedproof.project.runner.settings import Settings
from schedproof.project.suite.assembly import Assembly
from schedspec.kueue.properties import (
    LIVELOCK,
    LIVELOCK_WITH_ARRIVALS,
    MINIMAL_EVICTION,
    STARVATION,
    STARVATION_WITHOUT_ARRIVALS,
)
from schedspec.kueue.telling import CAUSE

BY_DESIGN = (
    "Kueue has no aging, so an endless stream of more urgent or smaller workloads can keep another "
    f"waiting. That is its design, and fails only under --property {STARVATION}."
)
_ONLY_WHILE_FED = (
    f"It ends when the arrivals pause, so it fails only under --property {LIVELOCK_WITH_ARRIVALS}."
)
FURTHER = "it also fails for another cause. "
_OF_EVICTIONS = (LIVELOCK, LIVELOCK_WITH_ARRIVALS, MINIMAL_EVICTION)
_NO_EVICTIONS = "no queue may preempt, so nothing is evicted whatever the workloads are"
_KIN = (LIVELOCK_WITH_ARRIVALS, STARVATION_WITHOUT_ARRIVALS)
_OF_THE_ENGINE = (
    "there is also one",
    "this preemption loop",
    "this starvation",
    "a wait with no bound",
    "it holds because no step",
)


def for_an_operator(
    check: Callable[[list[str]], Sequence[Result]],
    assembly: Assembly,
    settings: Settings,
    names: list[str],
) -> tuple[Result, ...]:
    cohort = assembly.cohort
    assert cohort
    causes = [name for name in cohort.causes if name.partition("/")[0] in names]
    found = {each.property: each for each in check(list(dict.fromkeys([*names, *causes])))}
    demanded = _demanded(assembly, settings)
    results = []
    for name in names:
        narrower = [found[each] for each in causes if each.startswith(f"{name}/")]
        result = _with_causes(found[name], narrower)
        # A wait in cycles says nothing, since a victim may take any number of them to exit.
        notes = [note for note in result.notes if not note.startswith(_OF_THE_ENGINE)]
        result = replace(result, worst_wait=None, notes=tuple(notes))
        if name in _OF_EVICTIONS and not cohort.layout.tree.preempts:
            result = replace(result, notes=(*result.notes, _NO_EVICTIONS))
        loop = found.get(LIVELOCK)
        if result.verdict is Verdict.VIOLATED:
            if name == STARVATION and name not in demanded:
                result = replace(result, expected=Verdict.VIOLATED, reason=BY_DESIGN, story="")
            elif name in _KIN and loop and loop.story and _cause(loop) == _cause(result):
                result = replace(result, reason=f"It has the same cause as {LIVELOCK}.", story="")
            elif name == LIVELOCK_WITH_ARRIVALS and name not in demanded and _holds(loop):
                reason = f"{result.reason} {_ONLY_WHILE_FED}"
                result = replace(result, expected=Verdict.VIOLATED, reason=reason, story="")
        results.append(result)
    return tuple(results)


def is_worth_saving(assembly: Assembly, settings: Settings, name: str) -> bool:
    """A saved trace fails the suite while it violates, so it must be of a property that would."""
    is_lenient = name in (STARVATION, LIVELOCK_WITH_ARRIVALS)
    return "/" not in name and (name in _demanded(assembly, settings) or not is_lenient)


def _demanded(assembly: Assembly, settings: Settings) -> tuple[str, ...]:
    model = assembly.model
    by_claim = (name for name, claim in model.claims.items() if claim in settings.properties)
    return (*settings.properties, *by_claim, *model.expect, *(model.properties or ()))


def _holds(result: Result | None) -> bool:
    return result is not None and result.verdict is Verdict.HOLDS


def _with_causes(result: Result, narrower: Sequence[Result]) -> Result:
    if result.verdict is not Verdict.VIOLATED:
        return result
    told = {_cause(result)}
    for other in narrower:
        if other.verdict is Verdict.VIOLATED and _cause(other) not in told:
            told.add(_cause(other))
            shown = f" To see it: schedproof replay {quote(other.trace)}" if other.trace else ""
            result = replace(result, notes=(*result.notes, f"{FURTHER}{other.reason}{shown}"))
    return result


def _cause(result: Result) -> tuple[str, ...]:
    """The settings, whichever queues have them."""
    return tuple(
        part.rpartition(", in ")[0] or part
        for part in result.reason.partition(CAUSE)[2].split("; ")
    )
