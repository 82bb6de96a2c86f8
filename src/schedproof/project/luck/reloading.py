"""Loads users' code with its sets in one order and then in the other, and compares the results.

No engine can tell how the data that it is given was built. If the two loads differ, then the next
process may get data that no engine saw, and so a verdict on this one is only a sample.
"""

import builtins
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.kernel.resources import usable_memory
from schedproof.project.baselines.statement_parts import TRUSTED
from schedproof.project.luck.steered_source import STEERING, SteeredSource
from schedproof.project.luck.steering import Steering
from schedproof.project.runner.workers import Workers

Load = Callable[[Mapping[Path, str]], AbstractContextManager[Mapping[str, object]]]
"""Loads the code with these edits, and gives what it made, by name."""
_NOT_COMPARED = "the code cannot be loaded again, to see whether chance shaped its data"
_LOADS_WITH_DRAWS = 12
"""A draw of one in two may well come out the same twice."""


def luck_in(load: Load, edits: Mapping[Path, str], names: Sequence[str]) -> dict[str, str]:
    """For each of the names whose data may differ between loads, the cause in words.

    It is done in a copy of this process, since to load code again may change a library's state.
    """
    answers: list[tuple[None, object]] = []
    with Workers[None](usable_memory()) as workers:
        workers.start(None, lambda task, link: _compared(load, edits, names))
        while not answers:
            answers = workers.collect()
    _, answer = answers[0]
    return answer if isinstance(answer, dict) else dict.fromkeys(names, _NOT_COMPARED)


def _compared(load: Load, edits: Mapping[Path, str], names: Sequence[str]) -> dict[str, str]:
    source = SteeredSource(edits)
    steering = Steering(source)
    setattr(builtins, STEERING, steering)

    def reached(number: int) -> dict[str, Reach]:
        steering.begin(backwards=number % 2 == 1)
        random.seed(number)
        with load(source) as made:
            steering.end()
            return {name: Reach(made[name], trusted=TRUSTED) for name in names}

    causes: dict[str, str] = {}
    try:
        first = reached(0)
        for number in range(1, _LOADS_WITH_DRAWS if steering.draws else 1 + bool(steering.walks)):
            for name, other in reached(number).items():
                if other.digest != first[name].digest:
                    causes.setdefault(name, _in_words(first[name], other, steering))
    except Exception as error:  # A library may refuse to have a thing registered twice.
        if source.names_chance or steering.walks or steering.draws:
            return dict.fromkeys(names, f"{_NOT_COMPARED}: {error}")
    return causes


def _in_words(one: Reach, other: Reach, steering: Steering) -> str:
    names = sorted(name.rpartition(":")[2] for name, _ in one.definitions ^ other.definitions)
    data = f"`{names[0]}`" if names else "the data that is built before the first step"
    suspects = list(dict.fromkeys((*steering.draws, *steering.walks)))
    advice = "give the generator a seed" if steering.draws else "sort the set"
    return (
        f"{data} changes from run to run, and only one value of it was checked: "
        f"{'; '.join(suspects[:3])}; {advice}"
    )
