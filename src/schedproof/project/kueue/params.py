"""What a check of one cohort is asked to cover: its YAML, read with a model's `[params]`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from schedproof.inputs import nearest
from schedproof.project.kueue import cohorts, given_kinds, sizes
from schedproof.project.kueue.cohorts import Cohort
from schedproof.project.kueue.idle_queues import without_idle
from schedproof.project.kueue.manifests import Manifests
from schedproof.project.kueue.scope import (
    STATES,
    WORKLOADS,
    Choice,
    priorities_of,
    rivals_in,
    twins_of,
)
from schedproof.project.kueue.source import REPLACED_BY
from schedproof.project.suite.located_toml import Entry
from schedspec.kueue.assembly import MOST_WORKLOADS
from schedspec.kueue.records import Gates
from schedspec.kueue.settings import DEFAULT_RELEASE, GATES, RELEASES, gates_of
from schedspec.kueue.tree import Layout

PARAMS = (
    *("release", "feature_gates", "workloads", "states", "every_size", "needs", "kinds", "calm"),
    *("priorities", "resource", "flavor", "queues", "made_up_priorities"),
)
_GOES_ONLY_WITH = {"calm": ("needs", "kinds"), "made_up_priorities": ("kinds",)}
MOST_UNKNOWN_SIZES = 6


@dataclass(frozen=True, kw_only=True)
class CohortParams:
    manifests: Manifests
    cohort: Cohort
    release: str
    gates: Gates
    layout: Layout
    premises: tuple[str, ...]
    queues: Sequence[int]
    """Those that get workloads."""
    tells_queues_apart: bool
    """An invariant may do so by their names."""
    resource: str
    """If there is one, workloads ask for no other."""
    priorities: Sequence[int]
    """The lowest, the highest, and then any others."""
    has_classes: bool
    workloads: int
    states: int
    every_size: int | None
    """For how many workloads that is demanded. 0 is for not trying."""
    given: Choice | None = None

    @property
    def resources(self) -> list[str]:
        """Those that can run out, the main one first."""
        return [self.resource] if self.resource else sizes.leads(self.layout, self.queues)

    def groups_of(self, layout: Layout, queues: Sequence[int]) -> list[list[int]]:
        """The queues that must get workloads in one run. An invariant may relate any to any."""
        return [list(queues)] if self.tells_queues_apart else rivals_in(layout, queues)

    @property
    def twins(self) -> list[int]:
        return twins_of(self.layout, () if self.tells_queues_apart else self.queues)

    def layout_with(self, busy: Iterable[int]) -> Layout:
        """It has at least these queues."""
        kept = self.cohort if self.tells_queues_apart else without_idle(self.cohort, busy)
        return cohorts.layout_for(self.manifests, kept, self.gates)


def gates_for(manifests: Manifests, release: str, more: Mapping[str, bool] | None = None) -> Gates:
    own = {name: value for name, value in manifests.feature_gates.items() if name in GATES}
    return gates_of(release, {**own, **(more or {})})


def params_of(
    manifests: Manifests,
    cohort: Cohort,
    entries: Sequence[Entry],
    release: str,
    *,
    has_invariants: bool,
) -> CohortParams:
    params = {entry.keys[-1]: entry for entry in entries}
    _refuse_idle(params)

    def number(name: str, least: int, *most: int) -> int | None:
        return params[name].integer(least, *most) if name in params else None

    entry = params.get("release")
    release = entry.choice(RELEASES, "release") if entry else release or DEFAULT_RELEASE
    gates = gates_for(manifests, release, _feature_gates(params.get("feature_gates")))
    layout, narrowed = cohorts.layout_for(manifests, cohort, gates), []
    if entry := params.get("flavor"):
        flavor = entry.choice(sorted({flavor for _, flavor in layout.slots}), "flavor")
        cohort = cohorts.in_one_flavor(cohort, flavor)
        layout = cohorts.layout_for(manifests, cohort, gates)
        if not cohorts.usable_queues(layout):
            raise entry.error(f"no queue can admit anything in the flavor {flavor}")
        narrowed.append(f"a group with the flavor {flavor} uses no other")
    queues = cohorts.usable_queues(layout)
    if entry := params.get("queues"):
        names = [layout.queues[queue] for queue in queues]
        queues = sorted({layout.queues.index(e.choice(names, "queue")) for e in entry.items()})
    resource = ""
    if entry := params.get("resource"):
        resource = entry.choice(layout.resources, "resource")
        if not any(sizes.lean_requests(layout, queue, resource) for queue in queues):
            raise entry.error(f"none of these queues can be given any {resource}")
    priorities, has_classes = priorities_of(manifests, layout)
    if entry := params.get("priorities"):
        levels = sorted(set(map(given_kinds.priority_in, entry.items())))
        priorities, has_classes = list(dict.fromkeys([levels[0], levels[-1], *levels])), True
    if "kinds" in params:
        has_classes = not ((entry := params.get("made_up_priorities")) and entry.flag())
    read = CohortParams(
        manifests=manifests,
        cohort=cohort,
        release=release,
        gates=gates,
        layout=layout,
        premises=(*cohorts.premises_of(manifests, cohort, layout), *narrowed),
        queues=queues,
        tells_queues_apart=has_invariants or "kinds" in params,
        resource=resource,
        priorities=priorities,
        has_classes=has_classes,
        workloads=number("workloads", 1, MOST_WORKLOADS) or WORKLOADS,
        states=number("states", 1000) or STATES,
        every_size=number("every_size", 0, MOST_UNKNOWN_SIZES),
    )
    return replace(read, given=_given(read, params))


def _refuse_idle(params: Mapping[str, Entry]) -> None:
    """A parameter that would have no effect must not seem to have been checked."""
    for name, entry in params.items():
        if name not in PARAMS:
            raise entry.error(f"unknown parameter '{name}'. {nearest(name, PARAMS)}")
        if (others := _GOES_ONLY_WITH.get(name)) and params.keys().isdisjoint(others):
            raise entry.error(f"{name} goes only with {' or '.join(others)}")
        for other in (each for each in REPLACED_BY.get(name, ()) if each in params):
            raise params[other].error(f"{other} would have no effect beside {name}. Keep one")


def _feature_gates(entry: Entry | None) -> dict[str, bool]:
    values = {}
    for gate in entry.entries() if entry else ():
        if (name := gate.keys[-1]) not in GATES:
            raise gate.error(f"the feature gate '{name}' is not modelled. {nearest(name, GATES)}")
        values[name] = gate.flag()
    return values


def _given(read: CohortParams, params: Mapping[str, Entry]) -> Choice | None:
    needs, kinds, calm = map(params.get, ("needs", "kinds", "calm"))
    if not (entry := kinds or needs):
        return None
    if read.every_size:
        raise entry.error("needs, kinds and every_size each say what the sizes are. Keep one")
    layout, main = read.layout, read.resources[0]
    if kinds:
        found = given_kinds.of_kinds(entry, layout, main)
    else:
        found = given_kinds.of_needs(entry, layout, read.queues, main, read.priorities)
    given = Choice(read.workloads, tuple(dict.fromkeys(found)), bool(calm and calm.flag()))
    for at, name in enumerate(layout.resources if read.resource else ()):
        if name not in (read.resource, "pods") and any(kind.request[at] for kind in given.kinds):
            raise entry.error(f"this asks for {name}, but resource allows only {read.resource}")
    return given
