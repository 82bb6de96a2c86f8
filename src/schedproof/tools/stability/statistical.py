"""Ever longer runs, each on fresh jobs, until the criteria are met or the effort is spent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from schedproof.tools.simulate.run import SimulatedRun
from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.stability.arrivals import Arrivals, load_of, with_burst, without_tail
from schedproof.tools.stability.criteria import FEWEST_ARRIVALS, FEWEST_JOBS, fates_of, verdict_of
from schedproof.tools.stability.observation import BLOCKS, effort_of, observe
from schedproof.tools.stability.verdicts import ClassVerdict, Judgement, Observation, Stability

DEFAULT_EFFORT = 8_000_000
BURST = 1_000
_FIRST_JOBS = 16_000
_FIRST_BACKLOG = 500
_MOST_JOBS = 10_000_000
_ENOUGH_WORK = 0.95
"""Of the stated load. A sample from a heavy tail lacks the rare jobs that hold most of the work."""


@dataclass
class StatisticalTest:
    simulator: Simulator
    arrivals: Arrivals
    by: str
    seed: int
    effort: int
    """What is left of it."""
    progress: Callable[[str], None]
    runs_made: int = 0
    why_not_native: str | None = None
    last_load: float = 0.0
    """What the jobs of the latest run came to."""

    def judge(self) -> Judgement:
        for calm in self._ladder(burst=0):
            judgement = calm
            if calm.verdict is not Stability.STABLE:
                continue
            load = self.last_load
            # A policy that wastes more as its queue grows can be calm for ages, and then tip over.
            recovery, recovered = self._recovery(calm.runs[-1])
            if recovered:
                return self._at_full_load(replace(calm, recovery=recovery), load)
            judgement = _unrecovered(calm, recovery)
            if recovery.overflowed:
                *_, tipped = self._ladder(BURST)
                return tipped if ClassVerdict.GROWING in tipped.classes.values() else judgement
        return judgement

    def _ladder(self, burst: int) -> Iterator[Judgement]:
        runs: list[Observation] = []
        jobs, backlog, plenty = _FIRST_JOBS, _FIRST_BACKLOG + 2 * burst, self.effort * 3 // 4
        while True:
            last = self._run(jobs, backlog, burst)[1]
            runs.append(last)
            fates = fates_of(runs)
            verdict = verdict_of(last, fates)
            yield Judgement(
                verdict=verdict,
                reason=_reason(verdict, fates, last, self.by),
                classes=fates,
                runs=tuple(runs),
                why_not_native=self.why_not_native,
            )
            is_complete = ClassVerdict.UNDETERMINED not in fates.values() or self.effort < plenty
            if verdict in (Stability.OVERLOADED, Stability.CLASS_STARVED) and is_complete:
                return
            backlog = 2 * backlog if last.overflowed else max(backlog, 4 * last.peak)
            jobs = self._affordable(last, backlog)
            if jobs < 1.5 * last.jobs:
                return

    def _affordable(self, last: Observation, backlog: int) -> int:
        growth = 1 if last.overall.returns == BLOCKS else 4
        live = min(growth * last.overall.mean_backlog, backlog / 2)
        price = effort_of(1000, live, self.why_not_native is None) / 1000
        return min(max(4 * last.jobs, _FIRST_JOBS), int(self.effort / price), _MOST_JOBS)

    def _run(
        self, jobs: int, backlog: int, burst: int, *, tamed: bool = False
    ) -> tuple[SimulatedRun, Observation]:
        self.runs_made += 1
        seed = int(np.random.SeedSequence([self.seed, self.runs_made]).generate_state(1)[0])
        workload = self.arrivals.draw(jobs, seed)
        self.last_load = load_of(workload, self.arrivals.gpus)
        if tamed:
            workload = without_tail(workload, self.arrivals)
        workload = with_burst(workload, burst)
        run = self.simulator.run(
            workload,
            backlog=backlog,
            until=int(workload.arrival[-1]),
            progress=lambda done: self.progress(f"run {self.runs_made}, {done:,} of {jobs:,} jobs"),
        )
        seen = observe(run, self.arrivals, self.by, burst, not self.simulator.rules.rejects)
        self.effort -= seen.effort
        self.why_not_native = run.why_not_native
        return run, seen

    def _at_full_load(self, calm: Judgement, load: float) -> Judgement:
        """A calm run whose jobs came to a lower `load` says nothing of the stated one."""
        if load >= _ENOUGH_WORK * self.arrivals.load:
            return calm
        last = calm.runs[-1]
        seen = self._run(last.jobs, 4 * max(BURST, last.peak), 0, tamed=True)[1]
        if verdict_of(seen, fates_of([seen])) is Stability.STABLE:
            return calm
        return _withdrawn(
            calm,
            f"the jobs of the calm run came to a load of only {load:.2g}, as the longest ones are "
            "too rare to be drawn, and a run with as much work as was asked for did not settle",
        )

    def _recovery(self, calm: Observation) -> tuple[Observation, bool]:
        """Whether every job of a burst leaves, and the backlog comes down to what is usual."""
        run, seen = self._run(calm.jobs // 4, 4 * max(BURST, calm.peak), BURST)
        ends = np.sort(run.end[run.finished])
        live = np.searchsorted(run.arrival[~run.rejected], ends, "right") - np.arange(len(ends)) - 1
        is_over = (run.finished | run.rejected)[:BURST].all() and not seen.overflowed
        after = live[ends >= run.end[:BURST].max()]
        return seen, bool(is_over and (after <= calm.overall.mean_backlog).any())


def _unrecovered(calm: Judgement, recovery: Observation) -> Judgement:
    return _withdrawn(
        replace(calm, recovery=recovery),
        f"it stays calm from an empty start, but had not recovered from a burst of "
        f"{BURST:,} jobs after {recovery.jobs:,} arrivals",
    )


def _withdrawn(calm: Judgement, reason: str) -> Judgement:
    classes = dict.fromkeys(calm.classes, ClassVerdict.UNDETERMINED)
    return replace(calm, verdict=Stability.UNDETERMINED, reason=reason, classes=classes)


def _reason(verdict: Stability, fates: dict[int, ClassVerdict], last: Observation, by: str) -> str:
    def named(values: list[int]) -> str:
        some = values if len(values) <= 12 else [*values[:6], "...", *values[-6:]]
        return f"{by} {', '.join(map(str, some))}"

    stable, growing, open_ = ([v for v in fates if fates[v] is fate] for fate in ClassVerdict)
    after = f"after a burst of {last.burst:,} jobs, " if last.burst else ""
    if verdict is Stability.STABLE:
        return f"every class's backlog keeps coming back, and a burst of {BURST:,} jobs drains"
    if verdict is Stability.OVERLOADED:
        return f"{after}the backlog grows steadily, and no class is spared"
    if growing:
        rest = f"that of {named(stable)} does not" if stable else f"{named(open_)} may be spared"
        kind = "" if stable else "it is not stable: "
        return f"{kind}{after}the backlog of {named(growing)} grows steadily, while {rest}"
    if not open_:
        return f"no backlog grew in {last.jobs:,} jobs, but stable takes a run of {FEWEST_JOBS:,}"
    if all(last.classes[value].arrivals < FEWEST_ARRIVALS for value in open_):
        return f"{named(open_)} had fewer than {FEWEST_ARRIVALS} arrivals in {last.jobs:,} jobs"
    return f"in {last.jobs:,} jobs, the backlog of {named(open_)} neither settled nor clearly grew"
