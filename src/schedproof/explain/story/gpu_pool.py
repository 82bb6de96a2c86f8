"""The story of a run of the GPU machine."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from schedproof.explain.story.causes import Cause, blockers, cause_of, in_words
from schedproof.explain.story.data import (
    GpuUse,
    Span,
    Standing,
    StatePart,
    Step,
    StepKind,
    Story,
    StoryShape,
)
from schedproof.explain.story.facts import RunFacts
from schedproof.explain.story.gpu_places import GpuPlaces
from schedproof.explain.story.incidents import Incidents
from schedproof.explain.story.starvation import broken_gangs, victims_of, wait_for_cycle
from schedproof.explain.story.tick_replay import Round, share
from schedproof.explain.story.words import doing, one_line, shown
from schedspec import Job
from schedspec.features.leases import covered
from schedspec.features.open_ended import is_open_ended
from schedspec.named import names_in
from schedspec.placement import leased
from schedspec.words import counted, in_unit, listed

_MOST_WAITERS = 6
_MOST_NOTES = 3
"""Of each kind, in one tick."""


def pool_story(facts: RunFacts, sentence: str) -> Story:
    incidents, ticks = Incidents(facts), _Ticks(facts)
    steps: list[Step] = []
    for happening in facts.happenings + facts.echo:
        if isinstance(happening, Round):
            steps.append(ticks.step(happening, len(incidents.tenants)))
        else:
            steps.append(incidents.step(happening, steps[-1].tick if steps else 0))
    unit, kinds = facts.rules.unit, facts.rules.gpu_kinds
    steps = [_in_unit(step, unit) for step in steps]
    return Story(
        shape=StoryShape.POOL,
        property=facts.violation.property,
        sentence=sentence,
        gpus=facts.gpus,
        nodes=ticks.nodes if len(ticks.nodes) > 1 else (),
        node_kinds=tuple(kinds[node.kind].name for node in facts.last.nodes if kinds),
        unit=unit,
        tenants=incidents.tenants,
        jobs=tuple(replace(card, asks=in_unit(card.asks, unit)) for card in incidents.cards),
        victims=tuple(map(facts.name, ticks.victims)),
        steps=tuple(steps[: len(facts.happenings)]),
        echo=tuple(steps[len(facts.happenings) :]),
        again=_again(facts),
        cycle=tuple(map(facts.name, wait_for_cycle(facts))),
    )


def _in_unit(step: Step, unit: str) -> Step:
    return replace(
        step,
        text=in_unit(step.text, unit),
        notes=tuple(in_unit(note, unit) for note in step.notes),
        standings=tuple(replace(each, does=in_unit(each.does, unit)) for each in step.standings),
        parts=tuple(replace(part, label=in_unit(part.label, unit)) for part in step.parts),
    )


def _again(facts: RunFacts) -> str:
    if facts.violation.run.loop is None:
        return ""
    pairs = zip(facts.states[facts.violation.run.loop].jobs, facts.last.jobs, strict=False)
    heirs = [f"{facts.name(new)} in {facts.name(old)}'s place" for old, new in pairs if old != new]
    return "and again, for ever" + (f", with {listed(heirs, 3)}" if heirs else "")


class _Ticks:
    def __init__(self, facts: RunFacts) -> None:
        self._facts, self._name = facts, facts.name
        self.victims = victims_of(facts) or broken_gangs(facts)[:1]
        self.nodes = tuple(node.gpus for node in facts.last.nodes) or (facts.gpus,)
        firsts = accumulate(self.nodes, initial=0)
        self._layouts = [GpuPlaces(*node) for node in zip(firsts, self.nodes, strict=False)]

    def step(self, tick: Round, tenants: int) -> Step:
        waiting = self._names(tick.waiting)
        if not tick.decided:
            return Step(kind=StepKind.TICK, tick=tick.number, text="no decision", waiting=waiting)
        if tick.refused:
            return self._refused(tick)
        ran, stalled = self._names(tick.ran), self._names(tick.stalled)
        clauses = [doing(ran, "runs") if ran else "nothing runs"]
        clauses += [
            doing(names, verb) for names, verb in ((stalled, "stalls"), (waiting, "waits")) if names
        ]
        idlers = sorted(tick.waiting + tick.stalled, key=lambda job: job not in self.victims)
        spans = tuple(self._spans(tick))
        quiet = "scheduler down" if tick.moment.state.crashed else "not asked"
        return Step(
            kind=StepKind.TICK,
            tick=tick.number,
            text="; ".join(clauses),
            quiet="" if tick.asked else quiet,
            spans=spans,
            waiting=waiting,
            ended=self._names(tick.ended),
            evicted=self._names(tick.evicted),
            notes=tuple(self._notes(tick, spans)),
            standings=tuple(self._standing(job, tick) for job in tick.view.jobs),
            waits_for=tuple(
                (self._name(job), self._name(other))
                for job in idlers[:_MOST_WAITERS]
                + [j for j in idlers[_MOST_WAITERS:] if j in self.victims]
                for other in blockers(tick, job)
            ),
            parts=tuple(_parts(tick, tenants)),
        )

    def _refused(self, tick: Round) -> Step:
        """Nothing runs, waits or is evicted in it. There is only what the policy wanted."""
        chosen, excess = self._names(tick.occupants), tick.gpus_of(tick.jobs) - tick.view.gpus
        fates = {job: f"is given {counted(tick.gpus_of([job]), 'GPU')}" for job in tick.occupants}
        return Step(
            kind=StepKind.TICK,
            tick=tick.number,
            text=f"the policy chooses {listed(chosen) or 'nothing'}",
            spans=tuple(self._spans(tick)),
            waiting=self._names(tick.waiting),
            notes=(f"{counted(excess, 'GPU')} too many",) * (excess > 0),
            parts=tuple(
                part for part in _parts(tick, 0) if part.label in names_in(tick.view.resources)
            ),
            standings=tuple(
                Standing(self._name(job), job.remaining, job.waited, fates.get(job, "is left out"))
                for job in tick.view.jobs
            ),
        )

    def _names(self, jobs: list[Job]) -> tuple[str, ...]:
        return tuple(map(self._name, jobs))

    def _spans(self, tick: Round) -> Iterator[Span]:
        state, spill = tick.moment.state, self._facts.gpus
        uses = {job.id: GpuUse.EXITS if job.exiting else GpuUse.HOLDS for job in tick.occupants}
        uses |= {job.id: GpuUse.RUNS if job in tick.ran else GpuUse.STALLS for job in tick.holding}
        if not state.nodes or tick.refused:
            yield from self._on_one_pool(tick, uses)
            return
        spans = []
        early = [(job.id, node) for job in tick.stalled for node in tick.started_early(job)]
        for index, (node, layout) in enumerate(zip(state.nodes, self._layouts, strict=True)):
            unbooked = [hold for hold in state.holds if not covered(hold, state.leases)]
            shares: dict[str | None, tuple[int, GpuUse]] = {}
            for each in (each for each in (*unbooked, *state.leases) if each.node == index):
                use = GpuUse.STALE if each in unbooked else uses.get(each.job, GpuUse.STALE)
                use = GpuUse.RUNS if (each.job, index) in early else use
                shares[self._name(each.job)] = each.gpus, use if node.up else GpuUse.DOWN
            if not node.up:
                shares[None] = max(node.gpus - sum(n for n, _ in shares.values()), 0), GpuUse.DOWN
            for span in layout.place(shares, spill):
                is_past = span.first >= self._facts.gpus
                spans.append(replace(span, overfills=index) if is_past else span)
                spill += span.count * is_past
        yield from sorted(spans, key=lambda span: span.first)

    def _on_one_pool(self, tick: Round, uses: dict[int, GpuUse]) -> Iterator[Span]:
        """A refused decision has no places on the nodes, so it fills them in turn."""
        jobs = sorted(tick.occupants, key=lambda job: job not in tick.holding)
        shares: dict[str | None, tuple[int, GpuUse]]
        shares = {self._name(job): (share(job), uses[job.id]) for job in jobs}
        if not tick.view.nodes:
            yield from self._layouts[0].place(shares, self._facts.gpus)
            return
        shares = {None: (self._facts.gpus - tick.view.gpus, GpuUse.DOWN), **shares}
        edges = list(accumulate(self.nodes))
        for span in GpuPlaces(0, self._facts.gpus).place(shares, self._facts.gpus):
            end = span.first + span.count
            cuts = [span.first, *(edge for edge in edges if span.first < edge < end), end]
            yield from (Span(a, b - a, span.use, span.job) for a, b in pairwise(cuts))

    def _notes(self, tick: Round, spans: tuple[Span, ...]) -> Iterator[str]:
        name, facts = self._name, self._facts

        def loss(job: Job) -> str:
            lost = tick.lost(job)
            return f" loses {facts.amount_of_work(lost)}" if lost > 0 else ""

        def stop(job: Job) -> str:
            has_outgrown = job.held and job.held >= tick.had(job)
            return "outgrows its GPUs" if has_outgrown else "is evicted"

        def why(job: Job) -> str:
            return in_words(facts, job, cause_of(tick, job), [tick])

        state = tick.moment.state
        for index, node in enumerate(state.nodes):
            here = {
                each.job: each.gpus for each in state.holds + state.leases if each.node == index
            }
            if sum(here.values()) > node.gpus:
                yield f"{listed(list(map(name, here)))} overlap on node {index}"
        excess = sum(span.count for span in spans if span.first >= facts.gpus)
        if excess and not state.leases:
            yield f"{counted(excess, 'GPU')} too many"
        if not tick.asked:
            yield (
                "the scheduler is down" if tick.moment.state.crashed else "the policy is not asked"
            )
        stale = dict.fromkeys(span.job for span in spans if span.use is GpuUse.STALE)
        booked = {name(lease.job) for lease in tick.moment.state.leases}
        holding = self._names(tick.holding)
        groups = {
            "leases expire": [
                f"{name(job)}'s lease expires{loss(job) and ' and it' + loss(job)}"
                for job in tick.expired
                if job not in tick.cut
            ],
            "lose a part": [
                f"{name(job)} loses its part on a node that was down, and keeps {job.gpus:,}"
                for job in tick.cut
            ],
            "are evicted": [
                f"{name(job)} {stop(job)}{loss(job) and ' and' + loss(job)}" for job in tick.evicted
            ],
            "change": [told for job in tick.holding if (told := self._change(tick, job))],
            "overrun": [
                f"{name(job)} overruns its estimate"
                for job in tick.ran
                if job.duration - job.remaining == job.estimate and not is_open_ended(job)
            ],
            "stall": [f"{name(job)} stalls: {why(job)}" for job in tick.stalled],
            "are chosen": [
                name(job) + why(job).removeprefix("it")
                for job in tick.waiting
                if cause_of(tick, job) is Cause.NOMINATED
            ],
            "linger": [
                f"{job} is gone, but its lease stays"
                if job in booked and job not in holding
                else f"{job} is on GPUs with no lease"
                for job in stale
                if job in booked or job not in holding
            ],
        }
        for verb, notes in groups.items():
            yield from notes[:_MOST_NOTES]
            if len(notes) > _MOST_NOTES:
                yield f"{len(notes) - _MOST_NOTES} more {verb}"

    def _change(self, tick: Round, job: Job) -> str:
        """How a job that runs on has changed its size or its place."""
        if not (job.running and (self._facts.rules.resizes or self._facts.rules.reshapes)):
            return ""
        had, has = tick.had(job), share(job)
        if had != has:
            return f"{self._name(job)} {'grows' if has > had else 'shrinks'} to {has:,}"
        before, now = (leased(view, job, view.leases) for view in (tick.view, tick.moment.view))
        return f"{self._name(job)} moves" if before != now else ""

    def _standing(self, job: Job, tick: Round) -> Standing:
        if job in tick.ran:
            does = "runs and ends" if job in tick.ended else "runs"
        elif job in tick.evicted:
            does = "is evicted"
        else:
            why = in_words(self._facts, job, cause_of(tick, job), [tick])
            does = f"{'stalls' if job in tick.holding else 'waits'}: {why}"
        return Standing(self._name(job), job.remaining, job.waited, does, job.need)


def _parts(tick: Round, tenants: int) -> Iterator[StatePart]:
    before, after = tick.moment.before, tick.moment.after
    if tenants:
        gpus = (tick.gpus_of(job for job in tick.jobs if job.tenant == n) for n in range(tenants))
        yield StatePart("GPUs by tenant", ", ".join(map(str, gpus)))
    for index, name in enumerate(names_in(tick.view.resources)):
        used = sum(job.resources[index] for job in tick.occupants if not job.held)
        yield StatePart(name, f"{used:,} of {tick.view.resources[index]:,}")
    if before.memory is not None:
        changed = shown(before.memory) != shown(after.memory)
        yield StatePart("memory", one_line(shown(after.memory), 200), changed)
