"""One cohort of the YAML as a machine, with a scope that says what was and was not covered."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from schedproof.inputs import BadInput, shown
from schedproof.project.kueue import cohorts, given_kinds
from schedproof.project.kueue.cohorts import Cohort, name_list
from schedproof.project.kueue.idle_queues import renumbered, twins_in
from schedproof.project.kueue.manifests import Manifests, read_manifests
from schedproof.project.kueue.params import MOST_UNKNOWN_SIZES, CohortParams, params_of
from schedproof.project.kueue.scope import (
    Choice,
    Chooser,
    Kind,
    SizePlan,
    depth_of,
)
from schedproof.project.kueue.scope_words import clauses, has_every_size, sizes_tried
from schedproof.project.kueue.sizes import fits_own_quota, is_owner
from schedproof.project.kueue.source import KueueSource
from schedproof.project.suite.located_toml import Entry, read_toml
from schedproof.project.suite.model import Model, kueue_in
from schedspec.kueue.assembly import Part, can_fill, tree_machine
from schedspec.kueue.properties import NAMES, RECLAIM, causes, properties
from schedspec.kueue.records import Event, Reach, State, Submit, Tree
from schedspec.kueue.settings import version_in_words
from schedspec.kueue.tree import Layout
from schedspec.kueue.view import Cluster, cluster_of
from schedspec.machine import Always, Machine, Property

Invariants: TypeAlias = Mapping[str, Callable[[Cluster], bool]]
_STEPS_A_STATE, _CELLS_TO_DOUBLE = 8, 40
"""The search of every size gets so many steps for each state that the chosen sizes get. It gets
fewer in a large tree, as a step's time doubles with so many cells."""


@dataclass(frozen=True, kw_only=True)
class CohortCheck:
    machine: Machine[State, Event]
    layout: Layout
    searched: Layout
    """The machine's own, which may lack queues that get no workloads."""
    choices: tuple[Choice, ...]
    causes: tuple[str, ...]
    """The properties that only serve to find further causes of a violation."""
    extent: dict[str, Any]
    """What a baseline compares. Sizes follow from the quotas, so they are not in it."""
    sizes: str
    plan: SizePlan | None
    """None if the sizes are given, or if the chosen ones are all."""
    params: CohortParams
    invariants: Invariants
    pinned: Mapping[str, Any] = field(default_factory=dict)
    """If it has been narrowed, the params that do so."""
    notices: tuple[str, ...]

    def narrowed(self, choice: Choice) -> "CohortCheck":
        """To one part, whose kinds are those of the plan's layout."""
        assert self.plan
        kinds = tuple(renumbered(each, self.plan.layout, self.layout) for each in choice.kinds)
        given = replace(choice, kinds=kinds)
        params = replace(self.params, given=given, every_size=0, tells_queues_apart=True)
        pinned = {**given_kinds.as_params(given, self.layout), "every_size": 0}
        pinned["made_up_priorities"] = not params.has_classes
        return replace(_check(params, self.invariants), pinned=pinned)


def check_of(
    model: Model,
    invariants: Invariants,
    edits: Mapping[Path, str] | None = None,
) -> CohortCheck:
    assert model.kueue
    manifests = read_manifests(model.kueue.paths, edits)
    try:
        cohort = cohorts.chosen(manifests, model.kueue.cohort)
    except BadInput as error:
        raise (error if error.path else model.reference.error(error.message)) from None
    for entry in model.own:
        if "/" in (name := entry.keys[-1]) or name in NAMES:
            raise entry.error(f"'{name}' cannot be the name of an invariant")
    check = check_in(manifests, cohort, model.params, model.kueue.release, invariants)
    return replace(check, notices=(*check.notices, *_unchecked(model, manifests, cohort)))


def _unchecked(model: Model, manifests: Manifests, own: Cohort) -> Iterator[str]:
    """A cohort that was added to the YAML since must not pass in silence."""
    others = [name for name in cohorts.cohorts_in(manifests) if name != own.name]
    if others and model.path.suffix == ".toml":
        named, own_yaml = [], _files_of(model.kueue)
        for path in model.path.parent.glob("*.toml"):
            with suppress(BadInput):
                source = kueue_in(read_toml(path))
                # Other YAML, such as that of a staging cluster, may use the same names.
                named += [source.cohort] if source and _files_of(source) == own_yaml else []
        if missing := [name for name in others if name not in named]:
            yield f"{shown(model.path.parent)}: no model there checks {name_list(missing)}"


def _files_of(source: KueueSource | None) -> set[Path]:
    return {path.resolve() for path in source.paths} if source else set()


def machine_of(
    layout: Layout,
    choices: Sequence[Choice],
    has_classes: bool,
    invariants: Invariants | None = None,
    twins: Sequence[int] = (),
) -> tuple[Machine[State, Event], Layout, list[Part]]:
    """The layout gains a shape for each kind."""
    kinds = list(dict.fromkeys(kind for choice in choices for kind in choice.kinds))
    events = {kind: Submit(kind.queue, 1, kind.priority, shape) for shape, kind in enumerate(kinds)}
    layout = layout.with_shapes([kind.request for kind in kinds])
    layout = _ranked(layout, has_classes)
    parts = [
        Part(workloads=each.workloads, kinds=tuple(map(events.__getitem__, each.kinds)),
             is_calm=each.is_calm)
        for each in choices
    ]  # fmt: skip
    asked = _properties(layout, invariants, layout.tree)
    return tree_machine(layout, parts, asked, "", twins), layout, parts


def _ranked(layout: Layout, has_classes: bool) -> Layout:
    """A priority that was made up to try preemption must not count against a queue without it."""
    ranked = tuple(has_classes or each.within is not Reach.NEVER for each in layout.tree.policies)
    return replace(layout, tree=replace(layout.tree, ranked=ranked))


def _properties(layout: Layout, invariants: Invariants | None, tree: Tree) -> dict[str, Property]:
    queues, resources = layout.queues, layout.resources

    def as_property(holds: Callable[[Cluster], bool]) -> Always:
        return Always(lambda state: holds(cluster_of(tree, queues, resources, state)))

    own = {name: as_property(holds) for name, holds in (invariants or {}).items()}
    return {**properties(tree), **causes(tree), **own}


def _asks_reclaim(params: CohortParams) -> bool:
    """This goes by what the cohort allows, and not by the sizes that happen to be chosen."""
    layout = params.layout
    if params.given:
        owned = (fits_own_quota(layout, kind.queue, kind.request) for kind in params.given.kinds)
        return params.every_size == 0 or any(owned)
    resources = [params.resource] if params.resource else layout.resources
    return any(is_owner(layout, queue, resources) for queue in params.queues)


def _leaves_nothing_out(params: CohortParams, kinds: Sequence[Kind]) -> bool:
    """Whether they have each queue and priority that the search of every size would have."""
    twins = params.twins
    queues = {queue for queue in params.queues if depth_of(twins, queue) < params.workloads}
    has_queues = queues <= {kind.queue for kind in kinds}
    return has_queues and {*params.priorities} <= {kind.priority for kind in kinds}


def check_in(
    manifests: Manifests,
    cohort: Cohort,
    entries: Sequence[Entry] = (),
    release: str = "",
    invariants: Invariants | None = None,
) -> CohortCheck:
    """`entries` are a model's `[params]`."""
    params = params_of(manifests, cohort, entries, release, has_invariants=bool(invariants))
    return _check(params, invariants or {})


def _check(params: CohortParams, invariants: Invariants) -> CohortCheck:
    whole, twins = params.layout, params.twins
    chooser = Chooser(
        whole,
        params.queues,
        params.priorities,
        twins,
        params.workloads,
        params.states,
        params.resource,
    )
    groups = params.groups_of(whole, params.queues)
    choices = [params.given] if params.given else chooser.choices(groups)
    kinds = [kind for choice in choices for kind in choice.kinds]
    layout = params.layout_with(kind.queue for kind in kinds)
    moved = [
        replace(e, kinds=tuple(renumbered(k, whole, layout) for k in e.kinds)) for e in choices
    ]
    kin = twins_in(layout, whole, twins)
    machine, layout, parts = machine_of(layout, moved, params.has_classes, invariants, kin)
    if not _asks_reclaim(params):
        asked = {
            name: rule
            for name, rule in machine.properties.items()
            if not name.startswith(RECLAIM) or name in invariants
        }
        machine = replace(machine, properties=asked)
    has_all = has_every_size(whole, choices) and bool(
        params.given or _leaves_nothing_out(params, kinds)
    )
    scope = [
        f"{version_in_words(params.release, params.gates)} with "
        + ("fair sharing" if layout.tree.rules else "classic preemption"),
        *clauses(whole, choices, twins, can_fill=can_fill(layout, parts), has_all=has_all),
        *([f"premises: {'; '.join(params.premises)}"] if params.premises else []),
    ]
    is_settled = params.every_size == 0 or params.given or has_all
    queues = sorted(whole.queues[queue] for queue in params.queues)
    return CohortCheck(
        machine=replace(machine, scope="; ".join(scope)),
        layout=whole,
        searched=layout,
        choices=tuple(choices),
        causes=tuple(name for name in machine.properties if "/" in name),
        extent={"workloads": params.workloads, "queues": queues},
        sizes=sizes_tried(whole, choices),
        plan=_plan(params, invariants) if params.every_size or not is_settled else None,
        params=params,
        invariants=invariants,
        notices=tuple(cohorts.notes_on(params.manifests, cohorts.cohorts_in(params.manifests))),
    )


def _plan(params: CohortParams, invariants: Invariants) -> SizePlan:
    whole, twins = params.layout, params.twins
    count = params.every_size or min(params.workloads, MOST_UNKNOWN_SIZES)
    seated = [queue for queue in params.queues if depth_of(twins, queue) < count]
    layout = _ranked(params.layout_with(seated), params.has_classes)
    groups = params.groups_of(layout, [layout.queues.index(whole.queues[q]) for q in seated])
    priorities = params.priorities if params.every_size else params.priorities[:2]
    return SizePlan(
        layout=layout,
        groups=tuple(map(tuple, groups)),
        twins=tuple(twins_in(layout, whole, twins)),
        resources=tuple(params.resources),
        priorities=tuple(priorities),
        lacks_priorities=len(priorities) < len(params.priorities),
        workloads=count,
        budget=_STEPS_A_STATE * params.states / (1 + len(layout.tree.cells) / _CELLS_TO_DOUBLE),
        is_demanded=bool(params.every_size),
        properties_of=partial(_properties, layout, invariants),
    )
