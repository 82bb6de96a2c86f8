"""`schedproof tune`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from schedproof.explain.output import say, say_json
from schedproof.explain.progress import Progress
from schedproof.explain.story.narrator import Storyteller
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput
from schedproof.kernel.replay.wait_limits import WaitLimits
from schedproof.project.suite.discovery import Kind, subjects_at
from schedproof.project.suite.model import read_model
from schedproof.tools.tune.aim import Aim
from schedproof.tools.tune.flags import add_simulation_flags
from schedproof.tools.tune.report import tuning_json, tuning_text
from schedproof.tools.tune.sweep import Sweep, tune
from schedproof.tools.verify.selection import chosen_settings

K = TypeVar("K")
_SEEDS = "--seed has no effect on simulated jobs, which --seeds chooses"


def run(arguments: Namespace) -> int:
    try:
        sweep = _sweep(arguments)
    except BadInput as error:
        if arguments.json:
            say([json.dumps({"format": 1, "trials": [], "error": str(error)})])
        raise
    if arguments.json:
        say_json(tuning_json(sweep))
    else:
        say(tuning_text(sweep, Terminal.of(sys.stdout)))
    return sweep.status()


def _sweep(arguments: Namespace) -> Sweep:
    path = Path(arguments.model)
    if path.is_dir() or subjects_at(path)[0].kind is not Kind.MODEL:
        raise BadInput(path, "tune takes one model, a file that ends in .toml")
    aim = Aim(model=path, by=arguments.by, max_wait=_limits("--max-wait", arguments.max_wait))
    grid = _once_each("--param", arguments.param)
    if arguments.max_p99:
        aim = _simulating(aim, arguments)
    else:
        _refuse_a_workload(arguments)
    settings = replace(chosen_settings(arguments), narrator=Storyteller())
    with Progress(sys.stderr) as progress:
        return tune(aim, grid, settings, progress.show)


def _simulating(aim: Aim, arguments: Namespace) -> Aim:
    from schedproof.tools.simulate.policy_loading import fitted, model_settings, unsimulated
    from schedproof.tools.simulate.scenario import Scenario
    from schedproof.tools.tune.percentiles import Percentiles

    model = read_model(aim.model)
    if model.pool is None:
        raise BadInput(aim.model, "--max-p99 simulates a policy, and this model has none")
    gpus, decisions = model_settings(str(aim.model))
    scenario = Scenario.of(arguments, gpus, (arguments.decisions or decisions.value) == "ticks")
    scenario, by = fitted(scenario, str(aim.model)), aim.by or model.by
    counts_ticks = aim.max_wait or any(bound.isdecimal() for _, bound in arguments.max_p99)
    if counts_ticks and scenario.mix and arguments.scale is None:
        raise BadInput(None, "a bound counts ticks, so give --scale, the ticks in a mean duration")
    bounds = [
        (
            None if name is None else scenario.class_named(by, name),
            scenario.time_flag(Namespace(max_p99=bound), "max_p99"),
        )
        for name, bound in arguments.max_p99
    ]
    percentiles = Percentiles(
        limits=_limits("--max-p99", bounds) or WaitLimits(),
        scenario=scenario,
        rules=scenario.rules(arguments, replace(model.rules, decisions=decisions)),
        backlog=arguments.backlog or scenario.usual_backlog,
        poll=scenario.time_flag(arguments, "poll"),
        until=scenario.time_flag(arguments, "until"),
        counts_ticks=bool(counts_ticks),
        notes=(*unsimulated(str(aim.model), scenario), *[_SEEDS] * bool(arguments.seed)),
    )
    return replace(aim, percentiles=percentiles)


def _refuse_a_workload(arguments: Namespace) -> None:
    parser = ArgumentParser()
    add_simulation_flags(parser)
    for name, default in vars(parser.parse_args([])).items():
        if getattr(arguments, name) != default:
            flag = "--" + name.replace("_", "-")
            raise BadInput(None, f"{flag} is for simulation, which only --max-p99 asks for")


def _limits(flag: str, given: Sequence[tuple[int | None, Any]]) -> WaitLimits | None:
    limits = _once_each(flag, given)
    by_class = {job_class: most for job_class, most in limits.items() if job_class is not None}
    return WaitLimits(limits.get(None), by_class) if limits else None


def _once_each(flag: str, given: Sequence[tuple[K, Any]]) -> dict[K, Any]:
    keys = [key for key, _ in given]
    for key in keys:
        if keys.count(key) > 1:
            raise BadInput(None, f"{flag} is given twice for {'every job' if key is None else key}")
    return dict(given)
