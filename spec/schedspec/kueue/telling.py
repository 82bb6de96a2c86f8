"""A cohort's counterexamples, in the names of its queues. No verdict depends on this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from schedspec.kueue import properties
from schedspec.kueue.amounts import amount_in_words, quantity, requests_of
from schedspec.kueue.cycle import Decision, Outcome, decide
from schedspec.kueue.quota import Portion, cell_of, unused, usage
from schedspec.kueue.records import (
    Choose,
    Cycle,
    Event,
    Phase,
    Reach,
    Reason,
    Release,
    State,
    Submit,
    Tie,
    Wake,
    Workload,
)
from schedspec.kueue.room import FREE, NOMINAL, is_needless, room_for
from schedspec.kueue.transition import rival_of
from schedspec.kueue.tree import Layout
from schedspec.wording import Counterexample, Wording

CAUSE = " Cause: "
"""In a sentence, this leads to the settings that are to blame."""
_PHASES = (Phase.RUNNING, Phase.EXITING, Phase.WAITING, Phase.PARKED)
_PAIRS = (
    ("preemption loop", properties.LIVELOCK_WITH_ARRIVALS, properties.LIVELOCK),
    ("starvation", properties.STARVATION, properties.STARVATION_WITHOUT_ARRIVALS),
)
"""What is found, the property with arrivals, and the same once they stop."""
_MOST_COLUMNS = 3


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
    layout: Layout

    def wording(self) -> Wording:
        return Wording(
            sentence=self.sentence,
            event=self.event,
            state=self.state,
            job=name_of,
            remarks=remarks,
            source=decide,
            has_other_jobs=True,
        )

    def sentence(self, run: Counterexample) -> str | None:
        """Of a property that somebody has added, nothing is known here but its name."""
        name = run.property.partition("/")[0]
        if run.loop is None:
            is_over = not properties.within_quota(self.layout.tree, run.states[-1])
            is_asked = name == properties.CAPACITY and run.error is None
            return "The running workloads exceed a quota." if is_over and is_asked else None
        states, events = run.states[run.loop :], run.events[run.loop :]
        decisions = [d for pair in zip(states, events, strict=False) for d in self._decided(*pair)]
        if name == properties.WORK_CONSERVING:
            return self._left_idle(states, decisions)
        if name == properties.INVERSION:
            return self._inverted(states)
        if name == properties.MINIMAL_EVICTION:
            return self._needless(run)
        causes = list(self._settings_behind(decisions))
        if name in (properties.STARVATION, properties.STARVATION_WITHOUT_ARRIVALS):
            starved = states[0].workloads[0]
            told = f"{self._who(starved)} never finishes: {self._fate(starved, decisions)}."
        elif name == properties.RECLAIM:
            told, causes = self._unreclaimed(states, run.victim, decisions)
        elif name in (properties.LIVELOCK, properties.LIVELOCK_WITH_ARRIVALS):
            told = f"Preemption can loop for ever: {self._preemption_loop(states, decisions)}."
        elif any(map(_evicted, decisions)):
            opening = f"{name} is violated by a run in which preemption loops for ever"
            told = f"{opening}: {self._preemption_loop(states, decisions)}."
        else:
            return None
        fed = joined(self.layout.queues[each.queue] for each in events if isinstance(each, Submit))
        told += f" This loop is fed by fresh arrivals in {fed}." if fed else ""
        told += "" if fed else " This loop needs no fresh arrivals."
        return f"{told}{CAUSE}{'; '.join(causes)}." if causes else told

    def event(self, before: State, event: Event, after: State) -> str:
        if isinstance(event, Choose):
            return "(no workloads yet)"
        if isinstance(event, Submit):
            new = after.workloads[-1]
            return f"{name_of(new.id)} ({self._size(new)}) arrives in {self._queue(new)}"
        if isinstance(event, Wake):
            parked = [name_of(each.id) for each in before.workloads if each.phase is Phase.PARKED]
            return f"the wake-up comes: {joined(parked) or 'nobody'} is queued again".replace(
                " is ", " are " if len(parked) > 1 else " is "
            )
        if isinstance(event, Release | Tie):
            holder = next(w for w in before.workloads if w.holds and w.turn == event.turn)
            if isinstance(event, Tie):
                turn = rival_of(before.workloads, holder)
                rival = next(w for w in before.workloads if w.holds and w.turn == turn)
                return (
                    f"{name_of(rival.id)} and {name_of(holder.id)} were admitted in one second, "
                    f"and {name_of(rival.id)} has the smaller UID"
                )
            end = "exits, and is queued again" if holder in after.workloads else "finishes"
            return f"{name_of(holder.id)} {end}" + "; the wake-up is due" * event.wakes_later
        done = ", ".join(map(self._decision, self._decided(before, event)))
        return f"cycle: {done or 'nothing to try'}"

    def state(self, state: State) -> dict[str, str]:
        layout, columns = self.layout, {}
        is_simple = len(layout.slots) == 1
        for index, queue in enumerate(layout.queues):
            groups: dict[Phase, list[str]] = {phase: [] for phase in _PHASES}
            for each in state.workloads:
                if each.queue == index:
                    asks = requests_of(layout, each).items()
                    size = f"({quantity(*next(iter(asks)))})" if len(layout.resources) == 1 else ""
                    groups[each.phase].append(name_of(each.id) + size)
            quota = quantity(layout.resources[0], layout.tree.cells[index].nominal)
            columns[f"{queue} (quota {quota})" if is_simple else queue] = "; ".join(
                f"{phase.value} {' '.join(names)}" for phase, names in groups.items() if names
            )
        if len(columns) > _MOST_COLUMNS:
            return {"queues": " | ".join(f"{name}: {t}" for name, t in columns.items() if t)}
        return columns

    def _decided(self, before: State, event: Event) -> list[Decision]:
        if not isinstance(event, Cycle):
            return []
        return decide(self.layout.tree, before.workloads)

    def _decision(self, decision: Decision) -> str:
        name = name_of(decision.head.id)
        if decision.outcome is Outcome.ADMITTED:
            return f"{name} is admitted{self._flavors(decision)}"
        if decision.outcome is Outcome.SKIPPED:
            return f"{name} comes too late"
        if decision.outcome is Outcome.DEFERRED:
            return f"{name} awaits the victims of another"
        if decision.outcome is not Outcome.PREEMPTS:
            return f"{name} does not fit"
        if evicted := _evicted(decision):
            return f"{name} evicts {joined(name_of(each.id) for each in evicted)}"
        return f"{name} awaits {joined(name_of(each.id) for each in decision.victims)}"

    def _flavors(self, decision: Decision) -> str:
        names = joined(self.layout.slots[each.slot][1] for each in decision.assignment.portions)
        return f" in {names}" if self.layout.tree.flavors > 1 else ""

    def _settings_behind(self, decisions: Sequence[Decision]) -> Iterator[str]:
        """What allows each eviction, with the queues that have that setting."""
        tree = self.layout.tree
        found: dict[tuple[str, str], None] = {}
        for decision in decisions:
            own, evicted = tree.policies[decision.head.queue], _evicted(decision)
            reclaims = f"reclaimWithinCohort: {own.reclaim.value}"
            words = {
                Reason.IN_QUEUE: f"withinClusterQueue: {own.within.value}",
                Reason.RECLAMATION: reclaims,
                Reason.FAIR_SHARING: f"fair sharing with {reclaims}",
                Reason.WHILE_BORROWING: "borrowWithinCohort: LowerPriority",
            }
            for target in (each for each in decision.targets if each.holding.holder in evicted):
                found[words[target.reason], self._queue(decision.head)] = None
        for setting in sorted({setting for setting, _ in found}):
            yield f"{setting}, in {joined(queue for each, queue in found if each == setting)}"

    def _preemption_loop(self, lap: Sequence[State], decisions: Sequence[Decision]) -> str:
        first, last = lap[0], lap[-1]

        def who(workload: Workload) -> str:
            if workload in first.workloads:
                return f"{name_of(workload.id)} of {self._queue(workload)}"
            return f"a new workload of {self._queue(workload)}"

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
    ) -> tuple[str, list[str]]:
        layout, tree = self.layout, self.layout.tree
        waiter = next(each for each in lap[0].workloads if each.id == victim)
        queue, own = self._queue(waiter), tree.policies[waiter.queue]
        usages = [usage(tree, [each for each in state.workloads if each.holds]) for state in lap]
        rooms = self._rooms(usages[0], waiter)
        slot = next((slot for slot, room in rooms.items() if not room & FREE), next(iter(rooms)))
        spare = {unused(tree, used, waiter.queue, slot) for used in usages}
        resource, nominal = layout.slots[slot][0], cell_of(tree, waiter.queue, slot).nominal
        left = f"{'at least ' * (len(spare) > 1)}{quantity(resource, min(spare))}"
        why, causes = self._fate(waiter, decisions), list(self._settings_behind(decisions))
        tried = {each.outcome for each in decisions if each.head == waiter}
        borrowed = joined(layout.slots[n][0] for n, room in rooms.items() if not room & NOMINAL)
        if own.reclaim is not Reach.ANY:
            why += f", and reclaimWithinCohort of {queue} is {own.reclaim.value}"
            causes = [f"reclaimWithinCohort: {own.reclaim.value}, in {queue}"]
        elif borrowed and tried <= {Outcome.NO_VICTIMS, Outcome.NO_FIT}:
            limit = "fair sharing" if tree.rules else "borrowWithinCohort"
            causes = [f"it must also borrow {borrowed}, which is free, so {limit} limits it"]
        elif not causes:
            causes = ["Kueue keeps no room for a head from one cycle to the next"]
        told = (
            f"{queue} does not get its nominal quota back while borrowers run on. It has "
            f"{left} of {quantity(resource, nominal)} {resource} unused, yet its first workload, "
            f"{name_of(waiter.id)} ({self._size(waiter)}), waits: {why}."
        )
        return told, causes

    def _rooms(self, used: Sequence[int], workload: Workload) -> dict[int, int]:
        """By slot, in flavors that give it a right to nominal quota."""
        layout, queue = self.layout, workload.queue
        rooms: dict[int, int] = {}
        asks = requests_of(layout, workload)
        for group in layout.nodes[queue].groups:
            options = [
                {
                    slot: room_for(layout.tree, used, queue, Portion(slot, asks[resource]))
                    for resource in group.resources
                    if resource in asks and (slot := layout.slots.index((resource, flavor))) >= 0
                }
                for flavor in group.flavors
            ]
            rooms |= max(
                options, key=lambda o: (all(o.values()), all(r & NOMINAL for r in o.values()))
            )
        return rooms

    def _left_idle(self, lap: Sequence[State], decisions: Sequence[Decision]) -> str:
        tree = self.layout.tree
        waiter = next(each for state in lap for each in state.workloads if each.is_left_idle)
        told = f"{self._who(waiter)} fits into quota that nobody uses, yet it waits for ever"
        for head in (each.head for each in decisions if each.outcome is Outcome.NO_VICTIMS):
            own = tree.policies[head.queue]
            if head != waiter and own.reclaim is not Reach.ANY:
                return (
                    f"{told}: in every cycle, {self._who(head)} holds the room back, though it "
                    f"cannot start.{CAUSE}StrictFIFO with reclaimWithinCohort: "
                    f"{own.reclaim.value}, in {self._queue(head)}."
                )
        if waiter.phase is Phase.PARKED:
            parked = f"{told}: it is parked, and no release of quota comes to wake it."
            resumed = "it took up its search at a later flavor, after an earlier one came free"
            return f"{parked}{CAUSE}{resumed}." if tree.flavors > 1 else parked
        return f"{told}: {self._fate(waiter, decisions)}."

    def _inverted(self, lap: Sequence[State]) -> str:
        tree, state = self.layout.tree, lap[0]
        waiter = next(each for state in lap for each in state.workloads if each.is_kept_out)
        lower = joined(
            f"{name_of(each.id)} (priority {each.priority})"
            for each in state.workloads
            if each.holds and each.queue == waiter.queue and each.priority < waiter.priority
        )
        told = f"{self._who(waiter)} waits for ever for quota that its own queue gives to {lower}."
        if tree.policies[waiter.queue].within is Reach.NEVER:
            return f"{told}{CAUSE}withinClusterQueue: Never, in {self._queue(waiter)}."
        return f"{told} It may preempt them, but it is not tried again or looks in another flavor."

    def _needless(self, run: Counterexample) -> str:
        tree = self.layout.tree
        decision = next(
            each
            for state, event in zip(run.states, run.events, strict=False)
            for each in self._decided(state, event)
            if each.outcome is Outcome.PREEMPTS and is_needless(tree, state.workloads, each)
        )
        evicted = joined(f"{name_of(e.id)} of {self._queue(e)}" for e in _evicted(decision))
        told = f"{self._who(decision.head)} evicts {evicted}{self._flavors(decision)}"
        causes = list(self._settings_behind([decision]))
        if tree.flavors > 1 and tree.policies[decision.head.queue].stops_to_preempt:
            causes = [f"whenCanPreempt stops the search, in {self._queue(decision.head)}"]
        return f"{told}, though it could start with fewer evictions.{CAUSE}{'; '.join(causes)}."

    def _fate(self, workload: Workload, decisions: Sequence[Decision]) -> str:
        """What happens to a workload in a loop that it never leaves."""
        evictors = [each.head for each in decisions if workload in _evicted(each)]
        if evictors:
            queues = joined(map(self._queue, evictors))
            return f"each time that it starts, a workload of {queues} evicts it"
        outcomes = {each.outcome for each in decisions if each.head == workload}
        if Outcome.PREEMPTS in outcomes or Outcome.DEFERRED in outcomes:
            return "it preempts again and again, but the room goes to others"
        if Outcome.SKIPPED in outcomes:
            return "whenever there is room for it, another queue goes first"
        if outcomes or workload.phase is Phase.PARKED:
            own = self.layout.tree.policies[workload.queue]
            may_preempt = own.within is not Reach.NEVER or own.reclaim is not Reach.NEVER
            unfit = "it never fits when it is tried" if outcomes else "it never fits"
            return unfit + ", nor finds enough that it may preempt" * may_preempt
        return "its queue tries one workload a cycle, and another is always ahead of it"

    def _queue(self, workload: Workload) -> str:
        return self.layout.queues[workload.queue]

    def _who(self, workload: Workload) -> str:
        return f"{name_of(workload.id)} of {self._queue(workload)} ({self._size(workload)})"

    def _size(self, workload: Workload) -> str:
        requests = list(requests_of(self.layout, workload).items())
        asks = [amount_in_words(*each) for each in requests if each != ("pods", 1)] or ["1 pod"]
        return f"{', '.join(asks)}, priority {workload.priority}"


def _evicted(decision: Decision) -> list[Workload]:
    if decision.outcome is not Outcome.PREEMPTS:
        return []
    return [each for each in decision.victims if each.phase is Phase.RUNNING]


def joined(words: Iterable[str]) -> str:
    *most, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(most)} and {last}" if most else last
