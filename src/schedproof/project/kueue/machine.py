"""One cohort of the YAML as a machine, with a scope that says what was and was not covered."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, nearest, shown
from schedproof.project.kueue import cohorts, sizes
from schedproof.project.kueue.cohorts import Cohort, name_list
from schedproof.project.kueue.idle_queues import renumbered, without_idle
from schedproof.project.kueue.located_yaml import YamlNode
from schedproof.project.kueue.manifests import Manifests, read_manifests
from schedproof.project.kueue.scope import (
    STATES,
    WORKLOADS,
    Choice,
    Chooser,
    Kind,
    priorities_of,
    twins_of,
)
from schedproof.project.kueue.scope_words import clauses, sizes_tried
from schedproof.project.suite.located_toml import Entry, read_toml
from schedproof.project.suite.model import Model
from schedspec.kueue.assembly import MOST_WORKLOADS, Part, can_fill, tree_machine
from schedspec.kueue.flat import MOST_KINDS
from schedspec.kueue.properties import NAMES, RECLAIM, causes, properties
from schedspec.kueue.records import Event, Gates, Reach, State, Submit, Workload
from schedspec.kueue.room import NOMINAL, room_of
from schedspec.kueue.settings import DEFAULT_RELEASE, GATES, RELEASES, gates_of, version_in_words
from schedspec.kueue.tree import Layout
from schedspec.kueue.view import Cluster, cluster_of
from schedspec.machine import Always, Machine, Property

PARAMS = (
    *("release", "feature_gates", "workloads", "states", "needs", "priorities"),
    *("resource", "flavor", "queues"),
)


@dataclass(frozen=True, kw_only=True)
class CohortCheck:
    machine: Machine[State, Event]
    layout: Layout
    searched: Layout
    """The machine's own, which may lack queues that get no workloads."""
    choices: tuple[Choice, ...]
    causes: tuple[str, ...]
    """The properties that only serve to find further causes of a violation."""
    release: str
    premises: tuple[str, ...]
    extent: dict[str, Any]
    """What a baseline compares. Sizes follow from the quotas, so they are not in it."""
    sizes: str
    notices: tuple[str, ...]


def check_of(
    model: Model,
    invariants: Mapping[str, Callable[[Cluster], bool]],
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
        named = []
        for path in model.path.parent.glob("*.toml"):
            with suppress(BadInput):
                named.append(read_toml(path).table().get("cohort"))
        if missing := [name for name in others if name not in named]:
            yield f"{shown(model.path.parent)}: no model there checks {name_list(missing)}"


def gates_for(manifests: Manifests, release: str, more: Mapping[str, bool] | None = None) -> Gates:
    own = {name: value for name, value in manifests.feature_gates.items() if name in GATES}
    return gates_of(release, {**own, **(more or {})})


def machine_of(
    layout: Layout,
    choices: Sequence[Choice],
    has_classes: bool,
    invariants: Mapping[str, Callable[[Cluster], bool]] | None = None,
    twins: Sequence[int] = (),
) -> tuple[Machine[State, Event], Layout, list[Part]]:
    """The layout gains a shape for each kind."""
    kinds = list(dict.fromkeys(kind for choice in choices for kind in choice.kinds))
    events = {kind: Submit(kind.queue, 1, kind.priority, shape) for shape, kind in enumerate(kinds)}
    layout = layout.with_shapes([kind.request for kind in kinds])
    # A priority that was made up to try preemption must not count against a queue that has none.
    ranked = tuple(has_classes or each.within is not Reach.NEVER for each in layout.tree.policies)
    layout = replace(layout, tree=replace(layout.tree, ranked=ranked))
    tree, queues, resources = layout.tree, layout.queues, layout.resources
    parts = [
        Part(workloads=each.workloads, kinds=tuple(map(events.__getitem__, each.kinds)),
             is_calm=each.is_calm)
        for each in choices
    ]  # fmt: skip
    asked: dict[str, Property] = {**properties(tree), **causes(tree)}

    def as_property(holds: Callable[[Cluster], bool]) -> Always:
        return Always(lambda state: holds(cluster_of(tree, queues, resources, state)))

    asked |= {name: as_property(holds) for name, holds in (invariants or {}).items()}
    return tree_machine(layout, parts, asked, "", twins), layout, parts


def _has_own_quota(layout: Layout, kind: Kind) -> bool:
    tree = layout.with_shapes([kind.request]).tree
    workload = Workload(id=0, queue=kind.queue, need=1)
    return bool(room_of(tree, [0] * len(tree.cells), workload) & NOMINAL)


def check_in(
    manifests: Manifests,
    cohort: Cohort,
    entries: Sequence[Entry] = (),
    release: str = "",
    invariants: Mapping[str, Callable[[Cluster], bool]] | None = None,
) -> CohortCheck:
    """`entries` are a model's `[params]`."""
    params = {entry.keys[-1]: entry for entry in entries}
    for name in (name for name in params if name not in PARAMS):
        raise params[name].error(f"unknown parameter '{name}'. {nearest(name, PARAMS)}")
    entry = params.get("release")
    release = entry.choice(RELEASES, "release") if entry else release or DEFAULT_RELEASE
    more = {}
    for gate in params["feature_gates"].entries() if "feature_gates" in params else ():
        if (name := gate.keys[-1]) not in GATES:
            raise gate.error(f"the feature gate '{name}' is not modelled. {nearest(name, GATES)}")
        more[name] = gate.flag()
    gates = gates_for(manifests, release, more)
    layout, narrowed = cohorts.layout_for(manifests, cohort, gates), []
    if entry := params.get("flavor"):
        flavor = entry.choice(sorted({flavor for _, flavor in layout.slots}), "flavor")
        cohort = cohorts.in_one_flavor(cohort, flavor)
        layout = cohorts.layout_for(manifests, cohort, gates)
        narrowed.append(f"a group with the flavor {flavor} uses no other")
    queues = cohorts.usable_queues(layout)
    if entry := params.get("queues"):
        names = [layout.queues[queue] for queue in queues]
        queues = sorted({layout.queues.index(e.choice(names, "queue")) for e in entry.items()})
    resource = (
        params["resource"].choice(layout.resources, "resource") if "resource" in params else ""
    )
    priorities, has_classes = priorities_of(manifests, layout)
    if entry := params.get("priorities"):
        levels = sorted({each.integer(-(2**31), 2**31 - 1) for each in entry.items()})
        priorities, has_classes = list(dict.fromkeys([levels[0], levels[-1], *levels])), True
    # An invariant may tell twins apart by their names.
    twins = [-1] * len(layout.queues) if invariants else twins_of(layout, queues)
    workloads = (
        params["workloads"].integer(1, MOST_WORKLOADS) if "workloads" in params else WORKLOADS
    )
    states = params["states"].integer(1000) if "states" in params else STATES
    if entry := params.get("needs"):
        choices = [Choice(workloads, tuple(_given(entry, layout, queues, resource, priorities)))]
    else:
        choices = Chooser(layout, queues, priorities, twins, workloads, states, resource).choices()
    if not choices:
        raise params["resource"].error(f"none of these queues can be given any {resource}")
    whole, searched = layout, cohort if invariants else without_idle(cohort, choices)
    layout = cohorts.layout_for(manifests, searched, gates)
    moved = [
        replace(e, kinds=tuple(renumbered(k, whole, layout) for k in e.kinds)) for e in choices
    ]
    places = {whole.queues.index(name): place for place, name in enumerate(layout.queues)}
    kin = [places.get(twins[queue], -1) for queue in places]
    machine, layout, parts = machine_of(layout, moved, has_classes, invariants, kin)
    if not any(_has_own_quota(whole, kind) for choice in choices for kind in choice.kinds):
        asked = {
            n: rule
            for n, rule in machine.properties.items()
            if not n.startswith(RECLAIM) or n in (invariants or ())
        }
        machine = replace(machine, properties=asked)
    premises = [*cohorts.premises_of(manifests, cohort, whole), *narrowed]
    scope = [
        f"{version_in_words(release, gates)} with "
        + ("fair sharing" if layout.tree.rules else "classic preemption"),
        *clauses(whole, choices, twins, can_fill=can_fill(layout, parts)),
        *([f"premises: {'; '.join(premises)}"] if premises else []),
    ]
    return CohortCheck(
        machine=replace(machine, scope="; ".join(scope)),
        layout=whole,
        searched=layout,
        choices=tuple(choices),
        causes=tuple(name for name in machine.properties if "/" in name),
        release=release,
        premises=tuple(premises),
        extent={"workloads": workloads, "queues": sorted(whole.queues[q] for q in queues)},
        sizes=sizes_tried(whole, choices),
        notices=tuple(cohorts.notes_on(manifests, cohorts.cohorts_in(manifests))),
    )


def _given(
    entry: Entry, layout: Layout, queues: Sequence[int], resource: str, priorities: Sequence[int]
) -> Iterator[Kind]:
    """Each of `needs` is a table of requests, or an amount of the main resource."""
    main = resource or sizes.leads(layout, queues)[0]
    if len(entry.items()) * len(queues) * len(priorities) > MOST_KINDS:
        raise entry.error(
            f"needs, queues and priorities make over {MOST_KINDS:,} kinds of workload"
        )
    for item in entry.items():
        amounts = {}
        for name, value in (
            item.value.items() if isinstance(item.value, dict) else [(main, item.value)]
        ):
            if name not in layout.resources:
                raise item.error(f"no queue has '{name}'. {nearest(name, layout.resources)}")
            written = YamlNode(item.path, item.line or 1, str(value), "needs")
            amounts[name] = cohorts.amount_of(name, written.quantity())
        requests = {queue: sizes.request_of(layout, queue, amounts) for queue in queues}
        if not any(requests.values()):
            raise item.error(f"no queue could ever admit a need of {item.value}")
        for queue, request in requests.items():
            yield from (Kind(queue, request, level) for level in priorities if request)
