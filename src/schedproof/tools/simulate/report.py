"""The report of `simulate`, as text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from schedproof.explain.table import table
from schedproof.explain.terminal import Terminal
from schedproof.inputs import on_one_line
from schedproof.tools.simulate.pooling import FEW_JOBS, Estimate, PolicyRuns, Pooled
from schedproof.tools.simulate.run import StopReason
from schedproof.tools.simulate.scenario import Scenario
from schedproof.tools.simulate.summary import Spread
from schedspec.features.preemption import Preemption
from schedspec.features.wake_ups import Decisions
from schedspec.words import counted

MOST_CLASSES = 24
_PRIORITY_RANGES = 12
_SECONDS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def ranges_of(scenario: Scenario, by: str) -> dict[int, str]:
    """The name of each range by its least class. There are none if a table holds the classes.

    Needs are ranged by powers of two, and the largest stands alone, since it is the one to starve.
    """
    if mix := scenario.mix:
        weights = {"need": mix.needs, "priority": mix.priorities}.get(by, {})
        values = sorted(value for value, weight in weights.items() if weight)
    else:
        values = np.unique(scenario.workload(0).column(by)).tolist()
    if by == "tenant" or len(values) <= MOST_CLASSES:
        return {}

    def key(at: int) -> int:
        if by == "priority":
            return at * _PRIORITY_RANGES // len(values)
        return -1 if at == len(values) - 1 else int(values[at] - 1).bit_length()

    groups = [[values[at] for at in places] for _, places in groupby(range(len(values)), key)]
    return {each[0]: " to ".join(map(str, dict.fromkeys([each[0], each[-1]]))) for each in groups}


def widest_tenant(scenario: Scenario) -> int | None:
    """Of a trace, the tenant that has the largest job."""
    history = scenario.history
    return None if history is None else int(history.tenant[history.need.argmax()])


@dataclass(frozen=True)
class Comparison:
    """A row of its tables and plots is a class, or one of the `ranges` if there are any."""

    scenario: Scenario
    by: str
    outcomes: list[PolicyRuns]
    ranges: dict[int, str]

    def name(self, value: int) -> str:
        return on_one_line(self.scenario.class_name(self.by, value)[:30])

    def row_name(self, row: int) -> str:
        return self.ranges.get(row) or self.name(row)

    def paying_row(self, outcome: PolicyRuns) -> int | None:
        payer = outcome.payer
        if payer is None or not self.ranges:
            return payer
        return max(least for least in self.ranges if least <= payer)

    @cached_property
    def rows(self) -> list[int]:
        """Of too many tenants: each policy's payer, the owner of the largest job, the busiest."""
        rows = sorted({row for outcome in self.outcomes for row in outcome.rows})
        if self.by != "tenant":
            return rows
        first = {widest_tenant(self.scenario), *(outcome.payer for outcome in self.outcomes)}
        return sorted(sorted(rows, key=lambda v: (v not in first, -self.jobs(v)))[:MOST_CLASSES])

    def jobs(self, row: int) -> int:
        return max(o.rows[row].counts.jobs for o in self.outcomes if row in o.rows)

    def time(self, value: float) -> str:
        if self.scenario.mix or value == 0:
            return number(value)
        name, size = next((unit for unit in _SECONDS if value >= unit[1]), _SECONDS[-1])
        return f"{number(value / size)} {name}"

    def figure(self, found: Estimate | None, is_bound: bool = False, margin: bool = False) -> str:
        if found is None:
            return "-"
        text = (">=" if is_bound else "") + self.time(found.value)
        return f"{text} ±{number(found.margin, 2)}" if margin and found.margin else text

    def ticks(self, ticks: int) -> str:
        time = self.time(ticks / self.scenario.scale) + ("u" if self.scenario.mix else "")
        return f"{counted(ticks, 'tick')} ({time})"


def simulation_text(comparison: Comparison, terminal: Terminal) -> Iterator[str]:
    for at, line in enumerate(_setting(comparison)):
        yield from terminal.lines(line, style="" if at else "bold")
    for outcome in comparison.outcomes:
        yield ""
        yield from terminal.lines(outcome.label, style="bold")
        for line, style in _remarks(comparison, outcome):
            yield from terminal.indented(line, style)
        yield from (f"  {line}" for line in _class_table(comparison, outcome, terminal))
    if len(comparison.outcomes) > 1:
        yield ""
        yield terminal.paint(f"mean wait by {comparison.by}; * marks the class that pays", "bold")
        yield from _side_by_side(comparison, terminal)
    yield ""
    yield from _overview(comparison, terminal)
    yield ""
    for line in _legend(comparison):
        yield from terminal.lines(line, style="dim")


def number(value: float, digits: int = 3) -> str:
    if value == 0:
        return "0"
    places = digits - 1 - math.floor(math.log10(value))
    return f"{value:.1g}" if places > 5 else f"{value:,.{max(places, 0)}f}"


def _setting(comparison: Comparison) -> Iterator[str]:
    scenario, mix = comparison.scenario, comparison.scenario.mix
    loads = [run.load for run in comparison.outcomes[0].runs.values() if run.load]
    offered = f"offered load {sum(loads) / len(loads):.3f}" if loads else "all arrive at once"
    warm_up = f"the first {scenario.warm_up:.0%} are warm-up" if scenario.warm_up else "no warm-up"
    if mix is None:
        assert scenario.history is not None
        yield from scenario.history.summary()
        speed = "" if scenario.speed == 1 else f" at {scenario.speed:.3g} times the recorded pace"
        yield f"  {scenario.gpus:,} GPUs, {offered}{speed}; {warm_up}"
        yield f"  a tick is {1 / scenario.scale:g} s"
        return
    seeds = len(scenario.seeds)
    many = f"each of {seeds} seeds" if seeds > 1 else f"seed {scenario.seeds[0]}"
    yield f"{scenario.gpus:,} GPUs at load {mix.load:g}: {scenario.jobs:,} jobs for {many}"
    durations = f"{mix.durations}{f' ({mix.shape:g})' if mix.shape else ''} durations"
    noise = f"{mix.noise}-unbiased estimates, sigma {mix.sigma:g}" if mix.sigma else ""
    yield f"  {durations}, {noise or 'exact estimates'}, {offered} as drawn; {warm_up}"
    yield f"  times are in mean durations (u), of {scenario.scale:,.12g} ticks each"


def _remarks(comparison: Comparison, outcome: PolicyRuns) -> Iterator[tuple[str, str]]:
    rules, runs = outcome.rules, list(outcome.runs.values())
    parts = ["asked at every tick" if rules.decisions is Decisions.TICKS else "asked at events"]
    if poll := max(run.poll for run in runs):
        parts.append(f"polled every {comparison.ticks(poll)}")
    if rules.preemption is Preemption.RESTART:
        parts.append("preempted jobs restart")
    if rules.preemption is Preemption.CHECKPOINT:
        parts.append(f"checkpoints every {comparison.ticks(rules.checkpoint_every)}")
    for name in ("preemption_cost", "eviction_delay"):
        if ticks := getattr(rules, name):
            parts.append(f"{name.replace('_', ' ')} {comparison.ticks(ticks)}")
    yield ", ".join(parts), ""
    if (outcome.counts_ticks or poll) and comparison.scenario.scale != 1:
        example = "4u" if comparison.scenario.mix else "4h"
        yield (
            f"note: its waits and limits count ticks. See --scale, or --param NAME={example}",
            "dim",
        )
    for cause in dict.fromkeys(run.why_not_native for run in runs if run.why_not_native):
        yield f"note: ran in CPython, which is far slower: {cause}", "yellow"
    for ending, why in (
        (
            StopReason.BACKLOG,
            f"overloaded: stopped with more than {runs[0].backlog:,} jobs waiting",
        ),
        (StopReason.STUCK, "stuck: jobs wait, none is to come, and the policy starts none"),
        (StopReason.TIME, "stopped at the time limit"),
    ):
        if stopped := [run for run in runs if run.ending is ending]:
            share = f", in {len(stopped)} of {len(runs)} seeds" if len(runs) > 1 else ""
            unfinished = sum(run.unfinished for run in stopped)
            absent = sum(run.unsubmitted for run in stopped)
            yield (
                f"{why}{share}. {unfinished:,} jobs are unfinished, and {absent:,} had not arrived",
                "red",
            )
    if all(run.ending is StopReason.DRAINED and run.load for run in runs):
        for value in comparison.rows:
            counts = outcome.rows[value].counts if value in outcome.rows else None
            if counts and counts.jobs >= FEW_JOBS and 2 * counts.left > counts.jobs:
                share = f"{counts.left / counts.jobs:.0%}"
                yield (
                    f"{comparison.by} {comparison.row_name(value)}: {share} ended only after"
                    " arrivals had stopped, so its times tell the length of the run",
                    "yellow",
                )


def _class_table(comparison: Comparison, outcome: PolicyRuns, terminal: Terminal) -> Iterator[str]:
    total = outcome.overall.counts
    counts = ["jobs", "unfinished", *(["rejected"] if total.rejected else [])]

    def row(name: str, pooled: Pooled) -> list[str]:
        is_bound = pooled.counts.unfinished > 0
        return [
            name,
            *(f"{getattr(pooled.counts, count):,}" for count in counts),
            *(
                comparison.figure(times.get(key), is_bound and key == "mean", key == "mean")
                for times in (pooled.wait, pooled.jct)
                for key in Spread._fields
            ),
        ]

    tail = Spread._fields[1:]
    shown = [value for value in comparison.rows if value in outcome.rows]
    rows = [[comparison.by, *counts, "mean wait", *tail, "mean JCT", *tail]]
    rows += [row(comparison.row_name(value), outcome.rows[value]) for value in shown]
    yield from table([*rows, row("all", outcome.overall)], terminal)
    if more := len(outcome.rows) - len(shown):
        yield f"and {more:,} tenants with fewer jobs and none larger, which --json and --csv have"


def _side_by_side(comparison: Comparison, terminal: Terminal) -> Iterator[str]:
    def cell(outcome: PolicyRuns, value: int) -> str:
        pooled = outcome.rows.get(value)
        text = (
            comparison.figure(pooled.wait.get("mean"), pooled.counts.unfinished > 0)
            if pooled
            else "-"
        )
        return text + ("*" if value == comparison.paying_row(outcome) else " ")

    outcomes = comparison.outcomes
    rows = [[comparison.by, "jobs", *(f"{outcome.label} " for outcome in outcomes)]]
    rows += [
        [
            comparison.row_name(value),
            f"{comparison.jobs(value):,}",
            *(cell(o, value) for o in outcomes),
        ]
        for value in comparison.rows
    ]
    return table(rows, terminal)


def _overview(comparison: Comparison, terminal: Terminal) -> Iterator[str]:
    rows = [["policy", "mean JCT", "worst class", "who pays", "utilisation", "running", "waiting"]]
    for outcome in comparison.outcomes:
        is_bound, payer = outcome.overall.counts.unfinished > 0, outcome.payer
        rows.append(
            [
                outcome.label,
                comparison.figure(outcome.overall.jct.get("mean"), is_bound, margin=True),
                comparison.figure(outcome.worst_class_jct, is_bound, margin=True),
                "nobody" if payer is None else f"{comparison.by} {comparison.name(payer)}",
                f"{outcome.average('utilisation').value:.1%}",
                *(number(outcome.average(name).value) for name in ("concurrency", "queue")),
            ]
        )
    return table(rows, terminal)


def _legend(comparison: Comparison) -> Iterator[str]:
    yield "Worst class is the largest mean JCT of a class. The one with the longest mean wait pays."
    if comparison.ranges:
        yield f"Rows are ranges. Who pays, --json and --csv go by the exact {comparison.by}."
    if any(c.counts.jobs < FEW_JOBS for o in comparison.outcomes for c in o.classes.values()):
        yield f"A class of under {FEW_JOBS} jobs pays only if it waits twice as long as the others."
    if len(comparison.scenario.seeds) > 1:
        yield "Over seeds, counts add up, max is the largest, and the rest are means; ± is at 95%."
    if any(outcome.overall.counts.unfinished for outcome in comparison.outcomes):
        yield "Unfinished jobs count with their times so far: all times after >= are lower bounds."
