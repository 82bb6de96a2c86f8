"""Runs the cells of a study that no earlier run has finished."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, cache_folder, write_atomically
from schedproof.project.cache.facts import World
from schedproof.project.cache.installation import versions
from schedproof.project.cluster.shipping import files_of
from schedproof.project.runner.executor import ShowProgress, executor
from schedproof.tools.stability.arrivals import arrivals_of
from schedproof.tools.stability.setup import scenario_of
from schedproof.tools.study.digests import tool_digest
from schedproof.tools.study.measuring import AdversarySearch, Cell, Row
from schedproof.tools.study.policy_inputs import sources_of, still_holds, unwatched, watched
from schedproof.tools.study.study_file import Study

_OF_THE_MACHINE = (
    *("policy", "gpus", "scale", "preemption"),
    *("checkpoint-every", "preemption-cost", "eviction-delay"),
)


@dataclass(frozen=True)
class StudyResults:
    study: Study
    rows: list[Row]
    """For each cell, its settings and what was measured."""
    resumed: int
    """Cells that an earlier run had finished."""
    traces: dict[str, str]
    sources: dict[str, str]
    """The files that the user's own policies were loaded from or read."""
    unwatched: list[str]
    """What else they read, in words."""


def run_study(
    study: Study, cluster: str | None, workers: int | None, fresh: bool, show: ShowProgress
) -> StudyResults:
    cells = study.cells
    is_own = not all(cell.is_built_in for cell in cells)
    anchors = {study.path.resolve(), *(cell.file.resolve() for cell in cells if cell.file)}
    code = sorted(set(files_of(sorted(anchors))) - {study.path.resolve()}) if is_own else []
    traces = sorted({*study.traces.values()})
    digests = {path: _file_digest(path) for path in (*code, *traces)}
    basis = [tool_digest(), versions(), [digests[path] for path in code]]

    tasks: dict[Path, Cell | AdversarySearch] = {}
    places: list[list[Path]] = []
    for cell in cells:
        # The flags' source is in no digest, so what they made of the settings is part of the key.
        read = vars(cell.arguments) | {"trace": digests.get(cell.arguments.trace)}
        own = {_place(basis, _identity(cell), read): cell}
        search = (
            {_place(basis, _search_identity(cell)): AdversarySearch(cell)} if cell.adversary else {}
        )
        tasks |= {**own, **search}
        places.append([*own, *search])
    world = World()
    done = {} if fresh else {place: kept for place in tasks if (kept := _recall(place, world))}
    resumed = sum(place in done for place, *_ in places)
    if waiting := [place for place in tasks if place not in done]:
        with executor(cluster, workers, files=[*code, *traces]) as pool:
            work = [tasks[place] for place in waiting]
            for at, answer in pool.each(watched, work, show, lambda task: _label(study, task)):
                done[waiting[at]] = answer
                if answer["complete"]:
                    with suppress(OSError):
                        write_atomically(waiting[at], json.dumps(answer))
    rows = [
        {**cell.settings, **{k: v for place in own for k, v in done[place]["row"].items()}}
        for cell, own in zip(cells, places, strict=True)
    ]
    sources = sources_of(done.values(), study.folder, traces)
    by_name = {name: digests[path] for name, path in study.traces.items()}
    return StudyResults(study, rows, resumed, by_name, sources, unwatched(done.values()))


def trace_digests(study: Study) -> dict[str, str]:
    """Of the traces that are at hand."""
    return {name: _file_digest(p) for name, p in study.traces.items() if name not in study.absent}


def _identity(cell: Cell) -> Any:
    settings = {key: value for key, value in cell.settings.items() if key != "sweep"}
    return settings, str(cell.file), cell.measures


def _search_identity(cell: Cell) -> Any:
    """A trace may give the pool, and the ticks that a time in seconds stands for."""
    scenario = scenario_of(cell.arguments, cell.policy)
    needs = list(arrivals_of(scenario).work_shares("need"))
    settings = {key: cell.settings.get(key) for key in _OF_THE_MACHINE}
    return (
        _identity(replace(cell, settings=settings, measures=())),
        cell.params,
        (needs, scenario.gpus, scenario.scale),
        cell.adversary,
    )


def _place(*identity: Any) -> Path:
    key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return cache_folder() / "studies" / f"{key}.json"


def _recall(place: Path, world: World) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        kept: dict[str, Any] = json.loads(place.read_bytes())
        return kept if isinstance(kept["row"], dict) and still_holds(kept, world) else None
    return None


def _label(study: Study, task: Cell | AdversarySearch) -> str:
    if isinstance(task, AdversarySearch):
        return f"adversary against {task.cell.settings['policy']}"
    return " ".join(str(task.settings[key]) for key in study.axes if key in task.settings)[:60]


def _file_digest(path: Path) -> str:
    try:
        if not path.is_file():
            raise BadInput(path, "this is not a regular file")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BadInput(path, f"cannot be read: {error.strerror}") from None
