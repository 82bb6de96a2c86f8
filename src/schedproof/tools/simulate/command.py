"""`schedproof simulate`."""

import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from schedproof.explain.output import say, say_json
from schedproof.explain.progress import Progress
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput, shown, write_output
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.project.runner.executor import executor
from schedproof.project.runner.workers import Link
from schedproof.project.suite.imports import UserCode
from schedproof.tools.simulate.flags import USUAL_POLICIES
from schedproof.tools.simulate.policy_loading import (
    load_policy,
    model_settings,
    shared_tenants,
    tenants_of,
    unsimulated,
)
from schedproof.tools.simulate.pooling import PolicyRuns
from schedproof.tools.simulate.report import Comparison, ranges_of, simulation_text
from schedproof.tools.simulate.report_data import classes_csv, series_csv, simulation_json
from schedproof.tools.simulate.scenario import Scenario
from schedproof.tools.simulate.simulator import PolicyFailed, Simulator
from schedproof.tools.simulate.summary import Summary, summarise
from schedspec.features.wake_ups import Decisions

_PICTURES = (".png", ".svg", ".pdf")
_MOST_POLICIES = 20


class _Asked(NamedTuple):
    name: str
    params: dict[str, str]

    @property
    def label(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.params.items())])


def run(arguments: Namespace) -> int:
    if arguments.kueue:
        from schedproof.tools.kueue.what_if import compare

        return compare(arguments)
    if arguments.queue_of or arguments.resource or arguments.kueue_release:
        raise BadInput(None, "--queue-of, --resource and --kueue-release need --kueue")
    asked = _policies(arguments.asked or _usual_policies(arguments))
    _refuse_bad_outputs(arguments, asked)
    scenario = _scenario(arguments, asked)
    ranges = ranges_of(scenario, arguments.by)
    outcomes = _outcomes(arguments, asked, scenario, list(ranges))
    comparison = Comparison(scenario, arguments.by, outcomes, ranges)
    if arguments.json:
        say_json(simulation_json(comparison))
    else:
        say(simulation_text(comparison, Terminal.of(sys.stdout)))
    for name in dict.fromkeys(each.name for each in asked):
        for note in unsimulated(name, scenario):
            say(Terminal().lines(f"note: {name}: {note}"), sys.stderr)
    if arguments.csv:
        _write(arguments.csv, classes_csv(comparison))
    if arguments.series:
        _write(arguments.series, series_csv(comparison))
    if arguments.plot:
        from schedproof.tools.simulate.plot import picture

        _write(arguments.plot, picture(comparison, Path(arguments.plot).suffix.lower()[1:]))
    return 0


def _usual_policies(arguments: Namespace) -> list[tuple[str, str]]:
    if arguments.trace is None:
        raise BadInput(None, "give --policy, as in --policy easy. Only --trace has a usual few")
    return [("--policy", name) for name in USUAL_POLICIES]


def _policies(flags: list[tuple[str, str]]) -> list[_Asked]:
    """Parameters before the first policy are that one's."""
    asked: list[_Asked] = []
    params: dict[str, str] = {}
    for flag, text in flags:
        if flag == "--policy":
            params = {} if asked else params
            names = [text] if _file_of(text) else text.split(",")
            asked += [_Asked(name.strip(), params) for name in names]
            continue
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (equals and value and name.isidentifier()):
            raise BadInput(None, f"--param takes NAME=VALUE, as in spare=2; not '{text[:80]}'")
        if name in params:
            raise BadInput(None, f"--param {name} is given twice for one policy")
        params[name] = value
    distinct = list({each.label: each for each in asked}.values())
    if not 0 < len(distinct) <= _MOST_POLICIES:
        raise BadInput(None, f"give 1 to {_MOST_POLICIES} policies, as in --policy easy")
    return distinct


def _file_of(policy: str) -> str | None:
    name = policy.rpartition(":")[0] or policy
    is_one = "," not in policy[len(name) :]
    return name if is_one and os.path.isfile(name) else None  # noqa: PTH113 (it never raises)


def _refuse_bad_outputs(arguments: Namespace, asked: list[_Asked]) -> None:
    """Before a long run, and so that no input is written over."""
    if arguments.plot and Path(arguments.plot).suffix.lower() not in _PICTURES:
        raise BadInput(arguments.plot, f"a plot's name ends in {', '.join(_PICTURES)}")
    inputs = [arguments.trace, *(_file_of(each.name) for each in asked)]
    taken = {Path(name).resolve() for name in inputs if name}
    for name in filter(None, (arguments.csv, arguments.series, arguments.plot)):
        if os.path.exists(name) and not os.path.isfile(name):  # noqa: PTH110, PTH113
            raise BadInput(name, "this is not a regular file, so it cannot be replaced")
        if Path(name).resolve() in taken:
            raise BadInput(name, "this command already reads or writes that file")
        taken.add(Path(name).resolve())


def _scenario(arguments: Namespace, asked: list[_Asked]) -> Scenario:
    settings = [model_settings(each.name) for each in asked]
    pools = {gpus for gpus, _ in settings if gpus}
    if len(pools) > 1 and arguments.gpus is None:
        raise BadInput(None, "the models have pools of different sizes: choose one with --gpus")
    when = [arguments.decisions or decisions.value for _, decisions in settings]
    ticking = Decisions.TICKS.value in when
    scenario = Scenario.of(arguments, min(pools, default=None), ticking)
    scenario = replace(scenario, tenants=shared_tenants(each.name for each in asked))
    scenario = _for_tenants(scenario, asked)
    if arguments.scale or ticking:
        return scenario
    return scenario.finest(arguments.backlog or scenario.usual_backlog)


def _for_tenants(scenario: Scenario, asked: list[_Asked]) -> Scenario:
    """All policies get the same jobs, so one model numbers a history's tenants for all."""
    found = {each.name: tenants for each in asked if (tenants := tenants_of(each.name))}
    if scenario.history is None or not found:
        return scenario
    first = next(iter(found))
    if len({tuple(tenant.name for tenant in tenants) for tenants in found.values()}) > 1:
        note = f"note: the models list different tenants, and the log's are numbered as in {first}"
        say(Terminal().lines(note), sys.stderr)
    return scenario.for_tenants(found[first])


def _outcomes(
    arguments: Namespace, asked: list[_Asked], scenario: Scenario, ranges: list[int]
) -> list[PolicyRuns]:
    poll, until = (scenario.time_flag(arguments, name) for name in ("poll", "until"))
    backlog = arguments.backlog or scenario.usual_backlog
    simulators: dict[str, Simulator] = {}
    codes: dict[str, UserCode] = {}

    def work(task: tuple[str, int], link: Link) -> Summary:
        label, seed = task
        try:
            with codes[label]:
                run = simulators[label].run(
                    scenario.workload(seed),
                    backlog=backlog,
                    until=until,
                    progress=lambda submitted: link.progress(f"{submitted:,} jobs"),
                )
        except (PolicyFailed, MachineFault) as error:
            raise BadInput(None, f"{name_of(task)}: {error}") from None
        return summarise(run, arguments.by, ranges)

    def name_of(task: tuple[str, int]) -> str:
        return f"{task[0]}, seed {task[1]}" if scenario.mix else task[0]

    with ExitStack() as stack:
        for each in asked:
            params = {name: scenario.value(text) for name, text in each.params.items()}
            subject = stack.enter_context(load_policy(each.name, params))
            rules = scenario.rules(arguments, subject.rules)
            simulators[each.label] = Simulator(
                subject.policy,
                scenario.gpus,
                rules,
                poll=poll,
                twin=subject.twin,
                requests=subject.requests,
            )
            if len(scenario.seeds) > 1:
                simulators[each.label].prepare(scenario.workload(0, jobs=1), scenario.jobs)
            # An import in one policy's function must not find another policy's module.
            codes[each.label] = subject.code
            stack.enter_context(subject.code.set_aside())
        tasks = [(label, seed) for label in simulators for seed in scenario.seeds]
        with executor(workers=arguments.workers) as pool, Progress(sys.stderr) as progress:
            answers = dict(zip(tasks, pool.map(work, tasks, progress.show, name_of), strict=True))
    return [
        PolicyRuns(
            label, each.rules, each.counts_ticks, {s: answers[label, s] for s in scenario.seeds}
        )
        for label, each in simulators.items()
    ]


def _write(name: str, content: str | bytes) -> None:
    write_output(name, content)
    say([f"wrote {shown(Path(name))}"], sys.stderr)
