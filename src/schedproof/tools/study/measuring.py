"""One cell of a study, in a worker."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from schedproof.inputs import BadInput
from schedproof.kernel.findings import Options
from schedproof.project.luck.subjects import luck_of_model
from schedproof.project.runner.inquiry import Inquiry
from schedproof.project.runner.workers import Link
from schedproof.tools.simulate.policy_loading import fitted, scope_attributes, unsimulated
from schedproof.tools.simulate.pooling import estimate
from schedproof.tools.simulate.run import StopReason
from schedproof.tools.simulate.simulator import AT_EVENTS
from schedproof.tools.simulate.summary import Summary, summarise
from schedproof.tools.stability.arrivals import arrivals_of
from schedproof.tools.stability.setup import Setup, scenario_of, set_up
from schedproof.tools.stability.verdicts import ClassVerdict
from schedspec import base_machine
from schedspec.events import ATTRIBUTES
from schedspec.machine import Machine
from schedspec.policies import BUILT_IN
from schedspec.scope import Scope
from schedspec.words import listed

Row = dict[str, Any]
FIGURES = ("mean-jct", "worst-class-jct", "widest-jct", "widest-balance", "concurrency")
COLUMNS = (
    *("mean-need", "largest-need"),
    *(*FIGURES, "utilisation", "stopped"),
    *("verdict", "method", "capacity", "growing", "widest-undone", "reason"),
    *("adversary", "adversary-starves", "adversary-scope"),
)
_STARVATION = "no-starvation"


class Adversary(NamedTuple):
    jobs: int
    durations: tuple[int, ...]


class AdversarySearch(NamedTuple):
    """Cells that differ only in how likely the jobs are have one of these in common."""

    cell: "Cell"


@dataclass(frozen=True)
class Cell:
    settings: Mapping[str, Any]
    """As the file gives them."""
    arguments: Namespace
    file: Path | None
    """Of the policy. A `Path` leads to its copy on a cluster, and a string would not."""
    name: str
    params: Mapping[str, str]
    measures: tuple[str, ...]
    adversary: Adversary | None

    @property
    def policy(self) -> str:
        return f"{self.file or ''}{self.name}"

    @property
    def is_built_in(self) -> bool:
        return self.file is None and self.name in BUILT_IN


def measure(task: Cell | AdversarySearch, link: Link) -> Row:
    cell = task.cell if isinstance(task, AdversarySearch) else task
    try:
        scenario = fitted(scenario_of(cell.arguments, cell.policy), cell.policy)
        with set_up(cell.arguments, scenario, cell.policy, cell.params) as setup:
            if isinstance(task, AdversarySearch):
                return _searched(setup, cell, link.progress)
            row = _needs(setup)
            if "figures" in cell.measures:
                row |= _figures(setup, cell, link.progress)
            if "stability" in cell.measures:
                row |= _stability(setup, link.progress)
            notes = _notes(setup, cell, row)
            return row | {"notes": notes} if notes else row
    except BadInput as error:
        where = ", ".join(f"{key} {value}" for key, value in cell.settings.items())
        raise BadInput(None, f"{error} (in the cell with {where})") from None


def _notes(setup: Setup, cell: Cell, row: Row) -> list[str]:
    """What the figures and the verdict leave out."""
    history = setup.scenario.history
    counts = () if history is None else history.counts
    return [
        *(f"{cell.settings['trace']}: {count}" for count in counts),
        *unsimulated(cell.policy, setup.scenario),
        *_not_searched(setup, cell),
        *["rejected jobs count in no JCT and in no backlog"] * ("rejected" in row),
    ]


def _not_searched(setup: Setup, cell: Cell) -> list[str]:
    """The adversary chooses only needs and durations."""
    if cell.adversary is None:
        return []
    in_scope = scope_attributes(cell.policy)
    keys = [
        each.plural for each in ATTRIBUTES if each in in_scope or setup.scenario.gives(each.name)
    ]
    return [f"the adversary's jobs have no {listed(keys, len(keys), ' or ')}"] if keys else []


def _rejected(rejected: int, jobs: int) -> Row:
    return {"rejected": rejected / jobs} if rejected else {}


def _needs(setup: Setup) -> Row:
    work = arrivals_of(setup.scenario).work_shares("need")
    mean = 1 / sum(share / need for need, share in work.items())
    return {"mean-need": mean, "largest-need": max(work)}


def _figures(setup: Setup, cell: Cell, progress: Callable[[str], None]) -> Row:
    scenario, simulator, arguments = setup.scenario, setup.simulator, cell.arguments
    backlog = arguments.backlog or scenario.usual_backlog
    until = scenario.time_flag(arguments, "until")
    # Another scale would change the meaning of whatever is counted in ticks.
    counted = (arguments.scale, arguments.poll, until, cell.params, simulator.counts_ticks)
    # The user's policy may hold durations against constants, and a row must be of one system.
    is_shared = "stability" in cell.measures and not cell.is_built_in
    if simulator.rules == AT_EVENTS and not any(counted) and not is_shared:
        scenario = scenario.finest(backlog)
    runs: list[Summary] = []
    for seed in scenario.seeds:
        progress(f"seed {seed}")
        run = simulator.run(scenario.workload(seed), backlog=backlog, until=until)
        runs.append(summarise(run, arguments.by))
    stopped = sum(run.ending is not StopReason.DRAINED for run in runs)
    counts = [run.overall.counts for run in runs]
    row: Row = {"stopped": stopped}
    row |= _rejected(sum(each.rejected for each in counts), sum(each.jobs for each in counts))
    by_seed = [_of_one_run(run) for run in runs]
    for name in by_seed[0]:
        # The times of a run that was cut short tell only where it was cut.
        is_known = not (stopped and name.startswith(("mean", "worst", "widest")))
        if is_known and (found := estimate(each[name] for each in by_seed)):
            row |= {name: found.value, f"{name}-margin": found.margin}
    return row


def _of_one_run(run: Summary) -> dict[str, float | None]:
    widest = run.classes[max(run.classes)]
    return {
        "mean-jct": run.overall.jct and run.overall.jct.mean,
        "worst-class-jct": run.worst_class_jct,
        "widest-jct": widest.jct and widest.jct.mean,
        "widest-balance": 1 - widest.counts.left / widest.counts.jobs,
        "concurrency": run.averages.concurrency,
        "utilisation": run.averages.utilisation,
    }


def _stability(setup: Setup, progress: Callable[[str], None]) -> Row:
    judgement, by = setup.judge(progress), setup.arguments.by
    growing = [value for value, fate in judgement.classes.items() if fate is ClassVerdict.GROWING]
    names = " ".join(setup.scenario.class_name(by, value) for value in growing)
    row: Row = {
        "verdict": judgement.verdict.value,
        "method": judgement.method,
        "capacity": judgement.capacity,
        "growing": "all" if len(growing) == len(judgement.classes) else names,
        "reason": judgement.reason,
    }
    for last in judgement.runs[-1:]:
        row |= _rejected(last.overall.rejected, last.jobs)
    widest, stream = max(judgement.classes), arrivals_of(setup.scenario)
    if widest in growing and judgement.runs:
        shortfall = judgement.runs[-1].classes[widest].shortfall
        offered = stream.load * stream.work_shares(by)[widest]
        row["widest-undone"] = shortfall and shortfall.value / offered
    return row


def _searched(setup: Setup, cell: Cell, progress: Callable[[str], None]) -> Row:
    """The policy is asked when `verify` would ask it: at every tick, unless its model says not."""
    assert cell.adversary is not None
    needs = tuple(arrivals_of(setup.scenario).work_shares("need"))
    scope = Scope(jobs=cell.adversary.jobs, needs=needs, durations=cell.adversary.durations)
    own = setup.assembly.model.rules
    rules = replace(setup.simulator.rules, decisions=own.decisions, poll=own.poll)
    try:
        machine: Machine[Any, Any] = base_machine(
            setup.policy, gpus=setup.scenario.gpus, scope=scope, rules=rules
        )
    except ValueError as error:
        raise BadInput(None, str(error)) from None
    inquiry = Inquiry(machine, lambda stage: Options(progress=progress))
    inquiry.luck = luck_of_model(setup.assembly, {}, Options())
    if obstacle := inquiry.obstacle():
        found = inquiry.unknown(_STARVATION, "explore", obstacle)
    else:
        found = inquiry.settle(list(machine.properties), ["explore"])[_STARVATION]
    starved = [str(need) for need, wait in sorted((found.worst_wait or {}).items()) if wait is None]
    return {
        "adversary": found.verdict.value,
        "adversary-starves": " ".join(starved),
        "adversary-scope": found.scope,
    }
