"""A proof that a loop can be pumped, for counters that grow for ever and are still compared.

Two laps on CPython suggest that on lap n each integer is `start + n * growth`. Z3 then shows,
for every n at once, that each event of the loop leads from one such state to the next.
"""

from collections.abc import Sequence
from typing import Any

from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import exact, integers, map_leaves, outline
from schedproof.kernel.replay.lap import Lap

_FAR_LAPS = (2, 1_000_003)


class Pumping:
    """Asks Z3 at most `attempts` times, and only about loops that pass a cheap test on CPython."""

    def __init__(self, stepper: Stepper, attempts: int) -> None:
        self._stepper = stepper
        self._attempts = attempts
        self._prover: Any = None

    def prove(self, laps: Sequence[State], lap: Lap) -> str | None:
        """Why `lap` repeats for ever. Every call must be for the same `lap.marks`.

        `laps` holds the states of at least two laps, from the start of the first.
        """
        period = len(lap.events)
        pairs = [(laps[i], laps[i + period]) for i in range(period + 1)]
        if self._attempts <= 0 or not self._is_plausible(pairs, lap.events):
            return None
        self._attempts -= 1
        from schedproof.kernel.replay.pumping_proof import LapProver

        self._prover = self._prover or LapProver(self._stepper, lap.marks)
        if not self._prover.proves(pairs, lap):
            return None
        growth = {
            f"`{slot.name}` by {after - before}": None
            for (before, slot), (after, _) in zip(*map(integers, pairs[0]), strict=True)
            if after != before and slot.role != "serial"
        }
        changes = ", ".join(growth) or "only the ids"
        return f"each lap changes {changes}, and Z3 shows the same decisions on every lap"

    def _is_plausible(self, pairs: Sequence[tuple[State, State]], loop: Sequence[Event]) -> bool:
        if any(_form(one) != _form(other) for one, other in pairs):
            return False
        # The second lap must end where the guess has the third begin, or the proof is no induction.
        if exact(_on_lap(pairs[0], 2)) != exact(pairs[-1][1]):
            return False
        for lap in _FAR_LAPS:
            for event, before, after in zip(loop, pairs, pairs[1:], strict=False):
                step = self._stepper.advance(_on_lap(before, lap), event)
                if step is None or step.ended or exact(step.state) != exact(_on_lap(after, lap)):
                    return False
        return True


def _form(state: State) -> object:
    return outline(state, lambda leaf, slot: int if type(leaf) is int else leaf)


def _on_lap(pair: tuple[State, State], lap: int) -> State:
    second = (number for number, _ in integers(pair[1]))
    moved = map_leaves(pair[0], lambda n, _: n + lap * (next(second) - n) if type(n) is int else n)
    return State(moved)
