"""Loads users' code with its sets in one order and then in others, and compares the results.

No engine can tell how the data that it is given was built. If the loads differ, then the next
process may get data that no engine saw, and so a verdict on this one is only a sample.
"""

import builtins
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.kernel.findings import Options
from schedproof.kernel.resources import usable_memory
from schedproof.project.baselines.statement_parts import TRUSTED
from schedproof.project.luck.other_code import forget, libraries, own_packages, steer_other_loaders
from schedproof.project.luck.steered_source import STEERING, SteeredSource
from schedproof.project.luck.steering import Steering
from schedproof.project.runner.workers import Link, Loss, Workers, end_with_the_parent

Load = Callable[[Mapping[Path, str]], AbstractContextManager[Mapping[str, object]]]
"""Loads the code with these edits, and gives what it made, by name."""
_Outcome = tuple[dict[str, str], Collection[str]]
"""The causes by name, and the installed packages that the checked code is from."""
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
    """For each of the names whose data may differ between loads, the cause in words."""
    causes, packages = _in_a_copy(partial(_compared, load, edits, names, ()), names, options)
    if packages and len(causes) < len(names):
        more, _ = _in_a_copy(partial(_compared, load, edits, names, packages), names, options)
        causes = more | causes
    return causes


def _in_a_copy(compare: Callable[[], _Outcome], names: Sequence[str], options: Options) -> _Outcome:
    """A copy of this process, since to load code again may change a library's state."""

    def work(task: None, link: Link) -> _Outcome:
        end_with_the_parent()
        link.stage("", options.seconds + _SPARE_SECONDS)
        return compare()

    answers: list[tuple[None, object]] = []
    with Workers[None](usable_memory()) as workers:
        workers.start(None, work)
        while not answers:
            answers = workers.collect()
    _, answer = answers[0]
    cause = f"{_NOT_COMPARED}: {answer.cause}" if isinstance(answer, Loss) else _NOT_COMPARED
    return answer if isinstance(answer, tuple) else (dict.fromkeys(names, cause), ())


def _compared(
    load: Load, edits: Mapping[Path, str], names: Sequence[str], packages: Collection[str]
) -> _Outcome:
    """These installed `packages` are loaded again as users' code is."""
    source = SteeredSource(edits)
    steer_other_loaders(source, packages)
    steering = Steering(source)
    setattr(builtins, STEERING, steering)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _FRAMES))

    homes: set[str] = set()

    def reached(number: int) -> dict[str, Reach]:
        forget(packages)
        steering.begin(number)
        with load(source) as made:
            if number == 0:
                homes.update(own_packages(made[name] for name in names))
            while True:  # To follow a function is to import what it imports.
                steering.end()
                modules, trusted = len(sys.modules), (*TRUSTED, *libraries(packages))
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
        # An installed package is imported once in a process, and need not allow more.
        if not packages and (source.names_chance or steering.walks or steering.draws):
            return dict.fromkeys(names, f"{_NOT_COMPARED}: {error}"), ()
    finally:
        sys.setrecursionlimit(limit)
    return causes, homes


def _in_words(one: Reach, other: Reach, steering: Steering) -> str:
    names = sorted(name.rpartition(":")[2] for name, _ in one.definitions ^ other.definitions)
    data = f"`{names[0]}`" if names else "the data that is built before the first step"
    cures = steering.draws | steering.walks
    # Two dicts are equal whatever their order, so a user would look for another difference.
    how = "" if steering.draws else ", perhaps only in its order"
    return (
        f"{data} changes from run to run{how}, and only one value of it was checked: "
        f"{'; '.join(list(cures)[:3])}; {', or '.join(dict.fromkeys(cures.values()))}"
    )
