"""A cohort's counterexamples, in the names of its queues. No verdict depends on this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from schedspec.kueue import properties
from schedspec.kueue.cycle import Decision, Outcome, decide
from schedspec.kueue.records import (
    Cohort,
    Cycle,
    Event,
    Phase,
    Reach,
    Release,
    State,
    Submit,
    Workload,
)
from schedspec.wording import Counterexample, Wording

_PHASES = (Phase.RUNNING, Phase.EXITING, Phase.WAITING, Phase.PARKED)
_PAIRS = (
    ("preemption loop", properties.LIVELOCK_WITH_ARRIVALS, properties.LIVELOCK),
    ("starvation", properties.STARVATION, properties.STARVATION_WITHOUT_ARRIVALS),
)
"""What is found, the property with arrivals, and the same once they stop."""


def name_of(identity: int) -> str:
    return f"w{identity + 1}"


def remarks(verdicts: Mapping[str, str]) -> dict[str, str]:
    """Whether a loop needs fresh arrivals. One trace cannot show that it does."""
    found = {}
    for what, fed, closed in _PAIRS:
        if verdicts.get(fed) == "violated" and verdicts.get(closed) == "holds":
            found[fed] = f"this {what} needs fresh arrivals: {closed} holds, so it ends if they do"
        elif verdicts.get(fed) == verdicts.get(closed) == "violated":
            found[fed] = f"there is also one that needs no fresh arrivals: see {closed}"
    return found


@dataclass(frozen=True)
class Teller:
    cohort: Cohort
    queues: tuple[str, ...]
    unit: str

    def wording(self) -> Wording:
        return Wording(
            sentence=self.sentence,
            event=self.event,
            state=self.state,
            job=name_of,
            remarks=remarks,
            source=decide,
        )

    def sentence(self, run: Counterexample) -> str | None:
        """Of a property that somebody has added, nothing is known here but its name."""
        if run.loop is None:
            is_over = not properties.within_quota(self.cohort, run.states[-1])
            is_asked = run.property == properties.CAPACITY and run.error is None
            return "The running workloads exceed a quota." if is_over and is_asked else None
        states, events = run.states[run.loop :], run.events[run.loop :]
        decisions = [d for pair in zip(states, events, strict=False) for d in self._decided(*pair)]
        if run.property in (properties.STARVATION, properties.STARVATION_WITHOUT_ARRIVALS):
            starved = states[0].workloads[0]
            told = f"{self._who(starved)} never finishes: {self._fate(starved, decisions)}."
        elif run.property == properties.RECLAIM:
            told = self._unreclaimed(states, run.victim, decisions)
        elif run.property in (properties.LIVELOCK, properties.LIVELOCK_WITH_ARRIVALS):
            told = f"Preemption can loop for ever: {self._preemption_loop(states, decisions)}."
        elif any(map(_evicted, decisions)):
            opening = f"{run.property} is violated by a run in which preemption loops for ever"
            told = f"{opening}: {self._preemption_loop(states, decisions)}."
        else:
            return None
        fed = joined(self.queues[each.queue] for each in events if isinstance(each, Submit))
        if fed:
            return f"{told} This loop is fed by fresh arrivals in {fed}."
        return f"{told} This loop needs no fresh arrivals."

    def event(self, before: State, event: Event, after: State) -> str:
        if isinstance(event, Submit):
            new = after.workloads[-1]
            return f"{name_of(new.id)} ({self._size(new)}) arrives in {self.queues[new.queue]}"
        if isinstance(event, Release):
            holder = next(w for w in before.workloads if w.holds and w.turn == event.turn)
            end = "exits, and is queued again" if holder in after.workloads else "finishes"
            return f"{name_of(holder.id)} {end}"
        done = ", ".join(map(self._decision, self._decided(before, event)))
        return f"cycle: {done or 'nothing to try'}"

    def state(self, state: State) -> dict[str, str]:
        columns = {}
        for index, queue in enumerate(self.queues):
            groups: dict[Phase, list[str]] = {phase: [] for phase in _PHASES}
            for each in state.workloads:
                if each.queue == index:
                    groups[each.phase].append(f"{name_of(each.id)}({each.need})")
            columns[f"{queue} (quota {self.cohort.queues[index].nominal})"] = "; ".join(
                f"{phase.value} {' '.join(names)}" for phase, names in groups.items() if names
            )
        return columns

    def _decided(self, before: State, event: Event) -> list[Decision]:
        if not isinstance(event, Cycle):
            return []
        return decide(self.cohort, before.workloads)

    def _decision(self, decision: Decision) -> str:
        name = name_of(decision.head.id)
        if decision.outcome is Outcome.ADMITTED:
            return f"{name} is admitted"
        if decision.outcome is Outcome.SKIPPED:
            return f"{name} comes too late"
        if decision.outcome is not Outcome.PREEMPTS:
            return f"{name} does not fit"
        if evicted := _evicted(decision):
            return f"{name} evicts {joined(name_of(each.id) for each in evicted)}"
        return f"{name} awaits {joined(name_of(each.id) for each in decision.victims)}"

    def _preemption_loop(self, lap: Sequence[State], decisions: Sequence[Decision]) -> str:
        first, last = lap[0], lap[-1]

        def who(workload: Workload) -> str:
            if workload in first.workloads:
                return f"{name_of(workload.id)} of {self.queues[workload.queue]}"
            return f"a new workload of {self.queues[workload.queue]}"

        evicting = [each for each in decisions if _evicted(each)]
        acts = [f"{who(d.head)} evicts {joined(map(who, _evicted(d)))}" for d in evicting]
        started = [each.head for each in decisions if each.outcome is Outcome.ADMITTED]
        # One that does not end the lap in its own place may well start in the next.
        pairs = zip(first.workloads, last.workloads, strict=False)
        left_out = [old for old, new in pairs if old == new and old not in started]
        in_vain = joined(name_of(each.head.id) for each in evicting if each.head in left_out)
        told = f"{', then '.join(acts)}, over and over"
        if in_vain:
            return f"{told}, and the room goes to others, never to {in_vain}"
        finishes = any(properties.preemptor_finishes(*step) for step in pairwise(lap))
        return told if finishes else f"{told}, and no preemptor finishes"

    def _unreclaimed(
        self, lap: Sequence[State], victim: int | None, decisions: Sequence[Decision]
    ) -> str:
        waiter = next(each for each in lap[0].workloads if each.id == victim)
        queue, own = self.queues[waiter.queue], self.cohort.queues[waiter.queue]
        used = {
            sum(each.need for each in state.workloads if each.holds and each.queue == waiter.queue)
            for state in lap
        }
        unused = f"{'at least ' * (len(used) > 1)}{own.nominal - max(used)}"
        why = self._fate(waiter, decisions)
        if own.reclaim is not Reach.ANY:
            why += f", and reclaimWithinCohort of {queue} is {own.reclaim.value}"
        return (
            f"{queue} does not get its nominal quota back while borrowers run on. It has "
            f"{unused} of {own.nominal} {self.unit} unused, yet its first workload, "
            f"{name_of(waiter.id)} ({self._size(waiter)}), waits: {why}."
        )

    def _fate(self, workload: Workload, decisions: Sequence[Decision]) -> str:
        """What happens to a workload in a loop that it never leaves."""
        evictors = [each.head for each in decisions if workload in _evicted(each)]
        if evictors:
            queues = joined(self.queues[each.queue] for each in evictors)
            return f"each time that it starts, a workload of {queues} evicts it"
        outcomes = {each.outcome for each in decisions if each.head == workload}
        if Outcome.PREEMPTS in outcomes:
            return "it preempts again and again, but the room goes to others"
        if Outcome.SKIPPED in outcomes:
            return "whenever there is room for it, another queue goes first"
        if outcomes or workload.phase is Phase.PARKED:
            own = self.cohort.queues[workload.queue]
            may_preempt = own.within is not Reach.NEVER or own.reclaim is not Reach.NEVER
            unfit = "it never fits when it is tried" if outcomes else "it never fits"
            return unfit + ", nor finds enough that it may preempt" * may_preempt
        return "its queue tries one workload a cycle, and another is always ahead of it"

    def _who(self, workload: Workload) -> str:
        return f"{name_of(workload.id)} of {self.queues[workload.queue]} ({self._size(workload)})"

    def _size(self, workload: Workload) -> str:
        unit = "GPU" if (workload.need, self.unit) == (1, "GPUs") else self.unit
        return f"{workload.need} {unit}, priority {workload.priority}"


def _evicted(decision: Decision) -> list[Workload]:
    if decision.outcome is not Outcome.PREEMPTS:
        return []
    return [each for each in decision.victims if each.phase is Phase.RUNNING]


def joined(words: Iterable[str]) -> str:
    *most, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(most)} and {last}" if most else last
