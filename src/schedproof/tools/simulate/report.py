"""The report of `simulate`, as text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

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
_SECONDS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


@dataclass(frozen=True)
class Comparison:
    scenario: Scenario
    by: str
    outcomes: list[PolicyRuns]

    def name(self, value: int) -> str:
        return on_one_line(self.scenario.class_name(self.by, value)[:30])

    @property
    def classes(self) -> list[int]:
        return sorted({value for outcome in self.outcomes for value in outcome.classes})

    @property
    def shown_classes(self) -> list[int]:
        """If there are too many: each policy's payer, and then those with the most jobs."""
        payers = {outcome.payer for outcome in self.outcomes}
        ranked = sorted(self.classes, key=lambda value: (value not in payers, -self.jobs(value)))
        return sorted(ranked[:MOST_CLASSES])

    def jobs(self, value: int) -> int:
        return max(o.classes[value].counts.jobs for o in self.outcomes if value in o.classes)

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
        for value in comparison.shown_classes:
            counts = outcome.classes[value].counts if value in outcome.classes else None
            if counts and counts.jobs >= FEW_JOBS and 2 * counts.left > counts.jobs:
                share = f"{counts.left / counts.jobs:.0%}"
                yield (
                    f"{comparison.by} {comparison.name(value)}: {share} ended only after arrivals"
                    " had stopped, so its times tell the length of the run",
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
    shown = [value for value in comparison.shown_classes if value in outcome.classes]
    rows = [[comparison.by, *counts, "mean wait", *tail, "mean JCT", *tail]]
    rows += [row(comparison.name(value), outcome.classes[value]) for value in shown]
    yield from table([*rows, row("all", outcome.overall)], terminal)
    if more := len(outcome.classes) - len(shown):
        yield f"and {more:,} smaller classes, which --json and --csv have"


def _side_by_side(comparison: Comparison, terminal: Terminal) -> Iterator[str]:
    def cell(outcome: PolicyRuns, value: int) -> str:
        pooled = outcome.classes.get(value)
        text = (
            comparison.figure(pooled.wait.get("mean"), pooled.counts.unfinished > 0)
            if pooled
            else "-"
        )
        return text + ("*" if value == outcome.payer else " ")

    outcomes = comparison.outcomes
    rows = [[comparison.by, "jobs", *(f"{outcome.label} " for outcome in outcomes)]]
    rows += [
        [comparison.name(value), f"{comparison.jobs(value):,}", *(cell(o, value) for o in outcomes)]
        for value in comparison.shown_classes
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
    if any(comparison.jobs(value) < FEW_JOBS for value in comparison.classes):
        yield f"A class of under {FEW_JOBS} jobs pays only if it waits twice as long as the others."
    if len(comparison.scenario.seeds) > 1:
        yield "Over seeds, counts add up, max is the largest, and the rest are means; ± is at 95%."
    if any(outcome.overall.counts.unfinished for outcome in comparison.outcomes):
        yield "Unfinished jobs count with their times so far: all times after >= are lower bounds."
