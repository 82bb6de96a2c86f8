"""A counterexample as a story: what goes wrong, in a sentence, and then how it comes about."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from schedproof.explain.story.any_machine import MachineTeller, ends_in_a_failed_step
from schedproof.explain.story.blame.trials import blames_of
from schedproof.explain.story.causes import numbered
from schedproof.explain.story.data import StatePart, Step, StepKind, Story, StoryShape
from schedproof.explain.story.endings import REFUSALS, is_built_in, why_it_ends
from schedproof.explain.story.executed_lines import Tracer, code_of
from schedproof.explain.story.facts import RunFacts
from schedproof.explain.story.gpu_pool import pool_story
from schedproof.explain.story.starvation import meanwhile, why_for_ever
from schedproof.explain.story.tick_replay import settings_of
from schedproof.explain.story.words import one_line, shown
from schedproof.inputs import printable
from schedproof.kernel.cpython.failure import place
from schedproof.kernel.cpython.watchdog import Watchdog
from schedproof.kernel.replay.violation import Violation
from schedproof.project.external.command import CommandPolicy
from schedproof.project.external.conformance import own_policy
from schedproof.project.external.messages import CommandError
from schedproof.project.suite.stateful import keeper_in
from schedspec import Always, Machine
from schedspec.words import counted, in_unit

if TYPE_CHECKING:
    from rich.console import RenderableType

    from schedproof.kernel.theorems.statement import Theorem

_STEPS_AT_AN_EDGE = 250
"""A story keeps this many steps at its start, at its end and on each side of the loop's start."""


def story_of(machine: Machine[Any, Any], violation: Violation) -> Story:
    with Watchdog() as watchdog:
        teller, facts, told = _opening(machine, violation, watchdog)
        found = pool_story(facts, told) if facts and facts.happenings else teller.story(told)
        steps = [replace(step, number=number) for number, step in enumerate(found.steps, 1)]
        if ends_in_a_failed_step(violation):
            steps[-1] = replace(steps[-1], failed=True)
        steps = _abridged(steps, violation.run.loop)
        followed = teller.wording.source or settings_of(machine).get("policy") or machine.step
        params = followed.keywords if isinstance(followed, partial) else {}
        rule = machine.properties.get(violation.property)
        predicate = rule.predicate if isinstance(rule, Always) else None
        keeper = keeper_in(followed)
        tracer = Tracer(watchdog, followed, *(keeper.entries if keeper else ()), predicate)
        if violation.failure and violation.failure.hung:
            watchdog.seconds /= 4  # it is known to hang, so there is no need to wait as long

        def run_again(number: int) -> None:
            after = machine.step(violation.states[number - 1], violation.run.events[number - 1])
            if predicate and number == len(violation.run.events):
                predicate(after)

        # The end matters most, so it is traced while the budget lasts.
        for index, step in reversed(list(enumerate(steps))):
            if step.kind is not StepKind.GAP:
                steps[index] = replace(step, taken=tracer.taken(run_again, step.number))
    loop = violation.run.loop
    where, blamed = _blame(machine, violation)
    return replace(
        found,
        property=one_line(found.property),
        where=where,
        blamed=blamed,
        blames=blames_of(facts, settings_of(machine).get("policy")) if facts else (),
        steps=tuple(steps),
        loop=None if loop is None else [step.number for step in steps].index(loop + 1),
        repeats=one_line(violation.repeats),
        assumptions=() if loop is None else tuple(map(one_line, machine.assumptions)),
        sources=tuple(tracer.sources),
        params=", ".join(f"{name}={shown(value)}" for name, value in params.items()),
    )


def theorem_story(theorem: "Theorem", inputs: Mapping[str, Any], text: str) -> Story:
    """`text` is what the trial of `inputs` found."""

    def call() -> None:
        from schedproof.kernel.theorems.statement import names_of

        result = theorem.about(*deepcopy([inputs[name] for name in theorem.hints]))
        values = {**inputs, "result": result}
        parts.append(StatePart("result", one_line(repr(result)), changed=True))
        for conclusion in theorem.then:
            if not conclusion(*deepcopy([values[name] for name in names_of(conclusion)])):
                return

    parts = [StatePart(name, one_line(repr(value))) for name, value in inputs.items()]
    with Watchdog() as watchdog:
        tracer = Tracer(watchdog, theorem.about, *theorem.then)
        taken = tracer.taken(call)
    first, *rest = printable(text).split("\n")
    called = one_line(f"{theorem.about.__name__}({', '.join(theorem.hints)})")
    return Story(
        shape=StoryShape.THEOREM,
        property=theorem.name,
        sentence=first,
        remarks=tuple(rest),
        steps=(Step(kind=StepKind.EVENT, number=1, text=called, parts=tuple(parts), taken=taken),),
        sources=tuple(tracer.sources),
    )


def story(machine: Machine[Any, Any], violation: Violation) -> "RenderableType":
    """It fits itself to the width and the characters of the console that prints it."""
    from schedproof.explain.story.text import StoryText

    return StoryText(story_of(machine, violation))


def sentence(machine: Machine[Any, Any], violation: Violation) -> str:
    """The story's first sentence, and for an exception the line that is to blame."""
    with Watchdog() as watchdog:
        _, _, told = _opening(machine, violation, watchdog)
    where, _ = _blame(machine, violation)
    return f"{told.removesuffix('.')} ({where})." if where else told


def _opening(
    machine: Machine[Any, Any], violation: Violation, watchdog: Watchdog
) -> tuple[MachineTeller, RunFacts | None, str]:
    teller = MachineTeller(machine, violation, watchdog)
    is_pool = RunFacts.apply_to(machine, violation) and teller.wording.state is None
    facts = RunFacts(machine, violation, watchdog) if is_pool else None
    told = teller.own_sentence()
    if facts and not told:
        told = in_unit(why_it_ends(facts) or why_for_ever(facts) or "", facts.rules.unit)
    if not told:
        told = teller.general_sentence(_in_ticks(facts) if facts else None)
        if facts:
            told += in_unit(meanwhile(facts), facts.rules.unit)
    return teller, facts, printable(told)


def _in_ticks(facts: RunFacts) -> str | None:
    """The loop, or else the end of the run. A timeline numbers its ticks, and not its steps."""
    ticks = facts.loop or facts.rounds[-1:]
    return numbered(ticks) if ticks and (facts.loop or ticks[0] is facts.happenings[-1]) else None


def _blame(machine: Machine[Any, Any], violation: Violation) -> tuple[str, str]:
    failure = violation.failure
    if failure is None:
        return "", ""
    if is_built_in(failure.error) or failure.error is CommandError:
        return "", ""
    policy = own_policy(settings_of(machine).get("policy"))
    if issubclass(failure.error, REFUSALS) and (code := code_of(policy)):
        if isinstance(policy, CommandPolicy):
            return "", ""
        return printable(place(code.co_filename, code.co_firstlineno)), ""
    return printable(failure.where), one_line(failure.source, 300)


def _abridged(steps: list[Step], loop: int | None) -> list[Step]:
    def is_kept(step: Step) -> bool:
        edges = (0, loop or 0, len(steps))
        return any(abs(step.number - edge) <= _STEPS_AT_AN_EDGE for edge in edges)

    abridged = []
    for kept, group in groupby(steps, is_kept):
        run = list(group)
        text = f"{counted(len(run), 'step')} left out; the trace has them"
        gap = Step(kind=StepKind.GAP, number=run[-1].number, tick=run[-1].tick, text=text)
        abridged += run if kept else [gap]
    return abridged
