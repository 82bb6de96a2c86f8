"""Takes the later runs of a long campaign in native code.

A step from a `Row` is native, and one from an ordinary state is CPython's. Native code takes only
the steps that break nothing. Any other is taken again in CPython, which so judges every fault.
"""

from typing import Any

from schedproof.guessing.fuzz.compiled_steps import CompiledSteps, Row
from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.cpython.liveness_marks import Marks
from schedproof.kernel.cpython.stepper import Step, Stepper


class SwiftStepper(Stepper):
    """It takes a `Row` wherever it takes a state. Raises `Unsupported` as `CompiledSteps` does."""

    def __init__(self, usual: Stepper, *, cache: bool) -> None:
        super().__init__(usual.machine)
        self.watchdog, self.compiled = usual.watchdog, CompiledSteps(usual.machine, cache=cache)

    def swift(self, state: State) -> State:
        if isinstance(state, Row):
            return state
        try:
            return State(self.compiled.row_of(state))
        except Exception:  # it does not fit its declared type, or native ints
            return state

    def ordinary(self, state: Any) -> State:
        return self.compiled.state_of(state) if type(state) is Row else State(state)

    def advance(self, state: Any, event: Event) -> Step | None:
        if type(state) is not Row:
            return super().advance(state, event)
        after = self.compiled.after(state, event)
        if after is True:
            return super().advance(self.ordinary(state), event)
        return Step(State(after)) if after else None

    def inspect(self, state: Any) -> Step:
        is_row = type(state) is Row
        return Step(state) if is_row else super().inspect(state)

    def identities(self, state: Any) -> list[Any]:
        if type(state) is not Row:
            return super().identities(state)
        words = state.words
        return words[1 : 1 + words[0]].tolist()

    def waiting(self, state: State) -> list[bool]:
        return super().waiting(self.ordinary(state))

    def marks(self, marks: Marks, before: State, event: Event, after: State) -> int:
        if marks.reads_states:
            before, after = self.ordinary(before), self.ordinary(after)
        return super().marks(marks, before, event, after)

    def outsiders(self, marks: Marks, state: State) -> list[int]:
        return super().outsiders(marks, self.ordinary(state))
