"""Counterexamples that have been seen, and a quick trial of other settings on their workloads.

A whole search takes half a minute, and this takes a fraction of a second. It can only refute.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, permutations
from typing import Any, cast

from schedproof.kernel.findings import Options, Run
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.search import in_cpython
from schedproof.kernel.search.budget import Budget
from schedproof.project.kueue.idle_queues import renumbered
from schedproof.project.kueue.machine import CohortCheck, machine_of
from schedproof.project.kueue.scope import Choice, Kind
from schedproof.project.kueue.sizes import request_of
from schedspec.kueue.records import Choose, Event, Phase, Release, State, Submit
from schedspec.kueue.tree import Layout
from schedspec.machine import Machine

_STATES = 400
_MOST_RENAMINGS = 24


@dataclass(frozen=True)
class Witness:
    cohort: str
    name: str
    """Of the property."""
    events: tuple[Kind | Event, ...]
    """A kind stands for its arrival."""
    loop: int | None
    workloads: int
    """The most that are live at once."""
    has_finishes: bool

    @classmethod
    def of(cls, cohort: str, name: str, check: CohortCheck, run: Run) -> "Witness":
        tree, machine = check.searched.tree, cast("Machine[Any, Any]", check.machine)
        states = [machine.initial]
        for event in run.events:
            states.append(machine.step(states[-1], event))
        counts = [len(state.workloads) for state in states]

        def plain(event: Any) -> Kind | Event:
            if not isinstance(event, Submit):
                return event  # type: ignore[no-any-return]
            request = tuple(tree.shapes[event.shape * tree.resources :][: tree.resources])
            return renumbered(
                Kind(event.queue, request, event.priority), check.searched, check.layout
            )

        events = tuple(plain(each) for each in run.events if not isinstance(each, Choose))
        loop = None if run.loop is None else run.loop - (len(run.events) - len(events))
        return cls(cohort, name, events, loop, max(counts), counts != sorted(counts))

    @property
    def kinds(self) -> list[Kind]:
        return [each for each in self.events if isinstance(each, Kind)]

    def renamed(self, layout: Layout) -> Iterator["Witness"]:
        """Itself, and the same run in other queues that have the same quotas."""
        used = sorted({kind.queue for kind in self.kinds})

        def is_like(one: int, other: int) -> bool:
            a, b = layout.nodes[one], layout.nodes[other]
            return (a.parent, a.groups, a.quotas) == (b.parent, b.groups, b.quotas)

        alike = [q for q in range(len(layout.queues)) if any(is_like(q, each) for each in used)]
        orders = islice(permutations(alike, len(used)), 50 * _MOST_RENAMINGS)
        others = (each for each in orders if all(map(is_like, used, each)) and list(each) != used)
        for order in (used, *islice(others, _MOST_RENAMINGS)):
            names = dict(zip(used, order, strict=True))
            events = (
                e._replace(queue=names[e.queue]) if isinstance(e, Kind) else e for e in self.events
            )
            yield replace(self, events=tuple(events))


def replays(witness: Witness, layout: Layout, has_classes: bool) -> bool:
    """Whether the very same events violate the property under these settings."""
    if (made := _machine(witness, layout, has_classes)) is None:
        return False
    machine, events = made
    return judge(machine, witness.name, Run(machine.initial, events, witness.loop)) is not None


def recurs(witness: Witness, layout: Layout, has_classes: bool) -> Witness | None:
    """Another run of the same workloads that violates it."""
    if (made := _machine(witness, layout, has_classes)) is None:
        return None
    machine, events = made
    arrivals, may_happen = [each for each in events if isinstance(each, Submit)], machine.enabled
    most = Counter(each.shape for each in arrivals)

    def enabled(state: State, event: Event) -> bool:
        if not may_happen(state, event):
            return False
        if isinstance(event, Submit) and witness.has_finishes:
            return sum(each.shape == event.shape for each in state.workloads) < most[event.shape]
        if isinstance(event, Submit):
            return event == arrivals[len(state.workloads)]
        if isinstance(event, Release) and not witness.has_finishes:
            return any(e.turn == event.turn and e.phase is Phase.EXITING for e in state.workloads)
        return True

    name, budget = witness.name, Budget(Options(states=_STATES, cache=False))
    small = replace(machine, enabled=enabled, properties={name: machine.properties[name]})
    run = in_cpython(
        small, [name], budget, "", lambda found, _: found.counterexamples.get(name), False
    )
    if run is None or judge(machine, name, run) is None:
        return None
    kinds: dict[Any, Any] = dict(zip(arrivals, witness.kinds, strict=True))
    return replace(witness, events=tuple(kinds.get(e, e) for e in run.events), loop=run.loop)


def _machine(
    witness: Witness, layout: Layout, has_classes: bool
) -> tuple[Machine[Any, Any], tuple[Any, ...]] | None:
    """None if one of the workloads could never run."""
    kinds: Sequence[Kind] = list(dict.fromkeys(witness.kinds))
    for kind in kinds:
        amounts = {r: n for r, n in zip(layout.resources, kind.request, strict=True) if n}
        if request_of(layout, kind.queue, amounts) is None:
            return None
    machine, _, (part,) = machine_of(layout, [Choice(witness.workloads, tuple(kinds))], has_classes)
    submissions = dict(zip(kinds, part.kinds, strict=True))
    events = tuple(submissions[e] if isinstance(e, Kind) else e for e in witness.events)
    return (machine, events) if witness.name in machine.properties else None
