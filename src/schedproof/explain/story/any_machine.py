"""The story of a run of any machine: in its own words if it has some, and else by its fields."""

from collections.abc import Callable
from typing import Any, TypeVar

from schedproof.explain.story.data import StatePart, Step, StepKind, Story, StoryShape
from schedproof.explain.story.words import one_line, shown
from schedproof.kernel.cpython.failure import describe
from schedproof.kernel.cpython.liveness_marks import is_tick
from schedproof.kernel.cpython.structure import slots_of
from schedproof.kernel.cpython.watchdog import Hang, Watchdog
from schedproof.kernel.replay.violation import Violation
from schedspec.machine import Drains, Eventually, Machine, NeverSpins
from schedspec.wording import Counterexample, Wording
from schedspec.words import counted

T = TypeVar("T")
_LONGEST_SENTENCE = 1000
_MOST_PARTS = 40
_MOST_EDGES = 100


class MachineTeller:
    def __init__(self, machine: Machine[Any, Any], violation: Violation, dog: Watchdog) -> None:
        self._machine, self._violation, self._watchdog = machine, violation, dog
        self.wording: Wording = machine.wording or Wording()
        self._faults: dict[str, str] = {}

    def story(self, sentence: str) -> Story:
        violation, machine = self._violation, self._machine
        states, loop = violation.states, violation.run.loop
        views = [self._view(state) for state in states]
        if "state" in self._faults:
            views = [self._view(state) for state in states]
        steps, ticks = [], 0
        for index, event in enumerate(violation.run.events):
            before, after = views[index : index + 2]
            ticks += is_tick(machine, event)
            steps.append(
                Step(
                    kind=StepKind.EVENT,
                    tick=ticks,
                    text=self._event(index),
                    parts=tuple(
                        StatePart(k, text, before.get(k) != text) for k, text in after.items()
                    ),
                    waits_for=self._asked("waits_for", _edges, states[index + 1]) or (),
                )
            )
        return Story(
            shape=StoryShape.MACHINE,
            property=violation.property,
            sentence=sentence,
            victims=() if violation.victim is None else (self._victim(),),
            start=tuple(StatePart(label, text) for label, text in views[0].items()),
            worded=self.wording.state is not None and "state" not in self._faults,
            steps=tuple(steps),
            again="" if loop is None else f"and again from step {loop + 1}, for ever",
            remarks=tuple(self._faults.values()),
        )

    def own_sentence(self) -> str | None:
        violation = self._violation
        counterexample = Counterexample(
            property=violation.property,
            states=violation.states,
            events=violation.run.events,
            loop=violation.run.loop,
            victim=violation.victim,
            error=violation.failure.message if violation.failure else None,
        )
        return self._asked("sentence", lambda s: one_line(s, _LONGEST_SENTENCE), counterexample)

    def general_sentence(self, ticks: str | None) -> str:
        """`ticks` names the loop or the last step, where steps go by their ticks."""
        violation = self._violation
        run, failure, name = violation.run, violation.failure, violation.property
        steps = len(run.events)
        if run.loop is not None:
            lap = f"step {steps}" if run.loop == steps - 1 else f"steps {run.loop + 1} to {steps}"
            lap = ticks or lap
            loop = f"{lap} repeat{'s' * lap.startswith(('tick ', 'step '))} for ever"
            victim = self._victim() if self.wording.job else f"job {self._victim()}"
            match self._machine.properties.get(name):
                case Drains():
                    stays = "" if violation.victim is None else f", and {victim} stays"
                    return f"Ticks alone never empty the system: {loop}{stays}."
                case Eventually():
                    return f"The goal of {name} is never reached: {loop}, and no state meets it."
                case NeverSpins():
                    return f"The system spins: {loop}, with churn and no progress."
            return f"{self._subject()} never leaves: {loop}."
        if failure is None and violation.victim is not None:
            return f"{self._subject()} is still waiting after {counted(steps, 'step')}."
        if failure is None:
            when = f"after {ticks or counted(steps, 'step')}" if steps else "in the initial state"
            return f"{name} is false {when}."
        what = "does not return" if failure.hung else f"raises {failure.what.removesuffix('.')}"
        if ends_in_a_failed_step(violation):
            step = ticks.capitalize() if ticks else f"Step {steps}, {shown(run.events[-1])},"
            return f"{step} {what}."
        return f"After {counted(steps, 'step')}, the predicate of {name} {what}."

    def _subject(self) -> str:
        return self._victim() if self.wording.job else f"Job {self._victim()}"

    def _victim(self) -> str:
        victim = self._violation.victim
        return (victim is not None and self._asked("job", one_line, victim)) or shown(victim)

    def _event(self, index: int) -> str:
        states, event = self._violation.states, self._violation.run.events[index]
        worded = self._asked("event", one_line, states[index], event, states[index + 1])
        return worded or shown(event)

    def _view(self, state: Any) -> dict[str, str]:
        if worded := self._asked("state", _parts, state):
            return worded
        slots = slots_of(type(state))
        return (
            {s.name: shown(getattr(state, s.name)) for s in slots} if slots else {"": shown(state)}
        )

    def _asked(self, part: str, cleaned: Callable[[Any], T], *args: Any) -> T | None:
        function = getattr(self.wording, part)
        if function is None or part in self._faults:
            return None
        try:
            return self._watchdog.call(
                lambda: None if (answer := function(*args)) is None else cleaned(answer)
            )
        except (Exception, SystemExit, Hang) as error:
            self._faults[part] = one_line(f"Wording.{part} is not used: {describe(error)}")
            return None


def ends_in_a_failed_step(violation: Violation) -> bool:
    states = violation.states
    return violation.failure is not None and len(states) > 1 and states[-1] is states[-2]


def _parts(parts: Any) -> dict[str, str]:
    return {one_line(str(k)): one_line(str(v)) for k, v in list(parts.items())[:_MOST_PARTS]}


def _edges(edges: Any) -> tuple[tuple[str, str], ...]:
    return tuple((one_line(str(a), 60), one_line(str(b), 60)) for a, b in edges)[:_MOST_EDGES]
