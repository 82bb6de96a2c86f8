"""Loads users' code with its sets in one order and then in others, and compares the results.

No engine can tell how the data that it is given was built. If the loads differ, then the next
process may get data that no engine saw, and so a verdict on this one is only a sample.
"""

import builtins
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from schedproof.kernel.cpython.failure import is_library
from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.kernel.findings import Options
from schedproof.kernel.resources import usable_memory
from schedproof.project.baselines.statement_parts import TRUSTED
from schedproof.project.luck.steered_source import STEERING, SteeredSource
from schedproof.project.luck.steering import Steering
from schedproof.project.runner.workers import Link, Loss, Workers, end_with_the_parent

Load = Callable[[Mapping[Path, str]], AbstractContextManager[Mapping[str, object]]]
"""Loads the code with these edits, and gives what it made, by name."""
_NOT_COMPARED = "the code cannot be loaded again, to see whether chance shaped its data"
_MOST_ORDERS = 6
_LOADS_WITH_DRAWS = 12
"""A draw of one in two may well come out the same twice."""
_SPARE_SECONDS = 5.0
"""Less than a stage is given beyond its budget, so that only the copy is stopped."""
_FRAMES = 10_000
"""To rewrite or compare takes several frames for each level of an expression or of data."""


def luck_in(
    load: Load, edits: Mapping[Path, str], names: Sequence[str], options: Options
) -> dict[str, str]:
    """For each of the names whose data may differ between loads, the cause in words.

    It is done in a copy of this process, since to load code again may change a library's state.
    """

    def work(task: None, link: Link) -> dict[str, str]:
        end_with_the_parent()
        link.stage("", options.seconds + _SPARE_SECONDS)
        return _compared(load, edits, names)

    answers: list[tuple[None, object]] = []
    with Workers[None](usable_memory()) as workers:
        workers.start(None, work)
        while not answers:
            answers = workers.collect()
    _, answer = answers[0]
    cause = f"{_NOT_COMPARED}: {answer.cause}" if isinstance(answer, Loss) else _NOT_COMPARED
    return answer if isinstance(answer, dict) else dict.fromkeys(names, cause)


def _compared(load: Load, edits: Mapping[Path, str], names: Sequence[str]) -> dict[str, str]:
    source = SteeredSource(edits)
    steering = Steering(source)
    setattr(builtins, STEERING, steering)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _FRAMES))

    def reached(number: int) -> dict[str, Reach]:
        steering.begin(number)
        with load(source) as made:
            while True:  # To follow a function is to import what it imports.
                steering.end()
                modules, trusted = len(sys.modules), (*TRUSTED, *_libraries())
                found = {name: Reach(made[name], trusted=trusted) for name in names}
                if len(sys.modules) == modules:
                    return found

    causes: dict[str, str] = {}
    try:
        first = reached(0)
        loads = _LOADS_WITH_DRAWS if steering.draws else min(1 + steering.largest, _MOST_ORDERS)
        for number in range(1, loads):
            for name, other in reached(number).items():
                if other.digest != first[name].digest:
                    causes.setdefault(name, _in_words(first[name], other, steering))
            if len(causes) == len(names):
                break
    except Exception as error:  # A library may refuse to have a thing registered twice.
        if source.names_chance or steering.walks or steering.draws:
            return dict.fromkeys(names, f"{_NOT_COMPARED}: {error}")
    finally:
        sys.setrecursionlimit(limit)
    return causes


def _libraries() -> list[str]:
    """They are not loaded again, so a change in one is only a count of the loads or the like."""
    others = {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in others}
    return [name for name, file in files.items() if file and is_library(file)]


def _in_words(one: Reach, other: Reach, steering: Steering) -> str:
    names = sorted(name.rpartition(":")[2] for name, _ in one.definitions ^ other.definitions)
    data = f"`{names[0]}`" if names else "the data that is built before the first step"
    suspects = [*steering.draws, *steering.walks]
    cures = [
        "use `zlib.crc32`" if "`hash`" in d else "give the generator a seed" for d in steering.draws
    ]
    advice = ", or ".join(dict.fromkeys(cures + ["sort the set"] * bool(steering.walks)))
    return (
        f"{data} changes from run to run, and only one value of it was checked: "
        f"{'; '.join(suspects[:3])}; {advice}"
    )
