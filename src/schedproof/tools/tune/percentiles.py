"""The p99 wait of each class in a simulation, against a bound."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from schedproof.inputs import BadInput
from schedproof.kernel.replay.wait_limits import WaitLimits
from schedproof.project.runner.workers import Link
from schedproof.project.suite.assembly import Assembly
from schedproof.tools.simulate.pooling import Estimate, PolicyRuns
from schedproof.tools.simulate.run import StopReason
from schedproof.tools.simulate.scenario import Scenario
from schedproof.tools.simulate.simulator import PolicyFailed, Simulator
from schedproof.tools.simulate.summary import Summary, summarise
from schedproof.tools.tune.results import P99, Fit, Trial
from schedspec.features.preemption import Preemption
from schedspec.rules import Rules
from schedspec.words import counted

_FEWEST_JOBS = 100
"""The p99 of fewer is just their longest wait, which mostly lies below the true one."""


@dataclass(frozen=True, kw_only=True)
class Percentiles:
    limits: WaitLimits
    scenario: Scenario
    rules: Rules
    backlog: int
    poll: int | None = None
    until: int | None = None
    counts_ticks: bool = False
    """The bounds were given in ticks, so the figures are too."""
    notes: tuple[str, ...] = ()
    """What the model has and the simulation lacks."""

    def number(self, ticks: float) -> str:
        value = ticks if self.counts_ticks else ticks / self.scenario.scale
        return f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 3}f}"

    def time(self, ticks: int) -> str:
        if self.counts_ticks:
            return f"{ticks:,} ticks"
        return f"{ticks / self.scenario.scale:,.10g}{'u' if self.scenario.mix else 's'}"

    def name_of(self, by: str, job_class: int) -> str:
        return f"{by} {self.scenario.class_name(by, job_class)}"

    def value(self, given: Any) -> Any:
        """A parameter that is a time with a unit becomes ticks."""
        ticks = self.scenario.ticks(given) if isinstance(given, str) else None
        return given if ticks is None else ticks

    @property
    def scope(self) -> str:
        scenario, seeds = self.scenario, len(self.scenario.seeds)
        if scenario.mix is None:
            workload, unit, jobs = "a recorded history", "a second", len(scenario.workload(0))
            if scenario.speed != 1:
                workload += f" at {scenario.speed:.3g} times its pace"
            if scenario.warm_up:
                workload += f", without its first {scenario.warm_up:.0%}"
        else:
            workload = f"load {scenario.mix.load:g}, {counted(seeds, 'seed')}"
            unit, jobs = "a mean duration", scenario.jobs
        rules, changes = self.rules, ""
        if rules.preemption is not Preemption.RESUME:
            changes += f", preemption {rules.preemption.value}"
        for name in ("preemption_cost", "eviction_delay"):
            if ticks := getattr(rules, name):
                changes += f", {name.replace('_', ' ')} {counted(ticks, 'tick')}"
        return (
            f"simulated on {scenario.gpus:,} GPUs: {workload}, {jobs:,} jobs a run, "
            f"{scenario.scale:,.10g} ticks in {unit}{changes}"
        )

    def judged(self, trial: Trial, assembly: Assembly, by: str, link: Link) -> Trial:
        """`trial` with the figures, and with the worse of its fit and theirs."""
        scenario = self.scenario
        if assembly.policy is None or assembly.model.pool is None:
            raise BadInput(assembly.model.path, "--max-p99 simulates a policy, and this has none")
        simulator = Simulator(
            assembly.policy,
            scenario.gpus,
            self.rules,
            poll=self.poll,
            twin=assembly.twin_policy,
            requests=assembly.model.pool.requests,
        )
        runs = {}
        for seed in scenario.seeds:
            link.progress(f"seed {seed}")
            try:
                run = simulator.run(scenario.workload(seed), backlog=self.backlog, until=self.until)
            except PolicyFailed as error:
                return _worse(trial, Fit.FAILS, error.message)
            runs[seed] = summarise(run, by)
        outcome = PolicyRuns("", self.rules, False, runs)
        waits = {
            job_class: _in_ticks(pooled.wait["p99"], scenario.scale)
            for job_class, pooled in outcome.classes.items()
            if pooled.wait
        }
        is_whole = all(
            run.ending is StopReason.DRAINED and not run.unfinished for run in runs.values()
        )
        warnings = trial.warnings
        if not is_whole:
            warnings += ("some jobs never finished, so the p99 waits are lower bounds",)
        if outcome.overall.counts.rejected:
            warnings += ("some jobs were rejected, and their waits do not count",)
        if scenario.mix:
            warnings += tuple(self._too_rare(waits, list(runs.values()), by))
        slow = {f"simulated in CPython: {why}" for r in runs.values() if (why := r.why_not_native)}
        notes = (*trial.notes, *self.notes, *slow)
        trial = replace(trial, p99_wait=waits, warnings=warnings, notes=notes)
        return _worse(trial, *self._fit(waits, by, is_whole))

    def _too_rare(self, waits: dict[int, P99], runs: list[Summary], by: str) -> Iterator[str]:
        mix = self.scenario.mix
        assert mix is not None
        weights = {"need": mix.needs, "priority": mix.priorities, "tenant": mix.tenants}[by]
        for job_class in (each for each, weight in weights.items() if weight):
            is_drawn = any(job_class in run.classes for run in runs)
            if not is_drawn and self.limits.of(job_class) is not None:
                yield f"{by} {job_class} is in no run, so it was not checked; give more --jobs"
        for job_class in (each for each in waits if self.limits.of(each) is not None):
            counts = [run.classes[job_class].counts for run in runs if job_class in run.classes]
            jobs = sum(each.jobs - each.rejected for each in counts) / len(runs)
            if jobs < _FEWEST_JOBS:
                yield (
                    f"{by} {job_class} has only about {counted(math.ceil(jobs), 'job')} in a run, "
                    "so its true p99 may lie far above the interval; give more --jobs"
                )

    def _fit(self, waits: dict[int, P99], by: str, is_whole: bool) -> tuple[Fit, str]:
        bounded = [
            (c, p99, most) for c, p99 in waits.items() if (most := self.limits.of(c)) is not None
        ]
        for job_class, (value, margin), most in bounded:
            if value - (margin or 0) > most:
                name = self.name_of(by, job_class)
                return Fit.FAILS, f"the p99 wait of {name} is over {self.time(most)}"
        absent = sorted(self.limits.by_class.keys() - waits.keys())
        if absent or not bounded:
            which = f"with {self.name_of(by, absent[0])} " if absent else ""
            return Fit.UNKNOWN, f"no simulated job {which}was admitted, so it was not checked"
        if not is_whole:
            return Fit.UNKNOWN, "the simulation stopped with jobs unfinished"
        for job_class, (value, margin), most in bounded:
            if margin is None and self.scenario.mix:
                return (
                    Fit.UNKNOWN,
                    f"one seed gives {by} {job_class} no interval; give more --seeds",
                )
            if value + (margin or 0) > most:
                return Fit.UNKNOWN, (
                    f"the bound lies within the interval of {self.name_of(by, job_class)}; "
                    "give more --seeds or --jobs"
                )
        return Fit.MEETS, ""


def _in_ticks(estimate: Estimate, scale: float) -> P99:
    return P99(estimate.value * scale, estimate.margin and estimate.margin * scale)


def _worse(trial: Trial, fit: Fit, reason: str) -> Trial:
    order = (Fit.MEASURED, Fit.MEETS, Fit.UNKNOWN, Fit.FAILS)
    is_worse = order.index(fit) > order.index(trial.fit)
    return replace(trial, fit=fit, reason=reason or trial.reason) if is_worse else trial
